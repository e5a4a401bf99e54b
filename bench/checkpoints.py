"""The checkpoint that the main job is timed on, and a recipe that splits it in both directions."""

import json
import math
import os
import random
from pathlib import Path

MIB = 1 << 20
HIDDEN, MLP, VOCABULARY, LAYERS = 4096, 14336, 128256, 4
CONFIG = {
    "hidden_size": HIDDEN,
    "intermediate_size": MLP,
    "vocab_size": VOCABULARY,
    "num_hidden_layers": LAYERS,
    "num_attention_heads": 32,
    "num_key_value_heads": 8,
}
LAYER = {
    "input_layernorm": (HIDDEN,),
    "post_attention_layernorm": (HIDDEN,),
    "self_attn.q_proj": (HIDDEN, HIDDEN),
    "self_attn.k_proj": (1024, HIDDEN),
    "self_attn.v_proj": (1024, HIDDEN),
    "self_attn.o_proj": (HIDDEN, HIDDEN),
    "mlp.gate_proj": (MLP, HIDDEN),
    "mlp.up_proj": (MLP, HIDDEN),
    "mlp.down_proj": (HIDDEN, MLP),
}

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


def write_llama(folder: Path) -> None:
    """Llama-3.1-8B with four of its layers: random bfloat16 values with the spread of real ones."""
    shapes: dict[str, tuple[int, ...]] = {
        "model.embed_tokens.weight": (VOCABULARY, HIDDEN),
        "lm_head.weight": (VOCABULARY, HIDDEN),
        "model.norm.weight": (HIDDEN,),
    }
    for i in range(LAYERS):
        shapes |= {f"model.layers.{i}.{name}.weight": shape for name, shape in LAYER.items()}
    block = bytearray(random.Random(0).randbytes(MIB))
    block[1::2] = bytes(byte & 0x83 | 0x38 for byte in block[1::2])
    header, end = {}, 0
    for name, shape in shapes.items():
        size = 2 * math.prod(shape)
        header[name] = {"dtype": "BF16", "shape": shape, "data_offsets": [end, end + size]}
        end += size
    text = json.dumps(header).encode()
    text += b" " * (-len(text) % 8)
    folder.mkdir()
    (folder / "config.json").write_text(json.dumps(CONFIG))
    with (folder / "model.safetensors").open("wb") as file:
        file.write(len(text).to_bytes(8, "little") + text)
        for start in range(0, end, MIB):
            file.write(block[: end - start])
        file.flush()
        os.fsync(file.fileno())
