"""Every data case that TT-NN produced, through pack, inspect and unpack."""

import json
import platform

import numpy as np
import pytest
from safetensors.numpy import load_file
from tensorbin_files import data_of

import model

VECTOR_SETS = ["neon"] if platform.machine() in ("aarch64", "arm64") else ["avx2", "avx512"]


@pytest.fixture(scope="module")
def cases(golden):
    return [json.loads(line) for line in (golden / "cases.jsonl").read_text().splitlines()]


@pytest.mark.parametrize("isa", ["scalar", *VECTOR_SETS])
def test_golden_cases(tilewright, golden, cases, tmp_path, isa):
    packed, decoded = (load_file(golden / f"{name}.safetensors") for name in ("packed", "decoded"))
    env = {"TILEWRIGHT_ISA": isa}
    file, values = tmp_path / "x.tensorbin", tmp_path / "x.safetensors"
    assert len(cases) == 242
    for i, case in enumerate(cases):
        name = case["id"]
        source = [golden / "inputs.safetensors", "--tensor", name, "--threads", 1 + i % 3]
        report = tilewright.json("pack", *source, "--spec", case, "-o", file, env=env)
        assert data_of(file) == packed[name].tobytes(), name
        for key in ("shape", "dtype", "layout", "memory"):
            assert report[key] == case[key], name
        assert {key: report[key] for key in case["expect"]} == case["expect"], name

        tilewright("unpack", file, "-o", values, env=env)
        expected = decoded[name] if name in decoded else model.unpack(packed[name], case)
        actual = load_file(values)["tensor"]
        assert (actual.dtype, list(actual.shape)) == (expected.dtype, case["shape"]), name
        assert actual.tobytes() == np.asarray(expected).tobytes(), name


def test_what_inspect_prints_packs_the_same_file(tilewright, golden, cases, tmp_path):
    first, second = tmp_path / "first.tensorbin", tmp_path / "second.tensorbin"
    for case in cases[::3]:
        source = [golden / "inputs.safetensors", "--tensor", case["id"]]
        tilewright("pack", *source, "--spec", case, "-o", first)
        spec = tilewright.json("inspect", first) | {"pad_value": case["pad_value"]}
        tilewright("pack", *source, "--spec", spec, "-o", second)
        assert first.read_bytes() == second.read_bytes(), case["id"]
