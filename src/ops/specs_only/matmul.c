/* [..., M, K] by [..., K, N] gives [..., M, N]. The leading dims broadcast. */
#include "ops/arguments.h"
#include "ops/outputs.h"

static tw_size2d matrix_of(const tw_shape *shape, bool transposed) {
    return (tw_size2d){twi_dim_from_end(shape, transposed ? 1 : 2),
                       twi_dim_from_end(shape, transposed ? 2 : 1)};
}

static tw_status broadcast_batch(const tw_shape *a, const tw_shape *b, tw_shape *result,
                                 tw_error *error) {
    *result = (tw_shape){.rank = (uint32_t)twi_max(a->rank, b->rank)};
    for (uint32_t i = 3; i <= result->rank; i++) {
        const uint64_t x = twi_dim_from_end(a, i);
        const uint64_t y = twi_dim_from_end(b, i);
        if (x != y && x != 1 && y != 1) {
            return twi_invalid(error, "the leading dims of %s and %s must be equal, or 1 in either",
                               twi_shape_label(a).text, twi_shape_label(b).text);
        }
        result->dims[result->rank - i] = x == 1 ? y : x;
    }
    return TW_OK;
}

static tw_status specify(twi_call *call, tw_error *error) {
    const tw_shape *a = twi_input_shape(call, 0);
    const tw_shape *b = twi_input_shape(call, 1);
    if (a->rank < 2 || b->rank < 2) {
        return twi_invalid(error, "both inputs need a rank of 2 or more, but they are %s and %s",
                           twi_shape_label(a).text, twi_shape_label(b).text);
    }
    const tw_size2d left = matrix_of(a, twi_unsigned(call, "transpose_a", false));
    const tw_size2d right = matrix_of(b, twi_unsigned(call, "transpose_b", false));
    if (left.width != right.height) {
        return twi_invalid(
            error, "the inner dims of %s and %s must be equal, but are %" PRIu64 " and %" PRIu64,
            twi_shape_label(a).text, twi_shape_label(b).text, left.width, right.height);
    }
    twi_draft draft = twi_draft_like(call, twi_input_spec(call, 0));
    TWI_TRY(broadcast_batch(a, b, &draft.shape, error));
    draft.shape.dims[draft.shape.rank - 2] = left.height;
    draft.shape.dims[draft.shape.rank - 1] = right.width;
    draft.layout = TW_LAYOUT_TILE;
    draft.tile = (tw_tile){draft.tile.height, twi_input_spec(call, 1)->layout.tile.width, false};
    twi_spread_shards(&draft);
    twi_default_to_interleaved(call, &draft, TW_BUFFER_DRAM);
    return twi_add_output(call, &draft, error);
}

const twi_operation twi_op_matmul = {
    .least_inputs = 2,
    .most_inputs = 2,
    .parameters = {{"transpose_a", TWI_FLAG, TWI_OPTIONAL},
                   {"transpose_b", TWI_FLAG, TWI_OPTIONAL}},
    .specify = specify,
};
