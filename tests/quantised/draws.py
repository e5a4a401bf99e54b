"""Codes and scales, either at random or all of them in turn.

The random bits come from SHAKE-128, since NumPy may change its streams and digests are recorded.
"""

import hashlib
import math

import ml_dtypes
import numpy as np

BF16, F16, F32 = np.dtype(ml_dtypes.bfloat16), np.dtype(np.float16), np.dtype(np.float32)
E4M3, E5M2 = np.dtype(ml_dtypes.float8_e4m3fn), np.dtype(ml_dtypes.float8_e5m2)
E8M0 = np.dtype(ml_dtypes.float8_e8m0fnu)
U8, I8, I32 = np.dtype(np.uint8), np.dtype(np.int8), np.dtype(np.int32)


class Random:
    """Finite codes, and scales of the size that real weights have."""

    def __init__(self, seed):
        self.seed, self.draws = seed, 0

    def bits(self, shape, dtype):
        self.draws += 1
        stream = hashlib.shake_128(f"{self.seed} {self.draws}".encode())
        content = stream.digest(math.prod(shape) * np.dtype(dtype).itemsize)
        return np.frombuffer(bytearray(content), dtype).reshape(shape)

    def floats(self, shape, dtype=BF16, exponent=-12, signed=True):
        """Their sizes lie between 2^exponent and 2^(exponent + 8)."""
        bits = self.bits((math.prod(shape),), np.uint32)
        size = (bits & 0x03FFFFFF) + ((127 + exponent) << 23)
        sign = bits & 0x80000000 if signed else 0
        return (size | sign).astype(np.uint32).view(F32).astype(dtype).reshape(shape)

    def codes(self, shape, dtype):
        codes = self.bits(shape, dtype)
        if dtype in (E4M3, E5M2):
            codes.view(U8)[~np.isfinite(codes.astype(F32))] = 0x80
        return codes

    def scales(self, shape, dtype, signed=False):
        if dtype in (U8, E8M0):
            return np.asarray(115 + self.bits(shape, U8) % 8, U8).view(dtype)
        if dtype == E4M3:
            return np.asarray(self.bits(shape, U8) % 127, U8).view(dtype)
        return self.floats(shape, dtype, exponent=-16, signed=signed)

    def global_scale(self, shape, divides):
        return self.floats(shape, F32, exponent=8 if divides else -18, signed=False)


def every_scale(dtype):
    """All that are finite and not negative. Of float32, eight for each exponent."""
    if dtype == F32:
        fractions = [0, 1, 0x8000, 0x18000, 0x8001, 0x2AAAAB, 0x5B6DB7, 0x7FFFFF]
        return np.add.outer(np.arange(255) << 23, fractions).astype(np.uint32).ravel().view(F32)
    count = {U8: 255, E8M0: 255, E4M3: 127, BF16: 0x7F80, F16: 0x7C00}[dtype]
    return np.arange(count, dtype=f"u{dtype.itemsize}").view(dtype)


class Every(Random):
    """Bytes that count up, under each scale in turn. The weight's shape makes them all meet."""

    def __init__(self, seed, global_exponent=0):
        super().__init__(seed)
        self.global_exponent = global_exponent

    def codes(self, shape, dtype):
        content = np.resize(np.arange(256, dtype=U8), math.prod(shape) * dtype.itemsize)
        return content.view(dtype).reshape(shape)

    def scales(self, shape, dtype, signed=False):
        scales = every_scale(dtype)
        return scales.repeat(math.prod(shape) // len(scales)).reshape(shape)

    def global_scale(self, shape, divides):
        exponent = -8 - self.global_exponent if divides else self.global_exponent
        return self.floats(shape, F32, exponent, signed=False)
