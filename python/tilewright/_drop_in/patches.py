"""Replacing another library's function wherever it has been imported, and putting it back."""

from __future__ import annotations

import functools
import sys
from collections.abc import Callable
from types import ModuleType
from typing import Any


def _rebind(name: str, old: Any, new: Any) -> None:
    for module in list(sys.modules.values()):
        if issubclass(type(module), ModuleType):
            # Asking a lazily loaded module in the usual way would load it.
            names = object.__getattribute__(module, "__dict__")
            if names.get(name) is old:
                names[name] = new


def _as_class(original: type, call: Callable[..., Any]) -> type:
    """Wraps `call` in a class, since the original may be used in annotations and isinstance."""

    class Meta(type):
        def __call__(cls, *arguments: Any, **keywords: Any) -> Any:
            return call(*arguments, **keywords)

        def __instancecheck__(cls, value: Any) -> bool:
            return isinstance(value, original)

    return Meta(original.__name__, (), {"__doc__": original.__doc__})


class Patch:
    """Calls `handler` in place of a module's or a class's function, with that function first."""

    def __init__(self, owner: Any, name: str, handler: Callable[..., Any]) -> None:
        self._owner, self._name, self._original = owner, name, getattr(owner, name)
        self._is_active = True

        def call(*arguments: Any, **keywords: Any) -> Any:
            if self._is_active:  # Someone may hold on to this after it has been undone.
                return handler(self._original, *arguments, **keywords)
            return self._original(*arguments, **keywords)

        if isinstance(self._original, type):
            self._replacement: Any = _as_class(self._original, call)
        else:
            self._replacement = functools.wraps(self._original)(call)
        self._swap(self._original, self._replacement)

    def _swap(self, old: Any, new: Any) -> None:
        if getattr(self._owner, self._name) is old:
            setattr(self._owner, self._name, new)
        _rebind(self._name, old, new)

    def undo(self) -> None:
        self._is_active = False
        self._swap(self._replacement, self._original)
