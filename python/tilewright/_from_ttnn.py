"""For the drop-in: reading its arguments, and learning how the installed TT-NN converts values."""

from __future__ import annotations

import contextlib
import functools
import itertools
import os
import tempfile
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from ._core import UnsupportedError
from ._files import load_tensor
from ._live import accept_optional
from ._memory import MemoryConfig, NdShardSpec
from ._mesh import TensorToMesh
from ._spec import TensorSpec
from ._tensor import Tensor, from_torch
from ._types import DataType, Layout


class NotReproducibleError(Exception):
    """The call must go to TT-NN. The message is the reason, and is the same for like calls."""


@contextlib.contextmanager
def leaving_errors_to_ttnn() -> Iterator[None]:
    """What we refuse, TT-NN may accept, or refuse in the words that its callers expect."""
    try:
        yield
    except (KeyError, RuntimeError, TypeError) as error:
        raise NotReproducibleError(str(error).partition("\n")[0]) from error


def dtype_of(dtype: Any) -> DataType | None:
    if dtype is not None and dtype.name not in DataType.__members__:
        raise NotReproducibleError(f"Tilewright has no dtype {dtype.name}")
    return None if dtype is None else DataType[dtype.name]


def layout_of(layout: Any) -> Layout | None:
    return None if layout is None else Layout(layout)


def memory_config_of(config: Any) -> MemoryConfig | None:
    try:
        return accept_optional("memory_config", config, MemoryConfig)
    except UnsupportedError as error:
        raise NotReproducibleError(str(error)) from None


def mesh_mapper_of(mapper: Any) -> TensorToMesh | None:
    import ttnn

    if mapper is None or isinstance(mapper, ttnn.ReplicateTensorToMeshWrapper):
        return None  # as_tensor caches a replicated tensor without its mesh.
    try:
        return TensorToMesh._from_ttnn(mapper)
    except (AttributeError, RuntimeError, TypeError, ValueError) as error:
        raise NotReproducibleError("the mesh mapper could not be read") from error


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

    is_left_to_torch = tensor.dtype == route.torch_dtype in (torch.float16, torch.float64)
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


def check_header(spec: TensorSpec, memory_config: Any) -> None:
    """Raises if TT-NN would write another header for this spec than we do, or none."""
    import ttnn

    if spec.nbytes == 0:
        raise NotReproducibleError("the tensor is empty")
    if isinstance(spec.memory_config._given_shards(), NdShardSpec):
        dtype, layout = (
            getattr(ttnn.DataType, spec.dtype.name),
            getattr(ttnn.Layout, spec.layout.name),
        )
        shards = memory_config.nd_shard_spec, memory_config.buffer_type
        if ttnn.TensorSpec(list(spec.shape), dtype, layout, *shards).memory_config.shard_spec:
            raise NotReproducibleError("TT-NN restates this ND sharding as a 2-D one")
