"""Quantised checkpoints for tests, and what their own libraries make of them.

`FLAVOURS` holds each way of storing a weight. `sample(name)` is a checkpoint of one of them, and
digests.json records its decoded weights. tests/quantisers checks that record against the real
libraries, and its record.py writes it.
"""

from .caches import read_cache
from .checkpoints import RECORD, Checkpoint, digest, digests, read_folder, record, recorded, sample
from .flavours import FAMILIES, FLAVOURS
from .fp8_model import fp8_product
from .llamas import quantised_llama

__all__ = [
    "FAMILIES",
    "FLAVOURS",
    "RECORD",
    "Checkpoint",
    "digest",
    "digests",
    "fp8_product",
    "quantised_llama",
    "read_cache",
    "read_folder",
    "record",
    "recorded",
    "sample",
]
