"""Each way in which a published checkpoint stores a quantised weight."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace

import numpy as np

from .draws import BF16, E4M3, E5M2, E8M0, F16, F32, I8, I32, U8, every_scale

WHOLE = None  # As a side of a block: all of that dim.


@dataclass(frozen=True)
class Flavour:
    # The function of tests/quantisers/judges.py that says what the weight is.
    judge: str
    # The checkpoint's quantization_config.
    config: dict | None
    # store(draw, shape) gives {suffix: array} for a weight of [..., outputs, inputs].
    store: Callable
    # The shapes of the sample's random weights.
    shapes: list
    # The shape of a weight in which every code meets every scale.
    every: tuple | None = None
    # How the sample names weight number {}, and what the decoded weight adds to that.
    module: str = "model.layers.{}.mlp.up_proj"
    suffix: str = ".weight"
    # For FP8: the rows and columns that share a scale.
    block: tuple | None = None
    # Other JSON files of the folder.
    files: dict = field(default_factory=dict)


EXPERTS = {"module": "model.layers.{}.mlp.experts.down_proj", "suffix": ""}
ANY_SHAPES = [(37, 75), (1, 1), (130, 257), (64, 64)]
STACKED_SHAPES = [(3, 37, 75), (2, 130, 33), (1, 5, 7)]


def group_shapes(group):
    return [(37, 3 * group), (1, group), (66, 17 * group)]


def grid(shape, block):
    sides = zip(shape[-2:], block, strict=True)
    return (*shape[:-2], *(-(-size // (side or size)) for size, side in sides))


def compressed_tensors_config(storage, **weights):
    weights = {"symmetric": True, "dynamic": False, "actorder": None, "group_size": None} | weights
    group = {"targets": ["Linear"], "weights": weights, "input_activations": None}
    return {
        "quant_method": "compressed-tensors",
        "format": storage,
        "quantization_status": "compressed",
        "config_groups": {"group_0": group},
        "ignore": ["lm_head"],
        "kv_cache_scheme": None,
    }


def modelopt_config(algorithm, **weights):
    weights = {"dynamic": False, "type": "float"} | weights
    return {
        "quant_method": "modelopt",
        "quant_algo": algorithm,
        "config_groups": {"group_0": {"targets": ["Linear"], "weights": weights}},
        "ignore": ["lm_head"],
        "producer": {"name": "modelopt", "version": "0.49.0"},
    }


def in_a_file_of_its_own(flavour):
    """Older releases of ModelOpt leave config.json as it was."""
    details = {"quant_algo": flavour.config["quant_algo"], "exclude_modules": ["lm_head"]}
    content = {"producer": flavour.config["producer"], "quantization": details}
    return replace(flavour, config=None, files={"hf_quant_config.json": content})


def fp8_config(block=(128, 128), **more):
    config = {"quant_method": "fp8", "fmt": "e4m3", "activation_scheme": "dynamic"}
    return config | {"weight_block_size": block and list(block)} | more


def gpt_oss(judge, config, joint, module):
    def store(draw, shape):
        groups = grid(shape, (1, 32))
        blocks = draw.codes((*groups, 16), U8)
        return {joint + "blocks": blocks, joint + "scales": draw.scales(groups, U8)}

    shapes = [(3, 37, 96), (1, 1, 32), (2, 66, 544), (2, 64, 64)]
    return Flavour(judge, config, store, shapes, (1, 255, 512), module, suffix="")


def four_bit_floats(judge, config, codes, scales, group, global_scale=None):
    """`codes` and `scales` are a suffix and a dtype; `global_scale` is a suffix and a shape."""

    def store(draw, shape):
        parts = {
            codes[0]: draw.codes(grid(shape, (1, 2)), codes[1]),
            scales[0]: draw.scales(grid(shape, (1, group)), scales[1]),
        }
        if global_scale:
            suffix, its_shape = global_scale
            parts[suffix] = draw.global_scale(its_shape, divides=suffix == ".weight_global_scale")
        return parts

    return Flavour(judge, config, store, group_shapes(group), (len(every_scale(scales[1])), 512))


def fp8(judge, config, scale, dtype, block, shapes, *, shaped=None, codes=E4M3, **more):
    """`shaped` turns the shape of the grid of scales into the shape that is stored."""

    def store(draw, shape):
        scales = grid(shape, block)
        return {
            more.get("suffix", ".weight"): draw.codes(shape, codes),
            scale: draw.scales(shaped(scales) if shaped else scales, dtype),
        }

    return Flavour(judge, config, store, shapes, block=block, **more)


def one_number(_):
    return ()


def no_columns(scales):
    return scales[:-1]


def strategy_of(block):
    if block == (WHOLE, WHOLE):
        return {"strategy": "tensor"}
    if block == (1, WHOLE):
        return {"strategy": "channel"}
    if block[0] == 1:
        return {"strategy": "group", "group_size": block[1]}
    return {"strategy": "block", "block_structure": list(block)}


def shapes_for(block):
    return group_shapes(block[1]) if block[0] == 1 and block[1] else ANY_SHAPES


def compressed_fp8(dtype, block, every=None):
    config = compressed_tensors_config(
        "float-quantized", num_bits=8, type="float", **strategy_of(block)
    )
    shaped = no_columns if block == (WHOLE, WHOLE) else None
    arguments = (config, ".weight_scale", dtype, block, shapes_for(block))
    return fp8("compressed_tensors", *arguments, shaped=shaped, every=every)


def integers(bits, packed, symmetric, dtype, block, every=None):
    def store(draw, shape):
        is_whole = block == (WHOLE, WHOLE)
        scales = (1,) if is_whole else grid(shape, block)
        parts = {".weight_scale": draw.scales(scales, dtype, signed=True)}
        if packed:
            parts[".weight_packed"] = draw.codes(grid(shape, (1, 32 // bits)), I32)
            parts[".weight_shape"] = np.array(shape, np.int64)
        else:
            parts[".weight"] = draw.codes(shape, I8) >> 8 - bits
        if not symmetric and packed and not is_whole:
            parts[".weight_zero_point"] = draw.bits(grid(scales, (32 // bits, 1)), I32)
        elif not symmetric:
            parts[".weight_zero_point"] = draw.bits(scales, I8) >> 8 - bits
        return parts

    storage = "pack-quantized" if packed else "int-quantized"
    config = compressed_tensors_config(
        storage, num_bits=bits, type="int", symmetric=symmetric, **strategy_of(block)
    )
    return Flavour("compressed_tensors", config, store, shapes_for(block), every)


def stacked(flavour):
    return replace(flavour, shapes=[(3, *shape) for shape in flavour.shapes[:2]], every=None)


def mxfp4_flavours():
    config = {"quant_method": "mxfp4", "modules_to_not_convert": ["model.layers.*.self_attn"]}
    yield "mxfp4-gpt-oss", gpt_oss("gpt_oss", config, "_", EXPERTS["module"])
    yield "mxfp4-openai", gpt_oss("openai", None, ".", "block.{}.mlp.mlp1_weight")
    config = compressed_tensors_config(
        "mxfp4-pack-quantized",
        num_bits=4,
        type="float",
        scale_dtype="torch.uint8",
        **strategy_of((1, 32)),
    )
    parts = (".weight_packed", U8), (".weight_scale", U8)
    yield "mxfp4-ct", four_bit_floats("compressed_tensors", config, *parts, 32)
    config = modelopt_config("MXFP4", num_bits=4, group_size=32, strategy="group")
    parts = (".weight", U8), (".weight_scale", U8)
    yield "mxfp4-modelopt", four_bit_floats("modelopt_mxfp4", config, *parts, 32)
    config = fp8_config(scale_fmt="ue8m0")
    deepseek = four_bit_floats("transformers", config, (".weight", I8), (".scale", E8M0), 32)
    yield "mxfp4-deepseek", replace(deepseek, module="layers.0.ffn.experts.{}.w1")


def nvfp4_flavours():
    scales = (".weight_scale", E4M3)
    config = modelopt_config("NVFP4", num_bits=4, group_size=16)
    modelopt = four_bit_floats(
        "modelopt_nvfp4", config, (".weight", U8), scales, 16, (".weight_scale_2", ())
    )
    yield "nvfp4-modelopt", modelopt
    yield "nvfp4-modelopt-old", replace(in_a_file_of_its_own(modelopt), every=None)
    config = compressed_tensors_config(
        "nvfp4-pack-quantized", num_bits=4, type="float", strategy="tensor_group", group_size=16
    )
    parts = (".weight_packed", U8), scales, 16, (".weight_global_scale", (1,))
    yield "nvfp4-ct", four_bit_floats("compressed_tensors", config, *parts)


def mxfp8_flavours():
    common = {"block": (1, 32), "shapes": group_shapes(32), "every": (255, 256)}
    config = {"quant_method": "mxfp8", "weight_block_size": [1, 32]}
    yield "mxfp8-u8", fp8("transformers", config, ".weight_scale_inv", U8, **common)
    config = {"quant_method": "mxfp8"}
    yield "mxfp8-e8m0", fp8("transformers", config, ".weight_scale_inv", E8M0, **common)
    config = compressed_tensors_config(
        "mxfp8-quantized",
        num_bits=8,
        type="float",
        scale_dtype="torch.uint8",
        **strategy_of((1, 32)),
    )
    yield "mxfp8-ct", fp8("compressed_tensors", config, ".weight_scale", U8, **common)
    config = modelopt_config("MXFP8", num_bits=8, group_size=32, strategy="group")
    yield "mxfp8-modelopt", fp8("modelopt_mxfp8", config, ".weight_scale", U8, **common)


def fp8_block_flavours():
    """transformers takes a block to be shape / grid, so the NumPy model judges partial blocks."""
    square, inverse = (128, 128), ".weight_scale_inv"
    whole, partial = [(256, 384), (128, 128)], [(129, 257), (576, 200), (37, 75), (200, 128)]
    powers = fp8_config(scale_fmt="ue8m0")
    for name, config, scale, dtype in [
        ("f32", fp8_config(), inverse, F32),
        ("bf16", fp8_config(), inverse, BF16),
        ("f16", fp8_config(), inverse, F16),
        ("e8m0", powers, ".scale", E8M0),
        ("u8", powers, inverse, U8),
    ]:
        every = (15 * 128, 17 * 128) if dtype == E8M0 else None
        common = config, scale, dtype, square
        yield f"fp8-block-{name}", fp8("transformers", *common, whole, every=every)
        yield f"fp8-block-{name}-partial", fp8("model", *common, partial)
    yield "fp8-block-ue8m0-as-f32", fp8("transformers", powers, inverse, F32, square, whole)
    yield "fp8-block-no-config", fp8("model", None, inverse, F32, square, partial)
    odd = fp8_config((3, 7)), inverse, F32, (3, 7)
    yield "fp8-block-3x7", fp8("transformers", *odd, [(39, 77), (3, 7)])
    yield "fp8-block-3x7-partial", fp8("model", *odd, ANY_SHAPES)
    rows = fp8_config((1, 128)), inverse, F32, (1, 128), group_shapes(128)
    yield "fp8-block-1x128", fp8("transformers", *rows, every=(2040, 256))


def fp8_other_flavours():
    tensor, row = (WHOLE, WHOLE), (1, WHOLE)
    for name, dtype in (("bf16", BF16), ("f16", F16), ("f32", F32)):
        every = len(every_scale(dtype)), 256
        yield f"fp8-ct-channel-{name}", compressed_fp8(dtype, row, every)
        yield f"fp8-ct-tensor-{name}", compressed_fp8(dtype, tensor)
    yield "fp8-ct-group", compressed_fp8(BF16, (1, 64))
    yield "fp8-ct-block", compressed_fp8(BF16, (128, 128))
    yield "fp8-ct-block-16x48", compressed_fp8(F32, (16, 48))

    config = modelopt_config("FP8", num_bits=8)
    common = ".weight_scale", F32, tensor, ANY_SHAPES
    modelopt = fp8("modelopt_fp8", config, *common, shaped=one_number)
    yield "fp8-modelopt", modelopt
    yield "fp8-modelopt-old", in_a_file_of_its_own(modelopt)
    config = modelopt_config("FP8_PER_CHANNEL_PER_TOKEN", num_bits=8, strategy="channel")
    common = ".weight_scale", F32, row, ANY_SHAPES
    yield (
        "fp8-modelopt-channel",
        fp8("modelopt_fp8", config, *common, shaped=no_columns, every=(2040, 256)),
    )

    config = modelopt_config("FP8_PB_WO", num_bits=8, **strategy_of((128, 128)))
    common = config, ".weight_scale", F32, (128, 128), [(256, 384), (128, 256), (129, 257)]
    yield "fp8-modelopt-block", fp8("modelopt_fp8", *common, shaped=lambda g: (g[0], 1, g[1], 1))

    static = fp8_config(None, activation_scheme="static")
    for name, config, scale, dtype, codes in [
        ("tensor", static, ".weight_scale_inv", BF16, E4M3),
        ("mistral", None, ".qscale_weight", BF16, E4M3),
        ("comfyui", None, ".scale_weight", F32, E4M3),
        ("comfyui-e5m2", None, ".scale_weight", F32, E5M2),
        ("autofp8", {"quant_method": "fp8"}, ".weight_scale", F32, E4M3),
    ]:
        common = config, scale, dtype, tensor, ANY_SHAPES
        yield f"fp8-{name}", fp8("transformers", *common, shaped=one_number, codes=codes)
    yield "fp8-rows", fp8("model", None, ".weight_scale", F32, row, ANY_SHAPES, shaped=no_columns)
    common = None, ".weight_scale", F32, row, ANY_SHAPES
    yield "fp8-rows-e5m2", fp8("transformers", *common, codes=E5M2, every=(2040, 256))
    common = {"quant_method": "fbgemm_fp8"}, ".weight_scale", F32, row, ANY_SHAPES
    yield "fp8-fbgemm", fp8("transformers", *common)


def fp8_expert_flavours():
    def experts(judge, config, scale, block, shapes=STACKED_SHAPES, dtype=F32, **more):
        return fp8(judge, config, scale, dtype, block, shapes, **EXPERTS | more)

    tensor, row, column = (WHOLE, WHOLE), (1, WHOLE), (WHOLE, 1)
    blocks = fp8_config(), "_scale_inv", (128, 128)
    yield "fp8-experts-block", experts("transformers", *blocks, [(3, 256, 128), (2, 128, 384)])
    yield "fp8-experts-block-partial", experts("model", *blocks, [(3, 129, 200), (2, 37, 257)])
    groups = {"quant_method": "mxfp8"}, "_scale_inv", (1, 32), [(3, 37, 96)], U8
    yield "mxfp8-experts", experts("transformers", *groups)
    yield "fp8-experts-Ex1x1", experts("transformers", fp8_config(None), "_scale_inv", tensor)
    yield "fp8-experts-ExNx1", experts("transformers", None, "_scale", row)
    yield "fp8-experts-one", experts("model", None, "_scale", tensor, shaped=one_number)
    yield "fp8-experts-E", experts("model", None, "_scale", tensor, shaped=lambda grid: grid[:1])
    yield "fp8-experts-ExN", experts("model", None, "_scale", row, shaped=no_columns)

    modelopt = modelopt_config("FP8", num_bits=8), "_weight_scale", tensor
    yield "fp8-experts-modelopt", experts("modelopt_fp8", *modelopt, shaped=one_number)

    # Llama 4's experts are [E, in, out], and both of fbgemm's shapes of scale go by column.
    fbgemm = {"quant_method": "fbgemm_fp8"}, "_scale", column, [(3, 37, 75), (2, 64, 64)]
    prefix = "language_model.model.layers.{}.feed_forward.experts."
    yield "fp8-experts-Ex1xN", experts("transformers", *fbgemm, module=prefix + "gate_up_proj")
    down = {"module": prefix + "down_proj", "shaped": lambda grid: (grid[0], grid[2], 1)}
    yield "fp8-experts-fbgemm-down", experts("model", *fbgemm, **down)


def integer_flavours():
    blocks = {"tensor": (WHOLE, WHOLE), "channel": (1, WHOLE), "group": (1, 32)}
    dtypes = {"bf16": BF16, "f16": F16, "f32": F32}
    containers = [("int8", 8, False), ("int8-packed", 8, True), ("int4-packed", 4, True)]
    for container, bits, packed in containers:
        for symmetry, symmetric in (("sym", True), ("asym", False)):
            for strategy, block in blocks.items():
                for name, dtype in dtypes.items():
                    # An 8-bit weight of that kind has 8 million values, so few flavours have one.
                    is_cheap = bits == 4 or dtype == F32
                    has_every = strategy == "channel" and (is_cheap or symmetric != packed)
                    every = (len(every_scale(dtype)), 32 if bits == 4 else 256)
                    flavour = integers(bits, packed, symmetric, dtype, block, has_every and every)
                    yield f"{container}-{symmetry}-{strategy}-{name}", flavour
    yield "int4-packed-group-128", integers(4, True, False, BF16, (1, 128))
    yield "int4-packed-group-12", integers(4, True, False, BF16, (1, 12))
    yield "int4-unpacked", integers(4, False, True, BF16, (1, 32))
    yield "int4-packed-stacked", stacked(integers(4, True, False, BF16, (1, 32)))
    yield "int8-stacked", stacked(integers(8, False, True, BF16, (1, WHOLE)))


FLAVOURS = dict(
    [
        *mxfp4_flavours(),
        *nvfp4_flavours(),
        *mxfp8_flavours(),
        *fp8_block_flavours(),
        *fp8_other_flavours(),
        *fp8_expert_flavours(),
        *integer_flavours(),
    ]
)

# One flavour for each way of decoding, for tests that would cost too much on all of them.
FAMILIES = [
    "mxfp4-gpt-oss",
    "mxfp4-openai",
    "mxfp4-ct",
    "nvfp4-modelopt",
    "nvfp4-ct",
    "mxfp8-u8",
    "fp8-block-f32-partial",
    "fp8-block-3x7-partial",
    "fp8-modelopt-channel",
    "fp8-experts-block-partial",
    "fp8-experts-fbgemm-down",
    "int8-asym-channel-bf16",
    "int8-packed-asym-group-f32",
    "int4-packed-asym-group-f16",
    "int4-packed-sym-tensor-bf16",
]
