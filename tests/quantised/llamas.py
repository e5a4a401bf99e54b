"""Small Llama-style checkpoints whose projections are quantised."""

from llama_models import SMALL, llama_tensors

from .checkpoints import Checkpoint


def quantised_llama(flavour, attention=None, **changes):
    """Attention may have a flavour of its own. It has biases, and Q and K have norms."""
    config = SMALL | {"num_hidden_layers": 1} | changes
    checkpoint = Checkpoint(flavour)
    checkpoint.config |= config
    for name, values in llama_tensors(config, qwen=True).items():
        if name.endswith("_proj.weight"):
            its_flavour = attention if "self_attn" in name else None
            checkpoint.add(name.removesuffix(".weight"), values.shape, flavour=its_flavour)
        else:
            checkpoint.tensors[name] = values
    return checkpoint
