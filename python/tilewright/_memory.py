"""A memory config says where a tensor lies on a chip.

Most of its rules are checked when a `TensorSpec` puts it together with a shape.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, overload

from . import _core
from ._core import Error, UnsupportedError
from ._cores import CoreGrid, CoreRangeSet, Cores
from ._json import JsonValue
from ._live import accept, accept_optional, live_kind
from ._shards import (
    NdShardSpec,
    ShardDistributionStrategy,
    ShardMode,
    ShardOrientation,
    ShardSpec,
    ShardStrategy,
)
from ._types import Choice, set_fields


class TensorMemoryLayout(Choice):
    """The memory layout says whether pages are interleaved, or how they are sharded."""

    INTERLEAVED = 0
    HEIGHT_SHARDED = 1
    WIDTH_SHARDED = 2
    BLOCK_SHARDED = 3
    ND_SHARDED = 4


class BufferType(Choice):
    """The buffer type says which memory holds a tensor."""

    DRAM = 0
    L1 = 1
    SYSTEM_MEMORY = 2
    L1_SMALL = 3
    TRACE = 4


_ALLOCATION_FLAGS = "per_core_allocation", "range_lockstep_allocation"
_NOT_2D = TensorMemoryLayout.INTERLEAVED, TensorMemoryLayout.ND_SHARDED
# TT-NN's JSON numbers the layouts like this. It skips 1, which was a layout that it has dropped.
_LAYOUT_NUMBERS = dict(zip(TensorMemoryLayout, (0, 2, 3, 4, 5), strict=True))


@dataclass(frozen=True, init=False, eq=False)
class MemoryConfig(JsonValue):
    """Says which memory holds a tensor, and how its pages are dealt over the banks.

    As in TT-NN, the config of a spec or a tensor has both a `shard_spec` and an `nd_shard_spec` if
    its sharding can be stated both ways. Only the one that it was made with counts in a comparison.
    """

    memory_layout: TensorMemoryLayout
    """Whether the tensor is interleaved, or how it is sharded."""
    buffer_type: BufferType
    """The memory that holds the tensor."""
    shard_spec: ShardSpec | None
    """The 2-D form of the sharding, if there is one."""
    nd_shard_spec: NdShardSpec | None
    """The ND form of the sharding, if there is one."""
    # A config that 0.1.0 pickled has neither flag, and so gets these defaults.
    per_core_allocation: bool = False
    """TT-NN's experimental flag of this name. It needs sharding in L1, and moves no value."""
    range_lockstep_allocation: bool = False
    """TT-NN's experimental flag of this name. It needs sharding in L1, and moves no value."""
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
            # dataclasses.replace passes both forms. The ND one may be stale, so it is dropped.
            nd_shard_spec = None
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
        """Whether the pages are interleaved."""
        return self.memory_layout is TensorMemoryLayout.INTERLEAVED

    def is_sharded(self) -> bool:
        """Returns whether the tensor is sharded."""
        return not self.interleaved

    def _given_shards(self) -> ShardSpec | NdShardSpec | None:
        """The form of the sharding that the config was made with."""
        return self.nd_shard_spec if self._is_restated_nd else self.shard_spec or self.nd_shard_spec

    def _flags(self) -> dict[str, bool]:
        return {name: getattr(self, name) for name in _ALLOCATION_FLAGS}

    def _with_other_form(self, other: MemoryConfig) -> MemoryConfig:
        """Adds the ND form of a 2-D sharding, or the reverse, if `other` has one."""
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
"""Interleaves a tensor in DRAM. This is the default."""
L1_MEMORY_CONFIG = MemoryConfig(buffer_type=BufferType.L1)
"""Interleaves a tensor in L1."""


def create_sharded_memory_config(
    shape: Sequence[int],
    core_grid: Cores,
    strategy: ShardStrategy,
    orientation: ShardOrientation | None = None,
    use_height_and_width_as_shard_shape: bool = False,
) -> MemoryConfig:
    """Returns a config that divides `shape` evenly over the cores' L1, as TT-NN's helper does.

    It knows nothing of padding. `TensorSpec.height_sharded` and its siblings allow for padding, and
    for uneven shards. With `use_height_and_width_as_shard_shape`, `shape` is that of one shard.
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
