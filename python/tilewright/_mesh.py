"""Mesh mappers and composers. Wherever TT-NN takes a mesh device, its shape will do."""

from __future__ import annotations

import array
import itertools
import math
import numbers
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any, Protocol, overload

from . import _core
from ._core import Error
from ._types import Shape, expect, set_fields


class _Axes(Shape):
    __slots__ = ()

    def __new__(cls, first: int | Iterable[int], *rest: int) -> _Axes:
        return tuple.__new__(cls, Shape(first if isinstance(first, Iterable) else (first, *rest)))

    def dims(self) -> int:
        return len(self)


class MeshShape(_Axes):
    """`MeshShape(2, 4)` or `MeshShape([2, 4])`."""

    __slots__ = ()

    def mesh_size(self) -> int:
        return math.prod(self)


class MeshCoordinate(_Axes):
    __slots__ = ()


class MeshDevice(Protocol):
    @property
    def shape(self) -> Iterable[int]: ...


Mesh = MeshDevice | Iterable[int]


def mesh_shape_of(mesh: Mesh) -> MeshShape:
    dims = mesh if isinstance(mesh, Iterable) else getattr(mesh, "shape", None)
    if dims is None or isinstance(dims, str):
        raise TypeError(f"a mesh is a shape, such as MeshShape(1, 8), not {mesh!r}")
    return MeshShape(tuple(dims))


def points(shape: Iterable[int]) -> Iterable[tuple[int, ...]]:
    """Every coordinate of a grid, in row-major order."""
    return itertools.product(*map(range, shape))


def row_major(point: Iterable[int], shape: Iterable[int]) -> int:
    number = 0
    for index, size in zip(point, shape, strict=True):
        number = number * size + index
    return number


@dataclass(frozen=True)
class PlacementReplicate:
    """Every device along this axis of the mesh holds the same data."""


@dataclass(frozen=True)
class PlacementShard:
    """This axis of the mesh splits the tensor's `dim`."""

    dim: int


Placement = PlacementReplicate | PlacementShard


def _placements(dims: Iterable[int | None]) -> list[Placement]:
    return [PlacementReplicate() if dim is None else PlacementShard(dim) for dim in dims]


@dataclass(frozen=True, init=False)
class MeshMapperConfig:
    """A placement for each axis of the mesh, or of a grid of another shape that is laid on it."""

    placements: tuple[Placement, ...]
    mesh_shape_override: MeshShape | None
    mesh_offset_override: MeshCoordinate

    @overload
    def __init__(
        self,
        placements: Iterable[Placement] | None = None,
        mesh_shape_override: Iterable[int] | None = None,
        mesh_offset_override: Iterable[int] = (),
    ) -> None: ...
    @overload
    def __init__(
        self,
        row_dim: int | None = None,
        col_dim: int | None = None,
        mesh_shape_override: Iterable[int] | None = None,
        mesh_offset_override: Iterable[int] = (),
    ) -> None: ...

    def __init__(self, *arguments: Any, **keywords: Any) -> None:
        first, second, third = (*arguments, None, None, None)[:3]
        # After two Nones comes a shape in the form with dims, and an offset in the other.
        by_dims = (
            isinstance(first, numbers.Integral)
            or isinstance(second, numbers.Integral)
            or (first is second is None and type(third).__name__ == "MeshShape")
        )
        if by_dims:
            self._fill_from_dims(*arguments, **keywords)
        else:
            self._fill(*arguments, **keywords)

    def _fill_from_dims(
        self, row_dim: int | None, col_dim: int | None = None, *rest: Any, **keywords: Any
    ) -> None:
        self._fill(_placements([row_dim, col_dim]), *rest, **keywords)

    def _fill(
        self,
        placements: Iterable[Placement] | None = None,
        mesh_shape_override: Iterable[int] | None = None,
        mesh_offset_override: Iterable[int] = (),
        *,
        row_dim: int | None = None,
        col_dim: int | None = None,
    ) -> None:
        set_fields(
            self,
            placements=tuple(_placements([row_dim, col_dim]) if placements is None else placements),
            mesh_shape_override=mesh_shape_override and MeshShape(mesh_shape_override),
            mesh_offset_override=MeshCoordinate(mesh_offset_override),
        )


@dataclass(frozen=True)
class TensorToMesh:
    """How a tensor is dealt over a mesh. The functions below make these."""

    mesh_shape: MeshShape
    distribution_shape: MeshShape
    dims: tuple[int | None, ...]
    """The dim that each axis of the distribution splits, or None where it replicates."""
    devices: tuple[int, ...] | None = None
    """For each point of the distribution, its row-major number in the mesh. None: the default."""

    def _fields(self) -> _core.MeshFields:
        devices = None if self.devices is None else array.array("I", self.devices).tobytes()
        return self.mesh_shape, self.distribution_shape, self.dims, devices

    @classmethod
    def _from_fields(cls, fields: _core.MeshFields) -> TensorToMesh:
        shape, distribution, dims, devices = fields
        listed = None if devices is None else tuple(array.array("I", devices))
        return cls(MeshShape(shape), MeshShape(distribution), dims, listed)

    @staticmethod
    def _from_topology(mesh: Mesh, topology: Any) -> TensorToMesh:
        """How one of TT-NN's tensors was dealt."""
        shape = mesh_shape_of(mesh)
        dims = tuple(getattr(placement, "dim", None) for placement in topology.placements())
        devices = tuple(row_major(point, shape) for point in topology.mesh_coords())
        return TensorToMesh(shape, MeshShape(topology.distribution_shape()), dims, devices)

    @staticmethod
    def _from_ttnn(mapper: Any) -> TensorToMesh:
        """A mapper keeps its mesh to itself, but a tensor that it has mapped tells all."""
        import torch
        import ttnn

        replicates = isinstance(mapper, ttnn.ReplicateTensorToMeshWrapper)
        placements = [] if replicates else mapper.config().placements
        splits = [placement.dim for placement in placements if hasattr(placement, "dim")]
        shape = [1] * (max([0, *splits]) + 1) + [0] + [1] * -min([0, *splits])
        for dim in splits:
            shape[dim] = 2**9 * 3 * 5 * 7  # Divides over any real mesh.
        empty = ttnn.from_torch(torch.zeros(shape, dtype=torch.uint8), mesh_mapper=mapper)
        mesh = empty.host_buffer().shape()
        if replicates:
            return ReplicateTensorToMesh(mesh)
        return TensorToMesh._from_topology(mesh, empty.tensor_topology())

    def _pieces(self) -> list[int]:
        """Which of the stored pieces each point of the distribution holds."""
        splitting = [axis for axis, dim in enumerate(self.dims) if dim is not None]
        counts = [self.distribution_shape[axis] for axis in splitting]
        return [
            row_major([point[axis] for axis in splitting], counts)
            for point in points(self.distribution_shape)
        ]


class ReplicateTensorToMesh(TensorToMesh):
    """Every device holds the whole tensor. As in TT-NN, `as_tensor` caches it without its mesh."""

    def __init__(self, mesh_device: Mesh) -> None:
        shape = mesh_shape_of(mesh_device)
        super().__init__(shape, MeshShape(shape.mesh_size()), (None,))


def _offset_devices(mesh: MeshShape, grid: MeshShape, offset: MeshCoordinate) -> tuple[int, ...]:
    if not len(mesh) == len(grid) == len(offset) or not all(
        0 <= start <= size - length for size, length, start in zip(mesh, grid, offset, strict=True)
    ):
        raise Error(f"{grid} at {offset} does not lie within {mesh}")
    return tuple(row_major(offset, mesh) + row_major(point, mesh) for point in points(grid))


def create_mesh_mapper(mesh_device: Mesh, config: MeshMapperConfig) -> TensorToMesh:
    """The general mapper: any placement on each axis, over all of the mesh or a part."""
    expect("config", config, MeshMapperConfig)  # TT-NN's own does not show its overrides.
    mesh = mesh_shape_of(mesh_device)
    grid = config.mesh_shape_override or mesh
    if len(config.placements) != len(grid):
        raise Error(f"{grid} needs {len(grid)} placements, not {len(config.placements)}")
    dims = tuple(getattr(placement, "dim", None) for placement in config.placements)
    offset = config.mesh_offset_override
    return TensorToMesh(
        mesh, grid, dims, _offset_devices(mesh, grid, offset) if any(offset) else None
    )


def replicate_tensor_to_mesh_mapper(mesh_device: Mesh) -> TensorToMesh:
    """Every device holds the whole tensor, and a cache file records the mesh."""
    shape = mesh_shape_of(mesh_device)
    return TensorToMesh(shape, MeshShape(shape.mesh_size()), (None,))


def ShardTensorToMesh(mesh_device: Mesh, dim: int) -> TensorToMesh:
    """Splits `dim` over all the devices, in row-major order."""
    shape = mesh_shape_of(mesh_device)
    return TensorToMesh(shape, MeshShape(shape.mesh_size()), (dim,))


def ShardTensor2dMesh(
    mesh_device: Mesh, mesh_shape: Iterable[int], dims: Iterable[int | None]
) -> TensorToMesh:
    """Splits one dim over the mesh's rows and another over its columns. None replicates."""
    return create_mesh_mapper(mesh_device, MeshMapperConfig(_placements(dims), mesh_shape))


shard_tensor_to_mesh_mapper = ShardTensorToMesh


@dataclass(frozen=True)
class MeshToTensor:
    """Joins the devices' tensors, replicas too: each axis of a grid runs along one of `dims`."""

    dims: tuple[int, ...]
    distribution_shape: MeshShape | None = None
    """None: one axis with all the devices."""


@dataclass(frozen=True)
class MeshComposerConfig:
    """A dim for each axis of the mesh, or of a grid of another shape that is laid on it."""

    dims: Sequence[int]
    mesh_shape_override: Iterable[int] | None = None


def create_mesh_composer(mesh_device: Mesh, config: MeshComposerConfig) -> MeshToTensor:
    """The general composer. With one dim, the devices are taken in a line."""
    if config.mesh_shape_override is None and len(config.dims) == 1:
        return MeshToTensor(tuple(config.dims))
    grid = mesh_shape_of(config.mesh_shape_override or mesh_device)
    return MeshToTensor(tuple(config.dims), grid)


def ConcatMeshToTensor(mesh_device: Mesh, dim: int) -> MeshToTensor:
    """Joins all the devices' tensors along `dim`, in row-major order."""
    return MeshToTensor((dim,))


def ConcatMesh2dToTensor(
    mesh_device: Mesh, mesh_shape: Iterable[int], dims: Sequence[int]
) -> MeshToTensor:
    """Joins the mesh's rows along one dim and its columns along another."""
    return MeshToTensor(tuple(dims), MeshShape(mesh_shape))


concat_mesh_to_tensor_composer = ConcatMeshToTensor
