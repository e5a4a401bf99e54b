"""Dtypes, layouts, shapes and tiles have TT-NN's names.

Every enum in the package can be called with a member's name or with TT-NN's own member, as in
`Layout("tile")`. A member's `name` is TT-NN's, but its `value` is the C library's.
"""

from __future__ import annotations

import enum
import operator
import os
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, Literal

from . import _core
from ._core import Error

TILE_SIZE = 32
"""The height and the width of the usual tile."""
DEFAULT_CHIP = "n150"

StrPath = str | os.PathLike[str]
"""A path, as a `str` or a `pathlib.Path`."""
Rounding = Literal["host", "device"]
""""host" rounds as `ttnn.from_torch` does, and "device" as a card's typecast does."""


def rounding_code(rounding: Rounding) -> int:
    if rounding not in ("host", "device"):
        raise Error(f'rounding is "host" or "device", not {rounding!r}')
    return 1 if rounding == "device" else 0


def expect(name: str, value: object, kind: type, *, optional: bool = False) -> None:
    if not isinstance(value, kind) and not (optional and value is None):
        raise TypeError(f"{name} must be a tilewright.{kind.__name__}, not {type(value)}")


class Choice(enum.Enum):
    """An enum with the C API's values. Calling the class takes a name, or ttnn's own member."""

    __hash__ = object.__hash__  # Enum's own hash would slow the packing of a small tensor.

    def __repr__(self) -> str:
        return f"{type(self).__name__}.{self.name}"

    @classmethod
    def _missing_(cls, value: object) -> Any:
        name = str(getattr(value, "name", value)).rpartition(".")[2]
        name = name.upper().replace("-", "_").removesuffix("_LAYOUT")
        if name not in cls.__members__:
            raise Error(f"{value!r} is no {cls.__name__}; choose from {', '.join(cls.__members__)}")
        return cls[name]


class DataType(Choice):
    """The element types of TT-NN. `DataType("bfp8")` takes any name that the command takes."""

    BFLOAT16 = 0
    FLOAT32 = 1
    UINT32 = 2
    BFLOAT8_B = 3
    BFLOAT4_B = 4
    UINT8 = 5
    UINT16 = 6
    INT32 = 7
    INT8 = 8

    @classmethod
    def _missing_(cls, value: object) -> Any:
        code = _core.dtype_from_name(str(value))
        return cls(code) if code < len(cls) else super()._missing_(value)


class Layout(Choice):
    """The layout says whether each page of a tensor is a tile or a row."""

    TILE = 0
    ROW_MAJOR = 1


bfloat16 = DataType.BFLOAT16
float32 = DataType.FLOAT32
bfloat8_b = DataType.BFLOAT8_B
bfloat4_b = DataType.BFLOAT4_B
uint8 = DataType.UINT8
uint16 = DataType.UINT16
uint32 = DataType.UINT32
int8 = DataType.INT8
int32 = DataType.INT32
BLOCK_FLOATS = bfloat8_b, bfloat4_b

TILE_LAYOUT = Layout.TILE
ROW_MAJOR_LAYOUT = Layout.ROW_MAJOR


class Shape(tuple[int, ...]):
    """A shape is a tuple of dims. As in TT-NN, it also equals a list of them."""

    __slots__ = ()

    def __new__(cls, dims: Iterable[int] = ()) -> Shape:
        return super().__new__(cls, map(operator.index, dims))

    @property
    def rank(self) -> int:
        """The number of dims."""
        return len(self)

    def to_rank(self, rank: int) -> Shape:
        """Returns the same shape with leading ones added or dropped."""
        extra = max(len(self) - rank, 0)
        if rank < 0 or any(dim != 1 for dim in self[:extra]):
            raise Error(f"{self} cannot be given rank {rank}: only leading ones can be dropped")
        return Shape((1,) * (rank - len(self)) + self[extra:])

    def __eq__(self, other: object) -> bool:
        return tuple(self) == (tuple(other) if isinstance(other, list | tuple) else other)

    def __ne__(self, other: object) -> bool:
        return not self == other

    __hash__ = tuple.__hash__

    def __repr__(self) -> str:
        return f"{type(self).__name__}({list(self)})"


def set_fields(frozen: object, **fields: object) -> None:
    """Fills a frozen dataclass from its own __init__."""
    vars(frozen).update(fields)


@dataclass(frozen=True, init=False)
class Tile:
    """A tile has a height and a width, and may be stored transposed. A size that TT-NN lacks is
    refused.
    """

    tile_shape: Shape
    """The height and the width."""
    transpose_tile: bool
    """Whether the tile is stored transposed."""

    def __init__(self, tile_shape: Iterable[int] = (32, 32), transpose_tile: bool = False) -> None:
        set_fields(self, tile_shape=Shape(tile_shape), transpose_tile=bool(transpose_tile))
        if self.tile_shape.rank != 2 or 0 in self.tile_shape:
            raise Error(f"a tile has a height and a width, not {list(self.tile_shape)}")
        self.get_tile_size(bfloat16)  # Raises unless TT-NN has such a tile.

    def get_tile_size(self, dtype: DataType) -> int:
        """Returns the size in bytes of one such tile of `dtype`."""
        interleaved = (0, 0, b"", (), 0, 0, (0, 0), 0, False, False)
        layout = (DataType(dtype).value, TILE_LAYOUT.value, self._fields(), interleaved, (), None)
        return _core.Spec(self.tile_shape, layout).geometry[-1]

    @classmethod
    def _from_ttnn(cls, tile: Any) -> Tile:
        return cls(tile.tile_shape, tile.transpose_of_faces)

    def _fields(self) -> tuple[int, int, bool]:
        return self.tile_shape[0], self.tile_shape[1], self.transpose_tile

    def __repr__(self) -> str:
        transposed = ", transpose_tile=True" if self.transpose_tile else ""
        return f"Tile({list(self.tile_shape)}{transposed})"


def tile_size(dtype: DataType | str) -> int:
    """Returns the size in bytes of one 32x32 tile."""
    return Tile().get_tile_size(DataType(dtype))


def element_size(dtype: DataType | str) -> int:
    """Returns the size in bytes of one element. A block float has none, and raises `Error`."""
    size = _core.dtype_traits(DataType(dtype).value)[0]
    if size == 0:
        raise Error(f"the elements of {DataType(dtype)} share exponents; use tile_size")
    return size
