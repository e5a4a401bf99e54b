"""A C program that was built for any release runs with today's shared library."""

import subprocess
from pathlib import Path

import c_interface
import c_programs
import pytest

HERE = Path(__file__).parent
ABI = HERE.parent / "abi/libtilewright.abi"  # scripts/abi checks that it is the library's.
RELEASES = sorted(HERE.glob("[0-9]*"))
each_release = pytest.mark.parametrize("release", RELEASES, ids=lambda path: path.name)


@each_release
@pytest.mark.parametrize("name", c_programs.PROGRAMS)
@pytest.mark.parametrize("headers", ["its own headers", "today's headers"])
def test_a_program_gives_the_same_results(tilewright, release, name, headers, tmp_path):
    include = release / "include" if headers == "its own headers" else c_interface.INCLUDE
    program = c_programs.build(name, release, include, tilewright.path.parent, tmp_path)
    results = c_programs.run(program, release, tmp_path / "run")
    assert results == (release / f"programs/{name}.txt").read_text()


@each_release
def test_every_function_is_called(tilewright, release, tmp_path):
    library = tilewright.path.parent
    program = c_programs.build("every_call", release, release / "include", library, tmp_path)
    called = subprocess.check_output(["nm", "-u", program], text=True).split()
    facts = c_interface.read(release / c_interface.RECORD)
    functions = {name.split()[1] for name in facts if name.startswith("function ")}
    assert functions == {name for name in called if name.startswith("tw_")}


@each_release
def test_the_interface_has_only_grown(release):
    old = c_interface.read(release / c_interface.RECORD)
    assert list(c_interface.breaks(old, c_interface.describe(ABI))) == []


@pytest.mark.parametrize(
    ("change", "reason"),
    [
        ({"function tw_version": None}, "is gone"),
        ({"function tw_version": "char* ()"}, "was char const* ()"),
        ({"constant TW_FLOAT32": "tw_dtype 2"}, "was tw_dtype 1"),
        ({"macro TW_MAX_RANK": "8"}, "was 16"),
        ({"field tw_tile.width": "uint32_t at 0"}, "was uint32_t at 4"),
        ({"struct tw_tile": "16"}, "was 12"),
        ({"struct tw_inspect_options": "8"}, "was 16"),
        ({"field tw_inspect_options.brief": "bool at 9"}, "padding"),
    ],
)
def test_a_break_is_noticed(change, reason):
    old = c_interface.read(RELEASES[0] / c_interface.RECORD)
    new = {name: fact for name, fact in (old | change).items() if fact}
    (found,) = c_interface.breaks(old, new)
    assert reason in found
