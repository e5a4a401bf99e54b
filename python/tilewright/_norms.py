"""The output specs of TT-NN's norms. Nothing is computed, so these take and give specs."""

from __future__ import annotations

from typing import Any

from ._calling import output_spec
from ._spec import TensorSpec

__all__ = [
    "group_norm", "layer_norm", "layer_norm_post_all_gather", "layer_norm_pre_all_gather",
    "rms_norm", "rms_norm_post_all_gather", "rms_norm_pre_all_gather",
]  # fmt: skip


def layer_norm(
    input_tensor: TensorSpec,
    *,
    epsilon: float = 1e-12,
    weight: object = None,
    bias: object = None,
    residual_input_tensor: object = None,
    **options: Any,
) -> TensorSpec:
    """Returns a spec of the input's shape. The named arguments do not affect it."""
    return output_spec("layer_norm", input_tensor, **options)


def rms_norm(
    input_tensor: TensorSpec,
    *,
    epsilon: float = 1e-12,
    weight: object = None,
    bias: object = None,
    residual_input_tensor: object = None,
    **options: Any,
) -> TensorSpec:
    """Returns a spec of the input's shape. The named arguments do not affect it."""
    return output_spec("rms_norm", input_tensor, **options)


def group_norm(
    input_tensor: TensorSpec,
    *,
    num_groups: int,
    epsilon: float = 1e-12,
    weight: object = None,
    bias: object = None,
    **options: Any,
) -> TensorSpec:
    """Returns a spec of the input's shape.

    It is in DRAM, or in a sharded input's place unless `inplace` is false. The function also takes
    `output_layout`.
    """
    return output_spec("group_norm", input_tensor, num_groups=num_groups, **options)


def layer_norm_pre_all_gather(
    input_tensor: TensorSpec, *, residual_input_tensor: object = None, **options: Any
) -> TensorSpec:
    """Returns the spec of one device's statistics: two columns of tiles, bfloat16 by default."""
    return output_spec("layer_norm_pre_all_gather", input_tensor, **options)


def rms_norm_pre_all_gather(
    input_tensor: TensorSpec, *, residual_input_tensor: object = None, **options: Any
) -> TensorSpec:
    """Returns the spec of one device's statistics: one column of tiles, bfloat16 by default."""
    return output_spec("rms_norm_pre_all_gather", input_tensor, **options)


def layer_norm_post_all_gather(
    input_tensor: TensorSpec,
    stats: TensorSpec,
    *,
    epsilon: float = 1e-12,
    weight: object = None,
    bias: object = None,
    **options: Any,
) -> TensorSpec:
    """Returns a spec of the input's shape in tiles, given the statistics of all the devices."""
    return output_spec("layer_norm_post_all_gather", input_tensor, stats, **options)


def rms_norm_post_all_gather(
    input_tensor: TensorSpec,
    stats: TensorSpec,
    *,
    epsilon: float = 1e-12,
    weight: object = None,
    bias: object = None,
    **options: Any,
) -> TensorSpec:
    """Returns a spec of the input's shape in tiles, given the statistics of all the devices."""
    return output_spec("rms_norm_post_all_gather", input_tensor, stats, **options)
