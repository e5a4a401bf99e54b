"""Dumps and .tensorbin files from tt-mlir's history. README.md says how to run these."""

import os
from pathlib import Path

import ml_dtypes
import numpy as np
import pytest

import model


@pytest.fixture
def data():
    if not os.environ.get("TT_MLIR_DATA"):
        pytest.skip("needs tt-mlir's files: run `make outside-data TT_MLIR_DATA=DIR`")
    return Path(os.environ["TT_MLIR_DATA"])


@pytest.fixture
def unpack(tilewright, tmp_path):
    def run(path, *options):
        tilewright("unpack", path, "-o", tmp_path / "x.npy", *options)
        return np.load(tmp_path / "x.npy")

    return run


def payload(path):
    content = path.read_bytes()
    return content[8 + int.from_bytes(content[:8], "little") :]


@pytest.mark.parametrize(
    ("name", "types", "sharded", "inconsistent"),
    [
        ("g1_override_reshard_edges", 2, 0, 0),
        ("g2_llama_attention", 29, 0, 9),
        ("g5_vovnet_sharded", 208, 33, 1),
        ("g6_falcon3_7b_one_layer", 57, 3, 0),
        ("g6_dram_sharded", 14, 7, 0),
        ("g6_nd_layout", 1, 1, 0),
    ],
)
def test_whole_files(tilewright, data, name, types, sharded, inconsistent):
    path = data / "mlir" / "files" / f"{name}.mlir"
    report = tilewright.json("mlir", path)
    listed = report["types"]
    assert len(listed) == types
    assert sum(t["memory_layout"] in ("height", "width", "block") for t in listed) == sharded
    assert sum(t["consistent"] is False for t in listed) == inconsistent
    assert report["generations"][0] <= int(name[1]) <= report["generations"][1]
    assert tilewright("mlir", path, "--check").stdout == ""


@pytest.mark.parametrize(
    ("name", "dtype", "shape"),
    [("float32_tile_10x10", "float32", [10, 10]), ("bfloat16_tile_32x32", "bfloat16", [32, 32])],
)
def test_real_files(tilewright, data, unpack, name, dtype, shape):
    path = data / "tensorbin" / f"{name}.tensorbin"
    spec = {"shape": shape, "dtype": dtype, "layout": "tile"}
    assert tilewright.json("inspect", path).items() >= (spec | {"mesh": None}).items()
    expected = model.unpack(np.frombuffer(payload(path), np.uint8), spec)
    np.testing.assert_array_equal(unpack(path), expected.astype(np.float32))


@pytest.mark.parametrize(
    ("name", "shape"),
    [("mesh_1x2_one_offset", [64, 1, 3, 3]), ("mesh_1x2_two_pieces", [4, 3, 224, 224])],
)
def test_real_meshes(tilewright, data, unpack, name, shape):
    path = data / "tensorbin" / f"{name}.tensorbin"
    report = tilewright.json("inspect", path)
    assert report["shape"] == shape
    assert report["mesh"] == {"shape": [1, 2], "distribution": [2], "dims": [0], "devices": [0, 1]}
    stored = np.frombuffer(payload(path), ml_dtypes.bfloat16).astype(np.float32).reshape(-1, *shape)
    np.testing.assert_array_equal(unpack(path), np.concatenate([stored[0], stored[-1]]))
    np.testing.assert_array_equal(unpack(path, "--device", 1), stored[-1])
