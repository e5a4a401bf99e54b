/* A reshape keeps its memory if no page has to move, and is otherwise sharded anew. */
#include "ops/sharding/rules.h"

static bool is_view(const twi_sketch *tensor, const tw_shape *shape, const twi_memory *wanted) {
    const uint64_t old_height = twi_dim_from_end(&tensor->shape, 2);
    const uint64_t new_height = twi_dim_from_end(shape, 2);
    const bool rows_stay = tensor->layout == TW_LAYOUT_ROW_MAJOR || old_height == new_height ||
                           (old_height % TWI_TILE_SIDE == 0 && new_height % TWI_TILE_SIDE == 0);
    return rows_stay && twi_dim_from_end(&tensor->shape, 1) == twi_dim_from_end(shape, 1) &&
           twi_is_sharded(wanted) == twi_is_sharded(&tensor->memory) &&
           (wanted->buffer == TW_BUFFER_DRAM) == (tensor->memory.buffer == TW_BUFFER_DRAM);
}

/* The most cores, up to `most`, that divide the size into equal multiples of `unit`; or 0. */
static uint64_t even_parts(uint64_t size, uint64_t most, uint64_t unit) {
    while (most > 0 && size % (most * unit)) {
        most--;
    }
    return most;
}

/* Block shards take as many of their cores as divide the tensor evenly. */
static twi_memory reblocked(const twi_sketch *result, twi_memory memory, bool may_stay) {
    enum { ROW_BYTES = 64 };
    const uint64_t unit = twi_unit_of(result->layout);
    const uint64_t width_unit = unit > 1 ? unit : ROW_BYTES / twi_element_bytes(result);
    const tw_size2d matrix = twi_padded_matrix_of(result);
    tw_size2d parts = twi_parts_of(&memory);
    if (may_stay && memory.shard.height % unit == 0 && memory.shard.width % width_unit == 0 &&
        parts.height * memory.shard.height >= matrix.height &&
        parts.width * memory.shard.width >= matrix.width) {
        return memory;
    }
    parts = (tw_size2d){even_parts(matrix.height, parts.height, unit),
                        even_parts(matrix.width, parts.width, width_unit)};
    if (parts.height == 0 || parts.width == 0) {
        return twi_interleaved(memory.buffer);
    }
    const tw_core_range box = twi_bounding_box(&memory.cores);
    memory.cores = twi_cores_for(result->chip, &memory, parts);
    const tw_core_range size = memory.cores.chosen[0];
    memory.cores.chosen[0] = (tw_core_range){box.x0, box.y0, box.x0 + size.x1, box.y0 + size.y1};
    return twi_respread(result, memory);
}

/* A row-major shard that is wider than the tensor is taken as more rows of the tensor's width. */
static twi_sketch viewed(twi_sketch tensor, const tw_shape *shape) {
    const uint64_t width = twi_dim_from_end(shape, 1);
    tw_size2d *shard = &tensor.memory.shard;
    if (tensor.layout == TW_LAYOUT_ROW_MAJOR && twi_has_shards(&tensor.memory) &&
        shard->width > width) {
        *shard = (tw_size2d){twi_mul(shard->height, shard->width) / width, width};
    }
    tensor.shape = *shape;
    return tensor;
}

twi_sketch twi_reshaped(twi_sketch tensor, const tw_shape *shape, const twi_memory *asked) {
    twi_memory wanted = asked ? *asked : tensor.memory;
    twi_sketch result = tensor;
    result.shape = *shape;
    const tw_shape padded = twi_padded_shape_of(&tensor);
    if (twi_shape_equal(&tensor.shape, shape) && twi_shape_equal(&padded, shape) &&
        !twi_is_bare(&wanted)) {
        result.memory = wanted;
        return result;
    }
    if (is_view(&tensor, shape, &wanted)) {
        return viewed(tensor, shape);
    }
    const bool may_stay = asked && twi_has_shards(asked) && tensor.layout == TW_LAYOUT_TILE;
    if (twi_is_bare(&wanted)) {
        wanted.cores = tensor.memory.cores;
        wanted.orientation = tensor.memory.orientation;
    }
    result.memory = twi_interleaved(wanted.buffer);
    if (wanted.cores.count == 0) {
        result.memory = wanted;
    } else if (twi_range_cores(twi_bounding_box(&wanted.cores)) == twi_count_cores(&wanted.cores)) {
        result.memory = wanted.kind == TW_BLOCK_SHARDED ? reblocked(&result, wanted, may_stay)
                                                        : twi_respread(&result, wanted);
    }
    return result;
}
