"""The drop-in: makes an unchanged TT-NN model build its weight cache with Tilewright.

import tilewright.ttnn

tilewright.ttnn.install()
"""

from __future__ import annotations

import atexit
import contextlib
import functools
import os
import sys
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from . import _cache_hits, _core, _from_ttnn
from ._arrays import view
from ._cache_hits import CacheMismatchError, OnMismatch, Request
from ._core import Error
from ._from_ttnn import NotReproducibleError
from ._tensor import spec_for

__all__ = ["CacheMismatchError", "DropIn", "Summary", "install", "uninstall"]


@dataclass
class Summary:
    """What became of the calls of ttnn.as_tensor."""

    written: list[str] = field(default_factory=list)
    """Files that Tilewright wrote."""
    loaded: list[str] = field(default_factory=list)
    """Files that were there already."""
    passed_on: list[str] = field(default_factory=list)
    """For each call that went to TT-NN, the reason."""
    unchecked: list[str] = field(default_factory=list)
    """For each loaded file that could not be compared in full, the reason."""
    mismatches: list[str] = field(default_factory=list)
    """For each damaged or different file, its name and what is wrong."""

    def __str__(self) -> str:
        lines = [
            f"tilewright: {len(self.written)} written, {len(self.loaded)} loaded from the cache, "
            f"{len(self.passed_on)} left to TT-NN, {len(self.mismatches)} mismatched"
        ]
        for what, reasons in (
            ("left to TT-NN", self.passed_on),
            ("not fully checked", self.unchecked),
        ):
            lines += [f"  {n} {what}: {reason}" for reason, n in Counter(reasons).most_common()]
        return "\n".join(lines + [f"  mismatched: {problem}" for problem in self.mismatches])


def _request(tensor: Any, options: dict[str, Any]) -> Request:
    try:
        return Request(
            tensor,
            options.get("preprocess"),
            _from_ttnn.dtype_of(options.get("dtype")),
            _from_ttnn.layout_of(options["layout"]),
            _from_ttnn.memory_config_of(options.get("memory_config")),
            _from_ttnn.mesh_mapper_of(options.get("mesh_mapper")),
        )
    except (AttributeError, Error, TypeError) as error:
        raise NotReproducibleError(f"an argument could not be read: {error}") from error


_KNOWN_OPTIONS = {
    "cache_dump_mode",
    "cache_file_name",
    "device",
    "dtype",
    "layout",
    "memory_config",
    "mesh_mapper",
    "preprocess",
}


def _write(path: str, tensor: Any, options: dict[str, Any]) -> None:
    """Writes the file that TT-NN would, or else nothing."""
    import torch
    import ttnn

    if unknown := options.keys() - _KNOWN_OPTIONS:
        raise NotReproducibleError(f"the argument {min(unknown)} is new to Tilewright")
    in_a_job = getattr(ttnn, "distributed_context_is_initialized", bool)()
    if in_a_job and int(ttnn.distributed_context_get_size()) > 1:
        raise NotReproducibleError("several hosts write the file together")
    if not isinstance(tensor, torch.Tensor):
        raise NotReproducibleError(f"the tensor is a {type(tensor).__name__}, not a torch.Tensor")
    request = _request(tensor, options)
    try:
        source = view(tensor)
        parts = request.dtype, request.layout, None, request.memory_config, request.mesh_mapper
        spec = spec_for(source.shape, source.dtype, *parts)
        _from_ttnn.check_header(spec, options.get("memory_config"))
    except (RuntimeError, TypeError) as error:
        raise NotReproducibleError(str(error).partition("\n")[0]) from error
    route = _from_ttnn.find_route(tensor.dtype, spec)
    source = view(tensor.to(route.torch_dtype))
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    _core.tensorbin_pack(os.fsencode(path), spec._handle, source, route.via_bfloat16)


def _load_new(path: str) -> Any:
    import ttnn

    try:
        return ttnn.load_tensor(path)
    except RuntimeError as error:
        os.remove(path)
        raise NotReproducibleError("TT-NN refused the file that Tilewright wrote") from error


class DropIn:
    """One installation. As a context manager, it uninstalls itself at the end of the block."""

    def __init__(self, original: Callable[..., Any], on_mismatch: OnMismatch, quiet: bool) -> None:
        self.summary = Summary()
        self._original = original
        self._on_mismatch = on_mismatch
        self._quiet = quiet

    def __enter__(self) -> DropIn:
        return self

    def __exit__(self, *exception: object) -> None:
        self.uninstall()

    def uninstall(self) -> None:
        """Puts back what was there before, and prints the summary to standard error."""
        if self in _installed:
            _installed.remove(self)
            _patch(self._original)
            if not self._quiet and self.summary != Summary():
                print(self.summary, file=sys.stderr)

    def _as_tensor(self, *arguments: Any, **keywords: Any) -> Any:
        import ttnn

        options = {"layout": ttnn.ROW_MAJOR_LAYOUT, **keywords}
        options.update(zip(["tensor", "dtype"], arguments, strict=False))
        homeless = options.get("device") is not None and options.get("memory_config") is None
        if len(arguments) > 2 or "tensor" not in options or homeless:
            return self._original(*arguments, **keywords)  # It says what is wrong.
        tensor, stem = options.pop("tensor"), options.get("cache_file_name")
        if stem is None:
            self.summary.passed_on.append("there is no cache_file_name")
            return self._original(*arguments, **keywords)

        path = _cache_hits.cache_path(stem, options.get("dtype"), options["layout"])
        exists = os.path.isfile(path)
        if exists and self._may_load(path, tensor, options):
            # Not through as_tensor, which overwrites a file that it fails to load.
            loaded = ttnn.load_tensor(path, device=options.get("device"))
            self.summary.loaded.append(path)
            return loaded
        if preprocess := options.pop("preprocess", None):
            tensor = preprocess(tensor)
        return self._build(path, tensor, options, replacing=exists)

    def _may_load(self, path: str, tensor: Any, options: dict[str, Any]) -> bool:
        request = None
        with contextlib.suppress(NotReproducibleError):
            request = _request(tensor, options)
        verdict = _cache_hits.examine(path, request)
        if verdict.problem:
            self.summary.mismatches.append(verdict.problem)
        elif verdict.unchecked:
            self.summary.unchecked.append(verdict.unchecked)
        return _cache_hits.may_load(verdict, tensor, self._on_mismatch)

    def _build(self, path: str, tensor: Any, options: dict[str, Any], replacing: bool) -> Any:
        try:
            _write(path, tensor, options)
            host, device = _load_new(path), options.get("device")
        except NotReproducibleError as reason:
            self.summary.passed_on.append(str(reason))
        else:
            self.summary.written.append(path)
            return host if device is None else host.to(device, options["memory_config"])
        if replacing:
            Path(path).unlink(missing_ok=True)  # Or TT-NN would take it for a hit.
        return self._original(tensor, **options)


_installed: list[DropIn] = []


def _patch(original: Callable[..., Any]) -> None:
    """Points ttnn.as_tensor at the latest installation, or back at TT-NN's own."""

    @functools.wraps(original, updated=())
    def as_tensor(*arguments: Any, **keywords: Any) -> Any:
        # A module may hold on to this function after it has been uninstalled.
        function = _installed[-1]._as_tensor if _installed else original
        return function(*arguments, **keywords)

    vars(sys.modules["ttnn"])["as_tensor"] = as_tensor if _installed else original


def install(*, on_mismatch: OnMismatch = "raise", quiet: bool = False) -> DropIn:
    """Replaces ttnn.as_tensor until `uninstall`, the end of a `with` block, or exit.

    On a miss, Tilewright writes the file that TT-NN would have, and TT-NN loads it. A call whose
    file we cannot reproduce exactly goes to TT-NN. On a hit, the file is compared with the request.
    If it is damaged or different, `on_mismatch` decides:

    - "raise" raises CacheMismatchError, and leaves the file alone.
    - "warn" warns and loads it anyway, but still raises for a damaged file.
    - "rebuild" warns and overwrites it. Choose this only if the model passes its real weights even
      when it expects a hit: nothing can tell `torch.empty` from a weight.

    Unless `quiet`, a summary goes to standard error at the end.
    """
    import ttnn

    _cache_hits.check_policy(on_mismatch)
    if not hasattr(ttnn._ttnn.tensor, "load_tensor_flatbuffer"):
        raise _core.UnsupportedError("this release of TT-NN is older than .tensorbin caches")
    original = _installed[0]._original if _installed else ttnn.as_tensor
    drop_in = DropIn(original, on_mismatch, quiet)
    _installed.append(drop_in)
    _patch(original)
    return drop_in


@atexit.register
def uninstall() -> None:
    """Undoes every `install`."""
    while _installed:
        _installed[-1].uninstall()
