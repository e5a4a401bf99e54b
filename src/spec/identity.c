/* When two specs are the same. */
#include "spec/spec.h"

#include <string.h>

bool twi_memory_equal(const tw_memory_config *a, const tw_memory_config *b) {
    return a->layout == b->layout && a->buffer == b->buffer && a->orientation == b->orientation &&
           a->per_core_allocation == b->per_core_allocation &&
           a->range_lockstep_allocation == b->range_lockstep_allocation && a->mode == b->mode &&
           a->strategy == b->strategy && twi_shape_equal(&a->shard_shape, &b->shard_shape) &&
           a->physical_shard_shape.height == b->physical_shard_shape.height &&
           a->physical_shard_shape.width == b->physical_shard_shape.width &&
           a->grid_count == b->grid_count &&
           (!a->grid_count || memcmp(a->grid, b->grid, a->grid_count * sizeof *a->grid) == 0);
}

static bool mesh_equal(const tw_mesh *a, const tw_mesh *b) {
    if (!a || !b) {
        return a == b;
    }
    for (uint32_t axis = 0; axis < TW_MAX_MESH_RANK; axis++) {
        if (a->placements[axis].split != b->placements[axis].split ||
            a->placements[axis].dim != b->placements[axis].dim) {
            return false;
        }
    }
    return twi_shape_equal(&a->shape, &b->shape) &&
           twi_shape_equal(&a->distribution, &b->distribution) &&
           memcmp(a->devices, b->devices,
                  twi_shape_volume(&a->distribution) * sizeof *a->devices) == 0;
}

bool tw_spec_equal(const tw_spec *a, const tw_spec *b) {
    const tw_tensor_layout *x = &a->layout;
    const tw_tensor_layout *y = &b->layout;
    return twi_shape_equal(&a->geometry.shape, &b->geometry.shape) && x->dtype == y->dtype &&
           x->layout == y->layout && x->tile.height == y->tile.height &&
           x->tile.width == y->tile.width && x->tile.transposed == y->tile.transposed &&
           twi_shape_equal(&x->alignment, &y->alignment) &&
           twi_memory_equal(x->memory, y->memory) && mesh_equal(x->mesh, y->mesh);
}

static uint64_t mix(uint64_t hash, uint64_t value) {
    hash = (hash ^ value) * UINT64_C(0x9E3779B97F4A7C15);
    return hash ^ hash >> 29;
}

static uint64_t mix_shape(uint64_t hash, const tw_shape *shape) {
    for (uint32_t i = 0; i < shape->rank; i++) {
        hash = mix(hash, shape->dims[i]);
    }
    return mix(hash, shape->rank);
}

uint64_t tw_spec_hash(const tw_spec *spec) {
    uint64_t hash = mix_shape(spec->geometry.total_bytes, &spec->geometry.shape);
    hash = mix_shape(hash, &spec->memory.shard_shape);
    hash = mix(mix(hash, spec->layout.dtype), spec->layout.layout);
    return mix(mix(hash, spec->memory.layout), spec->memory.buffer);
}
