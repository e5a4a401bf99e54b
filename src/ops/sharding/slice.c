/* A slice stays on its input's cores, in shards made small enough to use them all. */
#include "ops/sharding/rules.h"

static bool has_steps(const tw_shape *shape, const twi_range *ranges) {
    bool any = false;
    for (uint32_t dim = 0; dim < shape->rank; dim++) {
        any |= ranges[dim].step > 1;
    }
    return any;
}

static bool takes_all(const twi_sketch *tensor, const twi_range *ranges, const tw_shape *shape) {
    return twi_shape_equal(&tensor->shape, shape) && !has_steps(shape, ranges);
}

bool twi_is_sliced_in_rows(const tw_shape *shape, const twi_range *ranges) {
    const uint32_t rank = shape->rank;
    return rank == 1 || has_steps(shape, ranges) ||
           (rank > 1 &&
            (ranges[rank - 1].begin % TWI_TILE_SIDE || ranges[rank - 2].begin % TWI_TILE_SIDE));
}

/* TT-NN divides the rows over y and the columns over x here, whatever the orientation. */
static twi_memory shrunk(const twi_sketch *result, twi_memory memory) {
    const tw_orientation orientation = memory.orientation;
    memory.orientation = TW_ORIENTATION_ROW_MAJOR;
    memory = twi_spread(memory, twi_padded_matrix_of(result), twi_unit_of(result->layout));
    memory.orientation = orientation;
    return memory;
}

/* Whether the kernel takes the slice straight from these shards into others of their kind. If not,
 * it goes through interleaved L1. */
static bool is_direct(const twi_sketch *tensor, const twi_range *ranges) {
    const uint32_t rank = tensor->shape.rank;
    if (tensor->layout == TW_LAYOUT_TILE || rank == 0) {
        return true;
    }
    if (tensor->memory.kind == TW_HEIGHT_SHARDED) {
        return rank == 1 || twi_is_whole_tiles(&tensor->shape);
    }
    const uint64_t row_bytes = tensor->memory.shard.width * twi_element_bytes(tensor);
    return tensor->shape.dims[rank - 1] % TWI_TILE_SIDE == 0 && ranges[rank - 1].begin == 0 &&
           row_bytes % tensor->chip->l1_alignment == 0;
}

static twi_memory filled_in(const twi_sketch *tensor, const twi_range *ranges,
                            const twi_sketch *result, twi_memory bare) {
    twi_memory scaled = tensor->memory;
    scaled.buffer = bare.buffer;
    const tw_size2d matrix = twi_padded_matrix_of(result);
    if (scaled.kind == bare.kind && twi_has_shards(&scaled) &&
        (takes_all(tensor, ranges, &result->shape) ||
         (is_direct(tensor, ranges) && twi_scale_shard(&scaled, twi_matrix_of(&tensor->shape),
                                                       matrix, twi_unit_of(result->layout))))) {
        return scaled;
    }
    bare.orientation = tensor->memory.orientation;
    return twi_spread_over_chip(tensor->chip, bare, matrix, TWI_TILE_SIDE);
}

twi_sketch twi_sliced(twi_sketch tensor, const twi_range *ranges, const tw_shape *shape,
                      const twi_memory *asked) {
    twi_memory memory = asked ? *asked : tensor.memory;
    twi_sketch result = tensor;
    result.shape = *shape;
    result.memory = twi_interleaved(memory.buffer);
    const bool is_whole = takes_all(&tensor, ranges, shape);
    if (twi_is_bare(&memory)) {
        result.memory = filled_in(&tensor, ranges, &result, memory);
        return result;
    }
    if (!is_whole && twi_is_sliced_in_rows(shape, ranges)) {
        result.layout = TW_LAYOUT_ROW_MAJOR;
    }
    if (!asked && !is_whole && twi_is_sharded(&memory) && shape->rank >= 2) {
        memory = shrunk(&result, memory);
    }
    result.memory = memory;
    return twi_in_layout(result, tensor.layout, NULL);
}

twi_sketch twi_cropped(twi_sketch tensor, const tw_shape *shape, const twi_memory *asked) {
    twi_range ranges[TW_MAX_RANK];
    for (uint32_t dim = 0; dim < TW_MAX_RANK; dim++) {
        ranges[dim] = (twi_range){.begin = 0, .step = 1};
    }
    return twi_sliced(tensor, ranges, shape, asked);
}
