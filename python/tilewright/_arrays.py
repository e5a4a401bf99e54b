"""Reading other libraries' arrays in place, and making new ones."""

from __future__ import annotations

import math
import sys
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any

import ml_dtypes
import numpy as np
from numpy.typing import DTypeLike, NDArray

from . import _core
from ._core import Error
from ._live import live_kind
from ._types import BLOCK_FLOATS, DataType, uint16, uint32

if TYPE_CHECKING:
    import torch

# The NumPy dtypes that the engine reads.
_READABLE = (
    *(ml_dtypes.bfloat16, np.float16, np.float32, np.float64),
    *(ml_dtypes.float8_e4m3fn, ml_dtypes.float8_e5m2, np.bool_),
    *(np.uint8, np.uint16, np.uint32, np.uint64, np.int8, np.int16, np.int32, np.int64),
)
_CODES = {dtype: _core.dtype_from_name(dtype.name) for dtype in map(np.dtype, _READABLE)}
_BY_NAME = {dtype.name: dtype for dtype in _CODES}
_UNPACKED_AS = {
    dtype: _BY_NAME["float32" if dtype in BLOCK_FLOATS else dtype.name.lower()]
    for dtype in DataType
}
_BYTE = np.dtype(np.uint8)
# ttnn.from_torch takes the nearest dtype by default, except that it makes these two unsigned.
_MADE_UNSIGNED = {_CODES[np.dtype(np.int16)]: uint16, _CODES[np.dtype(np.int64)]: uint32}


def default_dtype(source: int) -> DataType:
    return _MADE_UNSIGNED.get(source) or DataType(_core.dtype_traits(source)[1])


def _view_numpy(array: NDArray[Any]) -> _core.Array:
    code = _CODES.get(array.dtype)
    if code is not None:
        return _core.Array(array, code)
    if array.dtype.isnative:
        raise TypeError(f"cannot read dtype {array.dtype}; use one of {', '.join(_BY_NAME)}")
    return _view_numpy(array.astype(array.dtype.newbyteorder("=")))


def _torch_viewer(torch: Any) -> Callable[[Any], _core.Array]:
    to_dlpack = torch.utils.dlpack.to_dlpack  # Far quicker than __dlpack__, and takes parameters.

    def export(tensor: Any) -> _core.Array:
        try:
            return _core.Array(to_dlpack(tensor))
        except (BufferError, RuntimeError):
            name = str(tensor.dtype).removeprefix("torch.")
            if name.startswith("float8") and name in _BY_NAME:  # DLPack gained these late.
                return _view_numpy(tensor.detach().view(torch.uint8).numpy().view(_BY_NAME[name]))
            raise

    def view_torch(tensor: Any) -> _core.Array:
        try:
            # PyTorch can keep a negation pending, which DLPack has no way to say.
            if tensor.is_neg():
                view_torch(torch._neg_view(tensor))  # Raises if PyTorch would read freed memory.
                tensor = tensor.resolve_neg()
            array, storage = export(tensor), tensor.untyped_storage()
            # PyTorch exports the address that a tensor would have, whether or not it has memory.
            if array.lies_within(storage.data_ptr(), storage.nbytes()):
                return array
        except (BufferError, RuntimeError) as error:
            raise Error(f"cannot read the tensor's values: {error}") from None
        raise Error(
            f"the {type(tensor).__name__} does not hold its values: its storage was freed or cut, "
            "or it only wraps other tensors; pass a plain torch.Tensor"
        )

    return view_torch


def _view_other(array: Any) -> _core.Array:
    if live_kind(array) == "Tensor":
        raise TypeError("expected an array, not a ttnn.Tensor; use tilewright.from_ttnn")
    if hasattr(array, "__dlpack__"):
        try:
            capsule = array.__dlpack__(max_version=(1, 1))
        except TypeError:
            capsule = array.__dlpack__()
        return _core.Array(capsule)
    values = np.asarray(memoryview(array) if isinstance(array, bytes) else array)
    if values.dtype.hasobject:
        raise TypeError(f"expected an array of numbers, not {type(array)}")
    return _view_numpy(values)


_viewers: dict[type, Callable[[Any], _core.Array]] = {np.ndarray: _view_numpy}


def view(array: object) -> _core.Array:
    """A NumPy array, PyTorch tensor, DLPack producer or buffer, as the engine sees it."""
    viewer = _viewers.get(type(array))
    if viewer:
        return viewer(array)
    if isinstance(array, np.ndarray):
        return _view_numpy(array)
    torch = sys.modules.get("torch")
    if torch and isinstance(array, torch.Tensor):
        if torch.Tensor not in _viewers:
            _viewers[torch.Tensor] = _viewers[torch.nn.Parameter] = _torch_viewer(torch)
        return _viewers[torch.Tensor](array)
    return _view_other(array)


def transposed(array: Any) -> Any:
    """A view with the last two dims swapped."""
    if not hasattr(array, "swapaxes"):
        array = np.from_dlpack(array) if hasattr(array, "__dlpack__") else np.asarray(array)
    return array.swapaxes(-1, -2)


def _without_copying(array: Any) -> Any:
    """A buffer as a NumPy array. Arrays stay as they are."""
    if hasattr(array, "__dlpack__"):
        if getattr(array, "is_neg", bool)():
            raise Error("the tensor has a negation pending; use tensor.resolve_neg()")
        return array
    try:
        return np.asarray(memoryview(array))
    except TypeError:
        raise TypeError(f"expected an array or a buffer, not {type(array)}") from None


def view_output(out: object) -> _core.Array:
    """As `view`, but refuses what that would copy, since the values written would be lost."""
    array = _without_copying(out)
    if isinstance(array, np.ndarray) and not array.dtype.isnative:
        raise Error(f"`out` must have this machine's byte order, not dtype {array.dtype}")
    return view(array)


def view_bytes(buffer: object) -> _core.Array:
    """The memory of an array or a buffer, whatever type it gives its elements."""
    array = _without_copying(buffer)
    if isinstance(array, np.ndarray) and array.dtype not in _CODES:
        array = array[..., None].view(_BYTE)
    return view(array)


def as_bytes(buffer: Any) -> NDArray[np.uint8]:
    """A view that keeps the buffer alive."""
    return np.frombuffer(buffer, _BYTE)


def numpy_dtype(dtype: DataType, wanted: DTypeLike | None = None) -> np.dtype[Any]:
    """What to unpack `dtype` into. Block floats become float32."""
    result = _UNPACKED_AS[dtype] if wanted is None else np.dtype(wanted)
    if result not in _CODES:
        raise TypeError(f"cannot unpack into dtype {result}")
    return result


def new_array(shape: Sequence[int], dtype: np.dtype[Any]) -> NDArray[Any]:
    """An uninitialised array that is aligned, and in huge pages if it is large."""
    buffer: Any = _core.Buffer(math.prod(shape) * dtype.itemsize)
    return np.ndarray(shape, dtype, buffer)


def numpy_twin(dtype: torch.dtype | None) -> np.dtype[Any] | None:
    """The NumPy dtype that the engine can write in place of a PyTorch one, if there is one."""
    name = str(dtype).removeprefix("torch.")
    return None if name.startswith("float8") else _BY_NAME.get(name)


def share_with_torch(array: NDArray[Any]) -> torch.Tensor:
    import torch

    if array.dtype == ml_dtypes.bfloat16:
        return torch.from_numpy(array.view(np.int16)).view(torch.bfloat16)
    return torch.from_numpy(array)
