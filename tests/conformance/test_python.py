"""Host-side code gives the same results whether it imports ttnn or tilewright."""

import itertools

import pytest
import torch
import ttnn
from tensorbin_header import split_tensorbin

import tilewright as tw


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
    for a, b in zip(tw.get_device_tensors(loaded), ttnn.get_device_tensors(theirs), strict=True):
        torch.testing.assert_close(tw.to_torch(a), ttnn.to_torch(b), rtol=0, atol=0)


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
        (negated, -values),
        (fp8, fp8.float()),
    ]:
        assert torch.equal(tw.from_torch(source, tw.float32).to_torch(), expected)
    freed = values.clone()
    freed.untyped_storage().resize_(0)
    for hollow in values.to("meta"), values.to_sparse(), freed:
        with pytest.raises(tw.Error):
            tw.from_torch(hollow)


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
