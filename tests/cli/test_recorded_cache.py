"""The commands on a cache that recorder.h kept, as the drop-in does."""

import ctypes
import json
import shutil

import ml_dtypes
import numpy as np
import pytest
from caches import MANIFEST, packed

import model

LAYERS, EXPERTS = 3, 4
SPEC = {"shape": [64, 32 * EXPERTS], "dtype": "bfloat16"}


def weights(seed):
    rng = np.random.default_rng(seed)
    names = [f"layers.{i}.experts.{e}.w" for i in range(LAYERS) for e in range(EXPERTS)]
    return {name: rng.standard_normal((32, 64)).astype(ml_dtypes.bfloat16) for name in names}


def fused(tensors, layer):
    return np.concatenate([tensors[f"layers.{layer}.experts.{e}.w"] for e in range(EXPERTS)]).T


def record(library, source, folder, traces=True):
    c = ctypes.CDLL(library)
    opened, recorder = ctypes.c_void_p(), ctypes.c_void_p()
    assert c.tw_model_open(None, source.encode(), ctypes.byref(opened), None) == 0
    assert c.tw_recorder_open(None, folder.encode(), ctypes.byref(recorder), None) == 0
    for layer in range(LAYERS):
        first, *rest = [{"tensor": f"layers.{layer}.experts.{e}.w"} for e in range(EXPERTS)]
        steps = [{"concat": {"dim": 0, "with": rest}}, {"transpose": [0, 1]}]
        account = json.dumps(first | {"steps": steps}).encode() if traces else None
        name = f"{layer}/fused.tensorbin".encode()
        assert (
            c.tw_recorder_add(recorder, name, opened if traces else None, account, None, None) == 0
        )
    assert c.tw_recorder_add(recorder, b"own.tensorbin", None, None, None, None) == 0
    assert c.tw_recorder_close(recorder, None) == 0


@pytest.fixture
def cache(tilewright, write_checkpoint, tmp_path):
    library = tilewright.path.parent / "libtilewright.so"
    if not library.exists() or b"san_" in library.read_bytes():
        pytest.skip("needs the shared library, without sanitizers")
    source = write_checkpoint(tmp_path / "base", weights(0), config={"num_attention_heads": 2})
    folder = tmp_path / "cache"
    for layer, name in enumerate([*(f"{i}/fused" for i in range(LAYERS)), "own"]):
        path = folder / f"{name}.tensorbin"
        path.parent.mkdir(parents=True, exist_ok=True)
        np.save(tmp_path / "w.npy", fused(weights(0), layer % LAYERS).astype(np.float32))
        tilewright("pack", tmp_path / "w.npy", "--spec", SPEC, "-o", path)
    record(str(library), str(source), str(folder))
    return folder


@pytest.fixture
def tuned(write_checkpoint, tmp_path):
    return write_checkpoint(tmp_path / "tuned", weights(1), config={"num_attention_heads": 2})


def test_like(tilewright, write_checkpoint, cache, tuned, tmp_path):
    out = tmp_path / "out"
    report = tilewright.json("convert", tuned, "-o", out, "--like", cache)
    assert (report["written"], report["left_to_model"]) == (LAYERS, ["own.tensorbin"])
    for layer in range(LAYERS):
        expected = model.pack(fused(weights(1), layer), {"dtype": "bfloat16"})
        assert packed(out / f"{layer}/fused.tensorbin") == expected.tobytes()
    assert (out / MANIFEST).read_text().count('"steps"') == 1
    assert tilewright.json("verify", out, "--against", tuned)["compared"] == LAYERS
    assert tilewright.json("convert", tuned, "-o", out, "--like", cache)["written"] == 0

    back = tilewright.json("convert", tmp_path / "base", "-o", tmp_path / "back", "--like", out)
    assert (back["left_to_model"], back["warnings"]) == (["own.tensorbin"], [])
    assert (tmp_path / "back/0/fused.tensorbin").read_bytes() == (
        cache / "0/fused.tensorbin"
    ).read_bytes()
    other = write_checkpoint(tmp_path / "other", weights(1), config={"num_attention_heads": 4})
    assert "num_attention_heads" in tilewright.refuses("convert", other, "-o", out, "--like", cache)


def test_like_names_the_keys_that_it_could_not_compare(
    tilewright, write_checkpoint, cache, tmp_path
):
    config = {"query_pre_attn_scalar": 64, "transformers_version": "5"}
    other = write_checkpoint(tmp_path / "other", weights(1), config=config)
    report = tilewright.json("convert", other, "-o", tmp_path / "out", "--like", cache)
    [warning] = report["warnings"]
    assert 'has "num_attention_heads", "query_pre_attn_scalar". ' in warning


@pytest.mark.parametrize("has_manifest", [True, False])
def test_like_leaves_no_file_of_another_model_behind(
    tilewright, cache, tuned, tmp_path, has_manifest
):
    out = shutil.copytree(cache, tmp_path / "out")
    command = ["convert", tuned, "-o", out, "--like", cache]
    if not has_manifest:
        (out / MANIFEST).unlink()
        command.append("--force")
    assert "own.tensorbin" in tilewright.refuses(*command)
    assert (out / "0/fused.tensorbin").read_bytes() == (cache / "0/fused.tensorbin").read_bytes()

    (out / "own.tensorbin").unlink()
    assert tilewright.json(*command)["written"] == LAYERS
    shutil.copy(out / "0/fused.tensorbin", out / "own.tensorbin")  # As the model does.
    assert tilewright.json(*command)["written"] == 0


def test_verify_against_fails_if_it_compares_nothing(tilewright, cache, tuned, tmp_path):
    done = tilewright("verify", cache, "--against", tmp_path / "base")
    assert f"true to the checkpoint in {LAYERS} files" in done.stdout
    (cache / MANIFEST).unlink()
    record(str(tilewright.path.parent / "libtilewright.so"), str(tuned), str(cache), traces=False)
    tilewright("verify", cache)
    [problem] = tilewright.json("verify", cache, "--against", tuned, status=1)["problems"]
    assert (problem["name"], problem["state"]) == (MANIFEST, "unchecked")


def test_verify_diff_and_export(tilewright, cache, tuned, tmp_path):
    base = tmp_path / "base"
    tilewright("verify", cache, "--against", base)
    assert len(tilewright.json("verify", cache, "--against", tuned, status=1)["problems"]) == LAYERS
    tilewright("diff", cache, base)
    tilewright("diff", cache, tuned, status=1)
    tilewright("convert", tuned, "-o", tmp_path / "out", "--like", cache)
    tilewright("export", tmp_path / "out", "-o", tmp_path / "exported", "--against", base)
    tilewright("diff", tmp_path / "exported", tuned)


def test_a_recipe_leaves_the_models_files_alone(tilewright, cache, tuned, tmp_path):
    rule = {"tensor": "layers.0.experts.0.w", "file": "0/fused.tensorbin"}
    (tmp_path / "r.json").write_text(json.dumps({"tilewright_recipe": 1, "rules": [rule]}))
    command = ["convert", tuned, "-o", cache, "--recipe", tmp_path / "r.json"]
    assert "--force" in tilewright.refuses(*command)
    assert "a model's own loader" in tilewright(*command, "--force").stderr
