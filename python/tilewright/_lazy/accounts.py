"""A lazy weight's account: steps that the engine can run, and that give the bytes of TT-NN.

Casts are proved, not assumed. A sample goes through the recorded changes in PyTorch and then
through the installed TT-NN, and a weight is streamed only if the engine gives the same bytes.
"""

from __future__ import annotations

import functools
import json
import os
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch

from .. import _core
from .._core import Error
from .._drop_in import trials
from .._files import load_tensor
from .._spec import TensorSpec
from .._types import BLOCK_FLOATS, DataType, Layout, bfloat16
from . import stored
from .compiler import compile_view
from .graph import Constant, Stored, View, Zeros, ancestry
from .regions import CASTS, Change, Changes
from .steps import Source
from .stored import Checkpoint, NotCompilableError


def _steps_for(dtype: Any, changes: Changes, target: DataType) -> list[Any]:
    """The changes as steps, less the casts that alter no packed byte: they slow the engine."""
    if all(change.step == "cast" for change in changes):
        narrowing = []
        for change in changes:
            is_exact = change.operand in (dtype, torch.float32) and dtype != torch.float64
            if not is_exact and dtype.itemsize > 1:
                narrowing.append(change)
                dtype = change.operand
        if narrowing == [Change("cast", torch.bfloat16)] and target in (bfloat16, *BLOCK_FLOATS):
            narrowing = []
        changes = tuple(narrowing)
    return [{step: CASTS[value] if step == "cast" else value} for step, value in changes]


@functools.cache
def _trial(
    dtype: Any, changes: Changes, finite: bool, target: DataType, layout: Layout, sharded: bool
) -> frozenset[bool]:
    """The values of via_bfloat16 with which the engine gives TT-NN's bytes."""
    sample = trials.sample_of(dtype)
    if finite and dtype.is_floating_point:
        sample = sample.double().nan_to_num(0, 0, 0).to(dtype)
    changed = functools.reduce(lambda tensor, change: change.apply(tensor), changes, sample)
    theirs = trials.converted_by_ttnn(changed, target, layout, sharded)
    if theirs is None:
        return frozenset()
    matches = set()
    with stored.sample_checkpoint({"sample": sample}) as path:
        output = f"{path}.tensorbin"
        account = {"tensor": "sample", "steps": _steps_for(dtype, changes, target)}
        for via_bfloat16 in False, True:
            text = json.dumps(account | {"via_bfloat16": via_bfloat16})
            try:
                model = _core.model_open(os.fsencode(path))
                _core.model_write(model, text, theirs.spec._handle, os.fsencode(output), False)
            except Error:
                continue
            if np.array_equal(load_tensor(output).data, theirs.data):
                matches.add(via_bfloat16)
    return frozenset(matches)


def _may_pass_nan(source: Source) -> bool:
    """Whether a sample can show what happens to a NaN in the source.

    It cannot if PyTorch computes the NaN, since those bits vary with the strides.
    """
    only_widens = source.dtype == torch.bfloat16 and all(
        change == Change("cast", torch.float32) for change in source.changes
    )
    is_read_by_ttnn = source.dtype not in (torch.float16, torch.float64) and not source.changes
    return not source.fp8_product and (only_widens or is_read_by_ttnn)


def _is_general(view: View, sources: list[Source]) -> bool:
    """Whether the same steps would be right for a fine-tune.

    Once the model has seen values of the checkpoint, any constant may have come from them: a factor
    from `item`, an order of rows from `argsort`, or a plain tensor that happened to be 0.
    """
    if not sources[0].stored[0].file.has_escaped:
        return True
    computes = any(change.step != "cast" for source in sources for change in source.changes)
    return not (computes or any(isinstance(node, Constant | Zeros) for node in ancestry(view.node)))


@dataclass(frozen=True)
class Account:
    checkpoint: Checkpoint
    text: str
    tensors: list[str]
    must_be_finite: frozenset[Stored]
    is_general: bool
    """Whether it would serve a fine-tune too."""

    def holds(self) -> bool:
        """False if the weight has a NaN whose bits the engine might not match. It reads those
        tensors for which that could happen."""
        return all(node.file.is_finite(node.name) for node in self.must_be_finite)


def account_of(view: View, spec: TensorSpec) -> Account:
    """Compiles the view without reading any weight, or raises NotCompilableError."""
    steps = compile_view(view)
    sources = list(steps.sources())
    checkpoint, *others = {node.file.checkpoint for one in sources for node in one.stored[:1]}
    products = {source.fp8_product for source in sources if source.fp8_product}
    if others or checkpoint is None:
        raise NotCompilableError("the weight joins tensors of several checkpoints")
    if len(products) > 1:
        raise NotCompilableError("the weight joins FP8 tensors that are rounded differently")

    target = spec.dtype, spec.layout, spec.memory_config.is_sharded()
    routes, must_be_finite = {False, True}, set[Stored]()
    for source in sources:
        kind = source.dtype, source.changes
        found = _trial(*kind, False, *target) if _may_pass_nan(source) else frozenset()
        if not found:
            found = _trial(*kind, True, *target)
            must_be_finite.update(source.stored)
        routes &= found
    if not routes:
        raise NotCompilableError(f"the engine's way to {spec.dtype} differs from TT-NN's")

    account = steps.to_json(lambda one: _steps_for(one.dtype, one.changes, spec.dtype))
    account["via_bfloat16"] = min(routes)
    if products:
        account["fp8_product"] = products.pop()
    names, is_general = [source.name for source in sources], _is_general(view, sources)
    return Account(checkpoint, json.dumps(account), names, frozenset(must_be_finite), is_general)
