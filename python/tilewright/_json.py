"""TT-NN's JSON for cores and memory configs. Each class maps itself to and from a parsed tree."""

from __future__ import annotations

import json
from collections.abc import Callable
from typing import Any, TypeVar

from ._core import Error

_Value = TypeVar("_Value", bound="JsonValue")
_Result = TypeVar("_Result")


def dumps(tree: object) -> str:
    return json.dumps(tree, separators=(",", ":"), sort_keys=True)


def loads(text: str | bytes, name: str, read: Callable[[Any], _Result]) -> _Result:
    try:
        return read(json.loads(text))
    except KeyError as key:
        raise Error(f"the JSON of a {name} lacks {key}") from None
    except (AttributeError, TypeError, ValueError) as error:
        raise Error(f"this is not the JSON of a {name}: {error}") from None


class JsonValue:
    def _to_tree(self) -> object:
        raise NotImplementedError

    @classmethod
    def _from_tree(cls: type[_Value], tree: Any) -> _Value:
        raise NotImplementedError

    def to_json(self) -> str:
        """The text that TT-NN's `to_json` gives."""
        return dumps(self._to_tree())

    @classmethod
    def from_json(cls: type[_Value], text: str | bytes) -> _Value:
        """The reverse of `to_json`."""
        return loads(text, cls.__name__, cls._from_tree)
