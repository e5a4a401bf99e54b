/* TT-NN has kernels that swap two neighbours among four dims N, C, H and W, and one that permutes
 * anything. Shards that a swap can keep on their cores are scaled with the shape. Any others are
 * spread over the chip. */
#include "ops/sharding/rules.h"

#include <string.h>

enum { N, C, H, W, RANK };

static twi_sketch reordered(twi_sketch tensor, const uint32_t *order) {
    const tw_shape shape = tensor.shape;
    for (uint32_t dim = 0; dim < shape.rank; dim++) {
        tensor.shape.dims[dim] = shape.dims[order[dim]];
    }
    return tensor;
}

static void swap_order(uint32_t dim1, uint32_t dim2, uint32_t *order) {
    for (uint32_t dim = 0; dim < TW_MAX_RANK; dim++) {
        order[dim] = dim;
    }
    order[dim1] = dim2;
    order[dim2] = dim1;
}

static tw_size2d matrix_after(const twi_sketch *tensor, const uint32_t *order) {
    twi_sketch result = reordered(*tensor, order);
    result.memory = twi_interleaved(TW_BUFFER_DRAM);
    return twi_padded_matrix_of(&result);
}

static bool scale_input_shards(const twi_sketch *tensor, const uint32_t *order,
                               twi_memory *memory) {
    twi_memory scaled = tensor->memory;
    scaled.buffer = memory->buffer;
    if (!twi_has_shards(&scaled) || scaled.kind != memory->kind ||
        !twi_scale_shard(&scaled, twi_padded_matrix_of(tensor), matrix_after(tensor, order),
                         twi_unit_of(tensor->layout))) {
        return false;
    }
    *memory = scaled;
    return true;
}

/* What any one of the kernels gives. */
static twi_sketch moved(twi_sketch tensor, const uint32_t *order, twi_memory memory) {
    if (twi_is_bare(&memory) && !scale_input_shards(&tensor, order, &memory)) {
        memory.orientation = tensor.memory.orientation;
        memory =
            twi_spread_over_chip(tensor.chip, memory, matrix_after(&tensor, order), TWI_TILE_SIDE);
    }
    tensor = reordered(tensor, order);
    tensor.memory = memory;
    return tensor;
}

static bool can_swap_on_cores(const twi_sketch *tensor) {
    const tw_size2d shard = tensor->memory.shard;
    return twi_has_even_shards(tensor) && tensor->memory.kind != TW_BLOCK_SHARDED &&
           shard.height * shard.width % ((uint64_t)TWI_TILE_SIDE * TWI_TILE_SIDE) == 0;
}

/* Swaps dim `first` with the next. */
static twi_sketch swapped(twi_sketch tensor, uint32_t first, const twi_memory *asked) {
    uint32_t order[TW_MAX_RANK];
    swap_order(first, first + 1, order);
    if (asked || !can_swap_on_cores(&tensor)) {
        return moved(tensor, order, asked ? *asked : twi_made_bare(&tensor.memory));
    }
    twi_memory memory = tensor.memory;
    const bool is_one_matrix = tensor.shape.dims[N] == 1 && tensor.shape.dims[C] == 1;
    if (first == H && is_one_matrix && memory.shard.width == twi_padded_matrix_of(&tensor).width) {
        memory.kind = TW_WIDTH_SHARDED;
        memory.shard = (tw_size2d){memory.shard.width, memory.shard.height};
    } else if ((first == H || (first == C && tensor.layout == TW_LAYOUT_TILE)) &&
               !scale_input_shards(&tensor, order, &memory)) {
        memory = twi_interleaved(TW_BUFFER_L1);
    }
    return moved(tensor, order, memory);
}

/* Row-major shards that cut a ragged width are first gathered into L1. */
static bool is_gathered_first(const twi_sketch *tensor) {
    const tw_memory_layout kind = tensor->memory.kind;
    return tensor->layout == TW_LAYOUT_ROW_MAJOR && !twi_is_whole_tiles(&tensor->shape) &&
           (kind == TW_WIDTH_SHARDED || kind == TW_BLOCK_SHARDED);
}

static twi_sketch gathered(twi_sketch tensor, const uint32_t *order, const twi_memory *asked,
                           bool in_tiles) {
    twi_sketch result = reordered(tensor, order);
    result.memory = asked ? *asked : twi_interleaved(TW_BUFFER_L1);
    if (!twi_is_bare(&result.memory)) {
        return result;
    }
    tensor.shape = twi_padded_shape_of(&tensor);
    twi_sketch padded = reordered(tensor, order);
    padded.memory = twi_interleaved(TW_BUFFER_L1);
    result.memory.orientation = tensor.memory.orientation;
    result.memory = in_tiles ? twi_spread_over_chip(tensor.chip, result.memory,
                                                    twi_matrix_of(&padded.shape), TWI_TILE_SIDE)
                             : twi_spread_aligned(&padded, result.memory);
    return result;
}

/* The orders that a sharded tensor reaches by swaps, and the first dim of each swap. */
static const struct {
    uint32_t order[RANK];
    uint32_t count, swaps[3];
} chains[] = {
    {{N, C, W, H}, 1, {H}},    {{N, H, C, W}, 1, {C}},    {{C, N, H, W}, 1, {N}},
    {{N, H, W, C}, 2, {C, H}}, {{N, W, C, H}, 2, {H, C}}, {{N, W, H, C}, 3, {H, C, H}},
};

static twi_sketch swapped_or_gathered(twi_sketch tensor, uint32_t first, const twi_memory *asked) {
    uint32_t order[TW_MAX_RANK];
    swap_order(first, first + 1, order);
    if (is_gathered_first(&tensor)) {
        return gathered(tensor, order, asked, false);
    }
    const tw_shape padded = twi_padded_shape_of(&tensor);
    if (padded.dims[first] == 1 && padded.dims[first + 1] == 1) {
        tensor.memory = asked ? *asked : tensor.memory;
        return tensor;
    }
    /* The kernels swap the padded shape, so the padding that shards give to rows counts. */
    twi_sketch result = reordered(tensor, order);
    tensor.shape = tensor.layout == TW_LAYOUT_ROW_MAJOR ? padded : tensor.shape;
    result.memory = swapped(tensor, first, asked).memory;
    return result;
}

static bool moves_nothing(const twi_sketch *tensor, const uint32_t *order) {
    const uint32_t in_page = tensor->layout == TW_LAYOUT_TILE ? 2 : 1;
    for (uint32_t dim = 0; dim < tensor->shape.rank; dim++) {
        if (order[dim] != dim &&
            (tensor->shape.dims[dim] > 1 || dim + in_page >= tensor->shape.rank)) {
            return false;
        }
    }
    return true;
}

twi_sketch twi_permuted(twi_sketch tensor, const uint32_t *order, const twi_memory *asked) {
    if (moves_nothing(&tensor, order)) {
        tensor.memory = asked ? *asked : tensor.memory;
        return tensor;
    }
    if (is_gathered_first(&tensor)) {
        return gathered(tensor, order, asked, true);
    }
    twi_sketch result = moved(tensor, order, asked ? *asked : twi_made_bare(&tensor.memory));
    if (tensor.shape.rank > RANK || !twi_is_sharded(&tensor.memory)) {
        return result;
    }
    const uint32_t added = RANK - tensor.shape.rank;
    uint32_t full_order[RANK];
    for (uint32_t dim = 0; dim < RANK; dim++) {
        full_order[dim] = dim < added ? dim : order[dim - added] + added;
    }
    tensor.shape = twi_shape_with_rank(&tensor.shape, RANK);
    for (size_t i = 0; i < TWI_COUNT(chains); i++) {
        const uint32_t count = chains[i].count;
        if (memcmp(chains[i].order, full_order, sizeof full_order) != 0) {
            continue;
        }
        for (uint32_t k = 0; k < count; k++) {
            tensor = swapped_or_gathered(tensor, chains[i].swaps[k], k + 1 == count ? asked : NULL);
        }
        result.memory = tensor.memory;
    }
    return result;
}

twi_sketch twi_transposed(twi_sketch tensor, uint32_t dim1, uint32_t dim2,
                          const twi_memory *asked) {
    uint32_t order[TW_MAX_RANK];
    swap_order(dim1, dim2, order);
    if (is_gathered_first(&tensor)) {
        return gathered(tensor, order, asked, false);
    }
    const uint32_t rank = tensor.shape.rank;
    const uint32_t first = (uint32_t)twi_min(dim1, dim2);
    if (rank > RANK || twi_max(dim1, dim2) != first + 1) {
        return twi_permuted(tensor, order, asked);
    }
    twi_sketch result = reordered(tensor, order);
    tensor.shape = twi_shape_with_rank(&tensor.shape, RANK);
    result.memory = swapped_or_gathered(tensor, first + RANK - rank, asked).memory;
    return result;
}
