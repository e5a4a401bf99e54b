"""TT-NN's JSON for cores and memory configs. Each class maps itself to and from a parsed tree."""

from __future__ import annotations

import json
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, TypeVar

from ._core import Error, UnsupportedError

if TYPE_CHECKING:
    from typing_extensions import Self

_Result = TypeVar("_Result")


def dumps(tree: object) -> str:
    return json.dumps(tree, separators=(",", ":"), sort_keys=True)


def loads(text: str | bytes, name: str, read: Callable[[Any], _Result]) -> _Result:
    try:
        return read(json.loads(text))
    except UnsupportedError:
        raise
    except KeyError as key:
        raise Error(f"the JSON of a {name} lacks {key}") from None
    except (AttributeError, RecursionError, TypeError, ValueError) as error:
        raise Error(f"this is not the JSON of a {name}: {error}") from None


class JsonValue:
    def _to_tree(self) -> object:
        raise NotImplementedError

    @classmethod
    def _from_tree(cls, tree: Any) -> Self:
        raise NotImplementedError

    def to_json(self) -> str:
        """Returns the text that TT-NN's `to_json` gives."""
        return dumps(self._to_tree())

    @classmethod
    def from_json(cls, text: str | bytes) -> Self:
        """Reads the text that `to_json` gives, here or in TT-NN."""
        return loads(text, cls.__name__, cls._from_tree)
