/* Each pixel of [N, H, W, C] repeated down and across. */
#include "base/dtype.h"
#include "ops/arguments.h"
#include "ops/moving.h"
#include "ops/outputs.h"
#include "ops/sharding/call.h"

static tw_status specify(twi_call *call, tw_error *error) {
    twi_draft draft = twi_draft_like(call, twi_input_spec(call, 0));
    tw_size2d scale = {1, 1};
    TWI_TRY(twi_check_rank(&draft.shape, 4, "the input [N, H, W, C]", error));
    TWI_TRY(twi_pair_of(call, "scale_factor", &scale, error));
    draft.shape.dims[1] *= scale.height;
    draft.shape.dims[2] *= scale.width;
    /* TT-NN gives rows. It refuses tiles with shards on either side, which stay tiles here, as do
     * those that a dtype keeps in a block float. */
    const bool is_sharded =
        draft.source->memory.layout != TW_INTERLEAVED || draft.memory.layout != TW_INTERLEAVED;
    const bool needs_tiles = twi_is_block_float(draft.dtype) && twi_argument(call, "dtype");
    if (!is_sharded && !needs_tiles && !twi_argument(call, "layout")) {
        draft.layout = TW_LAYOUT_ROW_MAJOR;
    }
    return twi_add_output(call, &draft, error);
}

static twi_memory choose_memory(const twi_call *call, const twi_sketch *output,
                                const twi_memory *asked) {
    return twi_upsampled(twi_input_sketch(call, 0), &output->shape, asked).memory;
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
    .parameters = {{"scale_factor", TWI_POSITIVE, TWI_LIST | TWI_REQUIRED},
                   {"layout", TWI_LAYOUT, TWI_OPTIONAL}},
    .specify = specify,
    .choose_memory = choose_memory,
    .run = run,
};
