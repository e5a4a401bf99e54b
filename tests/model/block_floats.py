"""Groups of 16 values that share an exponent. Arrays have one group in each row."""

import numpy as np

# The bits of a code's magnitude.
BLOCK_FLOATS = {"bfloat8_b": 7, "bfloat4_b": 3}


def _align(bits):
    """Each group's largest exponent, and the 24-bit significands shifted to it."""
    exponents = bits >> 23 & 0xFF
    shared = exponents.max(axis=1, keepdims=True)
    significands = np.where(exponents == 0, 0, bits & 0x7FFFFF | 1 << 23)
    return shared[:, 0], significands >> np.minimum(shared - exponents, 24)


def _host_magnitudes(bits, width):
    shared, aligned = _align(bits)
    return shared, np.minimum(np.rint(aligned / 2 ** (24 - width)), 2**width - 1).astype(np.int64)


def round_to_7_bits(values):
    """What a card does to float32 values before bfloat4_b, and sometimes before bfloat8_b."""
    bits = values.view(np.uint32)
    rounded = np.where(np.isnan(values), bits >> 23 << 23, (bits + 0x10000) >> 17 << 17)
    return rounded.view(np.float32)


def _device_magnitudes(bits, width):
    bits = bits & 0x7FFF0000
    shared, aligned = _align(bits)
    return shared, np.minimum((aligned + 2**16) >> 17, 127) >> (7 - width)


def encode(values, dtype, rounding="host"):
    """The exponent of each group of float32 values, and the code of each value."""
    width = BLOCK_FLOATS[dtype]
    if rounding == "device" and dtype == "bfloat4_b":
        values = round_to_7_bits(values)
    bits = values.view(np.uint32).astype(np.int64)
    quantise = _host_magnitudes if rounding == "host" else _device_magnitudes
    shared, magnitudes = quantise(bits, width)
    codes = np.where(magnitudes == 0, 0, bits >> 31 << width | magnitudes)
    return shared.astype(np.uint8), codes.astype(np.uint8)


def decode(exponents, codes, dtype, rounding="host"):
    width = BLOCK_FLOATS[dtype]
    codes = codes.astype(np.int64)
    sign = codes >> width << 31
    magnitudes = codes & 2**width - 1
    leading_zeros = width - np.frexp(magnitudes)[1]
    exponents = exponents.astype(np.int64)[:, None] - leading_zeros
    fractions = (magnitudes << (leading_zeros + 1) & 2**width - 1) << (23 - width)
    if rounding == "device":
        exponents %= 256
    bits = np.where(exponents < 0, 0, sign | exponents << 23 | fractions)
    zero = sign if rounding == "host" else np.where(sign, 0xFF800000, 0)
    return np.where(magnitudes == 0, zero, bits).astype(np.uint32).view(np.float32)
