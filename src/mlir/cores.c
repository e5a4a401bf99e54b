#include "mlir/cores.h"

#include "base/arith.h"
#include "mlir/derive.h"
#include "spec/spec.h"

tw_shape twi_mlir_flat_grid(const twi_mlir_parts *parts) {
    const uint64_t cores = twi_shape_volume(&parts->grid);
    if (parts->grid.rank == 2 && parts->memory == TWI_MLIR_HEIGHT_SHARDED) {
        return (tw_shape){2, {cores, 1}};
    }
    if (parts->grid.rank == 2 && parts->memory == TWI_MLIR_WIDTH_SHARDED) {
        return (tw_shape){2, {1, cores}};
    }
    return parts->grid;
}

bool twi_mlir_has_exact_grid(const twi_mlir_parts *parts) {
    const tw_shape flat = twi_mlir_flat_grid(parts);
    if (parts->cores.count != 1 || twi_shape_equal(&flat, &parts->grid)) {
        return parts->exact_grid;
    }
    const tw_size2d cores = twi_range_size(parts->cores.ranges[0]);
    return parts->exact_grid ||
           twi_shape_equal(&parts->grid, &(tw_shape){2, {cores.height, cores.width}});
}

tw_shape twi_mlir_grid_without_exact(const twi_mlir_parts *parts) {
    return twi_mlir_has_exact_grid(parts) && !twi_mlir_is_consistent(parts, (twi_mlir_builder){0})
               ? twi_mlir_flat_grid(parts)
               : parts->grid;
}

/* Joins the last strip to the rectangle above it, if they are as wide. */
static size_t join_strip(tw_core_range *ranges, size_t count) {
    if (count < 2) {
        return count;
    }
    tw_core_range *above = &ranges[count - 2];
    const tw_core_range strip = ranges[count - 1];
    if (above->x0 != strip.x0 || above->x1 != strip.x1 || above->y1 + 1 != strip.y0) {
        return count;
    }
    above->y1 = strip.y1;
    return count - 1;
}

static bool map_position(const twi_mlir_parts *parts, uint64_t position, tw_core_range *core) {
    const twi_affine_map *map = &parts->grid_map;
    int64_t point[TW_MAX_RANK], results[TW_MAX_RANK];
    for (uint32_t i = parts->grid.rank; i-- > 0; position /= parts->grid.dims[i]) {
        point[i] = (int64_t)(position % parts->grid.dims[i]);
    }
    if (map->dim_count != parts->grid.rank || map->result_count < 2 ||
        !twi_affine_apply(map, point, results)) {
        return false;
    }
    const uint64_t y = (uint64_t)results[map->result_count - 2];
    const uint64_t x = (uint64_t)results[map->result_count - 1];
    *core = (tw_core_range){(uint32_t)x, (uint32_t)y, (uint32_t)x, (uint32_t)y};
    return twi_max(x, y) <= TWI_MAX_CORE_COORDINATE;
}

static tw_status follow_grid_map(const twi_mlir_parts *parts, tw_core_range *ranges, size_t *count,
                                 tw_error *error) {
    const uint64_t positions = twi_shape_volume(&parts->grid);
    for (uint64_t position = 0; position < positions; position++) {
        tw_core_range core;
        if (!map_position(parts, position, &core)) {
            return twi_invalid(
                error, "the grid's map sends position %" PRIu64 " of the %s grid to no core",
                position, twi_dims_label(&parts->grid).text);
        }
        tw_core_range *strip = &ranges[*count ? *count - 1 : 0];
        if (*count && strip->y0 == core.y0 && strip->x1 + 1 == core.x0) {
            strip->x1++;
            continue;
        }
        *count = join_strip(ranges, *count);
        if (*count == TWI_MLIR_MAX_RANGES) {
            return twi_fail(error, TW_ERROR_UNSUPPORTED,
                            "the grid's map gives more than the limit of %d core ranges",
                            TWI_MLIR_MAX_RANGES);
        }
        ranges[(*count)++] = core;
    }
    *count = join_strip(ranges, *count);
    return TW_OK;
}

tw_status twi_mlir_find_cores(const twi_mlir_parts *parts, const tw_chip *chip,
                              twi_core_storage *storage, twi_mlir_cores *cores, tw_error *error) {
    if (parts->cores.ranges) {
        *cores = parts->cores;
        return TW_OK;
    }
    const bool is_physical = parts->exact_grid || parts->attribute == TW_MLIR_ND_LAYOUT;
    const bool is_mapped = parts->grid_map.nodes && !is_physical;
    const uint64_t total = twi_shape_volume(&parts->grid);
    const int limit = is_mapped ? TWI_MLIR_MAX_MAPPED_CORES : TWI_MAX_CORES;
    if (total == 0 || total > (uint64_t)limit) {
        return twi_invalid(error, "the grid %s must have from 1 to %d cores",
                           twi_dims_label(&parts->grid).text, limit);
    }
    size_t count = 0;
    if (is_mapped) {
        TWI_TRY(follow_grid_map(parts, storage->ranges, &count, error));
    } else if (is_physical || parts->memory == TWI_MLIR_BLOCK_SHARDED ||
               parts->memory == TWI_MLIR_ND_SHARDED) {
        count = twi_wrap_cores(total, twi_dim_from_end(&parts->grid, 1), storage->ranges);
    } else {
        count = twi_wrap_cores(total, parts->buffer == TW_BUFFER_DRAM ? total : chip->grid_x,
                               storage->ranges);
    }
    *cores = (twi_mlir_cores){storage->ranges, count};
    return TW_OK;
}

typedef struct core_walk {
    twi_mlir_cores cores;
    size_t range;
    uint32_t across, down;
} core_walk;

/* A number for each core in turn, and then UINT64_MAX. */
static uint64_t next_core(core_walk *walk) {
    if (walk->range == walk->cores.count) {
        return UINT64_MAX;
    }
    const tw_core_range range = walk->cores.ranges[walk->range];
    const uint32_t x = range.x0 + walk->across, y = range.y0 + walk->down;
    if (x < range.x1) {
        walk->across++;
    } else if (y < range.y1) {
        *walk = (core_walk){walk->cores, walk->range, 0, walk->down + 1};
    } else {
        *walk = (core_walk){walk->cores, walk->range + 1, 0, 0};
    }
    return (uint64_t)y << 32 | x;
}

bool twi_mlir_same_cores(twi_mlir_cores a, twi_mlir_cores b) {
    core_walk first = {.cores = a}, second = {.cores = b};
    for (;;) {
        const uint64_t core = next_core(&first);
        if (core != next_core(&second)) {
            return false;
        }
        if (core == UINT64_MAX) {
            return true;
        }
    }
}
