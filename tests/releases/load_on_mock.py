"""A model's loader, for the drop-in to record. It runs in TT-NN's environment.

Usage: load_on_mock.py CHECKPOINT CACHE
"""

import sys
from pathlib import Path

import mock_device
import safetensors.torch
import torch
import ttnn

import tilewright.ttnn


def weights(state):
    """Each file's name, its tensor, its dtype and the dim that the mesh splits."""
    first, second = state["layers.0.up"], state["layers.1.up"]
    for layer, up in enumerate((first, second)):
        yield f"layers.{layer}/up", up.T[None], ttnn.bfloat8_b, -1
    yield "experts/both", torch.stack([first, second]) * 0.5, ttnn.bfloat4_b, 0
    # Only the loader can make these two, so the manifest has just their checksums.
    yield "replayed", first.abs().flip(0).cummax(0).values, ttnn.bfloat16, None
    yield "kv_cache", torch.zeros(32, 32), ttnn.bfloat8_b, None


def load(checkpoint, cache):
    with tilewright.ttnn.install(lazy=True), mock_device.opened((1, 2)) as mesh:
        state = safetensors.torch.load_file(checkpoint / "model.safetensors")
        for name, tensor, dtype, dim in weights(state):
            replicas = ttnn.ReplicateTensorToMesh(mesh)
            ttnn.as_tensor(
                tensor,
                dtype,
                layout=ttnn.TILE_LAYOUT,
                device=mesh,
                memory_config=ttnn.DRAM_MEMORY_CONFIG,
                mesh_mapper=replicas if dim is None else ttnn.ShardTensorToMesh(mesh, dim),
                cache_file_name=cache / name,
            )


if __name__ == "__main__":
    load(*map(Path, sys.argv[1:]))
