"""tt-mlir's #ttnn.ttnn_layout attribute."""

from __future__ import annotations

import os
import struct
import warnings
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypedDict

from . import _core
from ._cores import CoreRangeSet, Cores, as_range_set
from ._memory import BufferType, TensorMemoryLayout
from ._report import Report
from ._spec import TensorSpec, handle_of
from ._types import DEFAULT_CHIP, DataType, Layout, StrPath, Tile, set_fields

if TYPE_CHECKING:
    from typing_extensions import Unpack


class _Properties(TypedDict, total=False):
    dtype: DataType | str
    layout: Layout | str
    tile: Tile
    buffer: BufferType | str
    memory_layout: TensorMemoryLayout | str
    grid: Iterable[int]
    cores: Cores
    collapse: Iterable[tuple[int, int]]


def _memory_layout_code(layout: TensorMemoryLayout | str) -> int:
    short = layout in ("height", "width", "block", "nd")
    return int(TensorMemoryLayout(f"{layout}_sharded" if short else layout).value)


_ENCODERS: dict[str, Any] = {
    "shape": tuple,
    "dtype": lambda dtype: dtype.name.lower() if isinstance(dtype, DataType) else dtype,
    "layout": lambda layout: Layout(layout).value,
    "tile": Tile._fields,
    "buffer": lambda buffer: BufferType(buffer).value,
    "memory_layout": _memory_layout_code,
    "grid": tuple,
    "cores": lambda cores: as_range_set(cores)._to_bytes(),
    "collapse": lambda intervals: b"".join(struct.pack("2i", *pair) for pair in intervals),
}


def _request(**properties: object) -> dict[str, object]:
    if unknown := properties.keys() - _ENCODERS.keys():
        raise TypeError(f"unknown property {min(unknown)!r}; there are {', '.join(_ENCODERS)}")
    return {name: _ENCODERS[name](value) for name, value in properties.items() if value is not None}


def _warn_of(losses: str) -> None:
    for loss in losses.splitlines():
        warnings.warn(loss, stacklevel=3)


@dataclass(frozen=True, init=False, repr=False, eq=False)
class MlirType:
    """A tensor type with its layout, or an attribute alone, in any generation of the syntax.

    The fields answer from the text, even where it contradicts itself; `check` finds that. What the
    attribute does not have is None, zero or empty.
    """

    text: str
    generations: tuple[int, int]
    """The first and the last generation of the syntax that the text fits."""
    shape: tuple[int, ...] | None
    dtype: str | None
    element_type: str | None
    scalar_element_type: str | None
    element_bytes: int
    layout: Layout
    tile_shape: tuple[int, int]
    buffer: str | None
    memory_layout: str | None
    in_l1: bool
    on_device: bool
    sharded: bool
    ignore_physical_layout: bool
    mesh: str | None
    map: str | None
    grid: tuple[int, ...]
    cores: CoreRangeSet
    shard_shape: tuple[int, ...]
    scalar_shard_shape: tuple[int, ...]
    shard_bytes: int
    tiled_shape: tuple[int, ...]
    strides: tuple[int, ...]
    _handle: object

    def __init__(self, text: str) -> None:
        self._adopt(_core.mlir_parse(text))

    def _adopt(self, handle: object) -> MlirType:
        info = _core.mlir_query(handle)
        info.update(layout=Layout(info["layout"]), cores=CoreRangeSet._from_bytes(info["cores"]))
        set_fields(self, _handle=handle, **info)
        return self

    @classmethod
    def _wrap(cls, handle: object) -> MlirType:
        return object.__new__(cls)._adopt(handle)

    @classmethod
    def build(
        cls, shape: Iterable[int], *, chip: str = DEFAULT_CHIP, **properties: Unpack[_Properties]
    ) -> MlirType:
        """Derives a type as the compiler does. The default is bfloat16 tiles, interleaved in DRAM.

        `grid` is rows by columns, and each pair in `collapse` is a run of dims to fold into one.
        """
        return cls._wrap(_core.mlir_build(_request(shape=shape, **properties), chip))

    def replace(
        self,
        *,
        shape: Iterable[int] | None = None,
        chip: str = DEFAULT_CHIP,
        **properties: Unpack[_Properties],
    ) -> MlirType:
        """Changes some of the properties that `build` takes, and derives the rest again."""
        return self._wrap(_core.mlir_build(_request(shape=shape, **properties), chip, self._handle))

    @classmethod
    def from_spec(cls, spec: TensorSpec, *, chip: str = DEFAULT_CHIP) -> MlirType:
        """Warns of each thing that the attribute cannot say."""
        handle, losses = _core.mlir_from_spec(handle_of(spec), chip)
        _warn_of(losses)
        return cls._wrap(handle)

    def to_spec(self, *, chip: str = DEFAULT_CHIP) -> TensorSpec:
        """Warns of each thing that the spec does not keep."""
        handle, losses = _core.mlir_to_spec(self._handle, chip)
        _warn_of(losses)
        return TensorSpec._wrap(handle)

    def to_text(self, generation: int | None = None, *, chip: str = DEFAULT_CHIP) -> str:
        """In one generation's syntax, by default the current. Refuses to drop anything."""
        return _core.mlir_print(self._handle, (chip, generation or 0))

    def check(self, generation: int | None = None, *, chip: str = DEFAULT_CHIP) -> list[str]:
        """What the compiler's verifier or TT-NN would object to."""
        return _core.mlir_check(self._handle, (chip, generation or 0)).splitlines()

    def __eq__(self, other: object) -> bool:
        return self.text == other.text if isinstance(other, MlirType) else NotImplemented

    def __hash__(self) -> int:
        return hash(self.text)

    def __reduce__(self) -> tuple[type[MlirType], tuple[str]]:
        return MlirType, (self.text,)

    def __str__(self) -> str:
        return self.text

    def __repr__(self) -> str:
        return f"MlirType({self.text!r})"


def mlir_report(path: StrPath, *, chip: str | None = None, generation: int | None = None) -> Report:
    """A file's tensor types, findings and peak L1. The report is false if there is a finding."""
    options = chip, generation or 0
    return Report(*_core.mlir_dump(Path(path).read_bytes(), os.fsencode(path), options))
