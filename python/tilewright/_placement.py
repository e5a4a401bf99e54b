"""Where elements lie on a chip. A bank is one core's L1, or one bank of DRAM."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from . import _core
from ._arrays import as_bytes, view_bytes
from ._cores import CoreCoord
from ._live import accept
from ._spec import TensorSpec
from ._tensor import Tensor, spec_of
from ._types import DEFAULT_CHIP, expect


@dataclass(frozen=True)
class Location:
    """A location says where one element lies. Every offset is in bytes."""

    core: CoreCoord | None
    """The core that holds it, or None if the tensor is interleaved."""
    device: int
    """The row-major number in the mesh of the first device that holds it."""
    bank: int
    """The bank that holds it."""
    offset: int
    """Its offset within the bank's image."""
    bit: int
    """This is 4 for a bfloat4_b code in the high half of its byte, and otherwise 0."""
    shard: int
    """The number of its shard."""
    slot: int
    """The number of the bank's slot that holds its page."""
    page: int
    """The number of its page within the tensor."""
    page_offset: int
    """Its offset within the page."""
    exponent_offset: int
    """For a block float, the offset of its shared exponent within the page."""
    piece: int
    """The number of its piece, among the distinct pieces of a mesh."""
    packed_offset: int
    """Its offset within what `pack` returns."""


def locate(
    spec: TensorSpec | Tensor, index: Iterable[int], *, chip: str = DEFAULT_CHIP
) -> Location:
    """Returns the bank, the page and the byte that hold the element at a logical index."""
    spec = spec_of(spec)
    core, numbers = _core.locate(spec._handle, chip, tuple(index))
    return Location(CoreCoord(*core) if spec.memory_config.is_sharded() else None, *numbers)


def element_at(
    spec: TensorSpec | Tensor,
    bank: int,
    offset: int,
    *,
    bit: int = 0,
    device: int = 0,
    chip: str = DEFAULT_CHIP,
) -> tuple[int, ...]:
    """Returns the logical index of the element at a byte of a bank, as the reverse of `locate`.

    It raises `LookupError` for padding, a hole or an exponent.
    """
    return _core.element_at(spec_of(spec)._handle, chip, device, bank, offset, bit)


def gather_bank(
    tensor: Tensor, bank: int, *, device: int = 0, chip: str = DEFAULT_CHIP
) -> NDArray[np.uint8]:
    """Returns a bank's image: the bytes that it would hold, with zeros in its holes."""
    tensor = accept("tensor", tensor, Tensor)
    return as_bytes(_core.bank_gather((tensor.spec._handle, chip, device, bank), tensor.data))


def scatter_bank(
    tensor: Tensor, bank: int, image: object, *, device: int = 0, chip: str = DEFAULT_CHIP
) -> None:
    """Overwrites the tensor's pages in one bank from that bank's image."""
    expect("tensor", tensor, Tensor)
    _core.bank_scatter((tensor.spec._handle, chip, device, bank), view_bytes(image), tensor.data)
