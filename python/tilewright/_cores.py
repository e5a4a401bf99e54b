"""These classes name cores and sets of them. In DRAM, x is the bank and y is 0."""

from __future__ import annotations

import itertools
import operator
import struct
from collections.abc import Iterable, Set
from dataclasses import dataclass
from typing import Any, NamedTuple

from ._core import Error
from ._json import JsonValue, dumps, loads
from ._live import accept, live_kind
from ._types import set_fields

_C_RANGE = struct.Struct("4I")


class CoreCoord(NamedTuple):
    """The position of one core, as a tuple of x and y."""

    x: int
    """The core's column."""
    y: int
    """The core's row."""

    def to_json(self) -> str:
        """Returns the text that TT-NN's `to_json` gives."""
        return dumps(self._asdict())

    @classmethod
    def from_json(cls, text: str | bytes) -> CoreCoord:
        """Reads the text that `to_json` gives, here or in TT-NN."""
        return loads(text, "CoreCoord", _core_from_tree)


def _core_from_tree(tree: Any) -> CoreCoord:
    return CoreCoord(operator.index(tree["x"]), operator.index(tree["y"]))


def as_core(core: Any) -> CoreCoord:
    return CoreCoord(core.x, core.y) if live_kind(core) == "CoreCoord" else CoreCoord(*core)


@dataclass(frozen=True, kw_only=True)
class CoreGrid:
    """The size of a grid of cores that starts at (0, 0)."""

    x: int
    """The number of columns."""
    y: int
    """The number of rows."""

    @property
    def num_cores(self) -> int:
        """The number of cores."""
        return self.x * self.y

    @classmethod
    def _from_ttnn(cls, grid: Any) -> CoreGrid:
        return cls(x=grid.x, y=grid.y)


@dataclass(frozen=True, init=False, order=True)
class CoreRange(JsonValue):
    """A rectangle of cores, which includes both of its corners."""

    start: CoreCoord
    """The corner with the lowest x and y."""
    end: CoreCoord
    """The corner with the highest x and y."""

    def __init__(self, start: tuple[int, int], end: tuple[int, int]) -> None:
        start, end = as_core(start), as_core(end)
        set_fields(self, start=start, end=end)
        if not all(0 <= low <= high < 2**32 for low, high in zip(start, end, strict=True)):
            raise Error(f"{self} must run from a lower to a higher core, within 32 bits")

    def grid_size(self) -> CoreCoord:
        """Returns the numbers of columns and rows, as x and y."""
        return CoreCoord(self.end.x - self.start.x + 1, self.end.y - self.start.y + 1)

    def contains(self, core: tuple[int, int] | CoreRange | CoreRangeSet) -> bool:
        """Returns whether it has the core, or every core of a range or a set."""
        return CoreRangeSet([self]).contains(core)

    def _cores_shared_with(self, other: CoreRange) -> int:
        across = min(self.end.x, other.end.x) - max(self.start.x, other.start.x) + 1
        down = min(self.end.y, other.end.y) - max(self.start.y, other.start.y) + 1
        return max(across, 0) * max(down, 0)

    @classmethod
    def _from_ttnn(cls, cores: Any) -> CoreRange:
        return cls(cores.start, cores.end)

    def _to_tree(self) -> object:
        return {"start": self.start._asdict(), "end": self.end._asdict()}

    @classmethod
    def _from_tree(cls, tree: Any) -> CoreRange:
        return cls(_core_from_tree(tree["start"]), _core_from_tree(tree["end"]))

    def __repr__(self) -> str:
        return f"CoreRange({tuple(self.start)}, {tuple(self.end)})"


@dataclass(frozen=True, init=False)
class CoreRangeSet(JsonValue):
    """Rectangles of cores, in the order in which they get shards. A `set` is sorted first."""

    _ranges: tuple[CoreRange, ...]

    def __init__(self, core_ranges: Iterable[CoreRange]) -> None:
        ranges = [accept("each of core_ranges", cores, CoreRange) for cores in core_ranges]
        set_fields(self, _ranges=tuple(sorted(ranges) if isinstance(core_ranges, Set) else ranges))

    def ranges(self) -> list[CoreRange]:
        """Returns the rectangles, in order."""
        return list(self._ranges)

    def size(self) -> int:
        """Returns the number of rectangles."""
        return len(self._ranges)

    def empty(self) -> bool:
        """Returns whether there are no cores."""
        return not self._ranges

    def num_cores(self) -> int:
        """Returns the number of cores."""
        return sum(x * y for x, y in map(CoreRange.grid_size, self._ranges))

    def contains(self, core: tuple[int, int] | CoreRange | CoreRangeSet) -> bool:
        """Returns whether it has the core, or every core of a range or a set."""
        cores: Any = core
        if isinstance(core, Iterable) or live_kind(core) == "CoreCoord":
            cores = as_core(core)
            if min(cores) < 0 or max(cores) >= 2**32:
                return False
            cores = CoreRange(cores, cores)
        return all(
            sum(map(wanted._cores_shared_with, self._ranges)) >= wanted._cores_shared_with(wanted)
            for wanted in as_range_set(cores).ranges()
        )

    def bounding_box(self) -> CoreRange:
        """Returns the smallest rectangle that holds every core."""
        if self.empty():
            raise Error("an empty CoreRangeSet has no bounding box")
        corners = [core for cores in self._ranges for core in (cores.start, cores.end)]
        xs, ys = [core.x for core in corners], [core.y for core in corners]
        return CoreRange((min(xs), min(ys)), (max(xs), max(ys)))

    def _to_bytes(self) -> bytes:
        return b"".join(_C_RANGE.pack(*cores.start, *cores.end) for cores in self._ranges)

    @classmethod
    def _from_bytes(cls, data: bytes) -> CoreRangeSet:
        return cls(CoreRange((x0, y0), (x1, y1)) for x0, y0, x1, y1 in _C_RANGE.iter_unpack(data))

    @classmethod
    def _from_ttnn(cls, grid: Any) -> CoreRangeSet:
        return cls(grid.ranges())

    def _to_tree(self) -> object:
        return [cores._to_tree() for cores in self._ranges]

    @classmethod
    def _from_tree(cls, tree: Any) -> CoreRangeSet:
        return cls(map(CoreRange._from_tree, tree))

    def __repr__(self) -> str:
        return f"CoreRangeSet({self.ranges()})"


Cores = CoreRangeSet | CoreRange | CoreGrid
"""A `CoreRangeSet`, a `CoreRange` or a `CoreGrid`."""


def as_range_set(cores: Cores) -> CoreRangeSet:
    if isinstance(cores, CoreGrid) or live_kind(cores) == "CoreGrid":
        size = accept("the grid", cores, CoreGrid)
        cores = CoreRange((0, 0), (size.x - 1, size.y - 1))
    if isinstance(cores, CoreRange) or live_kind(cores) == "CoreRange":
        return CoreRangeSet([accept("the grid", cores, CoreRange)])
    return accept("the grid", cores, CoreRangeSet)


def corerange_to_cores(
    core_range_set: Cores, max_cores: int | None = None, row_wise: bool = False
) -> list[CoreCoord]:
    """Lists the cores of each range in turn, by columns or by rows, up to `max_cores` of them."""

    def walk(cores: CoreRange) -> Iterable[CoreCoord]:
        xs, ys = range(cores.start.x, cores.end.x + 1), range(cores.start.y, cores.end.y + 1)
        if row_wise:
            return (CoreCoord(x, y) for y in ys for x in xs)
        return (CoreCoord(x, y) for x in xs for y in ys)

    ranges = as_range_set(core_range_set).ranges()
    return list(itertools.islice(itertools.chain.from_iterable(map(walk, ranges)), max_cores))


def num_cores_to_corerangeset(
    target_num_cores: int, grid_size: CoreCoord | CoreGrid, row_wise: bool = False
) -> CoreRangeSet:
    """Returns the first cores of a grid, taken by columns or by rows."""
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
