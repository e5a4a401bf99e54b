"""What the benchmark measures, and the target for each row."""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from typing import Any

WEIGHT = (4096, 14336)  # A Llama-3 8B MLP weight: 112 MiB in bfloat16.
MLP_WEIGHTS = {
    "Llama-3.1-8B": (14336, 4096),
    "Llama-2-7B": (11008, 4096),
    "Qwen2.5-7B": (18944, 3584),
    "Qwen3-14B": (17408, 5120),
    "Mistral-Nemo": (14336, 5120),
    "gpt-oss, one expert": (5760, 2880),
}
REAL_SHAPES = [way for shape in MLP_WEIGHTS.values() for way in (shape, shape[::-1])]
BLOCK_FLOATS = ("bfloat8_b", "bfloat4_b")
SCHEMES = ("FP8", "int8", "int4", "MXFP4", "NVFP4")


@dataclass(frozen=True)
class Case:
    """A pack of an array of `values` into tiles of `dtype`, or the unpack back to it."""

    name: str
    values: str  # A dtype, or one of SCHEMES.
    dtype: str
    shape: tuple[int, ...] = WEIGHT
    unpack: bool = False
    transposed: bool = False
    misaligned: int = 0  # The bytes by which both buffers miss a page boundary.
    spec: dict[str, Any] = field(default_factory=dict)
    # Time against memcpy; or, with a twin, against the figure of that plain shape.
    target: float | None = None
    avx512_target: float | None = None  # Where it is another.
    twin: tuple[int, ...] | None = None
    per_byte: bool = False  # Compare with the twin directly, not each with its memcpy.
    # The figure is that of the worst of REAL_SHAPES.
    on_real_shapes: bool = False
    # Also timed beside the peers, and with fresh outputs.
    compared: bool = False

    @property
    def quantised(self) -> bool:
        return self.values in SCHEMES

    def spec_fields(self) -> dict[str, Any]:
        return {"shape": self.shape, "dtype": self.dtype, **self.spec}


def pack(values: str, dtype: str, target: float, avx512_target: float | None = None) -> Case:
    return Case(
        f"tilize {values}" if values == dtype else f"{values} to {dtype}",
        values,
        dtype,
        target=target,
        avx512_target=avx512_target,
        on_real_shapes=True,
        compared=values not in SCHEMES,
    )


def unpack(values: str, dtype: str, target: float, avx512_target: float | None = None) -> Case:
    name = f"untilize {values}" if values == dtype else f"{dtype} to {values}"
    return replace(pack(values, dtype, target, avx512_target), name=name, unpack=True)


def transposed(case: Case) -> Case:
    return replace(case, name=f"{case.name}, transposed source", transposed=True)


def main_cases() -> list[Case]:
    cases = [
        way(dtype, dtype, 0.95)
        for way in (pack, unpack)
        for dtype in ("uint8", "bfloat16", "float32")
    ]
    cases += [pack(values, "bfloat16", 0.95) for values in ("float32", "int32")]
    targets = {"bfloat16": (1.15, 0.95), "float16": (1.4, 1.2), "float32": (1.15, 0.95)}
    cases += [
        way(values, dtype, *targets[values])
        for way in (pack, unpack)
        for values in targets
        for dtype in BLOCK_FLOATS
    ]
    return cases + [transposed(pack("bfloat16", dtype, 1.8, 1.5)) for dtype in BLOCK_FLOATS]


def quantised_cases() -> list[Case]:
    """These are set against memcpy of the weight's size in bfloat16."""
    cases = [pack(scheme, "bfloat8_b", 2.0, 1.5) for scheme in SCHEMES]
    return cases + [transposed(pack(scheme, "bfloat8_b", 2.5, 2.0)) for scheme in SCHEMES]


def everyday_cases() -> list[Case]:
    """The main rows that most use comes down to."""
    names = (
        "tilize bfloat16",
        "untilize bfloat16",
        "bfloat16 to bfloat8_b",
        "bfloat8_b to bfloat16",
    )
    return [
        replace(case, on_real_shapes=False, avx512_target=None)
        for case in main_cases()
        if case.name in names
    ]


def awkward_cases() -> list[Case]:
    """Each has an aligned twin of its own size, because memcpy's speed changes with size."""
    twins = {
        (11432, 11021): (11456, 11008),
        (4096, 49, 64): (4096, 4096),
        (32, 1 << 20): (4096, 8192),
        (1 << 20, 32): (4096, 8192),
    }
    cases = []
    for case in everyday_cases():
        odd = replace(case, target=1.3, twin=case.shape, compared=False)
        for shape, twin in twins.items():
            cases.append(replace(odd, name=f"{case.name}, {list(shape)}", shape=shape, twin=twin))
        cases.append(replace(odd, name=f"{case.name}, aligned as by malloc", misaligned=16))
        cases.append(replace(odd, name=f"{case.name}, misaligned", misaligned=2))
    return cases


def unusual_cases() -> list[Case]:
    shards = {"layout": "block", "buffer": "l1", "mode": "logical", "shard_shape": [48, 10]}
    layouts: dict[str, dict[str, Any]] = {
        "1x32 tiles": {"tile": [1, 32]},
        "8x16 tiles": {"tile": [8, 16]},
        "transposed tiles": {"transpose_tile": True},
        "48x10 logical shards": {"memory": {**shards, "grid": [[0, 0, 255, 255]]}},
    }
    cases = [
        replace(
            case,
            name=f"{case.name}, {name}",
            shape=(12288, 1120) if "memory" in spec else case.shape,
            spec=spec,
            target=2.5,
            compared=False,
        )
        for name, spec in layouts.items()
        for case in everyday_cases()
    ]
    pairs = [("bfloat16", "bfloat16"), ("float32", "bfloat16"), ("float32", "bfloat8_b")]
    return cases + [replace(transposed(pack(*pair, 2.0)), on_real_shapes=False) for pair in pairs]


def size_cases() -> list[Case]:
    cases = []
    for case in everyday_cases():
        small = replace(case, name=f"{case.name}, in cache", shape=(256, 512), target=None)
        large = replace(case, name=f"{case.name}, 1.1 GiB", shape=(10 * WEIGHT[0], WEIGHT[1]))
        # Eleven times the time for ten times the data.
        cases += [small, replace(large, target=1.1, twin=WEIGHT, per_byte=True, compared=False)]
    return cases


def sections() -> dict[str, list[Case]]:
    return {
        "Main paths": main_cases(),
        "Quantised sources": quantised_cases(),
        "Padding, odd shapes and misaligned buffers": awkward_cases(),
        "Unusual layouts": unusual_cases(),
        "Other sizes": size_cases(),
    }
