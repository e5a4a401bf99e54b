"""Every pair of dtypes, in both roundings."""

import itertools

import numpy as np
import pytest
from checking import as_spec, make_tensor, values_of

import model
import tilewright as tw
from model.worked_values import CASTS, GROUPS, element

PAIRS = list(itertools.product(model.DTYPES, model.DTYPES))


def every_code_and_exponent(dtype):
    """256 tiles, one for each exponent, with every code in each."""
    codes = np.resize(np.arange(256, dtype=np.uint8), (256, 1024 if dtype == "bfloat8_b" else 512))
    exponents = np.arange(256, dtype=np.uint8).repeat(64).reshape(256, 64)
    return np.hstack([exponents, codes]).reshape(-1)


def every_16_bit_pattern(rng):
    """In order, so that a block float's group has close values, and shuffled."""
    patterns = np.arange(2**16, dtype=np.uint16)
    return np.concatenate([patterns, *(rng.permutation(patterns) for _ in range(3))])


def telling_32_bit_patterns(rng):
    """Each top half with low halves around a tie, and integers of every length."""
    top = np.arange(2**16, dtype=np.uint32) << 16
    low = rng.choice(np.uint32([0, 1, 0x7FFF, 0x8001, 0xFFFF, 0x80, 0x81, 0x40]), 2**16)
    integers = model.random_values(rng, 2**16 - 4096, "int32").view(np.uint32)
    small = np.arange(-2048, 2048, dtype=np.int32).view(np.uint32)
    return np.concatenate([top, top | 0x8000, top | low, integers, small])


def sample(dtype):
    rng = np.random.default_rng(0)
    if dtype in model.BLOCK_FLOATS:
        return every_code_and_exponent(dtype)
    size = model.numpy_dtype(dtype).itemsize
    patterns = telling_32_bit_patterns(rng) if size == 4 else every_16_bit_pattern(rng)
    return (patterns.astype(np.uint8) if size == 1 else patterns).view(np.uint8)


@pytest.mark.parametrize("source", model.DTYPES)
@pytest.mark.parametrize("rounding", ["host", "device"])
def test_every_pair_on_all_narrow_inputs(source, rounding):
    fields = {"shape": [512, 512], "dtype": source}
    tensor = tw.Tensor(sample(source), as_spec(fields))
    values = values_of(tensor, rounding)
    for target in model.DTYPES:
        if rounding == "host" or model.device_casts(source, target):
            result = tw.typecast(tensor, target, rounding=rounding)
            expected = model.pack(values, {"dtype": target}, rounding, source)
            wrong = np.flatnonzero(result.data != (tensor.data if source == target else expected))
            assert wrong.size == 0, f"to {target}: {wrong.size} wrong bytes from {wrong[0]}"


@pytest.mark.parametrize("rounding", ["host", "device"])
def test_worked_values(rounding):
    for source, target, value, host, device in CASTS:
        tensor = make_tensor(element(value, source), {"dtype": source})
        found = values_of(tw.typecast(tensor, source, target, rounding=rounding))
        expected = element(host if rounding == "host" else device, target)
        assert found.tobytes() == expected.tobytes(), (source, target, value)
    for target, group, host, device in GROUPS:
        tensor = make_tensor(np.float32(group), {"dtype": "float32"})
        found = values_of(tw.typecast(tensor, target, rounding=rounding))
        assert found.tolist() == (host if rounding == "host" else device)


def test_the_pairs_of_each_architecture():
    for source, target in PAIRS:
        expected = model.device_casts(source, target)
        assert tw.has_device_typecast(source, target) == expected
        assert tw.has_device_typecast(source, target, tw.Arch.BLACKHOLE) == expected
        assert not tw.has_device_typecast(source, target, "grayskull")
        if not expected:
            with pytest.raises(tw.Error, match=f"no typecast from {source} to {target}"):
                tw.typecast(tw.TensorSpec([1], source), target, rounding="device")


def test_grayskull_has_only_host_rounding():
    tensor = make_tensor(np.int32([257]), {"dtype": "int32"})
    with pytest.raises(tw.Error, match="Grayskull has no typecast"):
        tw.typecast(tensor, tw.bfloat16, rounding="device", architecture="grayskull")
    assert values_of(tw.typecast(tensor, tw.bfloat16, architecture="grayskull")) == [256]
