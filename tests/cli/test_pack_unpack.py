"""pack and unpack as people use them: specs, dtypes, meshes and rounding."""

import json
import os
import subprocess
import sys

import ml_dtypes
import numpy as np
import pytest
from safetensors.numpy import load_file
from tensorbin_files import data_of

import model

VALUES = np.arange(4 * 6 * 40, dtype=np.float32).reshape(4, 6, 40)


@pytest.fixture(autouse=True)
def scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def pack(tilewright, tmp_path):
    """Packs an array into x.tensorbin, and returns the finished process."""

    def run(values, spec, *options, status=0):
        np.save("x.npy", values)
        return tilewright(
            "pack", "x.npy", "--spec", spec, "-o", "x.tensorbin", *options, status=status
        )

    return run


@pytest.fixture
def unpack(tilewright):
    def run(*options):
        tilewright("unpack", "x.tensorbin", "-o", "y.npy", *options)
        return np.load("y.npy")

    return run


@pytest.fixture
def packed(tmp_path):
    return lambda: data_of(tmp_path / "x.tensorbin")


def test_random_specs_match_the_model(tilewright, pack, unpack, packed, tmp_path):
    rng = np.random.default_rng(2)
    for _ in range(60):
        shape = rng.integers(1, 50, rng.integers(0, 4))
        spec = model.random_spec(rng, shape)
        floating = "float" in spec["dtype"]
        values = model.random_values(rng, shape, "float32" if floating else spec["dtype"])
        pack(values, spec)
        expected = model.pack(values, spec)
        assert packed() == expected.tobytes(), spec
        np.testing.assert_array_equal(unpack(), model.unpack(expected, spec).astype(values.dtype))
        first = (tmp_path / "x.tensorbin").read_bytes()
        pack(values, tilewright.json("inspect", "x.tensorbin"))
        assert (tmp_path / "x.tensorbin").read_bytes() == first, spec


@pytest.mark.parametrize(
    ("source", "dtype"),
    [("f2", "bfloat16"), ("f8", "float32"), ("?", "uint8"), ("i2", "int32"), ("i8", "int32"),
     ("u8", "uint32"), ("u2", "uint16")],
)  # fmt: skip
def test_without_a_dtype_the_nearest_is_kept(tilewright, pack, unpack, source, dtype):
    values = (VALUES % 100).astype(source)
    pack(values, {})
    assert tilewright.json("inspect", "x.tensorbin")["dtype"] == dtype
    np.testing.assert_array_equal(unpack(), values)


def test_an_integer_that_does_not_fit_wraps_with_a_warning(pack, unpack):
    assert "low bits" in pack(np.array([1, 257]), {"dtype": "uint8"}).stderr
    assert unpack().tolist() == [1, 1]
    assert "warning" not in pack(np.array([1, 255]), {"dtype": "uint8"}).stderr


@pytest.mark.parametrize(("rounding", "bits"), [("host", 0x4380), ("device", 0x4381)])
def test_rounding_of_257(pack, packed, rounding, bits):
    pack(np.int32([257]), {"dtype": "bfloat16", "layout": "row_major"}, "--rounding", rounding)
    assert packed() == bits.to_bytes(2, "little")


def test_device_rounding_of_bfloat4(pack, unpack):
    values = np.float32([1.375, 1.6875, 1.2421875])
    pack(values, {"dtype": "bfloat4_b"})
    assert unpack().tolist() == [1.5, 1.75, 1.25]
    pack(values, {"dtype": "bfloat4_b"}, "--rounding", "device")
    assert unpack().tolist() == [1.25, 1.5, 1.25]


def test_via_bfloat16_rounds_twice(pack, unpack):
    values = np.float32([64.51])
    pack(values, {"dtype": "bfloat8_b"})
    assert unpack().tolist() == [65]
    pack(values, {"dtype": "bfloat8_b"}, "--via-bfloat16")
    assert unpack().tolist() == [64]


def test_device_rounding_needs_a_pair_that_cards_have(pack):
    result = pack(np.int8([1]), {"dtype": "bfloat16"}, "--rounding", "device", status=1)
    assert "no typecast from int8 to bfloat16" in result.stderr
    assert os.listdir() == ["x.npy"]


def test_all_banks_of_a_memory_config_come_back(tilewright, pack):
    """Pitfall 14: only four of the twelve hold data."""
    memory = {"layout": "width", "buffer": "dram", "shard_shape": [32, 32], "grid": [[0, 0, 11, 0]]}
    pack(np.ones((32, 128), np.float32), {"dtype": "bfloat4_b", "memory": memory})
    defaults = {"mode": "physical", "physical_shard_shape": None, "orientation": "row_major"}
    assert tilewright.json("inspect", "x.tensorbin")["memory"] == memory | defaults


def test_a_file_without_its_last_byte(tilewright, pack, tmp_path):
    """Pitfall 15."""
    pack(np.ones((32, 32), np.float32), {"dtype": "bfloat8_b"})
    size = (tmp_path / "x.tensorbin").stat().st_size
    os.truncate("x.tensorbin", size - 1)
    for command in (["inspect"], ["unpack", "-o", "y.npy"]):
        (line,) = tilewright.refuses(*command, "x.tensorbin").splitlines()
        assert f"x.tensorbin: the file is cut off: its header needs {size} bytes" in line
        assert line.endswith(f"has {size - 1}")
    assert sorted(os.listdir()) == ["x.npy", "x.tensorbin"]


def test_logical_mode_round_trips_with_a_warning(tilewright, pack, unpack):
    values = np.arange(8 * 36 * 32, dtype=np.float32).reshape(1, 8, 36, 32)
    memory = {"layout": "block", "buffer": "l1", "mode": "logical", "shard_shape": [48, 10]}
    memory |= {"physical_shard_shape": [64, 64], "grid": [[0, 0, 3, 5]], "orientation": "row_major"}
    assert "would misread" in pack(values, {"memory": memory}, "--quiet").stderr
    assert tilewright.json("inspect", "x.tensorbin")["memory"] == memory
    assert "would misread" in tilewright("inspect", "x.tensorbin").stdout
    np.testing.assert_array_equal(unpack(), values)


@pytest.mark.parametrize("strategy", ["round_robin_1d", "grid_2d", "contiguous_1d"])
def test_nd_strategies_come_back(tilewright, pack, strategy):
    memory = {"layout": "nd", "shard_shape": [32, 32], "grid": [[0, 0, 1, 1]], "buffer": "l1"}
    pack(np.ones((64, 64), np.float32), {"memory": memory | {"strategy": strategy}})
    found = tilewright.json("inspect", "x.tensorbin")["memory"]
    assert found.items() >= (memory | {"strategy": strategy}).items()


MESHES = [
    ({"shape": [1, 4], "dims": [-1]}, lambda d: VALUES[..., 10 * d : 10 * d + 10], range(4), 4),
    ({"shape": [2, 2], "dims": [0]}, lambda d: VALUES[d : d + 1], range(4), 4),
    ({"shape": [1, 4], "dims": [1]}, lambda d: VALUES[:, 2 * d : 2 * d + 2], range(3), 3),
    ({"shape": [2, 4]}, lambda d: VALUES, range(8), 1),
    ({"shape": [2, 3], "dims": [2, None]}, lambda d: np.split(VALUES, 2, 2)[d // 3], range(6), 2),
    (
        {"shape": [2, 3], "dims": [0, 1]},
        lambda d: np.split(np.split(VALUES, 2)[d // 3], 3, 1)[d % 3],
        range(6),
        6,
    ),
    (
        {"shape": [2, 2], "distribution": [2], "dims": [0], "devices": [3, 1]},
        lambda d: VALUES[:2] if d == 3 else VALUES[2:],
        [1, 3],
        2,
    ),
]


@pytest.mark.parametrize("layout", ["tile", "row_major"])
@pytest.mark.parametrize(("mesh", "piece", "devices", "pieces"), MESHES)
def test_meshes(tilewright, pack, unpack, tmp_path, layout, mesh, piece, devices, pieces):
    pack(VALUES, {"layout": layout, "mesh": mesh})
    np.testing.assert_array_equal(unpack(), VALUES)
    for device in devices:
        np.testing.assert_array_equal(unpack("--device", device), piece(device))
    message = tilewright.refuses(
        "unpack", "x.tensorbin", "-o", "z.npy", "--device", devices[-1] + 1
    )
    assert f"nothing on device {devices[-1] + 1}" in message

    report = tilewright.json("inspect", "x.tensorbin")
    assert report["shape"] == list(piece(devices[0]).shape)
    assert report["whole_shape"] == list(VALUES.shape)
    assert report["total_bytes"] == pieces * report["bytes"]
    first = (tmp_path / "x.tensorbin").read_bytes()
    for spec in (report, report | {"shape": report["whole_shape"]}):
        pack(VALUES, spec)
        assert (tmp_path / "x.tensorbin").read_bytes() == first


def test_pieces_start_on_multiples_of_64(pack, packed, tmp_path):
    pack(np.uint8([1, 2, 3, 4]), {"layout": "row_major", "mesh": {"shape": [1, 2], "dims": [0]}})
    assert packed() == b"\1\2" + bytes(62) + b"\3\4"
    assert (tmp_path / "x.tensorbin").stat().st_size % 64 == 2


@pytest.mark.parametrize(
    ("spec", "message"),
    [
        ({"shape": [4, 6]}, "the spec has the shape [4, 6], but the data has [4, 6, 40]"),
        ({"shape": [1, 6, 40], "mesh": {"shape": [1, 2], "dims": [0]}}, "does not split into that"),
        ({"mesh": {"shape": [1, 3], "dims": [2]}}, "equal pieces"),
        ({"mesh": {"shape": [1, 2], "dims": [0, 1, 2]}}, "mesh.dims must be"),
        ({"mesh": {"shape": [1, 2], "devices": [0]}}, "mesh.devices must be"),
        ({"mesh": {"dims": [0]}}, "mesh.shape is missing"),
        ({"dtpye": "bf8"}, 'unknown key "dtpye"; its keys are shape, dtype'),
        ({"dtype": "bf8", "layout": "row_major"}, "needs the tile layout"),
        ({"dtype": 8}, "dtype must be a string, not 8"),
        ({"layout": "tiles"}, 'layout must be one of tile, row_major, not "tiles"'),
        ({"tile": [32.5, 32]}, "not [32.5, 32]"),
        ({"tile": [0, 0]}, "tile must be [height, width]"),
        ({"tile": [2**32 + 32, 32]}, "tile must be [height, width]"),
        ({"shape": [4, -6, 40]}, "none negative, not [4, -6, 40]"),
        ({"shape": [1] * 17}, "17 dims; the limit is 16"),
        ({"pad_value": "big"}, "pad_value must be a number"),
        ({"memory": {"layout": "height", "shard_shape": [32, 64]}}, "memory.grid is missing"),
        ({"memory": {"layout": "height", "grid": [[0, 0, 1]]}}, "must be [x0, y0, x1, y1]"),
        ({"memory": {"grid": [[0, 0, 1, 1]]}}, "must be height, width, block or nd"),
        ({"alignment": [2**20, 2**24]}, "not enough space"),
        ('{"dtype": "bf8"}, {}', "line 1, column 17"),
        ('{"dtype": "bf8"}]', "line 1, column 17"),
        ('{"dtype": "bf8"', "near end of file"),
        ('{"dtype": "bf8",}', "line 1, column 17"),
        ('{"dtype": "bf8", "dtype": "bf4"}', "duplicate"),
        ('{"shape": ' + "[" * 5000, "deeper than the limit of 64"),
    ],
    ids=lambda value: str(value)[:30],
)
def test_a_refused_spec_leaves_the_old_output(pack, tmp_path, spec, message):
    (tmp_path / "x.tensorbin").write_text("old")
    (line,) = pack(VALUES, spec, status=1).stderr.splitlines()
    assert message in line
    assert sorted(os.listdir()) == ["x.npy", "x.tensorbin"]
    assert (tmp_path / "x.tensorbin").read_text() == "old"


@pytest.mark.parametrize("dtype", ["BFLOAT8_B", "ttnn.bfloat8_b", "bfp8", "bf8"])
def test_a_spec_file_as_people_save_it(pack, packed, tmp_path, dtype):
    text = json.dumps(
        {"dtype": dtype, "layout": "ttnn.TILE_LAYOUT", "tile": [64 / 2, 32], "pad_value": -np.inf},
        indent=1,
    )
    (tmp_path / "ma spéc.json").write_text(text, encoding="utf-8-sig", newline="\r\n")
    pack(VALUES, "ma spéc.json")
    spec = {"dtype": "bfloat8_b", "layout": "tile", "pad_value": "-inf"}
    assert packed() == model.pack(VALUES, spec).tobytes()


def test_other_ways_to_give_a_spec(tilewright, pack, tmp_path):
    values = np.ones((64, 64), np.float32)
    memory = {"layout": "height", "buffer": "l1", "shard_shape": [32, 64], "grid": [[0, 0, 0, 1]]}
    spec = {"dtype": "bfloat16", "memory": memory}
    pack(values, spec)
    pasted = (
        "MemoryConfig(memory_layout=TensorMemoryLayout::HEIGHT_SHARDED,buffer_type=BufferType::L1,"
        'shard_spec=ShardSpec{grid=[{"start":{"x":0,"y":0},"end":{"x":0,"y":1}], shape=[32, 64], '
        "orientation=ShardOrientation::ROW_MAJOR},nd_shard_spec=std::nullopt)"
    )
    mlir = (
        "tensor<64x64xbf16, #ttnn.ttnn_layout<(d0, d1) -> (d0, d1), <2x1>, "
        "memref<1x2x!ttcore.tile<32x32, bf16>, #ttnn.buffer_type<l1>>, <height_sharded>, "
        "core_ranges = <[#ttnn.core_range<(0, 0), (0, 1)>]>>>"
    )
    for options in (
        ["--spec", "-"],
        ["--spec", "x.tensorbin"],
        ["--spec", pasted, "--dtype", "bf16"],
        ["--spec", mlir],
        ["--dtype", "bf16", "--shard", "height", "--grid", "1x2"],
    ):
        tilewright("pack", "x.npy", *options, "-o", "y.tensorbin", input=json.dumps(spec))
        assert (tmp_path / "y.tensorbin").read_bytes() == (tmp_path / "x.tensorbin").read_bytes()


def test_safetensors_keeps_bfloat16_and_takes_a_name(tilewright, pack):
    pack(VALUES, {"dtype": "bfloat16"})
    report = tilewright.json("unpack", "x.tensorbin", "-o", "y.safetensors", "--tensor", 'é"\n')
    assert report["tensors"][0]["name"] == 'é"\n'
    assert (
        load_file("y.safetensors")['é"\n'].tobytes() == VALUES.astype(ml_dtypes.bfloat16).tobytes()
    )


def test_outputs_that_are_no_plain_file(tilewright, pack, tmp_path):
    pack(VALUES, {})
    os.mkdir("folder")
    os.mkfifo("pipe")
    os.symlink("x.npy", "alias")
    for output, message in [
        ("folder", "it is a folder"),
        ("pipe", "it is a pipe"),
        ("missing/y.tensorbin", "No such file"),
        ("x.npy", "is the input too"),
        ("alias", "is the input too"),
        ("y" * 300, "too long"),
    ]:
        assert message in tilewright.refuses("pack", "x.npy", "-o", output)
    assert sorted(os.listdir()) == ["alias", "folder", "pipe", "x.npy", "x.tensorbin"]

    os.symlink("x.tensorbin", "link.tensorbin")
    tilewright("pack", "x.npy", "--dtype", "bf4", "-o", "link.tensorbin")
    assert (tmp_path / "link.tensorbin").is_symlink()
    assert tilewright.json("inspect", "x.tensorbin")["dtype"] == "bfloat4_b"


def peak_bytes(command):
    """Measured from a small parent, since a child starts with the peak of its parent."""
    source = (
        "import resource, subprocess, sys; subprocess.run(sys.argv[1:], check=True);"
        "print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)"
    )
    peak = int(subprocess.check_output([sys.executable, "-c", source, *command]))
    return peak if sys.platform == "darwin" else peak * 1024


@pytest.mark.skipif("TILEWRIGHT_SANITIZED" in os.environ, reason="a sanitizer takes memory")
@pytest.mark.parametrize("fortran_order", [False, True])
def test_a_large_tensor_streams(tilewright, fortran_order):
    values = np.lib.format.open_memmap("x.npy", "w+", np.float32, (8192, 6000), fortran_order)
    values[-1, -1] = values[4097, 33] = 3
    values.flush()
    for command in (
        ["pack", "x.npy", "--dtype", "bf8", "-o", "x.tensorbin"],
        ["unpack", "x.tensorbin", "-o", "y.npy"],
    ):
        assert peak_bytes(tilewright.line(*command, "--threads", 2)) < values.nbytes / 3
    assert np.array_equal(np.load("y.npy", "r"), values)
    for name in os.listdir():
        os.remove(name)
