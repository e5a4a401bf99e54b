"""These functions give the output specs of TT-NN's arithmetic.

Nothing is computed, so they take specs and return specs. The `options` that they share are
`memory_config`, `dtype`, `chip` and `architecture`. Arguments that would change only values, such
as `activation`, are taken and ignored.
"""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

from ._calling import output_spec, output_specs
from ._spec import TensorSpec

__all__ = [
    "all_gather", "argmax", "avg_pool2d", "conv2d", "cumprod", "cumsum", "global_avg_pool2d",
    "linear", "matmul", "max", "max_pool2d", "mean", "min", "moe", "prod", "reduce_scatter",
    "softmax", "sort", "std", "sum", "topk", "var",
]  # fmt: skip

Dims = int | Iterable[int]
"""One integer, or a sequence of them."""


def _from_program_config(options: dict[str, Any]) -> dict[str, Any]:
    """What a matmul's program config, TT-NN's own or any object like it, says of the result."""
    config = options.get("program_config")
    if config is None or not hasattr(config, "per_core_M"):
        return options
    return options | {
        "per_core": (config.per_core_M, config.per_core_N),
        "core_grid": getattr(config, "compute_with_storage_grid_size", None),
        "transpose_mcast": getattr(config, "transpose_mcast", None),
    }


def matmul(
    input_tensor_a: TensorSpec,
    input_tensor_b: TensorSpec,
    *,
    transpose_a: bool = False,
    transpose_b: bool = False,
    **options: Any,
) -> TensorSpec:
    """Returns the spec of a matrix product, which is interleaved in DRAM by default.

    `[..., M, K]` by `[..., K, N]` gives `[..., M, N]`. A `program_config` or a `core_grid` decides
    the shards of a sharded result.
    """
    options.update(transpose_a=transpose_a, transpose_b=transpose_b)
    return output_spec("matmul", input_tensor_a, input_tensor_b, **_from_program_config(options))


def linear(
    input_tensor_a: TensorSpec,
    input_tensor_b: TensorSpec,
    *,
    bias: TensorSpec | None = None,
    **options: Any,
) -> TensorSpec:
    """Returns the spec that `matmul` would, with a bias that is broadcast against the product."""
    inputs = [input_tensor_a, input_tensor_b] + ([] if bias is None else [bias])
    return output_spec("linear", *inputs, **_from_program_config(options))


def sum(
    input_tensor: TensorSpec, dim: Dims | None = None, keepdim: bool = False, **options: Any
) -> TensorSpec:
    """Returns the spec of a reduction over the given dims, or by default over all of them."""
    return output_spec("sum", input_tensor, dim=dim, keepdim=keepdim, **options)


def mean(
    input_tensor: TensorSpec, dim: Dims | None = None, keepdim: bool = False, **options: Any
) -> TensorSpec:
    """Returns the spec of a reduction over the given dims, or by default over all of them."""
    return output_spec("mean", input_tensor, dim=dim, keepdim=keepdim, **options)


def max(
    input_tensor: TensorSpec, dim: Dims | None = None, keepdim: bool = False, **options: Any
) -> TensorSpec:
    """Returns the spec of a reduction over the given dims, or by default over all of them."""
    return output_spec("max", input_tensor, dim=dim, keepdim=keepdim, **options)


def min(
    input_tensor: TensorSpec, dim: Dims | None = None, keepdim: bool = False, **options: Any
) -> TensorSpec:
    """Returns the spec of a reduction over the given dims, or by default over all of them."""
    return output_spec("min", input_tensor, dim=dim, keepdim=keepdim, **options)


def std(
    input_tensor: TensorSpec, dim: Dims | None = None, keepdim: bool = False, **options: Any
) -> TensorSpec:
    """Returns the spec of a reduction over the given dims, or by default over all of them."""
    return output_spec("std", input_tensor, dim=dim, keepdim=keepdim, **options)


def var(
    input_tensor: TensorSpec, dim: Dims | None = None, keepdim: bool = False, **options: Any
) -> TensorSpec:
    """Returns the spec of a reduction over the given dims, or by default over all of them."""
    return output_spec("var", input_tensor, dim=dim, keepdim=keepdim, **options)


def prod(
    input_tensor: TensorSpec, dim: int | None = None, keepdim: bool = False, **options: Any
) -> TensorSpec:
    """Returns the spec of a product over one dim, or by default over all of them."""
    return output_spec("prod", input_tensor, dim=dim, keepdim=keepdim, **options)


def argmax(
    input_tensor: TensorSpec, dim: int | None = None, keepdim: bool = False, **options: Any
) -> TensorSpec:
    """Returns the spec of the indices, which are row-major uint32."""
    return output_spec("argmax", input_tensor, dim=dim, keepdim=keepdim, **options)


def topk(
    input_tensor: TensorSpec,
    k: int = 32,
    dim: int = -1,
    largest: bool = True,
    sorted: bool = True,
    **options: Any,
) -> tuple[TensorSpec, TensorSpec]:
    """Returns the specs of the values and of their indices."""
    values, indices = output_specs("topk", input_tensor, k=k, dim=dim, **options)
    return values, indices


def sort(
    input_tensor: TensorSpec,
    dim: int = -1,
    descending: bool = False,
    stable: bool = False,
    **options: Any,
) -> tuple[TensorSpec, TensorSpec]:
    """Returns the specs of the values and of their indices."""
    values, indices = output_specs("sort", input_tensor, dim=dim, **options)
    return values, indices


def cumsum(input: TensorSpec, dim: int, **options: Any) -> TensorSpec:
    """Returns a spec of the input's shape, in tiles."""
    return output_spec("cumsum", input, dim=dim, **options)


def cumprod(input_tensor: TensorSpec, dim: int, **options: Any) -> TensorSpec:
    """Returns a spec of the input's shape, in tiles."""
    return output_spec("cumprod", input_tensor, dim=dim, **options)


def moe(
    input_tensor: TensorSpec,
    expert_mask_tensor: TensorSpec,
    topk_mask_tensor: TensorSpec,
    k: int = 32,
    **options: Any,
) -> TensorSpec:
    """Returns a spec with one weight for each row of scores."""
    return output_spec("moe", input_tensor, expert_mask_tensor, topk_mask_tensor, k=k, **options)


def softmax(input_tensor: TensorSpec, dim: int = -1, **options: Any) -> TensorSpec:
    """Returns a spec of the input's shape, in tiles."""
    return output_spec("softmax", input_tensor, dim=dim, **options)


def max_pool2d(
    input_tensor: TensorSpec,
    batch_size: int,
    input_h: int,
    input_w: int,
    channels: int,
    kernel_size: Dims,
    stride: Dims,
    padding: Dims = 0,
    dilation: Dims = 1,
    ceil_mode: bool = False,
    **options: Any,
) -> TensorSpec:
    """Returns a spec of the shape `[1, 1, pixels, channels]`.

    It also takes `output_layout` and `applied_shard_scheme`.
    """
    options.update(batch_size=batch_size, input_h=input_h, input_w=input_w, channels=channels)
    options.update(kernel_size=kernel_size, stride=stride, padding=padding, dilation=dilation)
    return output_spec("max_pool2d", input_tensor, ceil_mode=ceil_mode, **options)


def avg_pool2d(
    input_tensor: TensorSpec,
    batch_size: int,
    input_h: int,
    input_w: int,
    channels: int,
    kernel_size: Dims,
    stride: Dims,
    padding: Dims = 0,
    ceil_mode: bool = False,
    count_include_pad: bool = True,
    divisor_override: int | None = None,
    **options: Any,
) -> TensorSpec:
    """Returns the spec that `max_pool2d` would. The divisor does not affect it."""
    options.update(batch_size=batch_size, input_h=input_h, input_w=input_w, channels=channels)
    options.update(kernel_size=kernel_size, stride=stride, padding=padding)
    return output_spec("avg_pool2d", input_tensor, ceil_mode=ceil_mode, **options)


def global_avg_pool2d(input_tensor: TensorSpec, **options: Any) -> TensorSpec:
    """Returns a spec of the shape `[N, 1, 1, C]` in tiles, for an input of `[N, H, W, C]`."""
    return output_spec("global_avg_pool2d", input_tensor, **options)


def conv2d(
    *,
    input_tensor: TensorSpec,
    out_channels: int,
    batch_size: int,
    input_height: int,
    input_width: int,
    kernel_size: Dims,
    weight_tensor: object = None,
    bias_tensor: object = None,
    groups: int = 1,
    **options: Any,
) -> TensorSpec:
    """Returns a spec of the shape `[1, 1, pixels, out_channels]`.

    The weights and the groups do not affect it. It also takes `in_channels`, `stride`, `padding`,
    `dilation`, `output_layout` and `shard_layout`. The last two may come from a `conv_config`.
    """
    for name in "output_layout", "shard_layout":
        options.setdefault(name, getattr(options.get("conv_config"), name, None))
    options.update(has_bias=bias_tensor is not None)
    options.update(batch_size=batch_size, input_height=input_height, input_width=input_width)
    options.update(out_channels=out_channels, kernel_size=kernel_size)
    return output_spec("conv2d", input_tensor, **options)


def all_gather(input_tensor: TensorSpec, dim: int, **options: Any) -> TensorSpec:
    """Returns the spec of one device's result, in which `dim` is multiplied by the devices.

    Their number is `num_devices`, or else that of the input's mesh or of its `cluster_axis`.
    """
    return output_spec("all_gather", input_tensor, dim=dim, **options)


def reduce_scatter(input_tensor: TensorSpec, dim: int, **options: Any) -> TensorSpec:
    """Returns the spec of one device's result, in which `dim` is divided by the devices.

    Their number is `num_devices`, or else that of the input's mesh or of its `cluster_axis`.
    """
    return output_spec("reduce_scatter", input_tensor, dim=dim, **options)
