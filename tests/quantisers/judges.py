"""What the real libraries decode a stored weight to. Each judge takes a flavour and its parts."""

import ml_dtypes
import numpy as np
import torch
from compressed_tensors.compressors import BaseCompressor
from compressed_tensors.quantization import QuantizationScheme
from modelopt.torch.quantization.qtensor import FP8QTensor, MXFP4QTensor, MXFP8QTensor, NVFP4QTensor
from transformers.integrations.finegrained_fp8 import Fp8Dequantize
from transformers.integrations.mxfp4 import convert_moe_packed_tensors

from quantised import fp8_product


def to_torch(array):
    content = torch.frombuffer(bytearray(array.tobytes()), dtype=torch.uint8)
    return content.view(getattr(torch, array.dtype.name)).reshape(array.shape)


def to_bfloat16(tensor):
    """As a NumPy array, rounded as a model that is loaded in bfloat16 rounds it."""
    bits = tensor.detach().to(torch.bfloat16).contiguous().view(torch.int16)
    return bits.numpy().view(ml_dtypes.bfloat16)


def gpt_oss(flavour, parts):
    return convert_moe_packed_tensors(*parts.values())


def openai(flavour, parts):
    """OpenAI's own loader is not run. Its layout is that of transformers, less the transpose."""
    return gpt_oss(flavour, parts).transpose(1, 2)


def transformers(flavour, parts):
    return Fp8Dequantize(None)._dequantize_one(*parts.values(), torch.bfloat16)


def compressed_tensors(flavour, parts):
    compressor = BaseCompressor.get_value_from_registry(flavour.config["format"])
    scheme = QuantizationScheme(**flavour.config["config_groups"]["group_0"])
    state = {suffix.removeprefix("."): part for suffix, part in parts.items()}
    return compressor.decompress(state, scheme)["weight"]


def modelopt_nvfp4(flavour, parts):
    codes, scales, global_scale = parts.values()
    tensor = NVFP4QTensor((*codes.shape[:-1], 2 * codes.shape[-1]), torch.bfloat16, codes)
    return tensor.dequantize(scale=scales, double_scale=global_scale, block_sizes={-1: 16})


def modelopt_mxfp4(flavour, parts):
    codes, scales = parts.values()
    tensor = MXFP4QTensor((codes.shape[0], 2 * codes.shape[1]), torch.bfloat16, codes)
    return tensor.dequantize(scale=scales.reshape(-1, 1), block_sizes={-1: 32})


def modelopt_mxfp8(flavour, parts):
    codes, scales = parts.values()
    return MXFP8QTensor(codes.shape, torch.bfloat16, codes).dequantize(scale=scales)


def modelopt_fp8(flavour, parts):
    codes, scales = parts.values()
    tensor = FP8QTensor(codes.shape, torch.bfloat16, codes)
    if scales.ndim == 4:
        return tensor.dequantize(scale=scales[:, 0, :, 0], block_sizes={-1: 128, -2: 128})
    return tensor.dequantize(scale=scales.reshape(-1, 1))


LIBRARIES = {
    judge.__name__: judge
    for judge in [
        *(gpt_oss, openai, transformers, compressed_tensors),
        *(modelopt_nvfp4, modelopt_mxfp4, modelopt_mxfp8, modelopt_fp8),
    ]
}


def decode(flavour, parts):
    """The weight in bfloat16, from the flavour's library, or from the model if it has none."""
    if flavour.judge == "model":
        return fp8_product(flavour, parts, "library").astype(ml_dtypes.bfloat16)
    tensors = {suffix: to_torch(part) for suffix, part in parts.items()}
    return to_bfloat16(LIBRARIES[flavour.judge](flavour, tensors))


def assert_same_bits(actual, expected, name):
    """Any NaN equals any other."""
    assert (actual.dtype, actual.shape) == (expected.dtype, expected.shape), name
    differs = actual.view(f"u{actual.itemsize}") != expected.view(f"u{actual.itemsize}")
    ours, theirs = actual[differs].astype(np.float64), expected[differs].astype(np.float64)
    wrong = np.flatnonzero(~(np.isnan(ours) & np.isnan(theirs)))
    assert not wrong.size, (
        f"{name}: {wrong.size} of {actual.size} differ. At {np.argwhere(differs)[wrong[0]]}, "
        f"{ours[wrong[0]]!r} should be {theirs[wrong[0]]!r}"
    )
