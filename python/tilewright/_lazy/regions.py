"""The operations that the engine can do: those that move values, or change each by a constant.

Each is restated as a region: a view of another node, zeros, or regions joined along a dim. To teach
the compiler an operation, write a function and a row of a table.
"""

from __future__ import annotations

import itertools
import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import torch

from .geometry import Geometry
from .graph import Call, Constant, Node, View, Write, Zeros
from .stored import NotCompilableError

aten = torch.ops.aten

CASTS = {torch.bfloat16: "bfloat16", torch.float16: "float16", torch.float32: "float32"}
_MOST_RUNS = 1024


class Change(NamedTuple):
    """What happens to each value, in a recipe's words."""

    step: str
    operand: Any

    def apply(self, tensor: Any) -> Any:
        methods = {"cast": "to", "add": "add", "multiply": "mul", "divide": "div"}
        return getattr(tensor, methods[self.step])(self.operand)


Changes = tuple[Change, ...]


@dataclass(frozen=True)
class Part:
    view: View
    changes: Changes = ()


@dataclass(frozen=True)
class Blank:
    dtype: Any


@dataclass(frozen=True)
class Join:
    dim: int
    parts: list[tuple[int, Region]]
    """Each with its length along the dim."""


Region = Part | Blank | Join


def _refusal(node: Call) -> NotCompilableError:
    return NotCompilableError(f"the engine cannot do this {node.function}")


def _with(view: View, **fields: Any) -> View:
    return View(view.node, replace(view.geometry, **fields))


def _narrowed(view: View, dim: int, begin: int, size: int, step: int = 1) -> View:
    shape, strides = list(view.geometry.shape), list(view.geometry.strides)
    offset = view.geometry.offset + begin * strides[dim]
    shape[dim], strides[dim] = size, strides[dim] * step
    return _with(view, shape=tuple(shape), strides=tuple(strides), offset=offset)


def _cast(view: View, dtype: Any) -> Region:
    source = view.geometry.dtype
    if isinstance(view.node, Zeros):
        return Blank(dtype)
    if source == dtype:
        return Part(view)
    if dtype not in CASTS or not source.is_floating_point:
        raise NotCompilableError(f"the engine cannot cast {source} to {dtype} along the way")
    return Part(view, (Change("cast", dtype),))


def _copy(node: Call, tensor: View, **_: Any) -> Region:
    return _cast(tensor, node.geometry.dtype)


def _cat(node: Call, tensors: list[View], dim: int = 0) -> Region:
    dim %= len(node.geometry.shape)
    return Join(dim, [(one.geometry.shape[dim], _copy(node, one)) for one in tensors])


def _stack(node: Call, tensors: list[View], dim: int = 0) -> Region:
    dim %= len(node.geometry.shape)

    def unsqueezed(view: View) -> View:
        shape, strides = view.geometry.shape, view.geometry.strides
        return _with(
            view, shape=(*shape[:dim], 1, *shape[dim:]), strides=(*strides[:dim], 0, *strides[dim:])
        )

    return _cat(node, [unsqueezed(one) for one in tensors], dim)


def _is_zero(value: Any) -> bool:
    return isinstance(value, int | float) and value == 0 and math.copysign(1, value) > 0


def _pad(node: Call, tensor: View, amounts: list[int], value: Any = 0) -> Region:
    if not _is_zero(value):
        raise _refusal(node)
    joins, rank = [], len(tensor.geometry.shape)
    for pair in range(len(amounts) // 2):
        dim, (before, after) = rank - 1 - pair, amounts[2 * pair : 2 * pair + 2]
        size = tensor.geometry.shape[dim] + min(before, 0) + min(after, 0)
        if size <= 0:
            raise _refusal(node)
        tensor = _narrowed(tensor, dim, max(-before, 0), size)
        joins.append((dim, max(before, 0), size, max(after, 0)))
    region: Region = Part(tensor)
    blank = Blank(node.geometry.dtype)
    for dim, before, size, after in joins:
        region = Join(dim, [(before, blank), (size, region), (after, blank)])
    return region


def _runs(indices: list[int]) -> list[range]:
    """Cuts the indices into rising, evenly spaced runs, each as long as it can be."""
    runs: list[range] = []
    for index in indices:
        last = runs[-1] if runs else range(0)
        step = index - last[-1] if last else 0
        if step > 0 and (len(last) == 1 or step == last.step):
            runs[-1] = range(last.start, index + 1, step)
        else:
            runs.append(range(index, index + 1))
    return runs


def _index_select(node: Call, tensor: View, dim: int, index: View) -> Region:
    if not isinstance(index.node, Constant | Zeros) or not tensor.geometry.shape:
        raise _refusal(node)
    dim %= len(tensor.geometry.shape)
    indices = index.geometry.on(index.node.kept or index.node.replay({})).reshape(-1)
    runs = _runs((indices % tensor.geometry.shape[dim]).tolist())
    if len(runs) > _MOST_RUNS:
        raise NotCompilableError(f"a gather has more than {_MOST_RUNS} runs")
    return Join(
        dim,
        [(len(run), Part(_narrowed(tensor, dim, run.start, len(run), run.step))) for run in runs],
    )


def _index(node: Call, tensor: View, indices: list[View | None]) -> Region:
    given = [(dim, index) for dim, index in enumerate(indices) if index is not None]
    if len(given) != 1 or len(given[0][1].geometry.shape) != 1:
        raise _refusal(node)
    return _index_select(node, tensor, *given[0])


def _scalar(node: Call, tensor: Any, value: Any) -> float:
    """Refuses a constant that could turn a number into NaN, whose bits would vary with strides."""
    is_float = isinstance(tensor, View) and tensor.geometry.dtype in CASTS
    is_number = isinstance(value, int | float) and not isinstance(value, bool)
    if not (is_float and is_number and 2**-60 <= abs(value) <= 2**15):
        raise _refusal(node)
    return float(value)


def _arithmetic(step: str, sign: int = 1) -> Callable[..., Region]:
    def region(node: Call, tensor: View, value: Any, alpha: Any = 1) -> Region:
        if alpha != 1:
            raise _refusal(node)
        return Part(tensor, (Change(step, sign * _scalar(node, tensor, value)),))

    return region


def _negate(node: Call, tensor: View) -> Region:
    return _arithmetic("multiply")(node, tensor, -1)


def _copy_into(node: Write, target: View, source: Any, non_blocking: bool = False) -> Region:
    if not isinstance(source, View):
        return _fill(node, target, source)
    expanded = View(source.node, source.geometry.expanded(target.geometry.shape))
    return _cast(expanded, target.geometry.dtype)


def _fill(node: Write, target: View, value: Any = 0) -> Region:
    if not _is_zero(value):
        raise _refusal(node)
    return Blank(target.geometry.dtype)


_REGIONS: dict[Any, Callable[..., Region]] = {
    aten.clone.default: _copy,
    aten._to_copy.default: _copy,
    aten.cat.default: _cat,
    aten.stack.default: _stack,
    aten.constant_pad_nd.default: _pad,
    aten.index_select.default: _index_select,
    aten.index.Tensor: _index,
    aten.neg.default: _negate,
    aten.neg_.default: _negate,
    aten.copy_.default: _copy_into,
    aten.fill_.Tensor: _copy_into,
    aten.fill_.Scalar: _fill,
    aten.zero_.default: _fill,
}
_REGIONS |= {
    getattr(getattr(aten, name + suffix), overload): region
    for name, region in [
        ("add", _arithmetic("add")),
        ("sub", _arithmetic("add", -1)),
        ("mul", _arithmetic("multiply")),
        ("div", _arithmetic("divide")),
    ]
    for suffix in ("", "_")
    for overload in ("Tensor", "Scalar")
}


def _repeated(node: Call, tensor: View, counts: Sequence[int]) -> tuple[Geometry, Region]:
    """With each dim split into its copies and its elements, the result is a broadcast."""
    axes = [(1, 0)] * (len(counts) - len(tensor.geometry.shape)) + tensor.geometry.axes
    split = [axis for count, own in zip(counts, axes, strict=True) for axis in ((count, 0), own)]
    shape, strides = tuple(size for size, _ in split), tuple(stride for _, stride in split)
    layout = Geometry.contiguous(node.geometry.dtype, shape)
    if node.geometry.outer_first != sorted(node.geometry.outer_first):
        raise _refusal(node)
    return layout, Part(_with(tensor, shape=shape, strides=strides))


def _written(node: Write, value: Region) -> tuple[Geometry, Region]:
    """Gives the storage a shape in which the target is a box, and surrounds that with the old."""
    target, old = node.target.geometry, node.target.node
    order = target.outer_first
    strides = [old.geometry.count, *(target.strides[dim] for dim in order), 1]
    pairs = list(itertools.pairwise(strides))
    if target.dtype != old.geometry.dtype or any(outer % inner for outer, inner in pairs):
        raise _refusal(node)
    layout = Geometry.contiguous(target.dtype, [outer // inner for outer, inner in pairs])
    sizes = [*(target.shape[dim] for dim in order), 1]
    if isinstance(value, Part):
        steps = (*(value.view.geometry.strides[dim] for dim in order), 0)
        value = Part(_with(value.view, shape=tuple(sizes), strides=steps), value.changes)

    def surrounded(rest: View, dim: int) -> Region:
        if dim == len(sizes):
            return value
        before = target.offset // layout.strides[dim] % layout.shape[dim]
        end = before + sizes[dim]
        if end > layout.shape[dim]:
            raise _refusal(node)
        after = layout.shape[dim] - end
        return Join(
            dim,
            [
                (before, Part(_narrowed(rest, dim, 0, before))),
                (sizes[dim], surrounded(_narrowed(rest, dim, before, sizes[dim]), dim + 1)),
                (after, Part(_narrowed(rest, dim, end, after))),
            ],
        )

    return layout, surrounded(View(old, layout), 0)


def region_of(node: Node) -> tuple[Geometry, Region]:
    """A dense layout of the node's storage, and what it holds in that shape."""
    if isinstance(node, Zeros):
        return node.geometry, Blank(node.geometry.dtype)
    if not isinstance(node, Call):
        raise NotCompilableError("part of the weight is not from the checkpoint")
    if node.function == aten.repeat.default:
        return _repeated(node, *node.arguments)
    if node.function not in _REGIONS:
        raise NotCompilableError(f"the engine has no {node.function}")
    region = _REGIONS[node.function](node, *node.arguments, **node.keywords)
    return _written(node, region) if isinstance(node, Write) else (node.geometry, region)
