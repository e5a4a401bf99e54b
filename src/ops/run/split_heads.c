/* A fused projection, with a row for each token, cut into the heads of queries, keys and values.
 *
 * A row holds the query heads, then the key heads, then the value heads. A second input may hold
 * the last two. TT-NN's kernels for sharded inputs instead expect several groups side by side, each
 * with its share of all three in that order. */
#include "ops/arguments.h"
#include "ops/moving.h"
#include "ops/outputs.h"
#include "ops/sharding/call.h"

enum { QUERIES, KEYS, VALUES, OUTPUT_COUNT };

extern const twi_operation twi_op_nlp_create_qkv_heads_decode;
extern const twi_operation twi_op_split_query_key_value_and_split_heads;

static bool is_decode(const twi_call *call) {
    return call->operation == &twi_op_nlp_create_qkv_heads_decode;
}

static bool takes_rank_3(const twi_call *call) {
    return call->operation == &twi_op_split_query_key_value_and_split_heads;
}

static uint64_t head_count(const twi_call *call, size_t output) {
    const uint64_t queries = twi_unsigned(call, "num_heads", 1);
    return output == QUERIES ? queries : twi_unsigned(call, "num_kv_heads", queries);
}

static size_t input_of(const twi_call *call, size_t output) {
    return output == QUERIES ? 0 : call->op.input_count - 1;
}

/* How many heads of an input come before those of `output`. OUTPUT_COUNT gives all its heads. */
static uint64_t heads_before(const twi_call *call, size_t input, size_t output) {
    uint64_t heads = 0;
    for (size_t earlier = 0; earlier < output; earlier++) {
        heads += input_of(call, earlier) == input ? head_count(call, earlier) : 0;
    }
    return heads;
}

static uint64_t head_size(const twi_call *call) {
    return twi_dim_from_end(twi_input_shape(call, 0), 1) / heads_before(call, 0, OUTPUT_COUNT);
}

static bool is_transposed(const twi_call *call, size_t output) {
    const char *flag = takes_rank_3(call) ? "transpose_key" : "transpose_k_heads";
    return output == KEYS && !is_decode(call) && twi_unsigned(call, flag, true);
}

static tw_status check_inputs(const twi_call *call, tw_error *error) {
    const tw_shape *first = twi_input_shape(call, 0);
    if (takes_rank_3(call) ? first->rank != 3 : first->rank != 4 || first->dims[1] != 1) {
        return twi_invalid(error, "the input must be %s, not %s",
                           takes_rank_3(call) ? "[B, tokens, width]" : "[B, 1, tokens, width]",
                           twi_shape_label(first).text);
    }
    for (size_t i = 0; i < call->op.input_count; i++) {
        const uint64_t heads = heads_before(call, i, OUTPUT_COUNT);
        tw_shape expected = *first;
        expected.dims[expected.rank - 1] = twi_mul(heads, head_size(call));
        if (!twi_shape_equal(twi_input_shape(call, i), &expected)) {
            return twi_invalid(error,
                               "input %zu is %s, but %" PRIu64 " heads of size %" PRIu64 " make %s",
                               i, twi_shape_label(twi_input_shape(call, i)).text, heads,
                               head_size(call), twi_shape_label(&expected).text);
        }
    }
    return TW_OK;
}

static tw_status specify(twi_call *call, tw_error *error) {
    TWI_TRY(check_inputs(call, error));
    twi_draft draft = twi_draft_like(call, twi_input_spec(call, 0));
    const uint64_t batch = draft.shape.dims[0];
    const uint64_t tokens = twi_dim_from_end(&draft.shape, 2);
    const uint64_t size = head_size(call);
    twi_spread_shards(&draft);
    for (size_t output = 0; output < OUTPUT_COUNT; output++) {
        const uint64_t heads = head_count(call, output);
        draft.shape = (tw_shape){4, {batch, heads, tokens, size}};
        if (is_decode(call)) {
            draft.shape = (tw_shape){4, {batch, tokens, heads, size}};
        } else if (is_transposed(call, output)) {
            draft.shape = (tw_shape){4, {batch, heads, size, tokens}};
        }
        TWI_TRY(twi_add_output(call, &draft, error));
    }
    return TW_OK;
}

/* A core for each head, which holds one row of tiles. */
static twi_memory choose_for_prefill(const twi_call *call, const twi_sketch *output,
                                     const twi_memory *asked) {
    (void)asked;
    twi_memory memory = output->memory;
    if (twi_is_sharded(&memory) && twi_input_spec(call, 0)->memory.layout != TW_INTERLEAVED) {
        memory.orientation = TW_ORIENTATION_ROW_MAJOR;
        memory.cores = twi_run_of_cores(twi_chip_cores(output->chip), 0, output->shape.dims[1],
                                        memory.orientation);
        memory.shard = (tw_size2d){TWI_TILE_SIDE, head_size(call)};
    }
    return memory;
}

/* Whole heads on the input's cores. */
static twi_memory choose_for_rank_3(const twi_call *call, const twi_sketch *output,
                                    const twi_memory *asked) {
    (void)asked;
    twi_memory memory = twi_input_sketch(call, 0).memory;
    if (!twi_is_sharded(&memory) || !twi_is_sharded(&output->memory)) {
        return output->memory;
    }
    const tw_size2d matrix = twi_matrix_of(&output->shape);
    memory.kind = output->memory.kind;
    memory.shard = (tw_size2d){matrix.height / twi_count_cores(&memory.cores), matrix.width};
    return memory;
}

/* A core for each user, from those asked for or the chip's. Keys may take the next as many. */
static twi_memory choose_for_decode(const twi_call *call, const twi_sketch *output,
                                    const twi_memory *asked) {
    const uint64_t users = output->shape.dims[1];
    const bool is_apart = call->output_index == KEYS &&
                          !twi_unsigned(call, "overlap_qk_coregrid", true) &&
                          twi_input_spec(call, 0)->memory.layout != TW_INTERLEAVED;
    const tw_core_range box = asked && twi_has_shards(asked) ? twi_bounding_box(&asked->cores)
                                                             : twi_chip_cores(output->chip);
    return (twi_memory){
        .kind = TW_HEIGHT_SHARDED,
        .buffer = TW_BUFFER_L1,
        .cores = twi_run_of_cores(box, is_apart ? users : 0, users, TW_ORIENTATION_ROW_MAJOR),
        .shard = {twi_round_up(output->shape.dims[2], TWI_TILE_SIDE), head_size(call)}};
}

/* Block shards have a group for each key head, and width shards one for each core. */
static uint64_t group_count(const twi_call *call) {
    const tw_memory_config *memory = &twi_input_spec(call, 0)->memory;
    uint64_t groups = 1;
    if (takes_rank_3(call) && memory->layout == TW_BLOCK_SHARDED) {
        groups = head_count(call, KEYS);
    } else if (!takes_rank_3(call) && !is_decode(call) && memory->layout == TW_WIDTH_SHARDED) {
        groups = twi_core_count(memory);
    }
    return head_count(call, QUERIES) % groups || head_count(call, KEYS) % groups ? 1 : groups;
}

static tw_status run(const twi_call *call, tw_error *error) {
    const size_t output = call->output_index;
    const size_t input = input_of(call, output);
    const tw_shape *shape = twi_input_shape(call, input);
    const uint64_t tokens = twi_dim_from_end(shape, 2);
    const uint64_t width = twi_dim_from_end(shape, 1);
    const uint64_t size = head_size(call);
    const uint64_t groups = group_count(call);
    const twi_axis batch = {0, shape->dims[0], (int64_t)(tokens * width), NULL};
    const twi_axis group = {1, groups, (int64_t)(width / groups), NULL};
    twi_axis head = {1, head_count(call, output) / groups, (int64_t)size, NULL};
    twi_axis token = {2, tokens, (int64_t)width, NULL};
    twi_axis element = {3, size, 1, NULL};
    twi_box box = {.axis_count = 5, .axes = {batch, group, head, token, element}};
    if (is_decode(call)) {
        token.dim = 1;
        head.dim = 2;
        box = (twi_box){.axis_count = 4, .axes = {batch, token, head, element}};
    } else if (is_transposed(call, output)) {
        element.dim = 2;
        token.dim = 3;
        box = (twi_box){.axis_count = 5, .axes = {batch, group, head, element, token}};
    }
    box.offset = (int64_t)(heads_before(call, input, output) / groups * size);
    return twi_run_box(call, &box, &call->op.inputs[input], error);
}

const twi_operation twi_op_nlp_create_qkv_heads = {
    .least_inputs = 1,
    .most_inputs = 2,
    .parameters = {{"num_heads", TWI_POSITIVE, TWI_REQUIRED},
                   {"num_kv_heads", TWI_POSITIVE, TWI_OPTIONAL},
                   {"transpose_k_heads", TWI_FLAG, TWI_OPTIONAL}},
    .specify = specify,
    .choose_memory = choose_for_prefill,
    .run = run,
};

const twi_operation twi_op_nlp_create_qkv_heads_decode = {
    .least_inputs = 1,
    .most_inputs = 1,
    .parameters = {{"num_heads", TWI_POSITIVE, TWI_REQUIRED},
                   {"num_kv_heads", TWI_POSITIVE, TWI_OPTIONAL},
                   {"overlap_qk_coregrid", TWI_FLAG, TWI_OPTIONAL}},
    .specify = specify,
    .choose_memory = choose_for_decode,
    .run = run,
};

const twi_operation twi_op_split_query_key_value_and_split_heads = {
    .least_inputs = 1,
    .most_inputs = 2,
    .parameters = {{"num_heads", TWI_POSITIVE, TWI_REQUIRED},
                   {"num_kv_heads", TWI_POSITIVE, TWI_OPTIONAL},
                   {"transpose_key", TWI_FLAG, TWI_OPTIONAL}},
    .specify = specify,
    .choose_memory = choose_for_rank_3,
    .run = run,
};
