"""Cores and sets of them. In DRAM, x is the bank and y is 0."""

from __future__ import annotations

import struct
from collections.abc import Iterable, Set
from dataclasses import dataclass
from typing import NamedTuple

from ._core import Error
from ._types import expect, set_fields

_C_RANGE = struct.Struct("4I")


class CoreCoord(NamedTuple):
    x: int
    y: int


@dataclass(frozen=True, kw_only=True)
class CoreGrid:
    """The size of a grid of cores that starts at (0, 0)."""

    x: int
    y: int

    @property
    def num_cores(self) -> int:
        return self.x * self.y


@dataclass(frozen=True, init=False, order=True)
class CoreRange:
    """A rectangle of cores, both ends included."""

    start: CoreCoord
    end: CoreCoord

    def __init__(self, start: tuple[int, int], end: tuple[int, int]) -> None:
        set_fields(self, start=CoreCoord(*start), end=CoreCoord(*end))
        if not all(0 <= low <= high < 2**32 for low, high in zip(start, end, strict=True)):
            raise Error(f"{self} must run from a lower to a higher core, within 32 bits")

    def grid_size(self) -> CoreCoord:
        return CoreCoord(self.end.x - self.start.x + 1, self.end.y - self.start.y + 1)

    def contains(self, core: tuple[int, int]) -> bool:
        return self.start.x <= core[0] <= self.end.x and self.start.y <= core[1] <= self.end.y

    def __repr__(self) -> str:
        return f"CoreRange({tuple(self.start)}, {tuple(self.end)})"


@dataclass(frozen=True, init=False)
class CoreRangeSet:
    """Rectangles in the order in which they receive shards. A set of them is sorted first."""

    _ranges: tuple[CoreRange, ...]

    def __init__(self, core_ranges: Iterable[CoreRange]) -> None:
        ordered = sorted(core_ranges) if isinstance(core_ranges, Set) else core_ranges
        set_fields(self, _ranges=tuple(ordered))
        for cores in self._ranges:
            expect("each of core_ranges", cores, CoreRange)

    def ranges(self) -> list[CoreRange]:
        return list(self._ranges)

    def size(self) -> int:
        """The number of rectangles."""
        return len(self._ranges)

    def empty(self) -> bool:
        return not self._ranges

    def num_cores(self) -> int:
        return sum(x * y for x, y in map(CoreRange.grid_size, self._ranges))

    def contains(self, core: tuple[int, int]) -> bool:
        return any(cores.contains(core) for cores in self._ranges)

    def bounding_box(self) -> CoreRange:
        corners = [core for cores in self._ranges for core in (cores.start, cores.end)]
        xs, ys = [core.x for core in corners], [core.y for core in corners]
        return CoreRange((min(xs), min(ys)), (max(xs), max(ys)))

    def _to_bytes(self) -> bytes:
        return b"".join(_C_RANGE.pack(*cores.start, *cores.end) for cores in self._ranges)

    @classmethod
    def _from_bytes(cls, data: bytes) -> CoreRangeSet:
        return cls(CoreRange((x0, y0), (x1, y1)) for x0, y0, x1, y1 in _C_RANGE.iter_unpack(data))

    def __repr__(self) -> str:
        return f"CoreRangeSet({self.ranges()})"


Cores = CoreRangeSet | CoreRange | CoreGrid


def as_range_set(cores: Cores) -> CoreRangeSet:
    if isinstance(cores, CoreGrid):
        cores = CoreRange((0, 0), (cores.x - 1, cores.y - 1))
    if isinstance(cores, CoreRange):
        cores = CoreRangeSet([cores])
    expect("the grid", cores, CoreRangeSet)
    return cores


def num_cores_to_corerangeset(
    target_num_cores: int, grid_size: CoreCoord | CoreGrid, row_wise: bool = False
) -> CoreRangeSet:
    """The first cores of a grid, taken by columns or by rows."""
    if not 0 < target_num_cores <= grid_size.x * grid_size.y:
        raise Error(f"a grid of {grid_size.x}x{grid_size.y} has no {target_num_cores} cores")
    length = grid_size.x if row_wise else grid_size.y
    lines, rest = divmod(target_num_cores, length)
    boxes = [((0, 0), (length - 1, lines - 1))] if lines else []
    boxes += [((0, lines), (rest - 1, lines))] if rest else []
    return CoreRangeSet(
        CoreRange(start, end) if row_wise else CoreRange(start[::-1], end[::-1])
        for start, end in boxes
    )
