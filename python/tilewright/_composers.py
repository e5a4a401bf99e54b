"""Mesh composers, which tell `to_torch` how to join the pieces of a mesh."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from ._mesh import Mesh, MeshShape, mesh_shape_of


@dataclass(frozen=True)
class MeshToTensor:
    """A composer joins the tensors of all the devices, replicas included."""

    dims: tuple[int, ...]
    """The dim along which each axis of the grid is joined."""
    distribution_shape: MeshShape | None = None
    """The shape of the grid, or None for one axis with all the devices."""


@dataclass(frozen=True)
class MeshComposerConfig:
    """Gives a dim to each axis of the mesh, or of a grid of another shape that is laid on it."""

    dims: Sequence[int]
    """The dim along which each axis is joined."""
    mesh_shape_override: Iterable[int] | None = None
    """The shape of the grid, or None for the mesh's own."""


def create_mesh_composer(mesh_device: Mesh, config: MeshComposerConfig) -> MeshToTensor:
    """Returns a composer for any grid. With one dim, the devices are taken in a line."""
    if config.mesh_shape_override is None and len(config.dims) == 1:
        return MeshToTensor(tuple(config.dims))
    grid = mesh_shape_of(config.mesh_shape_override or mesh_device)
    return MeshToTensor(tuple(config.dims), grid)


def ConcatMeshToTensor(mesh_device: Mesh, dim: int) -> MeshToTensor:
    """Returns a composer that joins all the devices' tensors along `dim`, in row-major order."""
    return MeshToTensor((dim,))


def ConcatMesh2dToTensor(
    mesh_device: Mesh, mesh_shape: Iterable[int], dims: Sequence[int]
) -> MeshToTensor:
    """Returns a composer that joins the mesh's rows along one dim and its columns along another."""
    return MeshToTensor(tuple(dims), MeshShape(mesh_shape))


concat_mesh_to_tensor_composer = ConcatMeshToTensor
