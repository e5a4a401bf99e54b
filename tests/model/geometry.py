"""Alignment, padding and logical shards. The spec is taken to be valid."""

from dataclasses import dataclass
from math import prod

import numpy as np


@dataclass
class Geometry:
    alignment: list
    padded_shape: list
    physical_shape: list
    # The physical position of each row and each column of the logical 2-D shape.
    rows: np.ndarray
    columns: np.ndarray


def round_up(value, multiple):
    return -(-value // multiple) * multiple


def widen(dims, rank):
    """Adds leading ones."""
    return [1] * (rank - len(dims)) + list(dims)


def is_tiled(spec):
    return spec.get("layout", "tile") == "tile"


def tile_of(spec):
    return list(spec.get("tile") or [32, 32])


def _default_alignment(spec, memory):
    if memory.get("physical_shard_shape"):
        return list(memory["physical_shard_shape"])
    if is_tiled(spec):
        return tile_of(spec)
    return list((memory.get("shard_shape") or [1])[-1:])


def _custom_alignment(spec, memory):
    shape, padded = list(spec["shape"]), spec.get("legacy_padded_shape")
    if padded is None:
        return spec.get("alignment") or []
    if padded == shape or memory.get("layout") in ("height", "width", "block"):
        return []
    if padded[:-2] == widen(shape, len(padded))[:-2]:
        return [max(dim, 1) for dim in padded[-2:]]
    return [max(prod(padded[i:-1]), 1) for i in range(len(padded) - 1)] + [max(padded[-1], 1)]


def _alignment(spec, memory):
    custom, default = _custom_alignment(spec, memory), _default_alignment(spec, memory)
    rank = max(len(custom), len(default))
    return [round_up(c, d) for c, d in zip(widen(custom, rank), widen(default, rank), strict=True)]


def _padded_shape(shape, alignment):
    rank = max(len(shape), len(alignment))
    padded, alignment = widen(shape, rank), widen(alignment, rank)
    for i in reversed(range(rank)):
        inner_rows = prod(padded[i + 1 : -1])
        if inner_rows % alignment[i]:
            padded[i] = round_up(padded[i], alignment[i] // inner_rows)
    return padded


def _spread(count, period, padded_period):
    """The positions of `count` things, in runs of `period` that start `padded_period` apart."""
    run, within = np.divmod(np.arange(count), max(period, 1))
    return run * padded_period + within


def geometry(spec):
    memory = spec.get("memory") or {}
    alignment = _alignment(spec, memory)
    padded_shape = _padded_shape(spec["shape"], alignment)
    shape, padded = widen(spec["shape"], 2), widen(padded_shape, 2)
    logical = [prod(shape[:-1]), shape[-1]]
    if memory.get("mode") != "logical":
        physical = [prod(padded[:-1]), padded[-1]]
        rows = _spread(logical[0], shape[-2], padded[-2])
        return Geometry(alignment, padded_shape, physical, rows, np.arange(logical[1]))
    physical, positions = [], []
    for axis, multiple in enumerate(widen(alignment, 2)):
        size, shard = logical[axis], memory["shard_shape"][axis]
        explicit = memory.get("physical_shard_shape")
        padded_shard = explicit[axis] if explicit else round_up(shard, multiple)
        physical.append(size // shard * padded_shard + round_up(size % shard, multiple))
        positions.append(_spread(size, shard, padded_shard))
    return Geometry(alignment, padded_shape, physical, *positions)
