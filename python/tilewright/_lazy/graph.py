"""The record of what was done to lazy tensors.

A node is the contents of one storage at one time, and never changes. A tensor's value is a view: a
node, and the sizes, strides and offset that pick its elements. So operations that only make views
leave no trace here.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import torch

from .geometry import Geometry, Storage
from .stored import DTYPES, StoredFile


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


def new_bytes(count: int) -> Any:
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
        out = new_bytes(count)
        self.file.read(self.name, offset, out.numpy())
        return out.untyped_storage()

    def replay(self, values: dict[Node, Storage]) -> Storage:
        return self.read(0, self.nbytes)


class Zeros(Node):
    def replay(self, values: dict[Node, Storage]) -> Storage:
        return new_bytes(self.nbytes).zero_().untyped_storage()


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
        storage = new_bytes(self.nbytes).untyped_storage()
        promised.on(storage).copy_(result)
        return storage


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
