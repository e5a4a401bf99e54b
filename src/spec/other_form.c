#include "spec/other_form.h"

#include "spec/page_map.h"

static tw_memory_config nd_form(const tw_spec *spec) {
    tw_memory_config form = spec->memory;
    form.strategy = twi_is_dealt_as_grid(&form) ? TW_STRATEGY_GRID_2D : TW_STRATEGY_ROUND_ROBIN_1D;
    form.layout = TW_ND_SHARDED;
    if (spec->geometry.padded_shape.rank == 1) {
        form.shard_shape = (tw_shape){1, {form.shard_shape.dims[1]}};
    }
    return form;
}

/* Whether each ND shard is a run of whole rows of the tensor as a matrix. Above the columns it must
 * span some dims whole, cut the next, and be 1 thick in the rest. A cut that leaves a remainder
 * starts the shards afresh at each step of the dims above it, unless the shard lacks those dims. */
static bool is_run_of_rows(const tw_shape *shard, const tw_shape *tensor) {
    for (uint32_t from_end = 2; from_end < shard->rank; from_end++) {
        const uint64_t part = twi_dim_from_end(shard, from_end);
        const uint64_t whole = twi_dim_from_end(tensor, from_end);
        if (part != whole) {
            return twi_shape_product(shard, 0, shard->rank - from_end) == 1 &&
                   (whole % part == 0 ||
                    twi_shape_product(tensor, 0, tensor->rank - from_end) == 1);
        }
    }
    return true;
}

/* The 2-D layout that gives each shard the same core, or TW_INTERLEAVED. */
static tw_memory_layout matching_layout(const tw_spec *spec, tw_size2d shard) {
    const tw_memory_config *memory = &spec->memory;
    const tw_size2d tensor = spec->geometry.physical_shape;
    const tw_size2d shards = {twi_div_up(tensor.height, shard.height),
                              twi_div_up(tensor.width, shard.width)};
    const bool in_turn = memory->strategy == TW_STRATEGY_ROUND_ROBIN_1D;
    if (memory->strategy == TW_STRATEGY_CONTIGUOUS_1D ||
        twi_mul(shards.height, shards.width) > twi_core_count(memory)) {
        return TW_INTERLEAVED;
    }
    if (in_turn && (shard.height == tensor.height || shard.width == tensor.width)) {
        return shard.height == tensor.height ? TW_WIDTH_SHARDED : TW_HEIGHT_SHARDED;
    }
    if (memory->grid_count != 1) {
        return TW_INTERLEAVED;
    }
    const tw_size2d grid = twi_range_size(memory->grid[0]);
    const bool by_rows = memory->orientation == TW_ORIENTATION_ROW_MAJOR;
    const tw_size2d needed = by_rows ? shards : (tw_size2d){shards.width, shards.height};
    const bool fits = needed.height <= grid.height && needed.width <= grid.width;
    return fits && (!in_turn || needed.width == grid.width) ? TW_BLOCK_SHARDED : TW_INTERLEAVED;
}

tw_memory_config twi_other_form(const tw_spec *spec) {
    const tw_memory_config *memory = &spec->memory;
    const tw_memory_config none = {.size = sizeof none, .buffer = memory->buffer};
    if (twi_is_sharded_2d(memory)) {
        return memory->mode == TW_SHARD_PHYSICAL ? nd_form(spec) : none;
    }
    const tw_shape *nd = &memory->shard_shape;
    const tw_shape *padded = &spec->geometry.padded_shape;
    if (memory->layout == TW_INTERLEAVED || nd->rank > padded->rank ||
        !is_run_of_rows(nd, padded)) {
        return none;
    }
    const tw_size2d shard = {twi_shape_product(nd, 0, nd->rank - 1), twi_dim_from_end(nd, 1)};
    tw_memory_config form = *memory;
    form.layout = matching_layout(spec, shard);
    form.shard_shape = (tw_shape){2, {shard.height, shard.width}};
    form.strategy = TW_STRATEGY_ROUND_ROBIN_1D;
    return form.layout == TW_INTERLEAVED ? none : form;
}

tw_status tw_spec_other_sharding(const tw_spec *spec, tw_memory_config *other, tw_error *error) {
    const tw_memory_config form = twi_other_form(spec);
    return twi_write_sized(other, &form, sizeof form, "tw_memory_config", error);
}
