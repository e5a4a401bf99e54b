"""Device rounding, against what TT-NN's kernels gave on a simulator."""

import hashlib
import json

import numpy as np
import pytest
from checking import values_of

import model
import tilewright as tw
from model.block_floats import round_to_7_bits

SIMULATED = [dtype for dtype in model.DTYPES if dtype != "int8"]
DEVICE = {"rounding": "device"}


@pytest.fixture(scope="module")
def folder(golden):
    return golden.parent / "device"


@pytest.mark.parametrize("source", SIMULATED)
def test_typecast(folder, source):
    """The model is held to the recording too, since other tests take its word."""
    data = np.load(folder / "cast_inputs.npz")[source]
    digests = json.loads((folder / "cast_outputs.json").read_text())
    tile_bytes = tw.explain(tw.TensorSpec([32, 32], source))["page_bytes"]
    tensor = tw.Tensor(data, tw.TensorSpec([32 * data.size // tile_bytes, 32], source))
    values = values_of(tensor, "device")
    for target in sorted(set(SIMULATED) - {source}):
        modelled = model.pack(values, {"dtype": target}, "device", source)
        assert hashlib.sha256(modelled).hexdigest() == digests[f"{source}-{target}"], target
        wrong = np.flatnonzero(tw.typecast(tensor, target, **DEVICE).data != modelled)
        assert wrong.size == 0, f"to {target}: {wrong.size} wrong bytes from {wrong[0]}"


def test_other_operations(folder):
    recorded = np.load(folder / "other_casts.npz")
    calls = [name.removesuffix(" in") for name in recorded if name.endswith(" in")]
    assert len(calls) == 8
    for call in calls:
        dtype, code = call.split(" ", 1)
        shape = [40, 64] if "padding" in code else [64, 64]
        layout = "row_major" if code.startswith("tilize") else "tile"
        x = tw.Tensor(recorded[f"{call} in"], tw.TensorSpec(shape, dtype, layout))
        result = eval(f"{code[:-1]}, rounding='device')", vars(tw) | {"x": x})
        assert result.data.tobytes() == recorded[f"{call} out"].tobytes(), call


@pytest.mark.parametrize("source", ["float32", "bfloat16"])
def test_which_operations_round_to_7_bits_first(source):
    """On any bits. Each operation goes with the recorded one whose kernel it shares."""
    bits = np.random.default_rng(0).integers(2**32, size=(64, 512), dtype=np.uint32)
    bits[::2] = bits[::2] & 0x81FFFFFF | 0x3E000000  # Groups with close exponents.
    values = model.convert(bits.view(np.float32), source)
    floats = model.convert(values, "bfloat8_b", "device")
    once = model.pack(floats, {"dtype": "bfloat8_b"}, "device").tobytes()
    twice = model.pack(round_to_7_bits(floats), {"dtype": "bfloat8_b"}, "device").tobytes()
    assert once != twice

    def made(operation, layout, *arguments, **options):
        fields = {"dtype": source, "layout": layout}
        x = tw.Tensor(model.pack(values, fields), tw.TensorSpec(values.shape, source, layout))
        return operation(x, *arguments, dtype="bfloat8_b", **options).data.tobytes()

    tilized = twice if source == "float32" else once
    assert made(tw.tilize, "row_major", **DEVICE) == tilized
    assert made(tw.tilize_with_val_padding, "row_major", [64, 512], 0, **DEVICE) == tilized
    assert made(tw.to_layout, "row_major", tw.TILE_LAYOUT, **DEVICE) == tilized
    assert made(tw.to_memory_config, "tile", tw.L1_MEMORY_CONFIG, **DEVICE) == twice
    on_host = model.pack(values, {"dtype": "bfloat8_b"}).tobytes()
    assert made(tw.to_memory_config, "tile", tw.L1_MEMORY_CONFIG) == on_host


@pytest.mark.parametrize("pad_value", [0, 0.1])
def test_block_floats_that_keep_their_dtype_are_not_rounded(pad_value):
    """A pad value that bfloat16 lacks takes the values through float32."""
    data = np.random.default_rng(0).integers(256, size=64 * 1088, dtype=np.uint8)
    x = tw.Tensor(data, tw.TensorSpec([64 * 32, 32], "bfloat8_b"))
    result = tw.pad(x, [(1, 0), (0, 0)], pad_value, **DEVICE)
    assert values_of(result)[1:].tobytes() == values_of(x).tobytes()
