"""scripts/check-layers, on small libraries that are compiled for the purpose."""

import runpy
import subprocess
from pathlib import Path

import pytest

SCRIPT = runpy.run_path(str(Path(__file__).parents[2] / "scripts" / "check-layers"))
LAYERS = {"base": "", "io": "base", "formats/npy": "io", "export": "io"}
SOUND = {
    "include/tilewright/api.h": "int low(void), middle(void), high(void), other(void);",
    "src/base/low.h": '#include "tilewright/api.h"',
    "src/base/low.c": '#include "base/low.h"\nint low(void) { return 0; }',
    "src/io/middle.c": '#include "base/low.h"\nint middle(void) { return low(); }',
    "src/formats/npy/high.c": '#include "tilewright/api.h"\nint high(void) { return middle(); }',
    "cli/main.c": '#include "tilewright/api.h"\n#include <stdio.h>',
}


def calling(function, callee):
    return f'#include "tilewright/api.h"\nint {function}(void) {{ return {callee}(); }}'


@pytest.fixture
def check(tmp_path):
    def run(changes, layers=LAYERS, unbuilt=()):
        root, files = tmp_path.resolve(), SOUND | changes
        for name, text in files.items():
            (root / name).parent.mkdir(parents=True, exist_ok=True)
            (root / name).write_text(text + "\n")
        for name in files:
            if name.startswith("src/") and name.endswith(".c") and name not in unbuilt:
                target = root / "build" / SCRIPT["OBJECTS"] / f"{name}.o"
                target.parent.mkdir(parents=True, exist_ok=True)
                command = ["cc", "-Iinclude", "-Isrc", "-c", name, "-o", target]
                subprocess.run(command, cwd=root, check=True)
        return list(SCRIPT["findings"](root, root / "build", layers))

    return run


def test_a_sound_library_passes(check):
    assert check({}) == []


@pytest.mark.parametrize(
    ("changes", "finding"),
    [
        (
            {"src/base/other.c": calling("other", "high")},
            "other.c: base may not use formats/npy, but needs src/formats/npy/high.c (high)",
        ),
        (
            {"src/formats/npy/other.h": '#include "../../base/low.h"'},
            "formats/npy may not use base, but needs src/base/low.h (included on line 1)",
        ),
        ({"src/base/other.h": "#include <jansson.h>"}, "base may not use io, but needs jansson.h"),
        ({"src/extra/other.h": ""}, "src/extra/other.h: its folder is not among the layers"),
        ({"cli/cli.h": '#include "base/low.h"'}, "src/base/low.h is not a public header"),
        ({"python/x.c": "#include <xxhash.h>"}, "xxhash.h is not a public header"),
        ({"src/export/other.h": ""}, "the table: export lists io, but does not use it"),
    ],
)
def test_each_breach_is_named(check, changes, finding):
    [found] = check(changes)
    assert finding in found


def test_each_cycle_is_found(check):
    calls, includes = sorted(
        check(
            {
                "src/base/low.c": calling("low", "other"),
                "src/base/other.c": calling("other", "low"),
                "src/io/a.h": '#include "b.h"',
                "src/io/b.h": '#include "io/c.h"',
                "src/io/c.h": '#include "io/a.h"',
            }
        )
    )
    assert "src/base/other.c (other)" in calls
    assert "src/base/low.c (low)" in calls
    assert includes.startswith("a cycle: src/io/")
    assert includes.count(" -> ") == 3


def test_the_table_itself_may_have_no_cycle(check):
    assert check({}, LAYERS | {"base": "io"}) == ["the table: base lists io, which is not above it"]


def test_a_file_that_was_not_built_is_not_passed_over(check):
    [found] = check({}, unbuilt=["src/io/middle.c"])
    assert found.startswith("src/io/middle.c has no object file")
