/* A constant around the values. Pairs of (before, after) apply to the last dims. */
#include "ops/arguments.h"
#include "ops/moving.h"
#include "ops/outputs.h"
#include "ops/sharding/call.h"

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
    const bool adds_nothing = twi_shape_equal(&draft.shape, twi_input_shape(call, 0));
    return (adds_nothing ? twi_add_output_or_source : twi_add_output)(call, &draft, error);
}

/* Padding that fits within the old tiles moves nothing. Height shards that widen are remade. */
static twi_memory choose_memory(const twi_call *call, const twi_sketch *output,
                                const twi_memory *asked) {
    const twi_sketch input = twi_input_sketch(call, 0);
    twi_sketch plain = *output;
    plain.memory = twi_interleaved(TW_BUFFER_DRAM);
    const bool is_tiled = input.layout == TW_LAYOUT_TILE;
    const tw_size2d from = is_tiled ? twi_padded_matrix_of(&input) : twi_matrix_of(&input.shape);
    const tw_size2d to = twi_padded_matrix_of(&plain);
    const bool grows_down = to.height != from.height;
    const bool grows_across = to.width != from.width;
    if (twi_shape_equal(&input.shape, &output->shape)) {
        return output->memory;
    }
    if (!grows_down && !grows_across) {
        return twi_has_shards(&output->memory) == twi_has_shards(&input.memory) ? input.memory
                                                                                : output->memory;
    }
    if (input.memory.kind != TW_HEIGHT_SHARDED || !twi_is_sharded(&output->memory) ||
        !grows_across || (grows_down && asked)) {
        return output->memory;
    }
    twi_memory widened = input.memory;
    widened.buffer = TW_BUFFER_L1;
    widened.orientation = TW_ORIENTATION_ROW_MAJOR;
    return twi_spread(widened, to, 1);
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
    .choose_memory = choose_memory,
    .run = run,
};
