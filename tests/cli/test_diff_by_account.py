"""diff of a recipe's cache with its checkpoint, and with a cache for another mesh."""

import ml_dtypes
import numpy as np
import pytest

from llama_models import SMALL, llama_tensors

RECIPE = "--recipe", "tt_transformers", "--set", "model=Llama-3.2-1B"
K_PROJ = "model.layers.0.self_attn.k_proj.weight"


@pytest.fixture
def llama(write_checkpoint, tmp_path):
    return write_checkpoint(tmp_path / "m", llama_tensors(SMALL), SMALL)


@pytest.fixture
def changed(write_checkpoint, tmp_path):
    """The same model, with the sign of one row's largest value turned."""
    tensors = llama_tensors(SMALL)
    column = int(abs(tensors[K_PROJ][5]).argmax())
    tensors[K_PROJ][5, column] *= -1
    return write_checkpoint(tmp_path / "changed", tensors, SMALL), column


def unequal(report):
    return [tensor for tensor in report["tensors"] if tensor["state"] != "equal"]


@pytest.mark.parametrize("mesh", ["1x1", "1x2"])
def test_a_cache_and_its_checkpoint(tilewright, llama, changed, tmp_path, mesh):
    cache = tmp_path / "root" / "cache"
    count = len(tilewright.json("convert", llama, "-o", cache, *RECIPE, "--mesh", mesh)["files"])
    for sides in [(cache, llama), (llama, cache), (cache.parent, llama)]:
        done = tilewright("diff", *sides)
        assert (done.stdout, done.stderr) == (f"{count} of {count} tensors agree\n", "")

    [found] = unequal(tilewright.json("diff", cache, changed[0], status=1))
    assert found["name"] == "layers.0.attention.wqkv_sharded_2d"
    assert found["differing"] == 1
    assert found["first_difference"]["index"][2] == changed[1]
    assert found["first_difference"]["a"] == -found["first_difference"]["b"]

    next(cache.glob("layers.0.*w2_sharded*")).unlink()
    [found] = unequal(tilewright.json("diff", cache, llama, status=1))
    assert (found["name"], found["state"]) == ("layers.0.feed_forward.w2_sharded", "only_in_b")


def test_what_is_not_compared_is_said(tilewright, write_checkpoint, llama, tmp_path):
    cache = tmp_path / "cache"
    tilewright("convert", llama, "-o", cache, *RECIPE)
    (cache / "kvcache.tensorbin").write_bytes(next(cache.glob("norm*")).read_bytes())
    tensors = llama_tensors(SMALL)
    source = write_checkpoint(tmp_path / "more", tensors | {"vision.w": tensors[K_PROJ]}, SMALL)
    warnings = tilewright("diff", cache, source).stderr
    assert "1 file that no manifest traces" in warnings
    assert "vision.w" in warnings


def test_a_checkpoint_with_another_number_of_layers(tilewright, write_checkpoint, llama, tmp_path):
    tensors = {name: t for name, t in llama_tensors(SMALL).items() if "layers.1." not in name}
    short = write_checkpoint(tmp_path / "short", tensors, SMALL | {"num_hidden_layers": 1})
    tilewright("convert", llama, "-o", tmp_path / "cache", *RECIPE)
    found = unequal(tilewright.json("diff", tmp_path / "cache", short, status=1))
    assert {tensor["state"] for tensor in found} == {"only_in_a"}
    assert len(found) == len(list((tmp_path / "cache").glob("layers.1.*")))

    tilewright("convert", short, "-o", tmp_path / "short-cache", *RECIPE)
    assert "model.layers.1." in tilewright("diff", tmp_path / "short-cache", llama).stderr


def test_diff_of_two_meshes(tilewright, llama, changed, tmp_path):
    tilewright("convert", llama, "-o", tmp_path / "one", *RECIPE)
    tilewright("convert", llama, "-o", tmp_path / "two", *RECIPE, "--mesh", "1x2")
    tilewright("convert", changed[0], "-o", tmp_path / "other", *RECIPE, "--mesh", "1x2")
    llama.rename(tmp_path / "moved")
    report = tilewright.json("diff", tmp_path / "one", tmp_path / "two")
    assert {tensor["name"] for tensor in report["tensors"]} == llama_tensors(SMALL).keys()

    [found] = unequal(tilewright.json("diff", tmp_path / "one", tmp_path / "other", status=1))
    assert (found["name"], found["differing"]) == (K_PROJ, 1)
    assert found["first_difference"]["index"] == [5, changed[1]]

    next((tmp_path / "two").glob("layers.0.*w2_sharded*")).unlink()
    [found] = unequal(tilewright.json("diff", tmp_path / "one", tmp_path / "two", status=1))
    assert (found["name"], found["state"]) == ("model.layers.0.mlp.down_proj.weight", "only_in_a")


def test_files_of_activation_scales(tilewright, write_checkpoint, tmp_path):
    """0.1.0 wrote a file for each, and its diff passed such a cache."""
    one, ones = np.ones(1, np.float32), np.ones((32, 32), ml_dtypes.float8_e4m3fn)
    tensors = {"q.weight": ones, "q.input_scale": one}
    tilewright("convert", write_checkpoint(tmp_path / "plain", tensors), "-o", tmp_path / "cache")
    source = write_checkpoint(tmp_path / "m", tensors | {"q.weight_scale_inv": one})
    done = tilewright("diff", tmp_path / "cache", source)
    assert done.stdout == "1 of 1 tensor agrees\n"
    assert "q.input_scale" in done.stderr


def test_what_a_checkpoint_leaves_out_is_said(tilewright, write_checkpoint, llama, tmp_path):
    tilewright("convert", llama, "-o", tmp_path / "cache", *RECIPE)
    (llama / "adapter_model.safetensors").write_bytes(b"")
    for other in (tmp_path / "cache", llama / "model.safetensors"):
        assert tilewright("diff", llama, other).stderr.count("adapter is not applied") == 1
