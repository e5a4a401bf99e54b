"""Manifests as a power cut, or conversions that run at once, leave them."""

import json

import numpy as np
import pytest
from caches import MANIFEST, contents, file_name, matrices, problems, states

BFLOAT8 = ["--dtype", "bfloat8_b"]


@pytest.fixture
def halves(write_checkpoint, tmp_path):
    tensors = {name: value.astype(np.float16) * 1.001 for name, value in matrices(3).items()}
    return write_checkpoint(tmp_path / "halves", tensors)


@pytest.mark.parametrize("part", [MANIFEST, "tilewright-manifest.0123456789abcdef.jsonl"])
def test_a_cut_cache_with_the_first_releases_rounding(tilewright, halves, tmp_path, part):
    cache, fresh = tmp_path / "cache", tmp_path / "fresh"
    tilewright("convert", halves, "-o", cache, *BFLOAT8, "--round-once")
    tilewright("convert", halves, "-o", fresh, *BFLOAT8)
    assert not set(contents(cache).values()) & set(contents(fresh).values())
    (cache / MANIFEST).unlink()
    (cache / part).touch()
    with open(cache / file_name("w2", "bfloat8_b"), "r+b") as file:
        file.seek(4096)
        file.write(bytes(8192))
    report = tilewright.json("convert", halves, "-o", cache, *BFLOAT8)
    assert set(states(report).values()) == {"damaged"}
    assert contents(cache) == contents(fresh)


def test_whole_files_with_another_rounding_are_left_alone(tilewright, halves, tmp_path):
    cache = tmp_path / "cache"
    tilewright("convert", halves, "-o", cache, *BFLOAT8, "--round-once")
    (cache / MANIFEST).unlink()
    before = contents(cache)
    for _ in range(2):
        assert "--force" in tilewright.refuses("convert", halves, "-o", cache, *BFLOAT8)
    assert contents(cache) == before


@pytest.mark.parametrize(("second_norm", "bad"), [(1, {}), (2, {"norm": "stale"})])
def test_two_conversions_at_once(tilewright, write_checkpoint, tmp_path, second_norm, bad):
    """Neither saw the other's lines, so the manifest has each one's expectation and record."""
    cache = tmp_path / "cache"
    cache.mkdir()
    for i, (dtype, norm) in enumerate([("bfloat16", 1), ("bfloat8_b", second_norm)]):
        tensors = matrices(1) | {"norm": np.full(64, norm, np.float32)}
        alone = tmp_path / dtype
        source = write_checkpoint(tmp_path / f"model{i}", tensors)
        tilewright("convert", source, "-o", alone, "--dtype", dtype)
        lines = (alone / MANIFEST).read_text().splitlines()[1:]
        records = [line for line in map(json.loads, lines) if "file" in line]
        for record in records:
            (alone / record["file"]).replace(cache / record["file"])
            lines += [json.dumps({"expected": record["file"], "conversion": record["conversion"]})]
        journal = "\n".join(['{"tilewright_manifest": 2}', *lines, ""])
        (cache / f"tilewright-manifest.{i:016x}.jsonl").write_text(journal)
    if bad:
        assert problems(tilewright, cache) == bad
    else:
        assert tilewright.json("verify", cache)["complete"]
