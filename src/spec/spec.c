/* Making and releasing specs. */
#include "spec/spec.h"

#include "base/dtype.h"
#include "base/error.h"
#include "base/memory.h"
#include "spec/derive.h"
#include "spec/mesh.h"
#include "spec/offer.h"

#include <string.h>

/* What a shape describes. A stored piece need not be one that a device could hold. */
typedef enum shape_role { PIECE, WHOLE, STORED_PIECE } shape_role;

static tw_status check_rank(const tw_shape *shape, const char *name, tw_error *error) {
    if (shape->rank > TW_MAX_RANK) {
        return twi_fail(error, TW_ERROR_UNSUPPORTED, "the %s has rank %" PRIu32 "; the limit is %d",
                        name, shape->rank, TW_MAX_RANK);
    }
    return TW_OK;
}

static tw_status check_dims(const tw_shape *shape, tw_error *error) {
    for (uint32_t i = 0; i < shape->rank; i++) {
        if (shape->dims[i] > TWI_MAX_DIM) {
            return twi_fail(error, TW_ERROR_UNSUPPORTED,
                            "the shape %s has a dim above TT-NN's limit of %" PRIu32,
                            twi_shape_label(shape).text, TWI_MAX_DIM);
        }
    }
    return TW_OK;
}

static tw_status check_allocation(const tw_memory_config *memory, tw_error *error) {
    if (!memory->per_core_allocation && !memory->range_lockstep_allocation) {
        return TW_OK;
    }
    if (memory->per_core_allocation && memory->range_lockstep_allocation) {
        return twi_invalid(error,
                           "per_core_allocation and range_lockstep_allocation exclude each other");
    }
    if (memory->per_core_allocation &&
        (memory->buffer != TW_BUFFER_L1 || !twi_is_sharded_2d(memory))) {
        return twi_invalid(error,
                           "per_core_allocation needs height, width or block sharding in L1");
    }
    if (memory->buffer != TW_BUFFER_L1 || memory->layout == TW_INTERLEAVED) {
        return twi_invalid(error, "range_lockstep_allocation needs sharding in L1");
    }
    return TW_OK;
}

/* Fields that do not apply are cleared, so that they cannot tell two specs apart. */
static tw_status read_memory(tw_memory_config *memory, const tw_memory_config *given,
                             tw_error *error) {
    TWI_TRY(twi_read_sized(memory, sizeof *memory, given, "tw_memory_config", error));
    if ((unsigned)memory->layout > TW_ND_SHARDED || (unsigned)memory->buffer > TW_BUFFER_TRACE ||
        (unsigned)memory->orientation > TW_ORIENTATION_COL_MAJOR ||
        (unsigned)memory->mode > TW_SHARD_LOGICAL ||
        (unsigned)memory->strategy > TW_STRATEGY_CONTIGUOUS_1D) {
        return twi_invalid(error,
                           "the memory config has an unknown value among layout %d, buffer %d, "
                           "orientation %d, mode %d and strategy %d",
                           (int)memory->layout, (int)memory->buffer, (int)memory->orientation,
                           (int)memory->mode, (int)memory->strategy);
    }
    TWI_TRY(check_allocation(memory, error));
    memory->unused = 0;
    if (memory->layout == TW_INTERLEAVED) {
        *memory = (tw_memory_config){.size = sizeof *memory, .buffer = memory->buffer};
    } else if (memory->layout != TW_ND_SHARDED) {
        memory->strategy = TW_STRATEGY_ROUND_ROBIN_1D;
    }
    return check_rank(&memory->shard_shape, "shard shape", error);
}

/* The spec then still points to the caller's grid and devices. */
static tw_status read_arguments(tw_spec *spec, const tw_shape *shape, bool shape_is_whole,
                                const tw_tensor_layout *given, tw_error *error) {
    tw_tensor_layout *layout = &spec->layout;
    TWI_TRY(twi_read_sized(layout, sizeof *layout, given, "tw_tensor_layout", error));
    if (!twi_is_dtype(layout->dtype)) {
        return twi_invalid(error, "%d is not a dtype", (int)layout->dtype);
    }
    if (layout->layout != TW_LAYOUT_TILE && layout->layout != TW_LAYOUT_ROW_MAJOR) {
        return twi_invalid(error, "%d is not a layout", (int)layout->layout);
    }
    TWI_TRY(check_rank(shape, "shape", error));
    TWI_TRY(check_rank(&layout->alignment, "alignment", error));
    TWI_TRY(check_rank(&layout->legacy_padded_shape, "legacy padded shape", error));
    TWI_TRY(read_memory(&spec->memory, layout->memory, error));
    spec->geometry.shape.rank = shape->rank;
    memcpy(spec->geometry.shape.dims, shape->dims, shape->rank * sizeof shape->dims[0]);
    if (layout->mesh) {
        TWI_TRY(twi_read_sized(&spec->mesh, sizeof spec->mesh, layout->mesh, "tw_mesh", error));
        TWI_TRY(twi_check_mesh(&spec->mesh, shape->rank, error));
        if (shape_is_whole) {
            TWI_TRY(twi_mesh_split(&spec->mesh, &spec->geometry.shape, error));
        }
    }
    return check_dims(&spec->geometry.shape, error);
}

static tw_status derive_or_offer(tw_spec *spec, const tw_shape *shape, shape_role role,
                                 const tw_tensor_layout *layout, tw_error *error) {
    TWI_TRY(read_arguments(spec, shape, role == WHOLE, layout, error));
    tw_spec asked;
    memcpy(&asked, spec, sizeof asked);
    const tw_status status =
        role == STORED_PIECE ? twi_derive_host_spec(spec, error) : twi_derive_spec(spec, error);
    if (status != TW_OK) {
        twi_offer_nearest(&asked, error);
    }
    return status;
}

/* A program built against 0.1.0 may copy a spec's memory config, `size` and all, into its own
 * shorter struct and pass that back. So `size` covers the later fields only when they are used. */
static size_t size_in_use(const tw_memory_config *memory) {
    return memory->per_core_allocation || memory->range_lockstep_allocation
               ? sizeof *memory
               : offsetof(tw_memory_config, per_core_allocation);
}

/* One allocation holds the spec, then its grid, then its devices. */
static tw_status create(tw_context *context, const tw_shape *shape, shape_role role,
                        const tw_tensor_layout *layout, tw_spec **out, tw_error *error) {
    tw_spec derived = {.allocator = *twi_allocator(context), .references = 1};
    TWI_TRY(derive_or_offer(&derived, shape, role, layout, error));

    const size_t grid_bytes = derived.memory.grid_count * sizeof(tw_core_range);
    const size_t device_bytes =
        derived.layout.mesh ? twi_shape_volume(&derived.mesh.distribution) * sizeof(uint32_t) : 0;
    tw_spec *spec =
        twi_alloc_uninitialised(&derived.allocator, sizeof derived + grid_bytes + device_bytes);
    if (!spec) {
        return twi_out_of_memory(error);
    }
    memcpy(spec, &derived, sizeof derived);
    spec->layout.memory = &spec->memory;
    spec->memory.size = size_in_use(&spec->memory);
    tw_core_range *grid = (tw_core_range *)(spec + 1);
    if (grid_bytes) {
        spec->memory.grid = memcpy(grid, derived.memory.grid, grid_bytes);
    }
    if (derived.layout.mesh) {
        uint32_t *devices = (uint32_t *)(grid + derived.memory.grid_count);
        if (derived.mesh.devices) {
            memcpy(devices, derived.mesh.devices, device_bytes);
        } else {
            twi_mesh_default_devices(&derived.mesh, devices);
        }
        spec->mesh.devices = devices;
        spec->layout.mesh = &spec->mesh;
    }
    *out = spec;
    return TW_OK;
}

tw_status tw_spec_create(tw_context *context, const tw_shape *shape, const tw_tensor_layout *layout,
                         tw_spec **spec, tw_error *error) {
    return create(context, shape, PIECE, layout, spec, error);
}

tw_status tw_spec_create_split(tw_context *context, const tw_shape *whole_shape,
                               const tw_tensor_layout *layout, tw_spec **spec, tw_error *error) {
    return create(context, whole_shape, WHOLE, layout, spec, error);
}

tw_status twi_spec_create_stored(tw_context *context, const tw_shape *shape,
                                 const tw_tensor_layout *layout, tw_spec **spec, tw_error *error) {
    return create(context, shape, STORED_PIECE, layout, spec, error);
}

tw_spec *tw_spec_retain(const tw_spec *spec) {
    tw_spec *shared = (tw_spec *)spec;
    atomic_fetch_add(&shared->references, 1);
    return shared;
}

void tw_spec_free(tw_spec *spec) {
    if (spec && atomic_fetch_sub(&spec->references, 1) == 1) {
        twi_free(&spec->allocator, spec);
    }
}

const tw_tensor_layout *tw_spec_layout(const tw_spec *spec) {
    return &spec->layout;
}

const tw_geometry *tw_spec_geometry(const tw_spec *spec) {
    return &spec->geometry;
}
