"""The drop-in writes the files that TT-NN itself would, and checks the ones that it finds."""

import ctypes
import itertools
import shutil
import subprocess
import sys
import time
import types

import numpy as np
import pytest
import torch
import ttnn
from tensorbin_header import split_tensorbin

from tilewright.ttnn import CacheMismatchError, install, uninstall

TILE, ROW_MAJOR = ttnn.TILE_LAYOUT, ttnn.ROW_MAJOR_LAYOUT
STOCK_AS_TENSOR = ttnn.as_tensor

# An unchanged model's loading code, which knows nothing of Tilewright.
MODEL_SCRIPT = """
import sys, ttnn
from safetensors.torch import load_file

def mapper(placements, shape):
    config = ttnn.MeshMapperConfig(placements, ttnn.MeshShape(shape))
    return ttnn.create_mesh_mapper(ttnn.MeshShape(1, 2), config)

def in_dram(height, width):
    banks = ttnn.CoreRangeSet({ttnn.CoreRange(ttnn.CoreCoord(0, 0), ttnn.CoreCoord(11, 0))})
    shards = ttnn.ShardSpec(banks, [height, -(-width // 384) * 32], ttnn.ShardOrientation.ROW_MAJOR)
    return ttnn.MemoryConfig(ttnn.TensorMemoryLayout.WIDTH_SHARDED, ttnn.BufferType.DRAM, shards)

for name, weight in load_file(sys.argv[1]).items():
    options = dict(dtype=ttnn.bfloat16, memory_config=ttnn.DRAM_MEMORY_CONFIG)
    if weight.ndim == 1:
        weight = weight.reshape(1, 1, -1, 32)
        replicate = mapper([ttnn.PlacementReplicate()], [2])
        options["mesh_mapper"] = ttnn.ReplicateTensorToMeshWrapper(replicate)
    elif "embed" in name:
        options["mesh_mapper"] = mapper([ttnn.PlacementShard(-1)], [2])
    else:
        options.update(
            dtype=ttnn.bfloat4_b if "mlp" in name else ttnn.bfloat8_b,
            layout=ttnn.TILE_LAYOUT,
            preprocess=lambda weight: weight.T[None, None],
            memory_config=in_dram(weight.shape[1], weight.shape[0] // 2),
            mesh_mapper=mapper([ttnn.PlacementShard(2), ttnn.PlacementShard(3)], [1, 2]),
        )
    ttnn.as_tensor(weight, cache_file_name=f"{sys.argv[2]}/{name}", **options)
"""


def assert_same_folders(ours, theirs):
    names = sorted(path.name for path in theirs.iterdir())
    assert {path.name for path in ours.iterdir()} == {*names, "tilewright-manifest.jsonl"}
    for name in names:
        (our_header, our_data), (header, data) = (
            split_tensorbin(folder / name) for folder in (ours, theirs)
        )
        assert our_header == header, name
        is_same = our_data == data  # Named, so that a failure does not print megabytes.
        assert is_same, name


def test_a_real_model_with_and_without_the_drop_in(real_model, tmp_path):
    def run(first_line, folder):
        command = [
            sys.executable,
            "-c",
            first_line + MODEL_SCRIPT,
            real_model / "model.safetensors",
            tmp_path / folder,
        ]
        done = subprocess.run(command, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        return done.stderr

    one_line = "import tilewright.ttnn; tilewright.ttnn.install()"
    run("", "theirs")
    assert "272 written, 0 loaded from the cache, 0 left to TT-NN" in run(one_line, "ours")
    assert_same_folders(tmp_path / "ours", tmp_path / "theirs")
    warm = run(one_line, "theirs")
    assert "0 written, 272 loaded from the cache, 0 left to TT-NN, 0 mismatched" in warm
    assert "not fully checked" not in warm
    shutil.rmtree(tmp_path)


def mapper(dims, grid=None, offset=(), mesh=(2, 4)):
    placements = [
        ttnn.PlacementReplicate() if dim is None else ttnn.PlacementShard(dim) for dim in dims
    ]
    override = grid and ttnn.MeshShape(grid)
    config = ttnn.MeshMapperConfig(placements, override, ttnn.MeshCoordinate(list(offset)))
    return ttnn.create_mesh_mapper(ttnn.MeshShape(mesh), config)


def cores(*boxes):
    return ttnn.CoreRangeSet(
        [ttnn.CoreRange(ttnn.CoreCoord(*box[:2]), ttnn.CoreCoord(*box[2:])) for box in boxes]
    )


def sharded(how, shard, *boxes, orientation="ROW_MAJOR", buffer=ttnn.BufferType.L1):
    shards = ttnn.ShardSpec(cores(*boxes), shard, getattr(ttnn.ShardOrientation, orientation))
    return ttnn.MemoryConfig(getattr(ttnn.TensorMemoryLayout, f"{how}_SHARDED"), buffer, shards)


def nd_sharded(shard):
    return ttnn.MemoryConfig(
        ttnn.BufferType.L1, ttnn.NdShardSpec(ttnn.Shape(shard), cores((0, 0, 7, 0)))
    )


MAPPERS = [
    None,
    ttnn.ReplicateTensorToMeshWrapper(mapper([None], [8])),
    mapper([None], [8]),
    mapper([-1], [8]),
    mapper([0], [8]),  # Fewer pieces than devices.
    mapper([1], [1], mesh=(1, 1)),
    mapper([1, 2]),
    mapper([None, -1]),
    mapper([-2, None], [2, 4]),
    mapper([None, None]),
    mapper([2, 0], [4, 2]),
    mapper([0, None], [2, 2], offset=(0, 1)),
]
MEMORY_CONFIGS = [
    None,
    ttnn.L1_MEMORY_CONFIG,
    sharded("WIDTH", [128, 32], (0, 0, 11, 0), buffer=ttnn.BufferType.DRAM),
    sharded("HEIGHT", [32, 96], (4, 4, 5, 4), (0, 0, 1, 0)),
    sharded("BLOCK", [64, 64], (0, 0, 1, 1), orientation="COL_MAJOR"),
    nd_sharded([1, 32, 32]),
    nd_sharded([1, 32, 96]),
    nd_sharded([2, 64, 32]),
]


def weight(dtype=torch.bfloat16, shape=(2, 40, 80)):
    values = torch.randn(shape, generator=torch.Generator().manual_seed(0), dtype=torch.float64)
    return (values * 50).to(dtype)


def compare(folder, calls):
    """Makes each call with and without the drop-in, then again as a hit on TT-NN's file."""
    accepted = []
    for number, (tensor, options) in enumerate(calls):
        try:
            theirs = ttnn.as_tensor(
                tensor, cache_file_name=folder / "theirs" / str(number), **options
            )
            accepted.append((str(number), tensor, options, theirs))
        except RuntimeError:
            continue
    with install(quiet=True) as drop_in:
        for name, tensor, options, theirs in accepted:
            ours = ttnn.as_tensor(tensor, cache_file_name=folder / "ours" / name, **options)
            assert ours.spec == theirs.spec, name
            ttnn.as_tensor(tensor, cache_file_name=folder / "theirs" / name, **options)
    assert_same_folders(folder / "ours", folder / "theirs")
    assert len(drop_in.summary.loaded) == len(accepted)
    assert drop_in.summary.unchecked == []
    return drop_in.summary


@pytest.mark.parametrize(
    ("source", "dtype", "layout"),
    [("float32", "BFLOAT8_B", "TILE"), ("bfloat16", "BFLOAT16", "ROW_MAJOR")],
)
def test_memory_configs_and_mappers(tmp_path, source, dtype, layout):
    source, dtype, layout = getattr(torch, source), ttnn.DataType[dtype], ttnn.Layout[layout]
    calls = [
        (
            weight(source),
            {"dtype": dtype, "layout": layout, "memory_config": memory, "mesh_mapper": mesh},
        )
        for memory, mesh in itertools.product(MEMORY_CONFIGS, MAPPERS)
    ]
    summary = compare(tmp_path, calls)
    assert set(summary.passed_on) == {"TT-NN restates this ND sharding as a 2-D one"}
    assert len(summary.written) >= 5 * len(MAPPERS)


@pytest.mark.parametrize(
    "source",
    [
        "bfloat16",
        "float16",
        "float32",
        "float64",
        "int64",
        "int32",
        "int16",
        "int8",
        "uint8",
        "bool",
    ],
)
def test_dtypes(tmp_path, source):
    tensor = weight(getattr(torch, source))
    if tensor.is_floating_point():
        tensor[0, 0, :5] = torch.tensor([torch.nan, -torch.nan, torch.inf, -0.0, 1e-40])
    floats = [ttnn.bfloat16, ttnn.float32, ttnn.bfloat8_b, ttnn.bfloat4_b]
    others = [ttnn.int32, ttnn.uint32, ttnn.uint16, ttnn.uint8, ttnn.int8]
    others += [None] if source != "float64" else []  # That aborts TT-NN.
    placements = [{}, {"memory_config": MEMORY_CONFIGS[2]}, {"mesh_mapper": MAPPERS[7]}]

    def calls(dtypes):
        for dtype, layout, placement in itertools.product(dtypes, [TILE, ROW_MAJOR], placements):
            if layout == TILE or dtype not in floats[2:]:
                yield tensor, {"dtype": dtype, "layout": layout, **placement}

    assert compare(tmp_path / "floats", calls(floats)).passed_on == []
    compare(tmp_path / "others", calls(others))


def test_shapes_and_kinds_of_tensor(tmp_path):
    tensors = [weight(shape=shape) for shape in [(), (5,), (0, 32), (1, 1, 1, 2, 33, 65)]]
    tensors += [
        weight().permute(2, 0, 1)[::2],
        torch.nn.Parameter(weight()),
        weight(torch.float32).numpy(),
    ]
    layouts = [{"dtype": ttnn.bfloat8_b, "layout": TILE}, {"layout": None}, {}]
    summary = compare(tmp_path, itertools.product(tensors, layouts))
    assert set(summary.passed_on) == {"the tensor is a ndarray, not a torch.Tensor"}


def test_the_summary_says_what_went_to_ttnn_and_why(tmp_path, capsys):
    with install():
        ttnn.as_tensor(weight())
        ttnn.as_tensor(weight(torch.float32), ttnn.int32, cache_file_name=tmp_path / "cast")
        ttnn.as_tensor(tensor=weight(), cache_file_name=tmp_path / "plain")
    assert ttnn.as_tensor is STOCK_AS_TENSOR
    assert capsys.readouterr().err.splitlines()[-4:] == [
        "tilewright: 1 written, 0 loaded from the cache, 2 left to TT-NN, 0 mismatched",
        "  took 12.5 KiB in 1 call, and left 37.5 KiB",
        "  1 left to TT-NN: TT-NN has its own way from torch.float32 to DataType.INT32 (25.0 KiB)",
        "  1 left to TT-NN: the tensor is too small to gain (12.5 KiB)",
    ]


def test_a_process_that_goes_on_reports_after_each_pause(tmp_path, capsys, monkeypatch):
    monkeypatch.setattr("tilewright.ttnn._IDLE_SECONDS", 0.01)
    with install():
        for count in 1, 2:
            ttnn.as_tensor(torch.ones(4, 4), cache_file_name=tmp_path / str(count))
            printed, deadline = "", time.monotonic() + 30
            while f"{count} written" not in printed:
                assert time.monotonic() < deadline
                time.sleep(0.01)
                printed += capsys.readouterr().err


def test_the_summary_appears_even_if_nothing_happened(capsys):
    install().uninstall()
    assert "took 0 B in 0 calls, and left 0 B" in capsys.readouterr().err


def is_accepted(tensor, options):
    try:
        return ttnn.from_torch(tensor, **options) is not None
    except RuntimeError:
        return False


@pytest.mark.parametrize("source", [torch.bfloat16, torch.float16, torch.float32])
def test_from_torch_gives_ttnns_tensor(tmp_path, source):
    tensor = weight(source, (2, 136, 160)).transpose(1, 2)
    tensor[0, :3] = -torch.nan
    banks = sharded("WIDTH", [320, 32], (0, 0, 11, 0), buffer=ttnn.BufferType.DRAM)
    targets = [(ttnn.bfloat8_b, TILE), (ttnn.bfloat16, ROW_MAJOR), (ttnn.float32, TILE)]
    calls = [
        {"dtype": dtype, "layout": layout, "memory_config": memory, "mesh_mapper": mesh}
        for (dtype, layout), memory, mesh in itertools.product(
            targets, [None, banks], MAPPERS[:8:2]
        )
    ]
    calls += [{"dtype": ttnn.bfloat4_b, "mesh_mapper": mesh} for mesh in MAPPERS[1::4]]
    calls += [{"layout": TILE, "pad_value": value} for value in (0, -0.0, 3)]
    calls += [{"layout": TILE, "tile": ttnn.Tile([height, 32])} for height in (16, 32)]
    calls = [options for options in calls if is_accepted(tensor, options)]
    assert len(calls) > 20
    theirs = [ttnn.from_torch(tensor, **options) for options in calls]
    with install(quiet=True) as drop_in:
        ours = [ttnn.from_torch(tensor, **options) for options in calls]
    for options, *pair in zip(calls, ours, theirs, strict=True):
        for number, result in enumerate(pair):
            ttnn.dump_tensor(tmp_path / f"{number}.tensorbin", result)
        is_same = (tmp_path / "0.tensorbin").read_bytes() == (tmp_path / "1.tensorbin").read_bytes()
        assert is_same, options
        assert pair[0].spec == pair[1].spec
    assert drop_in.summary.calls_taken >= len(calls) - 5
    assert drop_in.summary.calls_passed_on["the pad value is not 0"] == 2
    assert drop_in.summary.calls_passed_on["the tile is not the usual one"] == 1


def test_from_torchs_result_may_be_written_to():
    with install(quiet=True) as drop_in:
        result = ttnn.from_torch(torch.zeros(256, 256), ttnn.bfloat16)
    memory = np.from_dlpack(result.host_buffer().get_shard(ttnn.MeshCoordinate(0, 0)))
    ctypes.memset(memory.ctypes.data, 0x40, 2)
    assert drop_in.summary.calls_taken == 1
    assert ttnn.to_torch(result)[0, 0] == 3


def test_names_that_were_imported_earlier_are_replaced_too(monkeypatch):
    model = types.ModuleType("model")
    model.as_tensor = STOCK_AS_TENSOR
    monkeypatch.setitem(sys.modules, "model", model)
    with install(quiet=True) as drop_in:
        model.as_tensor(weight())
    assert drop_in.summary.passed_on != []
    assert model.as_tensor is STOCK_AS_TENSOR


def test_a_file_that_is_dumped_again_gets_a_new_checksum(tmp_path):
    path = tmp_path / "w.tensorbin"
    with install(quiet=True):
        for tensor in weight(), -weight():
            ttnn.dump_tensor(path, ttnn.from_torch(tensor))
            assert torch.equal(ttnn.to_torch(ttnn.load_tensor(path)), tensor)
    path.write_bytes(path.read_bytes()[:-2] + b"\1\1")
    with install(quiet=True), pytest.raises(CacheMismatchError, match=r"w\.tensorbin.*checksum"):
        ttnn.load_tensor(path)


def test_installations_nest(tmp_path):
    outer = install(quiet=True)
    with install(quiet=True) as inner:
        ttnn.as_tensor(weight(), cache_file_name=tmp_path / "w")
    ttnn.as_tensor(weight(), cache_file_name=tmp_path / "w")
    uninstall()
    assert inner.summary.written == outer.summary.loaded != []
    assert ttnn.as_tensor is STOCK_AS_TENSOR


def test_the_device_is_handed_to_ttnn(tmp_path, monkeypatch):
    """There is no card, so the loader is a mock."""

    class Loaded:
        def __init__(self, path, device=None):
            self.where = device

        def to(self, device, memory_config):
            self.where = device, memory_config
            return self

    monkeypatch.setattr(ttnn, "load_tensor", Loaded)
    options = {"device": "card", "cache_file_name": tmp_path / "w"}
    l1 = ttnn.L1_MEMORY_CONFIG
    with install(quiet=True):
        assert ttnn.as_tensor(weight(), memory_config=l1, **options).where == ("card", l1)
        assert ttnn.as_tensor(weight(), memory_config=l1, **options).where == "card"
        with pytest.raises(RuntimeError, match="memory_config must be specified"):
            ttnn.as_tensor(weight(), **options)


class TestHits:
    @pytest.fixture(autouse=True)
    def cached(self, tmp_path):
        self.stem = tmp_path / "w"
        self.values = self.call(weight())
        (self.path,) = tmp_path.iterdir()
        self.contents = self.path.read_bytes()

    def call(self, tensor, **changes):
        options = {"layout": TILE, "mesh_mapper": mapper([-1], [2], mesh=(1, 2)), **changes}
        result = ttnn.as_tensor(tensor, ttnn.bfloat16, cache_file_name=self.stem, **options)
        return ttnn.to_torch(ttnn.get_device_tensors(result)[0])

    @pytest.mark.parametrize(
        "case", ["shape", "memory config", "mesh/none", "mesh/dim", "mesh/size"]
    )
    def test_a_different_request_is_named(self, case):
        changes = {
            "shape": {"preprocess": lambda tensor: tensor[:1]},
            "memory config": {"memory_config": MEMORY_CONFIGS[2]},
            "mesh/none": {"mesh_mapper": None},
            "mesh/dim": {"mesh_mapper": mapper([1], [2], mesh=(1, 2))},
            "mesh/size": {"mesh_mapper": mapper([-1], [8])},
        }[case]
        message = f"{self.path.name}: its {case.partition('/')[0]}"
        with install(quiet=True) as drop_in, pytest.raises(CacheMismatchError, match=message):
            self.call(weight(), **changes)
        assert message in str(drop_in.summary)
        with install(on_mismatch="warn", quiet=True), pytest.warns(UserWarning, match=message):
            assert torch.equal(self.call(weight(), **changes), self.values)
        assert self.path.read_bytes() == self.contents

    @pytest.mark.parametrize("length", [0, 20, -1])
    def test_a_cut_file_is_rebuilt_only_on_request(self, length):
        self.path.write_bytes(self.contents[:length])
        for policy, tensor in (
            ("raise", weight()),
            ("warn", weight()),
            ("rebuild", weight().to("meta")),
        ):
            with (
                install(on_mismatch=policy, quiet=True),
                pytest.raises(CacheMismatchError, match=self.path.name),
            ):
                self.call(tensor)
        assert self.path.read_bytes() == self.contents[:length]
        with (
            install(on_mismatch="rebuild", quiet=True),
            pytest.warns(UserWarning, match="rebuilding"),
        ):
            assert torch.equal(self.call(weight()), self.values)

    def test_placeholders_get_the_cached_values(self):
        with install(quiet=True) as drop_in:
            for placeholder in torch.empty(2, 40, 80), weight().to("meta"), None:
                assert torch.equal(self.call(placeholder), self.values)
            with pytest.warns(UserWarning, match=f"{self.path.name}.*placeholder"):
                assert torch.equal(self.call(torch.empty(1)), self.values)
        assert len(drop_in.summary.unchecked) == 2
        assert self.path.read_bytes() == self.contents

    def test_another_spelling_of_the_same_mesh_is_a_hit(self):
        with install(quiet=True):
            assert torch.equal(
                self.call(weight(), mesh_mapper=mapper([None, 2], mesh=(1, 2))), self.values
            )
