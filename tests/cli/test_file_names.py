"""The names that a recipe may give its files."""

import numpy as np
import pytest
from caches import file_name, write_recipe


@pytest.fixture
def plan(tilewright, write_checkpoint, tmp_path):
    def arguments(tensor, **naming):
        source = write_checkpoint(tmp_path / "m", {tensor: np.ones(2, np.float32)})
        recipe = write_recipe(tmp_path, {"match": "{x*}"} | naming)
        return "convert", source, "-o", tmp_path / "out", "--recipe", recipe

    return arguments


@pytest.mark.parametrize(
    ("tensor", "naming", "name"),
    [
        ("w", {"name": "a/{4 / 2}/{x}"}, file_name("a/2/w")),
        ("w", {"name": [{"when": "devices == 1", "use": "one/{x}"}]}, file_name("one/w")),
        ("w", {"file": "a b/.../{x}_device_0.tensorbin"}, "a b/.../w_device_0.tensorbin"),
        ("../../w", {"name": "a/{x}"}, file_name("a/..%2F..%2Fw")),
        ("/w\n", {"file": "{x}.tensorbin"}, "%2Fw%0A.tensorbin"),
    ],
)
def test_subfolders_and_whole_names(tilewright, plan, tensor, naming, name):
    [file] = tilewright.json(*plan(tensor, **naming), "--dry-run")["files"]
    assert file["name"] == name


@pytest.mark.parametrize(
    ("tensor", "naming", "message"),
    [
        *[("w", {"name": n}, "cannot name a file") for n in ("/x", "a/../../x", "./x", "a//x")],
        ("..", {"name": "{x}/w"}, "cannot name a file"),
        (".", {"file": "{x}{x}/w.tensorbin"}, "cannot name a file"),
        ("w", {"file": "tilewright-manifest.jsonl"}, "for its own files"),
        ("w", {"file": "w.bin"}, "must end in .tensorbin"),
        ("w", {"name": "a/" * 17}, "limit of 16 subfolders"),
        ("w", {"name": "tilewright-manifest.jsonl/w"}, "for its own files"),
        ("w", {"name": "w.tensorbin/w"}, "a folder's name cannot"),
        ("w", {"name": "a" * 256 + "/w"}, "limit of 255 bytes"),
        ("w", {"name": "a/" * 512}, "limit of 1023 bytes"),
        ("w", {"name": "w", "file": "w.tensorbin"}, "give either"),
    ],
)
def test_bad_names_are_refused_at_once(tilewright, plan, tmp_path, tensor, naming, message):
    assert message in tilewright.refuses(*plan(tensor, **naming))
    assert not (tmp_path / "out").exists()
