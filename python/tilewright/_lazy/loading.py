"""Where lazy tensors come from: safetensors' handles, and transformers' MXFP4 dequantiser."""

from __future__ import annotations

import functools
import os
from collections.abc import Callable
from typing import Any

import torch

from .. import _arrays
from .._drop_in.patches import Patch
from . import recording, stored
from .graph import Call, Stored
from .quantised import Mxfp4Dequantiser
from .tensor import DATA, Cell, LazyTensor, as_views, from_node, pinned, view_of, wrap


class _Slice:
    """Like safetensors' own, it outlives its handle."""

    def __init__(self, real: Any, whole: Callable[[], LazyTensor]) -> None:
        self._real, self._whole = real, whole

    def __getitem__(self, key: Any) -> Any:
        return self._whole()[key]

    def __getattr__(self, name: str) -> Any:
        return getattr(self._real, name)


class Handle:
    """Wraps safetensors' own handle, which has checked the file and answers all other questions."""

    def __init__(self, real: Any, path: Any, is_mapped: bool) -> None:
        self._real = real
        self._file = stored.open_file(os.fsdecode(path))
        # Tensors of one name from a mapped file share their memory.
        self._cells: dict[str, Cell] | None = {} if is_mapped else None

    def __enter__(self) -> Handle:
        self._real.__enter__()
        return self

    def __exit__(self, *exception: object) -> Any:
        self._cells = None
        return self._real.__exit__(*exception)

    def __getattr__(self, name: str) -> Any:
        return getattr(self._real, name)

    def _maker(self, name: str) -> Callable[[], LazyTensor] | None:
        """None for a tensor that must be a plain one."""
        is_known = self._file.header[name]["dtype"] in stored.DTYPES
        node = Stored(self._file, name) if is_known else None
        if node is None or not recording.may_be_lazy(node.geometry):
            self._file.note_escape()
            return None
        cell = None if self._cells is None else self._cells.setdefault(name, Cell(node))
        return lambda: wrap(cell or Cell(node), node.geometry)

    def get_slice(self, name: str) -> Any:
        real, make = self._real.get_slice(name), self._maker(name)
        return _Slice(real, make) if make else real

    def get_tensor(self, name: str) -> Any:
        self._real.get_slice(name)  # It raises if there is no such tensor, or the file is closed.
        make = self._maker(name)
        return make() if make else self._real.get_tensor(name)

    def get_tensors(self) -> dict[str, Any]:
        return {name: self.get_tensor(name) for name in self._real.offset_keys()}


def dequantise_mxfp4(original: Callable[..., Any], *arguments: Any, **keywords: Any) -> Any:
    """Records the call whole. If it ran, it would read every expert into a plain tensor."""
    if len(arguments) == 2 and all(map(view_of, arguments)):
        dequantiser = Mxfp4Dequantiser.of(original)
        if geometry := dequantiser.result_of(*arguments, **keywords):
            return from_node(Call(geometry, dequantiser, as_views(arguments), keywords))
    return original(*arguments, **keywords)


def _plain(tensor: Any) -> Any:
    return pinned(tensor) if isinstance(tensor, LazyTensor) else tensor


@functools.cache
def guard_pytorch() -> None:
    """Closes two ways by which a lazy tensor's null pointer would get out. This is for good, since
    lazy tensors outlive the drop-in."""
    torch.Tensor.data = property(
        DATA.__get__, lambda tensor, value: DATA.__set__(tensor, _plain(value))
    )
    Patch(
        torch.utils.dlpack,
        "to_dlpack",
        lambda original, data, *rest, **keywords: original(_plain(data), *rest, **keywords),
    )
    _arrays._viewers[LazyTensor] = lambda tensor: _arrays.view(pinned(tensor))
