"""Checkpoints made of flavours, and digests of their weights."""

import functools
import hashlib
import json
from pathlib import Path

import numpy as np
from safetensors.numpy import load_file

from .draws import BF16, Every, Random
from .flavours import FLAVOURS

RECORD = Path(__file__).with_name("digests.json")

# NVFP4's scale for the whole tensor, from where the weights are subnormal to where they overflow.
GLOBAL_EXPONENTS = [-126, -120, -60, -24, -18, -14, -12, -10, -4, 0, 60, 116]


class Checkpoint:
    """`tensors` is what is stored. `weights` has each decoded name's flavour and its parts."""

    def __init__(self, flavour):
        self.name, self.flavour = flavour, FLAVOURS[flavour]
        self.random = Random(flavour)
        self.tensors, self.weights = {}, {}
        self.config = {"model_type": "llama", "dtype": "bfloat16"}
        if self.flavour.config:
            self.config["quantization_config"] = json.loads(json.dumps(self.flavour.config))
        self.files = dict(self.flavour.files)

    def add(self, module, shape, draw=None, flavour=None):
        flavour = FLAVOURS[flavour] if flavour else self.flavour
        parts = flavour.store(draw or self.random, shape)
        self.tensors |= {module + suffix: part for suffix, part in parts.items()}
        self.weights[module + flavour.suffix] = flavour, parts
        return self

    def write(self, write_checkpoint, folder, files=1):
        write_checkpoint(folder, self.tensors, self.config, files)
        for name, content in self.files.items():
            (folder / name).write_text(json.dumps(content))
        return folder

    def stored_digest(self):
        state = hashlib.sha256()
        for name, tensor in self.tensors.items():
            state.update(f"{name} {tensor.dtype.name} {tensor.shape}".encode() + tensor.tobytes())
        return state.hexdigest()[:16]


def sample(name, every=True):
    """Random weights of odd sizes and, with `every`, each code under each scale."""
    checkpoint = Checkpoint(name)
    flavour = checkpoint.flavour
    weights = [(shape, None) for shape in flavour.shapes]
    if every and flavour.every:
        exponents = GLOBAL_EXPONENTS if name.startswith("nvfp4") else [0]
        weights += [(flavour.every, Every(f"{name} {e}", e)) for e in exponents]
    for i, (shape, draw) in enumerate(weights):
        checkpoint.add(flavour.module.format(i), shape, draw)
    return checkpoint


def digest(values):
    """Of bfloat16 values. All NaNs count as one, since PyTorch's own depend on the CPU."""
    assert values.dtype == BF16
    bits = values.view(np.uint16)
    bits = np.where(bits & 0x7FFF > 0x7F80, np.uint16(0x7FC0), bits)
    shape = "x".join(map(str, values.shape))
    return f"{shape} {hashlib.sha256(bits.tobytes()).hexdigest()[:16]}"


def digests(tensors):
    return {name: digest(values) for name, values in tensors.items()}


@functools.cache
def record():
    return json.loads(RECORD.read_text())


def recorded(checkpoint):
    """{decoded name: digest} for the weights of a sample."""
    return dict(zip(checkpoint.weights, record()[checkpoint.name]["decoded"], strict=False))


def read_folder(folder):
    """Every tensor of a folder's safetensors files, as the safetensors library reads them."""
    tensors = {}
    for path in sorted(folder.glob("*.safetensors")):
        part = load_file(path)
        assert not part.keys() & tensors.keys()
        tensors |= part
    return tensors
