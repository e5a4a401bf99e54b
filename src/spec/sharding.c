#include "spec/sharding.h"

#include "base/arith.h"
#include "base/error.h"
#include "spec/page_map.h"

#define SIZE_FORMAT "%" PRIu64 "x%" PRIu64

tw_status twi_check_grid(const tw_memory_config *memory, tw_error *error) {
    if (!memory->grid || memory->grid_count == 0 || memory->grid_count > TWI_MAX_CORE_RANGES) {
        return twi_invalid(error, "a sharded tensor needs from 1 to %d core ranges, not %zu",
                           TWI_MAX_CORE_RANGES, memory->grid ? memory->grid_count : 0);
    }
    for (size_t i = 0; i < memory->grid_count; i++) {
        const tw_core_range range = memory->grid[i];
        if (range.x0 > range.x1 || range.y0 > range.y1 ||
            twi_max(range.x1, range.y1) > TWI_MAX_CORE_COORDINATE) {
            return twi_invalid(error,
                               "the core range " TWI_RANGE_FORMAT " must not end before it starts, "
                               "nor past coordinate %d",
                               TWI_RANGE_FIELDS(range), TWI_MAX_CORE_COORDINATE);
        }
        for (size_t j = 0; j < i; j++) {
            if (twi_ranges_overlap(memory->grid[j], range)) {
                return twi_invalid(
                    error, "the core ranges " TWI_RANGE_FORMAT " and " TWI_RANGE_FORMAT " overlap",
                    TWI_RANGE_FIELDS(memory->grid[j]), TWI_RANGE_FIELDS(range));
            }
        }
    }
    if (twi_core_count(memory) > TWI_MAX_CORES) {
        return twi_fail(error, TW_ERROR_UNSUPPORTED,
                        "the grid has %" PRIu64 " cores; the limit is %d", twi_core_count(memory),
                        TWI_MAX_CORES);
    }
    return TW_OK;
}

tw_status twi_check_shard_shape(const tw_memory_config *memory, tw_error *error) {
    const tw_shape *shard = &memory->shard_shape;
    if (memory->layout == TW_ND_SHARDED ? shard->rank < 1 || shard->rank > TW_MAX_RANK
                                        : shard->rank != 2) {
        return twi_invalid(error,
                           "the shard shape has rank %" PRIu32 "; it must have rank 2, or from 1 "
                           "to %d for ND sharding",
                           shard->rank, TW_MAX_RANK);
    }
    for (uint32_t i = 0; i < shard->rank; i++) {
        if (shard->dims[i] == 0 || shard->dims[i] > TWI_MAX_DIM) {
            return twi_invalid(error, "each dim of the shard shape %s must be from 1 to %" PRIu32,
                               twi_shape_label(shard).text, TWI_MAX_DIM);
        }
    }
    const tw_size2d physical = memory->physical_shard_shape;
    if (memory->layout == TW_ND_SHARDED && memory->mode == TW_SHARD_LOGICAL) {
        return twi_invalid(error, "ND sharding has no logical mode");
    }
    if (!physical.height && !physical.width) {
        return TW_OK;
    }
    if (memory->mode != TW_SHARD_LOGICAL) {
        return twi_invalid(error, "a physical shard shape needs the logical shard mode");
    }
    if (physical.height < shard->dims[0] || physical.width < shard->dims[1]) {
        return twi_invalid(error,
                           "the physical shard " SIZE_FORMAT
                           " must be at least the logical shard " SIZE_FORMAT " in both dims",
                           physical.height, physical.width, shard->dims[0], shard->dims[1]);
    }
    return TW_OK;
}

static tw_status check_whole_pages(const tw_spec *spec, tw_size2d shard, tw_error *error) {
    const tw_tile tile = spec->layout.tile;
    if (twi_is_tiled(spec) && (shard.height % tile.height || shard.width % tile.width)) {
        return twi_invalid(
            error, "the physical shard " SIZE_FORMAT " must be whole %" PRIu32 "x%" PRIu32 " tiles",
            shard.height, shard.width, tile.height, tile.width);
    }
    return TW_OK;
}

static tw_status check_blocks_fit(const tw_spec *spec, tw_size2d shards, tw_error *error) {
    const tw_memory_config *memory = &spec->memory;
    if (memory->grid_count != 1) {
        return twi_invalid(error, "%s needs one rectangle of cores, not %zu ranges",
                           memory->layout == TW_BLOCK_SHARDED ? "block sharding"
                                                              : "the grid_2d strategy",
                           memory->grid_count);
    }
    const tw_size2d grid = twi_range_size(memory->grid[0]);
    const bool by_rows = memory->orientation == TW_ORIENTATION_ROW_MAJOR;
    const tw_size2d needed = by_rows ? shards : (tw_size2d){shards.width, shards.height};
    if (needed.height > grid.height || needed.width > grid.width) {
        return twi_invalid(
            error,
            "the padded " SIZE_FORMAT " tensor makes " SIZE_FORMAT " shards, which need %" PRIu64
            " cores along x and %" PRIu64 " along y in %s orientation, but the "
            "grid has %" PRIu64 " and %" PRIu64,
            spec->geometry.physical_shape.height, spec->geometry.physical_shape.width,
            shards.height, shards.width, needed.width, needed.height,
            by_rows ? "row-major" : "column-major", grid.width, grid.height);
    }
    return TW_OK;
}

/* In row-major layout a page is one row of a shard. */
static tw_status check_row_major_shard(const tw_spec *spec, tw_error *error) {
    const tw_size2d shard = spec->geometry.physical_shard_shape;
    const uint64_t alignment = twi_dim_from_end(&spec->layout.alignment, 1);
    if (spec->memory.layout != TW_HEIGHT_SHARDED && shard.width % alignment) {
        return twi_invalid(error,
                           "a row-major shard's width, %" PRIu64
                           ", must be a multiple of the alignment, which comes to %" PRIu64,
                           shard.width, alignment);
    }
    if (spec->memory.mode == TW_SHARD_PHYSICAL && spec->geometry.padded_shape.rank == 1 &&
        shard.height != 1) {
        return twi_invalid(error,
                           "the shape %s is one row, so its shard's height must be 1, not %" PRIu64,
                           twi_shape_label(&spec->geometry.shape).text, shard.height);
    }
    return TW_OK;
}

static tw_status check_2d_shards(const tw_spec *spec, tw_error *error) {
    const tw_memory_config *memory = &spec->memory;
    const tw_size2d tensor = spec->geometry.physical_shape;
    const tw_size2d shard = spec->geometry.physical_shard_shape;
    const tw_size2d shards = {twi_div_up(tensor.height, shard.height),
                              twi_div_up(tensor.width, shard.width)};
    TWI_TRY(twi_is_tiled(spec) ? check_whole_pages(spec, shard, error)
                               : check_row_major_shard(spec, error));
    if (memory->layout == TW_BLOCK_SHARDED) {
        return check_blocks_fit(spec, shards, error);
    }
    const bool by_height = memory->layout == TW_HEIGHT_SHARDED;
    const char *kind = by_height ? "height" : "width";
    if (by_height ? shard.width != tensor.width : shard.height != tensor.height) {
        return twi_invalid(error,
                           "a %s shard must span the whole padded %s, but the physical shard "
                           "is " SIZE_FORMAT " and the tensor " SIZE_FORMAT,
                           kind, by_height ? "width" : "height", shard.height, shard.width,
                           tensor.height, tensor.width);
    }
    const uint64_t count = by_height ? shards.height : shards.width;
    if (count > twi_core_count(memory)) {
        return twi_invalid(error,
                           "the padded " SIZE_FORMAT " tensor makes %" PRIu64
                           " %s shards of " SIZE_FORMAT ", but the grid has %" PRIu64 " cores",
                           tensor.height, tensor.width, count, kind, shard.height, shard.width,
                           twi_core_count(memory));
    }
    return TW_OK;
}

tw_status twi_check_dealing(const tw_spec *spec, tw_error *error) {
    if (spec->memory.layout != TW_ND_SHARDED) {
        return TW_OK;
    }
    const tw_shape *shard = &spec->memory.shard_shape;
    if (shard->rank > spec->geometry.padded_shape.rank) {
        return twi_invalid(error, "the shard shape %s has more dims than the padded shape %s",
                           twi_shape_label(shard).text,
                           twi_shape_label(&spec->geometry.padded_shape).text);
    }
    const twi_page_map map = twi_map_pages(spec, NULL);
    if (map.contiguous && map.shard_count % map.bank_count) {
        return twi_invalid(error,
                           "the contiguous_1d strategy gives each core the same number of shards, "
                           "but there are %" PRIu64 " shards and %" PRIu64 " cores",
                           map.shard_count, map.bank_count);
    }
    if (spec->memory.strategy != TW_STRATEGY_GRID_2D) {
        return TW_OK;
    }
    if (shard->rank > 2) {
        return twi_invalid(error, "the grid_2d strategy needs a shard of rank 1 or 2, not %s",
                           twi_shape_label(shard).text);
    }
    return check_blocks_fit(
        spec, (tw_size2d){twi_dim_from_end(&map.shards, 2), twi_dim_from_end(&map.shards, 1)},
        error);
}

tw_status twi_check_shards(const tw_spec *spec, tw_error *error) {
    if (spec->memory.layout == TW_INTERLEAVED) {
        return TW_OK;
    }
    const tw_size2d physical = spec->geometry.physical_shard_shape;
    if (twi_max(twi_shape_volume(&spec->memory.shard_shape),
                twi_mul(physical.height, physical.width)) > TWI_MAX_VOLUME) {
        return twi_fail(error, TW_ERROR_UNSUPPORTED,
                        "the shard %s passes the limit of 2^56 elements",
                        twi_shape_label(&spec->memory.shard_shape).text);
    }
    if (spec->memory.layout != TW_ND_SHARDED) {
        return check_2d_shards(spec, error);
    }
    const tw_shape *shard = &spec->memory.shard_shape;
    return check_whole_pages(
        spec, (tw_size2d){twi_dim_from_end(shard, 2), twi_dim_from_end(shard, 1)}, error);
}
