"""These are TT-NN's operations that move data.

Given tensors, each one runs. Given specs, it returns the spec of its result. The `options` that
they share are `memory_config`, `dtype`, `pad_value`, `rounding`, `chip`, `architecture` and
`output_tensor`. Hints for TT-NN's kernels, such as `use_multicore`, are taken and ignored.
"""

from __future__ import annotations

import json
from collections.abc import Iterable, Sequence
from typing import Any, cast, overload

from . import _core
from ._calling import Arch, also_named, call_operation
from ._core import Error
from ._memory import BufferType, MemoryConfig, TensorMemoryLayout
from ._spec import TensorSpec, handle_of
from ._tensor import Tensor, TensorOrSpec, spec_of
from ._types import DEFAULT_CHIP, DataType, Layout

__all__ = [
    "L1_BLOCK_SHARDED_MEMORY_CONFIG", "L1_HEIGHT_SHARDED_MEMORY_CONFIG",
    "L1_WIDTH_SHARDED_MEMORY_CONFIG", "Arch", "call_operation", "concat", "downsample", "embedding",
    "fill_cache", "full", "full_like", "has_device_typecast", "index_fill", "pad",
    "paged_update_cache", "permute", "repeat", "repeat_interleave", "reshape", "reshard", "slice",
    "split", "split_work", "squeeze", "tilize", "tilize_with_val_padding", "to_layout",
    "to_memory_config", "transpose", "typecast", "unsqueeze", "untilize", "untilize_with_unpadding",
    "update_cache", "upsample",
]  # fmt: skip

_MAX_OUTPUTS = 8  # TW_MAX_OP_OUTPUTS

L1_HEIGHT_SHARDED_MEMORY_CONFIG = MemoryConfig(TensorMemoryLayout.HEIGHT_SHARDED, BufferType.L1)
"""Asks for height shards in L1. The operation chooses their cores and shape, as in TT-NN."""
L1_WIDTH_SHARDED_MEMORY_CONFIG = MemoryConfig(TensorMemoryLayout.WIDTH_SHARDED, BufferType.L1)
"""Asks for width shards in L1. The operation chooses their cores and shape, as in TT-NN."""
L1_BLOCK_SHARDED_MEMORY_CONFIG = MemoryConfig(TensorMemoryLayout.BLOCK_SHARDED, BufferType.L1)
"""Asks for block shards in L1. The operation chooses their cores and shape, as in TT-NN."""


def _call(
    name: str, first: TensorOrSpec, /, *others: Tensor | TensorSpec, **arguments: Any
) -> TensorOrSpec:
    return cast(TensorOrSpec, call_operation(name, first, *others, **arguments))


def tilize(input_tensor: TensorOrSpec, **options: Any) -> TensorOrSpec:
    """Turns rows into tiles, which are 32x32 unless a `tile` is given."""
    return _call("tilize", input_tensor, **options)


def tilize_with_val_padding(
    input_tensor: TensorOrSpec, output_tensor_shape: Iterable[int], pad_value: float, **options: Any
) -> TensorOrSpec:
    """Turns rows into tiles, with `output_tensor_shape` as the padded shape."""
    options.update(output_tensor_shape=output_tensor_shape, pad_value=pad_value)
    return _call("tilize_with_val_padding", input_tensor, **options)


def untilize(input_tensor: TensorOrSpec, **options: Any) -> TensorOrSpec:
    """Turns tiles into rows."""
    return _call("untilize", input_tensor, **options)


def untilize_with_unpadding(
    input_tensor: TensorOrSpec, output_tensor_end: Iterable[int], **options: Any
) -> TensorOrSpec:
    """Turns tiles into rows, up to and including the index `output_tensor_end`."""
    options.update(output_tensor_end=output_tensor_end)
    return _call("untilize_with_unpadding", input_tensor, **options)


def to_layout(
    tensor: TensorOrSpec,
    layout: Layout | str,
    dtype: DataType | str | None = None,
    memory_config: MemoryConfig | None = None,
    **options: Any,
) -> TensorOrSpec:
    """Converts to either layout. If nothing changes, the result shares the input's memory."""
    options.update(layout=layout, dtype=dtype, memory_config=memory_config)
    return _call("to_layout", tensor, **options)


def typecast(
    input_tensor: TensorOrSpec,
    dtype: DataType | str | None = None,
    output_dtype: DataType | str | None = None,
    **options: Any,
) -> TensorOrSpec:
    """Converts to another dtype, with the host's `rounding` by default.

    Call it as `typecast(x, dtype)`, or as `typecast(x, input_dtype, output_dtype)` to check the
    input's dtype too.
    """
    if output_dtype is not None and dtype is not None:
        options.update(input_dtype=dtype)
    return _call("typecast", input_tensor, dtype=output_dtype or dtype, **options)


def has_device_typecast(
    input_dtype: DataType | str,
    output_dtype: DataType | str,
    architecture: Arch | str = Arch.WORMHOLE_B0,
) -> bool:
    """Returns whether `rounding="device"` exists for this pair of dtypes on this architecture."""
    source, target = (_core.dtype_from_name(str(dtype)) for dtype in (input_dtype, output_dtype))
    return _core.device_typecasts(Arch(architecture).value, source, target)


def to_memory_config(
    tensor: TensorOrSpec,
    memory_config: MemoryConfig,
    dtype: DataType | str | None = None,
    output_tensor: Tensor | None = None,
    **options: Any,
) -> TensorOrSpec:
    """Changes the memory config. If nothing changes, the result shares the input's memory."""
    options.update(memory_config=memory_config, dtype=dtype, output_tensor=output_tensor)
    return _call("to_memory_config", tensor, **options)


def reshard(
    input_tensor: TensorOrSpec,
    output_memory_config: MemoryConfig,
    output_tensor: Tensor | None = None,
    **options: Any,
) -> TensorOrSpec:
    """Changes one sharding into another."""
    options.update(memory_config=output_memory_config, output_tensor=output_tensor)
    return _call("reshard", input_tensor, **options)


def _pad_sides(
    input_tensor: TensorOrSpec, padding: Iterable[Sequence[int]], value: float = 0, **options: Any
) -> TensorOrSpec:
    pairs = list(padding)
    if not all(hasattr(pair, "__len__") and len(pair) == 2 for pair in pairs):
        raise Error(f"pad: padding must be pairs of before and after, not {pairs}")
    sides = [side for pair in pairs for side in pair]
    return _call("pad", input_tensor, padding=sides, value=value, **options)


def _pad_to_shape(
    input_tensor: TensorOrSpec,
    output_padded_shape: Iterable[int],
    input_tensor_start: Iterable[int],
    value: float = 0,
    **options: Any,
) -> TensorOrSpec:
    shape, total, start = map(list, (input_tensor.shape, output_padded_shape, input_tensor_start))
    after = [end - first - size for size, end, first in zip(shape, total, start, strict=False)]
    if not len(shape) == len(total) == len(start) or any(side < 0 for side in after):
        raise Error(f"pad: the shape {shape}, starting at {start}, does not lie within {total}")
    return _pad_sides(input_tensor, zip(start, after, strict=True), value, **options)


@overload
def pad(
    input_tensor: TensorOrSpec, padding: Iterable[Sequence[int]], value: float = 0, **options: Any
) -> TensorOrSpec: ...
@overload
def pad(
    input_tensor: TensorOrSpec,
    output_padded_shape: Iterable[int],
    input_tensor_start: Iterable[int],
    value: float = 0,
    **options: Any,
) -> TensorOrSpec: ...
def pad(input_tensor: TensorOrSpec, *arguments: Any, **options: Any) -> TensorOrSpec:
    """Grows a tensor, and fills the new elements with `value`.

    `padding` has a pair (before, after) for each of the last dims. The other form takes the shape
    of the result, and the index at which the input starts in it.
    """
    has_start = (
        len(arguments) > 1
        and isinstance(arguments[1], Iterable)
        and getattr(arguments[1], "shape", None) != ()
    )
    if has_start or "input_tensor_start" in options:
        return _pad_to_shape(input_tensor, *arguments, **options)
    return _pad_sides(input_tensor, *arguments, **options)


@also_named(starts="slice_start", ends="slice_end", steps="slice_step")
def slice(
    input_tensor: TensorOrSpec,
    slice_start: Iterable[int],
    slice_end: Iterable[int],
    slice_step: Iterable[int] | None = None,
    **options: Any,
) -> TensorOrSpec:
    """Copies a part of a tensor.

    Each list has an entry for each dim, and negative indices count from the end. The lists may also
    be named `starts`, `ends` and `steps`.
    """
    options.update(slice_start=slice_start, slice_end=slice_end, slice_step=slice_step)
    return _call("slice", input_tensor, **options)


@also_named(logical_shape="shape")
def reshape(
    input_tensor: TensorOrSpec,
    shape: Iterable[int],
    padded_shape: Iterable[int] | None = None,
    **options: Any,
) -> TensorOrSpec:
    """Changes the shape. If the bytes stay the same, the result shares the input's memory.

    One dim may be -1, and `shape` may also be named `logical_shape`. Padding comes from the layout,
    so a `padded_shape` is only checked.
    """
    if padded_shape is not None:
        spec, shape, given = spec_of(input_tensor), list(shape), list(padded_shape)
        planned = call_operation("reshape", spec, shape=shape, **options | {"output_tensor": None})
        padded = list(planned.padded_shape)
        if given != padded:
            raise Error(f"reshape: the layout pads {shape} to {padded}, not to {given}")
    return _call("reshape", input_tensor, shape=shape, **options)


def squeeze(
    input_tensor: TensorOrSpec, dim: int | Iterable[int] | None = None, **options: Any
) -> TensorOrSpec:
    """Drops those of the given dims that have size 1, or by default every dim of size 1."""
    return _call("squeeze", input_tensor, dim=dim, **options)


def unsqueeze(input_tensor: TensorOrSpec, dim: int, **options: Any) -> TensorOrSpec:
    """Adds a dim of size 1, which becomes `dim` of the result."""
    return _call("unsqueeze", input_tensor, dim=dim, **options)


def permute(
    input_tensor: TensorOrSpec, dims: Iterable[int], pad_value: float | None = None, **options: Any
) -> TensorOrSpec:
    """Reorders the dims, so that dim i of the result is dim `dims[i]` of the input."""
    return _call("permute", input_tensor, dims=dims, pad_value=pad_value, **options)


def transpose(
    input_tensor: TensorOrSpec, dim1: int, dim2: int, pad_value: float | None = None, **options: Any
) -> TensorOrSpec:
    """Swaps two dims."""
    return _call("transpose", input_tensor, dim1=dim1, dim2=dim2, pad_value=pad_value, **options)


def concat(
    tensors: Sequence[TensorOrSpec], dim: int = 0, *, groups: int = 1, **options: Any
) -> TensorOrSpec:
    """Joins tensors of one dtype. The result is interleaved in DRAM by default."""
    return cast(TensorOrSpec, call_operation("concat", *tensors, dim=dim, groups=groups, **options))


def split(
    input_tensor: TensorOrSpec, split_size: int | Sequence[int], dim: int = 0, **options: Any
) -> list[TensorOrSpec]:
    """Cuts a tensor into parts of the listed sizes, or of one size with a shorter last part."""
    options.update(split_size=split_size, dim=dim)
    parts: list[TensorOrSpec] = []
    while True:
        more = call_operation("split", input_tensor, first_part=len(parts), **options)
        parts += more if isinstance(more, tuple) else [more]
        if not isinstance(more, tuple) or len(more) < _MAX_OUTPUTS:
            return parts


@also_named(optional_output_tensor="output_tensor")
def repeat(input_tensor: TensorOrSpec, repeat_dims: Iterable[int], **options: Any) -> TensorOrSpec:
    """Repeats the whole tensor along each of the last dims, as `numpy.tile` does."""
    return _call("repeat", input_tensor, repeat_dims=repeat_dims, **options)


def repeat_interleave(
    input_tensor: TensorOrSpec, repeats: int, dim: int, **options: Any
) -> TensorOrSpec:
    """Repeats each index of `dim` that many times in a row, as `numpy.repeat` does."""
    return _call("repeat_interleave", input_tensor, repeats=repeats, dim=dim, **options)


def index_fill(
    input: TensorOrSpec, dim: int, index: TensorOrSpec, value: float, **options: Any
) -> TensorOrSpec:
    """Returns a copy that has `value` at those indices of `dim`."""
    return _call("index_fill", input, index, dim=dim, value=value, **options)


def downsample(
    input_tensor: TensorOrSpec, downsample_params: Iterable[int], **options: Any
) -> TensorOrSpec:
    """Picks pixels from `[1, 1, N*H*W, C]`. The parameters are N, H, W, stride_h and stride_w."""
    return _call("downsample", input_tensor, downsample_params=downsample_params, **options)


def upsample(
    input_tensor: TensorOrSpec,
    scale_factor: float | Iterable[float],
    *,
    mode: str = "nearest",
    **options: Any,
) -> TensorOrSpec:
    """Repeats each pixel of `[N, H, W, C]`. Interleaved tiles give rows by default."""
    if mode != "nearest":
        raise Error(f'upsample: the only mode is "nearest", not {mode!r}')
    factors = list(scale_factor) if isinstance(scale_factor, Iterable) else [scale_factor]
    if any(factor % 1 for factor in factors):
        raise Error(f"upsample: scale_factor must be whole, not {scale_factor}")
    return _call("upsample", input_tensor, scale_factor=map(int, factors), **options)


def embedding(
    input_tensor: TensorOrSpec,
    weight: TensorOrSpec,
    *,
    padding_idx: int | None = None,
    **options: Any,
) -> TensorOrSpec:
    """Picks the rows of `weight` that the input's indices name.

    The result has the weight's layout unless `layout` is given. As in PyTorch, `padding_idx`
    changes no value.
    """
    return _call("embedding", input_tensor, weight, **options)


def fill_cache(
    cache_tensor: TensorOrSpec, input_tensor: TensorOrSpec, batch_idx: int, **options: Any
) -> TensorOrSpec:
    """Sets `cache[batch_idx, :, update_idx : update_idx + rows] = input[0]`, in place."""
    return _call("fill_cache", cache_tensor, input_tensor, batch_idx=batch_idx, **options)


def update_cache(
    cache: TensorOrSpec, input: TensorOrSpec, update_idx: int, batch_offset: int = 0, **options: Any
) -> TensorOrSpec:
    """Sets `cache[user, :, update_idx] = input[0, :, batch_offset + user]`, in place."""
    options.update(update_idx=update_idx, batch_offset=batch_offset)
    return _call("update_cache", cache, input, **options)


def paged_update_cache(
    cache_tensor: TensorOrSpec,
    input_tensor: TensorOrSpec,
    *,
    update_idxs: Iterable[int] | None = None,
    update_idxs_tensor: TensorOrSpec | None = None,
    page_table: TensorOrSpec | None = None,
    share_cache: bool | None = None,
    batch_offset: int = 0,
    **options: Any,
) -> TensorOrSpec:
    """Sets `cache[user, :, position] = input[0, user]` in place, through any page table.

    `share_cache` and `batch_offset` are refused if they are set.
    """
    if page_table is not None and update_idxs_tensor is None:
        raise Error("paged_update_cache: a page table needs update_idxs_tensor")
    if share_cache or batch_offset:
        raise Error("paged_update_cache: share_cache and batch_offset are not modelled")
    indices = [tensor for tensor in (update_idxs_tensor, page_table) if tensor is not None]
    if update_idxs is not None:
        options.update(update_idxs=list(update_idxs) or None)  # TT-NN's default is an empty list.
    return _call("paged_update_cache", cache_tensor, input_tensor, *indices, **options)


@also_named(optional_tensor="output_tensor")
def full(
    shape: Iterable[int],
    fill_value: float,
    dtype: DataType | str | None = None,
    layout: Layout | str | None = None,
    device: None = None,
    memory_config: MemoryConfig | None = None,
    **options: Any,
) -> Tensor:
    """Returns a tensor with one value everywhere, the padding included.

    The default is row-major bfloat16.
    """
    options.update(dtype=dtype, layout=layout, device=device, memory_config=memory_config)
    return cast(Tensor, call_operation("full", shape=shape, fill_value=fill_value, **options))


@also_named(optional_tensor="output_tensor")
def full_like(
    tensor: TensorOrSpec,
    fill_value: float,
    dtype: DataType | str | None = None,
    layout: Layout | str | None = None,
    device: None = None,
    memory_config: MemoryConfig | None = None,
    **options: Any,
) -> TensorOrSpec:
    """Returns a tensor of the same shape with one value everywhere, the padding included.

    By default it also has the same dtype, layout and memory config.
    """
    options.update(dtype=dtype, layout=layout, device=device, memory_config=memory_config)
    return _call("full_like", tensor, fill_value=fill_value, **options)


def split_work(spec: TensorSpec, *, chip: str = DEFAULT_CHIP) -> dict[str, Any]:
    """Returns how tilize and untilize divide over the cores, as `tilewright split --json` does."""
    return dict(json.loads(_core.split_json(handle_of(spec), chip)))
