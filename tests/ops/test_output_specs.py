"""Output specs that the recorded calls do not reach, worked out from TT-NN's rules."""

from types import SimpleNamespace

import pytest

import tilewright as tw
from tilewright import TensorSpec as Spec

ROWS = tw.ROW_MAJOR_LAYOUT


def sharded(kind, shard, x, y=1, orientation="row_major", mode="physical"):
    shards = tw.ShardSpec(tw.CoreGrid(x=x, y=y), shard, orientation, mode)
    return tw.MemoryConfig(f"{kind}_sharded", "l1", shards)


def spec(shape, memory=None, dtype="bfloat16", layout="tile", **more):
    return Spec(shape, dtype, layout, memory_config=memory, **more)


def test_which_operations_keep_extra_padding():
    padded = tw.tilize_with_val_padding(spec([2, 20, 40], layout=ROWS), [2, 64, 128], 0)
    assert (padded.shape, padded.padded_shape) == ([2, 20, 40], [2, 64, 128])
    assert tw.to_layout(padded, "tile") == tw.silu(padded) == padded
    assert tw.to_memory_config(padded, tw.DRAM_MEMORY_CONFIG) == padded
    assert tw.transpose(padded, 1, 2).padded_shape == [2, 128, 64]
    assert tw.transpose(padded, 0, 1).padded_shape == [20, 32, 128]

    assert tw.untilize(padded) == spec([2, 20, 40], layout=ROWS)
    assert tw.to_memory_config(padded, tw.L1_MEMORY_CONFIG).padded_shape == [2, 32, 64]
    assert tw.typecast(padded, "int32") == spec([2, 20, 40], dtype="int32")
    assert tw.permute(padded, [0, 2, 1]) == spec([2, 40, 20])
    assert tw.slice(padded, [0, 0, 0], [2, 20, 40]) == spec([2, 20, 40])
    assert tw.to_layout(padded, ROWS) == spec([2, 20, 40], layout=ROWS)
    assert tw.untilize_with_unpadding(padded, [1, 19, 39]) == spec([2, 20, 40], layout=ROWS)


def test_padding_to_tiles_alone_gives_the_default_spec():
    plain = spec([3, 20, 40])
    assert tw.tilize(tw.untilize(plain)) == plain
    assert tw.tilize_with_val_padding(spec([3, 20, 40], layout=ROWS), [3, 32, 64], 1) == plain


def test_shards_of_the_layout_operations():
    wide = spec([20, 128], sharded("width", [20, 32], 4), layout=ROWS)
    tiles = tw.tilize_with_val_padding(wide, [64, 128], 0)
    assert tiles.memory_config == sharded("width", [64, 32], 4)
    assert tw.untilize(tiles).padded_shape == [64, 128]
    assert tw.untilize_with_unpadding(tiles, [19, 127]) == wide
    tall = spec([256, 64], sharded("height", [64, 64], 4))
    assert tw.untilize(tall).memory_config == tall.memory_config
    assert tw.untilize_with_unpadding(tall, [99, 49]).memory_config == sharded(
        "height", [32, 50], 4
    )


def test_shards_of_the_moving_operations():
    tall = spec([4, 64, 96], sharded("height", [128, 96], 2))
    assert tw.transpose(tall, 1, 2).memory_config == sharded("height", [192, 64], 2)
    one = spec([1, 1, 128, 96], sharded("height", [32, 96], 4))
    assert tw.transpose(one, 2, 3).memory_config == sharded("width", [96, 32], 4)
    assert tw.slice(one, [0, 0, 0, 0], [1, 1, 40, 96]).memory_config == one.memory_config
    assert tw.concat([one, one], 3).memory_config == tw.DRAM_MEMORY_CONFIG
    image = spec([1, 4, 4, 16], sharded("height", [8, 16], 2), layout=ROWS)
    assert tw.pad(image, [(0, 8)]).memory_config == sharded("height", [8, 24], 2)
    assert tw.upsample(image, [2, 3]).memory_config == sharded("height", [48, 16], 2)


def test_downsample_pads_by_its_layout():
    images = spec([1, 1, 3136, 64], sharded("height", [416, 64], 8))
    result = tw.downsample(images, [1, 56, 56, 2, 2])
    assert result == spec([1, 1, 784, 64], sharded("height", [128, 64], 8))
    assert result.padded_shape == [1, 1, 800, 64]
    blocks = spec([1, 1, 3136, 64], sharded("block", [800, 32], 4, 2, "col_major"))
    expected = sharded("block", [224, 32], 4, 2, "col_major")
    assert tw.downsample(blocks, [1, 56, 56, 2, 2]).memory_config == expected


def test_a_config_with_no_shards_takes_the_inputs_cores():
    tall = spec([128, 128], sharded("height", [32, 128], 4))
    result = tw.reshard(tall, tw.MemoryConfig("width_sharded", "l1"))
    assert result.memory_config == sharded("width", [128, 32], 4)


def test_a_callers_shards_are_never_changed():
    with pytest.raises(tw.Error, match=r"pad: .*shard"):
        tw.pad(spec([64, 32]), [(0, 64), (0, 0)], memory_config=sharded("height", [32, 32], 2))


def test_matmul():
    a, b = spec([8, 1, 100, 64]), spec([3, 64, 50], dtype="bfloat8_b")
    assert tw.matmul(a, b) == spec([8, 3, 100, 50])
    assert tw.matmul(a, a, transpose_b=True, dtype="float32") == spec(
        [8, 1, 100, 100], None, "float32"
    )
    assert tw.matmul(a, a, transpose_a=True).shape == [8, 1, 64, 64]
    assert (tw.matmul(spec([64]), b).shape, tw.matmul(a, spec([64])).shape) == (
        [3, 50],
        [8, 1, 100],
    )
    memory = sharded("block", [512, 32], 2, 6)
    assert tw.matmul(a, b, memory_config=memory).memory_config == memory
    assert tw.matmul(spec([8, 64], tile=tw.Tile([8, 32])), b).tile == tw.Tile([8, 32])


def test_reductions():
    x = spec([2, 3, 40, 256], sharded("width", [384, 64], 4))
    for reduce in tw.sum, tw.mean, tw.max, tw.min:
        assert reduce(x, -2, True) == spec([2, 3, 1, 256], sharded("width", [192, 64], 4))
        assert reduce(x, [2, 3]).shape == [2, 3]
        assert reduce(x).padded_shape == [32, 32]
    in_l1 = tw.L1_MEMORY_CONFIG
    assert tw.argmax(x, -1) == spec([2, 3, 40], in_l1, "uint32", ROWS)
    assert tw.argmax(x, keepdim=True).shape == [1, 1, 1, 1]
    assert tw.topk(x, 5) == (spec([2, 3, 40, 5], in_l1), spec([2, 3, 40, 5], in_l1, "uint16"))
    assert tw.topk(spec([1, 128256]), 5)[1].dtype is tw.uint32


def test_operations_that_keep_the_shape():
    x = spec([1, 8, 40, 64], sharded("height", [64, 64], 8), "bfloat8_b")
    assert tw.softmax(x) == tw.layer_norm(x) == x
    keys = spec([1, 2, 100, 64])
    attended = tw.transformer.scaled_dot_product_attention(x, keys, keys)
    assert attended == spec([1, 8, 40, 64], dtype="bfloat8_b")


def test_sliding_windows():
    images = spec([1, 1, 12544, 24], sharded("height", [2509, 24], 5), layout=ROWS)
    pooled = tw.max_pool2d(images, 1, 112, 112, 24, [3, 3], [2, 2], [1, 1], [1, 1])
    assert (pooled.shape, pooled.padded_shape) == ([1, 1, 3136, 24], [1, 1, 3136, 32])
    assert (pooled.layout, pooled.memory_config) == (ROWS, sharded("height", [628, 32], 5))
    assert tw.avg_pool2d(images, 1, 112, 112, 24, 3, 2).shape[2] == 55 * 55
    assert tw.avg_pool2d(images, 1, 112, 112, 24, 3, 2, ceil_mode=True).shape[2] == 56 * 56
    sizes = {"batch_size": 1, "input_height": 112, "input_width": 112, "out_channels": 40}
    result = tw.conv2d(
        input_tensor=images, kernel_size=3, dilation=2, padding=[0, 1, 2, 3], **sizes
    )
    assert (result.shape, result.padded_shape) == ([1, 1, 109 * 113, 40], [1, 1, 12320, 64])
    assert result.memory_config == sharded("height", [2464, 64], 5)


def test_collectives():
    assert tw.all_gather(spec([32, 100]), -1, num_devices=8) == spec([32, 800])
    assert tw.reduce_scatter(spec([32, 100]), 1, num_devices=4) == spec([32, 25])
    split = spec([64, 256], mesh_mapper=tw.ShardTensor2dMesh((2, 4), (2, 4), [0, 1]))
    assert tw.all_gather(split, 1, cluster_axis=1) == spec([32, 256])
    assert tw.reduce_scatter(split, 1) == spec([32, 8])


def test_the_chip_decides_where_new_shards_go():
    x, by_height = spec([3200, 32]), {"memory_config": tw.L1_HEIGHT_SHARDED_MEMORY_CONFIG}
    for chip, shard, cores in [
        ({}, [64, 32], 50),
        ({"chip": "p150"}, [32, 32], 100),
        ({"architecture": "blackhole"}, [32, 32], 100),
        ({"chip": "grid=2x2"}, [800, 32], 4),
    ]:
        shards = tw.relu(x, **by_height, **chip).memory_config.shard_spec
        assert (list(shards.shape), shards.num_cores()) == (shard, cores)


def test_a_program_config_decides_a_products_shards():
    config = SimpleNamespace(per_core_M=1, per_core_N=4)
    by_width = tw.L1_WIDTH_SHARDED_MEMORY_CONFIG
    product = tw.linear(
        spec([32, 64]), spec([64, 2048]), memory_config=by_width, program_config=config
    )
    assert product.memory_config == sharded("width", [32, 128], 8, 2)


def test_a_star_import_leaves_pythons_own_functions_alone():
    assert tw.abs(spec([4])) == tw.pow(spec([4]), 2) == tw.round(spec([4])) == spec([4])
    assert not {"abs", "pow", "round"} & set(tw.__all__)


def test_the_work_split():
    found = tw.split_work(spec([12800, 16200]))
    assert (found["blocks"]["cores"], found["blocks"]["busiest_tiles"]) == (63, 3364)
