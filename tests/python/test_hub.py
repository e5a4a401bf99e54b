"""Which files Python fetches for a Hub id. A folder stands in for the Hub."""

import fnmatch
import json
import shutil
import sys
from types import SimpleNamespace

import numpy as np
import pytest

import tilewright as tw

TENSORS = {name: np.ones((2, 32), np.float32) for name in "ab"}


@pytest.fixture
def hub(tmp_path, monkeypatch):
    """`repository` holds the model org/tiny, and `downloaded()` names what was taken from it."""
    repository, root = tmp_path / "repository", tmp_path / "hub/models--org--tiny"
    snapshot = root / "snapshots/abc"

    def files(folder):
        return {str(path.relative_to(folder)) for path in folder.rglob("*") if path.is_file()}

    def snapshot_download(repo_id, revision=None, allow_patterns=(), ignore_patterns=None):
        if repo_id != "org/tiny":
            raise OSError("404 Client Error")
        (root / "refs").mkdir(parents=True, exist_ok=True)
        (root / "refs/main").write_text("abc")
        for name in files(repository):
            wanted = any(fnmatch.fnmatch(name, pattern) for pattern in allow_patterns)
            if wanted and not any(fnmatch.fnmatch(name, x) for x in ignore_patterns or ()):
                (snapshot / name).parent.mkdir(parents=True, exist_ok=True)
                shutil.copy(repository / name, snapshot / name)
        return str(snapshot)

    module = SimpleNamespace(snapshot_download=snapshot_download)
    monkeypatch.setitem(sys.modules, "huggingface_hub", module)
    monkeypatch.setenv("HF_HUB_CACHE", str(root.parent))
    monkeypatch.chdir(tmp_path)
    return SimpleNamespace(repository=repository, downloaded=lambda: files(snapshot))


@pytest.mark.parametrize("files", [1, 2])
def test_only_one_copy_is_fetched(hub, write_checkpoint, write_safetensors, files):
    write_checkpoint(hub.repository, TENSORS, config={}, files=files)
    needed = {path.name for path in hub.repository.iterdir()}
    for other in (
        "consolidated.safetensors",
        "original/model.safetensors",
        "tokenizer.json",
        "x.bin",
    ):
        write_safetensors(hub.repository / other, TENSORS)
    tw.convert("org/tiny", "cache")
    assert hub.downloaded() == needed
    assert tw.verify("cache", against="org/tiny")
    assert tw.diff("cache", "org/tiny")
    assert tw.accuracy("org/tiny")


def test_weights_of_another_name(hub, write_safetensors):
    for name in "x[1].safetensors", "original/y.safetensors":
        write_safetensors(hub.repository / name, TENSORS)
    assert tw.inspect("org/tiny")["count"] == 2
    assert hub.downloaded() == {"x[1].safetensors"}


def test_weights_that_the_config_names(hub, write_checkpoint, write_safetensors):
    write_checkpoint(hub.repository, TENSORS, config={"transformers_weights": "x[1].safetensors"})
    write_safetensors(hub.repository / "x[1].safetensors", {"a": TENSORS["a"]})
    assert tw.inspect("org/tiny")["count"] == 1
    assert hub.downloaded() == {"config.json", "x[1].safetensors"}


def test_a_stale_index_on_the_hub(hub, write_checkpoint):
    index = write_checkpoint(hub.repository, TENSORS) / "model.safetensors.index.json"
    index.write_text(json.dumps({"weight_map": {"a": "gone.safetensors"}}))
    assert tw.inspect("org/tiny")["count"] == 2


def test_a_path_is_never_fetched(hub, write_checkpoint, tmp_path):
    write_checkpoint(hub.repository, TENSORS)
    with pytest.raises(FileNotFoundError, match="hf download org/tiny"):
        tw.inspect((tmp_path / "org/tiny").relative_to(tmp_path))
    write_checkpoint(tmp_path / "org/tiny", {"local": TENSORS["a"]})
    assert tw.inspect("org/tiny")["count"] == 1
    assert not hub.downloaded()


def test_a_model_that_the_hub_lacks(hub):
    with pytest.raises(FileNotFoundError, match=r"no path org/other.*404"):
        tw.inspect("org/other")


def test_without_huggingface_hub(hub, write_checkpoint, monkeypatch):
    write_checkpoint(hub.repository, TENSORS)
    tw.inspect("org/tiny")
    monkeypatch.setitem(sys.modules, "huggingface_hub", None)
    assert tw.inspect("org/tiny")["count"] == 2
    with pytest.raises(FileNotFoundError, match="hf download org/other"):
        tw.inspect("org/other")


def test_an_export_fetches_what_it_copies(hub, write_checkpoint, tmp_path):
    write_checkpoint(hub.repository, TENSORS, config={})
    copied = {"tokenizer.json", "modeling_tiny.py", "LICENSE", "additional_chat_templates/a.jinja"}
    for name in *copied, "onnx/config.json", "x.bin":
        (hub.repository / name).parent.mkdir(exist_ok=True)
        (hub.repository / name).write_text("{}")
    tw.export("org/tiny", "out")
    assert hub.downloaded() == copied | {"config.json", "model.safetensors"}
    assert all((tmp_path / "out" / name).exists() for name in copied)


def test_a_mistake_in_the_arguments_is_found_before_the_download(hub, write_checkpoint):
    write_checkpoint(hub.repository, TENSORS, config={})
    for call in (
        lambda: tw.convert("org/tiny", "cache", "bfloat17"),
        lambda: tw.verify("cache", "org/tiny", dtype="bfloat17"),
        lambda: tw.accuracy("org/tiny", "bfloat17"),
        lambda: tw.export("org/tiny", "out", dtype="bfloat17"),
        lambda: tw.export("cache", "out", against="org/tiny", dtype="bfloat17"),
    ):
        with pytest.raises(tw.Error, match="bfloat17"):
            call()
    assert hub.downloaded() == set()
