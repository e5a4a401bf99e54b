/* Dims in another order: dim i of the output is dim order[i] of the input. */
#include "ops/arguments.h"
#include "ops/moving.h"
#include "ops/outputs.h"
#include "ops/run/slice.h"
#include "ops/sharding/call.h"

static tw_status permute_order(const twi_call *call, uint32_t *order, tw_error *error) {
    const tw_shape *shape = twi_input_shape(call, 0);
    TWI_TRY(twi_check_one_for_each_dim(call, "dims", shape, error));
    const twi_list dims = twi_list_of(call, "dims");
    bool taken[TW_MAX_RANK] = {false};
    for (size_t i = 0; i < dims.count; i++) {
        TWI_TRY(twi_resolve_dim(dims.values[i], shape, &order[i], error));
        if (taken[order[i]]) {
            return twi_invalid(error, "dims names dim %" PRIu32 " twice", order[i]);
        }
        taken[order[i]] = true;
    }
    return TW_OK;
}

static tw_status transpose_order(const twi_call *call, uint32_t *order, tw_error *error) {
    const tw_shape *shape = twi_input_shape(call, 0);
    uint32_t first;
    uint32_t second;
    TWI_TRY(twi_resolve_dim(twi_integer(call, "dim1", 0), shape, &first, error));
    TWI_TRY(twi_resolve_dim(twi_integer(call, "dim2", 0), shape, &second, error));
    for (uint32_t dim = 0; dim < shape->rank; dim++) {
        order[dim] = dim;
    }
    order[first] = second;
    order[second] = first;
    return TW_OK;
}

static tw_status order_of(const twi_call *call, uint32_t *order, tw_error *error) {
    return twi_argument(call, "dims") ? permute_order(call, order, error)
                                      : transpose_order(call, order, error);
}

/* Padding beyond whole pages goes with its dim, while that stays among the last two. */
static void keep_extra_padding(twi_draft *draft, const uint32_t *order) {
    const tw_spec *input = draft->source;
    const uint32_t rank = draft->shape.rank;
    const tw_shape padded = twi_sliceable_shape(input);
    const uint64_t page[] = {input->layout.tile.height, input->layout.tile.width};
    const bool is_kept = twi_is_tiled(input) || (twi_is_sharded_2d(&input->memory) &&
                                                 twi_is_whole_tiles(&input->geometry.shape));
    draft->padded = draft->shape;
    for (uint32_t dim = rank - 2; is_kept && dim < rank; dim++) {
        const uint32_t from = order[dim];
        if (from >= rank - 2 &&
            padded.dims[from] > twi_round_up(draft->shape.dims[dim], page[from + 2 - rank])) {
            draft->padded.dims[dim] = padded.dims[from];
        }
    }
}

static tw_status specify(twi_call *call, tw_error *error) {
    uint32_t order[TW_MAX_RANK] = {0};
    TWI_TRY(order_of(call, order, error));
    twi_draft draft = twi_draft_like(call, twi_input_spec(call, 0));
    const uint32_t rank = draft.shape.rank;
    for (uint32_t dim = 0; dim < rank; dim++) {
        draft.shape.dims[dim] = twi_input_shape(call, 0)->dims[order[dim]];
    }
    if (rank >= 2 && !twi_argument(call, "dims")) {
        keep_extra_padding(&draft, order);
    }

    return twi_add_output(call, &draft, error);
}

static twi_memory choose_for_permute(const twi_call *call, const twi_sketch *output,
                                     const twi_memory *asked) {
    (void)output;
    uint32_t order[TW_MAX_RANK] = {0};
    (void)permute_order(call, order, NULL);
    return twi_permuted(twi_input_sketch(call, 0), order, asked).memory;
}

static twi_memory choose_for_transpose(const twi_call *call, const twi_sketch *output,
                                       const twi_memory *asked) {
    const uint32_t dim1 = twi_dim_of(call, "dim1", 0, &output->shape);
    const uint32_t dim2 = twi_dim_of(call, "dim2", 0, &output->shape);
    return twi_transposed(twi_input_sketch(call, 0), dim1, dim2, asked).memory;
}

static tw_status run(const twi_call *call, tw_error *error) {
    uint32_t order[TW_MAX_RANK] = {0};
    TWI_TRY(order_of(call, order, error));
    const twi_box input = twi_whole_box(0, twi_input_shape(call, 0));
    twi_box box = input;
    for (uint32_t dim = 0; dim < box.axis_count; dim++) {
        box.axes[dim] = input.axes[order[dim]];
        box.axes[dim].dim = dim;
    }
    return twi_run_box(call, &box, &call->op.inputs[0], error);
}

const twi_operation twi_op_permute = {
    .least_inputs = 1,
    .most_inputs = 1,
    .parameters = {{"dims", TWI_SIGNED, TWI_LIST | TWI_REQUIRED}},
    .specify = specify,
    .choose_memory = choose_for_permute,
    .run = run,
};

const twi_operation twi_op_transpose = {
    .least_inputs = 1,
    .most_inputs = 1,
    .parameters = {{"dim1", TWI_SIGNED, TWI_REQUIRED}, {"dim2", TWI_SIGNED, TWI_REQUIRED}},
    .specify = specify,
    .choose_memory = choose_for_transpose,
    .run = run,
};
