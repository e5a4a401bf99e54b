"""The record of what was done to lazy tensors, and its replay in PyTorch.

A node is the contents of one storage at one time, and never changes. A tensor's value is a view: a
node, and the sizes, strides and offset that pick its elements. So operations that only make views
leave no trace here.
"""

from __future__ import annotations

import contextlib
import math
import threading
import weakref
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

import torch

from .stored import DTYPES, StoredFile

Storage = Any  # A torch.UntypedStorage.


def dense_strides(shape: Sequence[int], inner_first: Sequence[int]) -> tuple[int, ...]:
    strides, step = [0] * len(shape), 1
    for dim in inner_first:
        strides[dim], step = step, step * max(shape[dim], 1)
    return tuple(strides)


@dataclass(frozen=True)
class Geometry:
    """Where a tensor's elements lie in a storage. Strides and the offset count elements."""

    dtype: Any
    shape: tuple[int, ...]
    strides: tuple[int, ...]
    offset: int = 0

    @staticmethod
    def of(tensor: Any) -> Geometry:
        return Geometry(tensor.dtype, tuple(tensor.shape), tensor.stride(), tensor.storage_offset())

    @staticmethod
    def contiguous(dtype: Any, shape: Sequence[int]) -> Geometry:
        return Geometry(dtype, tuple(shape), dense_strides(shape, range(len(shape))[::-1]))

    @property
    def count(self) -> int:
        return math.prod(self.shape)

    @property
    def axes(self) -> list[tuple[int, int]]:
        return list(zip(self.shape, self.strides, strict=True))

    @property
    def span(self) -> int:
        """From the first element to just past the last."""
        return 1 + sum((size - 1) * stride for size, stride in self.axes) if self.count else 0

    @property
    def outer_first(self) -> list[int]:
        """The dims of more than one element, in the order in which they lie in memory."""
        dims = [dim for dim, size in enumerate(self.shape) if size > 1]
        return sorted(dims, key=lambda dim: -self.strides[dim])

    def may_overlap(self) -> bool:
        reach = 1
        for dim in reversed(self.outer_first):
            if self.strides[dim] < reach:
                return True
            reach += (self.shape[dim] - 1) * self.strides[dim]
        return False

    def is_dense(self) -> bool:
        return self.offset == 0 and self.span == self.count and not self.may_overlap()

    def expanded(self, shape: Sequence[int]) -> Geometry:
        """Broadcast to a shape that allows it."""
        strides = [0] * len(shape) + [stride if size > 1 else 0 for size, stride in self.axes]
        return replace(self, shape=tuple(shape), strides=tuple(strides[len(self.shape) :]))

    def on(self, storage: Storage) -> Any:
        tensor = torch.empty(0, dtype=self.dtype, device=storage.device)
        return tensor.set_(storage, self.offset, self.shape, self.strides)


@dataclass(frozen=True, eq=False)
class View:
    node: Node
    geometry: Geometry


def each(function: Callable[[Any], Any], kind: type, value: Any) -> Any:
    """A copy of an operation's arguments or results, with `function` applied to those of a kind."""
    if isinstance(value, kind):
        return function(value)
    if isinstance(value, dict):
        return {key: each(function, kind, item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        items = [each(function, kind, item) for item in value]
        return items if isinstance(value, list) else tuple(items)
    return value


def all_of(kind: type, value: Any) -> list[Any]:
    found: list[Any] = []
    each(found.append, kind, value)
    return found


def _new_bytes(count: int) -> Any:
    return torch.empty(count, dtype=torch.uint8, device="cpu")


class Node:
    def __init__(self, geometry: Geometry, inputs: Sequence[Node] = ()) -> None:
        self.geometry = geometry
        """It is dense, and so covers the storage."""
        self.inputs = list(dict.fromkeys(inputs))
        self.nbytes: int = geometry.count * geometry.dtype.itemsize
        self.kept: Storage | None = None
        """The contents, if they are at hand. Nothing may write to them."""
        self.replays = 0

    def replay(self, values: dict[Node, Storage]) -> Storage:
        """A new storage, given those of the inputs."""
        raise NotImplementedError


class Stored(Node):
    """A tensor of a checkpoint."""

    def __init__(self, file: StoredFile, name: str) -> None:
        entry = file.header[name]
        super().__init__(Geometry.contiguous(DTYPES[entry["dtype"]], entry["shape"]))
        self.file, self.name = file, name

    def read(self, offset: int, count: int) -> Storage:
        out = _new_bytes(count)
        self.file.read(self.name, offset, out.numpy())
        return out.untyped_storage()

    def replay(self, values: dict[Node, Storage]) -> Storage:
        return self.read(0, self.nbytes)


class Zeros(Node):
    def replay(self, values: dict[Node, Storage]) -> Storage:
        return _new_bytes(self.nbytes).zero_().untyped_storage()


class Constant(Node):
    """A copy of a plain argument."""

    def __init__(self, values: Any) -> None:
        super().__init__(Geometry.of(values))
        self.kept = values.untyped_storage()


def snapshot(tensor: Any) -> View:
    """A plain tensor as it is now: the model may change it later."""
    geometry = Geometry.of(tensor)
    whole = Geometry(geometry.dtype, (geometry.span,), (1,), geometry.offset)
    values = whole.on(tensor.untyped_storage())
    is_zero = not values.view(torch.uint8).any()  # By bits, because of -0.0.
    node = Zeros(replace(whole, offset=0)) if is_zero else Constant(values.clone())
    return View(node, replace(geometry, offset=0))


class Call(Node):
    """One result of a pure function. Its tensor arguments are views."""

    def __init__(
        self, geometry: Geometry, function: Any, arguments: Any, keywords: Any, result: int = 0
    ) -> None:
        super().__init__(geometry, [view.node for view in all_of(View, (arguments, keywords))])
        self.function, self.arguments, self.keywords = function, arguments, keywords
        self.result = result

    def call(self, values: dict[Node, Storage]) -> Any:
        given = self.arguments, self.keywords
        arguments, keywords = each(lambda view: view.geometry.on(values[view.node]), View, given)
        return self.function(*arguments, **keywords)

    def replay(self, values: dict[Node, Storage]) -> Storage:
        result = all_of(torch.Tensor, self.call(values))[self.result]
        found, promised = Geometry.of(result), self.geometry
        if (found.dtype, found.shape) != (promised.dtype, promised.shape):
            raise RuntimeError(f"{self.function} gave {found}, but PyTorch foretold {promised}")
        storage = result.untyped_storage()
        is_new = all(storage.data_ptr() != values[node].data_ptr() for node in self.inputs)
        if is_new and found.is_dense() and found.outer_first == promised.outer_first:
            return storage
        return (
            promised.on(_new_bytes(self.nbytes).untyped_storage()).copy_(result).untyped_storage()
        )


class Write(Call):
    """A storage after an operation has written to `target`, which is one of its arguments."""

    def __init__(self, target: View, function: Any, arguments: Any, keywords: Any) -> None:
        super().__init__(target.node.geometry, function, arguments, keywords)
        self.target = target

    def replay(self, values: dict[Node, Storage]) -> Storage:
        """Changes the target's storage, which the caller has copied if anything else needs it."""
        self.call(values)
        return values[self.target.node]


def ancestry(root: Node, *, past_kept: bool = True) -> list[Node]:
    """The root and all that it needs, each after its inputs. Records are too deep to recurse."""
    order: dict[Node, None] = {}
    pending = [(root, False)]
    while pending:
        node, is_ready = pending.pop()
        if is_ready:
            order[node] = None
        elif node not in order:
            pending.append((node, True))
            if past_kept or node.kept is None:
                pending += [(needed, False) for needed in reversed(node.inputs)]
    return list(order)


class ReadingForbiddenError(Exception):
    pass


class _ThisThread(threading.local):
    may_read = True


_this_thread = _ThisThread()
_lock = threading.RLock()
_favourite: Callable[[], Node | None] = lambda: None  # noqa: E731


@contextlib.contextmanager
def forbidding_reads() -> Iterator[None]:
    before, _this_thread.may_read = _this_thread.may_read, False
    try:
        yield
    finally:
        _this_thread.may_read = before


def _choose_favourite(order: list[Node]) -> Node | None:
    """A loader that takes 128 experts out of one fused tensor must not fuse them 128 times. So the
    largest node that is wanted for a third time is kept, until another takes its place."""
    global _favourite
    for node in order:
        node.replays += 1
    often = [node for node in order if node.replays > 2 and not isinstance(node, Constant)]
    chosen, before = max(reversed(often), key=lambda node: node.nbytes, default=None), _favourite()
    if chosen is not None and chosen is not before:
        _favourite = weakref.ref(chosen)
        if before is not None and before not in order:
            before.kept = None
    return chosen


def _replay(root: Node) -> Storage:
    order, before = ancestry(root, past_kept=False), _favourite()
    favourite = _choose_favourite(order)
    users = Counter(needed for node in order if node.kept is None for needed in node.inputs)
    values: dict[Node, Storage] = {}
    for node in order:
        if node.kept is not None:
            values[node] = node.kept
            continue
        given = {needed: values[needed] for needed in node.inputs}
        for needed in node.inputs:
            users[needed] -= 1
            if not users[needed]:
                del values[needed]
        if isinstance(node, Write) and (users[old := node.target.node] or old.kept is not None):
            given[old] = given[old].clone()
        values[node] = node.replay(given)
        if node is favourite:
            node.kept = values[node]
    if before is not None and before is not _favourite():
        before.kept = None
    return values[root]


def evaluate(view: View) -> Any:
    """A plain tensor with the view's values and strides. Its memory is the caller's own."""
    node, geometry = view.node, view.geometry
    if not _this_thread.may_read:
        raise ReadingForbiddenError
    width = geometry.dtype.itemsize
    start, count = geometry.offset * width, geometry.span * width
    with _lock, torch.no_grad(), torch.autocast("cpu", enabled=False):
        if count == 0:
            storage = _new_bytes(0).untyped_storage()
        elif isinstance(node, Stored):
            storage = node.read(start, count)
        else:
            storage = _replay(node)
            if node.kept is None:
                return geometry.on(storage)
            storage = Geometry(torch.uint8, (count,), (1,), start).on(storage).clone()
            storage = storage.untyped_storage()
        return replace(geometry, offset=0).on(storage)


def reveal(view: View) -> Any:
    """As `evaluate`, for values that go to the model and not to TT-NN."""
    values = evaluate(view)
    for node in ancestry(view.node):
        if isinstance(node, Stored):
            node.file.note_escape()
    return values
