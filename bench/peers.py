"""The other ways to get the same bytes. A peer that is missing, or lacks a path, is left out."""

from __future__ import annotations

import ctypes
import importlib
import importlib.metadata
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from library import Array, Run, Workload, numpy_dtype

ONEDNN_TYPES = {"float16": 1, "bfloat16": 2, "float32": 3, "int32": 4, "uint8": 6}


@dataclass(frozen=True)
class Peer:
    run: Run
    # For a peer that makes its own output, and so has no reused one: how to get its bytes.
    own_output: Callable[[Any], Array] | None = None


def optional(module: str) -> Any:
    try:
        return importlib.import_module(module)
    except ImportError:
        return None


def versions() -> dict[str, str]:
    return {
        name: importlib.metadata.version(name)
        for name in ("numpy", "torch", "ttnn")
        if optional(name)
    }


def onednn(work: Workload) -> Peer | None:
    path = work.library.build / "bench" / "libbench_onednn.so"
    case = work.case
    if not path.exists() or case.dtype not in ONEDNN_TYPES:
        return None
    module = ctypes.CDLL(str(path))
    module.onednn_prepare.restype = ctypes.c_void_p
    module.onednn_prepare.argtypes = [ctypes.c_int64] * 5 + [ctypes.c_int] * 2 + [ctypes.c_bool]
    module.onednn_run.argtypes = [ctypes.c_void_p] * 3
    height, width = case.shape
    strides = [stride // work.values.itemsize for stride in work.values.strides]
    types = [ONEDNN_TYPES[case.values], ONEDNN_TYPES[case.dtype]]
    reorder = module.onednn_prepare(height, width, 16, *strides, *types, case.unpack)
    if not reorder and case.values == case.dtype == "bfloat16" and not case.transposed:
        # Without AVX-512 it has no fast code for bfloat16, but it can move pairs as one word.
        words = [ONEDNN_TYPES["float32"]] * 2
        reorder = module.onednn_prepare(height, width // 2, 8, width // 2, 1, *words, case.unpack)
    if not reorder:
        return None
    return Peer(lambda out: module.onednn_run(reorder, work.input.ctypes.data, out.ctypes.data))


def permuted(work: Workload, out: Array) -> tuple[Array, Array]:
    """Views of the destination and the source whose elements correspond, the first contiguous."""
    height, width = work.case.shape
    in_matrix = (height // 32, 2, 16, width // 32, 2, 16)
    in_tiles = (height // 32, width // 32, 2, 2, 16, 16)
    if work.case.unpack:
        tiles = work.input.view(work.values.dtype).reshape(in_tiles)
        return out.view(tiles.dtype).reshape(in_matrix), tiles.transpose(0, 2, 4, 1, 3, 5)
    matrix = work.values.reshape(in_matrix).transpose(0, 3, 1, 4, 2, 5)
    return out.view(numpy_dtype(work.case.dtype)).reshape(in_tiles), matrix


def as_words(array: Array) -> Array:
    """NumPy and PyTorch move elements fastest, and share them, as plain integers."""
    return array.view(f"i{array.itemsize}")


def numpy(work: Workload) -> Peer | None:
    if work.case.dtype.endswith("_b"):
        return None

    def run(out: Array) -> None:
        to, source = permuted(work, out)
        if to.dtype == source.dtype:
            to, source = as_words(to), as_words(source)
        np.copyto(to, source, casting="unsafe")

    return Peer(run)


def as_tensor(array: Array) -> Any:
    torch = optional("torch")
    return torch.from_numpy(as_words(array)).view(getattr(torch, array.dtype.name))


def pytorch(work: Workload) -> Peer | None:
    if not optional("torch") or work.case.dtype.endswith("_b"):
        return None

    def run(out: Array) -> None:
        to, source = permuted(work, out)
        as_tensor(to).copy_(as_tensor(source))

    return Peer(run)


def ttnn(work: Workload) -> Peer | None:
    torch, module = optional("torch"), optional("ttnn")
    if not module:
        return None
    values = as_tensor(work.values)

    def from_torch(source: Any) -> Any:
        dtype = getattr(module, work.case.dtype)
        return module.from_torch(source, dtype=dtype, layout=module.TILE_LAYOUT)

    def packed_bytes(tensor: Any) -> Array:
        shard = tensor.host_buffer().get_shard(module.MeshCoordinate(0, 0))
        return np.from_dlpack(shard).view(np.uint8)

    if not work.case.unpack:
        return Peer(lambda _: from_torch(values), packed_bytes)
    # From float16 it would round twice, and so start from other bytes than we do.
    packed = from_torch(values.float() if work.case.values == "float16" else values)
    return Peer(
        lambda _: module.to_torch(packed, dtype=values.dtype),
        lambda tensor: tensor.contiguous().view(torch.uint8).numpy().ravel(),
    )


def peers_for(work: Workload) -> dict[str, Peer]:
    makers = {"oneDNN": onednn, "PyTorch": pytorch, "NumPy": numpy, "TT-NN": ttnn}
    return {name: peer for name, make in makers.items() if (peer := make(work))}
