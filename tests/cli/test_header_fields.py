"""Each field of a header survives a round trip, or the file is reported."""

import shutil

import numpy as np
import pytest
from tensorbin_files import encode, shard, topology, uint8_rows

PAIR = [(0, 0), (0, 1)]
HALVES = np.split(np.arange(32).reshape(4, 8), 2, axis=1)


@pytest.fixture
def recorded(golden):
    return lambda name: golden.parent / "headers" / f"{name}.tensorbin"


@pytest.mark.parametrize("name", ["per_core", "range_lockstep", "range_lockstep_nd"])
def test_an_allocation_flag_survives(tilewright, recorded, tmp_path, name):
    values, copy = tmp_path / "x.npy", tmp_path / "x.tensorbin"
    spec = tilewright.json("inspect", recorded(name))
    assert spec["memory"][name.removesuffix("_nd") + "_allocation"] is True
    assert "caveat" not in spec
    tilewright("unpack", recorded(name), "-o", values)
    for given in spec, recorded(name):
        tilewright("pack", values, "--spec", given, "-o", copy)
        assert tilewright.json("inspect", copy)["memory"] == spec["memory"]
        assert name.endswith("_nd") or copy.read_bytes() == recorded(name).read_bytes()


@pytest.mark.parametrize(
    ("name", "words"), [("per_core", "per-core"), ("range_lockstep", "range lockstep")]
)
def test_explain_shows_an_allocation_flag(tilewright, recorded, name, words):
    assert f"in L1, {words} allocation" in tilewright("explain", recorded(name)).stdout
    report = tilewright.json("explain", recorded(name))
    assert report["ttnn"].endswith(f")  # Then call its experimental_set_{name}_allocation(True).")
    assert f"the flag {name}_allocation" in report["mlir_losses"]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"buffer": "dram"}, "needs height, width or block sharding in L1"),
        ({"layout": "nd"}, "needs height, width or block sharding in L1"),
        ({"range_lockstep_allocation": True}, "exclude each other"),
    ],
)
def test_flags_that_ttnn_refuses(tilewright, recorded, change, message):
    spec = tilewright.json("inspect", recorded("per_core"))
    spec["memory"] |= change
    assert message in tilewright.refuses("explain", spec)


def test_a_topology_that_a_reshape_left_behind(tilewright, recorded, tmp_path):
    path, output = recorded("flattened"), tmp_path / "x.npy"
    report = tilewright.json("inspect", path)
    assert report["shape"] == [4, 4]
    assert "splits dim 3, but the tensor has rank 2" in report["caveat"]
    assert "one device at a time" in tilewright.refuses("unpack", path, "-o", output)
    for device, half in enumerate(HALVES):
        tilewright("unpack", path, "-o", output, "--device", device)
        np.testing.assert_array_equal(np.load(output), half)
    shutil.copy(path, tmp_path)
    assert "not fully understood" in tilewright("verify", tmp_path).stderr


def test_a_tensor_that_was_unsqueezed_after_its_split(tilewright, recorded, tmp_path):
    assert "unsqueeze_to_4D" in tilewright("inspect", recorded("unsqueezed")).stdout
    tilewright("unpack", recorded("unsqueezed"), "-o", tmp_path / "x.npy", "--device", 1)
    np.testing.assert_array_equal(np.load(tmp_path / "x.npy"), HALVES[1][None, None])


@pytest.mark.parametrize(
    ("slots", "table"),
    [
        ((5,), "Tensor"),
        ((0, 2), "TensorSpec"),
        ((0, 1, 5), "TensorLayout"),
        ((0, 1, 2, 0), "RowMajorPageConfig"),
        ((0, 1, 3, 7), "MemoryConfig"),
        ((1, 1), "MeshShape"),
        ((2, 1, 3), "TensorShard"),
        ((3, 9), "TensorTopology"),
        ((3, 1, 0, 2), "MeshMapperPlacement"),
        ((3, 2, 1, 1), "MeshCoordinate"),
    ],
)
def test_an_unknown_field_is_reported(tilewright, tmp_path, slots, table):
    root = uint8_rows([3], [1, 2], [shard(0, 3, PAIR[0]), shard(3, 3, PAIR[1])])
    root = node = root | {3: topology([2], [0], PAIR)}
    for slot in slots[:-1]:
        node = node[slot]
    node[slots[-1]] = ("B", 1)
    path, values = tmp_path / "x.tensorbin", tmp_path / "x.npy"
    path.write_bytes(encode(root, b"abcdef"))
    words = f"its {table} has the unknown field {slots[-1]}"
    assert words in tilewright.json("inspect", path)["caveat"]
    assert words in tilewright("inspect", tmp_path).stdout
    assert words in tilewright("verify", tmp_path).stderr
    assert words in tilewright("unpack", path, "-o", values).stderr
    assert words in tilewright("pack", values, "--spec", path, "-o", path).stderr
