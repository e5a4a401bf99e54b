"""The listings in golden/caches, and the synthetic checkpoints that their caches were made from."""

import hashlib
import json
import math
from pathlib import Path

import ml_dtypes
import numpy as np

FOLDER = Path(__file__).parent / "golden" / "caches"
# Zeros that the model makes at run time, in a size that depends on the run.
RUN_TIME_FILES = ("kvcache", "k_cache", "v_cache")
# What transformers assumes, and so what Google's configs leave out.
GEMMA3_DEFAULTS = {"vocab_size": 262208, "head_dim": 256, "tie_word_embeddings": True}
GEMMA3_DEFAULTS |= {"num_attention_heads": 8, "num_key_value_heads": 4}
FEEDFORWARD = ("pre_feedforward", "post_feedforward")


def digests_in(cache):
    """The SHA-256 of each weight's file, by its path within the folder."""
    digests = {}
    for path in sorted(cache.rglob("*.tensorbin")):
        if not path.name.startswith(RUN_TIME_FILES):
            with path.open("rb") as file:
                digest = hashlib.sha256()
                while block := file.read(1 << 20):
                    digest.update(block)
            digests[str(path.relative_to(cache))] = digest.hexdigest()
    return digests


class Listing:
    def __init__(self, name):
        self.path = FOLDER / f"{name}.jsonl"
        self.head, *files = map(json.loads, self.path.read_text().splitlines())
        self.digests = {
            file["file"]: file["sha256"]
            for file in files
            if not Path(file["file"]).name.startswith(RUN_TIME_FILES)
        }
        self.sizes = {file["file"]: file["bytes"] for file in files if file["file"] in self.digests}
        self.flags = ["--mesh-device", self.head["system"]]
        if self.head["model"] == "hf_rope":
            self.flags += ["--set", "hf_rope=true"]
        self.preset_flags = ["--set", f"preset={self.head['preset']}"]

    def differences(self, cache):
        """For each file that is not as upstream made it, what is wrong."""
        found = digests_in(cache)
        return {
            name: "missing" if name not in found else "differs" if name in self.digests else "extra"
            for name in sorted(found.keys() | self.digests.keys())
            if found.get(name) != self.digests.get(name)
        }


def synthetic_listings(galaxy=True):
    """The listings of recipes whose checkpoints can be made here, with like ones side by side."""
    names = [path.stem for path in FOLDER.glob("*.jsonl")]
    names = [name for name in names if not name.startswith(("lazy-", "smollm2-"))]
    names = [name for name in names if galaxy or not name.endswith("-TG")]
    return sorted(names, key=lambda name: (json.dumps(Listing(name).head["config"]), name))


def attention_shapes(config):
    family, hidden, head = config["model_type"], config["hidden_size"], config["head_dim"]
    q, kv = head * config["num_attention_heads"], head * config["num_key_value_heads"]
    rows = {"qkv": q + 2 * kv} if family == "phi3" else {"q": q, "k": kv, "v": kv}
    shapes = {f"{name}_proj.weight": (count, hidden) for name, count in rows.items()}
    shapes["o_proj.weight"] = (hidden, q)
    if family in ("qwen2", "gpt_oss"):
        shapes |= {f"{name}_proj.bias": (count,) for name, count in rows.items()}
    if family in ("qwen3", "gemma3_text"):
        shapes |= {"q_norm.weight": (head,), "k_norm.weight": (head,)}
    if family == "gpt_oss":
        shapes |= {"o_proj.bias": (hidden,), "sinks": (config["num_attention_heads"],)}
    return {f"self_attn.{name}": shape for name, shape in shapes.items()}


def mlp_shapes(config):
    family, hidden, inner = config["model_type"], config["hidden_size"], config["intermediate_size"]
    up, down, experts = (inner, hidden), (hidden, inner), config.get("num_local_experts")
    if family == "phi3":
        return {"mlp.gate_up_proj.weight": (2 * inner, hidden), "mlp.down_proj.weight": down}
    if family == "mixtral":
        return {"block_sparse_moe.gate.weight": (experts, hidden)} | {
            f"block_sparse_moe.experts.{expert}.{name}.weight": shape
            for expert in range(experts)
            for name, shape in [("w1", up), ("w2", down), ("w3", up)]
        }
    if family == "gpt_oss":
        return {
            "mlp.router.weight": (experts, hidden),
            "mlp.router.bias": (experts,),
            "mlp.experts.gate_up_proj": (experts, hidden, 2 * inner),
            "mlp.experts.gate_up_proj_bias": (experts, 2 * inner),
            "mlp.experts.down_proj": (experts, inner, hidden),
            "mlp.experts.down_proj_bias": (experts, hidden),
        }
    return {"mlp.gate_proj.weight": up, "mlp.up_proj.weight": up, "mlp.down_proj.weight": down}


def gemma4_layer_shapes(config, layer):
    hidden, inner = config["hidden_size"], config["intermediate_size"]
    is_global = config["layer_types"][layer] == "full_attention"
    is_shared = layer >= config["num_hidden_layers"] - config["num_kv_shared_layers"]
    head = config["global_head_dim" if is_global else "head_dim"]
    kv_heads = config["num_global_key_value_heads"] if is_global else None
    kv_heads = kv_heads or config["num_key_value_heads"]
    q, kv = head * config["num_attention_heads"], head * kv_heads
    inner *= 2 if is_shared and config["use_double_wide_mlp"] else 1
    shapes = {"layer_scalar": (1,), "self_attn.q_norm.weight": (head,)}
    shapes |= {"self_attn.q_proj.weight": (q, hidden), "self_attn.o_proj.weight": (hidden, q)}
    if not is_shared:
        shapes |= {"self_attn.k_proj.weight": (kv, hidden), "self_attn.k_norm.weight": (head,)}
        if not (is_global and config["attention_k_eq_v"]):
            shapes["self_attn.v_proj.weight"] = (kv, hidden)
    if config["enable_moe_block"]:
        experts, size = config["num_experts"], config["moe_intermediate_size"]
        for name in "post_feedforward_layernorm_1", *(f"{n}_layernorm_2" for n in FEEDFORWARD):
            shapes[f"{name}.weight"] = (hidden,)
        shapes |= {"router.scale": (hidden,), "router.per_expert_scale": (experts,)}
        shapes["router.proj.weight"] = (experts, hidden)
        shapes["experts.gate_up_proj"] = (experts, 2 * size, hidden)
        shapes["experts.down_proj"] = (experts, hidden, size)
    if size := config["hidden_size_per_layer_input"]:
        shapes["per_layer_input_gate.weight"] = (size, hidden)
        shapes["per_layer_projection.weight"] = (hidden, size)
        shapes["post_per_layer_input_norm.weight"] = (hidden,)
    return shapes | mlp_shapes(config | {"intermediate_size": inner})


def layer_shapes(config, layer):
    norms = ["input", "post_attention", *FEEDFORWARD * config["model_type"].startswith("gemma")]
    shapes = {f"{name}_layernorm.weight": (config["hidden_size"],) for name in norms}
    if config["model_type"] == "gemma4_text":
        return shapes | gemma4_layer_shapes(config, layer)
    return shapes | attention_shapes(config) | mlp_shapes(config)


def model_shapes(config):
    if "text_config" in config:  # Only the text model, under the names that it has among others.
        prefix = {"gemma3": "language_model.model.", "gemma4": "model.language_model."}
        return {
            name.replace("model.", prefix[config["model_type"]], 1): shape
            for name, shape in model_shapes(GEMMA3_DEFAULTS | config["text_config"]).items()
        }
    vector, table = (config["hidden_size"],), (config["vocab_size"], config["hidden_size"])
    shapes = {"model.embed_tokens.weight": table, "model.norm.weight": vector}
    if not config["tie_word_embeddings"]:
        shapes["lm_head.weight"] = table
    for i in range(config["num_hidden_layers"]):
        shapes |= {f"model.layers.{i}.{name}": s for name, s in layer_shapes(config, i).items()}
    return shapes


def noise(seed, shape, dtype):
    """SHAKE-128 of the seed, which no release of NumPy can change."""
    count = math.prod(shape) * np.dtype(dtype).itemsize
    return np.frombuffer(hashlib.shake_128(seed.encode()).digest(count), dtype).reshape(shape)


def weight(name, shape, dtype):
    """The sum of two uniform numbers, around 1 for a norm. bfloat16 is cut off, not rounded."""
    pairs = noise(name, (*shape, 2), "<i2")
    values = (pairs[..., 0].astype(np.float32) + pairs[..., 1]) * np.float32(2**-20)
    values += np.float32("norm" in name)
    if dtype == "bfloat16":
        return (values.view(np.uint32) >> 16).astype(np.uint16).view(ml_dtypes.bfloat16)
    return values.astype(dtype)


def checkpoint_tensors(config):
    """With a quantization_config, the experts are MXFP4, as gpt-oss stores them."""
    tensors = {}
    for name, shape in model_shapes(config).items():
        if "quantization_config" in config and len(shape) == 3:
            groups = (shape[0], shape[2], shape[1] // 32)
            tensors[f"{name}_blocks"] = noise(name, (*groups, 16), np.uint8)
            tensors[f"{name}_scales"] = noise(f"{name}s", groups, np.uint8) % 5 + 118
        else:
            tensors[name] = weight(name, shape, config["torch_dtype"])
    return tensors
