"""convert with no recipe: dtypes, names, second runs and parts."""

import json
import os
import shutil
import subprocess

import ml_dtypes
import numpy as np
import pytest
from caches import (
    MANIFEST,
    contents,
    file_name,
    flip,
    matrices,
    other_files,
    packed,
    problems,
    states,
)

import model


@pytest.fixture
def source(write_checkpoint, tmp_path):
    return write_checkpoint(tmp_path / "módel dir", matrices(), files=2)


@pytest.fixture
def cache(tmp_path):
    return tmp_path / "a cache" / "below"


@pytest.mark.parametrize("rounding", ["host", "device"])
def test_each_kind_of_tensor_gets_its_dtype(tilewright, write_checkpoint, tmp_path, rounding):
    floats = np.random.default_rng(0).standard_normal((3, 33, 50))
    counts = np.arange(6).reshape(2, 3)
    cases = {
        "stack": (floats.astype(np.float32), "bfloat4_b", "tile"),
        "half": (floats[0].astype(np.float16), "bfloat4_b", "tile"),
        "vector": (floats[0, 0].astype(np.float32), "bfloat16", "tile"),
        "scalar": (np.array(2.5, np.float32), "bfloat16", "tile"),
        "empty": (np.zeros((0, 4), np.float32), "bfloat4_b", "tile"),
        "bool": (counts > 2, "uint8", "row_major"),
        "int8": (-counts.astype(np.int8), "int8", "row_major"),
        "int16": (-counts.astype(np.int16), "int32", "row_major"),
        "int64": (-counts.astype(np.int64), "int32", "row_major"),
        "uint16": (counts.astype(np.uint16), "uint16", "row_major"),
        "uint64": (counts.astype(np.uint64) + 2**31, "uint32", "row_major"),
    }
    source = write_checkpoint(tmp_path / "m", {name: case[0] for name, case in cases.items()})
    out = tmp_path / "out"
    summary = tilewright("convert", source, "-o", out, "--dtype", "bf4", "--rounding", rounding)
    assert "no existing model looks for" in summary.stdout
    assert other_files(out) == [MANIFEST]
    assert len(contents(out)) == len(cases)
    for name, (values, dtype, layout) in cases.items():
        spec = {"dtype": dtype, "layout": layout}
        if name == "half" and rounding == "host":
            values = values.astype(ml_dtypes.bfloat16)
        expected = model.pack(values, spec, rounding if layout == "tile" else "host")
        assert packed(out / file_name(name, dtype, layout)) == expected.tobytes(), name


def test_via_bfloat16_rounds_twice(tilewright, write_checkpoint, tmp_path):
    values = np.random.default_rng(0).standard_normal((64, 64)).astype(np.float16)
    source = write_checkpoint(tmp_path / "m", {"w": values})
    tilewright("convert", source, "-o", tmp_path, "--dtype", "bfloat8_b", "--via-bfloat16")
    expected = model.pack(values.astype(ml_dtypes.bfloat16), {"dtype": "bfloat8_b"})
    assert packed(tmp_path / file_name("w", "bfloat8_b")) == expected.tobytes()


@pytest.mark.parametrize("value", [np.int64(2**31), np.int64(-(2**31) - 1), np.uint64(2**32)])
def test_an_integer_that_does_not_fit_is_refused(tilewright, write_checkpoint, tmp_path, value):
    source = write_checkpoint(tmp_path / "m", {"ids": np.full(3, value)})
    assert "tensor ids" in tilewright.refuses("convert", source, "-o", tmp_path / "out")
    assert list((tmp_path / "out").iterdir()) == []


def test_names_stay_inside_the_folder_and_stay_text(tilewright, write_checkpoint, tmp_path, cache):
    stems = {"../up": "..%2Fup", "/root": "%2Froot", "a\\b": "a%5Cb", "\x1b[2J": "%1B[2J", "": ""}
    stems |= {'é "q"': 'é "q"', "..": ".."}
    source = write_checkpoint(tmp_path / "m", dict.fromkeys(stems, np.ones(2, np.float32)))
    assert "\x1b" not in tilewright("convert", source, "-o", cache, "--dry-run").stdout
    assert not cache.parent.exists()
    tilewright("convert", source, "-o", cache)
    assert set(contents(cache)) == {file_name(stem) for stem in stems.values()}
    assert list(cache.parent.iterdir()) == [cache]
    tilewright("verify", cache, "--against", source)


@pytest.mark.parametrize(
    ("names", "message"),
    [(["a/b", "a%2Fb"], "would both be written"), (["ok", "x" * 250], "limit of 255 bytes")],
)
def test_bad_names_are_refused_at_once(tilewright, write_checkpoint, tmp_path, names, message):
    source = write_checkpoint(tmp_path / "m", dict.fromkeys(names, np.ones(2, np.float32)))
    assert message in tilewright.refuses("convert", source, "-o", tmp_path / "out")
    assert not (tmp_path / "out").exists()


def test_a_dry_run_gives_the_true_sizes(tilewright, source, cache):
    planned = tilewright.json("convert", source, "-o", cache, "--dry-run")["files"]
    tilewright("convert", source, "-o", cache)
    sizes = {name: len(content) for name, content in contents(cache).items()}
    assert {file["name"]: file["bytes"] for file in planned} == sizes


def test_a_second_run_touches_nothing(tilewright, source, cache):
    def stamps():
        return {path: (path.stat().st_ino, path.stat().st_mtime_ns) for path in cache.iterdir()}

    assert set(states(tilewright.json("convert", source, "-o", cache)).values()) == {"new"}
    before = stamps()
    assert set(states(tilewright.json("convert", source, "-o", cache)).values()) == {"current"}
    assert stamps() == before


def test_a_second_run_redoes_what_is_wrong(tilewright, source, cache, tmp_path):
    tilewright("convert", source, "-o", cache)
    part = source / "model-00002-of-00002.safetensors"
    times = part.stat()
    flip(part, -1)
    os.utime(part, ns=(times.st_atime_ns, times.st_mtime_ns))
    (cache / file_name("w0")).unlink()
    flip(cache / file_name("w1"), -1)
    os.truncate(cache / file_name("w2"), 100)
    bad = {"w0": "missing", "w1": "damaged", "w2": "damaged"}
    assert problems(tilewright, cache) == bad
    assert problems(tilewright, cache, "--against", source) == bad | {"w5": "stale"}

    found = states(tilewright.json("convert", source, "-o", cache))
    assert found == bad | {"w0": "new", "w3": "current", "w4": "current", "w5": "stale"}
    tilewright("convert", source, "-o", tmp_path / "fresh")
    assert contents(cache) == contents(tmp_path / "fresh")
    assert (cache / MANIFEST).read_text() == (tmp_path / "fresh" / MANIFEST).read_text()


def test_foreign_files_are_adopted_or_left_alone(tilewright, source, cache, tmp_path):
    tilewright("convert", source, "-o", cache)
    right = contents(cache)
    (cache / MANIFEST).unlink()
    flip(cache / file_name("w1"), -1)
    (cache / file_name("w2")).write_text("mine")
    (tmp_path / "outside").write_text("precious")
    (cache / file_name("w3")).unlink()
    (cache / file_name("w3")).symlink_to(tmp_path / "outside")
    (cache / "notes.txt").write_text("mine too")
    before = contents(cache)
    for _ in range(2):
        message = tilewright.refuses("convert", source, "-o", cache)
        assert all(part in message for part in (file_name("w1"), file_name("w3"), "--force"))
        assert contents(cache) == before
    assert set(problems(tilewright, cache)) == {"w1", "w2", "w3"}

    found = states(tilewright.json("convert", source, "-o", cache, "--force"))
    assert [found[name] for name in ("w0", "w1", "w3")] == ["current", "overwritten", "overwritten"]
    assert contents(cache) == right
    assert other_files(cache) == ["notes.txt", MANIFEST]
    assert (tmp_path / "outside").read_text() == "precious"


def test_two_dtypes_share_a_folder(tilewright, source, cache):
    for dtype in ("bfloat8_b", "bfloat4_b"):
        tilewright("convert", source, "-o", cache, "--dtype", dtype)
    assert tilewright.json("verify", cache, "--against", source)["file_count"] == 12
    for path in cache.glob("*BFLOAT8_B*"):
        path.unlink()
    assert set(problems(tilewright, cache).values()) == {"missing"}
    tilewright("convert", source, "-o", cache, "--dtype", "bfloat4_b")
    assert tilewright.json("verify", cache, "--against", source)["file_count"] == 6


def test_xxhsum_agrees_with_the_manifest(tilewright, write_checkpoint, tmp_path, cache):
    if not shutil.which("xxhsum"):
        pytest.skip("needs xxhsum")
    source = write_checkpoint(tmp_path / "m", matrices(2) | {"big": np.ones((2048, 2048), "f4")})
    tilewright("convert", source, "-o", cache, "--threads", 3)
    lines = [json.loads(line) for line in (cache / MANIFEST).read_text().splitlines()]
    sums = [f"XXH3 ({line['file']}) = {line['xxh3']}\n" for line in lines if "file" in line]
    assert len(sums) == 3
    subprocess.run(["xxhsum", "-c"], input="".join(sums), text=True, cwd=cache, check=True)


def test_parts_are_balanced_and_any_number_finishes(tilewright, source, cache):
    flags = ["convert", source, "-o", cache, "--part"]
    shares = [tilewright.json(*flags, f"{k}/3", "--dry-run") for k in range(3)]
    assert sorted(name for share in shares for name in states(share)) == sorted(matrices())
    assert len({share["bytes"] for share in shares}) == 1

    tilewright(*flags, "0/3")
    tilewright(*flags, "2/3")
    assert tilewright.json("verify", cache, status=1)["complete"] is False
    assert problems(tilewright, cache) == dict.fromkeys(states(shares[1]), "missing")
    assert sum(tilewright.json(*flags, f"{k}/8")["written"] for k in range(1, 9)) == 2
    assert tilewright.json("verify", cache)["complete"] is True
    assert other_files(cache) == [MANIFEST]


def test_a_half_updated_cache_is_incomplete(tilewright, write_checkpoint, source, cache):
    tilewright("convert", source, "-o", cache)
    write_checkpoint(source, matrices(seed=1), files=2)
    done = states(tilewright.json("convert", source, "-o", cache, "--part", "0/2"))
    assert problems(tilewright, cache) == dict.fromkeys(set(matrices()) - set(done), "stale")
    tilewright("convert", source, "-o", cache, "--part", "1/2")
    tilewright("verify", cache, "--against", source)


def test_four_ranks_under_open_mpi(tilewright, source, cache, tmp_path):
    if not shutil.which("mpirun"):
        pytest.skip("needs mpirun")
    mpirun = ["mpirun", "--allow-run-as-root", "--oversubscribe", "-n", "4"]
    command = tilewright.line("convert", source, "-o", cache, "--part", "auto", "--json")
    done = subprocess.run(mpirun + command, capture_output=True, text=True, check=True)
    reports = [json.loads(line) for line in done.stdout.splitlines()]
    assert sorted(report["part"] for report in reports) == [0, 1, 2, 3]
    assert sum(report["written"] for report in reports) == 6
    tilewright("convert", source, "-o", tmp_path / "one")
    assert contents(cache) == contents(tmp_path / "one")
    tilewright("verify", cache)


def test_part_auto_reads_slurm(tilewright, source, cache):
    slurm = {"SLURM_PROCID": "2", "SLURM_NTASKS": "5"}
    report = tilewright.json("convert", source, "-o", cache, "--part", "auto", env=slurm)
    assert (report["part"], report["part_count"]) == (2, 5)


@pytest.mark.parametrize(
    "flags",
    [
        *[("--part", part) for part in ("5/4", "1", "-1/2", "0/0", "a/b", "auto")],
        *[("--mesh", mesh) for mesh in ("8", "0x2", "1x2x3")],
        ("--dtype", "bfloat9"),
        ("--chip", "grayskull"),
        ("--set", "preset"),
    ],
)
def test_malformed_flags(tilewright, source, cache, flags):
    assert flags[0] in tilewright("convert", source, "-o", cache, *flags, status=2).stderr


def test_device_rounding_of_a_pair_that_cards_lack(tilewright, write_checkpoint, tmp_path, cache):
    source = write_checkpoint(tmp_path / "m", {"w": np.ones((2, 2), np.float64)})
    assert "float64" in tilewright.refuses("convert", source, "-o", cache, "--rounding", "device")
    assert not cache.exists()


def test_many_tensors(tilewright, write_checkpoint, tmp_path, cache):
    tensors = {f"t{i}": np.array([i], np.int32) for i in range(3000)}
    source = write_checkpoint(tmp_path / "m", tensors)
    assert tilewright.json("convert", source, "-o", cache)["written"] == 3000
    assert packed(cache / file_name("t2999", "int32", "row_major")) == tensors["t2999"].tobytes()
    assert tilewright.json("verify", cache)["unrecorded"] == []
