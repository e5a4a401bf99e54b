"""Conversions that are killed, run out of room, or share their folder."""

import resource
import signal
import subprocess

import pytest
from caches import MANIFEST, contents, matrices, other_files, states


@pytest.fixture(scope="module")
def versions(tilewright, write_checkpoint, tmp_path_factory):
    """Two checkpoints with the same names and sizes, each with the files that it gives."""
    made = []
    for seed in range(2):
        folder = tmp_path_factory.mktemp("version")
        source = write_checkpoint(folder / "model", matrices(60, 4, seed))
        tilewright("convert", source, "-o", folder / "cache")
        made.append((source, contents(folder / "cache")))
    return made


def start(tilewright, source, cache, *flags):
    command = tilewright.line("convert", source, "-o", cache, "-q", *flags)
    return subprocess.Popen(command, stderr=subprocess.PIPE, text=True)


def check_recovery(tilewright, versions, cache):
    """Every file is whole and known to be ours, and one more run gives the second version."""
    (_, old), (source, new) = versions
    found = contents(cache)
    assert all(content in (old[name], new[name]) for name, content in found.items())
    if tilewright("verify", cache, status=None).returncode == 0:
        assert found in (old, new)
    report = tilewright.json("convert", source, "-o", cache)
    assert set(states(report).values()) <= {"new", "current", "stale"}
    assert contents(cache) == new
    assert other_files(cache) == [MANIFEST]
    tilewright("verify", cache)


def inodes(cache):
    return {(path.name, path.stat().st_ino) for path in cache.glob("*.tensorbin")}


@pytest.mark.parametrize("number", [signal.SIGKILL, signal.SIGINT])
@pytest.mark.parametrize("over_old", [False, True])
@pytest.mark.parametrize("files_done", [1, 30, 60])
def test_a_signal_at_any_moment(tilewright, versions, tmp_path, number, over_old, files_done):
    if over_old:
        tilewright("convert", versions[0][0], "-o", tmp_path)
    before = inodes(tmp_path)
    with start(tilewright, versions[1][0], tmp_path, "--threads", 1) as process:
        while process.poll() is None and len(inodes(tmp_path) - before) < files_done:
            pass
        process.send_signal(number)
    assert process.returncode in (0, -number)
    if number == signal.SIGINT:
        assert other_files(tmp_path) == [MANIFEST]
    check_recovery(tilewright, versions, tmp_path)


@pytest.mark.parametrize("most_bytes", [100, 3000, 9000, 40000])
def test_writes_that_run_out_of_room(tilewright, versions, tmp_path, most_bytes):
    def limit():
        resource.setrlimit(resource.RLIMIT_FSIZE, (most_bytes, most_bytes))

    tilewright("convert", versions[0][0], "-o", tmp_path)
    message = tilewright.refuses("convert", versions[1][0], "-o", tmp_path, preexec_fn=limit)
    assert message.count("\n") == 1
    assert "cannot write" in message
    check_recovery(tilewright, versions, tmp_path)


@pytest.mark.parametrize(
    "parts", [["0/1"] * 4, [f"{k}/6" for k in range(6)], ["0/2", "1/2", "1/3"]]
)
def test_runs_share_a_folder(tilewright, versions, tmp_path, parts):
    source, expected = versions[1]
    for process in [start(tilewright, source, tmp_path, "--part", part) for part in parts]:
        assert (process.communicate()[1], process.returncode) == ("", 0)
    assert contents(tmp_path) == expected
    assert tilewright.json("verify", tmp_path)["unrecorded"] == []


def test_two_checkpoints_race_for_a_folder(tilewright, versions, tmp_path):
    tilewright("convert", versions[0][0], "-o", tmp_path)
    for process in [start(tilewright, source, tmp_path) for source, _ in versions * 2]:
        process.communicate()
        assert process.returncode == 0
    (_, old), (source, new) = versions
    assert all(content in (old[name], new[name]) for name, content in contents(tmp_path).items())
    tilewright("convert", source, "-o", tmp_path)
    assert contents(tmp_path) == new
    tilewright("verify", tmp_path, "--against", source)
