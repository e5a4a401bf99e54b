"""These functions pack and unpack bare bytes, into memory of your own if you like."""

from __future__ import annotations

from typing import Any, TypeVar, overload

import numpy as np
from numpy.typing import NDArray

from . import _core
from ._arrays import as_bytes, new_array, numpy_dtype, view, view_bytes, view_output
from ._core import Error
from ._live import accept
from ._spec import TensorSpec
from ._types import Rounding, rounding_code

Out = TypeVar("Out")
"""An array or a PyTorch tensor, which is filled and returned."""


def pack(
    array: object,
    spec: TensorSpec,
    pad_value: float = 0,
    out: object | None = None,
    threads: int | None = None,
    *,
    rounding: Rounding = "host",
    via_bfloat16: bool = False,
) -> NDArray[np.uint8]:
    """Returns the bytes that TT-NN would hold for `array` under `spec`.

    The array is read in place, whatever its strides. `out` is any contiguous, writable buffer of at
    least `spec.nbytes`; the result is then a view of its start. `threads` is an upper limit.

    Values are rounded once, unless `via_bfloat16` rounds them to bfloat16 on the way to a block
    float. `from_torch` does that wherever TT-NN does.
    """
    code, spec = rounding_code(rounding), accept("spec", spec, TensorSpec)
    arguments = view(array), spec._handle, pad_value, code, bool(via_bfloat16), threads
    if out is None:
        return as_bytes(_core.pack(*arguments))
    target = view_bytes(out)
    _core.pack(*arguments, target)
    if isinstance(out, np.ndarray) and out.dtype == np.uint8 and out.shape == (spec.nbytes,):
        return out
    return as_bytes(target)[: spec.nbytes]


def packed_bytes(data: object, spec: TensorSpec) -> NDArray[np.uint8]:
    """A view of `data` as bytes, which must be as many as the spec has."""
    packed = as_bytes(view_bytes(data))
    if packed.size != spec.nbytes:
        raise Error(f"the data has {packed.size} bytes, but the spec has {spec.nbytes}")
    return packed


@overload
def unpack(
    data: object, spec: TensorSpec, out: None = None, threads: int | None = None
) -> NDArray[Any]: ...
@overload
def unpack(data: object, spec: TensorSpec, out: Out, threads: int | None = None) -> Out: ...
def unpack(data: object, spec: TensorSpec, out: Any = None, threads: int | None = None) -> Any:
    """Returns the logical values in packed bytes, with the pieces of a mesh joined.

    They come in the spec's dtype, or as float32 from block floats. `out` is an array or a PyTorch
    tensor of the whole shape, with any dtype and strides; it is filled and returned.
    """
    spec = accept("spec", spec, TensorSpec)
    packed = packed_bytes(data, spec)
    if out is None:
        out = new_array(spec.whole_shape, numpy_dtype(spec.dtype))
    _core.unpack(packed, spec._handle, view_output(out), threads)
    return out
