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
from cases import Case
from numpy.typing import NDArray

Array = NDArray[Any]
Run = Callable[[Array], object]  # Takes the output buffer.

ISAS = {"auto": 0, "scalar": 1, "avx2": 2}
POINTER = ctypes.c_void_p


def numpy_dtype(name: str) -> np.dtype[Any]:
    special: dict[str, Any] = {
        "bfloat16": ml_dtypes.bfloat16,
        "float8_e4m3": ml_dtypes.float8_e4m3fn,
    }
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


@cache
def sample(dtype: str) -> Array:
    """Values like a weight's. A prime number of them, so that no row repeats another."""
    values = np.random.default_rng(0).standard_normal(1_000_003, np.float32)
    return (np.abs(values) * 40 if "int" in dtype else values).astype(numpy_dtype(dtype))


class Library:
    def __init__(self, build: Path) -> None:
        self.build = build
        self.native = native = ctypes.CDLL(str(build / "bench" / "libbench_native.so"))
        for name in ("context", "spec", "plan_pack", "plan_unpack"):
            getattr(native, f"bench_{name}").restype = type("Handle", (POINTER,), {})
        native.bench_isa.restype = ctypes.c_char_p
        native.bench_bytes.restype = ctypes.c_uint64
        native.bench_run.argtypes = [POINTER] * 5
        self.context = cache(lambda isa, threads: native.bench_context(ISAS[isa], threads))
        self.isa: str = native.bench_isa(self.context("auto", 1)).decode()


class Workload:
    """One case's input, and ways to run Tilewright on it."""

    def __init__(self, library: Library, case: Case) -> None:
        self.library, self.case = library, case
        self.spec = library.native.bench_spec(json.dumps(case.spec_fields()).encode())
        dtype = numpy_dtype(case.values)
        self.offset = dtype.itemsize if case.misaligned else 0
        flat = fresh_bytes(math.prod(case.shape) * dtype.itemsize, self.offset).view(dtype)
        for start in range(0, flat.size, sample(case.values).size):
            part = flat[start : start + sample(case.values).size]
            part[:] = sample(case.values)[: part.size]
        self.values = (
            flat.reshape(case.shape[::-1]).T if case.transposed else flat.reshape(case.shape)
        )
        self.factors = np.linspace(0.5, 2, flat.size // 128**2 + 1, dtype=np.float32)
        packed_bytes = library.native.bench_bytes(self.spec)
        self.input = flat.view(np.uint8)
        self.output_bytes = flat.nbytes if case.unpack else packed_bytes
        if case.unpack:
            packed = fresh_bytes(packed_bytes, self.offset)
            self._runner("auto", 1, unpack=False)(packed)
            self.input = packed

    def runner(self, isa: str = "auto", threads: int = 1) -> Run:
        return self._runner(isa, threads, self.case.unpack)

    def _runner(self, isa: str, threads: int, unpack: bool) -> Run:
        native, context = self.library.native, self.library.context(isa, threads)
        dtype = self.case.values.encode()
        if unpack:
            plan = native.bench_plan_unpack(context, self.spec, dtype)
        else:
            scale_bytes = ctypes.c_uint64(self.factors.nbytes if self.case.scaled else 0)
            strides = np.array(self.values.strides, np.int64)
            plan = native.bench_plan_pack(context, self.spec, dtype, strides.ctypes, scale_bytes)
        inputs = self.input.ctypes.data, self.factors.ctypes.data
        return lambda out: native.bench_run(context, plan, *inputs, out.ctypes.data)
