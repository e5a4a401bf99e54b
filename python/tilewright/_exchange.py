"""These functions copy objects from the real TT-NN, and hand ours to it."""

from __future__ import annotations

import os
import tempfile
from typing import Any

from . import _core
from ._core import Error, UnsupportedError
from ._cores import CoreGrid, CoreRange, CoreRangeSet, as_core
from ._live import accept, live_kind
from ._memory import MemoryConfig
from ._mesh import TensorToMesh
from ._shards import NdShardSpec, ShardMode, ShardSpec
from ._spec import TensorSpec
from ._tensor import Tensor
from ._types import Choice, Tile

_KINDS = {
    kind.__name__: kind
    for kind in (
        *(CoreGrid, CoreRange, CoreRangeSet, MemoryConfig, NdShardSpec, ShardSpec),
        *(Tensor, TensorSpec, TensorToMesh, Tile),
    )
}


def from_ttnn(value: object) -> Any:
    """Copies one of TT-NN's tensors, specs, memory configs, grids, tiles or mesh mappers.

    Every function that takes one of these makes the same copy by itself.
    """
    name = live_kind(value)
    if name == "CoreCoord":
        return as_core(value)
    if name not in _KINDS:
        raise TypeError(f"cannot read a {type(value)}; give one of ttnn's {', '.join(_KINDS)}")
    return accept("value", value, _KINDS[name])


def _their_sharding(ttnn: Any, config: MemoryConfig) -> Any:
    def theirs(member: Choice) -> Any:
        return getattr(getattr(ttnn, type(member).__name__), member.name)

    buffer, shards = theirs(config.buffer_type), config._given_shards()
    if shards is None:
        return ttnn.MemoryConfig(theirs(config.memory_layout), buffer)
    corners = [(cores.start, cores.end) for cores in shards.grid.ranges()]
    grid = ttnn.CoreRangeSet([ttnn.CoreRange(*(ttnn.CoreCoord(*x) for x in xs)) for xs in corners])
    if isinstance(shards, NdShardSpec):
        dealing = theirs(shards.orientation), theirs(shards.shard_distribution_strategy)
        shape = ttnn.Shape(list(shards.shard_shape))
        return ttnn.MemoryConfig(buffer, ttnn.NdShardSpec(shape, grid, *dealing))
    flat = ttnn.ShardSpec(grid, list(shards.shape), theirs(shards.orientation))
    return ttnn.MemoryConfig(theirs(config.memory_layout), buffer, flat)


def _their_config(ttnn: Any, config: MemoryConfig) -> Any:
    theirs = _their_sharding(ttnn, config)
    for flag, is_set in config._flags().items():
        if is_set:
            setter = getattr(theirs, f"experimental_set_{flag}", None)
            if setter is None:
                raise UnsupportedError(f"this release of TT-NN has no {flag}")
            setter(True)
    return theirs


def to_ttnn(value: Tensor | MemoryConfig, device: Any = None) -> Any:
    """Returns a tensor or a memory config as TT-NN's own, and moves a tensor to `device`.

    TT-NN takes packed bytes only from a file, so a tensor passes through a temporary one.
    """
    import ttnn

    config = value.memory_config() if isinstance(value, Tensor) else value
    if not isinstance(config, MemoryConfig):
        raise TypeError(f"expected a tilewright.Tensor or MemoryConfig, not {type(value)}")
    if config.shard_spec and config.shard_spec.mode is ShardMode.LOGICAL:
        raise Error("the current TT-NN has no logical shard mode")
    if isinstance(value, MemoryConfig):
        return _their_config(ttnn, value)
    with tempfile.TemporaryDirectory() as folder:
        path = os.path.join(folder, "handed_over.tensorbin")
        _core.tensorbin_write(os.fsencode(path), value.spec._handle, value._buffer, False)
        return ttnn.load_tensor(path, device=device)
