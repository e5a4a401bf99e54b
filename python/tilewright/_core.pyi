"""The C extension. Numbers stand for the C enums, and tuples follow the C structs."""

from collections.abc import Callable, Sequence
from typing import Any, TypeAlias, final

from numpy.typing import NDArray
from typing_extensions import Buffer as _Exporter

Bytes: TypeAlias = _Exporter | NDArray[Any]
Dims: TypeAlias = tuple[int, ...]
Pair: TypeAlias = tuple[int, int]
# Layout, buffer, grid, shard shape, orientation, mode, physical shard shape, strategy, and the two
# allocation flags.
MemoryFields: TypeAlias = tuple[int, int, bytes, Dims, int, int, Dims, int, bool, bool]
# Shape, distribution, the dim that each axis splits, devices.
MeshFields: TypeAlias = tuple[Dims, Dims, tuple[int | None, ...], bytes | None]
# Dtype, layout, tile, memory config, alignment, mesh.
LayoutFields: TypeAlias = tuple[
    int, int, tuple[int, int, bool], MemoryFields, Dims, MeshFields | None
]

VERSION: str

class Error(ValueError, RuntimeError): ...
class UnsupportedError(Error): ...

# operations.c

# A list is the bytes of its int64s, and a chip is its name.
Arguments: TypeAlias = tuple[tuple[str, int | float | bytes | str | MemoryFields], ...]

def op_output_specs(
    name: str, inputs: tuple[Spec, ...], arguments: Arguments, /
) -> tuple[int, tuple[Spec, ...]]: ...
def op_run(
    name: str,
    inputs: tuple[Spec, ...],
    arguments: Arguments,
    outputs: tuple[Spec, ...],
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
    def lies_within(self, address: int, nbytes: int, /) -> bool: ...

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
    def other_sharding(self) -> MemoryFields: ...
    @property
    def geometry(self) -> tuple[Dims, Dims, Dims, Pair, Pair, int, int, int, int, int]: ...

# pack.c

def pack(
    array: Array,
    spec: Spec,
    pad_value: float,
    rounding: int,
    via_bfloat16: bool | None,  # None: as TT-NN.
    threads: int | None,
    out: Bytes = ...,
    /,
) -> Bytes: ...
def unpack(packed: Bytes, spec: Spec, out: Array, threads: int | None = None, /) -> None: ...
def dtype_from_name(name: str, /) -> int: ...

# The bytes of an element, and the nearest dtype that TT-NN has.
def dtype_traits(dtype: int, /) -> Pair: ...

# spec_json.c

def spec_from_json(text: str | bytes, shape: Dims = ..., /) -> Spec: ...
def spec_to_json(spec: Spec, /) -> str: ...

# files.c

def tensorbin_write(path: bytes, spec: Spec, packed: Bytes, sync: bool, /) -> str | None: ...
def tensorbin_pack(
    path: bytes, spec: Spec, array: Array, via_bfloat16: bool, sync: bool, /
) -> None: ...
def tensorbin_spec(path: bytes, /) -> Spec: ...
def tensorbin_read(path: bytes, /) -> tuple[Buffer, Spec]: ...
def is_hub_id(source: bytes, /) -> bool: ...
def inspect(path: bytes, json: bool, /) -> tuple[str, bool]: ...

# cache.c

Progress: TypeAlias = Callable[[int, int], object] | None
# Text, JSON, passed.
ReportFields: TypeAlias = tuple[str, str, bool]
ConvertFields: TypeAlias = tuple[
    bytes | None,  # recipe
    str | None,  # settings
    int | None,  # dtype
    int,  # rounding
    str | None,  # chip
    Dims,  # mesh
    Pair,  # part, part_count
    int | None,  # threads
    bool,  # dry_run
    bool,  # force
    bool,  # via_bfloat16
    bool,  # round_once
    bool,  # raw
    bool,  # folder_is_root
    str | None,  # mesh_device
]
# Settings, dtype, shard bytes, part, threads, dry run, force.
ExportFields: TypeAlias = tuple[str | None, int | None, int, Pair, int | None, bool, bool]

def convert(
    checkpoint: bytes,
    folder: bytes,
    like: bytes | None,
    options: ConvertFields,
    sync: bool,
    progress: Progress,
    /,
) -> ReportFields: ...
def accuracy(
    checkpoint: bytes, dtypes: bytes, options: ConvertFields, progress: Progress, /
) -> ReportFields: ...
def verify(
    folder: bytes,
    against: bytes | None,
    options: ConvertFields | None,
    threads: int | None,
    progress: Progress,
    /,
) -> ReportFields: ...
def diff(
    a: bytes,
    b: bytes,
    atol: float,
    rtol: float,
    raw: bool,
    threads: int | None,
    progress: Progress,
    /,
) -> ReportFields: ...
def export(
    source: bytes,
    folder: bytes,
    against: bytes | None,
    options: ExportFields,
    sync: bool,
    progress: Progress,
    /,
) -> ReportFields: ...
def part_from_launcher() -> Pair: ...

# explain.c

# Chip, the element to locate, pages, JSON.
ExplainFields: TypeAlias = tuple[str, Dims | None, bool, bool]

def spec_parse(text: str, options: tuple[Dims | None, LayoutFields], /) -> Spec: ...
def explain(spec: Spec, options: ExplainFields, /) -> str: ...
def explain_text(text: str, options: ExplainFields, /) -> str: ...
def draw(spec: Spec, options: ExplainFields, /) -> str: ...
def suggest(spec: Spec, chip: str, only: int, dram: bool, limit: int, json: bool, /) -> str: ...

# placement.c

# Spec, chip, device, bank.
BankFields: TypeAlias = tuple[Spec, str, int, int]

def locate(spec: Spec, chip: str, index: Dims, /) -> tuple[Pair, Dims]: ...
def element_at(spec: Spec, chip: str, device: int, bank: int, offset: int, bit: int, /) -> Dims: ...
def bank_gather(bank: BankFields, packed: Bytes, /) -> Buffer: ...
def bank_scatter(bank: BankFields, image: Bytes, packed: Bytes, /) -> None: ...

# mlir.c

# Chip, generation.
MlirOptions: TypeAlias = tuple[str | None, int]

def mlir_parse(text: str, /) -> object: ...
def mlir_query(type: object, /) -> dict[str, Any]: ...
def mlir_print(type: object, options: MlirOptions, /) -> str: ...
def mlir_check(type: object, options: MlirOptions, /) -> str: ...
def mlir_build(changes: dict[str, object], chip: str, original: object = ..., /) -> object: ...
def mlir_to_spec(type: object, chip: str, /) -> tuple[Spec, str]: ...
def mlir_from_spec(spec: Spec, chip: str, /) -> tuple[object, str]: ...
def mlir_dump(text: bytes, name: bytes, options: MlirOptions, /) -> ReportFields: ...

# weights.c

def model_open(path: bytes, /) -> object: ...

# The file, the scheme, the scales' name and file, and the block that shares a scale.
def model_describe(
    model: object, name: str, /
) -> tuple[bytes, str | None, str | None, bytes | None, tuple[int, int]]: ...
def model_write(model: object, account: str, spec: Spec, path: bytes, sync: bool, /) -> int: ...
def model_sample(model: object, account: str, path: bytes, /) -> bool: ...

# recorder.c

def recorder_open(folder: bytes, /) -> object: ...
def recorder_add(
    recorder: object, name: bytes, model: object, account: str | None, checksum: int | None, /
) -> None: ...

# Whether the checksum differs from the manifest's, and the file's account.
def recorder_check(recorder: object, name: bytes, /) -> tuple[bool, str]: ...
def recorder_close(recorder: object, /) -> None: ...
