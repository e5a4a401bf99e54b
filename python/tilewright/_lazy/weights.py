"""A lazy tensor that a model has handed to TT-NN: streaming it, and comparing a file with it."""

from __future__ import annotations

import os
from collections.abc import Sequence
from typing import Any

import numpy as np

from .. import _core
from .._cache_hits import Preprocess, Verdict
from .._core import Error
from .._drop_in.summary import Summary
from .._drop_in.weights import Origin, Weight
from .._files import load_tensor
from .._spec import TensorSpec
from .._tensor import from_torch, to_numpy
from .._types import DataType, bfloat4_b
from . import stored
from .accounts import account_of
from .graph import Stored, View, ancestry
from .replay import evaluate, forbidding_reads
from .stored import NotCompilableError
from .tensor import twin, values_of, view_of

# A weight that will not compile is replayed on a hit only if that costs what a sample does.
_MOST_BYTES_REPLAYED = 1 << 18
_SAME = Verdict(sampled=True)


def _stale(path: str, tensors: Sequence[str], checkpoint: str) -> Verdict:
    first, *others = dict.fromkeys(tensors)
    names = f"{first} and {len(others)} more" if others else first
    return Verdict(
        f"{path}: its values are not what the model makes of {names} in {checkpoint}; it was made "
        "from other weights or in another way, or it is damaged",
        sampled=True,
    )


def _agree(expected: Any, found: Any, dtype: DataType) -> bool:
    """Another CPU may compute the last bit differently, which moves a few values by one step of
    their rounding."""
    differing = np.count_nonzero(~np.isclose(expected, found, 1e-4, 0, equal_nan=True))
    largest = np.abs(expected[np.isfinite(expected)]).max(initial=0)
    step = largest / (4 if dtype is bfloat4_b else 64)
    are_few = differing <= np.count_nonzero(np.logical_or(expected, found)) // 16
    return bool(are_few and np.allclose(expected, found, 0, step, equal_nan=True))


class RecordedWeight(Weight):
    is_lazy = True

    def __init__(self, tensor: Any, view: View) -> None:
        super().__init__(tensor)
        self._view = view

    def values(self) -> Any:
        return evaluate(self._view)

    def write(self, path: str, spec: TensorSpec, sync: bool, summary: Summary) -> Origin:
        try:
            account = account_of(self._view, spec)
            if not account.holds():
                raise NotCompilableError("the weight has NaN or infinity, and is cast or computed")
            model = account.checkpoint.handle
            checksum = _core.model_write(model, account.text, spec._handle, os.fsencode(path), sync)
        except (NotCompilableError, Error) as reason:
            origin = super().write(path, spec, sync, summary)
            summary.replayed.append(str(reason))
            return origin
        summary.bytes_streamed += self.nbytes
        if account.is_general:
            return Origin(model, account.text, checksum)
        summary.notes.append(
            "the manifest does not trace weights with constants to the checkpoint, since the model "
            "has read values that those may come from"
        )
        return Origin(checksum=checksum)

    def preprocessed(self, preprocess: Preprocess) -> Weight | None:
        try:
            with forbidding_reads():
                result = preprocess(twin(self.tensor))
        except Exception:
            return None
        return weight_of(result) if view_of(result) else None

    def compare(self, path: str) -> Verdict:
        spec = TensorSpec._wrap(_core.tensorbin_spec(os.fsencode(path)))
        try:
            account = account_of(self._view, spec)
            same = _core.model_sample(account.checkpoint.handle, account.text, os.fsencode(path))
            if not same and not account.holds():
                return Verdict(unchecked="the weight has NaN or infinity, and is cast or computed")
        except (NotCompilableError, Error) as reason:
            return self._compare_replay(path, spec, str(reason))
        return _SAME if same else _stale(path, account.tensors, account.checkpoint.path)

    def _compare_replay(self, path: str, spec: TensorSpec, why: str) -> Verdict:
        nodes = ancestry(self._view.node)
        sources = [node for node in nodes if isinstance(node, Stored)]
        if not sources:
            return Verdict()
        if max(sum(node.nbytes for node in sources), spec.nbytes) > _MOST_BYTES_REPLAYED:
            return Verdict(unchecked=f"its values would take a replay, since {why}")
        try:
            ours, theirs = from_torch(self.values(), spec=spec), load_tensor(path)
        except (Error, TypeError):
            return Verdict(unchecked=f"its values could not be compared, since {why}")
        if _agree(to_numpy(ours, np.float64), to_numpy(theirs, np.float64), spec.dtype):
            return _SAME
        return _stale(path, [node.name for node in sources], sources[0].file.path)


def weight_of(tensor: Any) -> Weight:
    view = view_of(tensor)
    return RecordedWeight(tensor, view) if view else Weight(values_of(tensor))


def compare_by_account(path: str, account: str) -> Verdict:
    """For a file that is loaded with no word of what it should hold: the manifest says how it was
    made, and one of the checkpoints in use must still give it."""
    differing = None
    for checkpoint in stored.checkpoints_in_use():
        try:
            if _core.model_sample(checkpoint.handle, account, os.fsencode(path)):
                return _SAME
            differing = checkpoint
        except (Error, FileNotFoundError):
            continue  # It is another model's.
    return _stale(path, ["its tensors"], differing.path) if differing else Verdict()
