"""The commands that judge a cache or a checkpoint."""

import json
import os
import shutil

import numpy as np
import pytest
from caches import MANIFEST, contents, file_name, flip, matrices, problems, states, write_recipe

import model


@pytest.fixture
def source(write_checkpoint, tmp_path):
    return write_checkpoint(tmp_path / "m", matrices(3))


@pytest.fixture
def cache(tilewright, source, tmp_path):
    tilewright("convert", source, "-o", tmp_path / "cache")
    return tmp_path / "cache"


def test_a_flipped_bit_in_any_byte_is_named(tilewright, write_checkpoint, tmp_path):
    tensors = {f"t{i}": np.arange(4, dtype=np.int32) for i in range(600)}
    source = write_checkpoint(tmp_path / "m", tensors)
    cache = tmp_path / "cache"
    size = tilewright.json("convert", source, "-o", cache)["files"][0]["bytes"]
    right = contents(cache)
    assert size < len(tensors)
    for position in range(size):
        flip(cache / file_name(f"t{position}", "int32", "row_major"), position, position % 8)
    assert problems(tilewright, cache) == {f"t{i}": "damaged" for i in range(size)}
    assert tilewright.json("convert", source, "-o", cache)["written"] == size
    assert contents(cache) == right


def test_cut_grown_and_swapped_files_are_named(tilewright, write_checkpoint, tmp_path):
    tensors = {name: np.full((32, 32), i + 1, np.float32) for i, name in enumerate("abcde")}
    tilewright("convert", write_checkpoint(tmp_path / "m", tensors), "-o", tmp_path)
    a, b, c, d = (tmp_path / file_name(name) for name in "abcd")
    first = a.read_bytes()
    a.write_bytes(b.read_bytes())
    b.write_bytes(first)
    os.truncate(c, c.stat().st_size - 1)
    os.truncate(d, d.stat().st_size + 1)
    assert problems(tilewright, tmp_path) == dict.fromkeys("abcd", "damaged")


def test_against_another_checkpoint(tilewright, write_checkpoint, cache, tmp_path):
    tensors = matrices(4)
    del tensors["w0"]
    other = write_checkpoint(tmp_path / "other", tensors, files=2)
    assert problems(tilewright, cache, "--against", other) == {"w0": "stale", "w3": "missing"}


def test_a_cache_with_no_manifest(tilewright, write_checkpoint, tmp_path):
    noise = np.random.default_rng(0).integers(0, 2**32, (64, 64), np.uint32).view(np.float32)
    zeros = np.zeros((64, 64), np.float32)
    mask = np.triu(np.full((64, 64), -np.inf, np.float32), 1)
    tensors = matrices(2) | {"noise": noise, "zeros": zeros, "kvcache_0": zeros, "mask": mask}
    source = write_checkpoint(tmp_path / "m", tensors)
    tilewright("convert", source, "-o", tmp_path)
    (tmp_path / MANIFEST).unlink()
    os.truncate(tmp_path / file_name("w1"), 5000)
    shutil.copy(tmp_path / file_name("w0"), tmp_path / file_name("liar", "bfloat8_b"))
    bad = {"noise": "suspect", "zeros": "suspect", "w1": "damaged", "liar": "damaged"}
    assert problems(tilewright, tmp_path) == bad
    assert problems(tilewright, tmp_path, "--against", source)["w0"] == "unchecked"


def test_an_empty_folder_is_no_cache(tilewright, tmp_path):
    assert "no .tensorbin files" in tilewright.refuses("verify", tmp_path)


def test_a_damaged_manifest_is_reported_and_mended(tilewright, source, cache):
    right = (cache / MANIFEST).read_text()
    escape = {"file": "../x.tensorbin", "bytes": 1, "xxh3": "0" * 16, "conversion": "0" * 16}
    (cache / MANIFEST).write_text(json.dumps(escape) + "\n" + right[:-20])
    assert problems(tilewright, cache) == {MANIFEST: "damaged"}
    assert states(tilewright.json("convert", source, "-o", cache))["w2"] == "adopted"
    assert (cache / MANIFEST).read_text() == right


def test_a_damaged_request_is_mended(tilewright, source, cache):
    right = (cache / MANIFEST).read_text()
    (cache / MANIFEST).write_text(right.replace('"match": "*"', '"match": "+"'))
    assert problems(tilewright, cache) == {MANIFEST: "damaged"}
    assert problems(tilewright, cache, "--against", source)["w0"] == "stale"
    assert tilewright.json("convert", source, "-o", cache)["written"] == 0
    assert (cache / MANIFEST).read_text() == right


def test_any_change_to_the_manifest_is_noticed(tilewright, source, cache):
    right = (cache / MANIFEST).read_bytes()
    lines = right.splitlines(keepends=True)
    for count in range(len(lines)):
        (cache / MANIFEST).write_bytes(b"".join(lines[:count]))
        assert problems(tilewright, cache) == {MANIFEST: "damaged"}
    for position in range(0, len(right), 17):
        (cache / MANIFEST).write_bytes(right)
        flip(cache / MANIFEST, position)
        assert problems(tilewright, cache)[MANIFEST] == "damaged"
    tilewright("convert", source, "-o", cache)
    assert (cache / MANIFEST).read_bytes() == right
    (cache / MANIFEST).write_bytes(b"".join(reversed(lines)).replace(b"\n", b"\r\n"))
    tilewright("verify", cache, "--against", source)


def test_a_file_that_the_checkpoint_dropped(tilewright, write_checkpoint, cache, tmp_path):
    smaller = write_checkpoint(tmp_path / "smaller", matrices(2))
    notes = tilewright.json("convert", smaller, "-o", cache)["notes"]
    assert "also holds 1 file from other conversions" in notes[0]
    advice = tilewright("verify", cache, "--against", smaller, status=1).stdout
    assert "delete it" in advice
    assert "run convert again" not in advice
    (cache / file_name("w2")).unlink()
    assert "also holds" not in str(tilewright.json("convert", smaller, "-o", cache)["notes"])
    tilewright("verify", cache, "--against", smaller)


def test_a_stray_file_is_named(tilewright, cache):
    shutil.copy(cache / file_name("w0"), cache / file_name("stray"))
    assert file_name("stray") in tilewright("verify", cache).stdout


def test_an_overflow_is_the_worst_error(tilewright, write_checkpoint, tmp_path):
    source = write_checkpoint(tmp_path / "m", matrices(1) | {"z": np.array([[1e300, 1]])})
    worst = tilewright("accuracy", source, "--dtype", "bfloat8_b").stdout.splitlines()[1].split()
    assert (worst[0], worst[-1]) == ("inf%", "z")


def test_a_newer_manifest_is_left_alone(tilewright, source, cache):
    (cache / MANIFEST).write_text('{"tilewright_manifest": 3}\n')
    assert "version 3" in tilewright.refuses("verify", cache)
    assert "version 3" in tilewright.refuses("convert", source, "-o", cache)
    assert (cache / MANIFEST).read_text() == '{"tilewright_manifest": 3}\n'


def test_diff_ignores_layout_dtype_and_mesh(tilewright, source, cache, tmp_path):
    steps = [{"reshape": [1, 1, "size(0)", -1]}]
    rule = {"match": "*", "dtype": "float32", "layout": "row_major", "steps": steps}
    recipe = write_recipe(tmp_path, rule | {"mapper": {"dims": [2, 3]}})
    other = tmp_path / "other"
    tilewright("convert", source, "-o", other, "--recipe", recipe, "--mesh", "2x3")
    assert tilewright("diff", cache, other).stdout == "3 of 3 tensors agree\n"
    assert tilewright("diff", source, other).stdout == "3 of 3 tensors agree\n"
    assert tilewright("diff", cache / file_name("w1"), other).stdout == "1 of 1 tensor agrees\n"

    assert "No such file" in tilewright.refuses("diff", cache, tmp_path / "gone.tensorbin")

    (cache / file_name("w0")).rename(cache / file_name("w9"))
    shutil.copy(cache / file_name("w2"), cache / file_name("w1"))
    os.truncate(cache / file_name("w2"), 999)
    # The meshes differ, so the manifests pair the files, and know nothing of w9.
    found = [t["state"] for t in tilewright.json("diff", cache, other, status=1)["tensors"]]
    assert found == ["only_in_b", "unreadable", "unreadable"]
    (cache / MANIFEST).unlink()
    found = [t["state"] for t in tilewright.json("diff", cache, other, status=1)["tensors"]]
    assert found == ["only_in_b", "other_shape", "unreadable", "only_in_a"]


def test_diff_finds_the_first_difference(tilewright, tmp_path):
    a = np.ones((600, 1100), np.float32)
    a[0, 0] = np.nan
    b = a.copy()
    b[5, 3], b[2, 1050], b[599, 0] = 1.25, 1.5, 0.75
    np.save(tmp_path / "a.npy", a)
    np.save(tmp_path / "b.npy", b)
    tilewright("pack", tmp_path / "a.npy", "--spec", {}, "-o", tmp_path / "a.tensorbin")
    command = ["diff", tmp_path / "a.tensorbin", tmp_path / "b.npy"]
    [found] = tilewright.json(*command, status=1)["tensors"]
    assert (found["differing"], found["largest_error"]) == (3, 0.5)
    assert found["first_difference"] == {"index": [2, 1050], "a": 1, "b": 1.5}
    assert tilewright.json(*command, "--atol", 0.25, status=1)["tensors"][0]["differing"] == 1
    tilewright(*command, "--rtol", 0.34)


@pytest.mark.parametrize("rounding", ["host", "device"])
def test_accuracy_equals_the_model(tilewright, write_checkpoint, tmp_path, rounding):
    rng = np.random.default_rng(0)
    tensors = {
        "wide": rng.standard_normal((1100, 40), np.float32) + 0.5,
        "stack": rng.standard_t(2, (3, 20, 50)).astype(np.float32),
        "vector": np.ones(5, np.float32),
    }
    source = write_checkpoint(tmp_path / "m", tensors)
    rule = {"match": "*", "steps": [{"transpose": [-2, -1], "when": "rank() > 1"}]}
    flags = ["--recipe", write_recipe(tmp_path, rule), "--rounding", rounding]
    rows = tilewright.json("accuracy", source, *flags, "--dtype", "bf16,bf8, bf4")["tensors"]
    assert len(rows) == 6
    assert rows == sorted(rows, key=lambda row: -row["relative_rms_error"])
    for row in rows:
        values = tensors[row["name"]].swapaxes(-2, -1)
        spec = {"shape": values.shape, "dtype": row["dtype"]}
        data = model.pack(values, spec, rounding)
        kept, exact = model.unpack(data, spec).astype(float).ravel(), values.astype(float).ravel()
        expected = {
            "relative_rms_error": np.linalg.norm(kept - exact) / np.linalg.norm(exact),
            "zeroed_share": np.mean(kept == 0),
            "largest_error": np.abs(kept - exact).max(),
            "pcc": np.corrcoef(kept, exact)[0, 1],
            "bytes": data.size,
        }
        assert {key: row[key] for key in expected} == pytest.approx(expected, rel=1e-9)
