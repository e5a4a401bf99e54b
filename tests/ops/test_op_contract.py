"""Refusals, views, meshes, and block floats that are copied."""

import numpy as np
import pytest
from checking import assert_holds, make_tensor

import model
import tilewright as tw


def ones(*shape, dtype="bfloat16", layout="tile"):
    return make_tensor(np.ones(shape), {"dtype": dtype, "layout": layout})


def indices(values, dtype="int32"):
    return make_tensor(np.array(values), {"dtype": dtype, "layout": "row_major"})


X, ROWS, TOKENS = ones(1, 2, 20, 40), ones(20, 40, layout="row_major"), ones(1, 2, 2, 40)


def paged(positions, table):
    return {"update_idxs_tensor": indices(positions), "page_table": indices(table)}


REFUSALS = [
    (tw.tilize, [X], {}, "already in tiles"),
    (tw.tilize, [ROWS], {"tile": [32]}, "a height and a width"),
    (tw.tilize_with_val_padding, [ROWS, [32, 32], 0], {}, "at least as large"),
    (tw.tilize_with_val_padding, [ROWS, [32, 48], 0], {}, "whole 32x32 tiles"),
    (tw.pad, [ROWS, [32, 40], [0, 1], 0], {}, "does not lie within"),
    (tw.pad, [ROWS, [32, 64], [0], 0], {}, "does not lie within"),
    (tw.reshape, [X, [40, 40], [40, 64]], {}, r"pads \[40, 40\] to \[64, 64\]"),
    (tw.paged_update_cache, [X, TOKENS], {"share_cache": True}, "not modelled"),
    (tw.untilize, [ROWS], {}, "already row-major"),
    (tw.untilize, [X], {"dtype": "bfloat8_b"}, "needs the tile layout"),
    (tw.untilize_with_unpadding, [X, [0, 2, 0, 0]], {}, "2 is outside dim 1"),
    (tw.untilize_with_unpadding, [X, [0, 0, 0, -1]], {}, "-1 is outside dim 3"),
    (tw.typecast, [X, "int32", "uint8"], {}, "input_dtype is int32, but the input is bfloat16"),
    (tw.typecast, [X], {}, "dtype is missing"),
    (tw.typecast, [X, "uint8"], {"rounding": "nearest"}, "rounding is"),
    (tw.reshard, [X, tw.L1_MEMORY_CONFIG], {}, "must both be sharded"),
    (tw.pad, [X, [(0, -1)]], {}, "must be from 0"),
    (tw.pad, [X, [0, 1]], {}, "must be pairs"),
    (tw.pad, [ROWS, [(0, 1)] * 3], {}, "at most one for each dim"),
    (tw.pad, [X, [(2**32 - 1, 0)]], {}, "limit"),
    (tw.slice, [ROWS, [0, 5], [20, 4]], {}, "from 5 to 4"),
    (tw.slice, [ROWS, [0, 0], [21, 4]], {}, "end <= 20"),
    (tw.slice, [ROWS, [-21, 0], [20, 4]], {}, "from -1 to 20"),
    (tw.slice, [ROWS, [0, 0], [20, 4], [1, 0]], {}, "slice_step must be from 1"),
    (tw.slice, [ROWS, [0], [20]], {}, "one entry for each dim"),
    (tw.slice, [ROWS, [0, 0], [2**70, 4]], {}, "out of range"),
    (tw.reshape, [X, [7, -1]], {}, "no single size"),
    (tw.reshape, [X, [-1, -1]], {}, "one -1"),
    (tw.reshape, [X, [40, 41]], {}, "does not hold the 1600"),
    (tw.reshape, [X, [1] * 16 + [-1]], {}, "rank 17"),
    (tw.permute, [X, [0, 1, 2, -2]], {}, "dim 2 twice"),
    (tw.permute, [X, [0, 1, 2, 3]], {"memory_confg": 1}, "unknown argument .*memory_config"),
    (tw.transpose, [X, 0, 4], {}, "has no dim 4"),
    (tw.concat, [[X, TOKENS], 3], {}, "may differ only in dim 3"),
    (tw.concat, [[X, ones(1, 2, 20, 40, dtype="float32")]], {}, "one dtype"),
    (tw.concat, [[X, X], 3], {"groups": 3}, "3 groups"),
    (tw.concat, [[]], {}, "number of inputs"),
    (tw.concat, [[X] * 500, 3], {"groups": 40}, "20000 parts; the limit is 16384"),
    (
        tw.paged_update_cache,
        [tw.TensorSpec([20000, 1, 1, 1]), tw.TensorSpec([1, 20000, 1, 1])],
        {},
        "the limit is",
    ),
    (tw.downsample, [X, [1, 4, 5, 2, 2]], {}, "a row for each of the 20"),
    (tw.upsample, [ROWS, 2], {}, "rank 4"),
    (tw.upsample, [X, 2], {"mode": "bilinear"}, "nearest"),
    (tw.upsample, [X, 1.5], {}, "must be whole"),
    (tw.embedding, [indices([0]), X], {}, "the table must be"),
    (tw.split, [X, [8, 8], 2], {}, "add up to 16, but dim 2 has size 20"),
    (tw.split, [X, 0], {}, "split_size must be from 1"),
    (tw.squeeze, [X, 4], {}, "has no dim 4"),
    (tw.unsqueeze, [X, 5], {}, "from -5 to 4, not 5"),
    (tw.unsqueeze, [tw.TensorSpec([1] * 16), 0], {}, "rank 17"),
    (tw.repeat, [X, [-1]], {}, "must be from 0"),
    (tw.repeat, [X, [2**32 - 1]], {}, "limit"),
    (tw.repeat_interleave, [X, 2, 4], {}, "has no dim 4"),
    (tw.index_fill, [X, 2, indices([20]), 1], {}, "entry 0 of the indices is 20"),
    (tw.experimental.nlp_create_qkv_heads, [X], {"num_heads": 1}, r"\[B, 1, tokens, width\]"),
    (
        tw.experimental.nlp_create_qkv_heads,
        [ones(1, 1, 2, 40)],
        {"num_heads": 1},
        "3 heads of size",
    ),
    (tw.experimental.nlp_concat_heads, [ROWS], {}, "rank 4"),
    (tw.experimental.nlp_concat_heads_decode, [X], {"num_heads": 21}, "num_heads is 21"),
    (tw.add, [X.spec, TOKENS.spec], {}, "must be equal, or 1 in either"),
    (tw.add, [1, 2], {}, "number of inputs"),
    (tw.silu, [X.spec], {"chip": "n151"}, "n151"),
    (tw.silu, [X.spec], {"memory_confg": 1}, "unknown argument"),
    (tw.linear, [X.spec, tw.TensorSpec([40, 8])], {"bias": X.spec}, "must be equal"),
    (tw.group_norm, [X.spec], {"num_groups": 3}, "40 channels do not divide into 3"),
    (tw.rms_norm_post_all_gather, [X.spec, tw.TensorSpec([64, 32])], {}, "a row for each row"),
    (tw.moe, [X.spec, X.spec, X.spec], {}, "top-k mask .* must be 32 wide"),
    (tw.global_avg_pool2d, [tw.TensorSpec([4])], {}, "the input must be"),
    (
        tw.transformer.scaled_dot_product_attention_decode,
        [X.spec, X.spec, TOKENS.spec],
        {},
        "shape of",
    ),
    (tw.experimental.rotary_embedding_llama, [X.spec, X.spec, ROWS.spec, X.spec], {}, "the sines"),
    (tw.matmul, [X.spec, X.spec], {}, "are 40 and 20"),
    (tw.matmul, [X.spec, tw.TensorSpec([3, 40, 5])], {}, "leading dims"),
    (tw.sum, [X.spec, [1, -3]], {}, "named twice"),
    (tw.topk, [X.spec, 41], {}, "k is 41"),
    (tw.softmax, [X], {}, "pass tensor.spec"),
    (tw.max_pool2d, [X.spec, 1, 2, 20, 40, 3, 1], {}, "reaches over 3"),
    (tw.max_pool2d, [X.spec, 2, 2, 20, 40, 1, 1], {}, "lacks a row"),
    (tw.scaled_dot_product_attention, [X.spec, X.spec, TOKENS.spec], {}, "the values"),
    (tw.reduce_scatter, [X.spec, 3], {"num_devices": 3}, "among 3 devices"),
    (tw.all_gather, [X.spec, 3], {}, "give num_devices"),
]

# For a cache of [2, 2, 20, 40]. The bad entry comes last, after others that could be written.
CACHE_REFUSALS = [
    (tw.fill_cache, [X, 2], {}, "users from index 2"),
    (tw.fill_cache, [X, 0], {"update_idx": 1}, "20 of the positions from index 1"),
    (tw.fill_cache, [ROWS, 0], {}, "the input must be"),
    (tw.update_cache, [X, 20], {}, "positions from index 20"),
    (tw.update_cache, [X, 0, 19], {}, "2 of the rows from index 19"),
    (tw.paged_update_cache, [TOKENS], {}, "2 users, but there are 0 positions"),
    (tw.paged_update_cache, [TOKENS], {"update_idxs": [0, 20]}, "user 1 is at position 20"),
    (tw.paged_update_cache, [TOKENS], {"update_idxs_tensor": indices([0, -2])}, "entry 1 .* -2"),
    (tw.paged_update_cache, [TOKENS], paged([0, 20], [[0], [1]]), "from -1 to 19"),
    (tw.paged_update_cache, [TOKENS], paged([0, 20], [[0, -1], [1, 2]]), "user 1 to block 2"),
    (tw.paged_update_cache, [TOKENS], paged([0, 0], [[0]]), "page table .* has 1"),
    (tw.paged_update_cache, [TOKENS], {"update_idxs": [0, 0], **paged([0, 0], [[0], [1]])}, "both"),
]


def test_wrong_arguments():
    for operation, arguments, options, message in REFUSALS:
        with pytest.raises(tw.Error, match=message):
            operation(*arguments, **options)


def test_a_refused_update_leaves_the_cache_alone():
    cache = tw.full([2, 2, 20, 40], 7, layout="tile")
    before = cache.data.copy()
    for operation, arguments, options, message in CACHE_REFUSALS:
        with pytest.raises(tw.Error, match=message):
            operation(cache, *arguments, **options)
    assert np.array_equal(cache.data, before)


@pytest.mark.parametrize("bad", [20, -1, 0.5, np.nan, np.inf])
def test_a_bad_index_leaves_the_output_alone(bad):
    output = tw.full([2, 40], 7)
    with pytest.raises(tw.Error, match=r"entry 1 of the indices .* from 0 to 19"):
        tw.embedding(indices([0, bad], "bfloat16"), ROWS, output_tensor=output)
    assert_holds(output, np.full([2, 40], 7))


def test_wrong_outputs():
    with pytest.raises(tw.Error, match="differs in its shape"):
        tw.transpose(X, 2, 3, output_tensor=ones(1, 2, 20, 40))
    with pytest.raises(tw.Error, match="read-only"):
        tw.typecast(X, "bfloat16", output_tensor=tw.Tensor(bytes(X.data), X.spec))
    with pytest.raises(tw.Error, match="must be input 0"):
        tw.fill_cache(ones(1, 2, 20, 40), X, 0, output_tensor=ones(1, 2, 20, 40))


def test_which_results_are_views():
    whole_rows = ones(2, 64, 40)
    for tensor, result, is_view in [
        (ROWS, tw.reshape(ROWS, [8, 5, 20]), True),
        (X, tw.reshape(X, [2, 1, 20, 40]), True),
        (whole_rows, tw.reshape(whole_rows, [4, 32, 40]), True),
        (X, tw.squeeze(X), True),
        (X, tw.unsqueeze(X, 2), True),
        (X, tw.to_layout(X, "tile"), True),
        (X, tw.to_memory_config(X, tw.DRAM_MEMORY_CONFIG), True),
        (X, tw.reshape(X, [40, 40]), False),
        (X, tw.reshape(X, [2, 20, 40], pad_value=1), False),
        (ROWS, tw.reshape(ROWS, [800], memory_config=tw.L1_MEMORY_CONFIG), False),
        (X, tw.typecast(X, "bfloat16"), False),
    ]:
        assert np.shares_memory(tensor.data, result.data) == is_view, result


def test_a_slice_may_reach_into_the_padding():
    padded = tw.tilize_with_val_padding(ROWS, [64, 64], 5)
    expected = np.pad(np.ones([20, 40]), [(0, 44), (0, 24)], constant_values=5)
    assert_holds(tw.slice(padded, [10, 30], [64, 50]), expected[10:, 30:50])
    assert_holds(tw.untilize_with_unpadding(padded, [31, 63]), expected[:32])


def test_operations_that_keep_the_shape_take_a_mesh():
    values = np.arange(40 * 90, dtype=np.int32).reshape(40, 90)
    tensor = tw.from_numpy(values, mesh_mapper=tw.ShardTensorToMesh((1, 3), 1))
    result = tw.typecast(tw.to_layout(tensor, "tile"), "bfloat8_b")
    assert result.spec.mesh_mapper == tensor.spec.mesh_mapper
    for piece, part in zip(tw.get_device_tensors(result), np.split(values, 3, 1), strict=True):
        assert_holds(piece, part)
    with pytest.raises(tw.Error, match="split over a mesh in 3 pieces"):
        tw.transpose(tensor, 0, 1)
    replicated = tw.from_numpy(values, mesh_mapper=tw.ReplicateTensorToMesh((1, 3)))
    assert tw.transpose(replicated, 0, 1).spec.mesh_mapper == replicated.spec.mesh_mapper
    assert_holds(tw.transpose(replicated, 0, 1), values.T)


def groups_of(tensor):
    """A plain tile's exponents and codes, as [..., row, group, bytes]."""
    *outer, height, width = tensor.shape
    tiles = tensor.data.reshape(-1, tensor.spec.page_bytes)
    groups = np.dstack([tiles[:, :64, None], tiles[:, 64:].reshape(len(tiles), 64, -1)])
    groups = groups.reshape(-1, -(-height // 32), width // 32, 2, 2, 16, groups.shape[-1])
    rows = groups.transpose(0, 1, 3, 5, 2, 4, 6).reshape(*outer, -1, width // 16, groups.shape[-1])
    return rows[..., :height, :, :]


@pytest.mark.parametrize("dtype", model.BLOCK_FLOATS)
def test_intact_groups_are_copied(dtype):
    """Quantising again would change nearly every group of random bytes."""
    rng = np.random.default_rng(3)

    def noise(*shape):
        spec = tw.TensorSpec(shape, dtype)
        return tw.Tensor(rng.integers(0, 256, spec.nbytes, np.uint8), spec)

    x, table = noise(1, 3, 40, 64), noise(9, 64)
    groups = groups_of(x)
    logical = tw.ShardSpec(tw.CoreGrid(x=3, y=1), [40, 64], shard_mode="logical")
    for result, expected in [
        (tw.typecast(x, dtype), groups),
        (tw.to_memory_config(x, tw.MemoryConfig("height_sharded", "l1", logical)), groups),
        (
            tw.slice(x, [0, 1, 3, 16], [1, 3, 40, 48], [1, 1, 2, 1], dtype=dtype),
            groups[:, 1:, 3::2, 1:3],
        ),
        (tw.permute(x, [0, 2, 1, 3]), groups.swapaxes(1, 2)),
        (tw.reshape(x, [80, 96]), groups.reshape(80, 6, -1)),
        (tw.concat([x, x], 2, dtype=dtype), np.concatenate([groups, groups], 2)),
        (tw.concat([x, x], 3), np.concatenate([groups, groups], 3)),
        (tw.upsample(x, 2, dtype=dtype), groups.repeat(2, 1).repeat(2, 2)),
        (tw.repeat(x, [2, 2]), np.tile(groups, [2, 2, 1])),
        (tw.embedding(indices([8, 0, 8]), table), groups_of(table)[[8, 0, 8]]),
    ]:
        assert np.array_equal(groups_of(result), expected), result
    assert np.array_equal(groups_of(tw.pad(x, [(5, 0), (16, 16)]))[:, :, 5:, 1:5], groups)
    cache = noise(2, 3, 50, 64)
    expected = groups_of(cache)
    expected[1, :, 7:47] = groups[0]
    assert np.array_equal(groups_of(tw.fill_cache(cache, x, 1, update_idx=7)), expected)
