/* Dealing a whole tensor over a mesh of devices. */
#include "spec/mesh.h"

#include "base/arith.h"
#include "base/error.h"
#include "spec/spec.h"

#include <string.h>

static uint32_t split_dim(tw_mesh_placement placement, uint32_t rank) {
    return (uint32_t)(placement.dim < 0 ? placement.dim + (int32_t)rank : placement.dim);
}

static tw_status check_mesh_shape(const tw_shape *shape, const char *name, tw_error *error) {
    if (shape->rank < 1 || shape->rank > TW_MAX_MESH_RANK) {
        return twi_invalid(error, "a mesh's %s must have from 1 to %d dims, not %" PRIu32, name,
                           TW_MAX_MESH_RANK, shape->rank);
    }
    const uint64_t devices = twi_shape_volume(shape);
    if (devices == 0 || devices > TWI_MAX_MESH_DEVICES) {
        return twi_invalid(error, "the mesh %s %s must hold from 1 to %d devices", name,
                           twi_shape_label(shape).text, TWI_MAX_MESH_DEVICES);
    }
    return TW_OK;
}

static tw_status check_placements(tw_mesh *mesh, uint32_t rank, tw_error *error) {
    bool taken[TW_MAX_RANK] = {false};
    for (uint32_t axis = 0; axis < TW_MAX_MESH_RANK; axis++) {
        const tw_mesh_placement placement = mesh->placements[axis];
        if (!placement.split) {
            mesh->placements[axis].dim = 0;
            continue;
        }
        if (axis >= mesh->distribution.rank) {
            return twi_invalid(error,
                               "the mesh distribution %s has no axis %" PRIu32 " to split on",
                               twi_shape_label(&mesh->distribution).text, axis);
        }
        const uint32_t dim = split_dim(placement, rank);
        if (dim >= rank) {
            return twi_invalid(error,
                               "the mesh splits dim %" PRId32 ", but the tensor has rank %" PRIu32,
                               placement.dim, rank);
        }
        if (taken[dim]) {
            return twi_invalid(error, "two axes of the mesh split dim %" PRIu32, dim);
        }
        taken[dim] = true;
    }
    return TW_OK;
}

static tw_status check_devices(const tw_mesh *mesh, tw_error *error) {
    const uint64_t devices = twi_shape_volume(&mesh->shape);
    const uint64_t points = twi_shape_volume(&mesh->distribution);
    if (points > devices) {
        return twi_invalid(error, "the distribution %s needs more devices than the mesh %s has",
                           twi_shape_label(&mesh->distribution).text,
                           twi_shape_label(&mesh->shape).text);
    }
    uint8_t seen[TWI_MAX_MESH_DEVICES / 8] = {0};
    for (uint64_t point = 0; mesh->devices && point < points; point++) {
        const uint32_t device = mesh->devices[point];
        if (device >= devices || seen[device / 8] >> (device % 8) & 1) {
            return twi_invalid(error,
                               "device %" PRIu32 " is listed twice or is outside the mesh %s",
                               device, twi_shape_label(&mesh->shape).text);
        }
        seen[device / 8] |= (uint8_t)(1 << (device % 8));
    }
    return TW_OK;
}

tw_status twi_check_mesh(tw_mesh *mesh, uint32_t tensor_rank, tw_error *error) {
    TWI_TRY(check_mesh_shape(&mesh->shape, "shape", error));
    if (mesh->distribution.rank == 0) {
        mesh->distribution = mesh->shape;
    }
    TWI_TRY(check_mesh_shape(&mesh->distribution, "distribution", error));
    TWI_TRY(check_placements(mesh, tensor_rank, error));
    return check_devices(mesh, error);
}

void twi_mesh_default_devices(const tw_mesh *mesh, uint32_t *devices) {
    const tw_shape *grid = &mesh->distribution;
    bool fits_in_corner = grid->rank == mesh->shape.rank;
    for (uint32_t axis = 0; fits_in_corner && axis < grid->rank; axis++) {
        fits_in_corner = grid->dims[axis] <= mesh->shape.dims[axis];
    }
    int64_t strides[TW_MAX_RANK];
    twi_dense_strides(fits_in_corner ? &mesh->shape : grid, 1, strides);
    const uint64_t points = twi_shape_volume(grid);
    for (uint64_t point = 0; point < points; point++) {
        uint64_t device = 0;
        uint64_t rest = point;
        for (uint32_t axis = grid->rank; axis-- > 0; rest /= grid->dims[axis]) {
            device += rest % grid->dims[axis] * (uint64_t)strides[axis];
        }
        devices[point] = (uint32_t)device;
    }
}

static uint64_t largest_divisor(uint64_t size, uint64_t at_most) {
    while (size % at_most) {
        at_most--;
    }
    return at_most;
}

tw_status twi_mesh_split(tw_mesh *mesh, tw_shape *shape, tw_error *error) {
    for (uint32_t axis = 0; axis < mesh->distribution.rank; axis++) {
        if (!mesh->placements[axis].split) {
            continue;
        }
        const uint32_t dim = split_dim(mesh->placements[axis], shape->rank);
        const uint64_t size = shape->dims[dim];
        const uint64_t parts = mesh->distribution.dims[axis];
        const uint64_t length = twi_div_up(size, parts);
        const bool may_shrink = mesh->distribution.rank == 1 && size > 0;
        if (may_shrink && size % length == 0) {
            mesh->distribution.dims[axis] = size / length;
        } else if (size % parts != 0) {
            return twi_invalid(error,
                               "dim %" PRIu32 " has size %" PRIu64 ", which does not split into "
                               "equal pieces over %" PRIu64 " devices; pad it to %" PRIu64
                               ", or split it over %" PRIu64,
                               dim, size, parts, twi_round_up(size, parts),
                               largest_divisor(size, parts));
        }
        shape->dims[dim] = length;
    }
    return TW_OK;
}

tw_status twi_derive_pieces(tw_spec *spec, tw_error *error) {
    tw_geometry *geometry = &spec->geometry;
    const tw_mesh *mesh = &spec->mesh;
    geometry->whole_shape = geometry->shape;
    geometry->piece_count = 1;
    for (uint32_t axis = 0; axis < mesh->distribution.rank; axis++) {
        if (mesh->placements[axis].split) {
            const uint32_t dim = split_dim(mesh->placements[axis], geometry->shape.rank);
            geometry->whole_shape.dims[dim] *= mesh->distribution.dims[axis];
            geometry->piece_count *= mesh->distribution.dims[axis];
        }
    }
    if (twi_mul(geometry->physical_volume, geometry->piece_count) > TWI_MAX_VOLUME) {
        return twi_fail(error, TW_ERROR_UNSUPPORTED,
                        "%" PRIu64 " pieces of shape %s pass the limit of 2^56 elements",
                        geometry->piece_count, twi_shape_label(&geometry->shape).text);
    }
    geometry->total_bytes = geometry->bytes * geometry->piece_count;
    return TW_OK;
}

uint64_t twi_piece_at(const tw_spec *spec, uint64_t point) {
    const tw_shape *grid = &spec->mesh.distribution;
    uint64_t piece = 0;
    uint64_t stride = 1;
    for (uint32_t axis = grid->rank; axis-- > 0; point /= grid->dims[axis]) {
        if (spec->mesh.placements[axis].split) {
            piece += point % grid->dims[axis] * stride;
            stride *= grid->dims[axis];
        }
    }
    return piece;
}

void twi_piece_origin(const tw_spec *spec, uint64_t piece, uint64_t origin[TW_MAX_RANK]) {
    const tw_shape *grid = &spec->mesh.distribution;
    const tw_shape *shape = &spec->geometry.shape;
    memset(origin, 0, TW_MAX_RANK * sizeof origin[0]);
    for (uint32_t axis = grid->rank; axis-- > 0;) {
        if (spec->mesh.placements[axis].split) {
            const uint32_t dim = split_dim(spec->mesh.placements[axis], shape->rank);
            origin[dim] = piece % grid->dims[axis] * shape->dims[dim];
            piece /= grid->dims[axis];
        }
    }
}

tw_status twi_piece_on_device(const tw_spec *spec, uint64_t device, uint64_t *piece,
                              tw_error *error) {
    const uint64_t points = twi_shape_volume(&spec->mesh.distribution);
    for (uint64_t point = 0; point < points; point++) {
        if (device == (spec->layout.mesh ? spec->mesh.devices[point] : 0)) {
            *piece = twi_piece_at(spec, point);
            return TW_OK;
        }
    }
    return twi_invalid(error,
                       "device %" PRIu64 " holds no piece of the tensor, which is on %" PRIu64
                       " of %" PRIu64 " devices",
                       device, points, twi_shape_volume(&spec->mesh.shape));
}

void twi_find_piece(const tw_spec *spec, const tw_shape *index, uint64_t *piece, uint64_t *device) {
    const tw_shape *grid = &spec->mesh.distribution;
    const tw_shape *shape = &spec->geometry.shape;
    uint64_t point = 0;
    for (uint32_t axis = 0; axis < grid->rank; axis++) {
        point *= grid->dims[axis];
        if (spec->mesh.placements[axis].split) {
            const uint32_t dim = split_dim(spec->mesh.placements[axis], shape->rank);
            point += index->dims[dim] / shape->dims[dim];
        }
    }
    *piece = twi_piece_at(spec, point);
    *device = spec->layout.mesh ? spec->mesh.devices[point] : 0;
}
