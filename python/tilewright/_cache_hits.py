"""Whether a cache file is the one that a call of as_tensor asks for."""

from __future__ import annotations

import contextlib
import math
import os
import sys
import warnings
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any, Literal, get_args

import numpy as np

from . import _core
from ._core import Error, UnsupportedError
from ._memory import DRAM_MEMORY_CONFIG, MemoryConfig
from ._mesh import TensorToMesh, points
from ._spec import TensorSpec
from ._types import ROW_MAJOR_LAYOUT, DataType, Layout, StrPath, Tile

OnMismatch = Literal["raise", "warn", "rebuild"]
""""raise", "warn" or "rebuild". `tilewright.ttnn.install` says what each does."""
Preprocess = Callable[[Any], Any]
"""A function that takes the tensor, and returns the one to convert."""


class CacheMismatchError(Error):
    """A cache file is damaged, or is not the tensor that was asked for."""


def check_policy(on_mismatch: OnMismatch, name: str = "on_mismatch") -> None:
    if on_mismatch not in get_args(OnMismatch):
        raise Error(f"{name} is one of {get_args(OnMismatch)}, not {on_mismatch!r}")


def cache_path(stem: StrPath, dtype: Any, layout: Any) -> str:
    """TT-NN's name for the file. Takes its enums or ours."""
    dtype_name, layout_name = (getattr(value, "name", None) for value in (dtype, layout))
    return f"{os.fspath(stem)}_dtype_{dtype_name}_layout_{layout_name}.tensorbin"


def _is_placeholder(tensor: Any) -> bool:
    """Whether this is None or so small that it may only stand in for a weight."""
    return math.prod(getattr(tensor, "shape", ())) <= 1


def _shape_after(preprocess: Preprocess, tensor: Any) -> tuple[int, ...] | None:
    """Runs `preprocess` on a stand-in with no data: on a hit the data may not be real."""
    torch = sys.modules.get("torch")
    try:
        if torch and isinstance(tensor, torch.Tensor):
            return tuple(preprocess(torch.empty_like(tensor, device="meta")).shape)
        return tuple(preprocess(np.broadcast_to(np.zeros((), tensor.dtype), tensor.shape)).shape)
    except Exception:
        return None


def _dealing(spec: TensorSpec) -> object:
    """Which block of the tensor each device has, however the mapper was spelled."""
    mapper = spec.mesh_mapper
    if mapper is None or mapper.mesh_shape.mesh_size() == 1:
        return None
    blocks = [
        {
            dim % spec.shape.rank: at
            for dim, at in zip(mapper.dims, point, strict=True)
            if at and dim is not None
        }
        for point in points(mapper.distribution_shape)
    ]
    return mapper.mesh_shape, dict(zip(mapper.devices or (), blocks, strict=True))


def _describe(mapper: TensorToMesh | None) -> str:
    if mapper is None:
        return "none"
    shapes = f"{list(mapper.mesh_shape)} as {list(mapper.distribution_shape)}"
    return f"{shapes} splitting dims {list(mapper.dims)}"


@dataclass(frozen=True)
class Request:
    """The arguments of as_tensor. A dtype or layout of None is left to the file."""

    tensor: Any
    preprocess: Preprocess | None
    dtype: DataType | None
    layout: Layout | None
    memory_config: MemoryConfig | None
    mesh_mapper: TensorToMesh | None

    def shape(self) -> tuple[int, ...] | None:
        if self.preprocess:
            return _shape_after(self.preprocess, self.tensor)
        return tuple(self.tensor.shape) if hasattr(self.tensor, "shape") else None

    def _has_mesh_of(self, found: TensorSpec) -> bool:
        try:
            wanted = TensorSpec(
                found.whole_shape, layout=ROW_MAJOR_LAYOUT, mesh_mapper=self.mesh_mapper
            )
        except Error:
            return False
        return _dealing(wanted) == _dealing(found)

    def _memory_config_for(self, found: TensorSpec) -> MemoryConfig:
        """As a spec would state it, with a shard shape that was left out filled in."""
        wanted = self.memory_config or DRAM_MEMORY_CONFIG
        if wanted != found.memory_config:
            with contextlib.suppress(Error):
                return found.with_memory_config(wanted).memory_config
        return wanted

    def differences(self, found: TensorSpec) -> Iterator[str]:
        """How the file differs from the request, in anything but its shape."""
        for name, theirs, ours in [
            ("dtype", found.dtype, self.dtype or found.dtype),
            ("layout", found.layout, self.layout or found.layout),
            ("tile", found.tile, Tile()),
            ("memory config", found.memory_config, self._memory_config_for(found)),
        ]:
            if theirs != ours:
                yield f"its {name} is {theirs}, not {ours}"
        if not self._has_mesh_of(found):
            yield f"its mesh is {_describe(found.mesh_mapper)}, not {_describe(self.mesh_mapper)}"


@dataclass(frozen=True)
class Verdict:
    problem: str = ""
    """Names the file. Empty if nothing is wrong."""
    loadable: bool = True
    unchecked: str = ""
    """What could not be compared, if anything."""
    sampled: bool = False
    """Whether values were compared with a checkpoint."""


def examine(path: str, request: Request | None) -> Verdict:
    """With no request, only the file's structure is checked."""
    try:
        found = TensorSpec._wrap(_core.tensorbin_spec(os.fsencode(path)))
    except UnsupportedError as error:
        warnings.warn(f"loading a cache file unchecked: {error}", stacklevel=3)
        return Verdict(unchecked="the file uses features that Tilewright lacks")
    except Error as error:
        return Verdict(str(error), loadable=False)
    if request is None:
        return Verdict(unchecked="the request uses features that Tilewright lacks")

    differences, shape, unchecked = list(request.differences(found)), request.shape(), ""
    if shape is None:
        unchecked = "the request does not tell its shape"
    elif shape != found.whole_shape:
        difference = f"its shape is {list(found.whole_shape)}, not {list(shape)}"
        if _is_placeholder(request.tensor):
            unchecked = "the tensor passed is a placeholder of another shape"
            warnings.warn(f"{path}: {difference}; taking that for a placeholder", stacklevel=3)
        else:
            differences.insert(0, difference)
    return Verdict(f"{path}: {'; '.join(differences)}" if differences else "", True, unchecked)


def may_load(verdict: Verdict, tensor: Any, on_mismatch: OnMismatch) -> bool:
    """Applies the policy. False means that the caller has asked for the file to be rebuilt."""
    if not verdict.problem:
        return True
    if on_mismatch == "warn" and verdict.loadable:
        warnings.warn(f"{verdict.problem}; using it anyway", stacklevel=3)
        return True
    has_values = not (_is_placeholder(tensor) or getattr(tensor, "is_meta", False))
    if on_mismatch == "rebuild" and has_values:
        warnings.warn(f"{verdict.problem}; rebuilding it", stacklevel=3)
        return False
    raise CacheMismatchError(
        f"{verdict.problem}. The file was left as it is: delete it, and run with the real weights"
    )
