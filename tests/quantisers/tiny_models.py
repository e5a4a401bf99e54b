"""Tiny models, quantised and saved by the real libraries."""

import copy

import modelopt.torch.quantization as mtq
import torch
import transformers
from compressed_tensors import ModelCompressor
from compressed_tensors.quantization import (
    QuantizationConfig,
    apply_quantization_config,
    disable_quantization,
    preset_name_to_scheme,
)
from compressed_tensors.quantization.utils import calculate_qparams, generate_gparam
from modelopt.torch.export import export_hf_checkpoint

TOKENS = torch.arange(3, 120, 7)[None]

SIZES = {
    "hidden_size": 128,
    "intermediate_size": 256,
    "num_attention_heads": 4,
    "num_key_value_heads": 4,
    "head_dim": 32,
    "num_hidden_layers": 2,
    "vocab_size": 128,
}
ARCHITECTURES = {
    "llama": {},
    "qwen2": {"tie_word_embeddings": True},
    "qwen3_moe": {"num_experts": 3, "num_experts_per_tok": 2, "moe_intermediate_size": 128},
    "gpt_oss": {"num_local_experts": 3, "num_experts_per_tok": 2, "intermediate_size": 96},
    "llama4_text": {"num_local_experts": 2, "intermediate_size_mlp": 128},
}


def tiny_model(architecture="llama", dtype=torch.bfloat16, **changes):
    sizes = SIZES | ARCHITECTURES[architecture] | changes
    torch.manual_seed(0)
    config = transformers.AutoConfig.for_model(architecture, **sizes)
    model = transformers.AutoModelForCausalLM.from_config(config, dtype=dtype)
    model.config.architectures = [type(model).__name__]
    for name, parameter in model.named_parameters():
        if name.endswith("bias"):
            parameter.data.normal_(0, 0.02)
    return model.eval()


def load(folder, **options):
    """Asserts that the folder has each of the model's tensors, and no other."""
    model, found = transformers.AutoModelForCausalLM.from_pretrained(
        folder, output_loading_info=True, **options
    )
    assert not any(found.values()), found
    return model


def ranges(weight, arguments):
    """The least and the greatest of the values that share each scale."""
    if arguments.strategy == "tensor":
        return weight.min()[None], weight.max()[None]
    height, width = arguments.block_structure or (1, arguments.group_size or weight.shape[1])
    padded = torch.nn.functional.pad(
        weight, (0, -weight.shape[1] % width, 0, -weight.shape[0] % height)
    )
    blocks = padded.unflatten(1, (-1, width)).unflatten(0, (-1, height))
    return blocks.amin((1, 3)), blocks.amax((1, 3))


@torch.no_grad()
def calibrate(module):
    """compressed-tensors leaves this to llm-compressor. Activations' scales are set to 1."""
    for name, parameter in module.named_parameters(recurse=False):
        if name.endswith("scale"):
            parameter.fill_(1)
    arguments = getattr(getattr(module, "quantization_scheme", None), "weights", None)
    if arguments is None:
        return
    least, greatest = ranges(module.weight, arguments)
    whole = getattr(module, "weight_global_scale", None)
    if whole is not None:
        whole.copy_(generate_gparam(least.min(), greatest.max()))
    scale, zero_point = calculate_qparams(least, greatest, arguments, whole)
    module.weight_scale.copy_(scale)
    module.weight_zero_point.copy_(zero_point)


def save_with_compressed_tensors(model, folder, presets, shard_size="1GB", **config):
    """`presets` is {preset: targets}. Gives the model as the library decompresses it again."""
    groups = {
        f"group_{i}": preset_name_to_scheme(preset, targets)
        for i, (preset, targets) in enumerate(presets.items())
    }
    config = {"ignore": ["lm_head"]} | config
    apply_quantization_config(model, QuantizationConfig(config_groups=groups, **config))
    model.apply(calibrate)
    compressor = ModelCompressor.from_pretrained_model(model)
    compressor.compress_model(model)
    model.save_pretrained(folder, max_shard_size=shard_size)
    compressor.update_config(folder)
    compressor.decompress_model(model)
    # Casting the whole model would round RoPE's frequencies, which no checkpoint holds.
    for parameter in model.parameters():
        if parameter.is_floating_point():
            parameter.data = parameter.data.to(torch.bfloat16)
    return model.apply(disable_quantization)


def save_with_modelopt(model, folder, preset):
    mtq.quantize(model, copy.deepcopy(getattr(mtq, preset)), lambda model: model(TOKENS))
    export_hf_checkpoint(model, export_dir=folder)
    return folder
