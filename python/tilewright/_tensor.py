"""A tensor holds the very bytes that TT-NN would hold, on the host.

There is no device, so every `device` argument must be None, except in `to_ttnn`.
"""

from __future__ import annotations

import functools
import math
from collections.abc import Iterable, Sequence
from types import EllipsisType
from typing import TYPE_CHECKING, Any, TypeVar, overload

import numpy as np
from numpy.typing import DTypeLike, NDArray

from . import _arrays, _core
from ._arrays import view
from ._composers import MeshToTensor
from ._core import Error
from ._live import accept, accept_optional, live_kind
from ._memory import MemoryConfig
from ._mesh import TensorToMesh, points
from ._packing import packed_bytes, unpack
from ._spec import TensorSpec
from ._types import (
    BLOCK_FLOATS,
    ROW_MAJOR_LAYOUT,
    TILE_LAYOUT,
    DataType,
    Layout,
    Shape,
    Tile,
    element_size,
    expect,
)

if TYPE_CHECKING:
    import torch

Index = int | slice | EllipsisType
"""An integer, a slice or `...`."""


def _for_each_dim(key: tuple[Index, ...], rank: int) -> list[int | slice]:
    given = [index for index in key if not isinstance(index, EllipsisType)]
    if len(given) > rank or len(key) > len(given) + 1:
        raise IndexError(f"{key} has too many indices for a tensor of rank {rank}")
    gap = key.index(...) if ... in key else len(key)
    return given[:gap] + [slice(None)] * (rank - len(given)) + given[gap:]


class Tensor:
    """A tensor is packed bytes and their spec.

    `Tensor(packed, spec)` shares the memory of `packed`. With a dtype in place of the spec, or with
    neither, it packs an array's values, as TT-NN's constructor does, and takes the other keywords
    of `from_torch`.

    Indexing with integers and slices gives a copy, and `numpy.asarray` gives the values.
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
        cq_id: int | None = None,
        pad_value: float | None = None,
        mesh_mapper: TensorToMesh | None = None,
        **options: Any,
    ) -> None: ...

    def __init__(
        self,
        tensor: object,
        data_type: TensorSpec | DataType | str | None = None,
        device: None = None,
        layout: Layout | str | None = None,
        mem_config: MemoryConfig | None = None,
        tile: Tile | None = None,
        cq_id: int | None = None,
        pad_value: float | None = None,
        mesh_mapper: TensorToMesh | None = None,
        **options: Any,
    ) -> None:
        require_no_device(device)
        options.update(layout=layout, memory_config=mem_config, tile=tile, cq_id=cq_id)
        options.update(pad_value=pad_value, mesh_mapper=mesh_mapper)
        is_bare = all(option is None for option in options.values())
        if isinstance(data_type, TensorSpec) or live_kind(data_type) == "TensorSpec":
            if not is_bare:
                raise TypeError("Tensor(packed, spec) takes no other arguments")
            self._spec = accept("spec", data_type, TensorSpec)
            self._buffer = packed_bytes(tensor, self._spec)
            return
        if tensor is None:
            raise TypeError("expected an array of numbers, not None")
        if is_bare and data_type is None and live_kind(tensor) == "Tensor":
            made = self._from_ttnn(tensor)
        else:
            made = from_torch(tensor, data_type, **options)
        self._buffer, self._spec = made._buffer, made._spec

    @classmethod
    def _wrap(cls, buffer: _core.Bytes, spec: TensorSpec) -> Tensor:
        tensor = object.__new__(cls)
        tensor._buffer, tensor._spec = buffer, spec
        return tensor

    @classmethod
    def _join(cls, pieces: Sequence[NDArray[np.uint8]], spec: TensorSpec) -> Tensor:
        """Copies the bytes of each distinct piece."""
        tensor, size = cls._wrap(_core.Buffer(spec.nbytes), spec), spec._geometry.piece_bytes
        for number, piece in enumerate(pieces):
            if piece.size != size:
                raise Error(f"a piece has {piece.size} bytes, but {spec} gives it {size}")
            tensor.data[number * size : (number + 1) * size] = piece
        return tensor

    @classmethod
    def _from_ttnn(cls, tensor: Any) -> Tensor:
        """A copy, since TT-NN may free the original at any time."""
        spec = TensorSpec._of_ttnn_tensor(tensor)
        host = tensor if tensor.device() is None else tensor.cpu()
        buffer, coordinates = host.host_buffer(), host.tensor_topology().mesh_coords()
        numbers = spec.mesh_mapper._pieces() if spec.mesh_mapper else [0]
        pieces: dict[int, NDArray[np.uint8]] = {}
        for number, coordinate in zip(numbers, coordinates, strict=True):
            shard = buffer.get_shard(coordinate)
            if shard is None:
                raise Error(f"this host does not hold the tensor's piece at {list(coordinate)}")
            piece = np.from_dlpack(shard).reshape(-1).view(np.uint8)
            if not np.array_equal(pieces.setdefault(number, piece), piece):
                raise Error(
                    f"the tensor calls its piece at {list(coordinate)} a replica, but that differs "
                    "from the others; take it apart with ttnn.get_device_tensors"
                )
        return cls._join([pieces[number] for number in sorted(pieces)], spec)

    @property
    def spec(self) -> TensorSpec:
        """The spec of the bytes."""
        return self._spec

    @property
    def data(self) -> NDArray[np.uint8]:
        """A view of the packed bytes. With a mesh, the distinct pieces lie back to back."""
        return _arrays.as_bytes(self._buffer)

    @property
    def shape(self) -> Shape:
        """The logical shape. With a mesh, it is that of one device's piece."""
        return self._spec.shape

    @property
    def padded_shape(self) -> Shape:
        """The shape with its padding."""
        return self._spec.padded_shape

    @property
    def dtype(self) -> DataType:
        """The type of the elements."""
        return self._spec.dtype

    @property
    def layout(self) -> Layout:
        """Whether the pages are tiles or rows."""
        return self._spec.layout

    @property
    def tile(self) -> Tile:
        """The tile, which matters only in tile layout."""
        return self._spec.tile

    def get_dtype(self) -> DataType:
        """Returns `dtype`."""
        return self.dtype

    def get_layout(self) -> Layout:
        """Returns `layout`."""
        return self.layout

    def get_tile(self) -> Tile:
        """Returns `tile`."""
        return self.tile

    def cpu(self) -> Tensor:
        """Returns the tensor itself, since it is on the host already."""
        return self

    def memory_config(self) -> MemoryConfig:
        """Returns the spec's memory config."""
        return self._spec.memory_config

    def is_sharded(self) -> bool:
        """Returns whether the memory config is sharded."""
        return self.memory_config().is_sharded()

    def element_size(self) -> int:
        """Returns the size in bytes of one element. A block float has none, and raises `Error`."""
        return element_size(self.dtype)

    def logical_volume(self) -> int:
        """Returns the number of elements, without padding."""
        return math.prod(self.shape)

    def volume(self) -> int:
        """Returns the number of elements, padding included."""
        return math.prod(self._spec.physical_shape)

    def to_numpy(self, mesh_composer: MeshToTensor | None = None) -> NDArray[Any]:
        """Returns the values, as the function `to_numpy` does."""
        return to_numpy(self, mesh_composer=mesh_composer)

    def to_torch(self, mesh_composer: MeshToTensor | None = None) -> torch.Tensor:
        """Returns the values, as the function `to_torch` does."""
        return to_torch(self, mesh_composer=mesh_composer)

    def to_list(self) -> Any:
        """Returns the values as nested lists."""
        return to_numpy(self).tolist()

    def item(self) -> Any:
        """Returns the value of a tensor that has one element."""
        return to_numpy(self).item()

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> NDArray[Any]:
        if copy is False:
            raise Error("a tensor's values cannot be had without a copy; its bytes are in .data")
        return to_numpy(self, dtype)

    # The operations are built on this class, so these three import them late.

    def to(self, layout: Layout) -> Tensor:
        """Returns the tensor in that layout, as `to_layout` does."""
        from ._operations import to_layout

        return to_layout(self, layout)

    def reshape(self, first: int | Iterable[int], *rest: int) -> Tensor:
        """Returns the tensor in another shape, which is given as one sequence or as its dims."""
        from ._operations import reshape

        return reshape(self, first if isinstance(first, Iterable) else (first, *rest))

    def __getitem__(self, key: Index | tuple[Index, ...]) -> Tensor:
        """Returns a copy. As in NumPy, an integer drops its dim."""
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


TensorOrSpec = TypeVar("TensorOrSpec", Tensor, TensorSpec)
"""A `Tensor` or a `TensorSpec`. The result is of the same kind."""


def spec_of(subject: TensorSpec | Tensor) -> TensorSpec:
    if live_kind(subject) == "Tensor":
        return TensorSpec._of_ttnn_tensor(subject)
    if type(subject).__name__ == "MemoryConfig":
        raise TypeError(
            "a MemoryConfig has no shape; give TensorSpec(shape, dtype, layout, config)"
        )
    return subject.spec if isinstance(subject, Tensor) else accept("spec", subject, TensorSpec)


def require_no_device(device: object) -> None:
    if device is not None:
        raise Error("Tilewright's tensors stay on the host; pass device=None")


# Cached, since making a spec takes longer than packing one tile.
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
    dtype = _arrays.default_dtype(source_dtype) if dtype is None else DataType(dtype)
    if layout is None:
        layout = TILE_LAYOUT if dtype in BLOCK_FLOATS else ROW_MAJOR_LAYOUT
    if Layout(layout) is ROW_MAJOR_LAYOUT and tile not in (None, Tile()):
        raise Error(f"{tile} needs layout=TILE_LAYOUT")
    return TensorSpec(
        shape, dtype, layout, tile=tile, memory_config=memory_config, mesh_mapper=mesh_mapper
    )


def _split_over_mesh(spec: TensorSpec, mesh_mapper: TensorToMesh | None) -> TensorSpec:
    spec = accept("spec", spec, TensorSpec)
    if mesh_mapper is None:
        return spec
    return spec._reshaped(spec.whole_shape, accept("mesh_mapper", mesh_mapper, TensorToMesh))


def _by_columns(tensor: object, dtype: DataType | str | None) -> object:
    if dtype is None or DataType(dtype) not in BLOCK_FLOATS:
        raise Error("col_tilize needs dtype=bfloat8_b or dtype=bfloat4_b, and no spec")
    if len(view(tensor).shape) < 2:
        raise Error("col_tilize needs a tensor of at least 2 dims")
    return _arrays.transposed(tensor)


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
    cq_id: int | None = None,
    preserve_nan_values: bool = False,
    col_tilize: bool = False,
    enable_bfloat_opt: bool = False,
    via_bfloat16: bool | None = None,
    threads: int | None = None,
) -> Tensor:
    """Packs a PyTorch tensor, a NumPy array or any DLPack producer, reading it in place.

    Give either a `spec` or its parts. By default the dtype follows the source's, and the layout is
    row-major except for block floats. The result never shares memory with the source. As in TT-NN,
    None gives None.

    Block floats are rounded as the current TT-NN rounds them, which for some sources is by way of
    bfloat16. `via_bfloat16` forces that step, or forbids it. `threads` is an upper limit.

    `col_tilize` packs the transpose of the last two dims, so that columns share exponents. `cq_id`,
    `preserve_nan_values` and `enable_bfloat_opt` steer only a device, and change nothing here.
    """
    if tensor is None:
        return None  # type: ignore[return-value]  # As TT-NN does, for an absent bias.
    if device is not None:
        require_no_device(device)
    if col_tilize:  # On this path TT-NN always rounds once.
        tensor, via_bfloat16 = _by_columns(tensor, dtype), bool(via_bfloat16)
    source = view(tensor)
    if spec is None:
        if tile is not None or memory_config is not None or mesh_mapper is not None:
            # The cache of specs must not keep TT-NN's objects alive.
            tile = accept_optional("tile", tile, Tile)
            memory_config = accept_optional("memory_config", memory_config, MemoryConfig)
            mesh_mapper = accept_optional("mesh_mapper", mesh_mapper, TensorToMesh)
        parts = source.shape, source.dtype, dtype, layout, tile, memory_config, mesh_mapper
        try:
            spec = spec_for(*parts)
        except TypeError:  # An argument is unhashable. The uncached call will say which is wrong.
            spec = None
        spec = spec or spec_for.__wrapped__(*parts)
    elif dtype is None and layout is None and tile is None and memory_config is None:
        spec = _split_over_mesh(spec, mesh_mapper)
    else:
        raise Error("with a spec, leave out dtype, layout, tile and memory_config")
    pad_value = 0.0 if pad_value is None else pad_value
    result = object.__new__(Tensor)  # As _wrap does. The call would slow a small tensor down.
    result._buffer = _core.pack(source, spec._handle, pad_value, 0, via_bfloat16, threads)
    result._spec = spec
    return result


from_numpy = from_torch


def get_device_tensors(tensor: Tensor) -> list[Tensor]:
    """Returns each device's piece, in the order of the mapper's grid, without copying."""
    tensor = accept("tensor", tensor, Tensor)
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
    """Returns the logical values as a NumPy array.

    By default they have the tensor's own dtype, and block floats become float32. Without a
    composer, the pieces of a mesh are joined the way that they were split.
    """
    tensor = accept("tensor", tensor, Tensor)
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
    cq_id: int | None = None,
    threads: int | None = None,
) -> torch.Tensor:
    """Returns the logical values as a PyTorch tensor, by the rules of `to_numpy`.

    `torch_rank` drops leading dims of size one until the result has that rank.
    """
    require_no_device(device)
    twin = _arrays.numpy_twin(dtype)
    values = to_numpy(tensor, twin, mesh_composer=mesh_composer, threads=threads)
    if torch_rank is not None and torch_rank < values.ndim:
        values = values.reshape(Shape(values.shape).to_rank(torch_rank))
    result = _arrays.share_with_torch(values)
    return result if dtype is None else result.to(dtype)
