"""The manifests of the caches that a process touches. A model never fails for want of one."""

from __future__ import annotations

import os
import threading
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from .. import _core
from .._core import Error
from .weights import Origin

_MOST_SUBFOLDERS = 8


def cache_of(folder: Path) -> Path:
    """The folder whose manifest should list the files in this one.

    A model gives TT-NN only the paths of files, and some caches have subfolders.
    """
    above = [folder, *folder.parents][: _MOST_SUBFOLDERS + 1]
    root = os.environ.get("TT_CACHE_PATH")
    for candidate in above:
        has_manifest = next(candidate.glob("tilewright-manifest*.jsonl"), None) is not None
        is_root = root and candidate == Path(os.path.realpath(root))
        if has_manifest or is_root or candidate.name.startswith("tensor_cache"):
            return candidate
    return folder


class Record(NamedTuple):
    has_other_checksum: bool = False
    account: str = ""


class Manifests:
    def __init__(self, note: Callable[[str], None]) -> None:
        """`note` is told of whatever goes wrong."""
        self._note = note
        self._lock = threading.Lock()
        self._caches: dict[str, Path] = {}
        self._recorders: dict[Path, object] = {}

    def _find(self, path: str) -> tuple[object, bytes]:
        folder, name = os.path.split(path)
        folder = os.path.realpath(folder)
        if folder not in self._caches:
            self._caches[folder] = cache_of(Path(folder))
        cache = self._caches[folder]
        if cache not in self._recorders:
            self._recorders[cache] = _core.recorder_open(os.fsencode(cache))
        return self._recorders[cache], os.fsencode(Path(folder, name).relative_to(cache))

    def add(self, path: str, origin: Origin) -> None:
        with self._lock:
            try:
                recorder, name = self._find(path)
                _core.recorder_add(recorder, name, *origin)
            except (Error, OSError) as error:
                self._note(f"the manifest lacks a file: {error}")

    def check(self, path: str) -> Record:
        with self._lock:
            try:
                return Record(*_core.recorder_check(*self._find(path)))
            except (Error, OSError) as error:
                self._note(f"a checksum was not checked: {error}")
                return Record()

    def close(self) -> None:
        """Merges what was added. Later calls begin again."""
        with self._lock:
            while self._recorders:
                try:
                    _core.recorder_close(self._recorders.popitem()[1])
                except (Error, OSError) as error:
                    self._note(f"the manifest was not merged: {error}")
