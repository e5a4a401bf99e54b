"""convert into a folder that holds another model, or what a power cut left."""

import json
import os
import shutil
from pathlib import Path

import pytest
from caches import MANIFEST, contents, file_name, matrices, problems, states, write_recipe

RELEASED = Path(__file__).parents[1] / "releases/0.1.0"


@pytest.fixture
def first(write_checkpoint, tmp_path):
    return write_checkpoint(tmp_path / "first", matrices(3))


@pytest.fixture
def cache(tmp_path):
    return tmp_path / "cache"


def test_a_smaller_model_leaves_a_mixture(tilewright, write_checkpoint, tmp_path, first, cache):
    second = write_checkpoint(tmp_path / "second", matrices(2, seed=1))
    assert "warning" not in tilewright("convert", first, "-o", cache).stderr
    assert "may replace 2 files" in tilewright("convert", second, "-o", cache, "--dry-run").stderr
    warning = tilewright("convert", second, "-o", cache, "-q").stderr
    for part in ("replaced 2 files", "was first", "is now second", "1 file left", "mixture"):
        assert part in warning
    assert problems(tilewright, cache) == {"w2": "stale"}
    assert "mixture" in tilewright.refuses("convert", first, "-o", tmp_path / "x", "--like", cache)

    # A third model does not hide it, and the first one again ends it.
    tilewright("convert", write_checkpoint(tmp_path / "third", matrices(2, seed=2)), "-o", cache)
    assert problems(tilewright, cache) == {"w2": "stale"}
    assert "mixture" not in tilewright("convert", first, "-o", cache).stderr
    tilewright("convert", first, "-o", tmp_path / "fresh")
    assert (cache / MANIFEST).read_text() == (tmp_path / "fresh" / MANIFEST).read_text()


def test_another_mesh_leaves_a_mixture(tilewright, tmp_path, first, cache):
    split = {"match": "w0", "mapper": {"dim": 0}}
    recipe = write_recipe(tmp_path, split, {"match": "w1", "name": "w1_{devices}"})
    tilewright("convert", first, "-o", cache, "--recipe", recipe, "--mesh", "1x2")
    warning = tilewright("convert", first, "-o", cache, "--recipe", recipe).stderr
    assert "the mesh was 1x2 and is now 1x1" in warning
    assert problems(tilewright, cache) == {"w1_2": "stale"}
    (cache / file_name("w1_2")).unlink()
    tilewright("convert", first, "-o", cache, "--recipe", recipe)
    tilewright("verify", cache, "--against", first)


def test_a_models_other_dtype_is_left_behind(tilewright, write_checkpoint, tmp_path, first, cache):
    second = write_checkpoint(tmp_path / "second", matrices(3, seed=1))
    for dtype in ("bfloat16", "bfloat8_b"):
        assert "warning" not in tilewright("convert", first, "-o", cache, "--dtype", dtype).stderr
    tilewright("convert", second, "-o", cache)
    report = tilewright.json("verify", cache, status=1)
    assert {problem["name"] for problem in report["problems"]} == {
        file_name(name, "bfloat8_b") for name in matrices(3)
    }
    tilewright("convert", second, "-o", cache, "--dtype", "bfloat8_b")
    tilewright("verify", cache, "--against", second)


def test_what_is_no_mixture(tilewright, write_checkpoint, tmp_path, first, cache):
    apart = {f"other.{name}": values for name, values in matrices(2, seed=1).items()}
    tilewright("convert", first, "-o", cache, "--dtype", "bfloat8_b")
    tilewright("convert", first, "-o", cache, "--dtype", "bfloat4_b")
    quiet = tilewright("convert", write_checkpoint(tmp_path / "apart", apart), "-o", cache, "-q")
    assert quiet.stderr == ""
    flags = ["--dtype", "bfloat8_b", "--rounding", "device"]
    assert "--rounding was host" in tilewright("convert", first, "-o", cache, *flags).stderr
    tilewright("verify", cache)


def zero(path, begin, end):
    content = bytearray(path.read_bytes())
    content[begin:end] = bytes(len(content[begin:end]))
    path.write_bytes(content)


def test_remnants_need_no_force(tilewright, write_checkpoint, tmp_path, cache):
    source = write_checkpoint(tmp_path / "m", matrices(8))
    tilewright("convert", source, "-o", cache)
    right = contents(cache)
    paths = [cache / file_name(f"w{i}") for i in range(8)]
    os.truncate(cache / MANIFEST, 0)
    os.truncate(paths[0], 0)
    os.truncate(paths[1], 4096)
    zero(paths[2], len(right[paths[2].name]) // 2, None)
    zero(paths[3], 0, 8192)
    zero(paths[4], 4096, 8192)
    # A pruned weight, and other values with a hole in them, are somebody else's.
    zero(paths[5], 5000, 5064)
    zero(paths[6], 4096, 8192)
    paths[6].write_bytes(paths[6].read_bytes()[:-2] + b"\x12\x34")
    before = contents(cache)
    assert "left 2 files" in tilewright.refuses("convert", source, "-o", cache)
    assert contents(cache) == right | {path.name: before[path.name] for path in paths[5:7]}


def released_command(cache):
    lines = map(json.loads, (RELEASED / "cache" / MANIFEST).read_text().splitlines())
    request = next(line["request"] for line in lines if "request" in line)
    mesh = "{mesh_rows}x{mesh_columns}".format(**request)
    flags = ["--dtype", request["dtype"]] if request["dtype"] else []
    return ["-o", cache, "--recipe", RELEASED / "recipe.json", "--mesh", mesh, *flags]


def test_a_cut_cache_of_the_first_release(tilewright, cache):
    shutil.copytree(RELEASED / "cache", cache)
    for path in cache.iterdir():
        os.truncate(path, 0)
    report = tilewright.json("convert", RELEASED / "model", *released_command(cache))
    assert set(states(report).values()) == {"damaged"}
    tilewright("verify", cache, "--against", RELEASED / "model")


def test_the_first_releases_cache_is_brought_up_to_date(tilewright, tmp_path, cache):
    shutil.copytree(RELEASED / "cache", cache)
    like = ["convert", RELEASED / "model", "-o", tmp_path / "like", "--like", cache]
    assert "0.1.0" in tilewright.refuses(*like)
    tilewright("convert", RELEASED / "model", *released_command(cache))
    tilewright("verify", cache, "--against", RELEASED / "model")
    tilewright(*like)
    assert contents(tmp_path / "like") == contents(cache)
