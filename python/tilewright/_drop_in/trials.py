"""Learning how the installed TT-NN converts values, by having it convert a small sample."""

from __future__ import annotations

import functools
import itertools
import os
import tempfile
from typing import Any, NamedTuple

import numpy as np

from .._files import load_tensor
from .._spec import TensorSpec
from .._tensor import Tensor, from_torch
from .._types import DataType, Layout
from .errors import NotReproducibleError


def sample_of(dtype: Any) -> Any:
    """Ordinary values, to show the rounding, and then arbitrary bits, to show the edge cases."""
    import torch

    random = np.random.default_rng(0)
    values = torch.from_numpy(random.uniform(-100, 100, (128, 40))).to(dtype)
    if dtype != torch.bool:
        noise = values[64:].view(torch.uint8)
        noise.copy_(torch.from_numpy(random.integers(256, size=noise.shape, dtype=np.uint8)))
    if dtype.is_floating_point:
        values[64:70, 0] = torch.tensor([np.nan, -np.nan, np.inf, -np.inf, 0.0, -0.0]).to(dtype)
    return values


def _one_shard() -> Any:
    import ttnn

    grid, strategy = ttnn.CoreGrid(x=1, y=1), ttnn.ShardStrategy.WIDTH
    return ttnn.create_sharded_memory_config((128, 64), grid, strategy)


def converted_by_ttnn(sample: Any, dtype: DataType, layout: Layout, sharded: bool) -> Tensor | None:
    """What the installed release makes of a sample, unless it refuses."""
    import ttnn

    try:
        memory = _one_shard() if sharded else None
        options = {"layout": getattr(ttnn.Layout, layout.name), "memory_config": memory}
        converted = ttnn.from_torch(sample, getattr(ttnn.DataType, dtype.name), **options)
        with tempfile.TemporaryDirectory() as folder:
            path = os.path.join(folder, "sample.tensorbin")
            ttnn.dump_tensor(path, converted)
            return load_tensor(path)
    except (OSError, RuntimeError, TypeError):
        return None


class Route(NamedTuple):
    """How to get TT-NN's bytes from a tensor."""

    torch_dtype: Any
    """PyTorch converts to this first, which copies only if it is not the tensor's own."""
    via_bfloat16: bool


def find_route(source: Any, spec: TensorSpec) -> Route:
    route = _try_routes(source, spec.dtype, spec.layout, spec.memory_config.is_sharded())
    if route is None:
        raise NotReproducibleError(f"TT-NN has its own way from {source} to {spec.dtype}")
    return route


def prepare(tensor: Any, route: Route, spec: TensorSpec) -> Any:
    """What the engine should read.

    TT-NN leaves float16 and float64 to PyTorch, whose bits for a NaN depend on where it lies. No
    sample can show that, so a tensor with one goes through PyTorch here too.
    """
    import torch

    is_read_as_it_is = route.torch_dtype == tensor.dtype
    is_left_to_torch = is_read_as_it_is and tensor.dtype in (torch.float16, torch.float64)
    if is_left_to_torch and "FLOAT" in spec.dtype.name and tensor.detach().max().isnan():
        return tensor.to(torch.float32 if spec.dtype is DataType.FLOAT32 else torch.bfloat16)
    return tensor.to(route.torch_dtype)


@functools.cache
def _try_routes(source: Any, dtype: DataType, layout: Layout, sharded: bool) -> Route | None:
    """The cheapest route that gives the installed release's bytes.

    Some releases round some sources to bfloat16 on the way to a block float, and some leave a
    conversion to PyTorch. Rather than list them, we have this one convert a small sample.
    """
    import torch

    try:
        sample = sample_of(source)
    except (RuntimeError, TypeError):
        return None
    theirs = converted_by_ttnn(sample, dtype, layout, sharded)
    if theirs is None:
        return None
    for step, via_bfloat16 in itertools.product([source, torch.bfloat16], [False, True]):
        ours = from_torch(sample.to(step), spec=theirs.spec, via_bfloat16=via_bfloat16)
        if np.array_equal(ours.data, theirs.data):
            return Route(step, via_bfloat16)
    return None
