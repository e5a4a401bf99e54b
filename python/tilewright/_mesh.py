"""A mesh mapper splits a tensor over several devices, and a composer joins the pieces again.

Wherever TT-NN takes a mesh device, its shape will do.
"""

from __future__ import annotations

import array
import itertools
import math
import numbers
from collections.abc import Iterable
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
        """Returns the number of axes."""
        return len(self)


class MeshShape(_Axes):
    """The number of devices along each axis, given as `MeshShape(2, 4)` or `MeshShape([2, 4])`."""

    __slots__ = ()

    def mesh_size(self) -> int:
        """Returns the number of devices."""
        return math.prod(self)


class MeshCoordinate(_Axes):
    """The position of one device in a mesh, given in the same ways as a `MeshShape`."""

    __slots__ = ()


class MeshDevice(Protocol):
    @property
    def shape(self) -> Iterable[int]: ...


Mesh = MeshDevice | Iterable[int]
"""A `MeshShape`, any other sequence of sizes, or one of TT-NN's mesh devices."""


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
    """The dim of the tensor that is split."""


Placement = PlacementReplicate | PlacementShard
"""A `PlacementReplicate` or a `PlacementShard`."""


def _placements(dims: Iterable[int | None]) -> list[Placement]:
    return [PlacementReplicate() if dim is None else PlacementShard(dim) for dim in dims]


@dataclass(frozen=True, init=False)
class MeshMapperConfig:
    """Gives a placement to each axis of the mesh, or of a grid of another shape that is laid on it.

    `row_dim` and `col_dim` are a short form for two placements, in which None replicates.
    """

    placements: tuple[Placement, ...]
    """The placement of each axis."""
    mesh_shape_override: MeshShape | None
    """The shape of the grid, or None for the mesh's own."""
    mesh_offset_override: MeshCoordinate
    """Where the grid starts in the mesh."""

    @overload
    def __init__(
        self,
        placements: Iterable[Placement] | None = None,
        mesh_shape_override: Iterable[int] | None = None,
        mesh_offset_override: Iterable[int] = (),
        *,
        row_dim: int | None = None,
        col_dim: int | None = None,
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
        # Two Nones fit both forms. The third argument is then a shape in the form with dims, and
        # an offset in the other.
        by_dims = (
            isinstance(first, numbers.Integral)
            or isinstance(second, numbers.Integral)
            or (first is second is None and type(third).__name__ == "MeshShape")
            or len(arguments) > 3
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
    """A mapper says how a tensor is dealt over a mesh. Make one with the functions below."""

    mesh_shape: MeshShape
    """The shape of the mesh."""
    distribution_shape: MeshShape
    """The shape of the grid over which the tensor is dealt."""
    dims: tuple[int | None, ...]
    """The dim that each axis of the grid splits, or None where it replicates."""
    devices: tuple[int, ...] | None = None
    """The row-major number in the mesh of each point of the grid, or None for the default."""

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
        """TT-NN's mapper does not show its mesh, so this maps an empty tensor and reads that."""
        import torch
        import ttnn

        replicates = isinstance(mapper, ttnn.ReplicateTensorToMeshWrapper)
        placements = [] if replicates else mapper.config().placements
        splits = [placement.dim for placement in placements if hasattr(placement, "dim")]
        shape = [1] * (max([0, *splits]) + 1) + [0] + [1] * -min([0, *splits])
        for dim in splits:
            shape[dim] = 2**9 * 3 * 5 * 7  # Any real mesh's sizes divide this.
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
    """Gives every device the whole tensor. As in TT-NN, `as_tensor` caches it without its mesh."""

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
    """Returns a mapper with any placement on each axis, over the whole mesh or a part of it."""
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
    """Returns a mapper that gives every device the whole tensor. A cache file records the mesh."""
    shape = mesh_shape_of(mesh_device)
    return TensorToMesh(shape, MeshShape(shape.mesh_size()), (None,))


def ShardTensorToMesh(mesh_device: Mesh, dim: int) -> TensorToMesh:
    """Returns a mapper that splits `dim` over all the devices, in row-major order."""
    shape = mesh_shape_of(mesh_device)
    return TensorToMesh(shape, MeshShape(shape.mesh_size()), (dim,))


def ShardTensor2dMesh(
    mesh_device: Mesh, mesh_shape: Iterable[int], dims: Iterable[int | None]
) -> TensorToMesh:
    """Returns a mapper that splits one dim over the mesh's rows and another over its columns.

    None in `dims` replicates along that axis.
    """
    return create_mesh_mapper(mesh_device, MeshMapperConfig(_placements(dims), mesh_shape))


shard_tensor_to_mesh_mapper = ShardTensorToMesh
