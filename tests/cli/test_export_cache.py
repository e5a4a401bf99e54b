"""export of a cache: the way back from its files to the checkpoint's names."""

import json

import ml_dtypes
import numpy as np
import pytest
import safetensors.numpy
from caches import contents, file_name, flip, write_recipe
from test_recipes import random_step

import model
from llama_models import SMALL, llama_tensors

BF16 = np.dtype(ml_dtypes.bfloat16)
RECIPE = "--recipe", "tt_transformers"
LAYER = "model.layers.0."


def through(values, dtype):
    """What a block float keeps of a matrix, by the independent model."""
    spec = {"dtype": dtype, "shape": list(values.shape)}
    return model.unpack(model.pack(values, spec), spec).astype(BF16)


def assert_same(found, expected):
    np.testing.assert_array_equal(found.astype(np.float32), expected.astype(np.float32))


@pytest.fixture
def export(tilewright, tmp_path):
    def run(source, *flags, cache=tmp_path / "cache"):
        out = tmp_path / "out"
        report = tilewright.json("export", cache, "--against", source, "-o", out, "--force", *flags)
        return report, safetensors.numpy.load_file(out / "model.safetensors")

    return run


@pytest.fixture
def llama(write_checkpoint, tmp_path):
    return write_checkpoint(tmp_path / "Llama-3.2-1B", llama_tensors(SMALL), SMALL)


def test_random_chains_come_back(tilewright, write_checkpoint, tmp_path, export):
    """The cache's values are negated, so each exported value shows where it came from."""
    rng = np.random.default_rng(3)
    tensors, rules, held = {}, [], set()
    for case in range(300):
        shape = rng.choice([1, 2, 3, 4, 6, 8], rng.integers(1, 4))
        values = tensors[f"t{case}"] = rng.integers(1, 1 << 30, shape).astype(np.int32)
        rules.append({"tensor": f"t{case}", "steps": []})
        while len(rules[-1]["steps"]) < case % 5 and values.size < 600:
            step, values = random_step(rng, values, tensors)
            rules[-1]["steps"].append(step)
        if values.shape[-1] % 2 == 0:
            rules[-1]["mapper"] = {"dim": -1}
        held.update(values.flat)
    negated = write_checkpoint(tmp_path / "n", {name: -values for name, values in tensors.items()})
    flags = "--recipe", write_recipe(tmp_path, *rules), "--mesh", "1x2"
    tilewright("convert", negated, "-o", tmp_path / "cache", *flags)
    report, found = export(write_checkpoint(tmp_path / "m", tensors))
    for name, values in tensors.items():
        is_held = np.isin(values, list(held))
        np.testing.assert_array_equal(abs(found[name]), values, strict=True)
        assert not (found[name] < 0)[~is_held].any()
        if name in report["from_cache"]:
            assert (found[name] < 0).all()
        elif name in report["partly_in_cache"]:
            assert 0 < (found[name] < 0).sum() < values.size
        else:
            assert name in report["not_inverted"] + report["not_in_cache"]
            assert (found[name] > 0).all()
    whole = [name for name, values in tensors.items() if held.issuperset(values.flat)]
    assert len(set(whole) & set(report["from_cache"])) > 0.9 * len(whole)


@pytest.mark.parametrize("mesh", ["1x1", "1x2"])
def test_a_llama(tilewright, llama, tmp_path, export, mesh):
    flags = *RECIPE, "--mesh", mesh, "--set", "preset=performance,model=Llama-3.2-1B"
    tilewright("convert", llama, "-o", tmp_path / "cache", *flags)
    report, found = export(llama)
    tensors = llama_tensors(SMALL)
    assert sorted(report["from_cache"]) == sorted(found) == sorted(tensors)
    for name, dtype in [("mlp.up_proj", "bfloat4_b"), ("self_attn.v_proj", "bfloat8_b")]:
        name = f"{LAYER}{name}.weight"
        assert_same(found[name], through(tensors[name].T, dtype).T)
    assert_same(found["model.embed_tokens.weight"], tensors["model.embed_tokens.weight"])

    tilewright("convert", tmp_path / "out", "-o", tmp_path / "again", *flags)
    assert contents(tmp_path / "again") == contents(tmp_path / "cache")


@pytest.mark.parametrize("stored", ["model.embed_tokens.weight", "lm_head.weight"])
def test_a_tied_head_is_untied(tilewright, write_checkpoint, tmp_path, export, stored):
    config = SMALL | {"tie_word_embeddings": True}
    tensors = llama_tensors(SMALL)
    table = tensors.pop("model.embed_tokens.weight")
    tensors.pop("lm_head.weight", None)
    source = write_checkpoint(tmp_path / "m", tensors | {stored: table}, config)
    tilewright("convert", source, "-o", tmp_path / "cache", *RECIPE)
    _, found = export(source)
    assert_same(found["model.embed_tokens.weight"], table)
    assert_same(found["lm_head.weight"], through(table.T, "bfloat8_b").T)
    assert json.loads((tmp_path / "out/config.json").read_text())["tie_word_embeddings"] is False


def test_two_presets_need_a_choice(tilewright, llama, tmp_path, export):
    for preset in ("accuracy", "performance"):
        tilewright("convert", llama, "-o", tmp_path / "cache", *RECIPE, "--set", f"preset={preset}")
    message = tilewright.refuses(
        "export", tmp_path / "cache", "--against", llama, "-o", tmp_path / "o"
    )
    assert "--set preset=" in message
    assert not (tmp_path / "o").exists()
    name = LAYER + "mlp.gate_proj.weight"
    for preset, dtype in [("accuracy", "bfloat8_b"), ("performance", "bfloat4_b")]:
        _, found = export(llama, "--set", f"preset={preset}")
        assert_same(found[name], through(llama_tensors(SMALL)[name].T, dtype).T)


def test_two_dtypes_with_no_recipe(tilewright, write_checkpoint, tmp_path, export):
    values = np.random.default_rng(0).standard_normal((40, 70), np.float32)
    source = write_checkpoint(tmp_path / "m", {"w": values, "ids": np.arange(5)})
    for dtype in ("bfloat4_b", "float32"):
        tilewright("convert", source, "-o", tmp_path / "cache", "--dtype", dtype)
    _, found = export(source, "--dtype", "bfloat4_b")
    assert_same(found["w"], through(values, "bfloat4_b"))
    _, found = export(source, "--dtype", "float32")
    np.testing.assert_array_equal(found["w"], values, strict=True)
    np.testing.assert_array_equal(found["ids"], np.arange(5), strict=True)


def test_interleaved_mxfp4_experts(tilewright, write_checkpoint, tmp_path, export):
    rng = np.random.default_rng(0)
    blocks = rng.integers(0, 256, (3, 96, 2, 16), dtype=np.uint8)
    scales = rng.integers(120, 130, (3, 96, 2), dtype=np.uint8)
    source = write_checkpoint(tmp_path / "m", {"x_blocks": blocks, "x_scales": scales})
    codes = np.stack([blocks & 15, blocks >> 4], -1).reshape(3, 96, 2, 32)
    e2m1 = np.array([0, 0.5, 1, 1.5, 2, 3, 4, 6], np.float32)
    values = np.where(codes & 8, -1, 1) * e2m1[codes & 7] * 2.0 ** (scales[..., None] - 127.0)
    values = values.reshape(3, 96, 64).transpose(0, 2, 1).astype(BF16)
    half = {"slice": {"dim": 2, "groups": 48, "begin": "i", "end": "i + 1"}}
    rule = {
        "for_each": {"i": 2},
        "tensor": "x",
        "name": "{i}",
        "steps": [half],
        "dtype": "bfloat4_b",
    }
    tilewright(
        "convert", source, "-o", tmp_path / "cache", "--recipe", write_recipe(tmp_path, rule)
    )
    report, found = export(source)
    assert report["from_cache"] == ["x"]
    for i in range(2):
        assert_same(found["x"][..., i::2], through(values[..., i::2], "bfloat4_b"))


def test_what_comes_from_the_checkpoint_is_listed(tilewright, write_checkpoint, tmp_path, export):
    values = np.random.default_rng(0).standard_normal((64, 64)).astype(np.float16)
    source = write_checkpoint(
        tmp_path / "m", dict.fromkeys(["half", "norm", "gone", "left"], values)
    )
    rules = [
        {"tensor": "half", "steps": [{"slice": {"dim": 0, "end": 32}}], "dtype": "bfloat16"},
        {"tensor": "norm", "steps": [{"add": 1}]},
        {"tensor": "gone"},
    ]
    tilewright(
        "convert", source, "-o", tmp_path / "cache", "--recipe", write_recipe(tmp_path, *rules)
    )
    (tmp_path / "cache" / file_name("gone")).unlink()
    report, found = export(source)
    assert report["partly_in_cache"] == ["half"]
    assert report["not_inverted"] == ["norm"]
    assert sorted(report["not_in_cache"]) == ["gone", "left"]
    assert_same(found["half"][:32], values[:32].astype(BF16))
    assert_same(found["half"][32:], values[32:])
    for name in ("norm", "gone", "left"):
        np.testing.assert_array_equal(found[name], values, strict=True)
    text = tilewright(
        "export", tmp_path / "cache", "--against", source, "-o", tmp_path / "out"
    ).stdout
    assert all(name in text for name in found)


def test_a_missing_file_of_the_chosen_preset_gets_a_warning(tilewright, llama, tmp_path):
    cache = tmp_path / "cache"
    tilewright("convert", llama, "-o", cache, "--mesh-device", "N150")
    [path] = cache.glob("layers.0.*w1_sharded*BFLOAT4_B*")
    path.unlink()
    command = "export", cache, "--against", llama, "-o", tmp_path / "out", "--quiet", "--set"
    assert not tilewright(*command, "preset=accuracy").stderr
    warning = tilewright(*command, "preset=performance").stderr
    assert f"lacks 1 file, beginning with {path.name}" in warning


def test_a_damaged_file_is_refused(tilewright, llama, tmp_path):
    tilewright("convert", llama, "-o", tmp_path / "cache", *RECIPE)
    [path] = (tmp_path / "cache").glob("layers.0.*w2_sharded*")
    flip(path, -5)
    out = tmp_path / "out"
    assert path.name in tilewright.refuses(
        "export", tmp_path / "cache", "--against", llama, "-o", out
    )
    assert not list(out.glob("*.safetensors"))


@pytest.mark.parametrize("shard_size", [1_000_000, 2_000_000])
def test_a_damaged_file_does_not_cost_the_earlier_export(tilewright, llama, tmp_path, shard_size):
    cache, out = tmp_path / "cache", tmp_path / "out"
    tilewright("export", llama, "-o", out, "--shard-size", 1_000_000)
    before = {path.name: path.read_bytes() for path in out.iterdir()}
    tilewright("convert", llama, "-o", cache, "--dtype", "bfloat8_b")
    # The shard that holds it differs in an earlier tensor, so comparing never comes to this file.
    [path] = cache.glob("model.layers.0.self_attn.v_proj.weight*")
    flip(path, -5)
    assert path.name in tilewright.refuses(
        "export", cache, "--against", llama, "-o", out, "--shard-size", shard_size, "--threads", 1
    )
    assert {path.name: path.read_bytes() for path in out.iterdir()} == before


def test_other_mistakes(tilewright, write_checkpoint, llama, tmp_path):
    cache, out = tmp_path / "cache", ("-o", tmp_path / "out")
    tilewright("convert", llama, "-o", cache, *RECIPE)
    assert "--against" in tilewright.refuses("export", cache, *out)
    assert "--against" in tilewright.refuses("export", tmp_path, *out)
    assert "--against" in tilewright.refuses("export", llama, *out, "--set", "preset=accuracy")
    assert "manifest" in tilewright.refuses("export", llama, "--against", llama, *out)
    wider = SMALL | {"intermediate_size": 2 * SMALL["intermediate_size"]}
    other = write_checkpoint(tmp_path / "other", llama_tensors(wider), wider)
    assert "mlp.down_proj.weight was" in tilewright.refuses(
        "export", cache, "--against", other, *out
    )
    assert not list((tmp_path / "out").glob("*.safetensors"))


def test_a_choice_does_not_change_how_a_file_is_read(tilewright, llama, tmp_path, export):
    """With hf_rope, the files have the same names and shapes, and their rows another order."""
    tilewright("convert", llama, "-o", tmp_path / "cache", *RECIPE, "--dtype", "bfloat16")
    _, expected = export(llama)
    _, found = export(llama, "--set", "hf_rope=true")
    for name, values in llama_tensors(SMALL).items():
        assert_same(found[name], expected[name])
        np.testing.assert_allclose(found[name].astype(float), values.astype(float), atol=0.01)
    flags = "--against", llama, "-o", tmp_path / "o", "--set", "no_such=1"
    assert "no_such" in tilewright.refuses("export", tmp_path / "cache", *flags)


@pytest.mark.parametrize(
    "change",
    [
        {"num_attention_heads": 8, "num_key_value_heads": 4, "head_dim": 64},
        {"num_hidden_layers": 1},
    ],
)
def test_another_architecture_of_the_same_shapes(
    tilewright, write_checkpoint, llama, tmp_path, change
):
    tilewright("convert", llama, "-o", tmp_path / "cache", *RECIPE)
    other = write_checkpoint(tmp_path / "other", llama_tensors(SMALL), SMALL | change)
    flags = "--against", other, "-o", tmp_path / "out"
    assert next(iter(change)) in tilewright.refuses("export", tmp_path / "cache", *flags)
    assert not (tmp_path / "out").exists()


def test_another_version_of_the_model(tilewright, write_checkpoint, llama, tmp_path):
    tilewright("convert", llama, "-o", tmp_path / "cache", *RECIPE)
    negated = {name: -values for name, values in llama_tensors(SMALL).items()}
    tuned = write_checkpoint(tmp_path / "tuned", negated, SMALL)
    flags = "export", tmp_path / "cache", "-o", tmp_path / "out", "--quiet", "--against"
    assert tilewright(*flags, llama).stderr == ""
    assert "may mix two models" in tilewright(*flags, tuned).stderr


def test_an_untied_model_whatever_its_files_are_called(
    tilewright, write_checkpoint, tmp_path, export
):
    table = np.ones((32, 32), BF16)
    tensors = {"model.embed_tokens.weight": table, "lm_head.weight": -table}
    source = write_checkpoint(tmp_path / "m", tensors)
    rules = [
        {"tensor": "model.embed_tokens.weight", "name": "outputs/tokens"},
        {"tensor": "lm_head.weight", "name": "unembed"},
    ]
    recipe = write_recipe(tmp_path, *rules)
    tilewright("convert", source, "-o", tmp_path / "cache", "--recipe", recipe)
    report, found = export(source)
    assert sorted(report["from_cache"]) == sorted(tensors)
    for name, values in tensors.items():
        assert_same(found[name], values)


def test_accuracy_gives_a_presets_mix(tilewright, llama):
    flags = *RECIPE, "--set", "preset=performance,hf_rope=true", "--dtype", "bfloat4_b"
    mix = tilewright.json("accuracy", llama, *flags)["mix"]
    errors = {"bfloat4_b": np.zeros(2), "bfloat8_b": np.zeros(2)}
    for name, values in llama_tensors(SMALL).items():
        if values.ndim == 2 and "embed" not in name:
            dtype = "bfloat4_b" if "gate" in name or "up_" in name else "bfloat8_b"
            exact = values.T.astype(np.float64)
            lost = through(values.T, dtype).astype(np.float64) - exact
            errors[dtype] += (lost**2).sum(), (exact**2).sum()
    assert mix["dtypes"].keys() == errors.keys()
    for dtype, found in [*mix["dtypes"].items(), ("total", mix["total"])]:
        lost, whole = errors.get(dtype, sum(errors.values()))
        assert found["relative_rms_error"] == pytest.approx((lost / whole) ** 0.5)
