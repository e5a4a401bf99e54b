"""Reading .tensorbin files that others wrote: real ones, other revisions, and damaged ones."""

import ml_dtypes
import numpy as np
import pytest
from tensorbin_files import data_of, encode, shard, topology, uint8_rows

import model

PAIR = [(0, 0), (0, 1)]


@pytest.fixture
def file(tmp_path):
    return tmp_path / "x.tensorbin"


@pytest.fixture
def unpack(tilewright, tmp_path):
    def run(path, *options):
        tilewright("unpack", path, "-o", tmp_path / "x.npy", *options)
        return np.load(tmp_path / "x.npy")

    return run


def split_pair():
    root = uint8_rows([3], [1, 2], [shard(0, 3, (0, 0)), shard(3, 3, (0, 1))])
    return root | {3: topology([2], [0], PAIR)}


@pytest.mark.parametrize(("dtype", "code", "side"), [("float32", 1, 10), ("bfloat16", 0, 32)])
def test_tiles_from_before_files_had_a_topology(tilewright, unpack, file, dtype, code, side):
    spec = {"shape": [side, side], "dtype": dtype, "layout": "tile"}
    values = np.arange(side * side, dtype=np.float32).reshape(side, side) % 251
    data = bytes(model.pack(values, spec))
    root = uint8_rows([side, side], [1, 1], [shard(0, len(data), (0, 0))])
    root[0][1] = TILED | {0: ("B", code), 2: {0: {0: ("I", 32), 1: ("I", 32)}}}
    file.write_bytes(encode(root, data))
    assert tilewright.json("inspect", file).items() >= (spec | {"mesh": None}).items()
    np.testing.assert_array_equal(unpack(file), values)


@pytest.mark.parametrize(("name", "stored"), [("one_offset", [0]), ("two_pieces", [0, 1])])
def test_what_ttnn_joined_from_two_shards(tilewright, golden, unpack, name, stored):
    path = golden.parent / "headers" / f"{name}.tensorbin"
    pieces = np.arange(72).reshape(2, 4, 1, 3, 3)[stored]
    assert data_of(path).count(pieces[0].astype(ml_dtypes.bfloat16).tobytes()) == 1
    report = tilewright.json("inspect", path)
    assert report["shape"] == [4, 1, 3, 3]
    assert report["mesh"] == {"shape": [1, 2], "distribution": [2], "dims": [0], "devices": [0, 1]}
    np.testing.assert_array_equal(unpack(path), np.concatenate([pieces[0], pieces[-1]]))
    np.testing.assert_array_equal(unpack(path, "--device", 1), pieces[-1])


def test_an_identifier_a_version_and_unknown_slots(unpack, file):
    root = split_pair() | {4: ("I", 1), 7: ("I", 9)}
    root[0][1][3] = {5: ("B", 0), 9: ("B", 1)}
    file.write_bytes(encode(root, b"abcdef", identifier=b"TTNB"))
    assert unpack(file).tobytes() == b"abcdef"


def test_pieces_in_any_order(unpack, file):
    root = uint8_rows([3], [1, 2], [shard(0, 3, (0, 1)), shard(5, 3, (0, 0))])
    file.write_bytes(encode(root | {3: topology([2], [-1], PAIR)}, b"def\0\0abc"))
    assert unpack(file).tobytes() == b"abcdef"
    assert unpack(file, "--device", 1).tobytes() == b"def"


@pytest.mark.parametrize(
    "extra", [{}, {3: topology([2], [None], PAIR)}, {3: topology([1], [None], PAIR[:1])}]
)
def test_replicas_that_are_stored_apart(tilewright, unpack, file, extra):
    root = uint8_rows([3], [1, 2], [shard(0, 3, (0, 0)), shard(3, 3, (0, 1))]) | extra
    file.write_bytes(encode(root, b"abcabc"))
    assert unpack(file).tobytes() == b"abc"
    file.write_bytes(encode(root, b"abcdef"))
    assert "one device at a time" in tilewright.refuses("unpack", file, "-o", f"{file}.npy")
    assert unpack(file, "--device", 1).tobytes() == b"def"


TILED = {0: ("B", 5), 1: ("B", 2), 3: {}, 4: [32, 32]}
DAMAGE = [
    ((0,), None, "header is damaged"),
    ((1,), None, "header is damaged"),
    ((2,), [], "0 shards"),
    ((4,), ("I", 2), "schema version 2"),
    ((0, 0), [1] * 17, "rank 17; the limit is 16"),
    ((0, 0), [2**32 - 1] * 4, "limit"),
    ((0, 0), [4], "has 3 bytes, but its spec needs 4"),
    ((0, 1, 0), ("B", 9), "dtype has the unknown code 9"),
    ((0, 1, 1), ("B", 0), "header is damaged"),
    ((0, 1, 3), None, "header is damaged"),
    ((0, 1, 3), {0: ("H", 1)}, "single-bank"),
    ((0, 1, 3), {0: ("H", 2)}, "header is damaged"),
    ((0, 1, 3), {0: ("H", 6)}, "memory layout has the unknown code 6"),
    ((0, 1, 4), [0], "alignment"),
    ((0, 1), TILED | {2: {0: {}}}, "0x0"),
    ((0, 1), TILED | {2: {0: {0: ("I", 32), 1: ("I", 32), 3: ("I", 8)}}}, "custom faces"),
    ((1, 0), [2**16, 2**16], "from 1 to 65536 devices"),
    ((2, 1), shard(3, 3, (0, 0)), "device 0 has two shards"),
    ((2, 1), shard(3, 3, (1, 0)), "[1, 0] is outside the mesh [1, 2]"),
    ((2, 1), shard(4, 3, (0, 1)), "cut off"),
    ((2, 1), shard(2**64 - 2, 3, (0, 1)), "cut off"),
    ((2, 1), shard(0, 3, (0, 1)), "too long"),
    ((2, 0), shard(1, 3, (0, 0)), "overlap"),
    ((3,), topology([2], [0, 0], PAIR), "2 placements"),
    ((3,), topology([4], [0], PAIR), "needs 4 shards"),
    ((3,), topology([2], [0], [(0, 0), (0, 0)]), "listed twice"),
]


@pytest.mark.parametrize(("slots", "value", "message"), DAMAGE)
def test_a_bad_header(tilewright, file, slots, value, message):
    root = table = split_pair()
    for slot in slots[:-1]:
        table = table[slot]
    if value is None:
        del table[slots[-1]]
    else:
        table[slots[-1]] = value
    file.write_bytes(encode(root, b"abcdef"))
    (line,) = tilewright.refuses("inspect", file).splitlines()
    assert line.startswith(f"tilewright: {file}: ")
    assert message in line


def test_a_folder_lists_good_and_bad_files(tilewright, tmp_path):
    content = encode(split_pair(), b"abcdef")
    for length in range(len(content) + 1):
        (tmp_path / f"{length:04}.tensorbin").write_bytes(content[:length])
    report = tilewright.json("inspect", tmp_path, status=1)
    assert (report["count"], report["bytes"], report["bad_files"]) == (1, 6, len(content))
    assert report["dtypes"] == {"uint8": {"count": 1, "bytes": 6}}
    assert all("cut off" in entry["error"] for entry in report["files"][1:-1])
    assert report["files"][-1]["whole_shape"] == [6]
    assert "mesh [1, 2], dim 0 split in 2" in tilewright("inspect", tmp_path, status=1).stdout


@pytest.mark.parametrize(
    ("strategy", "shard_shape", "rule"),
    [
        (0, [1, 1, 2, 4], "more dims"),
        (1, [1, 2, 4], "rank 1 or 2"),
        (1, [2, 4], "3 along y"),
        (2, [2, 4], "3 shards and 2 cores"),
    ],
)
def test_nd_shards_that_no_device_could_hold(tilewright, file, unpack, strategy, shard_shape, rule):
    values = np.arange(24, dtype=np.uint8).reshape(3, 2, 4)
    root = uint8_rows([3, 2, 4], [1, 1], [shard(0, 24, (0, 0))])
    nd = {0: shard_shape, 1: {0: [{0: {}, 1: {0: ("i", 1)}}]}, 3: ("B", strategy)}
    root[0][1] |= {3: {0: ("H", 5), 1: ("H", 1), 3: nd, 4: ("B", 1)}, 4: [4]}
    file.write_bytes(encode(root, values.tobytes()))
    np.testing.assert_array_equal(unpack(file), values)
    spec = tilewright.json("inspect", file)
    assert spec["memory"]["shard_shape"] == shard_shape
    for source in (file, spec):
        message = tilewright.refuses("explain", source)
        assert rule in message
        assert "the nearest legal config" in message
    assert "ttnn_nd_layout" in tilewright("explain", file, "--mlir").stdout
