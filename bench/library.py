"""Tilewright as the benchmark sees it: prepared plans, and the buffers of a case."""

from __future__ import annotations

import ctypes
import json
import math
import mmap
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any

import ml_dtypes
import numpy as np
from cases import SCHEMES, Case
from numpy.typing import NDArray

Array = NDArray[Any]
Run = Callable[[Array], object]  # Takes the output buffer.

ISAS = {"auto": 0, "scalar": 1, "avx2": 2}
POINTER = ctypes.c_void_p


def numpy_dtype(name: str) -> np.dtype[Any]:
    special: dict[str, Any] = {"bfloat16": ml_dtypes.bfloat16, "FP8": ml_dtypes.float8_e4m3fn}
    special |= {scheme: np.uint8 for scheme in SCHEMES if scheme != "FP8"}
    dtype: np.dtype[Any] = np.dtype(special.get(name, name))
    return dtype


def fresh_bytes(count: int, offset: int = 0) -> Array:
    """Untouched ordinary pages, as malloc gives them; NumPy would ask for huge ones."""
    pages = mmap.mmap(-1, count + offset, flags=mmap.MAP_PRIVATE)
    return np.frombuffer(pages, np.uint8)[offset:]


def touched_bytes(count: int, offset: int = 0) -> Array:
    buffer = fresh_bytes(count, offset)
    buffer.fill(1)
    return buffer


class Arena:
    """Pages that serve one shape after another, because touching new ones takes so long."""

    def __init__(self) -> None:
        self.pages = np.empty(0, np.uint8)

    def first(self, count: int, offset: int = 0) -> Array:
        if self.pages.size < offset + count:
            self.pages = touched_bytes(offset + count)
        return self.pages[offset : offset + count]


@cache
def arena(purpose: str) -> Arena:
    return Arena()


@cache
def sample(dtype: str) -> Array:
    """Values like a weight's. A prime number of them, so that no row repeats another."""
    random = np.random.default_rng(0)
    if dtype in SCHEMES and dtype != "FP8":
        return random.integers(0, 256, 1_000_003, np.uint8)
    values = random.standard_normal(1_000_003, np.float32)
    return (np.abs(values) * 40 if "int" in dtype else values).astype(numpy_dtype(dtype))


@cache
def scales() -> Array:
    """Bytes that are an ordinary number in every format of scale, and enough for any shape."""
    return np.random.default_rng(0).integers(0x38, 0x40, 8 << 20, np.uint8)


class Library:
    def __init__(self, build: Path) -> None:
        self.build = build
        self.native = native = ctypes.CDLL(str(build / "bench" / "libbench_native.so"))
        for name in ("context", "spec", "plan_pack", "plan_decode", "plan_unpack"):
            getattr(native, f"bench_{name}").restype = type("Handle", (POINTER,), {})
        native.bench_isa.restype = ctypes.c_char_p
        native.bench_bytes.restype = ctypes.c_uint64
        native.bench_run.argtypes = [POINTER] * 5
        self.context = cache(lambda isa, threads: native.bench_context(ISAS[isa], threads))
        self.isa: str = native.bench_isa(self.context("auto", 1)).decode()


class Workload:
    """One case's input, and ways to run Tilewright on it."""

    def __init__(self, library: Library, case: Case, role: str = "main") -> None:
        """Workloads of one role share their memory, so only the latest of them may run."""
        self.library, self.case, self.role = library, case, role
        self.spec = library.native.bench_spec(json.dumps(case.spec_fields()).encode())
        dtype = numpy_dtype(case.values)
        flat = self.buffer("values", math.prod(case.shape) * dtype.itemsize).view(dtype)
        for start in range(0, flat.size, sample(case.values).size):
            part = flat[start : start + sample(case.values).size]
            part[:] = sample(case.values)[: part.size]
        self.values = (
            flat.reshape(case.shape[::-1]).T if case.transposed else flat.reshape(case.shape)
        )
        packed_bytes = library.native.bench_bytes(self.spec)
        self.input = flat.view(np.uint8)
        self.output_bytes = flat.nbytes if case.unpack else packed_bytes
        if case.unpack:
            packed = self.buffer("packed", packed_bytes)
            self._runner("auto", 1, unpack=False)(packed)
            self.input = packed

    def buffer(self, purpose: str, count: int) -> Array:
        return arena(f"{self.role} {purpose}").first(count, self.case.misaligned)

    def runner(self, isa: str = "auto", threads: int = 1) -> Run:
        return self._runner(isa, threads, self.case.unpack)

    def _runner(self, isa: str, threads: int, unpack: bool) -> Run:
        native, context = self.library.native, self.library.context(isa, threads)
        dtype = self.case.values.encode()
        if unpack:
            plan = native.bench_plan_unpack(context, self.spec, dtype)
        elif self.case.quantised:
            plan = native.bench_plan_decode(context, self.spec, dtype, self.case.transposed)
        else:
            strides = np.array(self.values.strides, np.int64)
            plan = native.bench_plan_pack(context, self.spec, dtype, strides.ctypes)
        inputs = self.input.ctypes.data, scales().ctypes.data
        return lambda out: native.bench_run(context, plan, *inputs, out.ctypes.data)
