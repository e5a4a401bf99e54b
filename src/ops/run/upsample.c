/* Each pixel of [N, H, W, C] repeated down and across. */
#include "ops/arguments.h"
#include "ops/moving.h"
#include "ops/outputs.h"

static tw_status specify(twi_call *call, tw_error *error) {
    twi_draft draft = twi_draft_like(call, twi_input_spec(call, 0));
    tw_size2d scale = {1, 1};
    TWI_TRY(twi_check_rank(&draft.shape, 4, "the input [N, H, W, C]", error));
    TWI_TRY(twi_pair_of(call, "scale_factor", &scale, error));
    draft.shape.dims[1] *= scale.height;
    draft.shape.dims[2] *= scale.width;
    if (twi_inherits_shards(&draft)) {
        uint64_t *rows = &draft.memory.shard_shape.dims[0];
        *rows = twi_mul(*rows, scale.height * scale.width);
    }
    return twi_add_output(call, &draft, error);
}

static tw_status run(const twi_call *call, tw_error *error) {
    tw_size2d scale = {1, 1};
    TWI_TRY(twi_pair_of(call, "scale_factor", &scale, error));
    const twi_box input = twi_whole_box(0, twi_input_shape(call, 0));
    const twi_axis down = {.dim = 1, .size = scale.height, .stride = 0};
    const twi_axis across = {.dim = 2, .size = scale.width, .stride = 0};
    const twi_box box = {
        .axis_count = 6,
        .axes = {input.axes[0], input.axes[1], down, input.axes[2], across, input.axes[3]}};
    return twi_run_box(call, &box, &call->op.inputs[0], error);
}

const twi_operation twi_op_upsample = {
    .least_inputs = 1,
    .most_inputs = 1,
    .parameters = {{"scale_factor", TWI_POSITIVE, TWI_LIST | TWI_REQUIRED}},
    .specify = specify,
    .run = run,
};
