"""Conversions between dtypes, as the host does them and as a simulated card does."""

import ml_dtypes
import numpy as np

from .block_floats import BLOCK_FLOATS

FLOATS = ["bfloat16", "float32", *BLOCK_FLOATS]
DEVICE_INTEGERS = ["int32", "uint32", "uint16", "uint8"]
DTYPES = [*FLOATS, *DEVICE_INTEGERS, "int8"]


def numpy_dtype(dtype):
    if dtype in BLOCK_FLOATS:
        return np.dtype(np.float32)
    return np.dtype(ml_dtypes.bfloat16 if dtype == "bfloat16" else dtype)


def device_casts(source, target):
    if source == target:
        return True
    known = FLOATS + DEVICE_INTEGERS
    return source in [*known, "float16"] and target in known


def _bits(floats):
    return floats.view(np.uint32).astype(np.int64)


def _from_top_half(bits):
    return (bits >> 16).astype(np.uint16).view(ml_dtypes.bfloat16)


def _ties_to_even(bits):
    kept, dropped = bits >> 16, bits & 0xFFFF
    goes_up = (dropped > 0x8000) | (dropped == 0x8000) & (kept % 2 == 1)
    return (kept + goes_up) << 16


def _ties_away(bits):
    return (bits + 0x8000) >> 16 << 16


def _on_host(values, target):
    result = numpy_dtype(target)
    if target == "bfloat16":
        floats = values.astype(np.float32)
        return _from_top_half(np.where(np.isnan(floats), 0x7FC00000, _ties_to_even(_bits(floats))))
    if result.kind in "iu" and values.dtype.kind not in "iub":
        limits = np.iinfo(result)
        whole = np.trunc(np.nan_to_num(values.astype(np.float64), nan=0))
        return np.clip(whole, limits.min, limits.max).astype(result)
    return values.astype(result)


def _device_integer_to_float(values, target):
    if target == "float32":
        return values.astype(np.float32)
    wide = values.astype(np.int64)
    # The converter takes a sign and 31 bits; the top bit of a uint32 is added afterwards.
    top = np.where(wide >= 2**31, 2**31, 0)
    total = (wide - top).astype(np.float32) + top.astype(np.float32)
    return _from_top_half(_ties_away(_bits(total)))


def _device_float_to_integer(floats, target):
    size = np.nan_to_num(np.abs(floats.astype(np.float64)), nan=2.0**40, posinf=2.0**40)
    whole = np.minimum(np.floor(size + 0.5 if target == "uint16" else size), 2.0**40)
    whole = np.where(np.signbit(floats), -whole, whole).astype(np.int64)
    limits = np.iinfo(target)
    return (whole if target == "uint8" else np.clip(whole, limits.min, limits.max)).astype(target)


def _leave_as_bfloat16(bits):
    """Zeros and subnormals become +0, and NaNs infinities."""
    exponents = bits >> 23 & 0xFF
    return _from_top_half(
        np.select([exponents == 0, exponents == 255], [0, bits >> 23 << 23], bits)
    )


def _on_device(values, source, target):
    if not device_casts(source, target):
        raise ValueError(f"no device typecast from {source} to {target}")
    if source in DEVICE_INTEGERS:
        if target == "uint16":
            return np.clip(values.astype(np.int64), 0, 65535).astype(target)
        if target in DEVICE_INTEGERS:
            return values.astype(target)
        return _device_integer_to_float(values, target).astype(numpy_dtype(target))
    floats = values.astype(np.float32)
    if target in DEVICE_INTEGERS:
        return _device_float_to_integer(floats, target)
    if source in ("float32", "float16") and target != "bfloat16":
        return floats
    return _leave_as_bfloat16(_ties_to_even(_bits(floats))).astype(numpy_dtype(target))


def convert(values, target, rounding="host", source=None):
    """For a block-float target, gives the float32 values that are then quantised.

    Name `source` if the values are those of a block float.
    """
    values = np.asarray(values)
    source = source or values.dtype.name
    if source == target:
        return values
    flat = values.reshape(-1)
    with np.errstate(all="ignore"):
        result = _on_host(flat, target) if rounding == "host" else _on_device(flat, source, target)
    return result.reshape(values.shape)
