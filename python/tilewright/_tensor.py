"""Host tensors, and the ways into and out of them."""

from __future__ import annotations

import functools
import math
from collections.abc import Iterable, Sequence
from types import EllipsisType
from typing import TYPE_CHECKING, Any, overload

import numpy as np
from numpy.typing import DTypeLike, NDArray

from . import _arrays, _core
from ._arrays import view
from ._core import Error
from ._memory import MemoryConfig
from ._mesh import MeshToTensor, TensorToMesh, points
from ._packing import packed_bytes, unpack
from ._spec import TensorSpec, handle_of
from ._types import ROW_MAJOR_LAYOUT, TILE_LAYOUT, DataType, Layout, Shape, Tile, expect

if TYPE_CHECKING:
    import torch

_BLOCK_FLOATS = DataType.BFLOAT8_B, DataType.BFLOAT4_B
_Index = int | slice | EllipsisType


def _for_each_dim(key: tuple[_Index, ...], rank: int) -> list[int | slice]:
    given = [index for index in key if not isinstance(index, EllipsisType)]
    if len(given) > rank or len(key) > len(given) + 1:
        raise IndexError(f"{key} has too many indices for a tensor of rank {rank}")
    gap = key.index(...) if ... in key else len(key)
    return given[:gap] + [slice(None)] * (rank - len(given)) + given[gap:]


class Tensor:
    """Packed bytes and their spec.

    `Tensor(packed, spec)` shares the memory of `packed`. With a dtype in place of the spec, or with
    neither, it packs an array's values, as TT-NN's constructor does.
    """

    __slots__ = ("__weakref__", "_buffer", "_spec")
    _buffer: _core.Bytes
    _spec: TensorSpec

    @overload
    def __init__(self, packed: object, spec: TensorSpec, /) -> None: ...
    @overload
    def __init__(
        self,
        tensor: object,
        data_type: DataType | str | None = None,
        device: None = None,
        layout: Layout | str | None = None,
        mem_config: MemoryConfig | None = None,
        tile: Tile | None = None,
        *,
        pad_value: float | None = None,
        via_bfloat16: bool | None = None,
    ) -> None: ...

    def __init__(
        self,
        tensor: object,
        data_type: TensorSpec | DataType | str | None = None,
        device: None = None,
        layout: Layout | str | None = None,
        mem_config: MemoryConfig | None = None,
        tile: Tile | None = None,
        *,
        pad_value: float | None = None,
        via_bfloat16: bool | None = None,
    ) -> None:
        require_no_device(device)
        if isinstance(data_type, TensorSpec):
            if (layout, mem_config, tile, pad_value, via_bfloat16) != (None,) * 5:
                raise TypeError("Tensor(packed, spec) takes no other arguments")
            self._buffer, self._spec = packed_bytes(tensor, data_type), data_type
        else:
            source = view(tensor)
            parts = data_type, layout, tile, mem_config, None
            self._spec = spec_for(source.shape, source.dtype, *parts)
            options = 0.0 if pad_value is None else pad_value, 0, via_bfloat16, None
            self._buffer = _core.pack(source, self._spec._handle, *options)

    @classmethod
    def _wrap(cls, buffer: _core.Bytes, spec: TensorSpec) -> Tensor:
        tensor = object.__new__(cls)
        tensor._buffer, tensor._spec = buffer, spec
        return tensor

    @property
    def spec(self) -> TensorSpec:
        return self._spec

    @property
    def data(self) -> NDArray[np.uint8]:
        """A view of the packed bytes. With a mesh, the distinct pieces lie back to back."""
        return _arrays.as_bytes(self._buffer)

    @property
    def shape(self) -> Shape:
        """With a mesh, that of one device's piece."""
        return self._spec.shape

    @property
    def padded_shape(self) -> Shape:
        return self._spec.padded_shape

    @property
    def dtype(self) -> DataType:
        return self._spec.dtype

    @property
    def layout(self) -> Layout:
        return self._spec.layout

    @property
    def tile(self) -> Tile:
        return self._spec.tile

    def get_dtype(self) -> DataType:
        return self.dtype

    def get_layout(self) -> Layout:
        return self.layout

    def get_tile(self) -> Tile:
        return self.tile

    def cpu(self) -> Tensor:
        return self

    def memory_config(self) -> MemoryConfig:
        return self._spec.memory_config

    def is_sharded(self) -> bool:
        return self.memory_config().is_sharded()

    def logical_volume(self) -> int:
        return math.prod(self.shape)

    def volume(self) -> int:
        """The number of elements, padding included."""
        return math.prod(self._spec.physical_shape)

    def to_numpy(self, mesh_composer: MeshToTensor | None = None) -> NDArray[Any]:
        return to_numpy(self, mesh_composer=mesh_composer)

    def to_torch(self, mesh_composer: MeshToTensor | None = None) -> torch.Tensor:
        return to_torch(self, mesh_composer=mesh_composer)

    def to_list(self) -> Any:
        return to_numpy(self).tolist()

    def item(self) -> Any:
        return to_numpy(self).item()

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> NDArray[Any]:
        if copy is False:
            raise Error("a tensor's values cannot be had without a copy; its bytes are in .data")
        return to_numpy(self, dtype)

    # The operations are built on this class, so these three import them late.

    def to(self, layout: Layout) -> Tensor:
        from ._operations import to_layout

        return to_layout(self, layout)

    def reshape(self, first: int | Iterable[int], *rest: int) -> Tensor:
        from ._operations import reshape

        return reshape(self, first if isinstance(first, Iterable) else (first, *rest))

    def __getitem__(self, key: _Index | tuple[_Index, ...]) -> Tensor:
        """A copy. As in NumPy, an integer drops its dim."""
        from . import _operations

        indices = _for_each_dim(key if isinstance(key, tuple) else (key,), self.shape.rank)
        picked = [range(size)[index] for size, index in zip(self.shape, indices, strict=True)]
        runs = [run if isinstance(run, range) else range(run, run + 1) for run in picked]
        ends = [max(run.start, run.stop) for run in runs]
        box = _operations.slice(self, [run.start for run in runs], ends, [run.step for run in runs])
        kept = [len(run) for run in picked if isinstance(run, range)]
        return box if len(kept) == len(runs) else box.reshape(kept)

    def __reduce__(self) -> tuple[type[Tensor], tuple[NDArray[np.uint8], TensorSpec]]:
        return Tensor, (self.data, self._spec)

    def __repr__(self) -> str:
        return f"<tilewright.Tensor of {self._spec}>"


def spec_of(subject: TensorSpec | Tensor) -> TensorSpec:
    spec = subject.spec if isinstance(subject, Tensor) else subject
    expect("spec", spec, TensorSpec)
    return spec


def require_no_device(device: object) -> None:
    if device is not None:
        raise Error("Tilewright's tensors stay on the host; pass device=None")


# Making a spec takes longer than packing one tile.
@functools.lru_cache(maxsize=256)
def spec_for(
    shape: tuple[int, ...],
    source_dtype: int,
    dtype: DataType | str | None,
    layout: Layout | str | None,
    tile: Tile | None,
    memory_config: MemoryConfig | None,
    mesh_mapper: TensorToMesh | None,
) -> TensorSpec:
    """The spec of an array's tensor, with the defaults of ttnn.from_torch."""
    dtype = _arrays.DEFAULT_DTYPES[source_dtype] if dtype is None else DataType(dtype)
    if layout is None:
        layout = TILE_LAYOUT if dtype in _BLOCK_FLOATS else ROW_MAJOR_LAYOUT
    if Layout(layout) is ROW_MAJOR_LAYOUT and tile not in (None, Tile()):
        raise Error(f"{tile} needs layout=TILE_LAYOUT")
    return TensorSpec(
        shape, dtype, layout, tile=tile, memory_config=memory_config, mesh_mapper=mesh_mapper
    )


def _spec_on_mesh(spec: TensorSpec, mesh_mapper: TensorToMesh | None) -> TensorSpec:
    handle = handle_of(spec)
    if mesh_mapper is None:
        return spec
    expect("mesh_mapper", mesh_mapper, TensorToMesh)
    fields = *handle.layout[:5], mesh_mapper._fields()
    return TensorSpec._wrap(_core.Spec(spec.whole_shape, fields))


def from_torch(
    tensor: object,
    dtype: DataType | str | None = None,
    *,
    spec: TensorSpec | None = None,
    tile: Tile | None = None,
    pad_value: float | None = None,
    layout: Layout | str | None = None,
    device: None = None,
    memory_config: MemoryConfig | None = None,
    mesh_mapper: TensorToMesh | None = None,
    via_bfloat16: bool | None = None,
    threads: int | None = None,
) -> Tensor:
    """Packs a PyTorch tensor, a NumPy array or any DLPack producer, reading it in place.

    Give either a `spec` or its parts. The dtype follows the source's, and the layout is row-major
    except for block floats. The result never shares memory with the source.

    Block floats are rounded as the current TT-NN rounds them, which for some sources is by way of
    bfloat16. `via_bfloat16` forces that step, or forbids it. `threads` is an upper limit.
    """
    if tensor is None:
        return None  # type: ignore[return-value]  # As TT-NN does, for an absent bias.
    if device is not None:
        require_no_device(device)
    source = view(tensor)
    if spec is None:
        parts = source.shape, source.dtype, dtype, layout, tile, memory_config, mesh_mapper
        try:
            spec = spec_for(*parts)
        except TypeError:  # The cache says only that something is unhashable.
            spec = None
        spec = spec or spec_for.__wrapped__(*parts)
    elif dtype is None and layout is None and tile is None and memory_config is None:
        spec = _spec_on_mesh(spec, mesh_mapper)
    else:
        raise Error("with a spec, leave out dtype, layout, tile and memory_config")
    pad_value = 0.0 if pad_value is None else pad_value
    result = object.__new__(Tensor)  # Calling _wrap would show in one tile's time.
    result._buffer = _core.pack(source, spec._handle, pad_value, 0, via_bfloat16, threads)
    result._spec = spec
    return result


from_numpy = from_torch


def get_device_tensors(tensor: Tensor) -> list[Tensor]:
    """Each device's piece, in the order of the mapper's grid. They share the tensor's memory."""
    expect("tensor", tensor, Tensor)
    mapper = tensor.spec.mesh_mapper
    if mapper is None:
        return [tensor]
    spec = tensor.spec._piece()
    data, size = tensor.data, spec.nbytes
    return [Tensor(data[piece * size : (piece + 1) * size], spec) for piece in mapper._pieces()]


def _compose(
    pieces: Sequence[Tensor], composer: MeshToTensor, dtype: np.dtype[Any], threads: int | None
) -> NDArray[Any]:
    grid, shape = composer.distribution_shape or (len(pieces),), pieces[0].shape
    dims = [dim % shape.rank for dim in composer.dims if -shape.rank <= dim < shape.rank]
    if math.prod(grid) != len(pieces) or not len(set(dims)) == len(composer.dims) == len(grid):
        raise Error(f"{composer} cannot join {len(pieces)} pieces of {shape}")
    counts = dict(zip(dims, grid, strict=True))
    out = _arrays.new_array([size * counts.get(dim, 1) for dim, size in enumerate(shape)], dtype)
    for piece, point in zip(pieces, points(grid), strict=True):
        box = [slice(None)] * shape.rank
        for dim, index in zip(dims, point, strict=True):
            box[dim] = slice(index * shape[dim], (index + 1) * shape[dim])
        unpack(piece.data, piece.spec, out[tuple(box)], threads)
    return out


def to_numpy(
    tensor: Tensor,
    dtype: DTypeLike | None = None,
    *,
    mesh_composer: MeshToTensor | None = None,
    threads: int | None = None,
) -> NDArray[Any]:
    """The logical values, in the tensor's own dtype by default, and block floats as float32.

    Without a composer, the pieces of a mesh are joined the way that they were split.
    """
    expect("tensor", tensor, Tensor)
    expect("mesh_composer", mesh_composer, MeshToTensor, optional=True)
    dtype = _arrays.numpy_dtype(tensor.dtype, dtype)
    if mesh_composer is not None:
        return _compose(get_device_tensors(tensor), mesh_composer, dtype, threads)
    out = _arrays.new_array(tensor.spec.whole_shape, dtype)
    _core.unpack(tensor._buffer, tensor.spec._handle, view(out), threads)
    return out


def to_torch(
    tensor: Tensor,
    dtype: torch.dtype | None = None,
    *,
    torch_rank: int | None = None,
    mesh_composer: MeshToTensor | None = None,
    device: None = None,
    threads: int | None = None,
) -> torch.Tensor:
    """As `to_numpy`, for PyTorch. `torch_rank` drops leading dims of size one."""
    require_no_device(device)
    twin = _arrays.numpy_twin(dtype)
    values = to_numpy(tensor, twin, mesh_composer=mesh_composer, threads=threads)
    if torch_rank is not None and torch_rank < values.ndim:
        values = values.reshape(Shape(values.shape).to_rank(torch_rank))
    result = _arrays.share_with_torch(values)
    return result if dtype is None else result.to(dtype)
