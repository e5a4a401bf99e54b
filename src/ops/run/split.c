/* A tensor cut along a dim into parts of the listed sizes, or of one size with a shorter last part.
 *
 * A call has room for TW_MAX_OP_OUTPUTS outputs. To get more parts, call again with a `first_part`,
 * until a call gives fewer than that. */
#include "ops/arguments.h"
#include "ops/run/slice.h"
#include "ops/sharding/call.h"

typedef struct cut {
    uint32_t dim;
    uint64_t size;  /* Of that dim. */
    twi_list sizes; /* One for each part, or one for all. */
    uint64_t count;
} cut;

static cut cut_of(const twi_call *call) {
    const tw_shape *shape = twi_input_shape(call, 0);
    cut parts = {.dim = twi_dim_of(call, "dim", 0, shape),
                 .sizes = twi_list_of(call, "split_size")};
    parts.size = shape->dims[parts.dim];
    parts.count = twi_argument(call, "split_size")->kind == TW_ARGUMENT_LIST
                      ? parts.sizes.count
                      : twi_max(twi_div_up(parts.size, (uint64_t)parts.sizes.values[0]), 1);
    return parts;
}

static uint64_t start_of(const cut *parts, uint64_t part) {
    if (parts->sizes.count == 1) {
        return twi_min(part * (uint64_t)parts->sizes.values[0], parts->size);
    }
    uint64_t start = 0;
    for (uint64_t i = 0; i < part; i++) {
        start += (uint64_t)parts->sizes.values[i];
    }
    return start;
}

/* Where the call's output lies in the input. Returns its size along the dim. */
static uint64_t read_ranges(const twi_call *call, size_t output, twi_range ranges[TW_MAX_RANK]) {
    const cut parts = cut_of(call);
    const uint64_t part = twi_unsigned(call, "first_part", 0) + output;
    for (uint32_t dim = 0; dim < TW_MAX_RANK; dim++) {
        ranges[dim] = (twi_range){dim == parts.dim ? start_of(&parts, part) : 0, 1};
    }
    return start_of(&parts, part + 1) - ranges[parts.dim].begin;
}

static tw_status check_cut(const twi_call *call, const cut *parts, tw_error *error) {
    uint64_t total = 0;
    for (size_t i = 0; i < parts->sizes.count; i++) {
        total += (uint64_t)parts->sizes.values[i];
    }
    if (twi_argument(call, "split_size")->kind == TW_ARGUMENT_LIST && total != parts->size) {
        return twi_invalid(error,
                           "the sizes add up to %" PRIu64 ", but dim %" PRIu32 " has size %" PRIu64,
                           total, parts->dim, parts->size);
    }
    if (parts->count > TW_MAX_OP_OUTPUTS && !twi_argument(call, "first_part")) {
        return twi_fail(error, TW_ERROR_UNSUPPORTED,
                        "there are %" PRIu64 " parts, and a call gives at most %d; ask for them in "
                        "turn with first_part",
                        parts->count, TW_MAX_OP_OUTPUTS);
    }
    if (twi_unsigned(call, "first_part", 0) > parts->count) {
        return twi_invalid(error, "first_part is %" PRIu64 ", but there are %" PRIu64 " parts",
                           twi_unsigned(call, "first_part", 0), parts->count);
    }
    return TW_OK;
}

static tw_status specify(twi_call *call, tw_error *error) {
    twi_draft draft = twi_draft_like(call, twi_input_spec(call, 0));
    uint32_t dim;
    TWI_TRY(twi_resolve_dim(twi_integer(call, "dim", 0), &draft.shape, &dim, error));
    const cut parts = cut_of(call);
    TWI_TRY(check_cut(call, &parts, error));
    const uint64_t left = parts.count - twi_unsigned(call, "first_part", 0);
    for (size_t output = 0; output < twi_min(left, TW_MAX_OP_OUTPUTS); output++) {
        twi_range ranges[TW_MAX_RANK];
        draft.shape.dims[dim] = read_ranges(call, output, ranges);
        TWI_TRY(twi_add_slice(call, draft, ranges, error));
    }
    return TW_OK;
}

/* The input's padded shape divided among the parts, if they are equal and divide it. TT-NN counts
 * the dim from the front, so for a tiled vector it divides the height that padding added. */
static bool divide_evenly(const twi_sketch *input, const cut *parts, tw_size2d *matrix) {
    tw_shape padded = twi_padded_shape_of(input);
    uint64_t *size = &padded.dims[parts->dim];
    bool is_even = *size % parts->count == 0 && parts->size % parts->count == 0;
    for (size_t i = 0; i < parts->sizes.count; i++) {
        is_even &=
            twi_min((uint64_t)parts->sizes.values[i], parts->size) == parts->size / parts->count;
    }
    *size /= parts->count;
    *matrix = twi_matrix_of(&padded);
    return is_even;
}

/* TT-NN's cautious estimate, which sets all the parts and their buffers against one core's L1. */
static bool fits_in_l1(const twi_call *call, const twi_sketch *input, const cut *parts) {
    enum { TILES_FOR_A_PART = 4 };
    const uint64_t tile = twi_usual_tile_bytes(input->dtype);
    return input->memory.buffer != TW_BUFFER_L1 || parts->count <= 2 ||
           twi_input_spec(call, 0)->geometry.bytes + parts->count * TILES_FOR_A_PART * tile <=
               twi_free_l1(call);
}

static twi_memory memory_of_parts(const twi_call *call, const twi_memory *asked) {
    const twi_sketch input = twi_input_sketch(call, 0);
    const cut parts = cut_of(call);
    const twi_memory dram = twi_interleaved(TW_BUFFER_DRAM);
    twi_memory memory = input.memory;
    if (asked && !twi_is_bare(asked)) {
        return *asked;
    }
    if (!asked && !fits_in_l1(call, &input, &parts)) {
        return dram;
    }
    if (!asked && !twi_is_sharded(&memory)) {
        return memory;
    }
    tw_size2d matrix;
    if (!divide_evenly(&input, &parts, &matrix)) {
        return dram;
    }
    if ((!asked || asked->kind == memory.kind) &&
        twi_scale_shard(&memory, twi_padded_matrix_of(&input), matrix, twi_unit_of(input.layout))) {
        memory.buffer = asked ? asked->buffer : memory.buffer;
        return memory;
    }
    if (!asked) {
        return dram;
    }
    memory = *asked;
    memory.orientation = input.memory.orientation;
    return twi_spread_over_chip(input.chip, memory, matrix, TWI_TILE_SIDE);
}

static twi_memory choose_memory(const twi_call *call, const twi_sketch *output,
                                const twi_memory *asked) {
    const twi_memory memory = memory_of_parts(call, asked);
    twi_range ranges[TW_MAX_RANK];
    read_ranges(call, call->output_index, ranges);
    return twi_sliced(twi_input_sketch(call, 0), ranges, &output->shape, &memory).memory;
}

static tw_status run(const twi_call *call, tw_error *error) {
    twi_range ranges[TW_MAX_RANK];
    read_ranges(call, call->output_index, ranges);
    return twi_run_slice(call, ranges, error);
}

const twi_operation twi_op_split = {
    .least_inputs = 1,
    .most_inputs = 1,
    .parameters = {{"split_size", TWI_POSITIVE, TWI_LIST | TWI_REQUIRED},
                   {"dim", TWI_SIGNED, TWI_OPTIONAL},
                   {"first_part", TWI_UNSIGNED, TWI_OPTIONAL}},
    .specify = specify,
    .choose_memory = choose_memory,
    .run = run,
};
