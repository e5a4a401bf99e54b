"""convert among other users, ranks and limits."""

import json
import os
import resource
import shutil
import stat
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import pytest
from simulated_disk import logged, tree_of

MANIFEST = "tilewright-manifest.jsonl"
NOBODY = 65534


def matrices(count=4, seed=0, shape=(64, 64)):
    rng = np.random.default_rng(seed)
    return {f"w{i}": rng.standard_normal(shape, np.float32) for i in range(count)}


@pytest.fixture
def work(tmp_path):
    (tmp_path / "work").mkdir()
    return tmp_path / "work"


def test_too_little_room_is_refused_first(tilewright, write_checkpoint, tmp_path, work):
    def convert(source, room, status):
        env = {"CALLS_FREE_BYTES": str(room)}
        return logged(tilewright, work, "convert", source, "-o", "a/b", env=env, status=status)

    source = write_checkpoint(tmp_path / "m", matrices(8, shape=(128, 128)))
    result, calls = convert(source, 200_000, 1)
    assert "not enough space in a/b" in result.stderr
    assert calls == []
    convert(source, 330_000, 0)
    # Files that are there need no room, and replacing them needs it for one at a time.
    convert(source, 0, 0)
    other = write_checkpoint(tmp_path / "other", matrices(8, seed=1, shape=(128, 128)))
    assert convert(other, 30_000, 1)[1] == []
    convert(other, 50_000, 0)


@pytest.mark.parametrize("more", [{}, {"CALLS_NO_TMPFILE": "1"}])
def test_calls_that_nfs_sends_twice(tilewright, write_checkpoint, tmp_path, work, more):
    env = {"CALLS_SENT_TWICE": "1"} | more
    for seed, dtype in [(0, "bfloat16"), (0, "bfloat8_b"), (1, "bfloat16"), (1, "bfloat8_b")]:
        source = write_checkpoint(tmp_path / f"m{seed}", matrices(seed=seed))
        command = ["convert", source, "--dtype", dtype, "-o"]
        logged(tilewright, work, *command, "c", env=env)
        tilewright(*command, tmp_path / "plain")
        assert tree_of(work / "c") == tree_of(tmp_path / "plain")


def test_a_strict_umask_keeps_the_modes(tilewright, write_checkpoint, tmp_path, work):
    tilewright("convert", write_checkpoint(tmp_path / "a", matrices()), "-o", work, umask=0o002)
    other = write_checkpoint(tmp_path / "b", matrices(seed=1))
    tilewright("convert", other, "-o", work, umask=0o077)
    assert {stat.S_IMODE(path.stat().st_mode) for path in work.iterdir()} == {0o664}


@pytest.fixture
def second_user(tilewright, write_checkpoint):
    """A folder that all can reach, with two models, and the command as another user runs it."""
    if os.geteuid() != 0:
        pytest.skip("needs root, to be two users")
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        for seed in range(2):
            write_checkpoint(folder / f"m{seed}", matrices(seed=seed))
        command = type(tilewright)(shutil.copy(tilewright.path, folder))
        for path in [folder, *folder.rglob("*")]:
            path.chmod(0o755)
        yield (
            folder,
            lambda *arguments, **options: command(
                *arguments, cwd=folder, user=NOBODY, group=NOBODY, extra_groups=[], **options
            ),
        )


def test_a_second_user_in_a_sticky_folder(tilewright, second_user):
    folder, as_other = second_user
    cache = folder / "c"
    tilewright("convert", folder / "m0", "-o", cache, umask=0o022)
    cache.chmod(0o1777)
    for _ in range(2):
        as_other("convert", "m0", "-o", "c", "--dtype", "bfloat8_b", umask=0o077)
    report = tilewright.json("verify", cache, "--against", folder / "m0")
    assert (report["file_count"], report["unrecorded"]) == (8, [])
    assert [stat.S_IMODE(path.stat().st_mode) for path in cache.glob("*.jsonl")] == [0o644] * 2

    before = tree_of(cache)
    assert "sticky" in as_other("convert", "m1", "-o", "c", status=1).stderr
    assert tree_of(cache) == before
    tilewright("convert", folder / "m0", "-o", cache)
    assert [path.name for path in cache.glob("*.jsonl")] == [MANIFEST]
    assert tilewright.json("verify", cache)["unrecorded"] == []


def test_a_folder_that_cannot_be_written(tilewright, second_user):
    folder, as_other = second_user
    tilewright("convert", folder / "m0", "-o", folder / "c", umask=0o022)
    assert "4 already current" in as_other("convert", "m0", "-o", "c").stdout
    assert "cannot write into c: Perm" in as_other("convert", "m1", "-o", "c", status=1).stderr
    assert "cannot write into c: Perm" in as_other("convert", "m1", "-o", "c/d/e", status=1).stderr


def test_a_read_only_cache_of_the_first_release(second_user):
    folder, as_other = second_user
    shutil.copytree(Path(__file__).parents[1] / "releases/0.1.0", folder / "old")
    for path in [folder / "old", *(folder / "old").rglob("*")]:
        path.chmod(0o755)
    before = tree_of(folder / "old")
    lines = map(json.loads, before[f"cache/{MANIFEST}"].splitlines())
    request = next(line["request"] for line in lines if "request" in line)
    command = ["convert", "old/model", "-o", "old/cache", "--recipe", "old/recipe.json"]
    command += ["--mesh", f"{request['mesh_rows']}x{request['mesh_columns']}"]
    command += ["--dtype", request["dtype"]] if request["dtype"] else []
    assert "already current" in as_other(*command).stdout
    assert tree_of(folder / "old") == before
    path = next((folder / "old/cache").glob("*.tensorbin"))
    path.write_bytes(bytes(path.stat().st_size))
    assert "cannot write into old/cache: Perm" in as_other(*command, status=1).stderr


def test_a_flush_that_finds_the_disk_stopped(tilewright, write_checkpoint, tmp_path, work):
    command = ["convert", write_checkpoint(tmp_path / "m", matrices()), "-o", "c"]
    result, _ = logged(tilewright, work, *command, env={"CALLS_STOPPED": "1"}, status=1)
    assert "Read-only file system" in result.stderr


@pytest.mark.parametrize(
    ("step", "part_count"),
    [
        ({}, 1),
        ({"SLURM_STEP_ID": "4294967290"}, 1),
        ({"SLURM_STEP_ID": "0"}, 4),
        ({"SLURM_STEP_NUM_TASKS": "2"}, 2),
    ],
)
def test_only_srun_shares_the_work(tilewright, write_checkpoint, tmp_path, work, step, part_count):
    source = write_checkpoint(tmp_path / "m", matrices())
    env = {"SLURM_PROCID": "0", "SLURM_NTASKS": "4"} | step
    report = tilewright.json("convert", source, "-o", work, "--part", "auto", env=env)
    assert report["written"] == 4 // part_count


def test_what_ranks_write_does_not_grow_with_their_number(
    tilewright, write_checkpoint, tmp_path, work
):
    source = write_checkpoint(tmp_path / "m", {f"t{i}": np.int32([i]) for i in range(1280)})
    written = {}
    for ranks in (4, 64):
        # As if some rank were at work all along.
        cache = work / str(ranks)
        cache.mkdir()
        (cache / "tilewright-manifest.0000000000000001.jsonl").touch()
        calls = []
        for k in range(ranks):
            calls += logged(
                tilewright, work, "convert", source, "-o", ranks, "--part", f"{k}/{ranks}"
            )[1]
        assert sum(call[0] == "link" and call[2].endswith(MANIFEST) for call in calls) == 1
        assert [path.name for path in cache.glob("*.jsonl")] == [MANIFEST]
        written[ranks] = sum(len(call[3]) for call in calls if call[0] == "write")
    assert written[64] < 1.1 * written[4]


def test_the_last_of_64_ranks_leaves_one_manifest(tilewright, write_checkpoint, tmp_path, work):
    for seed in range(2):
        source = write_checkpoint(tmp_path / f"m{seed}", matrices(200, seed, (2, 2)))
        command = ["convert", source, "--no-sync", "-q", "-o"]
        ranks = [
            subprocess.Popen(
                tilewright.line(*command, work, "--part", f"{k}/64"), stderr=subprocess.DEVNULL
            )
            for k in range(64)
        ]
        assert [rank.wait() for rank in ranks] == [0] * 64
        assert [path.name for path in work.glob("*.jsonl")] == [MANIFEST]
        assert tilewright.json("verify", work, "--against", source)["unrecorded"] == []
        tilewright(*command, tmp_path / f"alone{seed}")
        assert tree_of(work) == tree_of(tmp_path / f"alone{seed}")


def test_threads_under_a_limit_on_addresses(tilewright, write_checkpoint, tmp_path, work):
    def limit():
        resource.setrlimit(resource.RLIMIT_AS, (512 << 20,) * 2)

    logged(tilewright, work, "--version")  # A sanitizer needs terabytes, so this skips with one.
    source = write_checkpoint(tmp_path / "m", matrices(16, shape=(1024, 1024)))
    flags = ["--dtype", "bfloat8_b", "--threads", 8, "--no-sync"]
    for k in range(3):
        tilewright("convert", source, "-o", work / str(k), *flags, preexec_fn=limit)
    tilewright("verify", work, "--against", source, preexec_fn=limit)


def test_few_descriptors_are_enough(tilewright, write_checkpoint, tmp_path, work):
    def limit():
        resource.setrlimit(resource.RLIMIT_NOFILE, (32, 32))

    source = write_checkpoint(tmp_path / "m", matrices(100, shape=(2, 2)))
    assert (
        tilewright.json("convert", source, "-o", work, "--threads", 4, preexec_fn=limit)["written"]
        == 100
    )


def test_python_opens_more_files_than_the_soft_limit(write_checkpoint, tmp_path, work):
    pytest.importorskip("tilewright")
    source = write_checkpoint(tmp_path / "m", matrices(80, shape=(2, 2)), files=80)
    script = """
import resource, sys, tilewright
limits = 64, resource.getrlimit(resource.RLIMIT_NOFILE)[1]
resource.setrlimit(resource.RLIMIT_NOFILE, limits)
assert tilewright.convert(sys.argv[1], sys.argv[2], sync=False)["written"] == 80
assert tilewright.verify(sys.argv[2], sys.argv[1])
assert resource.getrlimit(resource.RLIMIT_NOFILE) == limits
"""
    subprocess.run([sys.executable, "-c", script, source, work], check=True)
