"""Steps that change values, and loops in a concat, against NumPy.

The rounding is PyTorch's on a CPU, which tests/conformance/test_arithmetic.py confirms: a constant
that is added is first rounded to the tensor's dtype, and a factor or a divisor stays float32.
"""

import ml_dtypes
import numpy as np
import pytest
from caches import file_name, packed, write_recipe

BF16 = np.dtype(ml_dtypes.bfloat16)
DTYPES = {"bfloat16": BF16, "float16": np.dtype(np.float16), "float32": np.dtype(np.float32)}


@pytest.fixture
def convert(tilewright, write_checkpoint, tmp_path):
    def run(tensors, *steps, status=0, config=None, dtype="float32", **more):
        rule = {"tensor": next(iter(tensors)), "name": "w", "steps": steps} | more
        recipe = write_recipe(tmp_path, rule | {"dtype": dtype, "layout": "row_major"})
        source = write_checkpoint(tmp_path / "m", tensors, config)
        flags = "-o", tmp_path / "out", "--recipe", recipe
        done = tilewright("convert", source, *flags, status=status)
        if status:
            return done.stderr
        data = packed(tmp_path / "out" / file_name("w", dtype, "row_major"))
        return np.frombuffer(data, DTYPES[dtype])

    return run


def apply(values, step):
    [(name, constant)] = step.items()
    if name == "cast":
        return values.astype(np.float32).astype(DTYPES[constant])
    operand = np.float32(constant)
    if name == "add":
        operand = operand.astype(values.dtype).astype(np.float32)
    operation = {"add": np.add, "multiply": np.multiply, "divide": np.divide}[name]
    return operation(values.astype(np.float32), operand).astype(values.dtype)


def assert_same(found, expected):
    expected = expected.astype(np.float32).ravel()
    np.testing.assert_array_equal(found, expected)
    np.testing.assert_array_equal(np.signbit(found), np.signbit(expected) & ~np.isnan(expected))


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize(
    "steps",
    [
        [{"add": 1}],
        [{"add": -0.1}],
        [{"multiply": 3.3}],
        [{"divide": 0.17}],
        [{"cast": "float32"}, {"add": 257}, {"cast": "float16"}, {"multiply": -0.7}],
    ],
    ids=str,
)
def test_every_16_bit_value(convert, dtype, steps):
    bits = np.arange(1 << 16, dtype=np.uint16).reshape(128, 512)
    values = bits.view(BF16).astype(np.float32) if dtype == "float32" else bits.view(DTYPES[dtype])
    expected = values
    for step in steps:
        expected = apply(expected, step)
    assert_same(convert({"x": values}, *steps, {"transpose": [0, 1]}), expected.T)


def test_each_part_keeps_its_own_arithmetic(convert):
    rng = np.random.default_rng(0)
    a = rng.standard_normal((5, 7)).astype(BF16)
    b = rng.standard_normal((9, 4)).astype(np.float32)
    steps = [{"transpose": [0, 1]}, {"slice": {"dim": 1, "begin": 2}}, {"multiply": 3}]
    joined = {"concat": {"dim": 0, "with": [{"tensor": "b", "steps": steps}]}}
    pad = {"pad": {"dim": 1, "size": 8}}
    found = convert({"a": a, "b": b}, {"add": "size(0) - 4"}, joined, pad, {"divide": 7})
    whole = np.concatenate([apply(a, {"add": 1}).astype(np.float32), b.T[:, 2:] * np.float32(3)])
    assert_same(found, np.pad(whole, ((0, 0), (0, 1))) / np.float32(7))


def test_arithmetic_follows_decoding(convert):
    codes = np.random.default_rng(0).integers(-128, 128, (3, 5000), dtype=np.int8)
    scales = np.array([[0.3], [0.01], [7]], np.float32)
    found = convert({"m.weight": codes, "m.weight_scale": scales}, {"add": 1})
    assert_same(found, apply((codes * scales).astype(BF16), {"add": 1}))


@pytest.mark.parametrize(
    ("dtype", "steps", "words"),
    [
        (np.float32, [{"pad": {"dim": 0, "size": 9}}, {"add": 1}], "pad afterwards"),
        (np.float32, [{"pad": {"dim": 0, "size": 9}}, {"multiply": -1}], "pad afterwards"),
        (np.float32, [{"divide": 0}], "divisor"),
        (np.float32, [{"multiply": 1e300}], "finite"),
        (np.float32, [{"add": 1}] * 7, "at most 6"),
        (np.float32, [{"cast": "int32"}], "not to int32"),
        (np.float32, [{"add": {"x": 1}}], "the constant"),
        (np.int32, [{"add": 1}], "int32"),
        (np.float64, [{"cast": "float32"}], "float64"),
    ],
    ids=str,
)
def test_what_cannot_be_exact_is_refused(convert, dtype, steps, words):
    assert words in convert({"x": np.ones(8, dtype)}, *steps, status=1)


def test_1024_experts_fused_for_8_devices(convert):
    rng = np.random.default_rng(0)
    gate, up = rng.standard_normal((2, 1024, 16, 6)).astype(BF16)
    tensors = {f"e{i}.gate": gate[i] for i in range(1024)} | {
        f"e{i}.up": up[i] for i in range(1024)
    }

    def fused(expert):
        with_up = {"concat": {"dim": 0, "groups": 8, "with": [{"tensor": f"e{expert}.up"}]}}
        return [with_up, {"transpose": [0, 1]}, {"reshape": [1, 6, 32]}]

    rest = {"for_each": {"i": "config.n - 1"}, "tensor": "e{i + 1}.gate", "steps": fused("{i + 1}")}
    stack = {"concat": {"dim": 0, "with": [rest]}}
    found = convert(tensors, *fused(0), stack, config={"n": 1024})
    by_device = np.concatenate([gate.reshape(1024, 8, 2, 6), up.reshape(1024, 8, 2, 6)], 2)
    assert_same(found, by_device.reshape(1024, 32, 6).transpose(0, 2, 1))


def test_joined_dtypes_are_promoted(tilewright, write_checkpoint, tmp_path):
    tensors = {"a": np.full((1, 2), 3, np.int32), "b": np.full((1, 2), 0.75, np.float32)}
    rule = {"tensor": "a", "steps": [{"concat": {"dim": 0, "with": [{"tensor": "b"}]}}]}
    recipe = write_recipe(tmp_path, rule | {"layout": "row_major"})
    source = write_checkpoint(tmp_path / "m", tensors)
    tilewright("convert", source, "-o", tmp_path, "--recipe", recipe)
    found = np.frombuffer(packed(tmp_path / file_name("a", "bfloat16", "row_major")), BF16)
    assert found.tolist() == [3, 3, 0.75, 0.75]
