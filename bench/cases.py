"""What the benchmark measures, and the target for each row."""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from typing import Any

WEIGHT = (4096, 14336)  # A Llama-3 8B MLP weight: 112 MiB in bfloat16.


@dataclass(frozen=True)
class Case:
    """A pack of an array of `values` into tiles of `dtype`, or the unpack back to it."""

    name: str
    values: str
    dtype: str
    shape: tuple[int, ...] = WEIGHT
    unpack: bool = False
    transposed: bool = False
    misaligned: bool = False
    spec: dict[str, Any] = field(default_factory=dict)
    # Time against memcpy; or, with a twin, against the figure of that plain shape.
    target: float | None = None
    twin: tuple[int, ...] | None = None
    per_byte: bool = False  # Compare with the twin directly, not each with its memcpy.
    # Also timed beside the peers, and with fresh outputs.
    compared: bool = False

    @property
    def scaled(self) -> bool:
        return self.values.startswith("float8")

    def spec_fields(self) -> dict[str, Any]:
        return {"shape": self.shape, "dtype": self.dtype, **self.spec}


def about_100_mib(values: str) -> tuple[int, int]:
    rows = {"uint8": 8192, "float32": 2048, "int32": 2048}.get(values, 4096)
    return (rows, WEIGHT[1])


def pack(values: str, dtype: str, target: float) -> Case:
    name = f"tilize {values}" if values == dtype else f"{values} to {dtype}"
    return Case(name, values, dtype, about_100_mib(values), target=target, compared=True)


def unpack(values: str, dtype: str, target: float) -> Case:
    name = f"untilize {values}" if values == dtype else f"{dtype} to {values}"
    return replace(pack(values, dtype, target), name=name, unpack=True)


def main_cases() -> list[Case]:
    cases = [
        way(dtype, dtype, 1.0)
        for way in (pack, unpack)
        for dtype in ("uint8", "bfloat16", "float32")
    ]
    cases += [pack(values, "bfloat16", 1.0) for values in ("float32", "int32")]
    cases += [
        way(values, dtype, 1.2)
        for way in (pack, unpack)
        for values in ("bfloat16", "float16", "float32")
        for dtype in ("bfloat8_b", "bfloat4_b")
    ]
    return cases


def everyday_cases() -> list[Case]:
    """The main rows that most use comes down to."""
    names = (
        "tilize bfloat16",
        "untilize bfloat16",
        "bfloat16 to bfloat8_b",
        "bfloat8_b to bfloat16",
    )
    return [case for case in main_cases() if case.name in names]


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
        cases.append(replace(odd, name=f"{case.name}, misaligned", misaligned=True))
    return cases


def transposed_cases() -> list[Case]:
    pairs = [("bfloat16", dtype) for dtype in ("bfloat16", "bfloat8_b", "bfloat4_b")]
    pairs += [("float32", "bfloat16"), ("float32", "bfloat8_b")]
    return [
        replace(case, name=f"{case.name}, transposed source", transposed=True)
        for case in (pack(values, dtype, 2.0) for values, dtype in pairs)
    ]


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
    for dtype, rows in (("bfloat16", 4096), ("bfloat8_b", 7168)):
        scaled = Case(f"scaled float8 to {dtype}", "float8_e4m3", dtype, (rows, 14336), target=2.5)
        cases += [
            scaled,
            replace(scaled, name=f"{scaled.name}, transposed source", transposed=True),
        ]
    return cases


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
        "Padding, odd shapes and misaligned buffers": awkward_cases(),
        "Transposed sources": transposed_cases(),
        "Unusual layouts and float8": unusual_cases(),
        "Other sizes": size_cases(),
    }
