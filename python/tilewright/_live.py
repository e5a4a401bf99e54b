"""Taking the real TT-NN's objects wherever ours are taken.

A class that can be read from its namesake in ttnn has a classmethod `_from_ttnn`. Nothing here
imports ttnn: whoever holds one of its objects has done so already.
"""

from __future__ import annotations

from typing import Any, TypeVar

_Kind = TypeVar("_Kind")

# TT-NN's names for what we call by another.
_OUR_NAMES = {"CppTensorToMesh": "TensorToMesh", "ReplicateTensorToMeshWrapper": "TensorToMesh"}


def live_kind(value: object) -> str | None:
    """Our name for the class of one of TT-NN's objects, and None for any other object."""
    kind = type(value)
    if kind.__module__.partition(".")[0] != "ttnn":
        return None
    return _OUR_NAMES.get(kind.__name__, kind.__name__)


def accept(name: str, value: Any, kind: type[_Kind]) -> _Kind:
    """The argument as a `kind`, which it must be already, or be TT-NN's form of."""
    if isinstance(value, kind):
        return value
    read = getattr(kind, "_from_ttnn", None)
    if read is None or live_kind(value) != kind.__name__:
        raise TypeError(f"{name} must be a tilewright.{kind.__name__}, not {type(value)}")
    result: _Kind = read(value)
    return result


def accept_optional(name: str, value: Any, kind: type[_Kind]) -> _Kind | None:
    return None if value is None else accept(name, value, kind)
