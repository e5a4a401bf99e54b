"""The model itself is judged by the bytes and specs that the real TT-NN produced."""

import json
from pathlib import Path

import numpy as np
import pytest
from safetensors.numpy import load_file

import model
from model.worked_values import CASTS, GROUPS, element

GOLDEN = Path(__file__).parents[1] / "golden" / "layout"


def golden_lines(name):
    return [json.loads(line) for line in (GOLDEN / name).read_text().splitlines()]


def test_golden_bytes_and_values():
    inputs, packed, decoded = (
        load_file(GOLDEN / f"{name}.safetensors") for name in ("inputs", "packed", "decoded")
    )
    cases = golden_lines("cases.jsonl")
    assert len(cases) == 242
    for case in cases:
        name = case["id"]
        assert model.pack(inputs[name], case).tobytes() == packed[name].tobytes(), name
        is_block_float = case["dtype"] in model.BLOCK_FLOATS
        values = decoded[name] if is_block_float else model.convert(inputs[name], case["dtype"])
        assert model.unpack(packed[name], case).tobytes() == values.tobytes(), name


def test_golden_geometry():
    specs = [spec for spec in golden_lines("specs.jsonl") if "error" not in spec["expect"]]
    small = [spec for spec in specs if max(spec["expect"]["logical_2d_shape"]) < 2**20]
    assert len(small) > 150
    for spec in small:
        found = model.geometry(spec)
        for key in {"alignment", "padded_shape", "physical_shape"} - {*spec.get("only_0_59", [])}:
            assert getattr(found, key) == spec["expect"][key], (spec["id"], key)


@pytest.mark.parametrize("rounding", ["host", "device"])
def test_worked_values(rounding):
    for source, target, value, host, device in CASTS:
        found = model.convert(element(value, source), target, rounding)
        expected = element(host if rounding == "host" else device, target)
        assert found.tobytes() == expected.tobytes(), (source, target, value)
    for target, group, host, device in GROUPS:
        spec = {"shape": [len(group)], "dtype": target}
        found = model.unpack(model.pack(np.float32(group), spec, rounding), spec)
        assert found.tolist() == (host if rounding == "host" else device)
