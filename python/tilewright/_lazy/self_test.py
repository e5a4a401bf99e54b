"""Lazy tensors rest on private parts of PyTorch, so each process tries them before it uses them."""

from __future__ import annotations

from typing import Any

import torch

from . import stored
from .graph import Stored
from .tensor import from_node, values_of, view_of


def _program(weight: Any) -> list[Any]:
    rows, copied = weight[1:3], weight.t().reshape(-1)
    rows.mul_(2)
    fused = torch.cat([weight, weight.new_zeros(1, 6)]).to(torch.bfloat16)
    fused.t_()
    with torch.inference_mode():
        flat = weight.t().reshape(-1)
    parameter = torch.nn.Parameter(weight.clone(), requires_grad=False)
    parameter.data = copied
    return [weight, rows, copied, fused, flat, parameter]


def run() -> None:
    """Raises if lazy tensors do not behave as plain ones."""
    values = torch.arange(24, dtype=torch.float32, device="cpu").reshape(4, 6)
    with stored.sample_checkpoint({"weight": values}) as path:
        weight = from_node(Stored(stored.StoredFile(path), "weight"))
        results = _program(weight)
        if not all(map(view_of, results)):
            raise RuntimeError("a tensor was read too soon")
        weight.numpy()[2, 0] = -1
        expected = _program(values)
        values[2, 0] = -1
        for lazy, plain in zip(results, expected, strict=True):
            if lazy.stride() != plain.stride() or not torch.equal(values_of(lazy), plain):
                raise RuntimeError("a tensor differs from its plain twin")
