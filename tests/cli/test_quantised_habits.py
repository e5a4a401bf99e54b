"""What published checkpoints hold besides their weights, and how their configs differ."""

import json

import numpy as np
import pytest
from caches import contents

from quantised import (
    FLAVOURS,
    Checkpoint,
    digest,
    digests,
    quantised_llama,
    read_cache,
    read_folder,
    recorded,
    sample,
)
from quantised.draws import BF16, E4M3, F16, F32, I8, I32, U8

UP = "model.layers.0.mlp.up_proj"
INT4 = "int4-packed-sym-group-bf16"


@pytest.fixture
def gives(tilewright, write_checkpoint, tmp_path):
    """Asserts that convert and export give just these digests. Gives the conversion's report."""

    def check(checkpoint, expected, source=None):
        source = source or checkpoint.write(write_checkpoint, tmp_path / "m")
        cache, exported = tmp_path / "cache", tmp_path / "e"
        done = tilewright("convert", source, "-o", cache, "--set", "fp8_product=library", "--json")
        report = json.loads(done.stdout)
        assert digests(read_cache(cache, report)) == expected
        tilewright("export", source, "-o", exported)
        assert digests(read_folder(exported)) == expected
        return report

    return check


def add_plain(checkpoint, name, *shape):
    checkpoint.tensors[name] = checkpoint.random.floats(shape)
    return {name: digest(checkpoint.tensors[name])}


def groups_of(checkpoint):
    return checkpoint.config["quantization_config"]["config_groups"]


ATTENTION = "model.layers.0.self_attn"
ACTIVATIONS = {
    "fp8-ct-tensor-bf16": [
        f"{UP}.input_scale",
        f"{UP}.output_scale",
        f"{ATTENTION}.k_scale",
        f"{ATTENTION}.v_scale",
        f"{ATTENTION}.q_scale",
    ],
    "int8-sym-channel-bf16": [f"{UP}.input_scale", f"{UP}.input_zero_point"],
    "nvfp4-ct": [f"{UP}.input_global_scale"],
    "nvfp4-modelopt": [f"{UP}.input_scale", f"{UP}.k_scale", f"{ATTENTION}.v_proj.v_scale"],
    "fp8-autofp8": [f"{UP}.input_scale", f"{ATTENTION}.kv_scale"],
    "fp8-tensor": [f"{UP}.activation_scale"],
    "fp8-mistral": [f"{UP}.qscale_act"],
    "fp8-comfyui": [f"{UP}.scale_input"],
    "fp8-fbgemm": [f"{UP}.input_scale_ub"],
    "fp8-experts-Ex1x1": ["model.layers.0.mlp.experts.down_proj_activation_scale"],
    "fp8-experts-modelopt": ["model.layers.0.mlp.experts.down_proj_input_scale"],
}


@pytest.mark.parametrize("flavour", ACTIVATIONS)
def test_scales_of_activations_are_skipped_and_listed(gives, flavour):
    checkpoint = sample(flavour, every=False)
    for name in ACTIVATIONS[flavour]:
        checkpoint.tensors[name] = np.full(1, 3, I8 if "zero_point" in name else F32)
    assert sorted(gives(checkpoint, recorded(checkpoint))["skipped"]) == sorted(
        ACTIVATIONS[flavour]
    )


@pytest.mark.parametrize(
    "flavour", [INT4, "nvfp4-modelopt", "mxfp4-deepseek", "mxfp4-gpt-oss", "fp8-block-f32"]
)
def test_plain_tensors_beside_quantised_ones(gives, flavour):
    """Among them are real parameters that are named like scales."""
    checkpoint = sample(flavour, every=False)
    expected = recorded(checkpoint)
    module = FLAVOURS[flavour].module.format(0)
    for name, shape in {
        module + (".bias" if FLAVOURS[flavour].suffix else "_bias"): [37],
        "lm_head.weight": [40, 64],
        "model.embed_tokens.weight": [40, 64],
        "model.layers.0.mlp.gate.weight": [8, 64],
        "model.layers.0.mlp.gate.e_score_correction_bias": [8],
        "model.layers.0.self_attn.sinks": [4],
        "model.layers.0.layer_scale": [64],
        "block.0.mlp.norm.scale": [64],
        "layers.0.hc_attn_scale": [3],
        "logit_scale": [],
        "vision_tower.blocks.0.layer_scale1.lambda1": [64],
        "router.per_expert_scale": [8],
        "router.scale": [64],
        "router.proj.weight": [8, 64],
    }.items():
        expected |= add_plain(checkpoint, name, *shape)
    gives(checkpoint, expected)


def test_a_plain_model_keeps_whatever_is_named_like_a_scale(gives):
    checkpoint, expected = Checkpoint("fp8-comfyui"), {}
    for name in ("a.weight", "a.scale", "b.scales", "b.blocks", "c.input_scale", "c.k_scale"):
        expected |= add_plain(checkpoint, name, 8, 8)
    gives(checkpoint, expected)


@pytest.mark.parametrize("flavour", [None, INT4, "mxfp4-deepseek", "nvfp4-modelopt"])
def test_plain_integers_stay_as_they_are(tilewright, write_checkpoint, tmp_path, flavour):
    checkpoint = sample(flavour, every=False) if flavour else Checkpoint("fp8-comfyui")
    integers = {
        "embeddings.position_ids": np.arange(64, dtype=np.int64)[None],
        "layers.0.ffn.gate.tid2eid": np.arange(60, dtype=I32).reshape(10, 6),
        "h.0.attn.bias": np.tri(8, dtype=U8),
        "bn.num_batches_tracked": np.array(7, np.int64),
    }
    if not flavour:
        integers["table.weight"] = np.arange(-8, 8, dtype=I8).reshape(4, 4)
    checkpoint.tensors |= integers
    source = checkpoint.write(write_checkpoint, tmp_path / "m")
    converted = read_cache(tmp_path, tilewright.json("convert", source, "-o", tmp_path))
    tilewright("export", source, "-o", tmp_path / "e")
    exported = read_folder(tmp_path / "e")
    for name, values in integers.items():
        np.testing.assert_array_equal(converted[name], values)
        np.testing.assert_array_equal(exported[name], values, strict=True)


def test_fp8_that_was_only_cast(gives):
    checkpoint = Checkpoint("fp8-comfyui")
    codes = checkpoint.tensors[UP + ".weight"] = checkpoint.random.codes((37, 75), E4M3)
    gives(checkpoint, {UP + ".weight": digest(codes.astype(BF16))})


@pytest.mark.parametrize("flavour", ["int8-sym-channel-bf16", "fp8-ct-channel-bf16"])
def test_zero_points_of_zero_from_older_releases(gives, flavour):
    checkpoint = sample(flavour, every=False)
    for name, (_, parts) in checkpoint.weights.items():
        zeros = np.zeros(parts[".weight_scale"].shape, parts[".weight"].dtype)
        checkpoint.tensors[name + "_zero_point"] = zeros
    gives(checkpoint, recorded(checkpoint))


def test_a_weight_shape_of_int32(gives):
    checkpoint = sample(INT4, every=False)
    for name in checkpoint.weights:
        checkpoint.tensors[name + "_shape"] = checkpoint.tensors[name + "_shape"].astype(I32)
    gives(checkpoint, recorded(checkpoint))


def test_codes_of_safetensors_dtype_f4(gives, write_checkpoint, tmp_path):
    """Its shapes count elements, where those of I8 count bytes."""
    checkpoint = sample("mxfp4-deepseek", every=False)
    path = checkpoint.write(write_checkpoint, tmp_path / "m") / "model.safetensors"
    content = path.read_bytes()
    end = 8 + int.from_bytes(content[:8], "little")
    header = json.loads(content[8:end])
    for name in checkpoint.weights:
        rows, columns = header[name]["shape"]
        header[name] |= {"dtype": "F4", "shape": [rows, 2 * columns]}
    text = json.dumps(header).encode()
    path.write_bytes(len(text).to_bytes(8, "little") + text + content[end:])
    gives(checkpoint, recorded(checkpoint), path.parent)


@pytest.mark.parametrize(
    "flavour",
    [
        "mxfp4-gpt-oss",
        "mxfp4-ct",
        "nvfp4-ct",
        "nvfp4-modelopt",
        "mxfp8-ct",
        "int8-sym-channel-f32",
        "int4-packed-asym-group-bf16",
    ],
)
def test_tensors_that_explain_themselves_need_no_config(gives, write_checkpoint, tmp_path, flavour):
    checkpoint = sample(flavour, every=False)
    source = write_checkpoint(tmp_path / "m", checkpoint.tensors) / "model.safetensors"
    gives(checkpoint, recorded(checkpoint), source)


CONFIGS = {
    "nothing but the format": lambda config: {
        key: config[key] for key in ("quant_method", "format")
    },
    "empty sparsity and transforms": lambda config: (
        config | {"sparsity_config": {}, "transform_config": {}, "version": "0.21.0"}
    ),
    "null sparsity and transforms": lambda config: (
        config | {"sparsity_config": None, "transform_config": None, "ignore": None}
    ),
    "sparse, and stored dense": lambda config: (
        config | {"sparsity_config": {"format": "dense", "sparsity_structure": "2:4"}}
    ),
    "the status of 2024": lambda config: (
        config | {"quantization_status": "frozen", "global_compression_ratio": 1.88}
    ),
    "a preset's name": lambda config: config | {"config_groups": {"W4A16_ASYM": ["Linear"]}},
    "a group for activations alone": lambda config: (
        config
        | {
            "config_groups": {"a": {"targets": ["LlamaAttention"], "weights": None}}
            | config["config_groups"]
        }
    ),
}


@pytest.mark.parametrize("habit", CONFIGS)
def test_configs_of_compressed_tensors(gives, habit):
    checkpoint = sample("int4-packed-group-128", every=False)
    config = checkpoint.config
    config["quantization_config"] = CONFIGS[habit](config["quantization_config"])
    gives(checkpoint, recorded(checkpoint))


@pytest.mark.parametrize(
    "changes",
    [
        {"actorder": "weight"},
        {"actorder": "static"},
        {"strategy": None},
        {"type": "INT", "strategy": "GROUP"},
        {"observer": "mse", "observer_kwargs": {}, "block_structure": None, "zp_dtype": None},
    ],
    ids=str,
)
def test_settings_that_leave_the_weights_as_they_are(gives, changes):
    checkpoint = sample(INT4, every=False)
    groups_of(checkpoint)["group_0"]["weights"] |= changes
    gives(checkpoint, recorded(checkpoint))


def test_a_group_size_of_minus_one_is_a_channel(gives):
    checkpoint = sample("int4-packed-sym-channel-bf16", every=False)
    groups_of(checkpoint)["group_0"]["weights"] |= {"group_size": -1, "strategy": None}
    gives(checkpoint, recorded(checkpoint))


def mixture(*flavours):
    """The samples of several flavours under one config, and the digests of all their weights."""
    mixed, expected = Checkpoint(flavours[0]), {}
    for i, flavour in enumerate(flavours):
        part = sample(flavour, every=False)
        mixed.tensors |= {f"part{i}.{name}": tensor for name, tensor in part.tensors.items()}
        expected |= {f"part{i}.{name}": value for name, value in recorded(part).items()}
    return mixed, expected


def test_mixed_formats_of_compressed_tensors(gives):
    flavours = ["nvfp4-ct", "mxfp4-ct", "mxfp8-ct", "fp8-ct-channel-f16", "fp8-ct-block-16x48"]
    flavours += ["fp8-ct-block", INT4, "int8-packed-asym-group-f16", "int8-sym-tensor-f32"]
    flavours += ["int4-packed-group-128", "int4-packed-asym-group-f32"]
    checkpoint, expected = mixture(*flavours)
    checkpoint.config["quantization_config"]["format"] = "mixed-precision"
    for i, flavour in enumerate(flavours):
        config = FLAVOURS[flavour].config
        its_own = {"targets": [f"re:part{i}\\..*"], "format": config["format"]}
        groups_of(checkpoint)[f"group_{i}"] = config["config_groups"]["group_0"] | its_own
    gives(checkpoint, expected)


def test_mixed_formats_of_modelopt(gives):
    checkpoint, expected = mixture("nvfp4-modelopt-old", "fp8-modelopt")
    layers = {
        name.removesuffix(".weight"): {"quant_algo": "NVFP4" if "part0" in name else "FP8"}
        for name in expected
    }
    details = {"quant_algo": "MIXED_PRECISION", "quantized_layers": layers}
    checkpoint.files = {"hf_quant_config.json": {"quantization": details}}
    gives(checkpoint, expected)


def test_deepseeks_fp4_experts_and_fp8_attention(gives):
    gives(*mixture("mxfp4-deepseek", "fp8-block-e8m0", "fp8-block-e8m0-partial"))


@pytest.mark.parametrize("flavour", ["fp8-block-3x7-partial", "fp8-ct-channel-f16", INT4])
@pytest.mark.parametrize("at_the_top_too", [False, True])
def test_a_text_config_and_a_language_model(gives, tmp_path, flavour, at_the_top_too):
    checkpoint = sample(flavour, every=False)
    expected = {"language_model." + name: value for name, value in recorded(checkpoint).items()}
    checkpoint.tensors = {"language_model." + name: t for name, t in checkpoint.tensors.items()}
    expected |= add_plain(checkpoint, "vision_tower.fc.weight", 40, 40)
    text = checkpoint.config
    checkpoint.config = {"model_type": "kimi", "text_config": text, "vision_config": {"depth": 2}}
    if at_the_top_too:
        checkpoint.config["quantization_config"] = text["quantization_config"]
    gives(checkpoint, expected)
    assert "quantization_config" not in (tmp_path / "e" / "config.json").read_text()


@pytest.mark.parametrize("prefix", ["language_model.model.", "model.language_model."])
def test_tt_transformers_under_a_language_model(tilewright, write_checkpoint, tmp_path, prefix):
    checkpoint = quantised_llama(INT4)
    flags = ["--recipe", "tt_transformers", "-o"]
    plain = checkpoint.write(write_checkpoint, tmp_path / "plain" / "m")
    tilewright("convert", plain, *flags, tmp_path / "a")

    def renamed(name):
        if name.startswith("model."):
            return prefix + name.removeprefix("model.")
        return "language_model." + name if prefix.startswith("language") else name

    checkpoint.tensors = {renamed(name): tensor for name, tensor in checkpoint.tensors.items()}
    checkpoint.config = {"model_type": "llava", "text_config": checkpoint.config}
    nested = checkpoint.write(write_checkpoint, tmp_path / "nested" / "m")
    tilewright("convert", nested, *flags, tmp_path / "b")
    assert contents(tmp_path / "b") == contents(tmp_path / "a")


def test_a_float16_model_with_a_null_config(gives):
    checkpoint = Checkpoint("fp8-comfyui")
    checkpoint.config["quantization_config"] = None
    values = checkpoint.tensors["w"] = checkpoint.random.floats((37, 75), F16)
    gives(checkpoint, {"w": digest(values.astype(BF16))})


def test_a_model_that_was_cast_to_fp8_whole(tilewright, write_checkpoint, tmp_path):
    shapes = {"p.weight": (32, 32), "p.bias": 32, "n.weight": 32, "n.running_var": 32, "q.scale": 8}
    tensors = {name: np.full(shape, 1.5, E4M3) for name, shape in shapes.items()}
    source = write_checkpoint(tmp_path / "m", tensors)
    converted = read_cache(tmp_path, tilewright.json("convert", source, "-o", tmp_path))
    assert converted.keys() == tensors.keys()
    assert all((values == 1.5).all() for values in converted.values())
