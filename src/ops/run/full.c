/* One value everywhere: as on a card, in the padding too. */
#include "base/dtype.h"
#include "ops/arguments.h"
#include "ops/moving.h"
#include "ops/outputs.h"
#include "ops/sharding/call.h"

static tw_status specify(twi_call *call, tw_error *error) {
    twi_draft draft = twi_draft_like(call, NULL);
    TWI_TRY(twi_shape_of(call, "shape", &draft.shape, error));
    if (twi_is_block_float(draft.dtype) && !twi_argument(call, "layout")) {
        draft.layout = TW_LAYOUT_TILE;
    }
    return twi_add_output(call, &draft, error);
}

static tw_status specify_like(twi_call *call, tw_error *error) {
    const twi_draft draft = twi_draft_like(call, twi_input_spec(call, 0));
    return twi_add_output(call, &draft, error);
}

static twi_memory choose_for_like(const twi_call *call, const twi_sketch *output,
                                  const twi_memory *asked) {
    (void)output;
    const twi_sketch input = twi_input_sketch(call, 0);
    return twi_unary_memory(&input, asked);
}

static tw_status run(const twi_call *call, tw_error *error) {
    twi_job job = twi_job_for(call, NULL, 0);
    job.fill_value = twi_number(call, "fill_value", 0);
    job.pad_value = twi_number(call, "pad_value", job.fill_value);
    return twi_run_job(call, job, NULL, 0, error);
}

const twi_operation twi_op_full = {
    .parameters = {{"shape", TWI_UNSIGNED, TWI_LIST | TWI_REQUIRED},
                   {"fill_value", TWI_NUMBER, TWI_REQUIRED},
                   {"layout", TWI_LAYOUT, TWI_OPTIONAL},
                   {"tile", TWI_POSITIVE, TWI_LIST},
                   {"transpose_tile", TWI_FLAG, TWI_OPTIONAL}},
    .specify = specify,
    .run = run,
};

const twi_operation twi_op_full_like = {
    .least_inputs = 1,
    .most_inputs = 1,
    .parameters = {{"fill_value", TWI_NUMBER, TWI_REQUIRED}, {"layout", TWI_LAYOUT, TWI_OPTIONAL}},
    .keeps_shape = true,
    .specify = specify_like,
    .choose_memory = choose_for_like,
    .run = run,
};
