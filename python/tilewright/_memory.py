"""Memory configs. They are checked when a TensorSpec puts one together with a shape."""

from __future__ import annotations

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any, overload

from . import _core
from ._core import Error, UnsupportedError
from ._cores import CoreGrid, CoreRangeSet, Cores, as_range_set
from ._json import JsonValue
from ._live import accept, accept_optional, live_kind
from ._types import Choice, Shape, set_fields


class TensorMemoryLayout(Choice):
    INTERLEAVED = 0
    HEIGHT_SHARDED = 1
    WIDTH_SHARDED = 2
    BLOCK_SHARDED = 3
    ND_SHARDED = 4


class BufferType(Choice):
    DRAM = 0
    L1 = 1
    SYSTEM_MEMORY = 2
    L1_SMALL = 3
    TRACE = 4


class ShardStrategy(Choice):
    HEIGHT = 1
    WIDTH = 2
    BLOCK = 3


class ShardOrientation(Choice):
    ROW_MAJOR = 0
    COL_MAJOR = 1


class ShardMode(Choice):
    """Whether shards cut the padded shape, or cut the logical one and are padded one by one."""

    PHYSICAL = 0
    LOGICAL = 1


class ShardDistributionStrategy(Choice):
    ROUND_ROBIN_1D = 0
    GRID_2D = 1
    CONTIGUOUS_1D = 2


class ShardShapeAlignment(Choice):
    """Whether a shard grows to whole tiles, and also in row-major layout to rows of 64 bytes."""

    NONE = 0
    REQUIRED = 1
    RECOMMENDED = 2


@dataclass(frozen=True, init=False)
class ShardSpec(JsonValue):
    """Shards of the tensor as a matrix. Giving a physical shard shape implies logical mode."""

    grid: CoreRangeSet
    shape: Shape
    orientation: ShardOrientation
    mode: ShardMode
    physical_shard_shape: Shape | None

    def __init__(
        self,
        grid: Cores,
        shard_shape: Iterable[int],
        shard_orientation: ShardOrientation | Sequence[int] = ShardOrientation.ROW_MAJOR,
        shard_mode: ShardMode | ShardOrientation = ShardMode.PHYSICAL,
        *,
        physical_shard_shape: Iterable[int] | None = None,
    ) -> None:
        if isinstance(shard_orientation, list | tuple) and isinstance(shard_mode, ShardOrientation):
            # TT-NN 0.59 also has (grid, shard_shape, physical_shard_shape, orientation).
            physical_shard_shape, shard_orientation = shard_orientation, shard_mode
        physical = None if physical_shard_shape is None else Shape(physical_shard_shape)
        set_fields(
            self,
            grid=as_range_set(grid),
            shape=Shape(shard_shape),
            orientation=ShardOrientation(shard_orientation),
            mode=ShardMode.LOGICAL if physical else ShardMode(shard_mode),
            physical_shard_shape=physical,
        )

    def num_cores(self) -> int:
        return self.grid.num_cores()

    @classmethod
    def _from_ttnn(cls, shards: Any) -> ShardSpec:
        mode = getattr(shards, "mode", ShardMode.PHYSICAL)  # Only old releases have one.
        return cls(shards.grid, shards.shape, shards.orientation, mode)

    def _to_tree(self) -> object:
        if self.mode is ShardMode.LOGICAL:
            raise Error("TT-NN's JSON has no logical shard mode; use TensorSpec.to_json")
        grid = self.grid._to_tree()
        return {"grid": grid, "shape": self.shape, "orientation": self.orientation.value}

    @classmethod
    def _from_tree(cls, tree: Any) -> ShardSpec:
        return cls(CoreRangeSet._from_tree(tree["grid"]), tree["shape"], tree["orientation"])

    def __repr__(self) -> str:
        text = f"{self.grid}, {list(self.shape)}, {self.orientation}"
        if self.physical_shard_shape:
            text += f", physical_shard_shape={list(self.physical_shard_shape)}"
        elif self.mode is ShardMode.LOGICAL:
            text += f", {self.mode}"
        return f"ShardSpec({text})"


@dataclass(frozen=True, init=False)
class NdShardSpec(JsonValue):
    """Shards that cut any of the tensor's dims."""

    shard_shape: Shape
    grid: CoreRangeSet
    orientation: ShardOrientation
    shard_distribution_strategy: ShardDistributionStrategy

    def __init__(
        self,
        shard_shape: Iterable[int],
        grid: Cores,
        orientation: ShardOrientation = ShardOrientation.ROW_MAJOR,
        shard_distribution_strategy: ShardDistributionStrategy = (
            ShardDistributionStrategy.ROUND_ROBIN_1D
        ),
    ) -> None:
        set_fields(
            self,
            shard_shape=Shape(shard_shape),
            grid=as_range_set(grid),
            orientation=ShardOrientation(orientation),
            shard_distribution_strategy=ShardDistributionStrategy(shard_distribution_strategy),
        )

    def num_cores(self) -> int:
        return self.grid.num_cores()

    @classmethod
    def _from_ttnn(cls, nd: Any) -> NdShardSpec:
        return cls(nd.shard_shape, nd.grid, nd.orientation, nd.shard_distribution_strategy)

    def _to_tree(self) -> object:
        return {
            "shard_shape": self.shard_shape,
            "grid": self.grid._to_tree(),
            "orientation": self.orientation.value,
            "shard_distribution_strategy": self.shard_distribution_strategy.value,
        }

    @classmethod
    def _from_tree(cls, tree: Any) -> NdShardSpec:
        if isinstance(tree["shard_shape"], str):
            raise Error("TT-NN wrote an error message in place of the ND shard's shape")
        dealing = tree["orientation"], tree["shard_distribution_strategy"]
        return cls(tree["shard_shape"], CoreRangeSet._from_tree(tree["grid"]), *dealing)


_ALLOCATION_FLAGS = "per_core_allocation", "range_lockstep_allocation"
_NOT_2D = TensorMemoryLayout.INTERLEAVED, TensorMemoryLayout.ND_SHARDED
# TT-NN's numbers for the layouts in JSON. It once had another at 1.
_LAYOUT_NUMBERS = dict(zip(TensorMemoryLayout, (0, 2, 3, 4, 5), strict=True))


@dataclass(frozen=True, init=False, eq=False)
class MemoryConfig(JsonValue):
    """Which memory holds a tensor, and how its pages are dealt over the banks.

    As in TT-NN, the config of a spec or a tensor has both a `shard_spec` and an `nd_shard_spec` if
    its sharding can be stated both ways. Only the one that it was made with counts in a comparison.
    """

    memory_layout: TensorMemoryLayout
    buffer_type: BufferType
    shard_spec: ShardSpec | None
    nd_shard_spec: NdShardSpec | None
    per_core_allocation: bool
    range_lockstep_allocation: bool
    _is_restated_nd = False

    @overload
    def __init__(
        self,
        memory_layout: TensorMemoryLayout = ...,
        buffer_type: BufferType = ...,
        shard_spec: ShardSpec | None = None,
        *,
        per_core_allocation: bool = False,
        range_lockstep_allocation: bool = False,
    ) -> None: ...
    @overload
    def __init__(
        self,
        buffer_type: BufferType,
        nd_shard_spec: NdShardSpec,
        /,
        *,
        range_lockstep_allocation: bool = False,
    ) -> None: ...
    @overload
    def __init__(
        self,
        *,
        buffer_type: BufferType,
        nd_shard_spec: NdShardSpec,
        range_lockstep_allocation: bool = False,
    ) -> None: ...

    def __init__(
        self,
        memory_layout: TensorMemoryLayout | BufferType = TensorMemoryLayout.INTERLEAVED,
        buffer_type: BufferType | NdShardSpec = BufferType.DRAM,
        shard_spec: ShardSpec | None = None,
        *,
        nd_shard_spec: NdShardSpec | None = None,
        per_core_allocation: bool = False,
        range_lockstep_allocation: bool = False,
    ) -> None:
        if isinstance(buffer_type, NdShardSpec) or live_kind(buffer_type) == "NdShardSpec":
            nd_shard_spec = accept("nd_shard_spec", buffer_type, NdShardSpec)
            buffer_type = BufferType(memory_layout)
        elif isinstance(memory_layout, BufferType) or live_kind(memory_layout) == "BufferType":
            buffer_type, memory_layout = BufferType(memory_layout), TensorMemoryLayout.INTERLEAVED
        shard_spec = accept_optional("shard_spec", shard_spec, ShardSpec)
        nd_shard_spec = accept_optional("nd_shard_spec", nd_shard_spec, NdShardSpec)
        if shard_spec is not None:
            nd_shard_spec = None  # dataclasses.replace gives both. A spec derives this one again.
        elif nd_shard_spec is not None:
            memory_layout = TensorMemoryLayout.ND_SHARDED
        set_fields(
            self,
            memory_layout=TensorMemoryLayout(memory_layout),
            buffer_type=BufferType(buffer_type),
            shard_spec=shard_spec,
            nd_shard_spec=nd_shard_spec,
            per_core_allocation=bool(per_core_allocation),
            range_lockstep_allocation=bool(range_lockstep_allocation),
        )
        if any(self._flags().values()) and (self.interleaved or self.buffer_type != BufferType.L1):
            raise Error("an allocation flag needs sharding in L1")
        if shard_spec is not None and self.memory_layout in _NOT_2D:
            raise Error(f"a ShardSpec needs height, width or block sharding, not {memory_layout}")

    @property
    def interleaved(self) -> bool:
        return self.memory_layout is TensorMemoryLayout.INTERLEAVED

    def is_sharded(self) -> bool:
        return not self.interleaved

    def _given_shards(self) -> ShardSpec | NdShardSpec | None:
        return self.nd_shard_spec if self._is_restated_nd else self.shard_spec or self.nd_shard_spec

    def _flags(self) -> dict[str, bool]:
        return {name: getattr(self, name) for name in _ALLOCATION_FLAGS}

    def _with_other_form(self, other: MemoryConfig) -> MemoryConfig:
        if not other.is_sharded():
            return self
        flat, nd = (self, other) if self.shard_spec else (other, self)
        both = MemoryConfig(flat.memory_layout, flat.buffer_type, flat.shard_spec)
        set_fields(
            both, nd_shard_spec=nd.nd_shard_spec, _is_restated_nd=nd is self, **self._flags()
        )
        return both

    def _fields(self) -> _core.MemoryFields:
        where, shards = (self.memory_layout.value, self.buffer_type.value), self._given_shards()
        flags = self.per_core_allocation, self.range_lockstep_allocation
        if isinstance(shards, NdShardSpec):
            where = TensorMemoryLayout.ND_SHARDED.value, self.buffer_type.value
            cut = shards.grid._to_bytes(), shards.shard_shape, shards.orientation.value
            return *where, *cut, 0, (0, 0), shards.shard_distribution_strategy.value, *flags
        if shards:
            cut = shards.grid._to_bytes(), shards.shape, shards.orientation.value
            return *where, *cut, shards.mode.value, shards.physical_shard_shape or (0, 0), 0, *flags
        return *where, b"", (), 0, 0, (0, 0), 0, *flags

    @classmethod
    def _from_fields(cls, fields: _core.MemoryFields) -> MemoryConfig:
        layout, buffer = TensorMemoryLayout(fields[0]), BufferType(fields[1])
        cores, shape, order, mode, physical, strategy, per_core, lockstep = fields[2:]
        grid, orientation = CoreRangeSet._from_bytes(cores), ShardOrientation(order)
        if grid.empty():
            return cls(layout, buffer)
        if layout is TensorMemoryLayout.ND_SHARDED:
            dealing = ShardDistributionStrategy(strategy)
            return cls(
                buffer,
                NdShardSpec(shape, grid, orientation, dealing),
                range_lockstep_allocation=lockstep,
            )
        padded = physical if any(physical) else None
        shards = ShardSpec(grid, shape, orientation, ShardMode(mode), physical_shard_shape=padded)
        return cls(
            layout, buffer, shards, per_core_allocation=per_core, range_lockstep_allocation=lockstep
        )

    @classmethod
    def _from_ttnn(cls, config: Any) -> MemoryConfig:
        text = repr(config)  # The only place where these flags can be read.
        flags = {name: f"{name}=1" in text for name in _ALLOCATION_FLAGS}
        if text.count("allocation=1") > sum(flags.values()):
            raise UnsupportedError("the memory config has an unknown allocation flag")
        if "created_with_nd_shard_spec=1" in text:
            return cls(config.buffer_type, config.nd_shard_spec, **flags)
        return cls(config.memory_layout, config.buffer_type, config.shard_spec, **flags)

    def _to_tree(self) -> object:
        shards = self._given_shards()
        is_nd = isinstance(shards, NdShardSpec)
        tree: dict[str, object] = {
            "memory_layout": _LAYOUT_NUMBERS[self.memory_layout],
            "buffer_type": self.buffer_type.value,
            "created_with_nd_shard_spec": is_nd,
            "per_core_allocation": self.per_core_allocation,
        }
        if self.range_lockstep_allocation:
            tree["range_lockstep_allocation"] = True
        if shards:
            tree["nd_shard_spec" if is_nd else "shard_spec"] = shards._to_tree()
        return tree

    @classmethod
    def _from_tree(cls, tree: Any) -> MemoryConfig:
        flags = {key: True for key, value in tree.items() if key.endswith("_allocation") and value}
        if not flags.keys() <= set(_ALLOCATION_FLAGS):
            raise UnsupportedError("the memory config has an unknown allocation flag")
        buffer = BufferType(tree["buffer_type"])
        if tree.get("created_with_nd_shard_spec"):
            return cls(buffer, NdShardSpec._from_tree(tree["nd_shard_spec"]), **flags)
        layouts = {number: layout for layout, number in _LAYOUT_NUMBERS.items()}
        if tree["memory_layout"] not in layouts:
            raise Error(f"memory_layout is one of {list(layouts)}, not {tree['memory_layout']!r}")
        shards = ShardSpec._from_tree(tree["shard_spec"]) if tree.get("shard_spec") else None
        return cls(layouts[tree["memory_layout"]], buffer, shards, **flags)

    def _key(self) -> tuple[object, ...]:
        layout = TensorMemoryLayout.ND_SHARDED if self._is_restated_nd else self.memory_layout
        return layout, self.buffer_type, self._given_shards(), *self._flags().values()

    def __eq__(self, other: object) -> bool:
        return self._key() == other._key() if isinstance(other, MemoryConfig) else NotImplemented

    def __hash__(self) -> int:
        return hash(self._key())

    def __repr__(self) -> str:
        flags = "".join(f", {name}=True" for name, is_set in self._flags().items() if is_set)
        if isinstance(self._given_shards(), NdShardSpec):
            return f"MemoryConfig({self.buffer_type}, {self.nd_shard_spec}{flags})"
        shards = f", {self.shard_spec}" if self.shard_spec else ""
        return f"MemoryConfig({self.memory_layout}, {self.buffer_type}{shards}{flags})"


DRAM_MEMORY_CONFIG = MemoryConfig()
L1_MEMORY_CONFIG = MemoryConfig(buffer_type=BufferType.L1)


def create_sharded_memory_config(
    shape: Sequence[int],
    core_grid: Cores,
    strategy: ShardStrategy,
    orientation: ShardOrientation | None = None,
    use_height_and_width_as_shard_shape: bool = False,
) -> MemoryConfig:
    """TT-NN's helper for L1, which divides the shape as given and knows nothing of padding.

    `TensorSpec.height_sharded` and its siblings do allow for padding, and for uneven shards.
    """
    strategy = ShardStrategy(strategy)
    orientation = ShardOrientation(orientation or ShardOrientation.ROW_MAJOR)
    if live_kind(core_grid) == "CoreGrid":
        core_grid = accept("core_grid", core_grid, CoreGrid)
    step = 1 if orientation is ShardOrientation.ROW_MAJOR else -1
    if use_height_and_width_as_shard_shape:
        shard = list(shape)[-2:][::step]
    elif isinstance(core_grid, CoreGrid):
        down, across = {
            ShardStrategy.HEIGHT: (core_grid.num_cores, 1),
            ShardStrategy.WIDTH: (1, core_grid.num_cores),
            ShardStrategy.BLOCK: (core_grid.y, core_grid.x)[::step],
        }[strategy]
        height, width = math.prod(list(shape)[:-1]), shape[-1]
        if height % down or width % across:
            raise Error(f"{height}x{width} does not divide into {down}x{across} equal shards")
        shard = [height // down, width // across]
    else:
        raise Error("with a CoreRangeSet, give the shard and use_height_and_width_as_shard_shape")
    layout = TensorMemoryLayout(strategy.value)
    return MemoryConfig(layout, BufferType.L1, ShardSpec(core_grid, shard, orientation))
