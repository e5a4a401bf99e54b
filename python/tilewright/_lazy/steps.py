"""A tensor as a recipe's steps make it. Each method gives a new one, and adds no needless step."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from .graph import Stored
from .regions import Changes
from .stored import NotCompilableError


class Source(NamedTuple):
    """A tensor of the checkpoint as the library decodes it, and what happens to each value."""

    name: str
    shape: tuple[int, ...]
    dtype: Any
    stored: tuple[Stored, ...]
    """The values, or the codes and their scales."""
    changes: Changes = ()
    fp8_product: str | None = None


class _Step(NamedTuple):
    name: str
    arguments: Any
    shape: tuple[int, ...]
    """The shape after the step."""


@dataclass(frozen=True)
class Steps:
    source: Source | None
    """None for zeros, which a recipe can only make by padding."""
    first_shape: tuple[int, ...]
    steps: tuple[_Step, ...] = ()

    @property
    def shape(self) -> tuple[int, ...]:
        return self.steps[-1].shape if self.steps else self.first_shape

    def _then(self, name: str, arguments: Any, shape: Sequence[int]) -> Steps:
        if self.source is None:
            return Steps(None, tuple(shape))
        step = _Step(name, arguments, tuple(shape))
        return Steps(self.source, self.first_shape, (*self.steps, step))

    def _resize(self, name: str, dim: int, size: int, arguments: dict[str, Any]) -> Steps:
        if size == self.shape[dim]:
            return self
        shape = *self.shape[:dim], size, *self.shape[dim + 1 :]
        return self._then(name, {"dim": dim, **arguments}, shape)

    def _undo(self, name: str) -> tuple[Steps, Any]:
        """Without the last step, and that step's arguments, if it is of this kind."""
        if not self.steps or self.steps[-1].name != name:
            return self, None
        return Steps(self.source, self.first_shape, self.steps[:-1]), self.steps[-1].arguments

    def reshape(self, shape: Sequence[int]) -> Steps:
        before, _ = self._undo("reshape")
        return before if before.shape == tuple(shape) else before._then("reshape", [*shape], shape)

    def permute(self, order: list[int]) -> Steps:
        if order == sorted(order):
            return self
        return self._then("permute", order, [self.shape[dim] for dim in order])

    def slice(self, dim: int, begin: int, end: int) -> Steps:
        return self._resize("slice", dim, end - begin, {"begin": begin, "end": end})

    def pad(self, dim: int, before: int, size: int) -> Steps:
        return self._resize(
            "pad", dim, size, {"size": size} | ({"before": before} if before else {})
        )

    def repeat(self, dim: int, count: int) -> Steps:
        return self._resize("repeat", dim, self.shape[dim] * count, {"count": count})

    def _joined(self, dim: int) -> list[Steps]:
        """The parts of a last concat along the dim. Nesting them would pass JSON's depth."""
        first, arguments = self._undo("concat")
        return [first, *arguments["with"]] if arguments and arguments["dim"] == dim else [self]

    @staticmethod
    def concat(dim: int, parts: list[Steps]) -> Steps:
        total, zeros = sum(part.shape[dim] for part in parts), 0
        padded: list[Steps] = []
        for part in parts:
            if part.source is None:
                zeros += part.shape[dim]
            else:
                padded += part.pad(dim, zeros, zeros + part.shape[dim])._joined(dim)
                zeros = 0
        first, *rest = padded or parts[:1]
        return first._resize("concat", dim, total - zeros, {"with": rest}).pad(dim, 0, total)

    def unfold(self, dim: int, offset: int, axes: Sequence[tuple[int, int]]) -> Steps:
        """Replaces a dim by a strided view of it: axes of a size and a stride, from an offset."""
        order = sorted(range(len(axes)), key=lambda i: -axes[i][1])
        result, at = self, dim
        for done, i in enumerate(order, 1):
            size, stride = axes[i]
            reach = 1 + sum((axes[k][0] - 1) * axes[k][1] for k in order[done:])
            if reach > stride:
                raise NotCompilableError("a view's elements overlap or interlock")
            length = result.shape[at]
            if length % stride or offset % stride + reach > stride:
                # The rows do not line up. The padding that makes them is sliced off again.
                result = result.slice(at, offset, min(length, offset + size * stride))
                result, length, offset = result.pad(at, 0, size * stride), size * stride, 0
            before, after = result.shape[:at], result.shape[at + 1 :]
            result = result.reshape((*before, length // stride, stride, *after))
            result = result.slice(at, offset // stride, offset // stride + size)
            offset, at = offset % stride, at + 1
        result = result.slice(at, offset, offset + 1)
        result = result.reshape(result.shape[:at] + result.shape[at + 1 :])
        moved = [dim + order.index(i) for i in range(len(axes))]
        return result.permute([*range(dim), *moved, *range(at, len(result.shape))])

    def sources(self) -> Iterator[Source]:
        if self.source:
            yield self.source
        for step in self.steps:
            for part in step.arguments["with"] if step.name == "concat" else ():
                yield from part.sources()

    def to_json(self, changes_of: Callable[[Source], list[Any]]) -> dict[str, Any]:
        assert self.source is not None
        steps = changes_of(self.source)
        for name, arguments, _ in self.steps:
            if name == "concat":
                parts = [part.to_json(changes_of) for part in arguments["with"]]
                arguments = arguments | {"with": parts}
            steps.append({name: arguments})
        return {"tensor": self.source.name} | ({"steps": steps} if steps else {})
