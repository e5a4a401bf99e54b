"""A NumPy model of FP8 times its scales, which shares no code with the library.

It judges the shapes of scale that no library decodes on a CPU, and each `fp8_product`.
tests/quantisers holds it to the libraries on all the other FP8 flavours.
"""

import numpy as np

from .draws import BF16, E8M0, F16, F32, U8
from .flavours import grid


def fp8_product(flavour, parts, product):
    """The weight as float32. `product` is a value of the recipes' `fp8_product`."""
    codes, scales = parts.values()
    if product == "library":
        product = "bfloat16_scale" if flavour.judge == "modelopt_fp8" else "bfloat16"
        if flavour.judge == "compressed_tensors" and scales.dtype in (F16, F32):
            product = scales.dtype.name
    if scales.dtype in (U8, E8M0):
        scales, product = np.ldexp(1.0, scales.view(U8).astype(int) - 127), "bfloat16"

    with np.errstate(over="ignore", invalid="ignore"):
        scales = scales.astype(F32)
        if product == "bfloat16_scale":
            scales, product = scales.astype(BF16).astype(F32), "bfloat16"
        if scales.size > 1:
            scales = scales.reshape(grid(codes.shape, flavour.block))
            for axis, side in zip((-2, -1), flavour.block, strict=True):
                if side:
                    scales = scales.take(np.arange(codes.shape[axis]) // side, axis)
        return (codes.astype(F32) * scales).astype(product).astype(F32)
