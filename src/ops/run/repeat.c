/* A whole tensor repeated along each dim, as NumPy's tile does it. */
#include "ops/arguments.h"
#include "ops/moving.h"
#include "ops/outputs.h"
#include "ops/sharding/call.h"

static tw_status specify(twi_call *call, tw_error *error) {
    twi_draft draft = twi_draft_like(call, twi_input_spec(call, 0));
    tw_shape counts;
    TWI_TRY(twi_shape_of(call, "repeat_dims", &counts, error));
    draft.shape = twi_shape_with_rank(&draft.shape, counts.rank);
    for (uint32_t i = 1; i <= counts.rank; i++) {
        draft.shape.dims[draft.shape.rank - i] *= twi_dim_from_end(&counts, i);
    }
    return twi_add_output(call, &draft, error);
}

/* If one dim is repeated, and each core has all that it needs to repeat its own shard. */
static bool repeat_on_cores(const twi_sketch *input, const tw_shape *shape, twi_memory *memory) {
    const uint32_t last = shape->rank - 1;
    uint32_t repeated = 0;
    uint32_t dim = 0;
    for (uint32_t i = 0; i <= last; i++) {
        if (shape->dims[i] != input->shape.dims[i]) {
            repeated++;
            dim = i;
        }
    }
    const bool is_tiled = input->layout == TW_LAYOUT_TILE;
    if (repeated != 1 || !twi_has_even_shards(input) ||
        (is_tiled && !twi_is_whole_tiles(&input->shape))) {
        return false;
    }
    const bool is_contained =
        dim == last ? is_tiled || memory->kind == TW_HEIGHT_SHARDED
                    : memory->shard.height % twi_shape_product(&input->shape, dim, last) == 0;
    return is_contained &&
           twi_scale_shard(memory, twi_matrix_of(&input->shape), twi_matrix_of(shape), 1);
}

static twi_memory choose_memory(const twi_call *call, const twi_sketch *output,
                                const twi_memory *asked) {
    twi_sketch input = twi_input_sketch(call, 0);
    twi_memory memory = asked ? *asked : twi_made_bare(&input.memory);
    if (!twi_is_bare(&memory)) {
        return memory;
    }
    input.shape = twi_shape_with_rank(&input.shape, output->shape.rank);
    twi_memory own = input.memory;
    if (own.kind == memory.kind && own.buffer == memory.buffer &&
        (twi_shape_equal(&input.shape, &output->shape) ||
         repeat_on_cores(&input, &output->shape, &own))) {
        return own;
    }
    twi_sketch result = *output;
    result.memory = twi_interleaved(memory.buffer);
    const tw_size2d matrix = twi_padded_matrix_of(&result);
    memory.orientation = input.memory.orientation;
    twi_memory spread = twi_spread_over_chip(input.chip, memory, matrix, twi_unit_of(input.layout));
    if (input.layout == TW_LAYOUT_TILE || twi_align_row_shards(&result, &spread)) {
        return spread;
    }
    spread = twi_spread_over_chip(input.chip, memory, matrix, TWI_TILE_SIDE);
    return matrix.width % spread.shard.width ? result.memory : spread;
}

static tw_status run(const twi_call *call, tw_error *error) {
    const tw_shape *shape = twi_output_shape(call);
    const tw_shape once = twi_shape_with_rank(twi_input_shape(call, 0), shape->rank);
    const twi_box input = twi_whole_box(0, &once);
    twi_box box = {0};
    for (uint32_t dim = 0; dim < shape->rank; dim++) {
        box.axes[box.axis_count++] = (twi_axis){dim, shape->dims[dim] / once.dims[dim], 0, NULL};
        box.axes[box.axis_count++] = input.axes[dim];
    }
    return twi_run_box(call, &box, &call->op.inputs[0], error);
}

const twi_operation twi_op_repeat = {
    .least_inputs = 1,
    .most_inputs = 1,
    .parameters = {{"repeat_dims", TWI_UNSIGNED, TWI_LIST | TWI_REQUIRED}},
    .specify = specify,
    .choose_memory = choose_memory,
    .run = run,
};
