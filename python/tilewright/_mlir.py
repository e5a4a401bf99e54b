"""These read, build and check tt-mlir's `#ttnn.ttnn_layout` attribute."""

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
from ._live import accept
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
    "dtype": lambda dtype: dtype if isinstance(dtype, str) else DataType(dtype).name.lower(),
    "layout": lambda layout: Layout(layout).value,
    "tile": lambda tile: accept("tile", tile, Tile)._fields(),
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
    """Reads a tensor type with its layout, or an attribute alone, in any generation of the syntax.

    The fields say what the text says, even where it contradicts itself; `check` finds such faults.
    What the text does not have is None, zero or empty.
    """

    text: str
    """The text in its own generation, with aliases expanded and regular spacing."""
    generations: tuple[int, int]
    """The first and the last generation of the syntax that the text fits."""
    shape: tuple[int, ...] | None
    """The tensor's shape, or None for an attribute alone."""
    dtype: str | None
    """TT-NN's name for the dtype, or MLIR's if TT-NN has no such type."""
    element_type: str | None
    """The element of the memref, which is a tile or a scalar."""
    scalar_element_type: str | None
    """The scalar type, such as "bf16". For a block float, it is the tile."""
    element_bytes: int
    """The size in bytes of one element of the memref."""
    layout: Layout
    """Whether the elements are tiles or lie in rows."""
    tile_shape: tuple[int, int]
    """The height and the width of a tile."""
    buffer: str | None
    """One of "dram", "l1", "l1_small", "system_memory" and "trace"."""
    memory_layout: str | None
    """One of "none", "interleaved", "height", "width", "block", "nd" and "single_bank"."""
    in_l1: bool
    """Whether the buffer is in L1."""
    on_device: bool
    """Whether the buffer is on a device."""
    sharded: bool
    """Whether the tensor is sharded by height, width or block."""
    ignore_physical_layout: bool
    """The attribute's flag of this name."""
    mesh: str | None
    """The name of the mesh, with MLIR's escapes."""
    map: str | None
    """The affine map, as text."""
    grid: tuple[int, ...]
    """The rows and the columns of the grid."""
    cores: CoreRangeSet
    """The cores that the text lists."""
    shard_shape: tuple[int, ...]
    """The dims of the memref, which count tiles if its element is a tile."""
    scalar_shard_shape: tuple[int, ...]
    """The dims of the memref, counted in scalars."""
    shard_bytes: int
    """The size of one shard in bytes."""
    tiled_shape: tuple[int, ...]
    """The tensor's shape after the map, counted in tiles."""
    strides: tuple[int, ...]
    """The tensor's strides under the map."""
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

        The properties are `dtype`, `layout`, `tile`, `buffer`, `memory_layout`, `grid`, `cores` and
        `collapse`. `grid` is rows by columns, and each pair in `collapse` is a run of dims to fold
        into one.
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
        """Returns the type of a spec, and warns of each thing that the attribute cannot say."""
        handle, losses = _core.mlir_from_spec(handle_of(spec), chip)
        _warn_of(losses)
        return cls._wrap(handle)

    def to_spec(self, *, chip: str = DEFAULT_CHIP) -> TensorSpec:
        """Returns the spec of this type, and warns of each thing that the spec does not keep."""
        handle, losses = _core.mlir_to_spec(self._handle, chip)
        _warn_of(losses)
        return TensorSpec._wrap(handle)

    def to_text(self, generation: int | None = None, *, chip: str = DEFAULT_CHIP) -> str:
        """Prints the type in one generation's syntax, by default the current one.

        It raises `Error` if that syntax would drop anything.
        """
        return _core.mlir_print(self._handle, (chip, generation or 0))

    def check(self, generation: int | None = None, *, chip: str = DEFAULT_CHIP) -> list[str]:
        """Lists what the compiler's verifier or TT-NN would object to."""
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
    """Reports a file's tensor types, findings and peak use of L1.

    The report is false if there is a finding.
    """
    options = chip, generation or 0
    return Report(*_core.mlir_dump(Path(path).read_bytes(), os.fsencode(path), options))
