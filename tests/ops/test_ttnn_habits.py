"""Calls written for TT-NN 0.81.1, in each of its forms, work as they stand."""

import numpy as np

import tilewright as tw

VALUES = np.arange(2 * 20 * 40, dtype=np.float32).reshape(1, 2, 20, 40)
ROWS = tw.from_numpy(VALUES)
TILES = tw.from_numpy(VALUES, layout=tw.TILE_LAYOUT)


def assert_equal(tensor, expected):
    np.testing.assert_array_equal(tw.to_numpy(tensor), expected, strict=True)


def test_pad_to_a_shape():
    expected = np.pad(VALUES, [(0, 0), (0, 1), (2, 10), (3, 21)], constant_values=7)
    shape, start = tw.Shape([1, 3, 32, 64]), (0, 0, 2, 3)
    assert_equal(tw.pad(ROWS, shape, start, 7), expected)
    assert_equal(tw.pad(ROWS, shape, start, value=7), expected)
    assert_equal(
        tw.pad(ROWS, output_padded_shape=shape, input_tensor_start=start, value=7), expected
    )
    assert_equal(tw.pad(ROWS, [(0, 1), (2, 10), (3, 21)], np.array(7.0)), expected)


def test_other_keywords():
    picked = tw.slice(TILES, starts=[0, 1, 0, 4], ends=[1, 2, 20, 40], steps=[1, 1, 2, 3])
    assert_equal(picked, VALUES[:, 1:, ::2, 4::3])
    flat = tw.reshape(TILES, logical_shape=[40, 40], padded_shape=[64, 64], skip_padding_fill=True)
    assert_equal(flat, VALUES.reshape(40, 40))
    output = tw.full([3], 0, tw.float32)
    tw.full([3], 2, tw.float32, optional_tensor=output)
    assert_equal(output, np.full(3, 2, np.float32))


def test_positional_options():
    turned = tw.permute(TILES, (0, 1, 3, 2), 5.0)
    assert turned.data.view(np.float32)[-1] == 5
    output = tw.full(VALUES.shape, 0, tw.float32, memory_config=tw.L1_MEMORY_CONFIG)
    tw.to_memory_config(ROWS, tw.L1_MEMORY_CONFIG, None, output)
    assert_equal(output, VALUES)
    image = tw.TensorSpec([1, 1, 25, 32])
    assert tw.max_pool2d(image, 1, 5, 5, 32, [2, 2], [2, 2], [0, 0], [1, 1], True).shape[2] == 9
    assert tw.avg_pool2d(image, 1, 5, 5, 32, [2, 2], [2, 2], [0, 0], True, False, 4).shape[2] == 9


def test_whole_floats_scale():
    assert_equal(tw.upsample(ROWS, 2.0), VALUES.repeat(2, 1).repeat(2, 2))
    assert_equal(tw.upsample(ROWS, [1.0, 3.0]), VALUES.repeat(3, 2))


def test_defaults_spelled_out():
    cache = tw.full([1, 2, 32, 40], 0, tw.float32, tw.TILE_LAYOUT)
    position = tw.from_numpy(np.array([3], np.int32))
    defaults = {"update_idxs": [], "share_cache": False, "batch_offset": 0}
    token = tw.reshape(TILES[:, :, 0], [1, 1, 2, 40])
    tw.experimental.paged_update_cache(cache, token, update_idxs_tensor=position, **defaults)
    assert_equal(cache[:, :, 3], VALUES[:, :, 0])


def test_what_changes_no_spec_is_ignored():
    a, b = tw.TensorSpec([64, 96]), tw.TensorSpec([96, 32])
    product = tw.matmul(a, b, core_grid=tw.CoreGrid(y=8, x=8), activation="gelu")
    assert product == tw.TensorSpec([64, 32])
    assert tw.softmax(a, numeric_stable=True) == a
    assert tw.sum(a, 1, True, scalar=0.5).shape == [64, 1]
    assert tw.topk(a, stable=True)[0].shape == [64, 32]


def test_a_sharded_config_with_no_shard_spec_takes_the_inputs_cores():
    rows = tw.create_sharded_memory_config(
        [128, 96], tw.CoreGrid(y=2, x=2), tw.ShardStrategy.HEIGHT
    )
    a, b = tw.TensorSpec([128, 96], memory_config=rows), tw.TensorSpec([96, 256])
    for config, shard in [
        (tw.L1_HEIGHT_SHARDED_MEMORY_CONFIG, [32, 256]),
        (tw.L1_WIDTH_SHARDED_MEMORY_CONFIG, [128, 64]),
        (tw.L1_BLOCK_SHARDED_MEMORY_CONFIG, [64, 128]),
    ]:
        assert list(tw.matmul(a, b, memory_config=config).memory_config.shard_spec.shape) == shard
