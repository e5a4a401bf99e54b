/* Attention's heads put side by side again, in one row for each token. */
#include "ops/arguments.h"
#include "ops/moving.h"
#include "ops/outputs.h"
#include "ops/sharding/call.h"

static tw_status add_joined(twi_call *call, uint32_t rank, tw_error *error) {
    twi_draft draft = twi_draft_like(call, twi_input_spec(call, 0));
    TWI_TRY(twi_check_rank(&draft.shape, 4, "the input [B, heads, tokens, D]", error));
    const uint64_t *dims = twi_input_shape(call, 0)->dims;
    draft.shape = (tw_shape){rank, {dims[0], 1}};
    draft.shape.dims[rank - 2] = dims[2];
    draft.shape.dims[rank - 1] = dims[1] * dims[3];
    twi_spread_shards(&draft);
    return twi_add_output(call, &draft, error);
}

static tw_status specify_rank_4(twi_call *call, tw_error *error) {
    return add_joined(call, 4, error);
}

static tw_status specify_rank_3(twi_call *call, tw_error *error) {
    return add_joined(call, 3, error);
}

/* Each core joins the heads that it has. */
static twi_memory choose_memory(const twi_call *call, const twi_sketch *output,
                                const twi_memory *asked) {
    (void)asked;
    const twi_sketch input = twi_input_sketch(call, 0);
    twi_memory memory = input.memory;
    const uint64_t heads = memory.shard.height / twi_padded_shape_of(&input).dims[2];
    if (!twi_is_sharded(&output->memory) || heads == 0) {
        return output->memory;
    }
    memory.kind = output->memory.kind;
    memory.shard = (tw_size2d){memory.shard.height / heads, memory.shard.width * heads};
    return memory;
}

static tw_status run(const twi_call *call, tw_error *error) {
    const twi_box input = twi_whole_box(0, twi_input_shape(call, 0));
    const uint32_t last = twi_output_shape(call)->rank - 1;
    twi_box box = {.axis_count = 4,
                   .axes = {input.axes[0], input.axes[2], input.axes[1], input.axes[3]}};
    box.axes[1].dim = last - 1;
    box.axes[2].dim = box.axes[3].dim = last;
    return twi_run_box(call, &box, &call->op.inputs[0], error);
}

/* The result has at least a tile's rows, so there may be more of them than users. */
static tw_status specify_decode(twi_call *call, tw_error *error) {
    twi_draft draft = twi_draft_like(call, twi_input_spec(call, 0));
    TWI_TRY(twi_check_rank(&draft.shape, 4, "the input [1, users, heads, D]", error));
    const uint64_t *dims = twi_input_shape(call, 0)->dims;
    const uint64_t heads = twi_unsigned(call, "num_heads", 1);
    if (heads > dims[2]) {
        return twi_invalid(error, "num_heads is %" PRIu64 ", but the input %s has %" PRIu64, heads,
                           twi_shape_label(&draft.shape).text, dims[2]);
    }
    draft.shape = (tw_shape){4, {dims[0], 1, twi_max(dims[1], TWI_TILE_SIDE), heads * dims[3]}};
    twi_spread_shards(&draft);
    return twi_add_output(call, &draft, error);
}

/* A core for each head, whatever was asked. */
static twi_memory choose_for_decode(const twi_call *call, const twi_sketch *output,
                                    const twi_memory *asked) {
    (void)asked;
    const uint64_t heads = twi_unsigned(call, "num_heads", 1);
    twi_memory memory = {.kind = TW_WIDTH_SHARDED, .buffer = TW_BUFFER_L1};
    memory.cores = twi_cores_for(output->chip, &memory, (tw_size2d){1, heads});
    return twi_spread(memory, twi_matrix_of(&output->shape), 1);
}

static tw_status run_decode(const twi_call *call, tw_error *error) {
    twi_box box = twi_whole_box(0, twi_input_shape(call, 0));
    box.axes[1].dim = 2;
    box.axes[2].dim = 3;
    box.axes[2].size = twi_unsigned(call, "num_heads", 1);
    return twi_run_box(call, &box, &call->op.inputs[0], error);
}

const twi_operation twi_op_nlp_concat_heads = {
    .least_inputs = 1,
    .most_inputs = 1,
    .specify = specify_rank_4,
    .choose_memory = choose_memory,
    .run = run,
};

const twi_operation twi_op_concatenate_heads = {
    .least_inputs = 1,
    .most_inputs = 1,
    .specify = specify_rank_3,
    .choose_memory = choose_memory,
    .run = run,
};

const twi_operation twi_op_nlp_concat_heads_decode = {
    .least_inputs = 1,
    .most_inputs = 1,
    .parameters = {{"num_heads", TWI_POSITIVE, TWI_REQUIRED}},
    .specify = specify_decode,
    .choose_memory = choose_for_decode,
    .run = run_decode,
};
