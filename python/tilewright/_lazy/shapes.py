"""The shape, strides and dtype that an operation would give, found without its data.

Meta tensors can tell for any operation, but most of PyTorch's meta kernels are Python, and the
first to run imports its compiler, which takes seconds. So the operations that loaders are made of
run on miniatures of their arguments instead. That also gives the CPU's own strides and refusals.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np
import torch

from .geometry import Geometry, dense_strides
from .graph import all_of, each

aten = torch.ops.aten
_Shape = tuple[int, ...]


def on_meta(geometry: Geometry, nbytes: int | None = None) -> Any:
    """`nbytes` is the size of the storage, which matters to a view."""
    width = geometry.dtype.itemsize
    count = geometry.offset + geometry.span if nbytes is None else nbytes // width
    whole = torch.empty(count, dtype=geometry.dtype, device="meta")
    return whole.as_strided(geometry.shape, geometry.strides, geometry.offset)


def _inner_first(geometry: Geometry) -> list[int]:
    dims = range(len(geometry.shape))
    return sorted(dims, key=lambda dim: (geometry.strides[dim], geometry.shape[dim] > 1, -dim))


def _miniature(geometry: Geometry) -> Any:
    """At most two elements along each dim, with the dims in the same order. Ones are fit for any
    argument: a divisor, a mask or an index."""
    shape = tuple(min(size, 2) for size in geometry.shape)
    moving = [dim for dim in _inner_first(geometry) if geometry.strides[dim]]
    small = Geometry(geometry.dtype, shape, dense_strides(shape, moving))
    return torch.ones(small.span, dtype=small.dtype, device="cpu").as_strided(shape, small.strides)


def _broadcast(*arguments: Any, **keywords: Any) -> _Shape:
    return np.broadcast_shapes(*(each.shape for each in all_of(Geometry, (arguments, keywords))))


def _same(tensor: Geometry, **_: Any) -> _Shape:
    return tensor.shape


def _resized(shape: _Shape, dim: int, size: int) -> _Shape:
    sizes = list(shape)
    sizes[dim] = size
    return tuple(sizes)


def _cat(parts: list[Geometry], dim: int = 0) -> _Shape:
    (shape,) = {_resized(part.shape, dim, 0) for part in parts}
    return _resized(shape, dim, sum(part.shape[dim] for part in parts))


def _stack(parts: list[Geometry], dim: int = 0) -> _Shape:
    (shape,) = {part.shape for part in parts}
    dim %= len(shape) + 1
    return (*shape[:dim], len(parts), *shape[dim:])


def _index_select(tensor: Geometry, dim: int, index: Geometry) -> _Shape | None:
    return _resized(tensor.shape, dim, index.count) if tensor.shape[dim] > 1 else None


def _index(tensor: Geometry, indices: list[Geometry | None]) -> _Shape | None:
    given = [(dim, index) for dim, index in enumerate(indices) if index is not None]
    if len(given) != 1 or len(given[0][1].shape) != 1:
        return None
    return _index_select(tensor, *given[0])


def _repeat(tensor: Geometry, counts: list[int]) -> _Shape:
    shape = (1,) * (len(counts) - len(tensor.shape)) + tensor.shape
    return tuple(size * count for size, count in zip(shape, counts, strict=True))


_RULES: dict[Any, Callable[..., _Shape | None]] = {
    aten.cat.default: _cat,
    aten.stack.default: _stack,
    aten.index_select.default: _index_select,
    aten.index.Tensor: _index,
    aten.repeat.default: _repeat,
    aten.copy_.default: _broadcast,
    aten.fill_.Scalar: _broadcast,
    aten.fill_.Tensor: _broadcast,
    aten.zero_.default: _broadcast,
    aten.empty_like.default: _same,
    aten.zeros_like.default: _same,
}


def results_of(function: Any, arguments: Any, keywords: Any) -> Any:
    """Takes and gives a Geometry in place of each tensor. Raises if that cannot be done."""
    if function in (aten.new_zeros.default, aten.new_empty.default):
        return Geometry.contiguous(keywords.get("dtype") or arguments[0].dtype, arguments[1])
    is_pointwise = torch.Tag.pointwise in function.tags and function != aten.clone.default
    rule = _broadcast if is_pointwise else _RULES.get(function)
    shape = rule(*arguments, **keywords) if rule else None
    if shape is None and "device" in keywords:
        keywords = {**keywords, "device": "meta"}
    stand_in = on_meta if shape is None else _miniature
    arguments, keywords = each(stand_in, Geometry, (arguments, keywords))
    results = each(Geometry.of, torch.Tensor, function(*arguments, **keywords))
    if shape is None:
        return results
    return each(
        lambda small: Geometry(small.dtype, shape, dense_strides(shape, _inner_first(small))),
        Geometry,
        results,
    )
