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
    """Where one element is. Offsets are in bytes."""

    core: CoreCoord | None
    """None for an interleaved tensor."""
    device: int
    bank: int
    offset: int
    """Within the bank's image."""
    bit: int
    """4 for a bfloat4_b code in the high half of its byte, and otherwise 0."""
    shard: int
    slot: int
    page: int
    page_offset: int
    exponent_offset: int
    """Of a block float's shared exponent, within the page."""
    piece: int
    packed_offset: int
    """Within what `pack` returns."""


def locate(
    spec: TensorSpec | Tensor, index: Iterable[int], *, chip: str = DEFAULT_CHIP
) -> Location:
    """The bank, page and byte that hold the element at a logical index."""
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
    """The reverse of `locate`. Raises LookupError for padding, a hole or an exponent."""
    return _core.element_at(spec_of(spec)._handle, chip, device, bank, offset, bit)


def gather_bank(
    tensor: Tensor, bank: int, *, device: int = 0, chip: str = DEFAULT_CHIP
) -> NDArray[np.uint8]:
    """The bytes that one bank would hold, with zeros in its holes."""
    tensor = accept("tensor", tensor, Tensor)
    return as_bytes(_core.bank_gather((tensor.spec._handle, chip, device, bank), tensor.data))


def scatter_bank(
    tensor: Tensor, bank: int, image: object, *, device: int = 0, chip: str = DEFAULT_CHIP
) -> None:
    """Overwrites the tensor's pages in one bank from that bank's image."""
    expect("tensor", tensor, Tensor)
    _core.bank_scatter((tensor.spec._handle, chip, device, bank), view_bytes(image), tensor.data)
