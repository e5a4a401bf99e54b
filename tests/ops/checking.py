"""Tensors made and judged by the NumPy model. The library only supplies the specs."""

import os
import zlib

import numpy as np

import model
import tilewright as tw

# TILEWRIGHT_TEST_CASES=5000 makes a longer run of the same tests.
CASES = int(os.environ.get("TILEWRIGHT_TEST_CASES", "120"))


def generators(name):
    return (np.random.default_rng([zlib.crc32(name.encode()), seed]) for seed in range(CASES))


def _as_memory_config(memory):
    grid = tw.CoreRangeSet(tw.CoreRange(corners[:2], corners[2:]) for corners in memory["grid"])
    if memory["layout"] == "nd":
        return tw.MemoryConfig(tw.BufferType.L1, tw.NdShardSpec(memory["shard_shape"], grid))
    how = memory.get("orientation", "row_major"), memory["mode"]
    physical = memory.get("physical_shard_shape")
    shards = tw.ShardSpec(grid, memory["shard_shape"], *how, physical_shard_shape=physical)
    return tw.MemoryConfig(memory["layout"] + "_sharded", "l1", shards)


def as_spec(fields):
    tile = tw.Tile(fields.get("tile", [32, 32]), fields.get("transpose_tile", False))
    memory = _as_memory_config(fields["memory"]) if "memory" in fields else None
    return tw.TensorSpec(
        fields["shape"], fields["dtype"], fields.get("layout", "tile"), tile, memory
    )


def as_fields(spec):
    """What the model needs to know of a spec."""
    fields = {
        "shape": list(spec.shape),
        "dtype": spec.dtype.name.lower(),
        "layout": spec.layout.name.lower(),
        "tile": list(spec.tile.tile_shape),
        "transpose_tile": spec.tile.transpose_tile,
        "alignment": list(spec.alignment),
    }
    if shards := spec.memory_config.shard_spec:
        fields["memory"] = {
            "mode": shards.mode.name.lower(),
            "shard_shape": list(shards.shape),
            "physical_shard_shape": shards.physical_shard_shape,
        }
    return fields


def make_tensor(values, fields):
    fields = {"shape": list(values.shape), **fields}
    return tw.Tensor(model.pack(values, fields).copy(), as_spec(fields))


def values_of(tensor, rounding="host"):
    return model.unpack(tensor.data, as_fields(tensor.spec), rounding)


def random_dim(rng, most):
    """Often at or beside a multiple of 16."""
    near_face = int(rng.integers(1, most // 16 + 2)) * 16 + int(rng.choice([-1, 0, 0, 0, 1]))
    return near_face if most >= 16 and rng.random() < 0.5 else int(rng.integers(1, most + 1))


def random_shape(rng, least_rank=0):
    rank = max(int(rng.choice([0, 1, 2, 2, 3, 3, 4, 4, 4, 5])), least_rank)
    limits = [3, 3, 4, 70, 90][5 - rank :]
    if rank and rng.random() < 0.08:
        limits[-min(rank, int(rng.integers(1, 4)))] = 700 if rank < 4 else 100
    return [random_dim(rng, most) for most in limits]


def random_tensor(rng, shape, dtype=None, layout=None):
    """A tensor, and its values as the model reads them."""
    fields = model.random_spec(rng, shape, dtype, layout)
    tensor = make_tensor(model.random_values(rng, shape, fields["dtype"]), fields)
    return tensor, values_of(tensor)


def assert_holds(tensor, values, pad_value=0, source=None, note=""):
    assert list(tensor.shape) == list(values.shape), note
    fields = {**as_fields(tensor.spec), "pad_value": pad_value}
    wrong = np.flatnonzero(tensor.data != model.pack(values, fields, source=source))
    assert wrong.size == 0, f"{wrong.size} wrong bytes from {wrong[0]} in {tensor.spec}; {note}"


def _specs_in(value):
    if isinstance(value, list):
        return [_specs_in(entry) for entry in value]
    return value.spec if isinstance(value, tw.Tensor) else value


def check(operation, *arguments, gives, padding=0, **options):
    """Runs on specs, on tensors, and into a dirty buffer. All must agree with `gives`."""
    described = _specs_in(list(arguments))
    note = f"{operation.__name__}{(*described, options)}"
    spec = operation(*described, **options)
    result = operation(*arguments, **options)
    assert result.spec == spec, note
    assert_holds(result, gives, padding, note=note)
    dirty = tw.Tensor(np.full(spec.nbytes, 0xA5, np.uint8), spec)
    assert operation(*arguments, **options, output_tensor=dirty) is dirty
    assert np.array_equal(dirty.data, result.data), note
    return result
