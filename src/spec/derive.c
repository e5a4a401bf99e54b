#include "spec/derive.h"

#include "base/dtype.h"
#include "spec/geometry.h"
#include "spec/mesh.h"
#include "spec/sharding.h"
#include "spec/tile.h"

tw_status twi_derive_tile(tw_tensor_layout *layout, tw_error *error) {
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

/* What a 2-D shard has to cover, and the multiples in which it can do so. */
typedef struct coverage {
    tw_size2d extent, unit;
} coverage;

static tw_status find_coverage(const tw_spec *spec, coverage *cover, tw_error *error) {
    tw_spec plain = {.layout = spec->layout, .geometry = {.shape = spec->geometry.shape}};
    plain.layout.legacy_padded_shape.rank = 0;
    TWI_TRY(twi_derive_geometry(&plain, error));
    *cover = (coverage){plain.geometry.physical_shape, plain.geometry.page_shape};
    if (spec->memory.mode == TW_SHARD_LOGICAL) {
        *cover = (coverage){plain.geometry.logical_2d_shape, {1, 1}};
    } else if (!twi_is_tiled(spec)) {
        cover->unit = (tw_size2d){1, twi_dim_from_end(&plain.layout.alignment, 1)};
    }
    return TW_OK;
}

/* The least size, no smaller than the one wanted, of which `parts` cover the extent. */
static uint64_t fit_size(uint64_t wanted, uint64_t extent, uint64_t parts, uint64_t unit) {
    return twi_round_up(twi_max(twi_max(wanted, 1), twi_div_up(extent, parts)), unit);
}

tw_status twi_fit_shard(tw_spec *spec, tw_error *error) {
    tw_memory_config *memory = &spec->memory;
    coverage cover;
    TWI_TRY(find_coverage(spec, &cover, error));
    tw_size2d wanted = {twi_dim_from_end(&memory->shard_shape, 2),
                        twi_dim_from_end(&memory->shard_shape, 1)};
    tw_size2d parts = twi_grid_in_shards(memory);
    if (memory->layout == TW_HEIGHT_SHARDED) {
        parts = (tw_size2d){twi_core_count(memory), 1};
        wanted.width = 0;
    } else if (memory->layout == TW_WIDTH_SHARDED) {
        parts = (tw_size2d){1, twi_core_count(memory)};
        wanted.height = 0;
    }
    if (spec->geometry.shape.rank < 2) {
        wanted.height = 0;
    }
    memory->shard_shape =
        (tw_shape){2,
                   {fit_size(wanted.height, cover.extent.height, parts.height, cover.unit.height),
                    fit_size(wanted.width, cover.extent.width, parts.width, cover.unit.width)}};
    return TW_OK;
}

tw_status twi_derive_host_spec(tw_spec *spec, tw_error *error) {
    TWI_TRY(twi_derive_tile(&spec->layout, error));
    if (spec->memory.layout != TW_INTERLEAVED) {
        TWI_TRY(twi_check_grid(&spec->memory, error));
        if (twi_is_sharded_2d(&spec->memory) && spec->memory.shard_shape.rank == 0) {
            TWI_TRY(twi_fit_shard(spec, error));
        }
        TWI_TRY(twi_check_shard_shape(&spec->memory, error));
    }
    TWI_TRY(twi_derive_geometry(spec, error));
    TWI_TRY(twi_check_shards(spec, error));
    return twi_derive_pieces(spec, error);
}

tw_status twi_derive_spec(tw_spec *spec, tw_error *error) {
    TWI_TRY(twi_derive_host_spec(spec, error));
    return twi_check_dealing(spec, error);
}
