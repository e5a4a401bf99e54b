"""A function that mirrors a command returns what the command would print, as a `Report`."""

from __future__ import annotations

import json
from collections.abc import Iterator, Mapping
from functools import cached_property
from typing import Any


class Report(Mapping[str, Any]):
    """A report prints as the command's text, and is indexed as the object of its `--json`.

    It is false if a check found something wrong.
    """

    text: str
    """The text that the command would print."""
    json: str
    """The text that the command would print with `--json`."""
    passed: bool
    """Whether every check passed."""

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
