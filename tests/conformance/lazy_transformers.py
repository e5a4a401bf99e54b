"""from_pretrained with lazy weights, under whichever transformers this Python has.

test_lazy_transformers.py runs it for each release, with a folder to work in.
"""

import sys
from pathlib import Path

import lazy_fuzzer
import torch
import transformers
import ttnn
from safetensors.torch import load_file, save_file

import tilewright.ttnn
from tilewright._lazy import stored

SIZES = {
    "hidden_size": 128,
    "intermediate_size": 128,
    "num_hidden_layers": 1,
    "num_attention_heads": 4,
    "num_key_value_heads": 2,
    "head_dim": 32,
    "vocab_size": 96,
    "pad_token_id": 0,
}
EXPERTS = {"num_local_experts": 4, "num_experts_per_tok": 2}
IS_5 = not transformers.__version__.startswith("4")


def save(folder, family, shard="1GB", **options):
    torch.manual_seed(0)
    config = transformers.AutoConfig.for_model(family, **SIZES, **options)
    model = transformers.AutoModelForCausalLM.from_config(config, dtype=torch.bfloat16)
    model.save_pretrained(folder, max_shard_size=shard)
    return folder


def quantised(folder, change, quantization_config):
    path, config = folder / "model.safetensors", transformers.AutoConfig.from_pretrained(folder)
    tensors = {name: value for pair in load_file(path).items() for name, value in change(*pair)}
    save_file(tensors, path, {"format": "pt"})
    config.quantization_config = quantization_config
    config.save_pretrained(folder)
    return folder


def to_mxfp4(name, tensor):
    if tensor.dim() < 3:
        return [(name, tensor)]
    groups = tensor.shape[0], tensor.shape[2], tensor.shape[1] // 32
    blocks, scales = torch.randint(256, (*groups, 16)), torch.randint(115, 125, groups)
    return [(f"{name}_blocks", blocks.to(torch.uint8)), (f"{name}_scales", scales.to(torch.uint8))]


def to_fp8(name, tensor):
    if not name.endswith("_proj.weight"):
        return [(name, tensor)]
    scales = torch.rand(tensor.shape[0] // 64, tensor.shape[1] // 64)
    return [(name, (tensor * 50).to(torch.float8_e4m3fn)), (f"{name}_scale_inv", scales)]


def load(folder, **options):
    return transformers.AutoModelForCausalLM.from_pretrained(folder, **{"dtype": "auto"} | options)


def cache_all(model, folder):
    for name, tensor in model.state_dict().items():
        options = {"layout": ttnn.TILE_LAYOUT, "cache_file_name": folder / name}
        ttnn.as_tensor(tensor.transpose(0, -1), ttnn.bfloat8_b, **options)
    return {path.name: path.read_bytes() for path in folder.glob("*.tensorbin")}


def check(folder, **options):
    """Nothing is read at loading, every weight streams to TT-NN's bytes, and the model runs."""
    eager = load(folder, **options)
    theirs = cache_all(eager, folder / "theirs")
    with tilewright.ttnn.install(quiet=True, lazy=True) as drop_in:
        read, stored.StoredFile.read = stored.StoredFile.read, None
        lazy = load(folder, **options)
        stored.StoredFile.read = read
        is_same = cache_all(lazy, folder / "ours") == theirs
    assert is_same, folder
    assert drop_in.summary.bytes_streamed == drop_in.summary.bytes_taken > 0, drop_in.summary
    tokens = torch.tensor([[3, 1, 4, 1, 5]])
    with torch.no_grad():
        assert torch.equal(lazy(tokens).logits, eager(tokens).logits), folder


def main(root):
    transformers.logging.disable_progress_bar()
    llama = save(root / "llama", "llama", shard="100KB", tie_word_embeddings=True)
    check(llama)
    check(save(root / "mixtral", "mixtral", **EXPERTS), dtype=torch.float32, device_map="cpu")
    oss = save(root / "oss", "gpt_oss", **EXPERTS)
    check(quantised(oss, to_mxfp4, {"quant_method": "mxfp4", "dequantize": True}))
    if IS_5:  # Release 4 refuses FP8 without a GPU.
        fp8 = {"quant_method": "fp8", "weight_block_size": [64, 64], "dequantize": True}
        check(quantised(save(root / "fp8", "llama"), to_fp8, fp8))

    def parameters(seed):
        weights = [tensor.requires_grad_(False) for tensor in load(llama).parameters()]
        return weights[seed % 3 :: 3]

    assert lazy_fuzzer.fuzz(range(1000, 1020), parameters)["files"] > 40


if __name__ == "__main__":
    main(Path(sys.argv[1]))
