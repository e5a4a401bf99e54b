/* Making and releasing specs. */
#include "spec/spec.h"

#include "base/dtype.h"
#include "base/error.h"
#include "base/memory.h"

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

tw_status twi_settle_pages(tw_tensor_layout *layout, tw_error *error) {
    const char *dtype = tw_dtype_name(layout->dtype);
    if (!twi_dtypes[layout->dtype].ttnn_name) {
        return twi_invalid(error, "TT-NN has no %s tensors; convert to %s", dtype,
                           twi_is_float(layout->dtype) ? "bfloat16 or float32"
                                                       : "int32, uint32 or uint8");
    }
    if (layout->layout == TW_LAYOUT_ROW_MAJOR) {
        if (twi_is_block_float(layout->dtype)) {
            return twi_invalid(error, "%s needs the tile layout, not row-major", dtype);
        }
        layout->tile = (tw_tile){0};
    }
    if (layout->tile.height == 0 && layout->tile.width == 0) {
        layout->tile.height = layout->tile.width = 32;
    }
    return twi_check_tile(layout->tile, error);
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
    if (memory->layout == TW_INTERLEAVED) {
        *memory = (tw_memory_config){.size = sizeof *memory, .buffer = memory->buffer};
    } else if (memory->layout != TW_ND_SHARDED) {
        memory->strategy = TW_STRATEGY_ROUND_ROBIN_1D;
    }
    return check_rank(&memory->shard_shape, "shard shape", error);
}

/* The draft still points to the caller's grid and devices. */
static tw_status read_draft(tw_spec *draft, const tw_shape *shape, bool shape_is_whole,
                            const tw_tensor_layout *given, tw_error *error) {
    tw_tensor_layout *layout = &draft->layout;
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
    TWI_TRY(read_memory(&draft->memory, layout->memory, error));
    draft->geometry.shape.rank = shape->rank;
    memcpy(draft->geometry.shape.dims, shape->dims, shape->rank * sizeof shape->dims[0]);
    if (layout->mesh) {
        TWI_TRY(twi_read_sized(&draft->mesh, sizeof draft->mesh, layout->mesh, "tw_mesh", error));
        TWI_TRY(twi_check_mesh(&draft->mesh, shape->rank, error));
        if (shape_is_whole) {
            TWI_TRY(twi_mesh_split(&draft->mesh, &draft->geometry.shape, error));
        }
    }
    return check_dims(&draft->geometry.shape, error);
}

static tw_status settle_on_host(tw_spec *draft, tw_error *error) {
    TWI_TRY(twi_settle_pages(&draft->layout, error));
    if (draft->memory.layout != TW_INTERLEAVED) {
        TWI_TRY(twi_check_grid(&draft->memory, error));
        if (twi_is_sharded_2d(&draft->memory) && draft->memory.shard_shape.rank == 0) {
            TWI_TRY(twi_fit_shard(draft, error));
        }
        TWI_TRY(twi_check_shard_shape(&draft->memory, error));
    }
    TWI_TRY(twi_derive_geometry(draft, error));
    TWI_TRY(twi_check_shards(draft, error));
    return twi_derive_pieces(draft, error);
}

tw_status twi_settle(tw_spec *draft, tw_error *error) {
    TWI_TRY(settle_on_host(draft, error));
    return twi_check_dealing(draft, error);
}

static tw_status draft_spec(tw_spec *draft, const tw_shape *shape, shape_role role,
                            const tw_tensor_layout *layout, tw_error *error) {
    TWI_TRY(read_draft(draft, shape, role == WHOLE, layout, error));
    tw_spec asked;
    memcpy(&asked, draft, sizeof asked);
    const tw_status status =
        role == STORED_PIECE ? settle_on_host(draft, error) : twi_settle(draft, error);
    if (status != TW_OK) {
        twi_offer_nearest(&asked, error);
    }
    return status;
}

/* One allocation holds the spec, then its grid, then its devices. */
static tw_status create(tw_context *context, const tw_shape *shape, shape_role role,
                        const tw_tensor_layout *layout, tw_spec **out, tw_error *error) {
    tw_spec draft = {.allocator = *twi_allocator(context), .references = 1};
    TWI_TRY(draft_spec(&draft, shape, role, layout, error));

    const size_t grid_bytes = draft.memory.grid_count * sizeof(tw_core_range);
    const size_t device_bytes =
        draft.layout.mesh ? twi_shape_volume(&draft.mesh.distribution) * sizeof(uint32_t) : 0;
    tw_spec *spec =
        twi_alloc_uninitialised(&draft.allocator, sizeof draft + grid_bytes + device_bytes);
    if (!spec) {
        return twi_out_of_memory(error);
    }
    memcpy(spec, &draft, sizeof draft);
    spec->layout.memory = &spec->memory;
    tw_core_range *grid = (tw_core_range *)(spec + 1);
    if (grid_bytes) {
        spec->memory.grid = memcpy(grid, draft.memory.grid, grid_bytes);
    }
    if (draft.layout.mesh) {
        uint32_t *devices = (uint32_t *)(grid + draft.memory.grid_count);
        if (draft.mesh.devices) {
            memcpy(devices, draft.mesh.devices, device_bytes);
        } else {
            twi_mesh_default_devices(&draft.mesh, devices);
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
