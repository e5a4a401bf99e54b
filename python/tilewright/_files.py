"""These functions write, read and describe `.tensorbin` files, in which TT-NN caches tensors."""

from __future__ import annotations

import os
import warnings
from pathlib import Path

from . import _core
from ._cache_hits import (
    OnMismatch,
    Preprocess,
    Request,
    cache_path,
    check_policy,
    examine,
    may_load,
)
from ._core import Error
from ._hub import fetched
from ._live import accept, accept_optional
from ._memory import MemoryConfig
from ._mesh import ReplicateTensorToMesh, TensorToMesh
from ._report import Report
from ._spec import TensorSpec
from ._tensor import Tensor, from_torch, require_no_device
from ._types import ROW_MAJOR_LAYOUT, Choice, DataType, Layout, StrPath


class DumpTensorMode(Choice):
    """TT-NN's two ways to dump a tensor. Here one process holds every piece, so both write the same
    file.
    """

    DISTRIBUTED_GATHER = 0
    LOCAL = 1


def _tensorbin_path(file_name: StrPath) -> bytes:
    path = os.fsencode(file_name)
    if not path.endswith(b".tensorbin"):
        raise Error(f"{os.fspath(file_name)!r} must end in .tensorbin")
    return path


def dump_tensor(
    file_name: StrPath,
    tensor: Tensor,
    *,
    mode: DumpTensorMode = DumpTensorMode.DISTRIBUTED_GATHER,
    sync: bool = True,
) -> None:
    """Writes a file that TT-NN loads. It appears under its name only when it is complete.

    `sync=False` does not wait for the disk, so a power cut may damage the file.
    """
    tensor = accept("tensor", tensor, Tensor)
    warning = _core.tensorbin_write(
        _tensorbin_path(file_name), tensor.spec._handle, tensor._buffer, sync
    )
    if warning:
        warnings.warn(f"{os.fspath(file_name)}: {warning}", stacklevel=2)


def load_tensor(file_name: StrPath, *, device: None = None) -> Tensor:
    """Reads a file into memory, after checking its header and its size."""
    require_no_device(device)
    buffer, spec = _core.tensorbin_read(_tensorbin_path(file_name))
    return Tensor._wrap(buffer, TensorSpec._wrap(spec))


def as_tensor(
    tensor: object,
    dtype: DataType | str | None = None,
    *,
    layout: Layout | str | None = ROW_MAJOR_LAYOUT,
    device: None = None,
    memory_config: MemoryConfig | None = None,
    cache_file_name: StrPath | None = None,
    preprocess: Preprocess | None = None,
    mesh_mapper: TensorToMesh | None = None,
    cache_dump_mode: DumpTensorMode = DumpTensorMode.DISTRIBUTED_GATHER,
    on_mismatch: OnMismatch = "raise",
    via_bfloat16: bool | None = None,
    sync: bool = True,
) -> Tensor:
    """Converts a tensor as `from_torch` does, through a cache file with TT-NN's name for it.

    If the file exists, it is checked and loaded. If not, the tensor goes through `preprocess`, and
    is converted and written. `on_mismatch` says what happens to a file that is damaged or differs
    from the request. `sync` is as in `dump_tensor`.
    """
    require_no_device(device)
    check_policy(on_mismatch)
    dtype = None if dtype is None else DataType(dtype)
    layout = None if layout is None else Layout(layout)
    memory_config = accept_optional("memory_config", memory_config, MemoryConfig)
    mesh_mapper = accept_optional("mesh_mapper", mesh_mapper, TensorToMesh)
    path = None if cache_file_name is None else cache_path(cache_file_name, dtype, layout)
    if path and isinstance(mesh_mapper, ReplicateTensorToMesh):
        mesh_mapper = None  # So that a mesh of any size can load the file.
    if path and os.path.isfile(path):
        request = Request(tensor, preprocess, dtype, layout, memory_config, mesh_mapper)
        if may_load(examine(path, request), tensor, on_mismatch):
            return load_tensor(path)

    if path and tensor is None:
        raise FileNotFoundError(f"there is no {path}, and no tensor to make it from")
    values = preprocess(tensor) if preprocess else tensor
    result = from_torch(
        values,
        dtype,
        layout=layout,
        memory_config=memory_config,
        mesh_mapper=mesh_mapper,
        via_bfloat16=via_bfloat16,
    )
    if path:
        Path(path).parent.mkdir(parents=True, exist_ok=True)
        dump_tensor(path, result, sync=sync)
    return result


def inspect(path: StrPath) -> Report:
    """Describes a `.tensorbin` file, a folder of them or a checkpoint, from the headers alone.

    The report is false if a file cannot be read.
    """
    source = fetched(path)
    text, _ = _core.inspect(source, False)
    return Report(text, *_core.inspect(source, True))
