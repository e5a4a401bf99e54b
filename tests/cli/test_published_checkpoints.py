"""Checkpoints as people publish and download them: tied heads, prefixes, kernels and holes."""

import json
import shutil
from pathlib import Path

import ml_dtypes
import numpy as np
import pytest
from caches import contents, file_name, packed, problems, states, write_recipe

import model
from llama_models import SMALL, llama_tensors
from quantised import Checkpoint, read_cache

EMBEDDING, HEAD = "model.embed_tokens.weight", "lm_head.weight"
UNTIED = SMALL | {"num_hidden_layers": 1}
TIED = UNTIED | {"tie_word_embeddings": True}
TENSORS = llama_tensors(UNTIED)


@pytest.fixture
def cache_of(tilewright, write_checkpoint, tmp_path_factory):
    def convert(tensors, config):
        folder = tmp_path_factory.mktemp("llama")
        source = write_checkpoint(folder / "m", tensors, config)
        tilewright("convert", source, "-o", folder, "--recipe", "tt_transformers")
        return contents(folder)

    return convert


def without(name):
    return {key: values for key, values in TENSORS.items() if key != name}


def test_a_stored_head_wins_over_a_tie(cache_of):
    assert cache_of(TENSORS, TIED) == cache_of(TENSORS, UNTIED)


@pytest.mark.parametrize(("kept", "dropped"), [(EMBEDDING, HEAD), (HEAD, EMBEDDING)])
def test_either_of_two_tied_tensors_serves_for_both(cache_of, kept, dropped):
    assert cache_of(without(dropped), TIED) == cache_of(TENSORS | {dropped: TENSORS[kept]}, UNTIED)


@pytest.mark.parametrize("dropped", [EMBEDDING, HEAD])
def test_an_untied_model_needs_both(tilewright, write_checkpoint, tmp_path, dropped):
    source = write_checkpoint(tmp_path / "m", without(dropped), UNTIED)
    flags = ["-o", tmp_path / "out", "--recipe", "tt_transformers"]
    assert dropped in tilewright.refuses("convert", source, *flags)
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize(
    ("body", "head"),
    [
        ("", ""),
        ("language_model.model.", "language_model."),
        ("model.language_model.", ""),
        ("language_model.", ""),
    ],
)
def test_other_prefixes(cache_of, body, head):
    tensors = {
        head + name if name == HEAD else body + name.removeprefix("model."): values
        for name, values in TENSORS.items()
    }
    config = {"model_type": "llava", "text_config": UNTIED} if body else UNTIED
    assert cache_of(tensors, config) == cache_of(TENSORS, UNTIED)


@pytest.mark.parametrize("dtype", ["bfloat16", "bfloat8_b", "float32"])
def test_convolution_kernels_stay_row_major(tilewright, write_checkpoint, tmp_path, dtype):
    kernels = {"1x1": (64, 32, 1, 1), "3x3": (8, 4, 3, 3), "1d": (8, 1, 4), "16": (4, 3, 16, 16)}
    others = {"17": (4, 3, 17), "narrow": (64, 16)}
    rng = np.random.default_rng(0)
    tensors = {name: rng.standard_normal(s, np.float32) for name, s in (kernels | others).items()}
    source = write_checkpoint(tmp_path / "m", tensors)
    tilewright("convert", source, "-o", tmp_path, "--dtype", dtype)
    # A block float exists only in tiles.
    in_rows = "bfloat16" if dtype == "bfloat8_b" else dtype
    names = [file_name(name, in_rows, "row_major") for name in kernels]
    assert contents(tmp_path).keys() == {*names, *(file_name(name, dtype) for name in others)}
    for name, file in zip(kernels, names, strict=True):
        assert packed(tmp_path / file) == model.convert(tensors[name], in_rows).tobytes()


def test_a_complex_tensor_matters_only_to_a_rule_that_uses_it(tilewright, tmp_path):
    header = {
        "freqs_cis": {"dtype": "C64", "shape": [2], "data_offsets": [0, 16]},
        "w": {"dtype": "F32", "shape": [2, 2], "data_offsets": [16, 32]},
    }
    text, source = json.dumps(header).encode(), tmp_path / "x.safetensors"
    source.write_bytes(len(text).to_bytes(8, "little") + text + np.ones(8, np.float32).tobytes())
    done = tilewright("convert", source, "-o", tmp_path / "a", "--quiet")
    assert "freqs_cis" in done.stderr
    assert list(contents(tmp_path / "a")) == [file_name("w")]
    flags = ["convert", source, "-o", tmp_path / "b", "--recipe"]
    report = tilewright.json(*flags, write_recipe(tmp_path, {"match": "w"}))
    assert (list(states(report)), report["unmatched"]) == (["w"], ["freqs_cis"])
    assert "C64" in tilewright.refuses(*flags, write_recipe(tmp_path, {"match": "*"}))


def warnings_of(tilewright, source, folder):
    """What each command that reads the whole checkpoint says on standard error, when quiet."""
    commands = [
        ["convert", source, "-o", folder / "cache"],
        ["convert", source, "-o", folder / "cache"],
        ["verify", folder / "cache", "--against", source],
        ["export", source, "-o", folder / "exported"],
    ]
    return [tilewright(*command, "--quiet").stderr for command in commands]


@pytest.mark.parametrize(
    ("flavour", "part"),
    [
        (None, ".weight"),
        ("fp8-block-f32", ".weight"),
        ("mxfp4-ct", ".weight_packed"),
        ("mxfp4-ct", ".weight_scale"),
        ("int4-packed-sym-group-bf16", ".weight_scale"),
    ],
)
def test_a_download_that_is_still_part_zeros(tilewright, write_checkpoint, tmp_path, flavour, part):
    checkpoint = Checkpoint(flavour or "fp8-comfyui")
    for name in ("holed", "whole"):
        if flavour:
            checkpoint.add(name, (512, 1024))
        else:
            checkpoint.tensors[name + part] = checkpoint.random.floats((512, 1024))
    checkpoint.tensors["holed" + part][300:] = 0
    source = checkpoint.write(write_checkpoint, tmp_path / "m")
    for warning in warnings_of(tilewright, source, tmp_path):
        assert "warning" in warning
        assert "holed.weight" in warning
        assert "whole.weight" not in warning
    report = tilewright.json("convert", source, "-o", tmp_path / "cache")
    assert ["holed.weight" in warning for warning in report["warnings"]] == [True]


def test_zeros_that_trained_models_have(tilewright, write_checkpoint, tmp_path):
    floats = Checkpoint("fp8-comfyui").random.floats
    tensors = {name: floats((2048, 256)) for name in (EMBEDDING, "pruned.weight", "dead.weight")}
    tensors[EMBEDDING][-100:] = 0
    tensors["pruned.weight"].reshape(-1, 4)[:, :2] = 0
    tensors["dead.weight"][::100] = 0
    tensors |= {"up.bias": np.zeros(8192, np.float32), "token_types": np.zeros((1, 8192), int)}
    source = write_checkpoint(tmp_path / "m", tensors, UNTIED)
    assert warnings_of(tilewright, source, tmp_path) == [""] * 4


@pytest.mark.parametrize(
    ("dtype", "flags", "is_rounded_first"),
    [
        (np.float16, [], True),
        (np.float64, [], True),
        (np.float32, [], False),
        (np.float16, ["--round-once"], False),
        (np.float32, ["--via-bfloat16"], True),
    ],
    ids=str,
)
def test_the_way_to_a_block_float(
    tilewright, write_checkpoint, tmp_path, dtype, flags, is_rounded_first
):
    values = np.random.default_rng(0).standard_normal((64, 96)).astype(dtype)
    spec = {"dtype": "bfloat8_b"}
    once, twice = (
        model.pack(x, spec).tobytes() for x in (values, values.astype(ml_dtypes.bfloat16))
    )
    assert once != twice
    source = write_checkpoint(tmp_path / "m", {"w": values})
    tilewright("convert", source, "-o", tmp_path, "--dtype", "bfloat8_b", *flags)
    assert packed(tmp_path / file_name("w", "bfloat8_b")) == (twice if is_rounded_first else once)
    tilewright("verify", tmp_path, "--against", source)


def test_a_cache_of_int8_codes_from_0_1_0_is_stale(tilewright, tmp_path):
    """That release wrote the folder, and cached 64 for a weight of 64 * 2^-10."""
    shutil.copytree(Path(__file__).parents[1] / "quantised/int8-0.1.0", tmp_path / "old")
    cache, source, recipe = (tmp_path / "old" / name for name in ("cache", "model", "recipe.json"))
    tilewright("verify", cache)
    assert problems(tilewright, cache, "--against", source) == {"w.weight": "stale"}
    report = tilewright.json("convert", source, "-o", cache, "--recipe", recipe)
    assert (read_cache(cache, report)["w.weight"] == 0.0625).all()
    tilewright("verify", cache, "--against", source)
