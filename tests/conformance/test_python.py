"""Host-side code gives the same results whether it imports ttnn or tilewright."""

import itertools
import json
import os
import re
from pathlib import Path

import mock_device
import pytest
import torch
import ttnn
from tensorbin_header import split_tensorbin

import tilewright as tw
from python import ported


def weight(dtype=torch.bfloat16, shape=(2, 40, 80)):
    return (torch.rand(shape, generator=torch.Generator().manual_seed(0)) * 100).to(dtype)


def grid(nn, *boxes):
    return nn.CoreRangeSet(
        {nn.CoreRange(nn.CoreCoord(*box[:2]), nn.CoreCoord(*box[2:])) for box in boxes}
    )


def spec(nn):
    return nn.TensorSpec([2, 40, 80], nn.bfloat8_b, nn.TILE_LAYOUT, nn.BufferType.L1)


def width_sharded(nn):
    cores = grid(nn, (4, 0, 4, 0), (0, 1, 0, 2), (0, 0, 0, 0))
    shards = nn.ShardSpec(cores, [128, 32], nn.ShardOrientation.ROW_MAJOR)
    layout = nn.TensorMemoryLayout.WIDTH_SHARDED
    return nn.TensorSpec([2, 40, 80], nn.bfloat16, nn.TILE_LAYOUT, layout, shards, nn.BufferType.L1)


def on_mesh(nn, *config, **options):
    mapper = nn.create_mesh_mapper(nn.MeshShape(2, 4), nn.MeshMapperConfig(*config, **options))
    return nn.from_torch(weight(), nn.bfloat8_b, mesh_mapper=mapper)


PROGRAMS = {
    "block_float": lambda nn: nn.from_torch(weight(torch.float32), nn.bfloat4_b),
    "tile": lambda nn: nn.from_torch(
        weight(), layout=nn.TILE_LAYOUT, tile=nn.Tile([16, 32], True), pad_value=3
    ),
    "strided": lambda nn: nn.from_torch(weight().permute(2, 0, 1)[1::2], nn.bfloat8_b),
    "expanded": lambda nn: nn.from_torch(weight()[:1, :1].expand(3, 33, 80), nn.float32),
    "scalar": lambda nn: nn.from_torch(torch.tensor(2.5), layout=nn.TILE_LAYOUT),
    "l1": lambda nn: nn.from_torch(weight(), memory_config=nn.L1_MEMORY_CONFIG),
    "spec": lambda nn: nn.from_torch(weight(), spec=width_sharded(nn)),
    "constructor": lambda nn: nn.Tensor(weight(torch.float32), nn.bfloat16).cpu(),
    "constructor_tiled": lambda nn: nn.Tensor(weight(), nn.bfloat8_b, None, nn.TILE_LAYOUT),
    "mesh_rows": lambda nn: on_mesh(nn, row_dim=1),
    "mesh_1d": lambda nn: on_mesh(nn, [nn.PlacementShard(-1)], nn.MeshShape([8])),
    "mesh_offset": lambda nn: on_mesh(
        nn,
        [nn.PlacementShard(0), nn.PlacementReplicate()],
        nn.MeshShape(2, 2),
        nn.MeshCoordinate(0, 1),
    ),
}
for name in "bfloat16 float16 float32 int64 int32 int16 int8 uint8 uint16 uint32 bool".split():  # noqa: SIM905
    PROGRAMS[name] = lambda nn, dtype=getattr(torch, name): nn.from_torch(weight(dtype))  # noqa: B008


@pytest.mark.parametrize("program", PROGRAMS.values(), ids=PROGRAMS)
def test_the_same_tensor_and_file(program, tmp_path):
    ours, theirs = program(tw), program(ttnn)
    assert (ours.shape, ours.padded_shape) == (list(theirs.shape), list(theirs.padded_shape))
    assert (ours.dtype.name, ours.layout.name) == (theirs.dtype.name, theirs.layout.name)
    assert (ours.volume(), ours.logical_volume()) == (theirs.volume(), theirs.logical_volume())
    for nn, tensor in (tw, ours), (ttnn, theirs):
        nn.dump_tensor(tmp_path / f"{nn.__name__}.tensorbin", tensor, mode=nn.DumpTensorMode.LOCAL)
    assert split_tensorbin(tmp_path / "tilewright.tensorbin") == split_tensorbin(
        tmp_path / "ttnn.tensorbin"
    )

    loaded = tw.load_tensor(tmp_path / "ttnn.tensorbin")
    assert loaded.spec == ours.spec
    assert ttnn.load_tensor(tmp_path / "tilewright.tensorbin").spec == theirs.spec
    for a, b in zip(tw.get_device_tensors(loaded), ttnn.get_device_tensors(theirs), strict=True):
        torch.testing.assert_close(tw.to_torch(a), ttnn.to_torch(b), rtol=0, atol=0)


@pytest.mark.parametrize("name", ported.PROGRAMS)
def test_a_ported_program(name):
    """TILEWRIGHT_RECORD=1 rewrites the record that `make test` replays."""
    theirs, record = ported.run(ttnn, name), json.loads(ported.RECORD.read_text())
    if os.environ.get("TILEWRIGHT_RECORD"):
        record[name] = ported.recorded(theirs)
        lines = [f"{json.dumps(key)}: {json.dumps(results)}" for key, results in record.items()]
        ported.RECORD.write_text("{\n" + ",\n".join(lines) + "\n}\n")
    assert ported.run(tw, name) == theirs
    assert record[name] == ported.recorded(theirs)


@pytest.mark.parametrize("source", [torch.float16, torch.float32, torch.int64, torch.bfloat16])
def test_the_constructor_rounds_as_ttnn_does(source, host_bytes):
    def program(nn, config):
        return nn.Tensor(
            weight(source), nn.bfloat8_b, None, nn.TILE_LAYOUT, config, None, None, 1.0
        )

    for ours, theirs in zip(ported.memory_configs(tw), ported.memory_configs(ttnn), strict=True):
        assert program(tw, ours).data.tobytes() == host_bytes(program(ttnn, theirs))


# What needs an open mesh in TT-NN, where a shape does for us.
ON_A_DEVICE = """
import mock_device, torch, ttnn, tilewright as tw

values, row = torch.arange(8 * 32 * 64.0).reshape(8, 32, 64), (1, 2)

def program(nn, mesh):
    pairs = [
        (nn.ShardTensorToMesh(mesh, 0), nn.ConcatMeshToTensor(mesh, 1)),
        (nn.shard_tensor_to_mesh_mapper(mesh, 2), nn.concat_mesh_to_tensor_composer(mesh, 2)),
        (nn.ReplicateTensorToMesh(mesh), nn.ConcatMeshToTensor(mesh, 0)),
        (nn.ShardTensor2dMesh(mesh, row, (None, 1)), nn.ConcatMesh2dToTensor(mesh, row, (0, 1))),
        (
            nn.replicate_tensor_to_mesh_mapper(mesh),
            nn.create_mesh_composer(mesh, nn.MeshComposerConfig([2, 0])),
        ),
    ]
    return [(mapper, nn.from_torch(values, mesh_mapper=mapper), joiner) for mapper, joiner in pairs]

with mock_device.opened((1, 2), "worker") as mesh:
    for ours, theirs in zip(program(tw, tw.MeshShape(1, 2)), program(ttnn, mesh), strict=True):
        joined = ttnn.to_torch(theirs[1], mesh_composer=theirs[2])
        assert torch.equal(tw.to_torch(ours[1], mesh_composer=ours[2]), joined)
        assert tw.from_torch(values, mesh_mapper=theirs[0]).spec == ours[1].spec
        assert torch.equal(tw.to_torch(theirs[1]), values)
    assert tw.ShardTensorToMesh(mesh, 0) == tw.ShardTensorToMesh((1, 2), 0)

    config = tw.create_sharded_memory_config((4, 32, 64), tw.CoreGrid(x=2, y=2), "height")
    mapper = tw.ShardTensorToMesh(mesh, 0)
    ours = tw.from_torch(values, tw.bfloat8_b, memory_config=config, mesh_mapper=mapper)
    placed = tw.to_ttnn(ours, mesh)
    assert placed.device() is not None and placed.memory_config() == tw.to_ttnn(config)
    assert str(tw.explain(placed)) == str(tw.explain(ours))
    assert tw.from_ttnn(placed).spec == ours.spec  # A mock's values mean nothing.
"""


def test_with_a_mock_device():
    mock_device.run("n300", "-c", ON_A_DEVICE)


def live_tensors():
    for config in ported.memory_configs(ttnn):
        yield ttnn.from_torch(weight(), ttnn.bfloat4_b, memory_config=config, pad_value=9)
    yield ttnn.from_torch(weight(torch.int32))
    yield ttnn.from_torch(weight(), layout=ttnn.TILE_LAYOUT, tile=ttnn.Tile([16, 32], True))
    yield ttnn.from_torch(weight()).pad_to_tile(1.0)
    yield ttnn.from_torch(torch.tensor(2.5))
    for name in "mesh_rows", "mesh_1d", "mesh_offset":
        yield PROGRAMS[name](ttnn)


def test_a_tensor_goes_both_ways(tmp_path):
    def dumped(nn, tensor):
        nn.dump_tensor(tmp_path / "x.tensorbin", tensor, mode=nn.DumpTensorMode.LOCAL)
        return split_tensorbin(tmp_path / "x.tensorbin")

    for theirs in live_tensors():
        expected = dumped(ttnn, theirs)
        loaded, ours = tw.load_tensor(tmp_path / "x.tensorbin"), tw.from_ttnn(theirs)
        assert ours.data.tobytes() == loaded.data.tobytes() == tw.Tensor(theirs).data.tobytes()
        assert (ours.spec.whole_shape, ours.padded_shape) == (
            loaded.spec.whole_shape,
            loaded.padded_shape,
        )
        assert ours.memory_config() == loaded.memory_config()
        assert torch.equal(tw.to_torch(theirs), tw.to_torch(loaded))
        assert str(tw.explain(theirs)) == str(tw.explain(loaded))
        assert dumped(tw, theirs)[1] == expected[1]
        assert dumped(ttnn, tw.to_ttnn(loaded)) == expected


def test_functions_take_ttnns_objects(tmp_path):
    ours, theirs = (nn.from_torch(weight(), spec=width_sharded(nn)) for nn in (tw, ttnn))

    def program(nn, tensor):
        """Calls tilewright alone, with the objects of either module."""
        spec, config, cores = tensor.spec, tensor.memory_config(), grid(nn, (0, 0, 2, 1))
        mapper, tile = ported.mapper(nn, 0, 2), nn.Tile([16, 32])
        yield str(tw.explain(spec)), str(tw.suggest(tensor)), tw.locate(tensor, (1, 2, 3))
        yield tw.element_at(spec, 0, 0), tw.gather_bank(tensor, 1).tobytes()
        yield tw.pack(weight(), spec).tobytes(), tw.unpack(ours.data, spec).tobytes()
        yield tw.Tensor(ours.data, spec).spec, tw.from_torch(weight(), spec=spec).spec
        yield tw.from_torch(weight(), nn.bfloat8_b, memory_config=config).spec
        yield tw.from_torch(weight(), nn.bfloat8_b, tile=tile).spec
        stem = tmp_path / nn.__name__
        for _ in "miss", "hit":
            options = {"memory_config": nn.L1_MEMORY_CONFIG, "mesh_mapper": mapper}
            yield tw.as_tensor(weight(), nn.bfloat16, cache_file_name=stem, **options).spec
        parts = config.memory_layout, config.shard_spec, config.buffer_type, spec.tile
        yield tw.TensorSpec(spec.shape, spec.dtype, spec.layout, *parts)
        yield tw.MemoryConfig(nn.BufferType.L1, nn.NdShardSpec(nn.Shape([32, 32]), cores))
        plain = tw.TensorSpec([64, 96])
        yield plain.height_sharded(cores), plain.block_sharded(nn.CoreGrid(x=3, y=2))
        yield tw.create_sharded_memory_config(
            (64, 96), nn.CoreGrid(x=3, y=1), nn.ShardStrategy.WIDTH
        )
        yield tw.corerange_to_cores(cores), tw.CoreRange((0, 0), (2, 2)).contains(cores)
        yield tw.to_memory_config(tensor, nn.DRAM_MEMORY_CONFIG).data.tobytes()
        yield tw.typecast(spec, nn.float32), tw.to_dtype(tensor, nn.float32).data.tobytes()
        yield str(tw.MlirType.from_spec(nn.TensorSpec([64, 64], nn.bfloat16, nn.TILE_LAYOUT)))
        yield tw.MlirType.build([64, 64], dtype=nn.bfloat8_b, tile=tile)
        yield tw.unsqueeze_to_4D(spec), tw.reshape(tensor, [80, 80], [96, 96]).data.tobytes()

    assert list(program(ttnn, theirs)) == list(program(tw, ours))
    stated = tw.TensorSpec(theirs.shape, theirs.dtype, theirs.layout, theirs.memory_config())
    assert str(tw.explain(stated)) == str(tw.explain(ours))
    for own, live in zip(ported.memory_configs(tw), ported.memory_configs(ttnn), strict=True):
        assert tw.from_ttnn(live) == own
        assert tw.to_ttnn(own) == live == ttnn.MemoryConfig.from_json(own.to_json())


def test_whole_caches_take_ttnns_dtypes(tmp_path, write_checkpoint):
    source = write_checkpoint(tmp_path / "model", {"w": weight(torch.float32, (32, 32)).numpy()})
    assert tw.accuracy(source, ttnn.bfloat4_b) == tw.accuracy(source, "bfloat4_b")
    rule = {"tensor": "w", "name": "w", "dtype": "{T}"}
    recipe = tmp_path / "recipe.json"
    recipe.write_text(json.dumps({"tilewright_recipe": 1, "values": {"T": "''"}, "rules": [rule]}))
    tw.convert(source, tmp_path, recipe=recipe, settings={"T": ttnn.bfloat4_b})
    assert (tmp_path / "w_dtype_BFLOAT4_B_layout_TILE.tensorbin").exists()


@pytest.mark.parametrize("flag", ["per_core_allocation", "range_lockstep_allocation"])
def test_a_config_keeps_its_allocation_flag(flag):
    shards = tw.ShardSpec(tw.CoreGrid(x=2, y=1), [32, 32])
    ours = tw.MemoryConfig("height_sharded", "l1", shards, **{flag: True})
    assert f"{flag}=1" in repr(tw.to_ttnn(ours))
    assert tw.from_ttnn(tw.to_ttnn(ours)) == ours


def test_what_cannot_be_taken_from_ttnn():
    cache = ttnn.from_torch(weight(shape=(1, 1, 64, 32)), layout=ttnn.TILE_LAYOUT)
    with pytest.raises(tw.Error, match="in place"):
        tw.fill_cache(cache, cache, 0)
    with pytest.raises(TypeError, match="no shape"):
        tw.explain(cache.memory_config())
    with pytest.raises(TypeError, match="from_ttnn"):
        tw.from_torch(cache)
    with pytest.raises(TypeError, match="MemoryConfig"):
        tw.from_torch(weight(), memory_config=cache.spec)
    with pytest.raises(tw.Error, match="in place of the ND shard's shape"):
        tw.MemoryConfig.from_json(ported.memory_configs(ttnn)[3].to_json())
    unequal = ttnn.from_torch(weight(), mesh_mapper=ported.mapper(ttnn, 0, None))
    replicated = ttnn.from_torch(weight()[:1], mesh_mapper=ported.mapper(ttnn, None, None))
    unequal.update_tensor_topology(replicated.tensor_topology())
    with pytest.raises(tw.Error, match="replica"):
        tw.from_ttnn(unequal)


def test_the_manual_says_what_ports():
    """Each name that we share with ttnn is run under both, and each missing member is listed."""
    tests = Path(__file__).parent
    manual = (tests.parents[1] / "docs/python.md").read_text()
    section = manual.partition("## Porting from ttnn")[2].partition("\n## ")[0]
    programs = Path(__file__).read_text() + Path(ported.__file__).read_text()
    checked_apart = tw._compute, tw._elementwise, tw._norms, tw._operations, tw._transformer
    operations = {name for module in checked_apart for name in module.__all__}
    shared = {name for name in tw.__all__ if hasattr(ttnn, name)} - operations
    only_returned = {"DataType", "Layout", "MeshToTensor", "TensorToMesh"}
    assert shared - set(re.findall(r"\b(?:tt)?nn\.(\w+)", programs)) <= only_returned

    listed = dict(re.findall(r"^\| `(\w+)` \| (.*) \|$", section, re.MULTILINE))
    missing = {}
    for name in shared:
        ours, theirs = getattr(tw, name), getattr(ttnn, name)
        if isinstance(theirs, type):
            fields = getattr(ours, "__annotations__", {})
            lacking = {x for x in dir(theirs) if x[0] != "_" and not hasattr(ours, x)} - set(fields)
            lacking -= {"iterator"}  # The binding library adds this when a shape is first iterated.
            missing |= {name: lacking} if lacking else {}
    assert missing == {name: set(re.findall(r"`(\w+)`", row)) for name, row in listed.items()}


def test_none_stays_none():
    assert tw.from_torch(None) is tw.as_tensor(None) is ttnn.from_torch(None) is None


def test_to_torch_options():
    def program(nn):
        tensor = nn.from_torch(weight(shape=(1, 1, 8, 40)), nn.bfloat8_b)
        return [
            nn.to_torch(tensor, dtype, torch_rank=2)
            for dtype in (torch.bfloat16, torch.int64, torch.complex64)
        ]

    torch.testing.assert_close(program(tw), program(ttnn), rtol=0, atol=0)


def test_as_tensor_names_its_files_alike(tmp_path):
    for nn in tw, ttnn:
        stem = tmp_path / nn.__name__ / "w"
        nn.as_tensor(weight(), cache_file_name=stem)
        nn.as_tensor(
            weight(),
            nn.bfloat8_b,
            layout=nn.TILE_LAYOUT,
            cache_file_name=stem,
            preprocess=torch.neg,
        )
    ours, theirs = (
        {path.name: split_tensorbin(path) for path in (tmp_path / name).iterdir()}
        for name in ("tilewright", "ttnn")
    )
    assert ours == theirs


def boxes(cores):
    return [(box.start.x, box.start.y, box.end.x, box.end.y) for box in cores.ranges()]


def test_helpers_for_sharding():
    def program(nn):
        for count, row_wise in itertools.product([1, 4, 11, 20], [False, True]):
            yield boxes(nn.num_cores_to_corerangeset(count, nn.CoreCoord(5, 4), row_wise))
        for how, order in itertools.product(
            ["HEIGHT", "WIDTH", "BLOCK"], ["ROW_MAJOR", "COL_MAJOR"]
        ):
            strategy, orientation = nn.ShardStrategy[how], nn.ShardOrientation[order]
            configs = [
                nn.create_sharded_memory_config(
                    (2, 256, 1024), nn.CoreGrid(x=4, y=2), strategy, orientation, as_shard
                )
                for as_shard in (False, True)
            ]
            configs.append(
                getattr(spec(nn), f"{how.lower()}_sharded")(
                    grid(nn, (0, 0, 2, 1)), orientation
                ).memory_config
            )
            for config in configs:
                yield how, order, list(config.shard_spec.shape), boxes(config.shard_spec.grid)

    assert list(program(tw)) == list(program(ttnn))


def test_tensors_that_pytorch_holds_in_unusual_ways():
    values = weight(torch.float32)
    negated = torch.complex(values, values).conj().imag
    assert negated.is_neg()
    fp8 = values.to(torch.float8_e4m3fn)
    for source, expected in [
        (torch.nn.Parameter(values), values),
        (values[1:].as_subclass(type("Plain", (torch.Tensor,), {})), values[1:]),
        (values[:0], values[:0]),
        (negated, -values),
        (fp8, fp8.float()),
    ]:
        assert torch.equal(tw.from_torch(source, tw.float32).to_torch(), expected)


class Wrapper(torch.Tensor):
    """As DTensor and torchao's tensors are: a shape, with its values in other tensors."""

    @classmethod
    def __torch_dispatch__(cls, function, types, args=(), kwargs=None):
        raise NotImplementedError


def shrunk(tensor, nbytes):
    tensor.untyped_storage().resize_(nbytes)
    return tensor


HOLLOW = {
    "meta": lambda: weight().to("meta"),
    "sparse": lambda: weight().to_sparse(),
    "freed": lambda: shrunk(weight(), 0),
    "freed_view": lambda: shrunk(weight()[1:], 0),
    "freed_fp8_view": lambda: shrunk(weight(torch.float8_e4m3fn)[1:], 0),
    "freed_parameter": lambda: shrunk(torch.nn.Parameter(weight()[1:]), 0),
    "freed_negated_view": lambda: shrunk(weight(torch.complex64).conj().imag[1:], 0),
    "one_byte_short": lambda: shrunk(weight(), 2 * 40 * 80 * 2 - 1),
    "wrapper": lambda: torch.Tensor._make_wrapper_subclass(Wrapper, (40, 80)),
    "wrapper_view": lambda: torch.Tensor._make_wrapper_subclass(
        Wrapper, (40, 80), (80, 1), storage_offset=80
    ),
    "fake": lambda: torch._subclasses.FakeTensorMode().from_tensor(weight()[1:]),
    "zero": lambda: torch._efficientzerotensor((2, 40, 80))[1:],
}


@pytest.mark.filterwarnings("ignore:.*data pointer")
@pytest.mark.parametrize("name", HOLLOW)
def test_a_tensor_without_its_memory_is_refused(name):
    layout = tw.TensorSpec(HOLLOW[name]().shape)
    with pytest.raises(tw.Error):
        tw.from_torch(HOLLOW[name]())
    with pytest.raises(tw.Error):
        tw.unpack(bytes(layout.nbytes), layout, HOLLOW[name]())
    with pytest.raises(tw.Error):
        tw.pack(weight()[0, :1, :1], tw.TensorSpec([1, 1]), out=HOLLOW[name]())


def test_out_may_be_a_pytorch_tensor():
    layout = tw.TensorSpec([2, 40, 80])
    packed = torch.empty(layout.nbytes, dtype=torch.uint8)
    tw.pack(weight(), layout, out=packed)
    out = torch.empty(80, 40, 2, dtype=torch.bfloat16).permute(2, 1, 0)
    assert tw.unpack(packed, layout, out) is out
    assert torch.equal(out, weight())


class Packer(torch.utils.data.Dataset):
    source = weight(shape=(2048, 1024))

    def __len__(self):
        return 4

    def __getitem__(self, index):
        return tw.from_torch(self.source[index:], tw.bfloat8_b).to_torch()


@pytest.mark.filterwarnings("ignore:.*multi-threaded")
def test_a_forked_data_loader_after_use_in_the_parent():
    expected = [Packer()[index] for index in range(4)]
    loader = torch.utils.data.DataLoader(
        Packer(), batch_size=None, num_workers=2, multiprocessing_context="fork", timeout=120
    )
    torch.testing.assert_close(list(loader), expected, rtol=0, atol=0)
