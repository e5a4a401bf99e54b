"""A spec is a shape and a layout, from which the padding, the pages and the sizes all follow."""

from __future__ import annotations

import json
from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property
from typing import Any, NamedTuple, overload

from . import _core
from ._core import Error
from ._cores import Cores
from ._live import accept, accept_optional
from ._memory import BufferType, MemoryConfig, TensorMemoryLayout
from ._mesh import TensorToMesh
from ._shards import (
    NdShardSpec,
    ShardDistributionStrategy,
    ShardOrientation,
    ShardShapeAlignment,
    ShardSpec,
)
from ._types import DEFAULT_CHIP, TILE_LAYOUT, DataType, Layout, Shape, Tile, bfloat16, element_size

_DEFAULT_TILE = Tile()
_POSITIONAL = {
    "TensorMemoryLayout": "memory_layout",
    "BufferType": "buffer_type",
    "ShardSpec": "shard_spec",
    "NdShardSpec": "nd_shard_spec",
    "MemoryConfig": "memory_config",
    "Tile": "tile",
}
_RECOMMENDED_ROW_BYTES = 64


class _Geometry(NamedTuple):
    shape: tuple[int, ...]
    padded_shape: tuple[int, ...]
    whole_shape: tuple[int, ...]
    physical_shape: tuple[int, int]
    page_shape: tuple[int, int]
    page_bytes: int
    page_count: int
    piece_bytes: int
    piece_count: int
    total_bytes: int


def layout_fields(
    dtype: DataType | str,
    layout: Layout | str,
    tile: Tile | None = None,
    memory_config: MemoryConfig | None = None,
    alignment: Iterable[int] = (),
    mesh_mapper: TensorToMesh | None = None,
) -> _core.LayoutFields:
    tile = accept_optional("tile", tile, Tile)
    memory_config = accept_optional("memory_config", memory_config, MemoryConfig)
    mesh_mapper = accept_optional("mesh_mapper", mesh_mapper, TensorToMesh)
    return (
        DataType(dtype).value,
        Layout(layout).value,
        (tile or _DEFAULT_TILE)._fields(),
        (memory_config or MemoryConfig())._fields(),
        tuple(alignment),
        mesh_mapper._fields() if mesh_mapper else None,
    )


def _name_arguments(positional: Iterable[object], **keywords: object) -> dict[str, Any]:
    """TT-NN's three constructors order their later arguments differently; types tell them apart."""
    named = {name: value for name, value in keywords.items() if value is not None}
    for value in positional:
        if value is not None:
            name = _POSITIONAL.get(type(value).__name__)  # By name, so that ttnn's types match too.
            if name is None or name in named:
                raise TypeError(f"TensorSpec got an unexpected or repeated argument: {value!r}")
            named[name] = value
    return named


class TensorSpec:
    """A spec has a shape, a dtype, a layout, a tile and a memory config.

    It is immutable, and can be hashed and pickled. Give the memory config whole, or in parts as in
    TT-NN. With a mesh mapper, the argument `shape` is that of the whole tensor. The attributes then
    describe one device's piece, as they do in TT-NN, except for `whole_shape` and `nbytes`.
    """

    _handle: _core.Spec

    def __init__(
        self,
        shape: Iterable[int],
        dtype: DataType | str = bfloat16,
        layout: Layout | str = TILE_LAYOUT,
        *parts: TensorMemoryLayout
        | BufferType
        | ShardSpec
        | NdShardSpec
        | MemoryConfig
        | Tile
        | None,
        memory_config: MemoryConfig | None = None,
        memory_layout: TensorMemoryLayout | None = None,
        buffer_type: BufferType | None = None,
        shard_spec: ShardSpec | None = None,
        nd_shard_spec: NdShardSpec | None = None,
        tile: Tile | None = None,
        alignment: Iterable[int] = (),
        mesh_mapper: TensorToMesh | None = None,
    ) -> None:
        named = _name_arguments(
            parts,
            memory_config=memory_config,
            memory_layout=memory_layout,
            buffer_type=buffer_type,
            shard_spec=shard_spec,
            nd_shard_spec=nd_shard_spec,
            tile=tile,
        )
        tile, memory = named.pop("tile", None), named.pop("memory_config", None)
        if memory and named:
            raise TypeError(f"give memory_config or {', '.join(named)}, not both")
        memory = memory or MemoryConfig(**named)
        fields = layout_fields(dtype, layout, tile, memory, alignment, mesh_mapper)
        self._handle = _core.Spec(tuple(shape), fields)

    @classmethod
    def from_json(
        cls, text: str | bytes | Mapping[str, Any], shape: Iterable[int] | None = None
    ) -> TensorSpec:
        """Reads the JSON that the command calls SPEC. `shape` serves if the JSON has none.

        The JSON may be parsed already, as it is in a report. A pad value is no part of a spec, so
        give that to `pack`.
        """
        if isinstance(text, Mapping):
            text = json.dumps(dict(text))
        if shape is None:
            return cls._wrap(_core.spec_from_json(text))
        return cls._wrap(_core.spec_from_json(text, tuple(shape)))

    @classmethod
    def parse(
        cls,
        text: str,
        shape: Iterable[int] | None = None,
        dtype: DataType | str = bfloat16,
        layout: Layout | str = TILE_LAYOUT,
        tile: Tile | None = None,
    ) -> TensorSpec:
        """Reads a TensorSpec or a MemoryConfig as TT-NN prints it, an MLIR tensor type, or SPEC.

        The other arguments supply what TT-NN's text leaves unsaid.
        """
        dims = None if shape is None else tuple(shape)
        return cls._wrap(_core.spec_parse(text, (dims, layout_fields(dtype, layout, tile))))

    def to_json(self) -> str:
        """Returns the JSON that `from_json` and the command read."""
        return _core.spec_to_json(self._handle).rstrip()

    def to_svg(self, *, chip: str = DEFAULT_CHIP, at: Iterable[int] | None = None) -> str:
        """Draws the padding, the shards and their cores, and marks the element at `at`."""
        return _core.draw(self._handle, (chip, None if at is None else tuple(at), False, False))

    def _repr_svg_(self) -> str:
        return self.to_svg()

    @classmethod
    def _wrap(cls, handle: _core.Spec) -> TensorSpec:
        spec = object.__new__(cls)
        spec._handle = handle
        return spec

    @classmethod
    def _from_ttnn(cls, spec: Any) -> TensorSpec:
        """TT-NN does not show a spec's alignment, so this has the default."""
        return cls(spec.shape, spec.dtype, spec.layout, spec.tile, spec.memory_config)

    @classmethod
    def _of_ttnn_tensor(cls, tensor: Any) -> TensorSpec:
        """Reads no values, so the tensor may be on a device."""
        spec, padded = cls._from_ttnn(tensor.spec), list(tensor.padded_shape)
        if spec.padded_shape != padded:
            stated = json.loads(spec.to_json()) | {"alignment": None, "legacy_padded_shape": padded}
            spec = cls.from_json(stated)
        device = tensor.device()
        mesh = tensor.host_buffer().shape() if device is None else device.shape
        mapper = TensorToMesh._from_topology(mesh, tensor.tensor_topology())
        return spec if len(mapper.devices or ()) == 1 else spec._on_mesh(mapper)

    @cached_property
    def _geometry(self) -> _Geometry:
        return _Geometry(*self._handle.geometry)

    @cached_property
    def _fields(self) -> _core.LayoutFields:
        return self._handle.layout

    @property
    def dtype(self) -> DataType:
        """The type of the elements."""
        return DataType(self._fields[0])

    @property
    def layout(self) -> Layout:
        """Whether the pages are tiles or rows."""
        return Layout(self._fields[1])

    @property
    def tile(self) -> Tile:
        """The tile, which matters only in tile layout."""
        height, width, transposed = self._fields[2]
        return Tile((height, width), transposed)

    @property
    def memory_config(self) -> MemoryConfig:
        """Where the tensor lies on a chip."""
        other = MemoryConfig._from_fields(self._handle.other_sharding)
        return MemoryConfig._from_fields(self._fields[3])._with_other_form(other)

    @property
    def alignment(self) -> Shape:
        """The multiples to which the trailing dims are padded."""
        return Shape(self._fields[4])

    @property
    def mesh_mapper(self) -> TensorToMesh | None:
        """How the tensor is dealt over a mesh, or None for one device."""
        mesh = self._fields[5]
        return TensorToMesh._from_fields(mesh) if mesh else None

    @property
    def shape(self) -> Shape:
        """The logical shape, without padding."""
        return Shape(self._geometry.shape)

    @property
    def padded_shape(self) -> Shape:
        """The shape with its padding."""
        return Shape(self._geometry.padded_shape)

    @property
    def whole_shape(self) -> Shape:
        """The shape before a mesh splits it."""
        return Shape(self._geometry.whole_shape)

    @property
    def physical_shape(self) -> Shape:
        """The height and the width of the buffer as a matrix, padding included."""
        return Shape(self._geometry.physical_shape)

    @property
    def page_shape(self) -> Shape:
        """The height and the width of one page."""
        return Shape(self._geometry.page_shape)

    @property
    def page_bytes(self) -> int:
        """The size of one page in bytes."""
        return self._geometry.page_bytes

    @property
    def page_count(self) -> int:
        """The number of pages."""
        return self._geometry.page_count

    @property
    def nbytes(self) -> int:
        """The packed size in bytes. With a mesh, it is that of the distinct pieces together."""
        return self._geometry.total_bytes

    def with_memory_config(self, memory_config: MemoryConfig) -> TensorSpec:
        """Returns the spec with another memory config, and with the default alignment."""
        parts = self.dtype, self.layout, self.tile, memory_config
        return TensorSpec(self.whole_shape, *parts, mesh_mapper=self.mesh_mapper)

    def _sharded(
        self,
        layout: TensorMemoryLayout,
        grid: Cores,
        orientation: ShardOrientation,
        shape: Iterable[int] = (),
    ) -> TensorSpec:
        """For an empty shard shape, the library takes the smallest that fits."""
        shards = ShardSpec(grid, shape, orientation)
        return self.with_memory_config(MemoryConfig(layout, self.memory_config.buffer_type, shards))

    def height_sharded(
        self, grid: Cores, orientation: ShardOrientation = ShardOrientation.ROW_MAJOR
    ) -> TensorSpec:
        """Returns the spec cut into the shortest shards that fit the grid."""
        return self._sharded(TensorMemoryLayout.HEIGHT_SHARDED, grid, orientation)

    def width_sharded(
        self, grid: Cores, orientation: ShardOrientation = ShardOrientation.ROW_MAJOR
    ) -> TensorSpec:
        """Returns the spec cut into the narrowest shards that fit the grid."""
        return self._sharded(TensorMemoryLayout.WIDTH_SHARDED, grid, orientation)

    def block_sharded(
        self, grid: Cores, orientation: ShardOrientation = ShardOrientation.ROW_MAJOR
    ) -> TensorSpec:
        """Returns the spec cut into the smallest blocks that fit the grid.

        As in TT-NN, the rows of a row-major block are widened to a multiple of 64 bytes.
        """
        layout = TensorMemoryLayout.BLOCK_SHARDED
        smallest = self._sharded(layout, grid, orientation)._fields[3][3]
        shape = self._aligned(smallest, ShardShapeAlignment.RECOMMENDED)
        return self._sharded(layout, grid, orientation, shape)

    def _aligned(self, shard_shape: Iterable[int], alignment: ShardShapeAlignment) -> list[int]:
        shape = list(shard_shape)
        multiples: Sequence[int] = ()
        if alignment is not ShardShapeAlignment.NONE and self.layout is TILE_LAYOUT:
            multiples = self.tile.tile_shape
        elif alignment is ShardShapeAlignment.RECOMMENDED:
            multiples = [_RECOMMENDED_ROW_BYTES // element_size(self.dtype)]
        for dim in range(-min(len(shape), len(multiples)), 0):
            shape[dim] += -shape[dim] % multiples[dim]
        return shape

    @overload
    def sharded(
        self, nd_shard_spec: NdShardSpec, /, shard_alignment: ShardShapeAlignment = ...
    ) -> TensorSpec: ...
    @overload
    def sharded(
        self,
        shard_shape: Iterable[int],
        grid: Cores,
        shard_alignment: ShardShapeAlignment = ...,
        orientation: ShardOrientation = ...,
        shard_distribution_strategy: ShardDistributionStrategy = ...,
    ) -> TensorSpec: ...

    def sharded(  # type: ignore[misc]
        self,
        shard_shape: Any,
        grid: Any = None,
        shard_alignment: ShardShapeAlignment = ShardShapeAlignment.RECOMMENDED,
        orientation: ShardOrientation = ShardOrientation.ROW_MAJOR,
        shard_distribution_strategy: ShardDistributionStrategy = (
            ShardDistributionStrategy.ROUND_ROBIN_1D
        ),
    ) -> TensorSpec:
        """Returns the spec in ND shards, whose shape is first rounded up by `shard_alignment`."""
        if isinstance(shard_shape, Iterable):
            nd = NdShardSpec(shard_shape, grid, orientation, shard_distribution_strategy)
        else:
            nd = accept("nd_shard_spec", shard_shape, NdShardSpec)
            shard_alignment = grid or shard_alignment
        shape = self._aligned(nd.shard_shape, ShardShapeAlignment(shard_alignment))
        nd = NdShardSpec(shape, nd.grid, nd.orientation, nd.shard_distribution_strategy)
        return self.with_memory_config(MemoryConfig(self.memory_config.buffer_type, nd))

    def _dims(self, dims: Iterable[int]) -> set[int]:
        rank, dims = self.padded_shape.rank, list(dims)
        if not all(-rank <= dim < rank for dim in dims):
            raise Error(f"the padded shape {list(self.padded_shape)} lacks one of the dims {dims}")
        return {dim % rank for dim in dims}

    def sharded_across_dims(
        self,
        dims: Iterable[int],
        grid: Cores,
        orientation: ShardOrientation = ShardOrientation.ROW_MAJOR,
    ) -> TensorSpec:
        """Returns the spec in ND shards that are as thin as they can be in `dims`."""
        cut = self._dims(dims)
        shape = [1 if dim in cut else size for dim, size in enumerate(self.padded_shape)]
        return self.sharded(shape, grid, orientation=orientation)

    def sharded_across_dims_except(
        self,
        dims: Iterable[int],
        grid: Cores,
        orientation: ShardOrientation = ShardOrientation.ROW_MAJOR,
    ) -> TensorSpec:
        """Returns the spec in ND shards that are as thin as they can be in all but `dims`."""
        others = set(range(self.padded_shape.rank)) - self._dims(dims)
        return self.sharded_across_dims(others, grid, orientation)

    def _reshaped(self, whole_shape: Sequence[int], mapper: TensorToMesh | None) -> TensorSpec:
        """The same layout, for another shape or on another mesh."""
        mesh = mapper._fields() if mapper else None
        return TensorSpec._wrap(_core.Spec(whole_shape, (*self._fields[:5], mesh)))

    def _on_mesh(self, mapper: TensorToMesh) -> TensorSpec:
        """The spec of a tensor whose pieces each have this one."""
        whole = list(self.shape)
        for dim, count in zip(mapper.dims, mapper.distribution_shape, strict=True):
            if dim is not None:
                if not -len(whole) <= dim < len(whole):
                    raise Error(f"the mesh splits dim {dim}, which pieces of {self.shape} lack")
                whole[dim] *= count
        return self._reshaped(whole, mapper)

    def _piece(self) -> TensorSpec:
        """The spec of one device's piece, as a tensor by itself."""
        return self._reshaped(self.shape, None)

    def __eq__(self, other: object) -> bool:
        return self._handle == other._handle if isinstance(other, TensorSpec) else NotImplemented

    def __hash__(self) -> int:
        return hash(self._handle)

    def __reduce__(self) -> tuple[object, tuple[str]]:
        return TensorSpec.from_json, (self.to_json(),)  # Later releases will still read JSON.

    def __repr__(self) -> str:
        parts = [f"{list(self.whole_shape)}, {self.dtype}, {self.layout}"]
        if self.tile != _DEFAULT_TILE:
            parts.append(f"tile={self.tile}")
        if self.memory_config != MemoryConfig():
            parts.append(f"memory_config={self.memory_config}")
        if self.alignment != (self.tile.tile_shape if self.layout is TILE_LAYOUT else [1]):
            parts.append(f"alignment={list(self.alignment)}")
        if self.mesh_mapper:
            parts.append(f"mesh_mapper={self.mesh_mapper}")
        return f"TensorSpec({', '.join(parts)})"


def handle_of(spec: TensorSpec) -> _core.Spec:
    return accept("spec", spec, TensorSpec)._handle
