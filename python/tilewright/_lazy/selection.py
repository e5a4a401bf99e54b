"""Restating a view of a storage in terms of the dims that the storage was made with."""

from __future__ import annotations

from typing import NamedTuple

from .geometry import Geometry
from .graph import View


class Axis(NamedTuple):
    """Takes `size` elements along a dim, `step` apart. A step of 0 repeats one."""

    size: int
    dim: int
    step: int


class Selection(NamedTuple):
    start: tuple[int, ...]
    axes: tuple[Axis, ...]
    """Outermost first. Several may share a dim."""

    @property
    def shape(self) -> tuple[int, ...]:
        return tuple(axis.size for axis in self.axes)

    def last(self, dim: int) -> int:
        steps = (axis.step * (axis.size - 1) for axis in self.axes if axis.dim == dim)
        return self.start[dim] + sum(steps)

    def from_(self, dim: int, start: int) -> Selection:
        return self._replace(start=(*self.start[:dim], start, *self.start[dim + 1 :]))

    def of(self, view: View) -> View:
        """These elements of a view."""
        geometry = view.geometry
        strides = tuple(axis.step and axis.step * geometry.strides[axis.dim] for axis in self.axes)
        moved = sum(at * stride for at, stride in zip(self.start, geometry.strides, strict=True))
        return View(
            view.node, Geometry(geometry.dtype, self.shape, strides, geometry.offset + moved)
        )


def select(layout: Geometry, wanted: Geometry) -> Selection | None:
    """The elements of `wanted`, in its order, or None if they straddle the layout's dims. An axis
    that runs through several of those is split, and one of size 1 is dropped."""
    dims, axes = layout.outer_first, list[Axis]()
    for size, stride in wanted.axes:
        inner_first = [Axis(size, 0, 0)] if size > 1 and not stride else []
        while size > 1 and stride:
            dim = next(dim for dim in dims if layout.strides[dim] <= stride)
            step, rest = divmod(stride, layout.strides[dim])
            taken = min(size, -(-layout.shape[dim] // step))
            if rest or (taken < size and (taken < 2 or size % taken or layout.shape[dim] % step)):
                return None
            inner_first.append(Axis(taken, dim, step))
            size, stride = size // taken, stride * taken
        axes += reversed(inner_first)
    start = tuple(wanted.offset // max(stride, 1) % size for size, stride in layout.axes)
    selection = Selection(start, tuple(axes))
    return selection if all(selection.last(dim) < layout.shape[dim] for dim in dims) else None
