/* Between rows and tiles. */
#include "ops/sharding/rules.h"

static twi_sketch with_layout(twi_sketch tensor, tw_layout layout, const twi_memory *asked) {
    tensor.layout = layout;
    tensor.memory = asked ? *asked : tensor.memory;
    return tensor;
}

static bool has_tile_shards(const twi_memory *memory) {
    return twi_has_shards(memory) && memory->shard.height % TWI_TILE_SIDE == 0 &&
           memory->shard.width % TWI_TILE_SIDE == 0;
}

/* Then each core works on its own shard. */
static bool stays_on_cores(const twi_memory *from, const twi_memory *to) {
    return twi_has_shards(from) && from->kind == to->kind && from->buffer == TW_BUFFER_L1 &&
           to->buffer == TW_BUFFER_L1;
}

twi_sketch twi_tilized(twi_sketch tensor, const twi_memory *asked) {
    twi_sketch result = with_layout(tensor, TW_LAYOUT_TILE, asked);
    const twi_memory *from = &tensor.memory;
    if (stays_on_cores(from, &result.memory) &&
        has_tile_shards(from->kind == TW_HEIGHT_SHARDED ? from : &result.memory)) {
        result.memory = *from;
    }
    return result;
}

twi_sketch twi_tilized_to(twi_sketch tensor, const tw_shape *padded, const twi_memory *asked) {
    twi_sketch result = with_layout(tensor, TW_LAYOUT_TILE, asked);
    const tw_shape before = twi_padded_shape_of(&tensor);
    bool only_height_grows = true;
    for (uint32_t i = 1; i <= before.rank; i++) {
        only_height_grows &= i == 2 || twi_dim_from_end(&before, i) == twi_dim_from_end(padded, i);
    }
    if (tensor.memory.kind == TW_WIDTH_SHARDED && only_height_grows &&
        stays_on_cores(&tensor.memory, &result.memory)) {
        result.memory = tensor.memory;
        result.memory.shard.height = twi_matrix_of(padded).height;
    }
    return result;
}

static bool is_padded(const twi_sketch *tensor) {
    const tw_shape padded = twi_padded_shape_of(tensor);
    return !twi_shape_equal(&padded, &tensor->shape);
}

twi_sketch twi_untilized(twi_sketch tensor, const twi_memory *asked) {
    return !twi_is_sharded(&tensor.memory) && is_padded(&tensor)
               ? twi_untilized_to(tensor, &tensor.shape, asked)
               : with_layout(tensor, TW_LAYOUT_ROW_MAJOR, asked);
}

/* A height shard that holds several whole matrices goes on holding them. */
static uint64_t unpadded_shard_height(const twi_sketch *tensor, const tw_shape *shape,
                                      uint64_t otherwise) {
    const tw_shape padded = twi_padded_shape_of(tensor);
    const uint64_t matrices = tensor->memory.shard.height / twi_dim_from_end(&padded, 2);
    return matrices > 1 ? twi_mul(matrices, twi_dim_from_end(shape, 2)) : otherwise;
}

twi_sketch twi_untilized_to(twi_sketch tensor, const tw_shape *shape, const twi_memory *asked) {
    twi_sketch result = with_layout(tensor, TW_LAYOUT_ROW_MAJOR, asked);
    result.shape = *shape;
    const bool from_shards = twi_has_shards(&tensor.memory);
    twi_memory given = result.memory;
    if (from_shards ? given.kind != tensor.memory.kind : !twi_has_shards(&given)) {
        return result;
    }
    if (from_shards) {
        given = tensor.memory;
        given.buffer = result.memory.buffer;
    }
    const tw_size2d matrix = twi_matrix_of(shape);
    result.memory = twi_spread(given, matrix, TWI_TILE_SIDE);
    tw_size2d *shard = &result.memory.shard;
    if (given.kind == TW_WIDTH_SHARDED) {
        *shard = (tw_size2d){matrix.height, from_shards ? given.shard.width : shard->width};
    } else if (given.kind == TW_HEIGHT_SHARDED && from_shards) {
        *shard = (tw_size2d){unpadded_shard_height(&tensor, shape, shard->height), matrix.width};
    } else if (given.kind == TW_HEIGHT_SHARDED) {
        shard->width = given.shard.width;
    }
    return result;
}

twi_sketch twi_in_layout(twi_sketch tensor, tw_layout layout, const twi_memory *asked) {
    if (tensor.layout == layout) {
        return with_layout(tensor, layout, asked);
    }
    if (layout == TW_LAYOUT_ROW_MAJOR) {
        return is_padded(&tensor) ? twi_untilized_to(tensor, &tensor.shape, asked)
                                  : twi_untilized(tensor, asked);
    }
    const tw_shape before = twi_padded_shape_of(&tensor);
    if (twi_is_whole_tiles(&before)) {
        return twi_tilized(tensor, asked);
    }
    const twi_sketch tiled = with_layout(tensor, layout, asked);
    const tw_shape padded = twi_padded_shape_of(&tiled);
    return twi_tilized_to(tensor, &padded, asked);
}
