/* Each index of one dim repeated in place, as NumPy's repeat does it. */
#include "ops/arguments.h"
#include "ops/moving.h"
#include "ops/outputs.h"
#include "ops/sharding/call.h"

static tw_status specify(twi_call *call, tw_error *error) {
    twi_draft draft = twi_draft_like(call, twi_input_spec(call, 0));
    uint32_t dim;
    TWI_TRY(twi_resolve_dim(twi_integer(call, "dim", 0), &draft.shape, &dim, error));
    draft.shape.dims[dim] *= twi_unsigned(call, "repeats", 1);
    return twi_add_output(call, &draft, error);
}

/* TT-NN upsamples row-major images in their shards, and sends other sharded inputs to DRAM. */
static twi_memory choose_memory(const twi_call *call, const twi_sketch *output,
                                const twi_memory *asked) {
    enum { W = 2, C = 3, RANK = 4 };
    const twi_sketch input = twi_input_sketch(call, 0);
    const bool leaves_shards =
        !asked && twi_is_sharded(&input.memory) && twi_unsigned(call, "repeats", 1) > 1;
    if (!leaves_shards && input.shape.rank == 1) {
        /* A vector is repeated as a column, and then reshaped. */
        twi_sketch column = *output;
        column.shape = (tw_shape){2, {output->shape.dims[0], 1}};
        return twi_reshaped(column, &output->shape, NULL).memory;
    }
    if (!leaves_shards) {
        return output->memory;
    }
    if (input.layout == TW_LAYOUT_TILE || input.shape.rank != RANK ||
        input.memory.buffer == TW_BUFFER_DRAM) {
        return twi_interleaved(TW_BUFFER_DRAM);
    }
    if (twi_dim_of(call, "dim", 0, &input.shape) != C) {
        return twi_upsampled(input, &output->shape, NULL).memory;
    }
    const twi_sketch turned = twi_transposed(input, W, C, NULL);
    tw_shape repeated = turned.shape;
    repeated.dims[W] = output->shape.dims[C];
    return twi_transposed(twi_upsampled(turned, &repeated, NULL), W, C, NULL).memory;
}

static tw_status run(const twi_call *call, tw_error *error) {
    const twi_box input = twi_whole_box(0, twi_input_shape(call, 0));
    const uint32_t repeated = twi_dim_of(call, "dim", 0, twi_input_shape(call, 0));
    twi_box box = {0};
    for (uint32_t dim = 0; dim < input.axis_count; dim++) {
        box.axes[box.axis_count++] = input.axes[dim];
        if (dim == repeated) {
            box.axes[box.axis_count++] = (twi_axis){dim, twi_unsigned(call, "repeats", 1), 0, NULL};
        }
    }
    return twi_run_box(call, &box, &call->op.inputs[0], error);
}

const twi_operation twi_op_repeat_interleave = {
    .least_inputs = 1,
    .most_inputs = 1,
    .parameters = {{"repeats", TWI_UNSIGNED, TWI_REQUIRED}, {"dim", TWI_SIGNED, TWI_REQUIRED}},
    .specify = specify,
    .choose_memory = choose_memory,
    .run = run,
};
