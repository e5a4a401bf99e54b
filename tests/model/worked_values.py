"""Worked conversions, taken from documentation and from runs of TT-NN rather than from any code.

Each row is a source dtype, a target dtype, an input, and the host's and the device's results.
Hexadecimal strings are bit patterns.
"""

import numpy as np

from .rounding import numpy_dtype

CASTS = [
    ("int32", "bfloat16", 257, "4380", "4381"),
    ("int32", "bfloat16", 259, "4382", "4382"),
    ("int32", "bfloat16", 511, "4400", "4400"),
    ("int32", "bfloat16", -1, "BF80", "BF80"),
    ("int32", "bfloat16", -257, "C380", "C381"),
    ("int32", "bfloat16", 32768, "4700", "4700"),
    ("int32", "bfloat16", 33685503, "4C00", "4C01"),
    ("int32", "bfloat16", 2**31 - 1, "4F00", "4F00"),
    ("int32", "bfloat16", -(2**31), "CF00", "CF00"),
    ("int32", "float32", 16777217, "4B800000", "4B800000"),
    ("int32", "float32", 16777219, "4B800002", "4B800002"),
    ("uint32", "float32", 0x81000081, "4F010001", "4F010001"),
    ("uint32", "float32", 4294967106, 4294967040, 4294967040),
    ("uint32", "bfloat16", 0xBF7FFFFF, "4F40", "4F40"),
    ("bfloat16", "float32", "7FC0", "7FC00000", "7F800000"),
    ("bfloat16", "float32", "8000", "80000000", "00000000"),
    ("float32", "bfloat16", "007F8000", "0080", "0080"),
    ("float32", "bfloat16", "7FFF8000", "7FC0", "0000"),
    ("float32", "uint8", 300.75, 255, 44),
    ("float32", "uint8", -1.5, 0, 255),
    ("int32", "uint32", -1, 2**32 - 1, 2**32 - 1),
    ("uint16", "bfloat16", 65535, "4780", "4780"),
    ("float32", "bfloat16", 128.5, "4300", "4300"),
    ("float32", "bfloat16", 129.5, "4302", "4302"),
    ("float32", "bfloat16", "7F7FFFFF", "7F80", "7F80"),
    ("float32", "bfloat16", "7FC00000", "7FC0", "7F80"),
    ("float32", "bfloat16", "80000000", "8000", "0000"),
    ("float32", "bfloat16", "00400000", "0040", "0000"),
    ("float32", "int32", 2.75, 2, 2),
    ("float32", "int32", -2.75, -2, -2),
    ("float32", "int32", 3e9, 2**31 - 1, 2**31 - 1),
    ("float32", "int32", -3e9, -(2**31), -(2**31)),
    ("float32", "int32", "7FC00000", 0, 2**31 - 1),
    ("float32", "uint32", -1, 0, 0),
    ("float32", "uint32", 3e9, 3000000000, 3000000000),
    ("float32", "uint32", 5e9, 2**32 - 1, 2**32 - 1),
    ("float32", "uint16", 0.5, 0, 1),
    ("float32", "uint16", 2.5, 2, 3),
    ("float32", "uint16", 2.75, 2, 3),
    ("float32", "uint16", -1, 0, 0),
    ("float32", "uint16", 70000, 65535, 65535),
    ("int32", "uint16", 70000, 4464, 65535),
    ("int32", "uint16", -1, 65535, 0),
]

# The same for one group of float32 values: the target, the group, and the two results.
GROUPS = [
    ("bfloat8_b", [1.0078125], [1.0], [1.015625]),
    ("bfloat8_b", [64.5, 65.5], [64, 66], [65, 66]),
    ("bfloat8_b", [7.9999], [7.9375], [7.9375]),
    ("bfloat4_b", [1, 0.4375, 0.375], [1, 0.5, 0.5], [1, 0.25, 0.25]),
    ("bfloat4_b", [1.375, 1.6875, 1.2421875], [1.5, 1.75, 1.25], [1.25, 1.5, 1.25]),
]


def element(value, dtype):
    """An array of one entry from CASTS."""
    if isinstance(value, str):
        return np.frombuffer(bytes.fromhex(value)[::-1], numpy_dtype(dtype))
    return np.array([value], numpy_dtype(dtype))
