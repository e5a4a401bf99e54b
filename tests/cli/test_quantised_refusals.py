"""Checkpoints that we cannot account for are refused by name, before a byte is written."""

import json
import os

import numpy as np
import pytest
from caches import write_recipe

from quantised import FLAVOURS, Checkpoint, quantised_llama, read_cache
from quantised.draws import BF16, E4M3, E8M0, F16, F32, I8, I32, U8

UP = "model.layers.0.mlp.up_proj"
INT4, ASYMMETRIC = "int4-packed-sym-group-bf16", "int4-packed-asym-group-bf16"
INT8 = "int8-sym-channel-f32"


@pytest.fixture
def refused(tilewright, write_checkpoint, tmp_path):
    """Asserts that each command refuses the checkpoint with all of the words, in any case."""

    def check(checkpoint, *words):
        if checkpoint:
            checkpoint.write(write_checkpoint, tmp_path / "m")
        recipe = write_recipe(tmp_path, {"match": "*"}, values={"fp8_product": "'float32'"})
        for command in (
            ["convert", "m", "-o", "out", "--quiet"],
            ["convert", "m", "-o", "out", "--recipe", recipe.name],
            ["export", "m", "-o", "out"],
            ["accuracy", "m"],
        ):
            message = tilewright.refuses(*command, cwd=tmp_path)
            for word in words:
                assert word.lower() in message.lower(), (command, message)
            assert not (tmp_path / "out").exists(), command

    return check


def ones(dtype, *shape):
    return np.ones(shape, dtype)


def stored(parts, config=None):
    """A checkpoint of one module's {suffix: array}, after a plain weight that could be written."""
    checkpoint = Checkpoint("fp8-comfyui")
    checkpoint.tensors = {"a.weight": ones(BF16, 32, 32)} | {UP + k: v for k, v in parts.items()}
    if config is not None:
        checkpoint.config["quantization_config"] = config
    return checkpoint


def changed(flavour, parts=None, weights=None, **config):
    """A weight of [64, 256] with some parts replaced, or removed by None, and a changed config."""
    shape = (2, 64, 256)[-len(FLAVOURS[flavour].shapes[0]) :]
    checkpoint = Checkpoint(flavour).add(UP, shape)
    tensors = checkpoint.tensors | {UP + suffix: part for suffix, part in (parts or {}).items()}
    checkpoint.tensors = {"a.weight": ones(BF16, 32, 32)}
    checkpoint.tensors |= {name: part for name, part in tensors.items() if part is not None}
    quantisation = checkpoint.config.get("quantization_config", {})
    quantisation |= config
    if weights:
        quantisation["config_groups"]["group_0"]["weights"] |= weights
    return checkpoint


AWQ = {".qweight": ones(I32, 256, 8), ".qzeros": ones(I32, 2, 8), ".scales": ones(F16, 2, 64)}
GPTQ = AWQ | {".qweight": ones(I32, 32, 64), ".g_idx": ones(I32, 256)}
NF4 = {
    ".weight": ones(U8, 8192, 1),
    ".weight.absmax": ones(U8, 256),
    ".weight.nested_absmax": ones(F32, 1),
    ".weight.quant_map": ones(F32, 16),
    ".weight.quant_state.bitsandbytes__nf4": ones(U8, 80),
}
LLM_INT8 = {".weight": ones(I8, 64, 256), ".SCB": ones(F32, 64), ".weight_format": ones(U8)}
TERNARY = {".weight": ones(U8, 16, 256), ".weight_scale": ones(BF16, 1)}

FOREIGN = {
    "awq": (AWQ, {"quant_method": "awq", "bits": 4, "version": "gemm"}, "AWQ"),
    "gptq": (GPTQ, {"quant_method": "gptq", "bits": 4, "desc_act": True}, "GPTQ"),
    "nf4": (NF4, {"quant_method": "bitsandbytes", "load_in_4bit": True}, "bitsandbytes"),
    "llm.int8": (LLM_INT8, {"quant_method": "bitsandbytes", "load_in_8bit": True}, "bitsandbytes"),
    "bitnet": (TERNARY, {"quant_method": "bitnet"}, "BitNet"),
}


@pytest.mark.parametrize("has_config", [True, False])
@pytest.mark.parametrize("scheme", FOREIGN)
def test_schemes_that_we_do_not_decode(tilewright, refused, tmp_path, scheme, has_config):
    parts, config, name = FOREIGN[scheme]
    checkpoint = stored(parts, config if has_config else None)
    refused(checkpoint, name, "--raw")

    assert name.lower() in tilewright("inspect", "m", cwd=tmp_path).stdout.lower()
    report = tilewright.json("convert", tmp_path / "m", "-o", tmp_path / "raw", "--raw")
    converted = read_cache(tmp_path / "raw", report)
    assert converted.keys() == checkpoint.tensors.keys()
    assert all((values == 1).all() for values in converted.values())


@pytest.mark.parametrize(
    "method", ["quanto", "quark", "torchao", "hqq", "aqlm", "auto-round", "eetq", "not-invented"]
)
@pytest.mark.parametrize("flavour", [INT8, "fp8-block-f32"])
def test_an_unknown_method_whose_tensors_look_familiar(refused, flavour, method):
    checkpoint = changed(flavour)
    checkpoint.config["quantization_config"] = {"quant_method": method}
    refused(checkpoint, method)


@pytest.mark.parametrize(
    "place",
    [
        "quantization_config",
        "compression_config",
        "text_config.quantization_config",
        "llm_config.quantization_config",
        "thinker_config.text_config.quantization_config",
    ],
)
def test_wherever_the_config_names_the_method(refused, place):
    checkpoint = stored({".weight": ones(BF16, 64, 256)})
    config = {"quant_method": "not-invented"}
    for key in reversed(place.split(".")):
        config = {key: config}
    checkpoint.config |= config
    refused(checkpoint, "not-invented")


def test_the_method_stays_text(tilewright, write_checkpoint, tmp_path):
    checkpoint = stored({}, {"quant_method": "\x1b]0;title\x07"})
    source = checkpoint.write(write_checkpoint, tmp_path / "m")
    shown = tilewright.refuses("convert", source, "-o", tmp_path / "out")
    shown += tilewright("inspect", source).stdout
    assert shown.replace("\n", "").isprintable()


UNKNOWN_COMPANIONS = {
    "another name, int8": {".weight": ones(I8, 64, 256), ".w_scale": ones(F32, 64)},
    "another name, FP8": {".weight": ones(E4M3, 64, 256), ".dequant_scale": ones(F32)},
    "a longer name": {".weight": ones(E4M3, 64, 256), ".weight_scaling_factor": ones(F32, 1)},
    "a plural": {".weight": ones(I8, 64, 256), ".weight_scales": ones(F32, 64, 1)},
    "under the weight": {".weight": ones(I8, 64, 256), ".weight.scaler": ones(F32, 64)},
    "quanto": {".weight._data": ones(I8, 64, 256), ".weight._scale": ones(F32, 64, 1)},
    "MLX": {
        ".weight": ones(np.uint32, 64, 32),
        ".biases": ones(F16, 64, 4),
        ".scales": ones(F16, 64, 4),
    },
    "HQQ": {".W_q": ones(U8, 128, 64), ".zero": ones(F16, 256, 1), ".scale": ones(F16, 256, 1)},
    "torchao": {"._weight_qdata": ones(E4M3, 64, 256), "._weight_scale": ones(F32, 64, 1)},
    "in words": {"._weight_qdata": ones(I32, 64, 32), ".scale_and_zero": ones(BF16, 2, 64, 2)},
    "named like a query's": {".q_weight": ones(np.uint32, 64, 32), ".q_scale": ones(F16, 64, 8)},
    "a scale in FP8": {".weight": ones(E4M3, 64, 256), ".block_scale": ones(E4M3, 64, 16)},
    "stacked experts": {"": ones(E4M3, 2, 64, 256), "_rescale": ones(F32, 2)},
}


@pytest.mark.parametrize("case", UNKNOWN_COMPANIONS)
def test_a_scale_of_unknown_name(refused, case):
    refused(stored(UNKNOWN_COMPANIONS[case]), UP)


ODDITIES = {
    "act order": (INT4, {".weight_g_idx": ones(I32, 256)}, "weight_g_idx"),
    "smoothed NVFP4": ("nvfp4-modelopt", {".pre_quant_scale": ones(BF16, 256)}, "pre_quant_scale"),
    "smoothed FP8": ("fp8-modelopt", {".pre_quant_scale": ones(BF16, 256)}, "pre_quant_scale"),
    "SVDQuant": (
        "nvfp4-modelopt",
        {".svdquant_lora_a": ones(BF16, 4, 256), ".svdquant_lora_b": ones(BF16, 64, 4)},
        "svdquant",
    ),
    "swizzled": ("nvfp4-modelopt", {".weight_scale": ones(U8, 128 * 16)}, "swizzle"),
    "two scales": ("fp8-block-f32", {".weight_scale": ones(F32, 1, 2)}, "weight_scale"),
    "a second scale": ("fp8-block-f32", {".weight_rescale": ones(F32)}, "weight_rescale"),
    "a second level of FP8": ("fp8-modelopt", {".weight_scale_2": ones(F32)}, "weight_scale_2"),
    "an offset for FP8": (
        "fp8-ct-channel-bf16",
        {".weight_zero_point": ones(E4M3, 64, 1)},
        "weight_zero_point",
    ),
    "an offset of another name": (INT8, {".weight_offset": ones(F32, 64, 1)}, "weight_offset"),
    "packed and not": (INT4, {".weight": ones(BF16, 64, 256)}, UP + ".weight"),
    "experts twice": ("mxfp4-gpt-oss", {"": ones(BF16, 2, 256, 64)}, UP),
}


@pytest.mark.parametrize("case", ODDITIES)
def test_a_companion_that_changes_the_meaning(refused, case):
    flavour, parts, word = ODDITIES[case]
    refused(changed(flavour, parts), word)


def test_float_weights_that_were_calibrated_and_not_compressed(refused):
    """Their library rounds them to the scales as the model runs."""
    parts = {".weight": ones(BF16, 64, 256), ".weight_zero_point": np.zeros((64, 1), I8)}
    refused(changed(INT8, parts, format="dense", quantization_status="frozen"), "weight_scale")


def test_words_that_could_hold_either_width(refused):
    checkpoint = Checkpoint("int4-packed-sym-channel-bf16").add(UP, (64, 3))
    groups = checkpoint.config["quantization_config"]["config_groups"]
    wider = FLAVOURS["int8-packed-sym-channel-bf16"].config["config_groups"]["group_0"]
    groups["group_1"] = wider
    refused(checkpoint, UP, "4 or 8 bits")


def test_a_grid_that_two_sizes_of_block_would_give(refused):
    checkpoint = changed("fp8-ct-block")
    groups = checkpoint.config["quantization_config"]["config_groups"]
    groups["group_1"] = {"weights": groups["group_0"]["weights"] | {"block_structure": [64, 192]}}
    refused(checkpoint, UP, "64x128", "64x192")


@pytest.mark.parametrize("order", ["group", "dynamic", True])
def test_an_activation_order_whose_list_is_missing(refused, order):
    refused(changed(INT4, weights={"actorder": order}), "weight_g_idx")


def test_exponents_beside_a_float_weight(refused):
    checkpoint = changed("fp8-block-e8m0", {".weight": ones(BF16, 64, 256)})
    refused(checkpoint, f"{UP}.scale, but no quantised weight")


COMPANIONS = [
    ("mxfp4-gpt-oss", "_scales"),
    ("mxfp4-openai", ".scales"),
    ("mxfp4-ct", ".weight_scale"),
    ("mxfp4-deepseek", ".scale"),
    ("mxfp8-u8", ".weight_scale_inv"),
    ("mxfp8-ct", ".weight_scale"),
    ("nvfp4-modelopt", ".weight_scale"),
    ("nvfp4-modelopt", ".weight_scale_2"),
    ("nvfp4-modelopt-old", ".weight_scale"),
    ("nvfp4-ct", ".weight_scale"),
    ("nvfp4-ct", ".weight_global_scale"),
    ("fp8-block-f32", ".weight_scale_inv"),
    ("fp8-tensor", ".weight_scale_inv"),
    ("fp8-ct-channel-bf16", ".weight_scale"),
    ("fp8-modelopt", ".weight_scale"),
    ("fp8-fbgemm", ".weight_scale"),
    ("fp8-experts-block", "_scale_inv"),
    (INT8, ".weight_scale"),
    ("int8-asym-channel-f32", ".weight_zero_point"),
    (INT4, ".weight_scale"),
    ("int4-packed-sym-channel-bf16", ".weight_shape"),
    (ASYMMETRIC, ".weight_zero_point"),
]


@pytest.mark.parametrize(("flavour", "suffix"), COMPANIONS)
def test_a_missing_companion(refused, flavour, suffix):
    refused(changed(flavour, {suffix: None}), UP)


@pytest.mark.parametrize(
    ("flavour", "suffix"),
    [("mxfp4-gpt-oss", "_blocks"), (INT4, ".weight_packed"), ("fp8-block-f32", ".weight")],
)
def test_scales_whose_weight_is_missing(refused, flavour, suffix):
    refused(changed(flavour, {suffix: None}), UP)


@pytest.mark.parametrize(("flavour", "suffix"), COMPANIONS)
def test_a_misshapen_companion(refused, flavour, suffix):
    good = changed(flavour).tensors[UP + suffix]
    shapes = [(0,), (*good.shape[:-1], good.shape[-1] + 5) if good.ndim else (5,)]
    if good.ndim > 1:
        shapes.append((good.shape[0] + 2, *good.shape[1:]))
    for shape in shapes:
        refused(changed(flavour, {suffix: np.resize(good, shape)}), UP + suffix)


@pytest.mark.parametrize(
    ("flavour", "suffix", "part"),
    [
        ("mxfp4-ct", ".weight_scale", ones(U8, 8, 64)),
        ("mxfp4-ct", ".weight_scale", ones(U8, 64, 16)),
        ("mxfp4-ct", ".weight_scale", ones(BF16, 64, 8)),
        ("mxfp4-gpt-oss", "_scales", ones(F32, 2, 64, 8)),
        ("mxfp4-gpt-oss", "_blocks", ones(U8, 2, 64, 8, 8)),
        ("mxfp4-gpt-oss", "_blocks", ones(I32, 2, 64, 8, 16)),
        ("mxfp4-deepseek", ".scale", ones(E8M0, 64, 16)),
        ("mxfp8-u8", ".weight_scale_inv", ones(U8, 64, 4)),
        ("nvfp4-ct", ".weight_scale", ones(U8, 64, 16)),
        ("nvfp4-ct", ".weight_scale", ones(E4M3, 16, 64)),
        ("nvfp4-modelopt", ".weight_scale_2", ones(I32)),
        ("fp8-block-f32", ".weight_scale_inv", ones(F32, 2, 1)),
        ("fp8-block-f32", ".weight_scale_inv", ones(I32, 1, 2)),
        (INT8, ".weight_scale", ones(F32, 256)),
        (INT8, ".weight_scale", ones(I8, 64, 1)),
        (INT4, ".weight_packed", ones(F32, 64, 32)),
        (INT4, ".weight_packed", ones(I32, 64, 31)),
        (INT4, ".weight_shape", np.array([256, 64])),
        (INT4, ".weight_shape", np.array([64, 264])),
        (INT4, ".weight_shape", np.array([64, -256])),
        (INT4, ".weight_shape", np.array([64, 2**32 + 256])),
        (INT4, ".weight_shape", np.array([2**62, 2**62])),
        (ASYMMETRIC, ".weight_zero_point", ones(I32, 64, 1)),
        (ASYMMETRIC, ".weight_zero_point", ones(F32, 8, 8)),
    ],
    ids=lambda value: value if isinstance(value, str) else f"{value.dtype}{value.shape}",
)
def test_parts_that_do_not_fit_each_other(refused, flavour, suffix, part):
    refused(changed(flavour, {suffix: part}), UP)


@pytest.mark.parametrize("bits", [1, 2, 3, 6, 16])
def test_other_bit_widths(refused, bits):
    parts = {".weight_packed": ones(I32, 64, 256 * bits // 32)}
    refused(changed(INT4, parts, {"num_bits": bits}), "bit")


HADAMARD = {"type": "hadamard", "apply": [{"targets": ["Linear"], "location": "input"}]}
AT_ODDS = {
    "8 bits": (INT4, {"weights": {"num_bits": 8}}),
    "4 bits": ("int8-packed-sym-group-bf16", {"weights": {"num_bits": 4}}),
    "group size": (INT4, {"weights": {"group_size": 64}}),
    "by channel": (INT4, {"weights": {"strategy": "channel", "group_size": None}}),
    "by group": (INT8, {"weights": {"strategy": "group", "group_size": 32}}),
    "floats": (INT4, {"weights": {"type": "float"}}),
    "asymmetric": (INT4, {"weights": {"symmetric": False}}),
    "NVFP4 for MXFP4": ("mxfp4-ct", {"format": "nvfp4-pack-quantized"}),
    "FP8 for int8": (INT8, {"format": "float-quantized", "weights": {"type": "float"}}),
    "block structure": ("fp8-ct-block", {"weights": {"block_structure": [32, 32]}}),
    "block size": ("fp8-block-f32", {"weight_block_size": [64, 64]}),
    "gpt-oss's method for int8": (INT8, {"quant_method": "mxfp4"}),
    "ModelOpt's FP8 for NVFP4": ("nvfp4-modelopt", {"quant_algo": "FP8"}),
}


@pytest.mark.parametrize("case", AT_ODDS)
def test_tensors_at_odds_with_the_config(refused, case):
    flavour, changes = AT_ODDS[case]
    refused(changed(flavour, **changes), UP)


@pytest.mark.parametrize(
    ("flavour", "changes", "word"),
    [
        (INT4, {"format": "marlin-24"}, "marlin-24"),
        (INT4, {"format": "not-invented"}, "not-invented"),
        (INT4, {"weights": {"symmetric": "false"}}, "weights.symmetric must be true or false"),
        (INT4, {"transform_config": {"config_groups": {"v": HADAMARD}}}, "transform_config"),
        (INT8, {"sparsity_config": {"format": "sparse-24-bitmask"}}, "sparse-24-bitmask"),
        ("nvfp4-modelopt", {"quant_algo": "W4A8_AWQ"}, "AWQ"),
        ("fp8-modelopt", {"quant_algo": "NOT_INVENTED"}, "NOT_INVENTED"),
        ("fp8-block-f32", {"weight_block_size": [0, 128]}, "weight_block_size"),
        ("fp8-block-f32", {"weight_block_size": [128]}, "weight_block_size"),
        ("fp8-block-f32", {"weight_block_size": "128x128"}, "weight_block_size"),
        ("fp8-block-f32", {"quant_method": 7}, "quant_method"),
    ],
    ids=str,
)
def test_a_config_that_we_do_not_understand(refused, flavour, changes, word):
    refused(changed(flavour, **changes), word)


@pytest.mark.parametrize(
    "flavour", ["mxfp4-gpt-oss", "mxfp4-ct", "mxfp4-deepseek", "mxfp8-u8", "fp8-block-e8m0"]
)
def test_the_exponent_on_which_the_libraries_disagree(
    tilewright, write_checkpoint, tmp_path, flavour
):
    """Only the data shows it, so other files may be there already. This weight's is not."""
    checkpoint = changed(flavour)
    name = next(name for name in checkpoint.tensors if "scale" in name)
    checkpoint.tensors[name].reshape(-1).view(U8)[-1] = 255
    source = checkpoint.write(write_checkpoint, tmp_path / "m")
    for isa in ("scalar", "auto"):
        for command in ("convert", "export"):
            out = tmp_path / f"{command}-{isa}"
            message = tilewright.refuses(command, source, "-o", out, env={"TILEWRIGHT_ISA": isa})
            assert "255" in message.replace(str(tmp_path), "")
            assert UP in message
            assert [*out.glob(f"{UP}*"), *out.glob("*.safetensors")] == []


@pytest.mark.parametrize("damage", ["cut off", "missing", "not in its file"])
def test_a_damaged_file_of_scales(refused, write_checkpoint, write_safetensors, tmp_path, damage):
    source = Checkpoint("mxfp4-ct").add(UP, (64, 256)).write(write_checkpoint, tmp_path / "m", 2)
    scales = source / "model-00002-of-00002.safetensors"
    if damage == "cut off":
        os.truncate(scales, scales.stat().st_size - 1)
    elif damage == "missing":
        scales.unlink()
    else:
        write_safetensors(scales, {"other": ones(F32, 1)})
    refused(None, scales.name)


@pytest.mark.parametrize("flavour", ["mxfp4-ct", "nvfp4-modelopt", INT8, "fp8-ct-channel-bf16"])
def test_one_shard_without_its_scales(tilewright, write_checkpoint, tmp_path, flavour):
    source = Checkpoint(flavour).add(UP, (64, 256)).write(write_checkpoint, tmp_path / "m", 2)
    index = json.loads((source / "model.safetensors.index.json").read_text())["weight_map"]
    shard = source / index.get(UP + ".weight", index.get(UP + ".weight_packed"))
    assert UP in tilewright.refuses("convert", shard, "-o", tmp_path / "out")


def test_tt_transformers_refuses_too(tilewright, write_checkpoint, tmp_path):
    checkpoint = quantised_llama(INT8)
    del checkpoint.tensors[UP + ".weight_scale"]
    source = checkpoint.write(write_checkpoint, tmp_path / "m")
    flags = ["-o", tmp_path / "out", "--recipe", "tt_transformers"]
    for more in ([], ["--dry-run"], ["--part", "0/50"]):
        assert UP in tilewright.refuses("convert", source, *flags, *more)
        assert not (tmp_path / "out").exists()


def test_verify_does_not_approve_what_convert_refuses(tilewright, write_checkpoint, tmp_path):
    checkpoint = stored({".weight": ones(I8, 64, 256)})
    source = checkpoint.write(write_checkpoint, tmp_path / "m")
    tilewright("convert", source, "-o", tmp_path / "cache")
    stored(LLM_INT8).write(write_checkpoint, source)
    for command in (["verify", "cache", "--against", "m"], ["diff", "cache", "m"]):
        done = tilewright(*command, status=1, cwd=tmp_path)
        assert "bitsandbytes" in done.stdout + done.stderr
