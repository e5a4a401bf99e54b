"""The checkpoints that the main job is timed on, and a recipe that splits in both directions."""

import json
import math
import os
import random
from functools import cache
from pathlib import Path
from typing import Any

MIB = 1 << 20
LAYERS = 4
Shapes = dict[str, tuple[int, ...]]

# tt_transformers stops at eight chips, and the Galaxy's recipe has no form for one. This splits
# each weight as the Galaxy does, on any mesh.
TURNED = {"steps": [{"transpose": [0, 1]}]}
GRID_RECIPE = {
    "tilewright_recipe": 1,
    "values": {"dtype": "'bfloat8_b'"},
    "rules": [
        {"match": "*norm.weight"},
        {"match": "*embed_tokens.weight", "mapper": {"dims": [0, 1]}, "dtype": "bfloat16"},
        {"match": "*.down_proj.weight", "mapper": {"dims": [1, 0]}, **TURNED},
        {"match": "*.o_proj.weight", "mapper": {"dims": [1, 0]}, **TURNED},
        {"match": "*.weight", "mapper": {"dims": [0, 1]}, **TURNED},
    ],
}


@cache
def random_mib(suffix: str) -> tuple[str, int, bytearray]:
    """A tensor's dtype, the size of an element, and values with the spread of real ones."""
    block = bytearray(random.Random(0).randbytes(MIB))
    if suffix == "blocks":
        return "U8", 1, block
    if suffix == "scales":
        return "U8", 1, bytearray(120 + byte % 4 for byte in block)
    block[1::2] = bytes(byte & 0x83 | 0x38 for byte in block[1::2])
    return "BF16", 2, block


def write_model(folder: Path, config: dict[str, Any], layer: Shapes) -> None:
    hidden = config["hidden_size"]
    table = config["vocab_size"], hidden
    shapes: Shapes = {"model.embed_tokens.weight": table, "lm_head.weight": table}
    layer = layer | {f"{at}_layernorm.weight": (hidden,) for at in ("input", "post_attention")}
    shapes["model.norm.weight"] = (hidden,)
    for i in range(LAYERS):
        shapes |= {f"model.layers.{i}.{name}": shape for name, shape in layer.items()}
    header, contents, end = {}, [], 0
    for name, shape in shapes.items():
        dtype, element_bytes, block = random_mib(name.rpartition("_")[2])
        size = element_bytes * math.prod(shape)
        header[name] = {"dtype": dtype, "shape": shape, "data_offsets": [end, end + size]}
        contents.append((block, size))
        end += size
    text = json.dumps(header).encode()
    text += b" " * (-len(text) % 8)
    folder.mkdir()
    (folder / "config.json").write_text(json.dumps(config | {"num_hidden_layers": LAYERS}))
    with (folder / "model.safetensors").open("wb") as file:
        file.write(len(text).to_bytes(8, "little") + text)
        for block, size in contents:
            for start in range(0, size, MIB):
                file.write(block[: size - start])
        file.flush()
        os.fsync(file.fileno())


def write_llama(folder: Path) -> None:
    """Llama-3.1-8B with four of its layers."""
    hidden, mlp = 4096, 14336
    config = {
        "hidden_size": hidden,
        "intermediate_size": mlp,
        "vocab_size": 128256,
        "num_attention_heads": 32,
        "num_key_value_heads": 8,
    }
    layer: Shapes = {
        "self_attn.q_proj.weight": (hidden, hidden),
        "self_attn.k_proj.weight": (1024, hidden),
        "self_attn.v_proj.weight": (1024, hidden),
        "self_attn.o_proj.weight": (hidden, hidden),
        "mlp.gate_proj.weight": (mlp, hidden),
        "mlp.up_proj.weight": (mlp, hidden),
        "mlp.down_proj.weight": (hidden, mlp),
    }
    write_model(folder, config, layer)


def write_gpt_oss(folder: Path) -> None:
    """A sixth of gpt-oss-20b, in layers and in vocabulary, with its experts in MXFP4."""
    hidden, experts = 2880, 32
    config = {
        "model_type": "gpt_oss",
        "hidden_size": hidden,
        "intermediate_size": hidden,
        "vocab_size": 32768,
        "num_attention_heads": 64,
        "num_key_value_heads": 8,
        "head_dim": 64,
        "num_local_experts": experts,
        "quantization_config": {"quant_method": "mxfp4"},
    }
    matrices = {
        "self_attn.q_proj": (4096, hidden),
        "self_attn.k_proj": (512, hidden),
        "self_attn.v_proj": (512, hidden),
        "self_attn.o_proj": (hidden, 4096),
        "mlp.router": (experts, hidden),
    }
    layer: Shapes = {"self_attn.sinks": (64,)}
    for name, shape in matrices.items():
        layer |= {f"{name}.weight": shape, f"{name}.bias": shape[:1]}
    for name, rows in ("gate_up_proj", 2 * hidden), ("down_proj", hidden):
        layer[f"mlp.experts.{name}_blocks"] = (experts, rows, hidden // 32, 16)
        layer[f"mlp.experts.{name}_scales"] = (experts, rows, hidden // 32)
        layer[f"mlp.experts.{name}_bias"] = (experts, rows)
    write_model(folder, config, layer)
