"""The output specs of TT-NN's arithmetic. Nothing is computed, so these take and give specs.

The options that they share are memory_config and dtype.
"""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any, cast

from ._calling import call_operation
from ._spec import TensorSpec

Dims = int | Iterable[int]


# TT-NN's arguments that change only values, which are not computed here.
_VALUES_ONLY = {
    "activation", "attention_sink", "correction", "fast_and_approximate_mode", "indices_tensor",
    "numeric_stable", "recip_tensor", "scalar", "sliding_window_size", "stable",
}  # fmt: skip


def _specs(name: str, /, *inputs: TensorSpec, **arguments: Any) -> Any:
    kept = {key: value for key, value in arguments.items() if key not in _VALUES_ONLY}
    return call_operation(name, *inputs, **kept)


def _spec(name: str, /, *inputs: TensorSpec, **arguments: Any) -> TensorSpec:
    return cast(TensorSpec, _specs(name, *inputs, **arguments))


def matmul(
    input_tensor_a: TensorSpec,
    input_tensor_b: TensorSpec,
    *,
    transpose_a: bool = False,
    transpose_b: bool = False,
    **options: Any,
) -> TensorSpec:
    """[..., M, K] by [..., K, N] gives [..., M, N], interleaved in DRAM by default."""
    options.update(transpose_a=transpose_a, transpose_b=transpose_b)
    return _spec("matmul", input_tensor_a, input_tensor_b, **options)


def sum(
    input_tensor: TensorSpec, dim: Dims | None = None, keepdim: bool = False, **options: Any
) -> TensorSpec:
    """Reduces the given dims, or else all."""
    return _spec("sum", input_tensor, dim=dim, keepdim=keepdim, **options)


def mean(
    input_tensor: TensorSpec, dim: Dims | None = None, keepdim: bool = False, **options: Any
) -> TensorSpec:
    """Reduces the given dims, or else all."""
    return _spec("mean", input_tensor, dim=dim, keepdim=keepdim, **options)


def max(
    input_tensor: TensorSpec, dim: Dims | None = None, keepdim: bool = False, **options: Any
) -> TensorSpec:
    """Reduces the given dims, or else all."""
    return _spec("max", input_tensor, dim=dim, keepdim=keepdim, **options)


def min(
    input_tensor: TensorSpec, dim: Dims | None = None, keepdim: bool = False, **options: Any
) -> TensorSpec:
    """Reduces the given dims, or else all."""
    return _spec("min", input_tensor, dim=dim, keepdim=keepdim, **options)


def argmax(
    input_tensor: TensorSpec, dim: int | None = None, keepdim: bool = False, **options: Any
) -> TensorSpec:
    """Row-major uint32."""
    return _spec("argmax", input_tensor, dim=dim, keepdim=keepdim, **options)


def topk(
    input_tensor: TensorSpec,
    k: int = 32,
    dim: int = -1,
    largest: bool = True,
    sorted: bool = True,
    **options: Any,
) -> tuple[TensorSpec, TensorSpec]:
    """The values and their indices."""
    values, indices = _specs("topk", input_tensor, k=k, dim=dim, **options)
    return values, indices


def softmax(input_tensor: TensorSpec, dim: int = -1, **options: Any) -> TensorSpec:
    """The input's shape, in tiles."""
    return _spec("softmax", input_tensor, dim=dim, **options)


def layer_norm(
    input_tensor: TensorSpec,
    *,
    epsilon: float = 1e-12,
    weight: object = None,
    bias: object = None,
    residual_input_tensor: object = None,
    **options: Any,
) -> TensorSpec:
    """The input's shape, in tiles. The named arguments do not affect the spec."""
    return _spec("layer_norm", input_tensor, **options)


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
    """[1, 1, pixels, channels]. Also takes output_layout."""
    options.update(batch_size=batch_size, input_h=input_h, input_w=input_w, channels=channels)
    options.update(kernel_size=kernel_size, stride=stride, padding=padding, dilation=dilation)
    return _spec("max_pool2d", input_tensor, ceil_mode=ceil_mode, **options)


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
    """[1, 1, pixels, channels]. Also takes output_layout. The divisor does not affect the spec."""
    options.update(batch_size=batch_size, input_h=input_h, input_w=input_w, channels=channels)
    options.update(kernel_size=kernel_size, stride=stride, padding=padding)
    return _spec("avg_pool2d", input_tensor, ceil_mode=ceil_mode, **options)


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
    """[1, 1, pixels, out_channels]. The weights, the bias and the groups do not affect the spec.

    Also takes in_channels, stride, padding, dilation and output_layout.
    """
    options.update(batch_size=batch_size, input_height=input_height, input_width=input_width)
    options.update(out_channels=out_channels, kernel_size=kernel_size)
    return _spec("conv2d", input_tensor, **options)


def scaled_dot_product_attention(
    input_tensor_q: TensorSpec,
    input_tensor_k: TensorSpec,
    input_tensor_v: TensorSpec,
    *,
    attn_mask: object = None,
    is_causal: bool = True,
    scale: float | None = None,
    **options: Any,
) -> TensorSpec:
    """Inputs are [B, heads, S, D]. The named arguments do not affect the spec."""
    inputs = input_tensor_q, input_tensor_k, input_tensor_v
    return _spec("scaled_dot_product_attention", *inputs, **options)


def all_gather(input_tensor: TensorSpec, dim: int, **options: Any) -> TensorSpec:
    """One device's result, over `num_devices`, or else the input's mesh or its `cluster_axis`."""
    return _spec("all_gather", input_tensor, dim=dim, **options)


def reduce_scatter(input_tensor: TensorSpec, dim: int, **options: Any) -> TensorSpec:
    """One device's result, over `num_devices`, or else the input's mesh or its `cluster_axis`."""
    return _spec("reduce_scatter", input_tensor, dim=dim, **options)
