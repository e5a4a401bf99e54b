"""Where the drop-in steps in. Each module is patched as soon as it has been imported."""

from __future__ import annotations

import functools
import sys
import threading
from collections.abc import Callable
from typing import Any

import _tilewright_start as modules
from _tilewright_start import imports

from .patches import Patch
from .sinks import Function, Sinks


class _ThisThread(threading.local):
    is_inside = False
    """TT-NN's functions call each other, and we call them. Only the model's own calls count."""


_this_thread = _ThisThread()


def is_supported(ttnn: Any) -> bool:
    tensor = getattr(getattr(ttnn, "_ttnn", None), "tensor", None)
    return hasattr(tensor, "load_tensor_flatbuffer")


@functools.cache
def why_not_lazy() -> str | None:
    """Sets lazy tensors up. If they do not work here, prints the reason once and returns it."""
    try:
        from .._lazy import loading, self_test, weights  # noqa: F401

        self_test.run()
        loading.guard_pytorch()
    except Exception as error:
        reason = f"{type(error).__name__}: {error}".partition("\n")[0]
        message = f"lazy weights failed their self-test, so weights load eagerly ({reason})"
        print(f"tilewright: {message}", file=sys.stderr)
        return message
    return None


class Hooks:
    def __init__(self, sinks: Callable[[], Sinks]) -> None:
        self._sinks = sinks
        self._patches: list[Patch] = []
        self._watched: list[Callable[[Any], None]] = []
        self.is_lazy = False
        self._watch(modules.TTNN, self._patch_ttnn)
        self._watch(modules.LAZY_WEIGHT, self._patch_lazy_weight)

    def _watch(self, pattern: str, callback: Callable[[Any], None]) -> None:
        if callback not in self._watched:
            self._watched.append(callback)
            imports.watch(pattern, callback)

    def set_lazy(self, is_lazy: bool) -> None:
        self.is_lazy = is_lazy
        if is_lazy:
            self._watch(modules.SAFETENSORS, self._patch_safetensors)
            self._watch(modules.MXFP4, self._patch_mxfp4)
            self._watch("safetensors.torch", self._test_early)

    def _test_early(self, _module: Any) -> None:
        """PyTorch is there by now, so the user can hear of a failure before the model begins."""
        why_not_lazy()

    def undo(self) -> None:
        for callback in self._watched:
            imports.forget(callback)
        while self._patches:
            self._patches.pop().undo()

    def _patch(self, owner: Any, name: str, handler: Function) -> None:
        if hasattr(owner, name):
            self._patches.append(Patch(owner, name, handler))

    def _sink(self, method: Function, original: Any, /, *arguments: Any, **keywords: Any) -> Any:
        if _this_thread.is_inside:
            return original(*arguments, **keywords)
        _this_thread.is_inside = True
        try:
            return method(self._sinks(), original, *arguments, **keywords)
        finally:
            _this_thread.is_inside = False

    def _patch_ttnn(self, ttnn: Any) -> None:
        if not is_supported(ttnn):
            self._sinks().summary.notes.append("this TT-NN is older than .tensorbin caches")
            return
        for owner, name, method in [
            (ttnn, "as_tensor", Sinks.as_tensor),
            (ttnn, "from_torch", Sinks.from_torch),
            (ttnn._ttnn.tensor, "dump_tensor_flatbuffer", Sinks.dump),
            (ttnn._ttnn.tensor, "load_tensor_flatbuffer", Sinks.load),
        ]:
            self._patch(owner, name, functools.partial(self._sink, method))

    def _patch_lazy_weight(self, module: Any) -> None:
        def get_device_weight(original: Function, weight: Any, *rest: Any, **keywords: Any) -> Any:
            self._sink(lambda sinks, _: sinks.check_lazy_weight(weight), lambda: None)
            return original(weight, *rest, **keywords)

        kind = getattr(module, "LazyWeight", None)
        if getattr(kind, "__module__", None) == module.__name__:
            self._patch(kind, "get_device_weight", get_device_weight)

    def _patch_safetensors(self, module: Any) -> None:
        self._patch(module, "safe_open", self._safe_open)

    def _safe_open(self, original: Function, *arguments: Any, **keywords: Any) -> Any:
        real = original(*arguments, **keywords)
        options = dict(
            zip(["filename", "framework", "device"], arguments, strict=False), **keywords
        )
        is_torch = options["framework"] in ("pt", "torch", "pytorch")
        if not (self.is_lazy and is_torch and str(options.get("device")) in ("None", "cpu")):
            return real
        if reason := why_not_lazy():
            self._sinks().summary.notes.append(reason)
            return real
        from .._lazy.loading import Handle

        return Handle(real, options["filename"], options.get("backend", "mmap") == "mmap")

    def _patch_mxfp4(self, module: Any) -> None:
        def dequantise(original: Function, *arguments: Any, **keywords: Any) -> Any:
            loading = sys.modules.get("tilewright._lazy.loading")
            function = (
                functools.partial(loading.dequantise_mxfp4, original) if loading else original
            )
            return function(*arguments, **keywords)

        self._patch(module, "convert_moe_packed_tensors", dequantise)
