/* [..., M, K] by [..., K, N] gives [..., M, N]. The leading dims broadcast, and so does linear's
 * bias. As in NumPy, a vector is a row on the left and a column on the right, and that dim of 1 is
 * dropped from the result. */
#include "ops/sharding/matmul.h"
#include "ops/arguments.h"
#include "ops/outputs.h"
#include "ops/sharding/call.h"
#include "ops/specs_only/broadcast.h"

enum { LEFT, RIGHT, BIAS };

static tw_size2d matrix_of(const twi_call *call, size_t side) {
    const tw_shape *shape = twi_input_shape(call, side);
    const bool is_turned = shape->rank == 1
                               ? side == RIGHT
                               : twi_unsigned(call, side ? "transpose_b" : "transpose_a", false);
    return (tw_size2d){twi_dim_from_end(shape, is_turned ? 1 : 2),
                       twi_dim_from_end(shape, is_turned ? 2 : 1)};
}

static tw_status multiply_shapes(const twi_call *call, tw_shape *result, tw_error *error) {
    const tw_shape *a = twi_input_shape(call, LEFT);
    const tw_shape *b = twi_input_shape(call, RIGHT);
    if (a->rank == 0 || b->rank == 0) {
        return twi_invalid(error, "both inputs need a rank of 1 or more, but they are %s and %s",
                           twi_shape_label(a).text, twi_shape_label(b).text);
    }
    const tw_size2d left = matrix_of(call, LEFT);
    const tw_size2d right = matrix_of(call, RIGHT);
    if (left.width != right.height) {
        return twi_invalid(
            error, "the inner dims of %s and %s must be equal, but are %" PRIu64 " and %" PRIu64,
            twi_shape_label(a).text, twi_shape_label(b).text, left.width, right.height);
    }
    *result = twi_shape_with_rank(a, 2);
    TWI_TRY(twi_broadcast(result, b, 2, error));
    result->rank -= 2;
    if (a->rank > 1) {
        result->dims[result->rank++] = left.height;
    }
    if (b->rank > 1) {
        result->dims[result->rank++] = right.width;
    }
    return TW_OK;
}

static tw_status specify(twi_call *call, tw_error *error) {
    twi_draft draft = twi_draft_like(call, twi_input_spec(call, LEFT));
    TWI_TRY(multiply_shapes(call, &draft.shape, error));
    if (call->op.input_count > BIAS) {
        TWI_TRY(twi_broadcast(&draft.shape, twi_input_shape(call, BIAS), 0, error));
    }
    tw_size2d pair;
    TWI_TRY(twi_pair_of(call, "core_grid", &pair, error));
    TWI_TRY(twi_pair_of(call, "per_core", &pair, error));
    draft.layout = TW_LAYOUT_TILE;
    draft.tile =
        (tw_tile){draft.tile.height, twi_input_spec(call, RIGHT)->layout.tile.width, false};
    twi_spread_shards(&draft);
    twi_default_to_interleaved(call, &draft, TW_BUFFER_DRAM);
    return twi_add_output(call, &draft, error);
}

static twi_memory choose_memory(const twi_call *call, const twi_sketch *output,
                                const twi_memory *asked) {
    if (!asked || !twi_is_sharded(asked)) {
        return output->memory;
    }
    const tw_size2d left = matrix_of(call, LEFT);
    twi_matmul product = {.left = twi_input_sketch(call, LEFT),
                          .right = twi_input_sketch(call, RIGHT),
                          .output = *output,
                          .m = twi_div_up(left.height, TWI_TILE_SIDE),
                          .k = twi_div_up(left.width, TWI_TILE_SIDE),
                          .n = twi_div_up(matrix_of(call, RIGHT).width, TWI_TILE_SIDE),
                          .transposes_left = twi_unsigned(call, "transpose_a", false),
                          .free_l1 = twi_free_l1(call),
                          .transposes_grid = twi_unsigned(call, "transpose_mcast", false)};
    (void)twi_pair_of(call, "core_grid", &product.core_grid, NULL);
    (void)twi_pair_of(call, "per_core", &product.per_core, NULL);
    return twi_matmul_memory(&product);
}

#define PRODUCT(inputs)                                                                            \
    {                                                                                              \
        .least_inputs = 2, .most_inputs = (inputs),                                                \
        .parameters = {{"transpose_a", TWI_FLAG, TWI_OPTIONAL},                                    \
                       {"transpose_b", TWI_FLAG, TWI_OPTIONAL},                                    \
                       {"core_grid", TWI_POSITIVE, TWI_LIST},                                      \
                       {"per_core", TWI_POSITIVE, TWI_LIST},                                       \
                       {"transpose_mcast", TWI_FLAG, TWI_OPTIONAL}},                               \
        .specify = specify, .choose_memory = choose_memory                                         \
    }

const twi_operation twi_op_matmul = PRODUCT(2);
const twi_operation twi_op_linear = PRODUCT(3);
