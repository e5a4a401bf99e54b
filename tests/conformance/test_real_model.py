"""The main job on a real model: TT-NN loads our files, and we read the ones that it writes."""

import shutil

import pytest
import torch
import ttnn
from safetensors.torch import load_file, save_file
from tensorbin_header import split_tensorbin
from test_golden import memory_config

from cache_listings import Listing


def assert_same_file(ours, theirs):
    our_header, our_data = split_tensorbin(ours)
    their_header, their_data = split_tensorbin(theirs)
    assert our_header == their_header, ours.name
    is_same = our_data == their_data  # Named, so that a failure does not print megabytes.
    assert is_same, ours.name


def assert_we_read(tilewright, path, tensor, host_bytes):
    """`path` is TT-NN's own dump of `tensor`."""
    described = tilewright.json("inspect", path)
    assert described["shape"] == list(tensor.shape)
    assert described["dtype"] == tensor.dtype.name.lower()
    assert described["layout"] == tensor.layout.name.lower()
    assert described["bytes"] == len(host_bytes(tensor))

    tilewright("unpack", path, "-o", path.with_suffix(".safetensors"))
    [values] = load_file(path.with_suffix(".safetensors")).values()
    expected = tensor.to_torch()
    assert values.shape == expected.shape
    assert torch.equal(values.flatten().view(torch.uint8), expected.flatten().view(torch.uint8))


@pytest.fixture(scope="module")
def weights(real_model):
    return load_file(real_model / "model.safetensors")


@pytest.mark.parametrize("dtype", ["bfloat16", "bfloat8_b", "bfloat4_b"])
def test_every_tensor(tilewright, real_model, weights, dtype, host_bytes, tmp_path):
    cache, dumped = tmp_path / "cache", tmp_path / "dumped.tensorbin"
    tilewright("convert", real_model, "-o", cache, "--dtype", dtype)
    assert len(list(cache.glob("*.tensorbin"))) == len(weights) == 272

    for name, weight in weights.items():
        stored = dtype.upper() if weight.ndim > 1 else "BFLOAT16"
        ours = cache / f"{name}_dtype_{stored}_layout_TILE.tensorbin"
        expected = ttnn.from_torch(weight, getattr(ttnn.DataType, stored), layout=ttnn.TILE_LAYOUT)

        loaded = ttnn.load_tensor(ours)
        assert loaded.spec == expected.spec, name
        is_same = host_bytes(loaded) == host_bytes(expected)
        assert is_same, name

        ttnn.dump_tensor(dumped, expected, mode=ttnn.DumpTensorMode.LOCAL)
        assert_same_file(ours, dumped)
        assert_we_read(tilewright, dumped, expected, host_bytes)
    shutil.rmtree(tmp_path)


def test_the_recipe_gives_upstreams_cache(tilewright, real_model, tmp_path):
    listing = Listing("smollm2-N150")
    flags = [*listing.flags, *listing.preset_flags, "--set", f"model={listing.head['model_name']}"]
    tilewright("convert", real_model, "--cache-root", tmp_path, *flags)
    assert listing.differences(tmp_path / listing.head["cache_folder"]) == {}
    shutil.rmtree(tmp_path)


SOURCES = {
    "bfloat16": torch.bfloat16,
    "float32": torch.float32,
    "bfloat8_b": torch.float32,
    "bfloat4_b": torch.float32,
    "uint8": torch.uint8,
    "uint16": torch.uint16,
    "uint32": torch.uint32,
    "int32": torch.int32,
    "int8": torch.int8,
}
SHAPES = [[], [37], [33, 70], [2, 1, 3, 17, 40], [1, 2, 1, 2, 1, 2, 5, 33]]
PAGES = [None, ([32, 32], False), ([32, 32], True), ([16, 16], True), ([4, 32], False)]


@pytest.mark.parametrize("dtype", SOURCES)
@pytest.mark.parametrize("shape", SHAPES, ids=str)
def test_each_dtype_rank_and_page(tilewright, dtype, shape, host_bytes, tmp_path):
    source, ours, dumped = (tmp_path / n for n in ("in.safetensors", "a.tensorbin", "b.tensorbin"))
    values = torch.rand(shape, generator=torch.Generator().manual_seed(1)) * 127
    values = values.to(SOURCES[dtype])
    save_file({"values": values}, source)

    for page in PAGES[dtype.endswith("_b") :]:  # Block floats exist only in tiles.
        spec = {"dtype": dtype, "layout": "row_major"}
        if page:
            spec |= {"layout": "tile", "tile": page[0], "transpose_tile": page[1]}
        expected = ttnn.from_torch(
            values,
            getattr(ttnn.DataType, dtype.upper()),
            layout=ttnn.TILE_LAYOUT if page else ttnn.ROW_MAJOR_LAYOUT,
            tile=page and ttnn.Tile(*page),
        )
        ttnn.dump_tensor(dumped, expected, mode=ttnn.DumpTensorMode.LOCAL)
        tilewright("pack", source, "--spec", spec, "-o", ours)

        assert host_bytes(ttnn.load_tensor(ours)) == host_bytes(expected), page
        assert_same_file(ours, dumped)
        assert_we_read(tilewright, dumped, expected, host_bytes)


@pytest.mark.parametrize("dtype", ["bfloat8_b", "bfloat4_b"])
@pytest.mark.parametrize("sharded", [False, True], ids=["interleaved", "sharded"])
@pytest.mark.parametrize("source", ["float16", "float32", "float64", "int16", "int32", "int64"])
def test_where_ttnn_rounds_twice(tilewright, source, sharded, dtype, host_bytes, tmp_path):
    """The table in docs/compatibility.md: exactly one of our two ways gives TT-NN's bytes."""
    values = torch.randn(128, 128, generator=torch.Generator().manual_seed(2)) * 3000
    values = values.to(getattr(torch, source))
    save_file({"values": values}, tmp_path / "in.safetensors")
    spec, config = {"dtype": dtype}, None
    if sharded:
        memory = {"layout": "width", "buffer": "dram", "shard_shape": [128, 64]}
        spec["memory"] = memory | {"grid": [[0, 0, 1, 0]], "orientation": "row_major"}
        config = memory_config(spec["memory"])
    expected = ttnn.from_torch(
        values, getattr(ttnn, dtype), layout=ttnn.TILE_LAYOUT, memory_config=config
    )

    def matches(*flags):
        ours = tmp_path / "ours.tensorbin"
        tilewright("pack", tmp_path / "in.safetensors", "--spec", spec, "-o", ours, *flags)
        return host_bytes(ttnn.load_tensor(ours)) == host_bytes(expected)

    twice = sharded or source not in ("float32", "int32")
    assert (matches(), matches("--via-bfloat16")) == (not twice, twice)
