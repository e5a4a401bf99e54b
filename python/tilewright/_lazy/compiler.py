"""From a lazy tensor's record to the steps of a recipe.

The elements that are wanted are pushed down through the record, so that taking one expert out of
128 fused ones gives that expert's tensor and nothing else.
"""

from __future__ import annotations

import functools
import math
from dataclasses import replace
from typing import Any

import torch

from . import quantised
from .geometry import Geometry
from .graph import Node, Stored, View
from .regions import Blank, Change, Changes, Join, Part, Region, region_of
from .selection import Axis, Selection, select
from .steps import Source, Steps
from .stored import NotCompilableError

_MOST_WORK = 200_000


@functools.lru_cache(maxsize=64)
def _keeps_zero(dtype: Any, changes: Changes) -> bool:
    value = torch.zeros(1, dtype=dtype, device="cpu")
    for change in changes:
        value = change.apply(value)
    return not value.view(torch.uint8).any()


def _plain(node: Stored) -> Source:
    checkpoint = node.file.checkpoint
    logical = checkpoint.find(node.file, node.name) if checkpoint else None
    if logical is None:
        raise NotCompilableError("the library does not read this tensor of the checkpoint")
    if logical.scheme:  # The library would apply the scales, whether or not the model did.
        raise NotCompilableError(f"the model takes {logical.scheme} codes without their scales")
    return Source(node.name, node.geometry.shape, node.geometry.dtype, (node,))


def _changed(source: Source, changes: Changes) -> Source:
    if source.fp8_product == "float32" and changes[:1] == (Change("cast", torch.bfloat16),):
        return source._replace(dtype=torch.bfloat16, changes=changes[1:], fp8_product="bfloat16")
    return source._replace(changes=changes)


class _Compiler:
    def __init__(self) -> None:
        self._work = 0
        self._meanings: dict[Node, Source | tuple[Geometry, Region]] = {}

    def _meaning(self, node: Node) -> Source | tuple[Geometry, Region]:
        if node not in self._meanings:
            source = _plain(node) if isinstance(node, Stored) else quantised.decoded(node)
            self._meanings[node] = source or region_of(node)
        return self._meanings[node]

    def view(self, view: View, changes: Changes) -> Steps:
        """The view's values, after the changes, in the view's shape."""
        node, geometry = view.node, view.geometry
        if geometry.dtype != node.geometry.dtype:
            raise NotCompilableError("the bits of one dtype are taken for another")
        distinct = tuple(size if stride else 1 for size, stride in geometry.axes)
        result = self._distinct(node, replace(geometry, shape=distinct), changes).reshape(distinct)
        for dim, size in enumerate(geometry.shape):
            result = result.repeat(dim, size // distinct[dim])
        return result

    def _distinct(self, node: Node, wanted: Geometry, changes: Changes) -> Steps:
        meaning = self._meaning(node)
        if isinstance(meaning, Source):
            whole = Steps(_changed(meaning, changes), meaning.shape)
        else:
            layout, region = meaning
            if selection := select(layout, wanted):
                return self._region(region, selection, changes)
            axes = tuple(Axis(layout.shape[dim], dim, 1) for dim in layout.outer_first)
            whole = self._region(region, Selection((0,) * len(layout.shape), axes), changes)
        flat = whole.reshape([math.prod(whole.shape)])
        return flat.unfold(0, wanted.offset, [axis for axis in wanted.axes if axis[0] > 1])

    def _region(self, region: Region, selection: Selection, changes: Changes) -> Steps:
        self._work += 1
        if self._work > _MOST_WORK:
            raise NotCompilableError("the record is too large")
        if isinstance(region, Part):
            return self.view(selection.of(region.view), region.changes + changes)
        if isinstance(region, Blank):
            if not _keeps_zero(region.dtype, changes):
                raise NotCompilableError("arithmetic changes the zeros of a padding")
            return Steps(None, selection.shape)
        return self._join(region, selection, changes)

    def _join(self, join: Join, selection: Selection, changes: Changes) -> Steps:
        dim, axes = join.dim, selection.axes
        first, last = selection.start[dim], selection.last(dim)
        touched, begin = [], 0
        for length, part in join.parts:
            if length and begin <= last and first < begin + length:
                touched.append((begin, begin + length, part))
            begin += length
        if len(touched) == 1:
            begin, _, part = touched[0]
            return self._region(part, selection.from_(dim, first - begin), changes)

        along = [i for i, axis in enumerate(axes) if axis.dim == dim]
        at = along[0]
        if len(along) > 1:
            # Joins the whole range first, and then takes the axes out of it.
            others = [i for i in range(len(axes)) if i not in along]
            covering = [axes[i] for i in others]
            covering.insert(at, Axis(last - first + 1, dim, 1))
            joined = self._join(join, selection._replace(axes=tuple(covering)), changes)
            unfolded = joined.unfold(at, 0, [(axes[i].size, axes[i].step) for i in along])
            order = others[:at] + along + others[at:]
            return unfolded.permute([order.index(i) for i in range(len(axes))])

        parts, taken = [], range(first, last + 1, axes[at].step)
        for begin, end, part in touched:
            own = taken[len(range(first, begin, taken.step)) : len(range(first, end, taken.step))]
            if own:
                narrowed = (*axes[:at], axes[at]._replace(size=len(own)), *axes[at + 1 :])
                within = selection._replace(axes=narrowed).from_(dim, own.start - begin)
                parts.append(self._part(part, within, changes))
        return Steps.concat(at, parts)

    def _part(self, region: Region, selection: Selection, changes: Changes) -> Steps:
        kept = tuple(axis for axis in selection.axes if axis.size > 1)
        return self._region(region, selection._replace(axes=kept), changes).reshape(selection.shape)


def compile_view(view: View) -> Steps:
    """The view as steps with at least one source, or else NotCompilableError."""
    if view.geometry.count == 0:
        raise NotCompilableError("the tensor is empty")
    try:
        steps = _Compiler().view(view, ())
    except RecursionError:
        raise NotCompilableError("the record is too deep") from None
    if steps.source is None:
        raise NotCompilableError("no part of the weight is from the checkpoint")
    return steps
