/* Finding the legal config nearest to one that was refused. */
#include "spec/offer.h"

#include "base/arith.h"
#include "base/dtype.h"
#include "base/error.h"
#include "spec/derive.h"
#include "spec/page_map.h"
#include "spec/sharding.h"

#include <string.h>

static uint32_t nearest_side(uint32_t side, uint32_t least) {
    uint32_t legal = least;
    while (legal < 32 && side >= legal + legal / 2 + (legal == 1)) {
        legal *= 2;
    }
    return legal;
}

static void repair_pages(tw_tensor_layout *layout) {
    if (twi_is_block_float(layout->dtype)) {
        layout->layout = TW_LAYOUT_TILE;
    }
    tw_tile *tile = &layout->tile;
    if (layout->layout == TW_LAYOUT_TILE && (tile->height || tile->width)) {
        tile->height = nearest_side(tile->height, tile->transposed ? 16 : 1);
        tile->width = nearest_side(tile->width, 16);
    }
}

/* One rectangle that stays within the caller's cores: all of them, or else the largest range. */
static tw_core_range rectangle_within(const tw_memory_config *memory) {
    const tw_core_range box = twi_grid_bounds(memory->grid, memory->grid_count);
    if (twi_range_cores(box) == twi_core_count(memory)) {
        return box;
    }
    tw_core_range largest = memory->grid[0];
    for (size_t i = 1; i < memory->grid_count; i++) {
        if (twi_range_cores(memory->grid[i]) > twi_range_cores(largest)) {
            largest = memory->grid[i];
        }
    }
    return largest;
}

/* A grid that has to change becomes the one range in `storage`. */
static void repair_grid(tw_memory_config *memory, tw_core_range *storage) {
    if (!memory->grid || memory->grid_count == 0 || memory->grid_count > TWI_MAX_CORE_RANGES) {
        *storage = (tw_core_range){0, 0, 0, 0};
    } else if (twi_check_grid(memory, NULL) != TW_OK) {
        *storage = twi_grid_bounds(memory->grid, memory->grid_count);
    } else if (twi_is_dealt_as_grid(memory) && memory->grid_count > 1) {
        *storage = rectangle_within(memory);
    } else {
        return;
    }
    memory->grid = storage;
    memory->grid_count = 1;
}

static void round_up_to_pages(const tw_spec *spec, uint64_t *height, uint64_t *width) {
    if (twi_is_tiled(spec)) {
        *height = twi_round_up(*height, spec->layout.tile.height);
        *width = twi_round_up(*width, spec->layout.tile.width);
    }
}

static void repair_2d_shard(tw_spec *spec) {
    tw_memory_config *memory = &spec->memory;
    tw_size2d *physical = &memory->physical_shard_shape;
    if (twi_fit_shard(spec, NULL) == TW_OK && (physical->height || physical->width)) {
        physical->height = twi_max(physical->height, memory->shard_shape.dims[0]);
        physical->width = twi_max(physical->width, memory->shard_shape.dims[1]);
        round_up_to_pages(spec, &physical->height, &physical->width);
    }
}

static void repair_nd_shard(tw_spec *spec) {
    const uint32_t least_rank = twi_is_tiled(spec) ? 2 : 1;
    const tw_shape given = spec->memory.shard_shape;
    tw_shape *shard = &spec->memory.shard_shape;
    shard->rank = (uint32_t)twi_max(twi_min(given.rank, spec->geometry.shape.rank), least_rank);
    for (uint32_t i = 1; i <= shard->rank; i++) {
        shard->dims[shard->rank - i] = twi_max(twi_dim_from_end(&given, i), 1);
    }
    if (twi_is_tiled(spec)) {
        round_up_to_pages(spec, &shard->dims[shard->rank - 2], &shard->dims[shard->rank - 1]);
    }
}

static void repair_memory(tw_spec *spec, tw_core_range *grid_storage) {
    tw_memory_config *memory = &spec->memory;
    if (memory->layout == TW_INTERLEAVED) {
        return;
    }
    if (memory->layout == TW_ND_SHARDED) {
        memory->mode = TW_SHARD_PHYSICAL;
    }
    if (memory->mode == TW_SHARD_PHYSICAL) {
        memory->physical_shard_shape = (tw_size2d){0, 0};
    }
    repair_grid(memory, grid_storage);
    if (memory->layout == TW_ND_SHARDED) {
        repair_nd_shard(spec);
    }
    if (twi_is_sharded_2d(memory) ||
        (twi_is_dealt_as_grid(memory) && memory->shard_shape.rank == 2)) {
        repair_2d_shard(spec);
    }
}

/* What an offer gives up of the request. Each is tried only if those before it were not enough. */
enum { KEEP_ALL, DROP_STRATEGY, DROP_ALIGNMENT, DROP_SHARDING, CONCESSION_COUNT };

static void concede(tw_spec *spec, int concession) {
    if (concession == DROP_STRATEGY || concession == DROP_ALIGNMENT) {
        spec->memory.strategy = TW_STRATEGY_ROUND_ROBIN_1D;
    }
    if (concession >= DROP_ALIGNMENT) {
        spec->layout.alignment.rank = spec->layout.legacy_padded_shape.rank = 0;
    }
    if (concession == DROP_SHARDING) {
        spec->memory = (tw_memory_config){.buffer = spec->memory.buffer};
    }
}

/* Begins the next item in the list of what to change. */
static tw_error *next_change(tw_error *error, int *changes) {
    twi_error_append(error, (*changes)++ ? " and " : "; the nearest legal config has ");
    return error;
}

static void describe_memory(const tw_memory_config *asked, const tw_memory_config *offer,
                            int *changes, tw_error *error) {
    if (offer->layout != asked->layout) {
        twi_error_append(next_change(error, changes), "interleaved memory");
        return;
    }
    if (offer->layout == TW_INTERLEAVED) {
        return;
    }
    if (!twi_shape_equal(&offer->shard_shape, &asked->shard_shape)) {
        twi_error_append(next_change(error, changes), "shard shape %s",
                         twi_shape_label(&offer->shard_shape).text);
    }
    const tw_size2d physical = offer->physical_shard_shape;
    if (memcmp(&physical, &asked->physical_shard_shape, sizeof physical) != 0) {
        const tw_shape shape = {2, {physical.height, physical.width}};
        twi_error_append(next_change(error, changes), "%sphysical shard shape%s%s",
                         physical.height ? "" : "no ", physical.height ? " " : "",
                         physical.height ? twi_shape_label(&shape).text : "");
    }
    if (offer->grid != asked->grid) {
        twi_error_append(next_change(error, changes), "grid " TWI_RANGE_FORMAT,
                         TWI_RANGE_FIELDS(offer->grid[0]));
    }
    if (offer->mode != asked->mode) {
        twi_error_append(next_change(error, changes), "mode physical");
    }
    if (offer->layout == TW_ND_SHARDED && offer->strategy != asked->strategy) {
        twi_error_append(next_change(error, changes), "strategy round_robin_1d");
    }
}

static void describe_offer(const tw_spec *asked, const tw_spec *offer, tw_error *error) {
    const tw_tensor_layout *from = &asked->layout, *to = &offer->layout;
    int changes = 0;
    if (to->layout != from->layout) {
        twi_error_append(next_change(error, &changes), "layout tile");
    }
    if (twi_is_tiled(offer) && (from->tile.height || from->tile.width) &&
        (to->tile.height != from->tile.height || to->tile.width != from->tile.width)) {
        twi_error_append(next_change(error, &changes), "tile [%" PRIu32 ", %" PRIu32 "]",
                         to->tile.height, to->tile.width);
    }
    describe_memory(&asked->memory, &offer->memory, &changes, error);
    if (to->alignment.rank != from->alignment.rank ||
        to->legacy_padded_shape.rank != from->legacy_padded_shape.rank) {
        twi_error_append(next_change(error, &changes), "the default alignment");
    }
}

void twi_offer_nearest(const tw_spec *asked, tw_error *error) {
    for (int concession = KEEP_ALL; error && concession < CONCESSION_COUNT; concession++) {
        tw_spec offer, trial;
        tw_core_range grid;
        memcpy(&offer, asked, sizeof offer);
        concede(&offer, concession);
        repair_pages(&offer.layout);
        if (twi_derive_tile(&offer.layout, NULL) != TW_OK) {
            return;
        }
        repair_memory(&offer, &grid);
        memcpy(&trial, &offer, sizeof trial);
        if (twi_derive_spec(&trial, NULL) == TW_OK) {
            describe_offer(asked, &offer, error);
            return;
        }
    }
}
