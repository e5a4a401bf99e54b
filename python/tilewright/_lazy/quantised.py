"""Recognising that what a loader did to codes and scales is what one of our decoders does.

The test is on meaning, not on spelling: which scale meets which code, and in what precision.
"""

from __future__ import annotations

import functools
import json
import math
import os
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

import torch

from .. import _core
from .._files import load_tensor
from .._spec import TensorSpec
from .._types import ROW_MAJOR_LAYOUT, bfloat16
from . import stored
from .geometry import Geometry
from .graph import Call, Node, Stored, View
from .regions import Changes, Part, region_of
from .selection import select
from .steps import Source
from .stored import NotCompilableError

_FP8 = torch.float8_e4m3fn, torch.float8_e5m2
_GROUP = 32


def _trace(view: View) -> tuple[Stored, Geometry, Changes] | None:
    """Follows a view back through copies and casts, to the elements of one stored tensor."""
    casts: Changes = ()
    while view.geometry.dtype == view.node.geometry.dtype:
        if isinstance(view.node, Stored):
            return view.node, view.geometry, casts
        try:
            layout, region = region_of(view.node)
        except NotCompilableError:
            break
        selection = select(layout, view.geometry)
        if selection is None or not isinstance(region, Part):
            break
        if any(change.step != "cast" for change in region.changes):
            break
        view, casts = selection.of(region.view), region.changes + casts
    return None


def _walk(axes: Sequence[tuple[int, int]]) -> list[tuple[int, int]]:
    """The same for any two lists of axes that visit the same elements in the same order."""
    merged: list[tuple[int, int]] = []
    for size, stride in axes:
        if size > 1 and merged and merged[-1][1] == size * stride:
            merged[-1] = merged[-1][0] * size, stride
        elif size > 1:
            merged.append((size, stride))
    return merged


def _whole(view: View) -> tuple[Stored, Changes] | None:
    """The stored tensor that the view holds all of, in order."""
    if traced := _trace(view):
        node, geometry, casts = traced
        if _walk(geometry.axes) == _walk(node.geometry.axes):
            return node, casts
    return None


def _scales_by_block(
    view: View, codes: Stored, block: tuple[int, int]
) -> tuple[Stored, Changes] | None:
    """The stored tensor of which the view gives each code its block's element."""
    *stack, rows, columns = (1, 1, *codes.geometry.shape)
    height, width = min(block[0], rows), min(block[1], columns)
    down, across = -(-rows // height), -(-columns // width)
    if rows % height or columns % width:
        # The blocks at the edges are partial, so the loader has cropped its expanded scales.
        if view.geometry.shape[-2:] != (rows, columns):
            return None
        shape = *view.geometry.shape[:-2], down * height, across * width
        view = View(view.node, replace(view.geometry, shape=shape))
    if (traced := _trace(view)) is None:
        return None
    node, geometry, casts = traced
    grid = [(math.prod(stack), down * across), (down, across), (height, 0), (across, 1), (width, 0)]
    is_laid_out = geometry.offset == 0 and _walk(geometry.axes) == _walk(grid)
    return (node, casts) if is_laid_out or node.geometry.count == 1 else None


def _logical(codes: Stored, name: str, scheme: str) -> stored.Logical | None:
    checkpoint = codes.file.checkpoint
    logical = checkpoint.find(codes.file, name) if checkpoint else None
    return logical if logical and logical.scheme == scheme else None


def _fp8(node: Call, first: View, second: View) -> Source | None:
    def in_memory_order(view: View) -> View:
        axes = view.geometry.expanded(node.geometry.shape).axes
        shape, strides = zip(*(axes[dim] for dim in node.geometry.outer_first), strict=True)
        return View(view.node, replace(view.geometry, shape=shape, strides=strides))

    found = _whole(in_memory_order(first)) if node.geometry.count > 1 else None
    if found is None or found[0].geometry.dtype not in _FP8:
        return None
    codes = found[0]  # Each of its casts is exact.
    logical = _logical(codes, codes.name, "fp8")
    found = _scales_by_block(in_memory_order(second), codes, logical.block) if logical else None
    if not (logical and found and logical.is_scaled_by(found[0].file, found[0].name)):
        return None
    scales, dtype = found[0], node.geometry.dtype
    precisions = {scales.geometry.dtype, *(cast.operand for cast in found[1])}
    if not precisions <= {torch.float32, torch.bfloat16}:
        return None
    if dtype == torch.float32 and precisions <= {scales.geometry.dtype, torch.float32}:
        product = "float32"
    elif dtype == second.geometry.dtype == torch.bfloat16:
        product = "bfloat16_scale"
    else:
        return None
    return Source(codes.name, codes.geometry.shape, dtype, (codes, scales), (), product)


class Mxfp4Dequantiser:
    """A function of blocks and scales, and what a trial on every code and scale showed of it."""

    def __init__(self, function: Callable[..., Any]) -> None:
        self._function = function
        codes = torch.arange(256, device="cpu").to(torch.uint8)
        self._blocks = codes.reshape(16, 16).repeat(1, 255, 1, 1)
        self._scales = codes[:255].reshape(1, 255, 1).repeat(1, 1, 16)  # 255 is refused.
        self._result = function(self._blocks, self._scales)

    @staticmethod
    @functools.cache
    def of(function: Callable[..., Any]) -> Mxfp4Dequantiser:
        return Mxfp4Dequantiser(function)

    def __call__(self, *arguments: Any, **keywords: Any) -> Any:
        return self._function(*arguments, **keywords)

    def __str__(self) -> str:
        return "MXFP4 decoder for this checkpoint and dtype"

    def result_of(self, blocks: Any, scales: Any, **keywords: Any) -> Geometry | None:
        """None if this is no call that we know."""
        is_known = (
            Geometry.of(self._result) == Geometry.contiguous(torch.bfloat16, (1, 16 * _GROUP, 255))
            and keywords.keys() <= {"dtype", "rows_per_chunk"}
            and scales.dim() == 3
            and blocks.shape == (*scales.shape, _GROUP // 2)
        )
        if not is_known:
            return None
        experts, rows, groups = scales.shape
        dtype = keywords.get("dtype", torch.bfloat16)
        return Geometry.contiguous(dtype, (experts, groups * _GROUP, rows))

    @functools.cached_property
    def is_as_ours(self) -> bool:
        spec = TensorSpec(self._result.shape, bfloat16, ROW_MAJOR_LAYOUT)
        with stored.sample_checkpoint({"w_blocks": self._blocks, "w_scales": self._scales}) as path:
            model, output = _core.model_open(os.fsencode(path)), f"{path}.tensorbin"
            _core.model_write(
                model, json.dumps({"tensor": "w"}), spec._handle, os.fsencode(output), False
            )
            ours = load_tensor(output).to_torch()
        return bool(torch.equal(ours.view(torch.int16), self._result.view(torch.int16)))


def _mxfp4(node: Call) -> Source | None:
    found = [_whole(view) for view in node.arguments]
    parts = [
        one[0]
        for one, view in zip(found, node.arguments, strict=True)
        if one and one[0].geometry.shape == view.geometry.shape
    ]
    if len(parts) != 2 or not parts[0].name.endswith("_blocks"):
        return None
    (blocks, scales), name = parts, parts[0].name.removesuffix("_blocks")
    logical = _logical(blocks, name, "mxfp4")
    if not (logical and logical.is_scaled_by(scales.file, scales.name)):
        return None
    is_as_ours = node.geometry.dtype == torch.bfloat16 and node.function.is_as_ours
    return (
        Source(name, node.geometry.shape, torch.bfloat16, (blocks, scales)) if is_as_ours else None
    )


def decoded(node: Node) -> Source | None:
    """The library's tensor that the node's storage holds, if it is a dequantised weight."""
    if not isinstance(node, Call):
        return None
    if isinstance(node.function, Mxfp4Dequantiser):
        return _mxfp4(node)
    operands = [one for one in node.arguments if isinstance(one, View)]
    if node.function == torch.ops.aten.mul.Tensor and len(operands) == 2:
        return _fp8(node, *operands) or _fp8(node, *reversed(operands))
    return None
