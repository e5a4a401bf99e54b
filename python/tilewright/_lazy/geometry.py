"""Where a tensor's elements lie in its storage."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import torch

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
