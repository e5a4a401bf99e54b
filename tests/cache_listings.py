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
SYSTEMS = {
    "N150": ["--chip", "n150"],
    "N300": ["--chip", "n300", "--mesh", "1x2"],
    "T3K": ["--chip", "n300", "--mesh", "1x8"],
    "P150": ["--chip", "p150"],
}


class Listing:
    def __init__(self, name):
        self.head, *files = map(json.loads, (FOLDER / f"{name}.jsonl").read_text().splitlines())
        self.digests = {
            file["file"]: file["sha256"]
            for file in files
            if not Path(file["file"]).name.startswith(RUN_TIME_FILES)
        }
        self.flags = SYSTEMS[self.head["system"]]

    def differences(self, cache):
        """For each file that is not as upstream made it, what is wrong."""
        found = {
            str(path.relative_to(cache)): hashlib.sha256(path.read_bytes()).hexdigest()
            for path in cache.rglob("*.tensorbin")
        }
        return {
            name: "missing" if name not in found else "differs" if name in self.digests else "extra"
            for name in sorted(found.keys() | self.digests.keys())
            if found.get(name) != self.digests.get(name)
        }


def attention_shapes(config):
    family, hidden, head = config["model_type"], config["hidden_size"], config["head_dim"]
    q, kv = head * config["num_attention_heads"], head * config["num_key_value_heads"]
    rows = {"qkv": q + 2 * kv} if family == "phi3" else {"q": q, "k": kv, "v": kv}
    shapes = {f"{name}_proj.weight": (count, hidden) for name, count in rows.items()}
    shapes["o_proj.weight"] = (hidden, q)
    if family in ("qwen2", "gpt_oss"):
        shapes |= {f"{name}_proj.bias": (count,) for name, count in rows.items()}
    if family == "qwen3":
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


def model_shapes(config):
    vector, table = (config["hidden_size"],), (config["vocab_size"], config["hidden_size"])
    shapes = {"model.embed_tokens.weight": table, "model.norm.weight": vector}
    if not config["tie_word_embeddings"]:
        shapes["lm_head.weight"] = table
    layer = {"input_layernorm.weight": vector, "post_attention_layernorm.weight": vector}
    layer |= attention_shapes(config) | mlp_shapes(config)
    for i in range(config["num_hidden_layers"]):
        shapes |= {f"model.layers.{i}.{name}": shape for name, shape in layer.items()}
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
