"""Whatever a release wrote, every later one reads. record.py made the folders beside this file."""

import json
import shutil
from pathlib import Path

import ml_dtypes
import numpy as np
import pytest
from safetensors.numpy import load_file

HERE = Path(__file__).parent
RELEASES = sorted(HERE.glob("[0-9]*"))
TENSORS = sorted(HERE.glob("*/tensors/*.tensorbin"))
MANIFESTS = sorted(HERE.glob("[0-9]*/**/tilewright-manifest.jsonl"))
# 0.1.0 had no subfolders in a cache, no manifest from the drop-in, and no export.
LATER_RELEASES = RELEASES[1:]


def in_releases(path):
    return str(path.relative_to(HERE))


def tensor_files(folder):
    return {str(p.relative_to(folder)): p.read_bytes() for p in folder.rglob("*.tensorbin")}


def contains(new, old):
    """Later releases may add keys."""
    if isinstance(old, dict):
        return all(key in new and contains(new[key], value) for key, value in old.items())
    return new == old


@pytest.mark.parametrize("path", TENSORS, ids=in_releases)
def test_tensor(tilewright, path, tmp_path):
    described = tilewright.json("inspect", path.name, cwd=path.parent)
    assert contains(described, json.loads(path.with_suffix(".json").read_text()))
    tilewright("unpack", path, "-o", tmp_path / "values.npy")
    assert np.array_equal(np.load(tmp_path / "values.npy"), np.load(path.parents[1] / "values.npy"))


@pytest.mark.parametrize("release", RELEASES, ids=in_releases)
def test_manifest_and_recipe(tilewright, release, tmp_path):
    shutil.copytree(release, tmp_path, dirs_exist_ok=True)
    tilewright("verify", "cache", "--against", "model", cwd=tmp_path)

    # Only a manifest that was understood can notice this, or allow the file to be replaced.
    damaged = min(tmp_path.glob("cache/*.tensorbin"))
    content = damaged.read_bytes()
    damaged.write_bytes(content[:-1] + bytes([content[-1] ^ 1]))
    assert damaged.name in tilewright("verify", "cache", cwd=tmp_path, status=1).stdout

    recipe = ["--recipe", "recipe.json", "--mesh", "1x2"]
    tilewright("convert", "model", "-o", "cache", *recipe, cwd=tmp_path)
    assert damaged.read_bytes() == content


@pytest.mark.parametrize("manifest", MANIFESTS, ids=in_releases)
def test_a_manifest_vouches_for_every_file(tilewright, manifest, tmp_path):
    cache = shutil.copytree(manifest.parent, tmp_path / "cache")
    files = tensor_files(cache)
    report = tilewright.json("verify", cache)
    assert (report["file_count"], report["complete"]) == (len(files), True)
    assert report["unrecorded"] == report["warnings"] == []

    for name, content in files.items():
        (cache / name).write_bytes(content[:-1] + bytes([content[-1] ^ 1]))
    problems = tilewright.json("verify", cache, status=1)["problems"]
    assert {p["name"]: p["state"] for p in problems} == dict.fromkeys(files, "damaged")


@pytest.mark.parametrize("release", LATER_RELEASES, ids=in_releases)
def test_a_nested_cache_and_its_recipe(tilewright, release, tmp_path):
    shutil.copytree(release, tmp_path, dirs_exist_ok=True)
    stored = tensor_files(release / "nested")
    report = tilewright.json("verify", "nested", "--against", "model", cwd=tmp_path)
    assert report["compared"] == len(stored) == 5

    convert = ["convert", "model", "--recipe", "nested-recipe.json", "--mesh-device", "N300"]
    report = tilewright.json(*convert, "--cache-root", "nested", cwd=tmp_path)
    assert {file["state"] for file in report["files"]} == {"current"}
    assert report["environment"]["LAYERS"] == "2"
    tilewright(*convert, "--cache-root", "again", cwd=tmp_path)
    tilewright("convert", "model", "-o", "like", "--like", "nested", cwd=tmp_path)
    assert tensor_files(tmp_path / "again") == tensor_files(tmp_path / "like") == stored

    weights = load_file(release / "model/model.safetensors")
    assert weights["layers.0.up"].dtype == ml_dtypes.bfloat16
    joined = np.concatenate([weights[f"layers.{i}.up"] for i in (0, 0, 1)]).astype(np.float32)
    file = "nested/N300/tensor_cache/joined/all.tensorbin"
    tilewright("unpack", file, "-o", "all.npy", cwd=tmp_path)
    assert np.array_equal(np.load(tmp_path / "all.npy"), (joined + 1) * 0.5 / 4)


@pytest.mark.parametrize("release", LATER_RELEASES, ids=in_releases)
def test_a_cache_that_the_drop_in_recorded(tilewright, release, tmp_path):
    cache, model = release / "drop-in", release / "model"
    stored = tensor_files(cache)
    untraced = sorted(name for name in stored if "replayed" in name or "kv_cache" in name)
    report = tilewright.json("verify", cache, "--against", model)
    assert (report["compared"], sorted(report["not_compared"])) == (3, untraced)

    report = tilewright.json("convert", model, "-o", tmp_path / "like", "--like", cache)
    assert sorted(report["left_to_model"]) == untraced
    assert tensor_files(tmp_path / "like") == {n: stored[n] for n in stored.keys() - untraced}


@pytest.mark.parametrize("release", LATER_RELEASES, ids=in_releases)
def test_an_export_is_known_for_our_own(tilewright, release, tmp_path):
    folder = shutil.copytree(release / "exported", tmp_path / "exported")
    export = ["export", release / "model", "-o", folder]
    assert {file["state"] for file in tilewright.json(*export)["files"]} == {"current"}

    # Without --force, only a file whose header names this export may be replaced.
    shard = folder / "model.safetensors"
    content = shard.read_bytes()
    shard.write_bytes(content[:-1] + bytes([content[-1] ^ 1]))
    tilewright(*export)
    assert shard.read_bytes() == content
