"""The one way in which every operation is called."""

from __future__ import annotations

import array
import functools
import numbers
from collections.abc import Callable, Iterator
from typing import Any, TypeVar, cast

from . import _core
from ._core import Error
from ._live import accept, live_kind
from ._memory import MemoryConfig, TensorMemoryLayout
from ._spec import TensorSpec
from ._tensor import Tensor, require_no_device, spec_of
from ._types import Choice, DataType, Layout, Tile, rounding_code


class Arch(Choice):
    """The architectures of Tenstorrent's chips."""

    WORMHOLE_B0 = 0
    BLACKHOLE = 1
    GRAYSKULL = 2

    @classmethod
    def _missing_(cls, value: object) -> Any:
        return cls.WORMHOLE_B0 if str(value).lower() == "wormhole" else super()._missing_(value)


# The values of C's tw_op_effect.
_COPY, _VIEW, _IN_PLACE, _SPECS_ONLY = range(4)

_ENUMS: dict[str, type[Choice]] = {
    "applied_shard_scheme": TensorMemoryLayout,
    "architecture": Arch,
    "dtype": DataType,
    "input_dtype": DataType,
    "layout": Layout,
    "output_layout": Layout,
    "shard_layout": TensorMemoryLayout,
}

# TT-NN's arguments that steer its kernels and change neither a spec nor a value.
_KERNEL_HINTS = {
    "chunks_per_sync", "compute_config", "compute_kernel_config", "config_tensor_in_dram",
    "conv_config", "core_grid", "deallocate_input", "dram_slice_config", "embeddings_type",
    "enable_secondary_dm", "global_cb", "intermediate_memory_config", "num_buffers_per_channel",
    "num_links", "num_out_blocks", "num_workers_per_link", "prefetcher_pipes", "program_config",
    "queue_id", "reallocate_halo_output", "reshape_tile_mode", "skip_padding_fill", "slice_config",
    "sub_core_grids", "sub_device_id", "subdevice_id", "topology", "use_2d_core_grid",
    "use_l1_small_for_semaphores", "use_low_perf", "use_multicore", "use_pack_untilize",
    "use_welford",
}  # fmt: skip

# TT-NN's arguments that change only the values of its arithmetic, which is not done here.
_VALUES_ONLY = {
    "activation", "activations", "alpha", "attention_sink", "beta", "correction", "decimals",
    "disable_compensated_sum", "fast_and_approximate_mode", "indices_tensor", "input_mask",
    "input_tensor_a_activations", "input_tensor_b_activations", "lambd", "max_val", "min_val",
    "mode", "negative_mask", "numeric_stable", "recip_tensor", "reverse_order", "scalar", "scale",
    "sliding_window_size", "stable", "threshold", "variant", "vector_mode",
}  # fmt: skip

# In a matrix product, core_grid also decides the result's shards.
_PRODUCTS = {"matmul", "linear"}

_Function = TypeVar("_Function", bound=Callable[..., Any])


def also_named(**parameters: str) -> Callable[[_Function], _Function]:
    """Takes the other keywords that TT-NN has for a function's parameters."""

    def decorate(function: _Function) -> _Function:
        @functools.wraps(function)
        def renaming(*arguments: Any, **keywords: Any) -> Any:
            others = {new: keywords.pop(old) for old, new in parameters.items() if old in keywords}
            return function(*arguments, **keywords, **others)

        return cast(_Function, renaming)

    return decorate


def _encode(name: str, value: Any) -> int | float | bytes | str | _core.MemoryFields:
    if name in _ENUMS:
        return int(_ENUMS[name](value).value)
    if name == "chip":
        return str(value)
    if name == "core_grid" and hasattr(value, "x"):
        value = value.y, value.x
    if name == "rounding":
        return rounding_code(value)
    if isinstance(value, MemoryConfig) or live_kind(value) == "MemoryConfig":
        return accept(name, value, MemoryConfig)._fields()
    if isinstance(value, numbers.Integral) and abs(int(value)) < 2**63:
        return int(value)
    try:
        if isinstance(value, numbers.Number) or getattr(value, "shape", None) == ():
            return float(value)
        return array.array("q", list(value)).tobytes()
    except TypeError:
        raise TypeError(f"{name} cannot be {value!r}") from None
    except OverflowError:
        raise Error(f"{name} is out of range") from None


def _encode_all(operation: str, arguments: dict[str, Any]) -> Iterator[tuple[str, Any]]:
    ignored = _KERNEL_HINTS - {"core_grid"} if operation in _PRODUCTS else _KERNEL_HINTS
    for name, value in arguments.items():
        if isinstance(value, Tile) or live_kind(value) == "Tile":
            tile = accept(name, value, Tile)
            yield name, _encode(name, tile.tile_shape)
            yield "transpose_tile", tile.transpose_tile
        elif value is not None and name not in ignored:
            yield name, _encode(name, value)


def _is_tensor(operand: object) -> bool:
    return isinstance(operand, Tensor) or live_kind(operand) == "Tensor"


def _handle(operand: Any) -> _core.Spec:
    if not isinstance(operand, Tensor | TensorSpec) and live_kind(operand) is None:
        raise TypeError(f"expected a tilewright.Tensor or TensorSpec, not {type(operand)}")
    return spec_of(operand)._handle


def call_operation(
    name: str,
    /,
    *inputs: Tensor | TensorSpec,
    output_tensor: Tensor | None = None,
    device: None = None,
    **arguments: Any,
) -> Any:
    """Calls any operation of the C library by its name, with the C library's arguments.

    Given tensors, it runs. If any input is a `TensorSpec`, it only computes the output's spec.
    Several outputs come as a tuple.
    """
    require_no_device(device)
    call = name, tuple(map(_handle, inputs)), tuple(_encode_all(name, arguments))
    effect, handles = _core.op_output_specs(*call)
    specs = tuple(map(TensorSpec._wrap, handles))
    if not all(map(_is_tensor, inputs)):
        if output_tensor is not None:
            raise Error(f"{name}: an input is only a spec, so output_tensor cannot be filled")
        return specs[0] if len(specs) == 1 else specs
    if effect == _SPECS_ONLY:
        raise Error(f"{name}: only its output specs can be computed; pass tensor.spec")
    if effect == _IN_PLACE and not isinstance(inputs[0], Tensor):
        raise Error(f"{name}: cannot change a ttnn.Tensor in place; copy it with from_ttnn")
    tensors = [accept("each input", operand, Tensor) for operand in inputs]
    if output_tensor is not None:
        if not isinstance(output_tensor, Tensor):
            raise TypeError(f"output_tensor must be a tilewright.Tensor, not {type(output_tensor)}")
        outputs = [output_tensor]
    elif effect == _VIEW:
        return Tensor._wrap(tensors[0]._buffer, specs[0])
    elif effect == _IN_PLACE:
        outputs = tensors[:1]
    else:
        outputs = [Tensor._wrap(_core.Buffer(spec.nbytes), spec) for spec in specs]
    buffers = tuple(tensor._buffer for tensor in tensors + outputs)
    _core.op_run(*call, tuple(output.spec._handle for output in outputs), buffers)
    return outputs[0] if len(outputs) == 1 else tuple(outputs)


def output_specs(name: str, /, *inputs: TensorSpec, **arguments: Any) -> Any:
    """Calls an operation that does arithmetic, without the arguments that change only values."""
    kept = {key: value for key, value in arguments.items() if key not in _VALUES_ONLY}
    return call_operation(name, *inputs, **kept)


def output_spec(name: str, /, *inputs: TensorSpec, **arguments: Any) -> TensorSpec:
    return cast(TensorSpec, output_specs(name, *inputs, **arguments))
