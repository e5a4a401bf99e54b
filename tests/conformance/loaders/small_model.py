"""A model's loading code, with the habits of upstream's. It knows nothing of Tilewright.

small_model.py CHECKPOINT CACHE SINK... loads onto a mock mesh of two chips, once for each sink.
"""

import json
import sys
from pathlib import Path

import mock_device
import torch
import ttnn
from lazy_weight import LazyWeight
from safetensors.torch import load_file

TILE, ROWS, DRAM = ttnn.TILE_LAYOUT, ttnn.ROW_MAJOR_LAYOUT, ttnn.DRAM_MEMORY_CONFIG


def in_banks(height, width):
    banks = ttnn.CoreRangeSet({ttnn.CoreRange(ttnn.CoreCoord(0, 0), ttnn.CoreCoord(11, 0))})
    shards = ttnn.ShardSpec(banks, [height, -(-width // 384) * 32], ttnn.ShardOrientation.ROW_MAJOR)
    return ttnn.MemoryConfig(ttnn.TensorMemoryLayout.WIDTH_SHARDED, ttnn.BufferType.DRAM, shards)


def through_as_tensor(mesh, cache, name, tensor, dtype, layout, memory, dim):
    mapper = ttnn.ShardTensorToMesh(mesh, dim) if dim else ttnn.ReplicateTensorToMesh(mesh)
    options = {"layout": layout, "device": mesh, "memory_config": memory, "mesh_mapper": mapper}
    return ttnn.as_tensor(tensor, dtype, cache_file_name=cache / name, **options)


def through_lazy_weight(mesh, cache, name, tensor, dtype, layout, memory, dim):
    shape = ttnn.MeshShape([mesh.get_num_devices()])
    config = ttnn.MeshMapperConfig([ttnn.PlacementShard(dim)], shape) if dim else None
    weight = LazyWeight(tensor, (cache, name), mesh, dtype, layout, memory, config)
    return weight.get_device_weight()


SINKS = {"as_tensor": through_as_tensor, "lazy_weight": through_lazy_weight}


def for_meta_rope(weight, head_size):
    halves = weight.view(-1, 2, head_size // 2, weight.shape[1])
    return halves.transpose(1, 2).reshape(weight.shape)


def attention(state, prefix, devices):
    q, k, v, o = (state[f"{prefix}.self_attn.{name}_proj.weight"] for name in "qkvo")
    shares = zip(*(matrix.chunk(devices) for matrix in (q, k, v)), strict=True)
    fused = torch.cat([torch.cat([part.T for part in share], -1) for share in shares], -1)
    memory = in_banks(fused.shape[0], fused.shape[1] // devices)
    yield "wqkv", fused[None, None], ttnn.bfloat8_b, TILE, memory, -1
    yield "wo", o.transpose(-1, -2)[None, None], ttnn.bfloat8_b, TILE, DRAM, -2
    if (sinks := state.get(f"{prefix}.self_attn.sinks")) is not None:
        column = torch.nn.functional.pad(sinks.view(-1, 1), (0, 31))
        column /= 0.125
        yield "sinks", column, ttnn.bfloat16, TILE, DRAM, None


def mlp(state, prefix, devices):
    if (experts := state.get(f"{prefix}.mlp.experts.gate_up_proj")) is not None:
        yield "experts/gate", experts[None, ..., ::2], ttnn.bfloat4_b, TILE, DRAM, -1
        yield "experts/up", experts[None, ..., 1::2], ttnn.bfloat4_b, TILE, DRAM, -1
        bias = state[f"{prefix}.mlp.experts.down_proj_bias"]
        for_one_device = torch.cat([bias] + [torch.zeros_like(bias)] * (devices - 1), -1)
        yield "experts/bias", for_one_device[None], ttnn.bfloat16, TILE, DRAM, -1
        router = state[f"{prefix}.mlp.router.weight"].T.clone()
        router[:, [0, 1]] = router[:, [1, 0]]  # The engine cannot do this.
        yield "router", router, ttnn.bfloat16, TILE, DRAM, None
        return
    for name, dim in ("gate", -1), ("up", -1), ("down", -2):
        matrix = state[f"{prefix}.mlp.{name}_proj.weight"].T
        piece = list(matrix.shape)
        piece[dim] //= devices
        yield name, matrix, ttnn.bfloat8_b, TILE, in_banks(*piece), dim


def weights(state, config, devices):
    """Each weight's name, value, dtype, layout, memory config and the dim that devices share."""
    table = state["model.embed_tokens.weight"]
    yield "embedding", table[None, None], ttnn.bfloat16, ROWS, DRAM, -1
    for layer in range(config["num_hidden_layers"]):
        prefix = f"model.layers.{layer}"
        norm = 1 + state[f"{prefix}.input_layernorm.weight"].view(1, 1, -1, 32)
        yield f"layers.{layer}/norm", norm, ttnn.bfloat16, ROWS, DRAM, None
        for name, *rest in *attention(state, prefix, devices), *mlp(state, prefix, devices):
            yield f"layers.{layer}/{name}", *rest
    yield "head", state.get("lm_head.weight", table).permute(1, 0), ttnn.bfloat8_b, TILE, DRAM, -1
    yield "kvcache", torch.zeros(1, 2, 64, 64), ttnn.bfloat16, TILE, DRAM, None


def load(mesh, checkpoint, cache, sink, meta_rope=True):
    config, state = json.loads((checkpoint / "config.json").read_text()), {}
    for path in sorted(checkpoint.glob("*.safetensors")):
        state |= load_file(path)
    for name in state:
        if meta_rope and name.endswith(("q_proj.weight", "k_proj.weight")):
            state[name] = for_meta_rope(state[name], config["head_dim"])
    listed = weights(state, config, mesh.get_num_devices())
    return [SINKS[sink](mesh, cache, *weight) for weight in listed]


if __name__ == "__main__":
    with mock_device.opened((1, 2)) as opened:
        for chosen in sys.argv[3:]:
            load(opened, Path(sys.argv[1]), Path(sys.argv[2], f"tensor_cache_{chosen}"), chosen)
