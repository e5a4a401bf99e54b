"""Each operation that runs, on seeded random shapes, dtypes, layouts and shardings."""

import numpy as np
import pytest
from checking import (
    as_fields,
    as_spec,
    assert_holds,
    check,
    generators,
    make_tensor,
    random_dim,
    random_shape,
    random_tensor,
    values_of,
)

import model
import tilewright as tw
from model.samples import pick

PLAIN_DTYPES = [dtype for dtype in model.DTYPES if dtype not in model.BLOCK_FLOATS]


@pytest.fixture
def rngs(request):
    return generators(request.node.name)


def random_memory(rng, tensor, shape):
    """A memory config for another shape with the tensor's pages; the library fits the shard."""
    memory = as_spec(model.random_spec(rng, shape, layout="row_major")).memory_config
    if memory.shard_spec is None or 0 in shape:
        return tw.L1_MEMORY_CONFIG
    old = memory.shard_spec
    shard = old.shape if old.mode is tw.ShardMode.LOGICAL or tensor.layout.value else ()
    shards = tw.ShardSpec(old.grid, shard, old.orientation, old.mode)
    return tw.MemoryConfig(memory.memory_layout, tw.BufferType.L1, shards)


def check_with_options(rng, operation, *arguments, gives, **options):
    """Sometimes asks for a pad value, other memory or another dtype too."""
    tensor = arguments[0][0] if isinstance(arguments[0], list) else arguments[0]
    if rng.random() < 0.4:
        options["pad_value"] = options["padding"] = 3
    if rng.random() < 0.4:
        options["memory_config"] = random_memory(rng, tensor, gives.shape)
    if rng.random() < 0.15:
        options["dtype"] = pick(rng, PLAIN_DTYPES)
    result = check(operation, *arguments, gives=gives, **options)
    dtype = tw.DataType(options.get("dtype", tensor.dtype))
    may_widen = operation in (tw.slice, tw.concat) and dtype.name.lower() in model.BLOCK_FLOATS
    assert result.dtype is dtype or (may_widen and result.dtype is tw.bfloat16)
    assert (result.layout, result.tile) == (tensor.layout, tensor.tile)


def test_tilize(rngs):
    for rng in rngs:
        tensor, values = random_tensor(rng, random_shape(rng), layout="row_major")
        wanted = as_spec(model.random_spec(rng, values.shape, layout="tile"))
        dtype = pick(rng, [tensor.dtype, wanted.dtype])
        result = check(tw.tilize, tensor, dtype=dtype, tile=wanted.tile, gives=values)
        assert (result.layout, result.dtype, result.tile) == (tw.TILE_LAYOUT, dtype, wanted.tile)


def test_tilize_with_val_padding(rngs):
    for rng in rngs:
        tensor, values = random_tensor(rng, random_shape(rng, 2), layout="row_major")
        shards = tensor.memory_config().shard_spec
        growth = 1 if shards and shards.mode is tw.ShardMode.LOGICAL else 3
        padded = list(values.shape[:-2])
        if padded and not tensor.is_sharded():
            padded[0] += int(rng.integers(2))
        padded += [(-(-dim // 32) + int(rng.integers(growth))) * 32 for dim in values.shape[-2:]]
        result = check(tw.tilize_with_val_padding, tensor, padded, 7, gives=values, padding=7)
        assert tensor.is_sharded() or result.padded_shape == padded


def test_untilize(rngs):
    for rng in rngs:
        tensor, values = random_tensor(rng, random_shape(rng), layout="tile")
        result = check(tw.untilize, tensor, gives=values)
        assert result.layout is tw.ROW_MAJOR_LAYOUT
        is_block_float = tensor.dtype.name.lower() in model.BLOCK_FLOATS
        assert result.dtype is (tw.bfloat16 if is_block_float else tensor.dtype)
        assert tensor.is_sharded() or result.spec.physical_shape[1] == [1, *values.shape][-1]


def test_untilize_with_unpadding(rngs):
    for rng in rngs:
        tensor, values = random_tensor(rng, random_shape(rng, 1), layout="tile")
        end = [int(pick(rng, [dim - 1, rng.integers(dim)])) for dim in values.shape]
        corner = values[tuple(slice(last + 1) for last in end)]
        result = check(tw.untilize_with_unpadding, tensor, end, gives=corner)
        assert result.layout is tw.ROW_MAJOR_LAYOUT


def test_to_layout(rngs):
    for rng in rngs:
        tensor, values = random_tensor(rng, random_shape(rng))
        layout = pick(rng, list(tw.Layout))
        assert check(tw.to_layout, tensor, layout, gives=values).layout is layout


def test_typecast(rngs):
    for rng in rngs:
        tensor, values = random_tensor(rng, random_shape(rng))
        dtype = pick(rng, model.DTYPES if tensor.layout is tw.TILE_LAYOUT else PLAIN_DTYPES)
        result = check(tw.typecast, tensor, dtype, gives=values)
        assert result.memory_config() == tensor.memory_config()


def test_to_memory_config_and_reshard(rngs):
    for rng in rngs:
        tensor, values = random_tensor(rng, random_shape(rng))
        memory = random_memory(rng, tensor, values.shape)
        both_sharded = tensor.is_sharded() and memory.is_sharded()
        operation = tw.reshard if both_sharded else tw.to_memory_config
        result = check(operation, tensor, memory, gives=values)
        assert result.memory_config().memory_layout is memory.memory_layout


def test_pad(rngs):
    for rng in rngs:
        tensor, values = random_tensor(rng, random_shape(rng, 1))
        sizes = [[0, 1]] * (values.ndim - 2) + [[0, 0, 1, 5, 16, 32]] * 2
        padding = [(pick(rng, choices), pick(rng, choices)) for choices in sizes[-values.ndim :]]
        skipped = int(rng.integers(values.ndim))
        padded = np.pad(values, [(0, 0)] * skipped + padding[skipped:], constant_values=9)
        check_with_options(rng, tw.pad, tensor, padding[skipped:], 9, gives=padded, padding=9)


def test_slice(rngs):
    for rng in rngs:
        tensor, values = random_tensor(rng, random_shape(rng, 1))
        starts = [int(rng.integers(dim)) for dim in values.shape]
        starts = [pick(rng, [0, start, start // 16 * 16]) for start in starts]
        ends = [
            pick(rng, [dim, int(rng.integers(start, dim + 1))])
            for start, dim in zip(starts, values.shape, strict=True)
        ]
        steps = [pick(rng, [1, 1, 1, 2, 3, 40]) for _ in starts]
        starts[-1] -= pick(rng, [0, values.shape[-1]])
        part = values[tuple(map(slice, starts, ends, steps))]
        check_with_options(rng, tw.slice, tensor, starts, ends, steps, gives=part)


def test_reshape(rngs):
    for rng in rngs:
        tensor, values = random_tensor(rng, random_shape(rng, 1))
        shape = [values.shape[-1]] if rng.random() < 0.3 else []
        for _ in range(rng.integers(3)):
            rest = values.size // int(np.prod(shape))
            shape.insert(0, pick(rng, [n for n in range(1, 200) if rest % n == 0]))
        shape.insert(int(rng.integers(max(len(shape), 1))), -1)
        if np.prod(values.reshape(shape).shape[:-2]) < 300:
            check_with_options(rng, tw.reshape, tensor, shape, gives=values.reshape(shape))


def test_permute(rngs):
    for rng in rngs:
        tensor, values = random_tensor(rng, [min(dim, 50) for dim in random_shape(rng)])
        dims = rng.permutation(values.ndim).tolist()
        check_with_options(rng, tw.permute, tensor, dims, gives=values.transpose(dims))


def test_transpose(rngs):
    for rng in rngs:
        tensor, values = random_tensor(rng, random_shape(rng, 2))
        dims = pick(rng, [[-2, -1], rng.integers(-values.ndim, values.ndim - 1, 2).tolist()])
        if values.size < 50_000 or dims == [-2, -1]:
            check_with_options(rng, tw.transpose, tensor, *dims, gives=values.swapaxes(*dims))


def test_concat(rngs):
    for rng in rngs:
        shape, dtype = random_shape(rng, 1), pick(rng, model.DTYPES)
        dim, groups = int(rng.integers(len(shape))), pick(rng, [1, 1, 2])
        tensors, parts = [], []
        for _ in range(rng.integers(1, 5)):
            shape[dim] = groups * pick(rng, [0, *[random_dim(rng, shape[dim] // 2 + 1)] * 5])
            tensor, values = random_tensor(rng, shape, dtype)
            tensors.append(tensor)
            parts.append(np.split(values, groups, dim))
        joined = np.concatenate([part[group] for group in range(groups) for part in parts], dim)
        check_with_options(rng, tw.concat, tensors, dim, groups=groups, gives=joined)


def test_downsample(rngs):
    for rng in rngs:
        n, h, w, down, across = (int(rng.integers(1, most)) for most in (4, 13, 13, 4, 4))
        rows = n * h * w
        tensor, values = random_tensor(rng, [1, 1, rows + pick(rng, [0, 5]), random_dim(rng, 70)])
        picked = values[0, 0, :rows].reshape(n, h, w, -1)[:, ::down, ::across]
        picked = picked.reshape(1, 1, -1, values.shape[-1])
        check_with_options(rng, tw.downsample, tensor, [n, h, w, down, across], gives=picked)


def test_upsample(rngs):
    for rng in rngs:
        tensor, values = random_tensor(rng, [random_dim(rng, most) for most in (2, 5, 20, 50)])
        scale = rng.integers(1, 4, 2).tolist()
        repeated = values.repeat(scale[0], 1).repeat(scale[1], 2)
        layout = tensor.layout if tensor.is_sharded() else tw.ROW_MAJOR_LAYOUT
        assert check(tw.upsample, tensor, scale, gives=repeated).layout is layout
        check_with_options(rng, tw.upsample, tensor, scale, layout=tensor.layout, gives=repeated)


def test_repeat(rngs):
    for rng in rngs:
        tensor, values = random_tensor(rng, [min(dim, 50) for dim in random_shape(rng)])
        counts = [pick(rng, [1, 1, 1, 1, 2, 2, 3, 0]) for _ in range(rng.integers(5))]
        check_with_options(rng, tw.repeat, tensor, counts, gives=np.tile(values, counts))


def test_repeat_interleave(rngs):
    for rng in rngs:
        tensor, values = random_tensor(rng, random_shape(rng, 1))
        count, dim = int(rng.integers(4)), int(rng.integers(-values.ndim, values.ndim))
        repeated = values.repeat(count, dim)
        check_with_options(rng, tw.repeat_interleave, tensor, count, dim, gives=repeated)


def test_squeeze_and_unsqueeze(rngs):
    for rng in rngs:
        shape = [pick(rng, [dim, dim, 1]) for dim in random_shape(rng, 1)]
        tensor, values = random_tensor(rng, shape)
        dim = int(rng.integers(-len(shape), len(shape)))
        check(tw.squeeze, tensor, gives=values.squeeze())
        check(tw.squeeze, tensor, dim, gives=values.squeeze(dim) if shape[dim] == 1 else values)
        dim = int(rng.integers(-len(shape) - 1, len(shape) + 1))
        if values.size < 5000 or dim % (len(shape) + 1) < len(shape):
            check(tw.unsqueeze, tensor, dim, gives=np.expand_dims(values, dim))


def check_several(operation, tensors, *arguments, gives, **options):
    specs = operation(*(tensor.spec for tensor in tensors), *arguments, **options)
    results = operation(*tensors, *arguments, **options)
    for spec, result, values in zip(specs, results, gives, strict=True):
        assert result.spec == spec
        assert_holds(result, values, note=f"{tensors} {arguments} {options}")


def test_split(rngs):
    for rng in rngs:
        tensor, values = random_tensor(rng, random_shape(rng, 1))
        dim = int(rng.integers(values.ndim))
        length = values.shape[dim]
        size = -(-length // pick(rng, [1, 2, 3, 8, 16, 20]))
        parts = np.split(values, range(size, length, size), dim)
        check_several(tw.split, [tensor], size, dim, gives=parts)
        cuts = np.unique(rng.integers(length, size=3))
        parts = np.split(values, cuts[cuts > 0], dim)
        check_several(tw.split, [tensor], [part.shape[dim] for part in parts], dim, gives=parts)


def heads_of(rows, counts, groups=1):
    """Each group of [..., tokens, width] holds its share of each kind: [..., tokens, heads, D]."""
    size = rows.shape[-1] // sum(counts)
    grouped = rows.reshape(*rows.shape[:-1], groups, -1, size)
    kinds = np.split(grouped, np.cumsum(counts[:-1]) // groups, -2)
    return [kind.reshape(*rows.shape[:-1], -1, size) for kind in kinds]


def test_splitting_heads(rngs):
    for rng in rngs:
        batch, tokens, size, kv = (random_dim(rng, most) for most in (2, 40, 20, 3))
        counts, turns = [kv * pick(rng, [1, 2]), kv, kv], pick(rng, [False, True])
        named = {"num_heads": counts[0], "num_kv_heads": kv}
        fields = {"dtype": pick(rng, model.DTYPES)}
        rows = model.random_values(rng, [batch, tokens, sum(counts) * size], fields["dtype"])
        fused = make_tensor(rows, fields)
        rows = values_of(fused)
        by_token = heads_of(rows, counts)
        q, k, v = (kind.swapaxes(1, 2) for kind in by_token)
        expected = [q, k.swapaxes(2, 3) if turns else k, v]
        split = tw.transformer.split_query_key_value_and_split_heads
        check_several(split, [fused], gives=expected, transpose_key=turns, **named)
        inputs = [tw.unsqueeze(fused, 1)]
        check_several(tw.experimental.nlp_create_qkv_heads_decode, inputs, gives=by_token, **named)
        if fields["dtype"] in PLAIN_DTYPES and rng.random() < 0.5:
            inputs = tw.split(inputs[0], [counts[0] * size, 2 * kv * size], 3)
        split = tw.experimental.nlp_create_qkv_heads
        check_several(split, inputs, gives=expected, transpose_k_heads=turns, **named)


def test_sharded_projections_hold_their_heads_in_groups():
    rows = np.arange(32 * 512, dtype=np.float32).reshape(1, 32, 512)
    expected = [kind.swapaxes(1, 2) for kind in heads_of(rows, [8, 4, 4], groups=4)]
    named = {"num_heads": 8, "num_kv_heads": 4}
    for kind, split, shape, flag in [
        ("width", tw.experimental.nlp_create_qkv_heads, [1, 1, 32, 512], "transpose_k_heads"),
        (
            "block",
            tw.transformer.split_query_key_value_and_split_heads,
            rows.shape,
            "transpose_key",
        ),
    ]:
        memory = {"layout": kind, "mode": "physical", "shard_shape": [32, 128]}
        fields = {"dtype": "float32", "memory": memory | {"grid": [[0, 0, 3, 0]]}}
        tensor = make_tensor(rows.reshape(shape), fields)
        check_several(split, [tensor], gives=expected, **named, **{flag: False})


def test_joining_heads(rngs):
    for rng in rngs:
        tensor, values = random_tensor(rng, [random_dim(rng, most) for most in (2, 5, 40, 40)])
        batch, heads, tokens, size = values.shape
        joined = values.swapaxes(1, 2).reshape(batch, tokens, -1)
        check(tw.transformer.concatenate_heads, tensor, gives=joined)
        check(tw.experimental.nlp_concat_heads, tensor, gives=joined[:, None])
        kept = int(rng.integers(tokens)) + 1  # Here dim 1 counts users, and dim 2 heads.
        by_user = values[:, None, :, :kept].reshape(batch, 1, heads, kept * size)
        by_user = np.pad(by_user, [(0, 0), (0, 0), (0, 32 - heads), (0, 0)])
        check(tw.experimental.nlp_concat_heads_decode, tensor, num_heads=kept, gives=by_user)


def index_tensor(rng, indices, dtypes):
    return make_tensor(indices, model.random_spec(rng, indices.shape, pick(rng, dtypes)))


def test_embedding(rngs):
    for rng in rngs:
        size = [random_dim(rng, 100), random_dim(rng, 90)]
        weight, table = random_tensor(rng, pick(rng, [[], [1, 1]]) + size)
        indices = rng.integers(0, size[0], [*pick(rng, [[], [1], [3]]), random_dim(rng, 50)])
        tensor = index_tensor(rng, indices, ["uint32", "bfloat16", "int32", "uint16"])
        layout = pick(rng, [None, *tw.Layout])
        result = check(
            tw.embedding, tensor, weight, layout=layout, gives=table.reshape(size)[indices]
        )
        assert result.layout is (layout or weight.layout)


def test_index_fill(rngs):
    for rng in rngs:
        tensor, values = random_tensor(rng, random_shape(rng, 1))
        dim = int(rng.integers(values.ndim))
        indices = rng.integers(values.shape[dim], size=rng.integers(6))
        np.moveaxis(values, dim, 0)[indices] = 3
        listed = index_tensor(rng, indices, ["uint32", "int32"])
        check_with_options(rng, tw.index_fill, tensor, dim, listed, 3, gives=values)


def cache_and_input(rng, cache_shape, input_shape):
    """Also the cache's values, and the input's converted to stand beside them."""
    cache, old = random_tensor(rng, cache_shape)
    dtype = cache.dtype.name.lower()
    tensor, new = random_tensor(rng, input_shape, pick(rng, [dtype, None]))
    return cache, tensor, old, model.convert(new, dtype)


def check_in_place(operation, cache, tensor, gives, **options):
    note = f"{cache} {tensor} {options}"
    assert operation(cache.spec, tensor.spec, **options) == cache.spec
    assert operation(cache, tensor, **options) is cache
    assert_holds(cache, gives, note=note)


def test_fill_cache(rngs):
    for rng in rngs:
        users, heads, length, width = (random_dim(rng, most) for most in (4, 3, 80, 70))
        rows = pick(rng, [length, int(rng.integers(length + 1))])
        user, start = int(rng.integers(users)), pick(rng, [0, length - rows])
        shapes = [users, heads, length, width], [1, heads, rows, width]
        cache, tensor, values, new = cache_and_input(rng, *shapes)
        values[user, :, start : start + rows] = new[0]
        check_in_place(tw.fill_cache, cache, tensor, values, batch_idx=user, update_idx=start)


def test_update_cache(rngs):
    for rng in rngs:
        users, heads, length, width = (random_dim(rng, most) for most in (6, 3, 80, 70))
        position, offset = int(rng.integers(length)), pick(rng, [0, 3])
        shapes = [users, heads, length, width], [1, heads, pick(rng, [users + offset, 32]), width]
        cache, tensor, values, new = cache_and_input(rng, *shapes)
        values[:, :, position] = new[0, :, offset : offset + users].swapaxes(0, 1)
        options = {"update_idx": position, "batch_offset": offset}
        check_in_place(tw.update_cache, cache, tensor, values, **options)


def test_paged_update_cache(rngs):
    for rng in rngs:
        users, heads, length, width = (random_dim(rng, most) for most in (5, 4, 40, 70))
        form = pick(rng, ["list", "tensor", "paged"])
        pages = 3 if form == "paged" else 1
        shapes = [users * pages, heads, length, width], [1, users, heads, width]
        cache, tensor, values, new = cache_and_input(rng, *shapes)
        table = (rng.permutation if form == "paged" else np.arange)(users * pages)
        table = table.reshape(users, pages)
        positions = rng.integers(0, pages * length, users)
        options = {"update_idxs": positions}
        if form != "list":
            positions[rng.random(users) < 0.2] = -1
            options = {"update_idxs_tensor": index_tensor(rng, positions, ["int32"])}
        if form == "paged":
            options["page_table"] = index_tensor(rng, table, ["int32", "uint32"])
        for user in np.flatnonzero(positions >= 0):
            page, row = divmod(positions[user], length)
            values[table[user, page], :, row] = new[0, user]
        check_in_place(tw.paged_update_cache, cache, tensor, values, **options)


def test_paged_update_cache_from_one_logical_shard_for_each_user():
    rng = np.random.default_rng(1)
    memory = {"layout": "height", "buffer": "l1", "mode": "logical", "shard_shape": [8, 128]}
    new = model.random_values(rng, [1, 32, 8, 128], "bfloat16")
    tensor = make_tensor(new, {"dtype": "bfloat16", "memory": {**memory, "grid": [[0, 0, 7, 3]]}})
    assert tensor.spec.physical_shape == [32 * 32, 128]
    cache = make_tensor(rng.standard_normal([32, 8, 64, 128]), {"dtype": "bfloat8_b"})
    values, positions = values_of(cache), rng.integers(0, 64, 32)
    values[np.arange(32), :, positions] = new[0]
    check_in_place(tw.paged_update_cache, cache, tensor, values, update_idxs=positions)


def test_full(rngs):
    for rng in rngs:
        spec = as_spec(model.random_spec(rng, random_shape(rng)))
        value = pick(rng, [0, 1, 100, 2.7])
        memory, tile = spec.memory_config, spec.tile
        result = tw.full(spec.shape, value, spec.dtype, spec.layout, None, memory, tile=tile)
        assert result.spec == spec
        assert_holds(result, np.full(spec.shape, value), pad_value=value)


def test_full_like(rngs):
    for rng in rngs:
        tensor, values = random_tensor(rng, random_shape(rng))
        result = check(tw.full_like, tensor, 2.7, gives=np.full(values.shape, 2.7), padding=2.7)
        assert result.spec == tensor.spec


def test_padding_that_stays_in_place_keeps_its_values(rngs):
    for rng in rngs:
        shape = random_shape(rng)
        fields = {**model.random_spec(rng, shape, layout="tile"), "pad_value": 5}
        tensor = make_tensor(model.random_values(rng, shape, fields["dtype"]), fields)
        matrix = model.unpack_matrix(tensor.data, fields)
        results = [tw.typecast(tensor, pick(rng, model.DTYPES))]
        if not tensor.is_sharded():
            results.append(tw.to_memory_config(tensor, tw.L1_MEMORY_CONFIG))
        for result in results:
            output = as_fields(result.spec)
            expected = model.pack_matrix(model.convert(matrix, output["dtype"]), output)
            assert np.array_equal(result.data, expected), (tensor, result)


@pytest.mark.parametrize("dtype", ["bfloat16", "bfloat8_b", "uint8", "float32"])
def test_tensors_large_enough_for_many_blocks_and_threads(dtype):
    rng = np.random.default_rng(2)
    tensor = make_tensor(model.random_values(rng, [2, 333, 1301], dtype), {"dtype": dtype})
    values = values_of(tensor)
    check(tw.transpose, tensor, 1, 2, gives=values.swapaxes(1, 2))
    check(tw.reshape, tensor, [1301, 666], gives=values.reshape(1301, 666))
    check(tw.slice, tensor, [0, 3, 16], [2, 333, 1300], gives=values[:, 3:, 16:1300])
    check(tw.to_layout, tensor, "row_major", gives=values)
