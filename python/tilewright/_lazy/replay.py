"""Computing a lazy tensor's values, by running its record in PyTorch."""

from __future__ import annotations

import contextlib
import threading
import weakref
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any

import torch

from .geometry import Geometry, Storage
from .graph import Constant, Node, Stored, View, Write, ancestry, new_bytes


class ReadingForbiddenError(Exception):
    """Values were needed within `forbidding_reads`."""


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
            storage = new_bytes(0).untyped_storage()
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
