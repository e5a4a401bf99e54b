"""What the command would print, as an object."""

from __future__ import annotations

import json
from collections.abc import Iterator, Mapping
from functools import cached_property
from typing import Any


class Report(Mapping[str, Any]):
    """Prints as the command's text, and is indexed as the object of its `--json`.

    A report is false, and `passed` is too, if it is of a check that found something wrong.
    """

    def __init__(self, text: str, json: str, passed: bool = True) -> None:
        self.text = text.rstrip("\n")
        self.json = json
        self.passed = passed

    @cached_property
    def _fields(self) -> dict[str, Any]:
        return dict(json.loads(self.json))

    def __getitem__(self, key: str) -> Any:
        return self._fields[key]

    def __iter__(self) -> Iterator[str]:
        return iter(self._fields)

    def __len__(self) -> int:
        return len(self._fields)

    def __bool__(self) -> bool:
        return self.passed

    def __repr__(self) -> str:
        return self.text
