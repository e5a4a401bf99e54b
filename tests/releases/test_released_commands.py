"""Every release's commands, flags and JSON keys keep working."""

import json
import shutil
from pathlib import Path

import command_calls
import pytest

RELEASES = sorted(Path(__file__).parent.glob("[0-9]*"))
each_release = pytest.mark.parametrize("release", RELEASES, ids=lambda path: path.name)


@each_release
def test_no_flag_is_gone(tilewright, release):
    flags = set((release / "flags.txt").read_text().splitlines())
    assert flags - set(command_calls.flags(tilewright.path)) == set()


@each_release
def test_calls_keep_their_status_keys_and_bytes(tilewright, release, tmp_path):
    folder = shutil.copytree(release / "inputs", tmp_path / "calls")
    for line in (release / "calls.jsonl").read_text().splitlines():
        old = json.loads(line)
        new = command_calls.observe(tilewright.path, old["call"], folder)
        assert new["status"] == old["status"], old["call"]
        assert set(old["keys"]) - set(new["keys"]) == set(), old["call"]
        assert new["files"] == old["files"], old["call"]
