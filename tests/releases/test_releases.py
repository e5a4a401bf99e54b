"""Whatever a release wrote, every later one reads. record.py made the folders beside this file."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest

HERE = Path(__file__).parent
RELEASES = sorted(HERE.glob("[0-9]*"))
TENSORS = sorted(HERE.glob("*/tensors/*.tensorbin"))


def contains(new, old):
    """Later releases may add keys."""
    if isinstance(old, dict):
        return all(key in new and contains(new[key], value) for key, value in old.items())
    return new == old


@pytest.mark.parametrize("path", TENSORS, ids=lambda path: str(path.relative_to(HERE)))
def test_tensor(tilewright, path, tmp_path):
    described = tilewright.json("inspect", path.name, cwd=path.parent)
    assert contains(described, json.loads(path.with_suffix(".json").read_text()))
    tilewright("unpack", path, "-o", tmp_path / "values.npy")
    assert np.array_equal(np.load(tmp_path / "values.npy"), np.load(path.parents[1] / "values.npy"))


@pytest.mark.parametrize("release", RELEASES, ids=lambda path: path.name)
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
