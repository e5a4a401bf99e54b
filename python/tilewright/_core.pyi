"""The C extension. Numbers stand for the C enums, and tuples follow the C structs."""

from collections.abc import Sequence
from typing import Any, TypeAlias, final

from numpy.typing import NDArray
from typing_extensions import Buffer as _Exporter

Bytes: TypeAlias = _Exporter | NDArray[Any]
Dims: TypeAlias = tuple[int, ...]
Pair: TypeAlias = tuple[int, int]
# Layout, buffer, grid, shard shape, orientation, mode, physical shard shape, strategy.
MemoryFields: TypeAlias = tuple[int, int, bytes, Dims, int, int, Dims, int]
# Shape, distribution, the dim that each axis splits, devices.
MeshFields: TypeAlias = tuple[Dims, Dims, tuple[int | None, ...], bytes | None]
# Dtype, layout, tile, memory config, alignment, mesh.
LayoutFields: TypeAlias = tuple[
    int, int, tuple[int, int, bool], MemoryFields, Dims, MeshFields | None
]

VERSION: str

class Error(ValueError, RuntimeError): ...

# operations.c

# A list is the bytes of its int64s.
Arguments: TypeAlias = tuple[tuple[str, int | float | bytes | MemoryFields], ...]

def op_output_specs(
    name: str, inputs: tuple[Spec, ...], arguments: Arguments, /
) -> tuple[int, tuple[Spec, ...]]: ...
def op_run(
    name: str,
    inputs: tuple[Spec, ...],
    arguments: Arguments,
    output: Spec,
    input_and_output_buffers: tuple[Bytes, ...],
    /,
) -> None: ...
def device_typecasts(architecture: int, source: int, target: int, /) -> bool: ...
def split_json(spec: Spec, chip: str, /) -> str: ...

# array.c, buffer.c, spec.c

@final
class Array:
    def __new__(cls, buffer_or_capsule: object, dtype: int = ..., /) -> Array: ...
    def __buffer__(self, flags: int, /) -> memoryview: ...
    @property
    def shape(self) -> Dims: ...
    @property
    def dtype(self) -> int: ...

@final
class Buffer:
    def __new__(cls, nbytes: int, /) -> Buffer: ...
    def __buffer__(self, flags: int, /) -> memoryview: ...

@final
class Spec:
    def __new__(cls, whole_shape: Sequence[int], layout: LayoutFields, /) -> Spec: ...
    @property
    def layout(self) -> LayoutFields: ...
    @property
    def geometry(self) -> tuple[Dims, Dims, Dims, Pair, Pair, int, int, int, int, int]: ...

# pack.c

def pack(
    array: Array,
    spec: Spec,
    pad_value: float,
    rounding: int = 0,
    threads: int | None = None,
    out: Bytes = ...,
    /,
) -> Bytes: ...
def unpack(packed: Bytes, spec: Spec, out: Array, threads: int | None = None, /) -> None: ...
def dtype_from_name(name: str, /) -> int: ...
