#include "ops/sharding/sketch.h"
#include "spec/tile.h"

static const tw_core_range *ranges_of(const twi_cores *cores) {
    return cores->borrowed ? cores->borrowed : cores->chosen;
}

uint64_t twi_usual_tile_bytes(tw_dtype dtype) {
    return twi_tile_bytes((tw_tile){TWI_TILE_SIDE, TWI_TILE_SIDE, false}, dtype);
}

twi_memory twi_memory_from_config(const tw_memory_config *config) {
    twi_memory memory = {.kind = config->layout, .buffer = config->buffer};
    if (twi_is_sharded(&memory) && config->grid_count > 0) {
        memory.cores = (twi_cores){.borrowed = config->grid, .count = config->grid_count};
        memory.orientation = config->orientation;
        memory.shard = (tw_size2d){config->shard_shape.dims[0], config->shard_shape.dims[1]};
    }
    return memory;
}

tw_memory_config twi_config_from_memory(const twi_memory *memory) {
    return (tw_memory_config){.size = sizeof(tw_memory_config),
                              .layout = memory->kind,
                              .buffer = memory->buffer,
                              .grid = ranges_of(&memory->cores),
                              .grid_count = memory->cores.count,
                              .shard_shape = {2, {memory->shard.height, memory->shard.width}},
                              .orientation = memory->orientation};
}

uint64_t twi_count_cores(const twi_cores *cores) {
    return twi_core_count(
        &(tw_memory_config){.grid = ranges_of(cores), .grid_count = cores->count});
}

tw_core_range twi_bounding_box(const twi_cores *cores) {
    /* With no cores, this is the unused first range: the core (0,0). */
    return twi_grid_bounds(ranges_of(cores), twi_max(cores->count, 1));
}

tw_core_range twi_chip_cores(const tw_chip *chip) {
    return (tw_core_range){0, 0, chip->grid_x - 1, chip->grid_y - 1};
}

static tw_core_range mirrored(tw_core_range range) {
    return (tw_core_range){range.y0, range.x0, range.y1, range.x1};
}

twi_cores twi_run_of_cores(tw_core_range box, uint64_t skipped, uint64_t count,
                           tw_orientation orientation) {
    const bool by_rows = orientation == TW_ORIENTATION_ROW_MAJOR;
    twi_cores cores = {0};
    if (twi_add(skipped, count) > twi_range_cores(box)) {
        return cores;
    }
    box = by_rows ? box : mirrored(box);
    const uint64_t width = twi_range_size(box).width;
    /* The rest of a row, then whole rows, then the start of a row. */
    while (count > 0) {
        const uint64_t x = box.x0 + skipped % width;
        const uint64_t y = box.y0 + skipped / width;
        const uint64_t across = twi_min(count, width - skipped % width);
        const uint64_t down = across == width ? count / width : 1;
        const tw_core_range range = {(uint32_t)x, (uint32_t)y, (uint32_t)(x + across - 1),
                                     (uint32_t)(y + down - 1)};
        cores.chosen[cores.count++] = by_rows ? range : mirrored(range);
        skipped += across * down;
        count -= across * down;
    }
    return cores;
}

twi_cores twi_cores_for(const tw_chip *chip, const twi_memory *memory, tw_size2d shards) {
    if (memory->kind != TW_BLOCK_SHARDED) {
        return twi_run_of_cores(twi_chip_cores(chip), 0, twi_mul(shards.height, shards.width),
                                memory->orientation);
    }
    const tw_core_range range = {0, 0, (uint32_t)shards.width - 1, (uint32_t)shards.height - 1};
    const bool by_rows = memory->orientation == TW_ORIENTATION_ROW_MAJOR;
    return (twi_cores){.chosen = {by_rows ? range : mirrored(range)}, .count = 1};
}

tw_size2d twi_parts_of(const twi_memory *memory) {
    const uint64_t cores = twi_max(twi_count_cores(&memory->cores), 1);
    const tw_core_range box = twi_bounding_box(&memory->cores);
    switch (memory->kind) {
    case TW_HEIGHT_SHARDED: return (tw_size2d){cores, 1};
    case TW_WIDTH_SHARDED: return (tw_size2d){1, cores};
    default:
        return twi_range_size(memory->orientation == TW_ORIENTATION_ROW_MAJOR ? box
                                                                              : mirrored(box));
    }
}

tw_shape twi_shape_with_rank(const tw_shape *shape, uint32_t rank) {
    tw_shape raised = {.rank = (uint32_t)twi_max(shape->rank, rank)};
    for (uint32_t i = 1; i <= raised.rank; i++) {
        raised.dims[raised.rank - i] = twi_dim_from_end(shape, i);
    }
    return raised;
}

tw_size2d twi_matrix_of(const tw_shape *shape) {
    return (tw_size2d){shape->rank ? twi_shape_product(shape, 0, shape->rank - 1) : 1,
                       twi_dim_from_end(shape, 1)};
}

tw_shape twi_padded_shape_of(const twi_sketch *tensor) {
    const bool is_tiled = tensor->layout == TW_LAYOUT_TILE;
    tw_shape padded = twi_shape_with_rank(&tensor->shape, is_tiled ? 2 : 1);
    uint64_t *width = &padded.dims[padded.rank - 1];
    if (is_tiled) {
        width[0] = twi_round_up(width[0], TWI_TILE_SIDE);
        width[-1] = twi_round_up(width[-1], TWI_TILE_SIDE);
    } else if (twi_has_shards(&tensor->memory)) {
        *width = twi_round_up(*width, tensor->memory.shard.width);
    }
    return padded;
}

tw_size2d twi_padded_matrix_of(const twi_sketch *tensor) {
    const tw_shape padded = twi_padded_shape_of(tensor);
    return twi_matrix_of(&padded);
}

bool twi_is_whole_tiles(const tw_shape *shape) {
    return twi_dim_from_end(shape, 1) % TWI_TILE_SIDE == 0 &&
           twi_dim_from_end(shape, 2) % TWI_TILE_SIDE == 0;
}

bool twi_has_even_shards(const twi_sketch *tensor) {
    const twi_memory *memory = &tensor->memory;
    const tw_shape padded = twi_padded_shape_of(tensor);
    const tw_size2d matrix = twi_matrix_of(&padded);
    return twi_has_shards(memory) && memory->buffer != TW_BUFFER_DRAM && padded.rank >= 2 &&
           matrix.height % memory->shard.height == 0 && matrix.width % memory->shard.width == 0;
}

twi_memory twi_spread(twi_memory memory, tw_size2d matrix, uint64_t unit) {
    const tw_size2d parts = twi_parts_of(&memory);
    memory.shard = (tw_size2d){twi_round_up(twi_div_up(matrix.height, parts.height), unit),
                               twi_round_up(twi_div_up(matrix.width, parts.width), unit)};
    return memory;
}

twi_memory twi_spread_over_chip(const tw_chip *chip, twi_memory memory, tw_size2d matrix,
                                uint64_t unit) {
    memory.cores = (twi_cores){.chosen = {twi_chip_cores(chip)}, .count = 1};
    memory = twi_spread(memory, matrix, unit);
    const tw_size2d shards = {twi_div_up(matrix.height, memory.shard.height),
                              twi_div_up(matrix.width, memory.shard.width)};
    memory.cores = twi_cores_for(chip, &memory, shards);
    return memory;
}

twi_memory twi_respread(const twi_sketch *tensor, twi_memory memory) {
    enum { RECOMMENDED_ROW_BYTES = 64 };
    twi_sketch plain = *tensor;
    plain.memory = twi_interleaved(memory.buffer);
    const tw_size2d matrix = twi_padded_matrix_of(&plain);
    memory = twi_spread(memory, matrix, twi_unit_of(tensor->layout));
    if (memory.kind == TW_BLOCK_SHARDED && tensor->layout == TW_LAYOUT_ROW_MAJOR) {
        memory.shard.width =
            twi_round_up(memory.shard.width, RECOMMENDED_ROW_BYTES / twi_element_bytes(tensor));
    }
    if (memory.kind == TW_HEIGHT_SHARDED && memory.shard.height == matrix.height) {
        memory.kind = TW_WIDTH_SHARDED;
    }
    return memory;
}

bool twi_scale_shard(twi_memory *memory, tw_size2d from, tw_size2d to, uint64_t unit) {
    const tw_size2d scaled = {twi_mul(memory->shard.height, to.height),
                              twi_mul(memory->shard.width, to.width)};
    if (scaled.height % twi_mul(from.height, unit) || scaled.width % twi_mul(from.width, unit)) {
        return false;
    }
    memory->shard = (tw_size2d){scaled.height / from.height, scaled.width / from.width};
    return true;
}

bool twi_align_row_shards(const twi_sketch *tensor, twi_memory *memory) {
    const tw_chip *chip = tensor->chip;
    const uint64_t width = twi_dim_from_end(&tensor->shape, 1);
    const uint64_t unit = twi_div_up(chip->l1_alignment, twi_element_bytes(tensor));
    if (memory->shard.width % unit == 0 && width % memory->shard.width == 0) {
        return true;
    }
    uint64_t cores = memory->kind == TW_WIDTH_SHARDED ? twi_range_cores(twi_chip_cores(chip)) : 0;
    while (cores > 0 && width % (cores * unit)) {
        cores--;
    }
    if (cores > 0) {
        memory->cores = twi_cores_for(chip, memory, (tw_size2d){1, cores});
        memory->shard.width = width / cores;
    }
    return cores > 0;
}

twi_memory twi_spread_aligned(const twi_sketch *tensor, twi_memory memory) {
    const tw_size2d matrix = twi_padded_matrix_of(tensor);
    memory = twi_spread_over_chip(tensor->chip, memory, matrix, twi_unit_of(tensor->layout));
    if (tensor->layout == TW_LAYOUT_ROW_MAJOR && memory.kind == TW_WIDTH_SHARDED &&
        !twi_align_row_shards(tensor, &memory)) {
        memory = twi_spread_over_chip(tensor->chip, memory, matrix, TWI_TILE_SIDE);
        memory.shard.height = matrix.height;
    }
    return memory;
}
