"""Memory configs. They are checked when a TensorSpec puts one together with a shape."""

from __future__ import annotations

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import overload

from . import _core
from ._core import Error
from ._cores import CoreGrid, CoreRangeSet, Cores, as_range_set
from ._types import Choice, Shape, expect, set_fields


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


@dataclass(frozen=True, init=False)
class ShardSpec:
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

    def __repr__(self) -> str:
        text = f"{self.grid}, {list(self.shape)}, {self.orientation}"
        if self.physical_shard_shape:
            text += f", physical_shard_shape={list(self.physical_shard_shape)}"
        elif self.mode is ShardMode.LOGICAL:
            text += f", {self.mode}"
        return f"ShardSpec({text})"


@dataclass(frozen=True, init=False)
class NdShardSpec:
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


@dataclass(frozen=True, init=False)
class MemoryConfig:
    """Which memory holds a tensor, and how its pages are dealt over the banks."""

    memory_layout: TensorMemoryLayout
    buffer_type: BufferType
    shard_spec: ShardSpec | None
    nd_shard_spec: NdShardSpec | None

    @overload
    def __init__(
        self,
        memory_layout: TensorMemoryLayout = ...,
        buffer_type: BufferType = ...,
        shard_spec: ShardSpec | None = None,
    ) -> None: ...
    @overload
    def __init__(self, buffer_type: BufferType, nd_shard_spec: NdShardSpec, /) -> None: ...
    @overload
    def __init__(self, *, buffer_type: BufferType, nd_shard_spec: NdShardSpec) -> None: ...

    def __init__(
        self,
        memory_layout: TensorMemoryLayout | BufferType = TensorMemoryLayout.INTERLEAVED,
        buffer_type: BufferType | NdShardSpec = BufferType.DRAM,
        shard_spec: ShardSpec | None = None,
        *,
        nd_shard_spec: NdShardSpec | None = None,
    ) -> None:
        if isinstance(buffer_type, NdShardSpec):
            nd_shard_spec = buffer_type
            buffer_type = BufferType(memory_layout)
        elif isinstance(memory_layout, BufferType):
            buffer_type, memory_layout = memory_layout, TensorMemoryLayout.INTERLEAVED
        expect("shard_spec", shard_spec, ShardSpec, optional=True)
        expect("nd_shard_spec", nd_shard_spec, NdShardSpec, optional=True)
        if nd_shard_spec is not None:
            memory_layout = TensorMemoryLayout.ND_SHARDED
        set_fields(
            self,
            memory_layout=TensorMemoryLayout(memory_layout),
            buffer_type=BufferType(buffer_type),
            shard_spec=shard_spec,
            nd_shard_spec=nd_shard_spec,
        )
        if shard_spec is not None and (nd_shard_spec is not None or self.interleaved):
            raise Error(f"a ShardSpec needs height, width or block sharding, not {memory_layout}")

    @property
    def interleaved(self) -> bool:
        return self.memory_layout is TensorMemoryLayout.INTERLEAVED

    def is_sharded(self) -> bool:
        return not self.interleaved

    def _fields(self) -> _core.MemoryFields:
        where = self.memory_layout.value, self.buffer_type.value
        if nd := self.nd_shard_spec:
            cut = nd.grid._to_bytes(), nd.shard_shape, nd.orientation.value
            return *where, *cut, 0, (0, 0), nd.shard_distribution_strategy.value
        if shards := self.shard_spec:
            cut = shards.grid._to_bytes(), shards.shape, shards.orientation.value
            return *where, *cut, shards.mode.value, shards.physical_shard_shape or (0, 0), 0
        return *where, b"", (), 0, 0, (0, 0), 0

    @classmethod
    def _from_fields(cls, fields: _core.MemoryFields) -> MemoryConfig:
        layout, buffer = TensorMemoryLayout(fields[0]), BufferType(fields[1])
        cores, shape, order, mode, physical, strategy = fields[2:]
        grid, orientation = CoreRangeSet._from_bytes(cores), ShardOrientation(order)
        if grid.empty():
            return cls(layout, buffer)
        if layout is TensorMemoryLayout.ND_SHARDED:
            dealing = ShardDistributionStrategy(strategy)
            return cls(buffer, NdShardSpec(shape, grid, orientation, dealing))
        padded = physical if any(physical) else None
        shards = ShardSpec(grid, shape, orientation, ShardMode(mode), physical_shard_shape=padded)
        return cls(layout, buffer, shards)

    def __repr__(self) -> str:
        if self.nd_shard_spec:
            return f"MemoryConfig({self.buffer_type}, {self.nd_shard_spec})"
        shards = f", {self.shard_spec}" if self.shard_spec else ""
        return f"MemoryConfig({self.memory_layout}, {self.buffer_type}{shards})"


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
