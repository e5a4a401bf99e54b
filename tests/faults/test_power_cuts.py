"""Power cuts: after each call on a model of a disk, and on a real ext4 image."""

import fcntl
import json
import os
import shutil
import struct
import subprocess
import tempfile
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import pytest
from simulated_disk import Disk, logged, tree_of

MANIFEST = "tilewright-manifest.jsonl"


@pytest.fixture
def work():
    # Hundreds of runs go much faster in memory.
    with tempfile.TemporaryDirectory(dir="/dev/shm" if os.path.isdir("/dev/shm") else None) as name:
        (Path(name) / "disk").mkdir()
        yield Path(name) / "disk"


def model(write_checkpoint, folder, count, seed=0, shape=(32, 32)):
    rng = np.random.default_rng(seed)
    return write_checkpoint(
        folder, {f"w.{i}": rng.standard_normal(shape, np.float32) for i in range(count)}
    )


def restore(folder, state):
    shutil.rmtree(folder)
    folder.mkdir()
    for name, content in state.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content)


def tensors(state):
    return {name: content for name, content in state.items() if name.endswith(".tensorbin")}


@pytest.mark.parametrize(
    ("count", "over_another", "env", "step"),
    [
        (2, False, {}, 1),
        (2, True, {}, 1),
        (2, True, {"CALLS_NO_TMPFILE": "1"}, 2),
        (40, True, {}, 23),
    ],
    ids=["fresh", "over another model", "with named temporaries", "many files"],
)
def test_a_cut_after_any_call_of_convert(
    tilewright, write_checkpoint, work, count, over_another, env, step
):
    recipe = work.parent / "recipe.json"
    rules = [{"match": "w.{i}", "name": "layers/{i}/w"}]
    recipe.write_text(json.dumps({"tilewright_recipe": 1, "rules": rules}))
    flags = ["-o", "new/cache", "--recipe", recipe, "--threads", 1]
    if over_another:
        bystander = write_checkpoint(work.parent / "third", {"other": np.ones((2, 2), np.float32)})
        tilewright("convert", bystander, "-o", "new/cache", cwd=work)
        old = model(write_checkpoint, work.parent / "old", count, seed=1)
        tilewright("convert", old, *flags, cwd=work)
    command = ["convert", model(write_checkpoint, work.parent / "model", count), *flags]
    disk = Disk(tilewright, work, *command, env=env)
    finished = tree_of(work)
    assert disk.at_exit() == finished
    assert len(finished) == count + over_another + 1

    tried = 0
    for label, state in disk.states(step):
        found = tensors(state)
        for name, content in found.items():
            assert content in (finished[name], disk.before.get(name)), f"{label}: {name} is bad"
        assert found.keys() >= tensors(disk.before).keys(), label
        restore(work, state)
        if found:
            report = tilewright.json("verify", work / "new/cache", status=None)
            assert report["unrecorded"] == [], label
            damaged = {entry["name"] for entry in report["problems"] if entry["state"] == "damaged"}
            assert damaged <= {MANIFEST}, label
            assert not report["passed"] or found in (tensors(finished), tensors(disk.before)), label
        tilewright(*command, "--no-sync", cwd=work)
        assert tree_of(work) == finished, label
        tried += 1
    assert tried > 10


def test_a_rerun_mends_what_a_cut_left_of_unflushed_files(tilewright, write_checkpoint, work):
    """0.1.0 flushed nothing either. This also shows that the model of the disk does harm."""
    command = ["convert", model(write_checkpoint, work.parent / "m", 2), "-o", "c", "--no-sync"]
    disk = Disk(tilewright, work, *command, "--threads", 1)
    finished = tree_of(work)
    assert not any(call.kind.startswith("flush") for call in disk.calls)
    harmed = 0
    for label, state in disk.states():
        harmed += any(content != finished[name] for name, content in tensors(state).items())
        restore(work, state)
        tilewright(*command, cwd=work)
        assert tree_of(work) == finished, label
    assert harmed > 10


@pytest.mark.parametrize(
    "command",
    [
        "pack ../m --tensor w.0 -o old.tensorbin",
        "pack ../m --tensor w.0 -o new.tensorbin",
        "unpack old.tensorbin -o values.npy",
        "export ../m -o made/here",
    ],
)
def test_other_commands_leave_the_old_file_or_the_new(tilewright, write_checkpoint, work, command):
    source = model(write_checkpoint, work.parent / "m", 2)
    (source / "config.json").write_text("{}")
    tilewright("pack", source, "--tensor", "w.1", "-o", work / "old.tensorbin")
    disk = Disk(tilewright, work, *command.split(), "--threads", 1)
    finished = tree_of(work)
    assert disk.at_exit() == finished != disk.before
    for label, state in disk.states():
        for name in state.keys() & finished.keys():
            assert state[name] in (finished[name], disk.before.get(name)), label
    restore(work, disk.before)
    calls = logged(tilewright, work, *command.split(), "--no-sync")[1]
    assert not any(call[0].startswith("flush") for call in calls)
    assert tree_of(work) == finished


def test_two_exports_never_meet_in_one_folder(tilewright, write_checkpoint, work):
    for value, name in enumerate(["old", "new"]):
        tensors = {f"w{i}": np.int32([value]) for i in range(2)}
        write_checkpoint(work.parent / name, tensors, {"name": name})
    flags = ["-o", "out", "--shard-size", 1, "--threads", 1]
    tilewright("export", "../old", *flags, cwd=work)
    disk = Disk(tilewright, work, "export", "../new", *flags)
    finished = tree_of(work)
    assert disk.at_exit() == finished != disk.before
    for label, state in disk.states():
        kept = {name: state[name] for name in state.keys() & finished.keys()}.items()
        assert kept <= finished.items() or kept <= disk.before.items(), label


def test_thousands_of_files_take_few_flushes(tilewright, write_checkpoint, work):
    source = write_checkpoint(work.parent / "m", {f"t{i}": np.int32([i]) for i in range(3000)})
    calls = logged(tilewright, work, "convert", source, "-o", "c", "--threads", 1)[1]
    assert sum(call[0] == "link" for call in calls) > 3000
    assert sum(call[0].startswith("flush") for call in calls) < 40


@contextmanager
def mounted(image):
    folder = image.with_suffix(".mounted")
    folder.mkdir(exist_ok=True)
    if subprocess.run(["mount", "-o", "loop", image, folder], capture_output=True).returncode:
        pytest.skip("needs leave to mount a loop device")
    try:
        yield folder
    finally:
        subprocess.run(["umount", folder], check=True)


@pytest.fixture
def image(tmp_path):
    if not (shutil.which("mkfs.ext4") and shutil.which("mount") and os.geteuid() == 0):
        pytest.skip("needs root, mount and mkfs.ext4")
    path = tmp_path / "disk.img"
    path.touch()
    os.truncate(path, 48 << 20)
    subprocess.run(["mkfs.ext4", "-q", "-b", "4096", path], check=True)
    return path


def cut_power(folder):
    """Stops the file system of the test's own image, without flushing its journal or its data."""
    ext4_ioc_shutdown, no_log_flush = 0x8004587D, 2
    descriptor = os.open(folder, os.O_RDONLY | os.O_DIRECTORY)
    try:
        assert os.major(os.fstat(descriptor).st_dev) == 7, "it must be a loop device"
        assert os.fstat(descriptor).st_dev != folder.parent.stat().st_dev
        fcntl.ioctl(descriptor, ext4_ioc_shutdown, struct.pack("I", no_log_flush))
    finally:
        os.close(descriptor)


@pytest.mark.parametrize("count", [3, 100])
def test_ext4_has_everything_after_exit(tilewright, write_checkpoint, tmp_path, image, count):
    source = model(write_checkpoint, tmp_path / "m", count, shape=(256, 256))
    with mounted(image) as disk:
        tilewright("convert", source, "-o", disk / "a/cache")
        tilewright("pack", source, "--tensor", "w.0", "-o", disk / "packed.tensorbin")
        finished = tree_of(disk)
        cut_power(disk)
    with mounted(image) as disk:
        assert tree_of(disk) == finished
        tilewright("verify", disk / "a/cache", "--against", source)


def test_ext4_has_no_bad_file_after_a_cut_midway(tilewright, write_checkpoint, tmp_path, image):
    source = model(write_checkpoint, tmp_path / "m", 1500, shape=(64, 64))
    tilewright("convert", source, "-o", tmp_path / "whole", "--no-sync")
    finished = tree_of(tmp_path / "whole")
    with mounted(image) as disk:
        command = tilewright.line("convert", source, "-o", disk / "cache", "-q")
        with subprocess.Popen(command, stderr=subprocess.DEVNULL) as process:
            while process.poll() is None and len(list(disk.glob("cache/*.tensorbin"))) < 600:
                pass
            cut_power(disk)
    with mounted(image) as disk:
        assert tensors(tree_of(disk / "cache")).items() <= finished.items()
        tilewright("convert", source, "-o", disk / "cache")
        assert tree_of(disk / "cache") == finished
