"""A shard spec says how a tensor is cut into shards, and which cores get them."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

from ._core import Error
from ._cores import CoreRangeSet, Cores, as_range_set
from ._json import JsonValue
from ._types import Choice, Shape, set_fields


class ShardStrategy(Choice):
    """The strategy says whether a matrix is cut into bands of rows, bands of columns or blocks."""

    HEIGHT = 1
    WIDTH = 2
    BLOCK = 3


class ShardOrientation(Choice):
    """The orientation says whether shards are dealt to the cores by rows or by columns."""

    ROW_MAJOR = 0
    COL_MAJOR = 1


class ShardMode(Choice):
    """Physical shards cut the padded shape. Logical ones cut the logical shape, and are then padded
    one by one.
    """

    PHYSICAL = 0
    LOGICAL = 1


class ShardDistributionStrategy(Choice):
    """The strategy says whether ND shards go to the cores in turn, as a 2-D grid, or in one run for
    each core.
    """

    ROUND_ROBIN_1D = 0
    GRID_2D = 1
    CONTIGUOUS_1D = 2


class ShardShapeAlignment(Choice):
    """The alignment says how `TensorSpec.sharded` rounds a shard's shape up.

    `REQUIRED` rounds it to whole tiles. `RECOMMENDED` does that too, and in row-major layout rounds
    each row to a multiple of 64 bytes.
    """

    NONE = 0
    REQUIRED = 1
    RECOMMENDED = 2


@dataclass(frozen=True, init=False)
class ShardSpec(JsonValue):
    """Cuts a tensor, taken as a matrix, into shards.

    Giving a `physical_shard_shape` implies logical mode.
    """

    grid: CoreRangeSet
    """The cores that get the shards."""
    shape: Shape
    """The height and the width of one shard."""
    orientation: ShardOrientation
    """The order in which the cores get shards."""
    mode: ShardMode
    """Whether the shards cut the padded shape or the logical one."""
    physical_shard_shape: Shape | None
    """The shape to which each logical shard is padded, if one was given."""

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
        """Returns the number of cores in the grid."""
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
    """Cuts a tensor into shards along any of its dims."""

    shard_shape: Shape
    """The shape of one shard."""
    grid: CoreRangeSet
    """The cores that get the shards."""
    orientation: ShardOrientation
    """The order in which the cores get shards."""
    shard_distribution_strategy: ShardDistributionStrategy
    """How the shards are dealt to the cores."""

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
        """Returns the number of cores in the grid."""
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
