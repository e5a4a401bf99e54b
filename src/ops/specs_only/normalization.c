/* Softmax and the norms. A norm over a row that is split among devices comes in two halves: the
 * first gives each device's statistics, and the second takes them once they are gathered. */
#include "ops/arguments.h"
#include "ops/outputs.h"
#include "ops/sharding/call.h"

static tw_status specify_softmax(twi_call *call, tw_error *error) {
    twi_draft draft = twi_draft_like(call, twi_input_spec(call, 0));
    uint32_t dim;
    TWI_TRY(twi_resolve_dim(twi_integer(call, "dim", -1), &draft.shape, &dim, error));
    draft.layout = TW_LAYOUT_TILE;
    return twi_add_output(call, &draft, error);
}

/* Only the kernel for interleaved tensors takes rows. */
static tw_status specify_norm(twi_call *call, tw_error *error) {
    twi_draft draft = twi_draft_like(call, twi_input_spec(call, 0));
    if (draft.source->memory.layout != TW_INTERLEAVED || tw_dtype_bytes(draft.dtype) == 0) {
        draft.layout = TW_LAYOUT_TILE;
    }
    return twi_add_output(call, &draft, error);
}

static tw_status specify_group_norm(twi_call *call, tw_error *error) {
    twi_draft draft = twi_draft_like(call, twi_input_spec(call, 0));
    const uint64_t channels = twi_dim_from_end(&draft.shape, 1);
    const uint64_t groups = twi_unsigned(call, "num_groups", 1);
    if (channels % groups) {
        return twi_invalid(error, "the %" PRIu64 " channels do not divide into %" PRIu64 " groups",
                           channels, groups);
    }
    draft.layout = (tw_layout)twi_unsigned(call, "output_layout", draft.layout);
    twi_default_to_interleaved(call, &draft, TW_BUFFER_DRAM);
    return twi_add_output(call, &draft, error);
}

/* Only a sharded input can be normalised in place. */
static twi_memory choose_for_group_norm(const twi_call *call, const twi_sketch *output,
                                        const twi_memory *asked) {
    (void)asked;
    const twi_memory own = twi_input_sketch(call, 0).memory;
    return twi_is_sharded(&own) && twi_unsigned(call, "inplace", true) ? own : output->memory;
}

/* Each statistic is a column of tiles. */
static tw_status add_statistics(twi_call *call, uint64_t count, tw_error *error) {
    twi_draft draft = twi_draft_like(call, twi_input_spec(call, 0));
    draft.shape = twi_shape_with_rank(&draft.shape, 1);
    draft.shape.dims[draft.shape.rank - 1] = count * TWI_TILE_SIDE;
    draft.dtype = (tw_dtype)twi_unsigned(call, "dtype", TW_BFLOAT16);
    draft.layout = TW_LAYOUT_TILE;
    twi_spread_shards(&draft);
    return twi_add_output(call, &draft, error);
}

/* The sum, and the sum of squares. */
static tw_status specify_layer_statistics(twi_call *call, tw_error *error) {
    return add_statistics(call, 2, error);
}

static tw_status specify_rms_statistics(twi_call *call, tw_error *error) {
    return add_statistics(call, 1, error);
}

/* Those of a sharded input end on its first core. */
static twi_memory choose_for_statistics(const twi_call *call, const twi_sketch *output,
                                        const twi_memory *asked) {
    (void)asked;
    twi_memory memory = twi_input_sketch(call, 0).memory;
    if (!twi_is_sharded(&memory) || !twi_is_sharded(&output->memory)) {
        return output->memory;
    }
    memory.kind = output->memory.kind;
    memory.buffer = output->memory.buffer;
    memory.cores = twi_run_of_cores(twi_bounding_box(&memory.cores), 0, 1, memory.orientation);
    memory.shard.width = twi_dim_from_end(&output->shape, 1);
    return memory;
}

static tw_status specify_from_statistics(twi_call *call, tw_error *error) {
    twi_draft draft = twi_draft_like(call, twi_input_spec(call, 0));
    const tw_shape *statistics = twi_input_shape(call, 1);
    if (twi_round_up(twi_dim_from_end(statistics, 2), TWI_TILE_SIDE) !=
        twi_round_up(twi_dim_from_end(&draft.shape, 2), TWI_TILE_SIDE)) {
        return twi_invalid(error, "the statistics %s need a row for each row of the input %s",
                           twi_shape_label(statistics).text, twi_shape_label(&draft.shape).text);
    }
    draft.layout = TW_LAYOUT_TILE;
    return twi_add_output(call, &draft, error);
}

const twi_operation twi_op_softmax = {
    .least_inputs = 1,
    .most_inputs = 1,
    .parameters = {{"dim", TWI_SIGNED, TWI_OPTIONAL}},
    .specify = specify_softmax,
};

const twi_operation twi_op_norm = {
    .least_inputs = 1,
    .most_inputs = 1,
    .specify = specify_norm,
};

const twi_operation twi_op_group_norm = {
    .least_inputs = 1,
    .most_inputs = 1,
    .parameters = {{"num_groups", TWI_POSITIVE, TWI_REQUIRED},
                   {"inplace", TWI_FLAG, TWI_OPTIONAL},
                   {"output_layout", TWI_LAYOUT, TWI_OPTIONAL}},
    .specify = specify_group_norm,
    .choose_memory = choose_for_group_norm,
};

const twi_operation twi_op_layer_norm_pre_all_gather = {
    .least_inputs = 1,
    .most_inputs = 1,
    .specify = specify_layer_statistics,
    .choose_memory = choose_for_statistics,
};

const twi_operation twi_op_rms_norm_pre_all_gather = {
    .least_inputs = 1,
    .most_inputs = 1,
    .specify = specify_rms_statistics,
    .choose_memory = choose_for_statistics,
};

const twi_operation twi_op_norm_post_all_gather = {
    .least_inputs = 2,
    .most_inputs = 2,
    .specify = specify_from_statistics,
};
