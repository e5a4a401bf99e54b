"""Whole checkpoints: transformers loads each export, with the library's weights and logits."""

import json
import shutil
from types import SimpleNamespace

import pytest
import torch
import transformers
from judges import LIBRARIES, assert_same_bits, to_bfloat16, to_torch
from safetensors.torch import load_file, save_file
from tiny_models import TOKENS, load, save_with_compressed_tensors, save_with_modelopt, tiny_model
from tokenizers import Tokenizer, models
from transformers.integrations.finegrained_fp8 import Fp8Quantize

from quantised import Checkpoint, read_cache, read_folder

ATTENTION, MLP = ["re:.*self_attn.*_proj$"], ["re:.*mlp.*_proj$"]


@pytest.fixture
def check_export(tilewright, tmp_path):
    """Exports in one file and in shards, and holds both, and a cache, to the reference model."""

    def check(source, reference):
        expected = reference.state_dict()
        with torch.no_grad():
            logits = reference(TOKENS).logits
        assert logits.isfinite().all()
        assert logits.std() > 0.01
        for folder, flags in (("whole", []), ("shards", ["--shard-size", 200_000])):
            tilewright("export", source, "-o", tmp_path / folder, *flags)
            assert (tmp_path / folder / "model.safetensors.index.json").exists() == bool(flags)
            model = load(tmp_path / folder)
            assert model.dtype == torch.bfloat16
            assert not hasattr(model.config, "quantization_config")
            for name, tensor in model.state_dict().items():
                assert_same_bits(to_bfloat16(tensor), to_bfloat16(expected[name]), name)
            with torch.no_grad():
                assert torch.equal(model(TOKENS).logits, logits)

        cache = tmp_path / "cache"
        report = tilewright.json("convert", source, "-o", cache, "--set", "fp8_product=library")
        converted, exported = read_cache(cache, report), read_folder(tmp_path / "whole")
        assert converted.keys() == exported.keys()
        for name, values in converted.items():
            assert_same_bits(values, exported[name].astype(values.dtype), name)

    return check


INTEGERS = ["W4A16", "W4A16_ASYM", "W8A16", "W8A8", "W4A8", "W4AFP8"]
FLOATS = ["FP8", "FP8_DYNAMIC", "FP8_BLOCK", "NVFP4", "NVFP4A16", "MXFP4", "MXFP4A16", "MXFP8"]


@pytest.mark.parametrize("preset", INTEGERS + FLOATS)
def test_compressed_tensors(check_export, tmp_path, preset):
    model = tiny_model(intermediate_size=320 if preset == "FP8_BLOCK" else 256)
    reference = save_with_compressed_tensors(model, tmp_path / "m", {preset: ["Linear"]})
    check_export(tmp_path / "m", reference)


@pytest.mark.parametrize("dtype", [torch.float16, torch.float32], ids=str)
@pytest.mark.parametrize("preset", ["W4A16_ASYM", "W8A8", "FP8_DYNAMIC", "NVFP4A16"])
def test_compressed_tensors_of_other_dtypes(check_export, tmp_path, preset, dtype):
    reference = save_with_compressed_tensors(
        tiny_model(dtype=dtype), tmp_path / "m", {preset: ["Linear"]}
    )
    check_export(tmp_path / "m", reference)


HABITS = {
    "FP8 attention and an NVFP4 MLP": ("llama", {"FP8_DYNAMIC": ATTENTION, "NVFP4": MLP}, {}),
    "two bit widths": ("llama", {"W8A16": ATTENTION, "W4A16_ASYM": MLP}, {}),
    "a width for one layer": (
        "llama",
        {"W4A16": ["Linear"], "W8A16": ["model.layers.1.mlp.down_proj"]},
        {},
    ),
    "an ignore list": (
        "llama",
        {"W4A16": ["Linear"]},
        {"ignore": ["lm_head", "re:.*layers.0.*", "model.layers.1.mlp.up_proj"]},
    ),
    "the head and the embedding": ("llama", {"W8A16": ["Linear", "Embedding"]}, {"ignore": []}),
    "biases and a tied head": ("qwen2", {"W8A8": ["Linear"]}, {}),
    "scales for the KV cache": (
        "llama",
        {"FP8": ["Linear"]},
        {"kv_cache_scheme": {"num_bits": 8, "type": "float", "strategy": "tensor"}},
    ),
    "shards": ("llama", {"W4A16_ASYM": ["Linear"]}, {"shard_size": "10KB"}),
}


@pytest.mark.parametrize("habit", HABITS)
def test_habits_of_compressed_tensors(check_export, tmp_path, habit):
    architecture, presets, options = HABITS[habit]
    source = tmp_path / "m"
    reference = save_with_compressed_tensors(tiny_model(architecture), source, presets, **options)
    check_export(source, reference)


@pytest.mark.parametrize(
    ("preset", "name"),
    [("W2A16", "num_bits is 2"), ("W6A16", "num_bits is 6"), ("MXFP6A16", "mxfp6")],
)
def test_other_widths_are_refused(tilewright, tmp_path, preset, name):
    save_with_compressed_tensors(tiny_model(), tmp_path / "m", {preset: ["Linear"]})
    message = tilewright.refuses("export", "m", "-o", "e", cwd=tmp_path)
    assert name in message
    assert not (tmp_path / "e").exists()


@pytest.mark.parametrize(
    ("architecture", "preset"),
    [
        ("llama", "FP8_DEFAULT_CFG"),
        ("llama", "FP8_PER_CHANNEL_PER_TOKEN_CFG"),
        ("llama", "FP8_2D_BLOCKWISE_WEIGHT_ONLY_CFG"),
        ("llama", "MXFP8_DEFAULT_CFG"),
        ("llama", "MXFP4_DEFAULT_CFG"),
        ("llama", "NVFP4_DEFAULT_CFG"),
        ("qwen2", "NVFP4_MLP_ONLY_CFG"),
        ("qwen3_moe", "NVFP4_DEFAULT_CFG"),
        ("llama4_text", "FP8_DEFAULT_CFG"),
    ],
)
def test_modelopt(check_export, tmp_path, architecture, preset):
    """transformers cannot load these, so ModelOpt decodes each weight into a plain checkpoint."""
    source = save_with_modelopt(tiny_model(architecture), tmp_path / "m", preset)
    judge = LIBRARIES["modelopt_" + preset.split("_")[0].lower()]
    stored, plain = load_file(source / "model.safetensors"), {}
    for name, tensor in stored.items():
        scale = name + ("_scale" if name.endswith(".weight") else "_weight_scale")
        if scale in stored:
            parts = {key: stored[key] for key in (name, scale, scale + "_2") if key in stored}
            plain[name] = judge(None, parts)
        elif "_scale" not in name:
            plain[name] = tensor
    tiny_model(architecture).config.save_pretrained(tmp_path / "plain")
    save_file(plain, tmp_path / "plain" / "model.safetensors")
    check_export(source, load(tmp_path / "plain"))
    assert not (tmp_path / "whole" / "hf_quant_config.json").exists()


@pytest.mark.parametrize(
    ("architecture", "preset", "name"),
    [
        ("llama", "INT4_AWQ_CFG", "AWQ"),
        ("llama", "INT8_SMOOTHQUANT_CFG", "W8A8_SQ_PER_CHANNEL"),
        ("llama", "INT8_WEIGHT_ONLY_CFG", "W8A16"),
        ("llama", "W4A8_NVFP4_FP8_CFG", "W4A8_NVFP4_FP8"),
        ("gpt_oss", "NVFP4_DEFAULT_CFG", "experts"),
    ],
)
def test_what_modelopt_writes_and_we_refuse(tilewright, tmp_path, architecture, preset, name):
    save_with_modelopt(tiny_model(architecture), tmp_path / "m", preset)
    assert name in tilewright.refuses("export", "m", "-o", "e", cwd=tmp_path)
    assert not (tmp_path / "e").exists()


def requantise(model, folder, config, change):
    """Saves the model with each tensor replaced by change(name, tensor), which gives a dict."""
    model.save_pretrained(folder)
    tensors = {}
    for name, tensor in load_file(folder / "model.safetensors").items():
        tensors |= change(name, tensor)
    save_file(tensors, folder / "model.safetensors", {"format": "pt"})
    saved = json.loads((folder / "config.json").read_text())
    (folder / "config.json").write_text(json.dumps(saved | {"quantization_config": config}))
    return folder


def test_gpt_oss(check_export, tmp_path):
    """transformers quantises to MXFP4 only on a GPU, so the codes and the scales are random."""

    def change(name, tensor):
        if not name.endswith(("experts.gate_up_proj", "experts.down_proj")):
            return {name: tensor}
        stored = Checkpoint("mxfp4-gpt-oss").add(name, tuple(tensor.mT.shape)).tensors
        return {name: to_torch(part) for name, part in stored.items()}

    config = Checkpoint("mxfp4-gpt-oss").config["quantization_config"]
    source = requantise(tiny_model("gpt_oss"), tmp_path / "m", config, change)
    reference = load(source, quantization_config=transformers.Mxfp4Config(dequantize=True))
    check_export(source, reference)


@pytest.mark.parametrize(
    ("architecture", "options"),
    [
        ("llama", {}),
        ("llama", {"scale_fmt": "ue8m0"}),
        ("qwen2", {"weight_block_size": (32, 64)}),
        ("qwen3_moe", {}),
    ],
    ids=str,
)
def test_the_fp8_of_transformers(check_export, tmp_path, architecture, options):
    config = transformers.FineGrainedFP8Config(**options)
    quantiser = Fp8Quantize(SimpleNamespace(quantization_config=config))

    def change(name, tensor):
        is_linear = name.endswith("_proj.weight")
        return quantiser.convert({name: tensor}) if is_linear else {name: tensor}

    source = requantise(tiny_model(architecture), tmp_path / "m", config.to_dict(), change)
    reference = load(source, quantization_config=transformers.FineGrainedFP8Config(dequantize=True))
    check_export(source, reference)


def test_the_tokenizer_and_the_generation_config(tilewright, tmp_path):
    source, exported = tmp_path / "m", tmp_path / "e"
    model = tiny_model()
    model.generation_config.max_new_tokens = 5
    save_with_compressed_tensors(model, source, {"W4A16": ["Linear"]})
    words = Tokenizer(models.WordLevel({"?": 0, "tile": 1, "wright": 2}, unk_token="?"))
    tokenizer = transformers.PreTrainedTokenizerFast(tokenizer_object=words)
    tokenizer.chat_template = {"default": "{{ messages[0].content }}", "tool_use": "tile"}
    tokenizer.save_pretrained(source)
    tilewright("export", source, "-o", exported)
    shutil.rmtree(source)

    loaded = transformers.AutoTokenizer.from_pretrained(exported)
    assert loaded.chat_template == tokenizer.chat_template
    assert loaded.encode("wright") == [2]
    assert load(exported).generate(torch.tensor([[2]]), min_new_tokens=5).shape == (1, 6)
