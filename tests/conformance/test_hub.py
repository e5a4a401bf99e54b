"""Hub ids against the real huggingface_hub, with the model that the other tests use."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
VARIABLES = "HF_HUB_CACHE", "HUGGINGFACE_HUB_CACHE", "HF_HOME", "XDG_CACHE_HOME"


def python(source, **settings):
    """huggingface_hub reads its settings once, when it is imported."""
    done = subprocess.run(
        [sys.executable, "-c", source], env=os.environ | settings, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
    return done.stdout.strip()


@pytest.mark.parametrize(
    "settings",
    [
        {},
        {"XDG_CACHE_HOME": "~/x"},
        {"XDG_CACHE_HOME": "/x", "HF_HOME": "~/h/"},
        {"HF_HOME": "/h", "HUGGINGFACE_HUB_CACHE": "$HOME/old"},
        {"HUGGINGFACE_HUB_CACHE": "/old", "HF_HUB_CACHE": "${HOME}_$NOT_SET"},
        {"HF_HOME": ""},
    ],
)
def test_we_look_where_it_does(tilewright, monkeypatch, tmp_path, settings):
    for variable in VARIABLES:
        monkeypatch.delenv(variable, raising=False)
    settings = settings | {"HOME": str(tmp_path)}
    cache = python("from huggingface_hub.constants import HF_HUB_CACHE as x; print(x)", **settings)
    assert f" {cache}/models--a--b;" in tilewright.refuses("inspect", "a/b", env=settings)


def test_python_fetches_what_the_command_then_finds(tilewright, real_model, tmp_path):
    """The new cache starts with the weights' blob, so that only small files are downloaded."""
    if real_model.parent.name != "snapshots":
        pytest.skip("TILEWRIGHT_MODEL is not in a Hugging Face cache, so there may be no network")
    root = tmp_path / real_model.parents[1].name
    weights = (real_model / "model.safetensors").resolve()
    (root / "blobs").mkdir(parents=True)
    (root / "blobs" / weights.name).symlink_to(weights)
    settings = {"HF_HUB_CACHE": str(tmp_path)}
    assert f"hf download {MODEL}" in tilewright.refuses("inspect", MODEL, env=settings)

    count = f"import tilewright; print(tilewright.inspect('{MODEL}')['count'])"
    assert python(count, **settings) == python(count, **settings, HF_HUB_OFFLINE="1") == "272"
    (snapshot,) = (root / "snapshots").iterdir()
    assert set(os.listdir(snapshot)) == {
        "config.json",
        "generation_config.json",
        "model.safetensors",
    }
    (first, *_) = json.loads(tilewright("inspect", MODEL, "--json", env=settings).stdout)["tensors"]
    assert Path(first["path"]).parent == snapshot

    python(f"from tilewright._hub import fetched; fetched('{MODEL}', tokenizer=True)", **settings)
    assert {"tokenizer.json", "tokenizer_config.json", "merges.txt"} <= set(os.listdir(snapshot))
    assert not [path for path in snapshot.iterdir() if path.is_dir() or path.suffix == ".bin"]
