"""Whole .tensorbin files against the current TT-NN's: ours load there, and theirs read here."""

import numpy as np
import pytest
import tensorbin_header
import torch
import ttnn

VALUES = np.random.default_rng(0).standard_normal((2, 64, 96), np.float32) * 50
LAYOUTS = {"tile": ttnn.TILE_LAYOUT, "row_major": ttnn.ROW_MAJOR_LAYOUT}


def memory_config(memory):
    buffer = getattr(ttnn.BufferType, memory["buffer"].upper())
    if memory["layout"] == "interleaved":
        return ttnn.MemoryConfig(ttnn.TensorMemoryLayout.INTERLEAVED, buffer)
    ranges = [
        ttnn.CoreRange(ttnn.CoreCoord(*r[:2]), ttnn.CoreCoord(*r[2:])) for r in memory["grid"]
    ]
    grid = ttnn.CoreRangeSet(ranges)
    orientation = getattr(ttnn.ShardOrientation, memory.get("orientation", "row_major").upper())
    if memory["layout"] == "nd":
        strategy = getattr(ttnn.ShardDistributionStrategy, memory["strategy"].upper())
        shape = ttnn.Shape(memory["shard_shape"])
        return ttnn.MemoryConfig(buffer, ttnn.NdShardSpec(shape, grid, orientation, strategy))
    layout = getattr(ttnn.TensorMemoryLayout, memory["layout"].upper() + "_SHARDED")
    return ttnn.MemoryConfig(
        layout, buffer, ttnn.ShardSpec(grid, memory["shard_shape"], orientation)
    )


def mesh_mapper(mesh):
    dims = mesh["dims"]
    placements = [ttnn.PlacementReplicate() if d is None else ttnn.PlacementShard(d) for d in dims]
    grid = mesh["shape"] if len(dims) == 2 else [int(np.prod(mesh["shape"]))]
    config = ttnn.MeshMapperConfig(placements, ttnn.MeshShape(grid))
    return ttnn.create_mesh_mapper(ttnn.MeshShape(*mesh["shape"]), config)


def from_torch(values, spec):
    options = {"dtype": getattr(ttnn, spec["dtype"]), "layout": LAYOUTS[spec.get("layout", "tile")]}
    if "tile" in spec:
        options["tile"] = ttnn.Tile(spec["tile"], transpose_tile=spec.get("transpose_tile", False))
    if "memory" in spec:
        options["memory_config"] = memory_config(spec["memory"])
    if "mesh" in spec:
        options["mesh_mapper"] = mesh_mapper(spec["mesh"])
    return ttnn.from_torch(torch.from_numpy(values), **options)


def sharded(layout, shard_shape, grid, **more):
    memory = {"layout": layout, "buffer": "l1", "shard_shape": shard_shape, "grid": grid} | more
    return {"dtype": "bfloat16", "memory": memory}


def on_mesh(shape, dims, dtype="bfloat8_b", **more):
    return {"dtype": dtype, "mesh": {"shape": shape, "dims": dims}} | more


ROWS = {"layout": "row_major"}
INTEGERS = np.abs(VALUES).astype(np.int32) % 128
CASES = [
    *[(VALUES, {"dtype": dtype}) for dtype in ("bfloat16", "float32", "bfloat8_b", "bfloat4_b")],
    *[(INTEGERS, {"dtype": dtype}) for dtype in ("uint8", "uint16", "uint32", "int32", "int8")],
    (INTEGERS[:, :3, :5], {"dtype": "uint16"} | ROWS),
    (VALUES[0, 0, 0], {"dtype": "float32"}),
    (VALUES[0, 0, 0], {"dtype": "float32"} | ROWS),
    (VALUES[0, 0, :7], {"dtype": "bfloat8_b"}),
    (VALUES.reshape(2, 2, 2, 2, 2, 2, 6, 32), {"dtype": "bfloat16"}),
    (VALUES, {"dtype": "bfloat8_b", "tile": [4, 16]}),
    (VALUES, {"dtype": "bfloat16", "tile": [16, 32], "transpose_tile": True}),
    (VALUES, {"dtype": "bfloat16", "memory": {"layout": "interleaved", "buffer": "l1"}}),
    (VALUES, sharded("height", [32, 96], [[4, 4, 5, 4], [0, 0, 1, 0]], orientation="col_major")),
    (VALUES, sharded("height", [50, 96], [[0, 0, 2, 0]]) | ROWS),
    (VALUES, sharded("width", [128, 32], [[0, 0, 11, 0]], buffer="dram") | {"dtype": "bfloat4_b"}),
    (VALUES, sharded("width", [128, 64], [[0, 0, 1, 0]]) | ROWS),
    (VALUES[0, 0], sharded("width", [1, 32], [[0, 0, 2, 0]]) | ROWS),
    (VALUES, sharded("block", [64, 64], [[1, 1, 2, 2]])),
    (VALUES, sharded("nd", [2, 32, 32], [[0, 0, 1, 0]], strategy="round_robin_1d")),
    (VALUES, sharded("nd", [2, 32, 32], [[0, 0, 1, 0]], strategy="contiguous_1d")),
    (VALUES, sharded("nd", [2, 5, 40], [[0, 0, 1, 0]], strategy="round_robin_1d") | ROWS),
    (VALUES, on_mesh([1, 1], [None, -1])),
    (VALUES, on_mesh([1, 2], [None])),
    (VALUES, on_mesh([1, 8], [-1])),
    (VALUES, on_mesh([2, 4], [1])),
    (VALUES, on_mesh([2, 4], [0, 2])),
    (VALUES, on_mesh([2, 4], [None, 1])),
    (VALUES, on_mesh([8, 4], [1, None])),
    (VALUES[:, :3, :6], on_mesh([1, 4], [2], "float32", **ROWS)),
    (VALUES, on_mesh([1, 2], [1]) | sharded("width", [64, 32], [[0, 0, 11, 0]], buffer="dram")),
]
# TT-NN stores a 2-D equivalent beside these, which its loader derives again.
ND_WITH_A_2D_EQUIVALENT = [
    (VALUES, sharded("nd", [1, 32, 96], [[0, 0, 3, 0]], strategy="round_robin_1d")),
    (VALUES[0], sharded("nd", [32, 32], [[0, 0, 2, 1]], strategy="grid_2d")),
]


def dump(path, tensor):
    ttnn.dump_tensor(str(path), tensor, mode=ttnn.DumpTensorMode.LOCAL)
    return path.read_bytes()


@pytest.fixture
def pack(tilewright, tmp_path):
    def run(values, spec):
        np.save(tmp_path / "x.npy", values)
        ours = tmp_path / "ours.tensorbin"
        rounding = ["--via-bfloat16"] if "grid" in (spec.get("memory") or {}) else []
        tilewright("pack", tmp_path / "x.npy", "--spec", spec, *rounding, "-o", ours)
        return ours

    return run


@pytest.mark.parametrize(("values", "spec"), CASES)
def test_our_file_is_the_same_to_the_byte(pack, tmp_path, values, spec):
    values = np.array(values)
    theirs = dump(tmp_path / "theirs.tensorbin", from_torch(values, spec))
    assert pack(values, spec).read_bytes() == theirs


@pytest.mark.parametrize(("values", "spec"), CASES + ND_WITH_A_2D_EQUIVALENT)
def test_each_side_reads_the_other(tilewright, pack, tmp_path, values, spec):
    values = np.array(values)
    tensor = from_torch(values, spec)
    theirs = tmp_path / "theirs.tensorbin"
    content = dump(theirs, tensor)

    ours = pack(values, tilewright.json("inspect", theirs))
    loaded = ttnn.load_tensor(str(ours))
    assert loaded.memory_config() == tensor.memory_config()
    assert dump(tmp_path / "again.tensorbin", loaded) == content

    last = ttnn.get_device_tensors(tensor)[-1]
    device = (tilewright.json("inspect", theirs)["mesh"] or {"devices": [0]})["devices"][-1]
    tilewright("unpack", theirs, "--device", device, "-o", tmp_path / "piece.npy")
    np.testing.assert_array_equal(np.load(tmp_path / "piece.npy"), ttnn.to_torch(last).double())


@pytest.mark.parametrize("layout", LAYOUTS)
def test_an_empty_tensor_loads(pack, layout):
    loaded = ttnn.load_tensor(str(pack(np.zeros((0, 5), np.float32), {"layout": layout})))
    assert list(loaded.shape) == [0, 5]


DUMP_LOGICAL_SHARDS = """
import sys, numpy, torch, ttnn
grid = ttnn.CoreRangeSet([ttnn.CoreRange(ttnn.CoreCoord(0, 0), ttnn.CoreCoord(2, 2))])
shards = ttnn.ShardSpec(grid, [48, 40], [64, 96], ttnn.ShardOrientation.ROW_MAJOR)
memory = ttnn.MemoryConfig(ttnn.TensorMemoryLayout.BLOCK_SHARDED, ttnn.BufferType.L1, shards)
values = torch.from_numpy(numpy.load(sys.argv[1]))
ttnn.dump_tensor(sys.argv[2], ttnn.Tensor(values, ttnn.float32, None, ttnn.TILE_LAYOUT, memory))
"""


def test_logical_mode_is_stored_as_0_59_stores_it(old_ttnn, pack, tmp_path, monkeypatch):
    tables = tensorbin_header.TABLES
    monkeypatch.setitem(tables, "Shard2d", tables["Shard2d"] | {"mode": "B", "physical": "Core"})
    spec = sharded("block", [48, 40], [[0, 0, 2, 2]], mode="logical", physical_shard_shape=[64, 96])
    header, data = tensorbin_header.split_tensorbin(pack(VALUES, spec | {"dtype": "float32"}))
    old_ttnn(DUMP_LOGICAL_SHARDS, tmp_path / "x.npy", tmp_path / "old.bin")
    old = (tmp_path / "old.bin").read_bytes()[17:]  # After a marker, a version and a length.
    assert header["spec"] == tensorbin_header.read(old, 0, "Spec")
    assert data == old[-header["shards"][0]["buffer"]["size"] :]
