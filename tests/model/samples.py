"""Seeded random specs and values. `rng` is a numpy.random.Generator."""

import numpy as np

from .block_floats import BLOCK_FLOATS
from .geometry import geometry, is_tiled, tile_of, widen
from .rounding import DTYPES, convert, numpy_dtype


def pick(rng, choices):
    return choices[rng.integers(len(choices))]


def random_values(rng, shape, dtype):
    """Integers over their whole range, or floats of mixed sizes with some zeros."""
    result = numpy_dtype(dtype)
    if result.kind in "iu":
        limits = np.iinfo(result)
        values = rng.integers(limits.min, limits.max, shape, result, endpoint=True)
        return np.asarray(values >> rng.integers(0, limits.bits, shape, result))
    values = rng.standard_normal(shape) * 2.0 ** rng.integers(-3, 9, shape)
    return convert(np.where(rng.random(shape) < 0.05, 0, values), dtype)


def _random_pages(rng, dtype, layout):
    layout = layout or ("tile" if dtype in BLOCK_FLOATS else pick(rng, ["tile", "row_major"]))
    if layout == "row_major" or rng.random() < 0.5:
        return {"layout": layout}
    tile = [pick(rng, [1, 2, 4, 8, 16, 32]), pick(rng, [16, 32])]
    return {"layout": layout, "tile": tile, "transpose_tile": tile[0] >= 16 and rng.random() < 0.5}


def _random_2d_sharding(rng, spec, kind, mode):
    plain = geometry(spec)
    if mode == "logical":
        extent, unit = [len(plain.rows), len(plain.columns)], [1, 1]
    else:
        extent, unit = plain.physical_shape, tile_of(spec) if is_tiled(spec) else [1, 1]
    cores_y = 1 if kind == "width" else int(rng.integers(1, 7))
    cores_x = 1 if kind == "height" else int(rng.integers(1, 7))
    parts = zip(extent, unit, [cores_y, cores_x], strict=True)
    shard = [-(-size // (step * cores)) * step for size, step, cores in parts]
    by_columns = rng.random() < 0.3
    corner = [cores_y - 1, cores_x - 1] if by_columns else [cores_x - 1, cores_y - 1]
    memory = {
        "layout": kind,
        "buffer": "l1",
        "mode": mode,
        "shard_shape": shard,
        "grid": [[0, 0, *corner]],
        "orientation": "col_major" if by_columns else "row_major",
    }
    if mode == "logical" and rng.random() < 0.3:
        steps = zip(shard, tile_of(spec) if is_tiled(spec) else [1, 1], strict=True)
        memory["physical_shard_shape"] = [(size // step + 1) * step for size, step in steps]
    return memory


def _random_nd_sharding(rng, spec):
    padded = geometry(spec).padded_shape
    units = widen(tile_of(spec) if is_tiled(spec) else [], len(padded))
    parts = zip(padded, units, strict=True)
    shard = [int(rng.integers(size // unit) + 1) * unit for size, unit in parts]
    return {"layout": "nd", "buffer": "l1", "shard_shape": shard, "grid": [[0, 0, 2, 1]]}


def random_spec(rng, shape, dtype=None, layout=None):
    """A valid spec for the shape: any tile, and interleaved or sharded in any way."""
    choices = [d for d in DTYPES if layout != "row_major" or d not in BLOCK_FLOATS]
    dtype = dtype or pick(rng, choices)
    spec = {"shape": [int(dim) for dim in shape], "dtype": dtype}
    spec.update(_random_pages(rng, dtype, layout))
    kind = pick(rng, [None, None, "height", "width", "block", "block", "nd"])
    if kind is None or 0 in spec["shape"]:
        return spec
    if kind == "nd":
        return {**spec, "memory": _random_nd_sharding(rng, spec)}
    mode = pick(rng, ["physical", "logical"])
    return {**spec, "memory": _random_2d_sharding(rng, spec, kind, mode)}
