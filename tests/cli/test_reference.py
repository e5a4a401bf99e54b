"""docs/reference/commands.md is current, and says what the commands really print."""

import json
import re
import shlex
import subprocess
from pathlib import Path

import pytest

from releases import command_calls

ROOT = Path(__file__).parents[2]
PAGE = (ROOT / "docs/reference/commands.md").read_text()
SECTIONS = dict(re.findall(r"^##+ (.+)\n((?:(?!##).*\n)*)", PAGE, re.MULTILINE))
ROW = re.compile(r"^\| `(\S+)` \| ([^|]+) \| [^|]+ \|$", re.MULTILINE)
LINK = re.compile(r"\[([\w ]+)\](?!\()")


def described(title, prefix=""):
    """Each value within an object of the page, as its path, its type and the row that has it."""
    for base in re.findall(r"^It has the keys of a \[(.+)\]", SECTIONS[title], re.MULTILINE):
        yield from described(base, prefix)
    for key, types in ROW.findall(SECTIONS[title]):
        for kind in types.split(" or "):
            path = prefix + key
            while lists := re.match("lists? of ", kind):
                yield path, "list", (title, key)
                path, kind = path + "[]", kind[lists.end() :]
            if link := LINK.fullmatch(kind):
                yield from described(link[1], path + ".")
                kind = "object"
            for word in kind.split(" and "):
                yield path, word.removesuffix("s"), (title, key)


def described_for(command):
    """The same for all that a command may print, with patterns in place of the paths."""
    sentence = re.search(r"^With `--json`, it prints .*", SECTIONS[command], re.MULTILINE)[0]
    return [
        (re.compile(re.escape(path).replace(r"\*", r"[^.]+")), kind, row)
        for title in LINK.findall(sentence)
        for path, kind, row in described(title)
    ]


def kinds_of(value):
    if value in ("inf", "-inf", "nan"):
        return {"string", "number"}
    return {command_calls.kind_of(value)} | ({"integer"} if type(value) is int else set())


@pytest.fixture(scope="module")
def printed(tilewright, tmp_path_factory):
    """For each command, every value that its calls printed, with its path."""
    folder, values = tmp_path_factory.mktemp("calls"), {}
    command_calls.make_inputs(tilewright.path, folder)
    for line in command_calls.calls_of(max(command_calls.CALLS)):
        arguments = shlex.split(line)
        output = tilewright(*arguments, cwd=folder, status=None).stdout
        if "--json" in arguments:
            assert output.count("\n") == 1, line
            values.setdefault(arguments[0], []).extend(command_calls.walk(json.loads(output)))
    return values


def test_the_page_is_current():
    made = subprocess.check_output([ROOT / "build/cli/manual/make_manual", "markdown"], text=True)
    assert made == PAGE, "run build/cli/manual/make_manual markdown > docs/reference/commands.md"


def test_every_command_with_json_is_called(tilewright, printed):
    flags = command_calls.flags(tilewright.path)
    assert printed.keys() == {flag.split()[0] for flag in flags if flag.endswith(" --json")}


def test_the_page_has_exactly_the_keys_that_are_printed(printed):
    lacking, seen = set(), set()
    for command, values in printed.items():
        page = described_for(command)
        for path, value in values:
            kinds = kinds_of(value)
            rows = {row for pattern, kind, row in page if kind in kinds and pattern.fullmatch(path)}
            seen |= rows
            if not rows:
                lacking.add(f"{command}: {path}: {command_calls.kind_of(value)}")
    assert not lacking, "add these to cli/manual/json_keys.c"
    rows = {(title, key) for title, text in SECTIONS.items() for key, _ in ROW.findall(text)}
    assert rows == seen, "add a call that prints each of these to tests/releases/command_calls.py"
