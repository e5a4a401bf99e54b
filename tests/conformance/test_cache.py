"""The tt_transformers recipe against the same transforms in PyTorch, packed by the real TT-NN."""

import json
import math

import ml_dtypes
import numpy as np
import pytest
import torch
import ttnn

from llama_models import SMALL, llama_tensors

TYPES = {"BF16": torch.bfloat16, "F16": torch.float16, "F32": torch.float32}
TYPES["F8_E4M3"] = torch.float8_e4m3fn


def load_checkpoint(folder):
    content = bytearray((folder / "model.safetensors").read_bytes())
    start = 8 + int.from_bytes(content[:8], "little")
    header = json.loads(content[8:start])
    header.pop("__metadata__", None)
    state = {}
    for name, entry in header.items():
        begin, end = entry["data_offsets"]
        values = torch.frombuffer(content[start + begin : start + end], dtype=TYPES[entry["dtype"]])
        state[name] = values.reshape(entry["shape"])
    for name in [name for name in state if name + "_scale_inv" in state]:
        rows, columns = state[name].shape
        factors = state[name + "_scale_inv"].repeat_interleave(128, 0).repeat_interleave(128, 1)
        state[name] = (state[name].float() * factors[:rows, :columns]).bfloat16()
    return state, json.loads((folder / "config.json").read_text())


class Model:
    """Caches a Llama-style model's weights the way that tt_transformers lays them out."""

    def __init__(self, checkpoint, folder, devices, banks, lm_head_split, dtypes, mlp_multiple):
        self.state, self.config = load_checkpoint(checkpoint)
        self.folder, self.devices, self.banks = folder, devices, banks
        self.lm_head_split, self.dtypes, self.mlp_multiple = lm_head_split, dtypes, mlp_multiple
        self.hidden = self.config["hidden_size"]
        self.head = self.config.get("head_dim", self.hidden // self.config["num_attention_heads"])

    def in_banks(self, rows, columns):
        last = ttnn.CoreCoord(self.banks - 1, 0)
        grid = ttnn.CoreRangeSet([ttnn.CoreRange(ttnn.CoreCoord(0, 0), last)])
        shape = [rows, 32 * math.ceil(columns / (32 * self.banks))]
        shards = ttnn.ShardSpec(grid, shape, ttnn.ShardOrientation.ROW_MAJOR)
        return ttnn.MemoryConfig(
            ttnn.TensorMemoryLayout.WIDTH_SHARDED, ttnn.BufferType.DRAM, shards
        )

    def save(self, name, values, dims=(), dtype="bfloat16", layout="TILE", memory=None):
        mapper = None
        if dims:
            places = [
                ttnn.PlacementReplicate() if d is None else ttnn.PlacementShard(d) for d in dims
            ]
            grid = ttnn.MeshShape([1, self.devices][-len(dims) :])
            config = ttnn.MeshMapperConfig(places, grid)
            mapper = ttnn.create_mesh_mapper(ttnn.MeshShape(1, self.devices), config)
        tensor = ttnn.from_torch(
            values.contiguous(),
            dtype=getattr(ttnn, dtype),
            layout=getattr(ttnn, layout + "_LAYOUT"),
            memory_config=memory or ttnn.DRAM_MEMORY_CONFIG,
            mesh_mapper=mapper,
        )
        path = self.folder / f"{name}_dtype_{dtype.upper()}_layout_{layout}.tensorbin"
        ttnn.dump_tensor(str(path), tensor, mode=ttnn.DumpTensorMode.LOCAL)

    def rope(self, values):
        within = torch.stack(torch.arange(self.head).chunk(2), dim=1).flatten()
        return torch.cat([head[within] for head in values.split(self.head)])

    def fused(self, prefix, kind):
        q, k, v = (self.state[f"{prefix}self_attn.{x}_proj.{kind}"] for x in "qkv")
        chunks = [x.chunk(self.devices) for x in (self.rope(q), self.rope(k), v)]
        return torch.cat([part[device] for device in range(self.devices) for part in chunks])

    def norm(self, name, values):
        values = values.reshape(1, 1, -1, 32)
        self.save(name, values, layout="ROW_MAJOR")
        self.save(name + "_distributed", values, (None, 2), layout="ROW_MAJOR")

    def attention(self, source, name):
        dtype = self.dtypes["attention"]
        qkv = self.fused(source, "weight").T[None, None]
        memory = self.in_banks(self.hidden, qkv.shape[-1] // self.devices)
        self.save(name + "wqkv_sharded_2d", qkv, (2, 3), dtype, memory=memory)
        if source + "self_attn.q_proj.bias" in self.state:
            bias = self.fused(source, "bias")
            self.save(name + "wqkv_bias_prefill_sharded", bias, (-1,))
            self.save(name + "wqkv_bias_decode_sharded_32", bias.expand(32, -1), (-1,))
        for norm in ("q_norm.weight", "k_norm.weight"):
            if f"{source}self_attn.{norm}" in self.state:
                values = self.rope(self.state[f"{source}self_attn.{norm}"]).reshape(1, 1, -1, 32)
                self.save(name + norm, values, layout="ROW_MAJOR")
        wo = self.state[source + "self_attn.o_proj.weight"].T[None, None]
        if self.devices == 8 and self.hidden % 2048 == 0:
            self.save(name + "wo_width_sharded_2d", wo, (2, 3), dtype)
        else:
            memory = self.in_banks(wo.shape[2] // self.devices, self.hidden)
            self.save(name + "wo", wo, (2,), dtype, memory=memory)

    def feed_forward(self, source, name):
        padding = -self.config["intermediate_size"] % self.mlp_multiple
        size = self.config["intermediate_size"] + padding
        suffix = f"_sharded.hidden_dim_{size}" if padding else "_sharded"
        for ours, theirs in (("w1", "gate"), ("w3", "up")):
            values = self.state[f"{source}mlp.{theirs}_proj.weight"].T[None, None]
            values = torch.nn.functional.pad(values, (0, padding))
            memory = self.in_banks(self.hidden, size // self.devices)
            self.save(name + ours + suffix, values, (-2, -1), self.dtypes["mlp"], memory=memory)
        values = self.state[source + "mlp.down_proj.weight"].T[None, None]
        values = torch.nn.functional.pad(values, (0, 0, 0, padding))
        memory = self.in_banks(size // self.devices, self.hidden)
        self.save(name + "w2" + suffix, values, (-1, -2), "bfloat8_b", memory=memory)

    def lm_head(self):
        tied = self.config["tie_word_embeddings"]
        values = self.state["model.embed_tokens.weight" if tied else "lm_head.weight"].T
        values = torch.nn.functional.pad(values, (0, -values.shape[1] % (32 * self.devices)))
        splits = [part.split(self.lm_head_split, 1) for part in values.chunk(self.devices, 1)]
        for i, parts in enumerate(zip(*splits, strict=True)):
            joined = torch.cat(parts, 1)
            name = f"output_lm_head_{len(splits[0])}_split_shard_{i}_{joined.shape[1]}_mode_0"
            memory = self.in_banks(self.hidden, parts[0].shape[1])
            self.save(name, joined, (-1,), "bfloat8_b", memory=memory)

    def save_all(self):
        self.folder.mkdir()
        embedding = self.state["model.embed_tokens.weight"][None, None]
        self.save("tok_embeddings.weight", embedding, (None, 3), layout="ROW_MAJOR")
        self.norm("norm.weight", self.state["model.norm.weight"])
        self.lm_head()
        for i in range(self.config["num_hidden_layers"]):
            source, name = f"model.layers.{i}.", f"layers.{i}."
            self.norm(name + "attention_norm.weight", self.state[source + "input_layernorm.weight"])
            self.norm(
                name + "ffn_norm.weight", self.state[source + "post_attention_layernorm.weight"]
            )
            self.attention(source, name + "attention.")
            self.feed_forward(source, name + "feed_forward.")


def check(tilewright, checkpoint, folder, *flags, devices=1, banks=12, split, **more):
    dtypes = {"attention": more.get("attention", "bfloat16"), "mlp": more.get("mlp", "bfloat8_b")}
    theirs, ours = folder / "theirs", folder / "ours"
    Model(checkpoint, theirs, devices, banks, split, dtypes, more.get("multiple", 1)).save_all()
    convert = ["convert", checkpoint, "--recipe", "tt_transformers", "--mesh", f"1x{devices}"]
    assert tilewright.json(*convert, *flags, "-o", ours)["unmatched"] == []

    names = sorted(path.name for path in theirs.iterdir())
    assert sorted(path.name for path in ours.glob("*.tensorbin")) == names
    for name in names:
        assert (ours / name).read_bytes() == (theirs / name).read_bytes(), name
        ttnn.load_tensor(str(ours / name))

    assert tilewright.json("verify", theirs)["unrecorded"] == names
    adopted = tilewright.json(*convert, *flags, "-o", theirs)["files"]
    assert {file["state"] for file in adopted} == {"adopted"}


def test_a_real_model_on_one_chip(tilewright, real_model, tmp_path):
    check(tilewright, real_model, tmp_path, split=668 * 18)


@pytest.mark.parametrize("devices", [1, 2, 4, 8])
@pytest.mark.parametrize("chip", ["n300", "p150"])
def test_llama_on_a_mesh(tilewright, write_checkpoint, tmp_path, chip, devices):
    config = SMALL | {"vocab_size": 33000}
    model = write_checkpoint(tmp_path / "Llama-3.2-1B", llama_tensors(config), config)
    banks, split = (12, 668 * 8) if chip == "n300" else (8, {4: 4008, 8: 1002}.get(devices, 16032))
    expected = {"devices": devices, "banks": banks, "split": split, "attention": "bfloat8_b"}
    check(tilewright, model, tmp_path, "--chip", chip, **expected)


@pytest.mark.parametrize("dtype", [ml_dtypes.bfloat16, np.float16, np.float32])
def test_qwen_with_biases_norms_and_padding(tilewright, write_checkpoint, tmp_path, dtype):
    config = SMALL | {"tie_word_embeddings": True, "head_dim": 64}
    tensors = llama_tensors(config, dtype, qwen=True)
    model = write_checkpoint(tmp_path / "Qwen2.5-7B-Instruct", tensors, config)
    check(tilewright, model, tmp_path, devices=2, split=668 * 8, multiple=32 * 2 * 16)


@pytest.mark.parametrize("dtype", [np.float16, np.float32])
def test_fused_all_gather_and_performance(tilewright, write_checkpoint, tmp_path, dtype):
    config = SMALL | {"hidden_size": 2048, "head_dim": 32, "num_hidden_layers": 1}
    model = write_checkpoint(tmp_path / "Mistral-7B", llama_tensors(config, dtype), config)
    expected = {"devices": 8, "split": 668 * 64, "attention": "bfloat8_b", "mlp": "bfloat4_b"}
    check(tilewright, model, tmp_path, "--set", "preset=performance", **expected)


def test_fp8_with_block_scales(tilewright, write_checkpoint, tmp_path):
    config = SMALL | {"intermediate_size": 320}
    tensors = llama_tensors(config)
    rng = np.random.default_rng(1)
    for name in [name for name in tensors if name.endswith("proj.weight")]:
        blocks = [-(-size // 128) for size in tensors[name].shape]
        tensors[name] = (tensors[name].astype(np.float32) * 500).astype(ml_dtypes.float8_e4m3fn)
        tensors[name + "_scale_inv"] = rng.uniform(1e-4, 1e-3, blocks).astype(np.float32)
    model = write_checkpoint(tmp_path / "model", tensors, config)
    check(tilewright, model, tmp_path, "--chip", "p100", devices=2, banks=7, split=16032)
