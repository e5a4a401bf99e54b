"""TT-NN's small helpers for tensors on the host."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import replace

import numpy as np

from . import _core
from ._core import Error
from ._live import accept, live_kind
from ._memory import MemoryConfig
from ._mesh import Mesh, ShardTensorToMesh
from ._operations import full, typecast
from ._spec import TensorSpec
from ._tensor import Tensor, TensorOrSpec, from_torch, spec_of, to_numpy
from ._types import BLOCK_FLOATS, ROW_MAJOR_LAYOUT, TILE_LAYOUT, DataType, Layout


def _filled(
    value: int,
    shape: Iterable[int],
    dtype: DataType | str | None,
    layout: Layout | str | None,
    device: None,
    memory_config: MemoryConfig | None,
) -> Tensor:
    if dtype is None or DataType(dtype) not in BLOCK_FLOATS:
        return full(shape, value, dtype, layout, device, memory_config)
    values = np.broadcast_to(np.float32(value), tuple(shape))
    return from_torch(values, dtype, layout=layout, device=device, memory_config=memory_config)


def zeros(
    shape: Iterable[int],
    dtype: DataType | str | None = None,
    layout: Layout | str | None = None,
    device: None = None,
    memory_config: MemoryConfig | None = None,
) -> Tensor:
    """Returns a tensor of zeros. The default is row-major bfloat16, or tiles for a block float."""
    return _filled(0, shape, dtype, layout, device, memory_config)


def ones(
    shape: Iterable[int],
    dtype: DataType | str | None = None,
    layout: Layout | str | None = None,
    device: None = None,
    memory_config: MemoryConfig | None = None,
) -> Tensor:
    """Returns a tensor of ones, with the defaults of `zeros`.

    As in TT-NN, the padding is ones too, except in a block float.
    """
    return _filled(1, shape, dtype, layout, device, memory_config)


def _with_four_dims(spec: TensorSpec) -> TensorSpec:
    added, mapper = 4 - spec.shape.rank, spec.mesh_mapper
    if added < 0:
        raise Error(f"unsqueeze_to_4D: the shape {list(spec.shape)} has more than 4 dims")
    if mapper:
        dims = tuple(dim if dim is None or dim < 0 else dim + added for dim in mapper.dims)
        mapper = replace(mapper, dims=dims)
    return spec._reshaped(spec.whole_shape.to_rank(4), mapper)


def unsqueeze_to_4D(tensor: TensorOrSpec) -> TensorOrSpec:
    """Returns the same bytes under a shape of four dims, which gains leading ones.

    A mesh goes on splitting the same dims.
    """
    if isinstance(tensor, TensorSpec) or live_kind(tensor) == "TensorSpec":
        return _with_four_dims(spec_of(tensor))  # type: ignore[return-value]  # Given ttnn's spec.
    own = accept("tensor", tensor, Tensor)
    return Tensor._wrap(own._buffer, _with_four_dims(own.spec))


def to_dtype(tensor: Tensor, dtype: DataType | str) -> Tensor:
    """Converts each stored element, the padding included. Rows become tiles for a block float."""
    tensor, dtype = accept("tensor", tensor, Tensor), DataType(dtype)
    spec = tensor.spec
    if dtype in BLOCK_FLOATS and spec.layout is ROW_MAJOR_LAYOUT:
        parts = dtype, TILE_LAYOUT, spec.memory_config
        tiled = TensorSpec(spec.whole_shape, *parts, mesh_mapper=spec.mesh_mapper)
        return from_torch(to_numpy(tensor), spec=tiled, via_bfloat16=False)
    rows, columns = spec.physical_shape
    stored = TensorSpec(
        [spec._geometry.piece_count, rows, columns], spec.dtype, spec.layout, spec.tile
    )
    converted = typecast(Tensor._wrap(tensor._buffer, stored), dtype, rounding="host")
    handle = _core.Spec(spec.whole_shape, (dtype.value, *spec._fields[1:]))
    return Tensor._wrap(converted._buffer, TensorSpec._wrap(handle))


def from_host_shards(tensors: Sequence[Tensor], mesh_shape: Mesh) -> Tensor:
    """Returns a mesh tensor with one of `tensors` on each device.

    As in TT-NN, the result counts as split along dim 0.
    """
    pieces = [accept("each of tensors", tensor, Tensor) for tensor in tensors]
    mapper = ShardTensorToMesh(mesh_shape, 0)
    if not pieces or len(pieces) != mapper.mesh_shape.mesh_size():
        raise Error(f"{mapper.mesh_shape} needs a tensor for each device, not {len(pieces)}")
    spec = pieces[0].spec._piece()
    for piece in pieces:
        if piece.spec._geometry.piece_count > 1 or piece.spec._piece() != spec:
            raise Error(f"each tensor must be one device's, with {spec}, but one has {piece.spec}")
    return Tensor._join([piece.data for piece in pieces], spec._on_mesh(mapper))
