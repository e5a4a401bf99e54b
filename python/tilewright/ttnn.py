"""The drop-in makes an unchanged TT-NN model convert and check its weights with Tilewright.

Call `install`, or set these variables before Python starts:

- `TILEWRIGHT_DROP_IN` is 1 for `install()`, or `lazy` for `install(lazy=True)`.
- `TILEWRIGHT_ON_MISMATCH` then gives `on_mismatch`. A call of `install` does not read it.
"""

from __future__ import annotations

import atexit
import os
import sys
import threading
from typing import cast

from . import _cache_hits, _core
from ._cache_hits import CacheMismatchError, OnMismatch
from ._drop_in import hooks
from ._drop_in.sinks import Sinks
from ._drop_in.summary import Summary

__all__ = ["CacheMismatchError", "DropIn", "Summary", "install", "uninstall"]

# A server may never exit, or may be killed, so it reports once its weights have stopped coming.
_IDLE_SECONDS = 60.0
# Calls that go to TT-NN count as progress in loading only when they add up to this much.
_PROGRESS_BYTES = 64 << 20


class DropIn:
    """One installation of the drop-in. As a context manager, it is undone at the end of the block.

    Get one from `install`. The constructor installs nothing, and does not use `original`.
    """

    def __init__(self, original: object, on_mismatch: OnMismatch, quiet: bool) -> None:
        self._on_mismatch, self._quiet, self._lazy = on_mismatch, quiet, False
        self._begin()

    def _begin(self) -> None:
        self._sinks = Sinks(self._on_mismatch)
        self._process = os.getpid()
        self._is_watched = False
        self._ended = threading.Event()
        self._printed = ""

    @property
    def summary(self) -> Summary:
        """What this installation has done so far in this process."""
        return self._sinks.summary

    @summary.setter
    def summary(self, summary: Summary) -> None:
        self._sinks.summary = summary

    def __enter__(self) -> DropIn:
        return self

    def __exit__(self, *exception: object) -> None:
        self.uninstall()

    def uninstall(self) -> None:
        """Puts back what was there before, and prints the summary to standard error."""
        if self in _installed:
            _installed.remove(self)
            _update_hooks()
            if self._process == os.getpid():
                self._ended.set()
                self._report()

    def _report(self) -> None:
        self._sinks.close()
        # A process that only read safetensors has nothing to report.
        has_news = "ttnn" in sys.modules or self.summary != Summary()
        if has_news and not self._quiet and (text := str(self.summary)) != self._printed:
            self._printed = text
            print(text, file=sys.stderr, flush=True)

    def _report_when_idle(self) -> None:
        """Reports when a whole period has passed with no progress.

        A pause may come before the last weight, so new files bring a new report. Other calls do
        not, since a server makes some for every token.
        """
        before, reported = 0, None
        while not self._ended.wait(_IDLE_SECONDS):
            files = len(self.summary.written) + len(self.summary.loaded)
            left_to_ttnn = self.summary.bytes_passed_on.total() // _PROGRESS_BYTES
            now = files + self.summary.calls_taken + left_to_ttnn
            if now == before and files != reported:
                self._report()
                reported = files
            before = now

    def _use(self) -> Sinks:
        """The sinks of this process. A forked child leaves its parent's files to the parent."""
        if self._process != os.getpid():
            _inherited.append(self._sinks)
            self._begin()
        if not self._is_watched:
            self._is_watched = True
            threading.Thread(target=self._report_when_idle, name="tilewright", daemon=True).start()
            if workers := sys.modules.get("multiprocessing.util"):
                # A forked worker ends without calling what atexit has.
                workers.Finalize(None, self.uninstall, exitpriority=0)
        return self._sinks


_installed: list[DropIn] = []
# A forked child holds on to these, since freeing them would close its parent's manifests.
_inherited: list[Sinks] = []
_hooks: hooks.Hooks | None = None


def _update_hooks() -> None:
    global _hooks
    if _installed:
        _hooks = _hooks or hooks.Hooks(lambda: _installed[-1]._use())
        _hooks.set_lazy(any(drop_in._lazy for drop_in in _installed))
    elif _hooks:
        _hooks.undo()
        _hooks = None


def _install(on_mismatch: OnMismatch, quiet: bool, lazy: bool) -> DropIn:
    """Imports neither TT-NN nor PyTorch."""
    drop_in = DropIn(None, on_mismatch, quiet)
    drop_in._lazy = lazy
    _installed.append(drop_in)
    _update_hooks()
    return drop_in


def _install_from_environment(lazy: bool) -> None:
    variable = "TILEWRIGHT_ON_MISMATCH"
    policy = cast(OnMismatch, os.environ.get(variable) or "raise")
    _cache_hits.check_policy(policy, variable)
    _install(policy, quiet=False, lazy=lazy)


def install(
    *, on_mismatch: OnMismatch = "raise", quiet: bool = False, lazy: bool = False
) -> DropIn:
    """Replaces `ttnn.as_tensor` and `ttnn.from_torch`, until `uninstall` or Python's exit.

    Tilewright takes each conversion for which it can give TT-NN's very bytes, and leaves the rest
    to TT-NN. With `lazy`, the tensors that safetensors gives from now on hold no data, and stream
    from the checkpoint.

    A cache file that exists already is compared with the request, with its checksum in the
    manifest, and for a lazy weight with the checkpoint. If it is damaged or different,
    `on_mismatch` decides:

    - "raise" raises `CacheMismatchError`, and leaves the file alone.
    - "warn" warns and loads it anyway, but still raises for a damaged file.
    - "rebuild" warns and overwrites it. Choose this only if the model passes its real weights even
      when it expects a hit: nothing can tell `torch.empty` from a weight.

    Unless `quiet` is set, a summary goes to standard error at the end.
    """
    import ttnn

    _cache_hits.check_policy(on_mismatch)
    if not hooks.is_supported(ttnn):
        raise _core.UnsupportedError("this release of TT-NN is older than .tensorbin caches")
    drop_in = _install(on_mismatch, quiet, lazy)
    if lazy and (reason := hooks.why_not_lazy()):
        drop_in.summary.notes.append(reason)
    return drop_in


@atexit.register
def uninstall() -> None:
    """Undoes every `install`."""
    while _installed:
        _installed[-1].uninstall()
