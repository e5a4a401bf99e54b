"""Seeded random shardings against TT-NN: the current release, and 0.59 for the logical mode."""

import ctypes
import json
import math
import os
import random
import signal
import struct
from pathlib import Path

import numpy as np
import pytest
import torch
import ttnn

COUNT = int(os.environ.get("TILEWRIGHT_SHARDING_CASES", "200"))
TILES = [[32, 32]] * 4 + [[16, 32], [32, 16], [16, 16], [8, 32], [1, 16]]

# Both releases run this.
BUILD = """
def memory_config(memory):
    grid = ttnn.CoreRangeSet(
        [ttnn.CoreRange(ttnn.CoreCoord(*r[:2]), ttnn.CoreCoord(*r[2:])) for r in memory["grid"]]
    )
    buffer = getattr(ttnn.BufferType, memory["buffer"].upper())
    orientation = getattr(ttnn.ShardOrientation, memory["orientation"].upper())
    shard = memory["shard_shape"]
    if memory["layout"] == "nd":
        strategy = getattr(ttnn.ShardDistributionStrategy, memory["strategy"].upper())
        nd = ttnn.NdShardSpec(ttnn.Shape(shard), grid, orientation, strategy)
        return ttnn.MemoryConfig(buffer, nd)
    if memory.get("physical_shard_shape"):
        flat = ttnn.ShardSpec(grid, shard, memory["physical_shard_shape"], orientation)
    elif memory.get("mode") == "logical":
        flat = ttnn.ShardSpec(grid, shard, orientation, ttnn.ShardMode.LOGICAL)
    else:
        flat = ttnn.ShardSpec(grid, shard, orientation)
    layout = getattr(ttnn.TensorMemoryLayout, memory["layout"].upper() + "_SHARDED")
    return ttnn.MemoryConfig(layout, buffer, flat)

def tensor_of(values, spec):
    return ttnn.Tensor(
        tensor=values,
        data_type=getattr(ttnn, spec["dtype"]),
        layout=getattr(ttnn.Layout, spec["layout"].upper()),
        mem_config=memory_config(spec["memory"]),
        tile=ttnn.Tile(spec["tile"]) if spec["layout"] == "tile" else None,
        pad_value=spec["pad_value"],
    )
"""
built = {"ttnn": ttnn}
exec(BUILD, built)


def random_grid(rng, several):
    x, y = rng.randint(0, 2), rng.randint(0, 2)
    ranges = [[x, y, x + rng.randint(0, 4), y + rng.randint(0, 4)]]
    if several and rng.random() < 0.5:
        ranges.insert(rng.randint(0, 1), [8, 1, 8 + rng.randint(0, 2), 1 + rng.randint(0, 2)])
    return ranges


def random_spec(rng, kinds, mode="physical"):
    """About one in three breaks a rule."""
    shape = [rng.randint(1, 3) for _ in range(rng.randint(0, 2))]
    shape += [rng.randint(1, 90) for _ in range(2 if shape else rng.randint(1, 2))]
    layout, tile, kind = rng.choice(["tile", "row_major"]), rng.choice(TILES), rng.choice(kinds)
    unit = tile if layout == "tile" and mode == "physical" else [1, 1]
    padded = [1] * (2 - len(shape)) + shape
    padded[-2:] = [-(-size // step) * step for size, step in zip(padded[-2:], unit, strict=True)]

    def part(size, step, whole=False):
        length = size if whole and rng.random() < 0.9 else size / rng.uniform(0.8, 3.5)
        return math.ceil(length / step) * step + (rng.random() < 0.04)

    memory = {
        "layout": kind,
        "buffer": "l1",
        "mode": mode,
        "orientation": rng.choice(["row_major", "col_major"]),
        "shard_shape": [
            part(math.prod(padded[:-1]), unit[0], kind == "width"),
            part(padded[-1], unit[1], kind == "height"),
        ],
    }
    if kind == "nd":
        memory["strategy"] = rng.choice(["round_robin_1d", "grid_2d", "contiguous_1d"])
        if rng.random() < (0.3 if memory["strategy"] == "grid_2d" else 0.8):
            shard = list(map(part, padded, [1] * (len(padded) - 2) + unit))
            memory["shard_shape"] = shard[rng.choice([0, 0, rng.randrange(len(shard))]) :]
    as_grid = kind == "block" or memory.get("strategy") == "grid_2d"
    memory["grid"] = random_grid(rng, not as_grid or rng.random() < 0.1)
    if memory.get("strategy") == "contiguous_1d" and rng.random() < 0.7:
        memory["grid"] = [[1, 1, 1 + rng.randint(0, 1), 1 + rng.randint(0, 1)]]
    if mode == "logical" and rng.random() < 0.4:
        steps = tile if layout == "tile" else [1, 1]
        memory["physical_shard_shape"] = [
            (-(-size // step) + rng.randint(0, 1)) * step
            for size, step in zip(memory["shard_shape"], steps, strict=True)
        ]
    dtypes = ["bfloat16", "float32"] + (["bfloat8_b", "bfloat4_b"] if layout == "tile" else [])
    return {
        "shape": shape,
        "dtype": rng.choice(dtypes),
        "layout": layout,
        "tile": tile,
        "pad_value": rng.choice([0.0, 3.0]),
        "memory": memory,
    }


def values_for(shape, seed):
    """Exact in bfloat16, through which the current release takes a sharded block float."""
    return np.random.default_rng(seed).integers(-255, 256, shape).astype(np.float32) / 16


def pack(tilewright, folder, values, spec):
    np.save(folder / "values.npy", values)
    tilewright("pack", folder / "values.npy", "--spec", spec, "-o", folder / "ours.tensorbin")
    return folder / "ours.tensorbin"


def explain(tilewright, spec):
    result = tilewright("explain", "--spec", spec, "--pages", "--json", status=None)
    return json.loads(result.stdout) if result.returncode == 0 else None


def page_lists(tensor_spec):
    """Each core's pages. Python has no binding for this, so it calls the exported C++ methods.

    One that returns an object takes the room for it as its first argument.
    """
    library = ctypes.CDLL(str(Path(ttnn.__file__).parent / "build/lib/libtt_metal.so"))

    def call(owner, name, *pointers):
        method = library[f"_ZNK2tt8tt_metal{len(owner)}{owner}{len(name)}{name}Ev"]
        method.restype = ctypes.c_void_p
        return method(*map(ctypes.c_void_p, pointers))

    def vector(address, item):
        begin, end = struct.unpack("QQ", ctypes.string_at(address, 16))
        return [list(row) for row in struct.iter_unpack(item, ctypes.string_at(begin, end - begin))]

    # nanobind keeps the distance to the C++ object after the Python header.
    instance = id(tensor_spec) + ctypes.c_int32.from_address(id(tensor_spec) + 16).value
    rooms = [ctypes.create_string_buffer(4096) for _ in range(2)]
    sharding, mapping = map(ctypes.addressof, rooms)
    call("TensorSpec", "compute_buffer_sharding_args", sharding, instance)
    distribution = call("BufferShardingArgs", "buffer_distribution_spec", sharding)
    call("BufferDistributionSpec", "compute_page_mapping", mapping, distribution)
    cores, lists = vector(mapping, "QQ"), vector(mapping + 24, "QQQ")
    return [
        {"core": core, "pages": np.frombuffer(ctypes.string_at(begin, end - begin), "i4").tolist()}
        for core, (begin, end, _) in zip(cores, lists, strict=True)
    ]


def cannot_be_dealt(tensor_spec):
    """Some rules are checked only then. A C++ exception aborts the process, so a child tries it."""
    if (child := os.fork()) == 0:
        try:
            libc = ctypes.CDLL(None)
            libc.signal(signal.SIGABRT, libc._exit)
            page_lists(tensor_spec)
        finally:
            os._exit(0)
    return os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]) == signal.SIGABRT


def assert_pasting_gives(tilewright, config, spec):
    flags = ["--shape", spec["shape"], "--dtype", spec["dtype"], "--layout", spec["layout"]]
    assert tilewright.json("explain", config, *flags, "--tile", spec["tile"])["spec"] == spec


@pytest.mark.filterwarnings("ignore:.*fork")
@pytest.mark.parametrize("kinds", [["height", "width", "block"], ["nd"]], ids=["2-D", "ND"])
def test_physical_sharding(tilewright, host_bytes, tmp_path, kinds):
    rng = random.Random(len(kinds))
    accepted = 0
    for seed in range(COUNT):
        spec = random_spec(rng, kinds)
        values = values_for(spec["shape"], seed)
        ours = explain(tilewright, spec)
        try:
            theirs = built["tensor_of"](torch.from_numpy(values), spec)
        except RuntimeError:
            assert ours is None, spec
            continue
        if ours is None:
            assert cannot_be_dealt(theirs.spec), spec
            ttnn.dump_tensor(str(tmp_path / "theirs.tensorbin"), theirs)
            tilewright("unpack", tmp_path / "theirs.tensorbin", "-o", tmp_path / "read.npy")
            np.testing.assert_array_equal(np.load(tmp_path / "read.npy"), theirs.to_torch().float())
            continue
        accepted += 1
        assert ours["cores"] == page_lists(theirs.spec), spec
        assert ours["padded_shape"] == list(theirs.padded_shape), spec
        data = pack(tilewright, tmp_path, values, spec).read_bytes()[-ours["bytes"] :]
        assert data == host_bytes(theirs), spec

        assert eval(ours["ttnn"]) == built["memory_config"](spec["memory"])
        assert_pasting_gives(tilewright, theirs.memory_config(), ours["spec"])
    assert COUNT * 0.3 < accepted < COUNT * 0.9


@pytest.mark.parametrize("layout", ["tile", "row_major"])
def test_a_printed_tensor_spec_can_be_pasted(tilewright, layout):
    """Python prints no TensorSpec, but a captured graph holds the text that C++ logs."""
    memory = {"layout": "width", "buffer": "l1", "orientation": "col_major"}
    memory |= {"shard_shape": [96, 32], "grid": [[4, 0, 4, 0], [0, 0, 1, 0]]}
    spec = {"shape": [2, 48, 70], "dtype": "bfloat16", "layout": layout, "tile": [16, 32]}
    spec |= {"pad_value": 0.0, "memory": memory}
    tensor = built["tensor_of"](torch.zeros(spec["shape"]), spec)
    ttnn.graph.begin_graph_capture(ttnn.graph.RunMode.NORMAL)
    ttnn.to_dtype(tensor, ttnn.float32)
    arguments = [
        text for node in ttnn.graph.end_graph_capture() for text in node.get("arguments", [])
    ]
    text = next(text for text in arguments if "TensorSpec(" in text)
    assert tilewright.json("explain", text, "--pages") == explain(tilewright, spec)


OLD_RUN = """
import json, pathlib, sys, numpy as np, torch, ttnn
{build}
folder = pathlib.Path(sys.argv[1])
results = []
for i, spec in enumerate(json.loads((folder / "specs.json").read_text())):
    try:
        tensor = tensor_of(torch.from_numpy(np.load(folder / f"{{i}}.npy")), spec)
    except RuntimeError:
        results.append(None)
        continue
    (folder / f"{{i}}.bin").write_bytes(bytes(memoryview(tensor.buffer())))
    # A row-major tensor that needs no padding borrows its buffer, and forgets its memory config.
    padded_shape = list(tensor.padded_shape) if tensor.memory_config().is_sharded() else None
    results.append([padded_shape, str(memory_config(spec["memory"]))])
(folder / "results.json").write_text(json.dumps(results))
"""


def test_logical_sharding(tilewright, old_ttnn, tmp_path):
    rng = random.Random(59)
    specs = [random_spec(rng, ["height", "width", "block"], "logical") for _ in range(COUNT)]
    for i, spec in enumerate(specs):
        np.save(tmp_path / f"{i}.npy", values_for(spec["shape"], i))
    (tmp_path / "specs.json").write_text(json.dumps(specs))
    old_ttnn(OLD_RUN.format(build=BUILD), tmp_path)
    results = json.loads((tmp_path / "results.json").read_text())
    for i, (spec, theirs) in enumerate(zip(specs, results, strict=True)):
        ours = explain(tilewright, spec)
        assert (ours is None) == (theirs is None), spec
        if ours is None:
            continue
        assert theirs[0] in (ours["padded_shape"], None), spec
        data = pack(tilewright, tmp_path, values_for(spec["shape"], i), spec).read_bytes()
        assert data[-ours["bytes"] :] == (tmp_path / f"{i}.bin").read_bytes(), spec
        assert_pasting_gives(tilewright, theirs[1], ours["spec"])
    assert COUNT * 0.3 < sum(map(bool, results)) < COUNT * 0.95


def test_meshes(tilewright, host_bytes, tmp_path):
    rng = random.Random(8)
    accepted = 0
    for seed in range(COUNT // 2):
        rows, columns = rng.choice([(1, 2), (1, 4), (2, 2), (2, 4), (3, 1)])
        shape = [rng.choice([1, 2, 4, 6, 8, 8, 12, 24]) for _ in range(rng.randint(1, 4))]
        dims = [
            rng.choice([None, *range(-len(shape), len(shape))]) for _ in range(rng.randint(1, 2))
        ]
        grid = [rows, columns] if len(dims) == 2 else [rows * columns]
        config = ttnn.MeshMapperConfig(
            [ttnn.PlacementReplicate() if d is None else ttnn.PlacementShard(d) for d in dims],
            ttnn.MeshShape(grid),
        )
        dtype = rng.choice(["bfloat16", "bfloat8_b"])
        values = values_for(shape, seed)
        try:
            mapper = ttnn.create_mesh_mapper(ttnn.MeshShape(rows, columns), config)
            theirs = ttnn.from_torch(
                torch.from_numpy(values),
                getattr(ttnn, dtype),
                layout=ttnn.TILE_LAYOUT,
                mesh_mapper=mapper,
            )
        except RuntimeError:
            theirs = None
        index = [rng.randrange(size) for size in shape]
        flags = ["--shape", shape, "--dtype", dtype, "--mesh", [rows, columns], "--at", index]
        flags += ["--mesh-dims", ",".join(map(str, dims))]
        result = tilewright("explain", *flags, "--json", status=None)
        assert (result.returncode == 1) == (theirs is None), (flags, result.stderr)
        if theirs is None:
            continue
        accepted += 1
        ours = json.loads(result.stdout)
        assert ours["shape"] == list(theirs.shape), flags
        loaded = ttnn.load_tensor(pack(tilewright, tmp_path, values, ours["spec"]))
        devices = len(ttnn.get_device_tensors(theirs))
        assert len(ttnn.get_device_tensors(loaded)) == devices, flags
        for device in range(devices):
            place = divmod(device, columns)
            assert host_bytes(loaded, place) == host_bytes(theirs, place), flags
        if dtype == "bfloat16":
            at = ours["at"]
            piece = host_bytes(theirs, divmod(at["device"], columns))
            start = at["page"] * 2048 + at["page_offset"]
            assert piece[start : start + 2] == values[tuple(index)].tobytes()[2:], flags
    assert accepted > COUNT // 6


@pytest.mark.parametrize(
    ("shape", "dtype", "layout", "flags"),
    [
        ([8, 197, 768], "bfloat8_b", "tile", []),
        ([1, 2, 112, 448], "bfloat16", "tile", ["--chip", "n300"]),
        ([3, 1000, 1300], "bfloat4_b", "tile", ["--chip", "p150", "--shard", "block"]),
        ([5, 37, 301], "bfloat16", "row_major", ["--chip", "p100"]),
        ([1000], "float32", "row_major", []),
        ([1000], "bfloat16", "tile", []),
        ([576, 1536], "bfloat8_b", "tile", ["--buffer", "dram"]),
    ],
)
def test_ttnn_accepts_all_that_suggest_prints(tilewright, shape, dtype, layout, flags):
    arguments = ("suggest", "--shape", shape, "--dtype", dtype, "--layout", layout, *flags)
    blocks = tilewright(*arguments, "--all").stdout.split("\n\n")[1:]
    suggestions = tilewright.json(*arguments)["suggestions"]
    assert suggestions
    for block, suggestion in zip(blocks, suggestions, strict=True):
        scope = {"ttnn": ttnn}
        exec(block, scope)
        config = scope["memory_config"]
        assert config == built["memory_config"](suggestion["spec"]["memory"])
        ttnn.TensorSpec(
            ttnn.Shape(shape),
            getattr(ttnn, dtype),
            getattr(ttnn.Layout, layout.upper()),
            config.memory_layout,
            config.shard_spec,
            config.buffer_type,
        )
