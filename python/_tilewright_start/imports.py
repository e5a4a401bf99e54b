"""Calling a function once a module has been imported.

This runs as Python starts, so it imports no module that is not loaded already, not even typing.
"""

import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

_watches: "list[tuple[str, Callable[[Any], None]]]" = []
_running: set[str] = set()


def _matches(pattern: str, name: str) -> bool:
    return f".{name}".endswith(pattern) if pattern.startswith(".") else name == pattern


class _Loader:
    def __init__(self, real: "Any") -> None:
        self._real = real

    def __getattr__(self, name: str) -> "Any":
        return getattr(self._real, name)

    def exec_module(self, module: "Any") -> None:
        name = module.__spec__.name
        module.__spec__.loader = module.__loader__ = self._real
        _running.add(name)
        try:
            self._real.exec_module(module)
        finally:
            _running.discard(name)
        for pattern, callback in list(_watches):
            if _matches(pattern, name):
                callback(sys.modules.get(name, module))


class _Finder:
    @classmethod
    def find_spec(cls, name: str, path: "Any" = None, target: "Any" = None) -> "Any":
        if not any(_matches(pattern, name) for pattern, _ in _watches):
            return None
        for finder in sys.meta_path[sys.meta_path.index(cls) + 1 :]:
            spec = finder.find_spec(name, path, target) if hasattr(finder, "find_spec") else None
            if spec is not None:
                if spec.loader is not None and hasattr(spec.loader, "exec_module"):
                    spec.loader = _Loader(spec.loader)  # type: ignore[assignment]
                return spec
        return None


def watch(pattern: str, callback: "Callable[[Any], None]") -> None:
    """Gives the callback each module of that name, now or when its import ends. A pattern that
    begins with a dot matches the last part of a name."""
    _watches.append((pattern, callback))
    if _Finder not in sys.meta_path:
        sys.meta_path.insert(0, _Finder)
    for name, module in list(sys.modules.items()):
        if _matches(pattern, name) and name not in _running and module is not None:
            callback(module)


def forget(callback: "Callable[[Any], None]") -> None:
    _watches[:] = [entry for entry in _watches if entry[1] != callback]
