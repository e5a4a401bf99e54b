/* A constant around the values. Pairs of (before, after) apply to the last dims. */
#include "ops/arguments.h"
#include "ops/moving.h"
#include "ops/outputs.h"

static tw_status specify(twi_call *call, tw_error *error) {
    twi_draft draft = twi_draft_like(call, twi_input_spec(call, 0));
    const twi_list padding = twi_list_of(call, "padding");
    if (padding.count % 2 || padding.count / 2 > draft.shape.rank) {
        return twi_invalid(error,
                           "padding must be pairs of before and after, at most one for each dim of "
                           "%s, but has %zu numbers",
                           twi_shape_label(&draft.shape).text, padding.count);
    }
    uint64_t *last_dims = draft.shape.dims + draft.shape.rank - padding.count / 2;
    for (size_t i = 0; i < padding.count; i++) {
        last_dims[i / 2] += (uint64_t)padding.values[i];
    }
    return twi_add_output(call, &draft, error);
}

static tw_status run(const twi_call *call, tw_error *error) {
    const tw_shape *shape = twi_input_shape(call, 0);
    const twi_list padding = twi_list_of(call, "padding");
    const size_t pairs = padding.count / 2;
    twi_box box = twi_whole_box(0, shape);
    for (size_t i = 0; i < pairs; i++) {
        box.origin[shape->rank - pairs + i] = (uint64_t)padding.values[2 * i];
    }
    twi_job job = twi_job_for(call, &box, 1);
    job.fill_value = twi_number(call, "value", 0);
    job.pad_value = twi_number(call, "pad_value", job.fill_value);
    return twi_run_job(call, job, call->op.inputs, 1, error);
}

const twi_operation twi_op_pad = {
    .least_inputs = 1,
    .most_inputs = 1,
    .parameters = {{"padding", TWI_UNSIGNED, TWI_LIST | TWI_REQUIRED},
                   {"value", TWI_NUMBER, TWI_OPTIONAL}},
    .specify = specify,
    .run = run,
};
