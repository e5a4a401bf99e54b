/* Operations that go along one dim in order: running totals, sorting and picking the largest. */
#include "ops/arguments.h"
#include "ops/outputs.h"
#include "ops/sharding/call.h"

/* A scalar counts as having one dim of size 1. */
static tw_status read_dim(const twi_call *call, uint32_t *dim, tw_error *error) {
    const tw_shape shape = twi_shape_with_rank(twi_input_shape(call, 0), 1);
    return twi_resolve_dim(twi_integer(call, "dim", -1), &shape, dim, error);
}

static tw_status specify_running(twi_call *call, tw_error *error) {
    twi_draft draft = twi_draft_like(call, twi_input_spec(call, 0));
    uint32_t dim;
    TWI_TRY(read_dim(call, &dim, error));
    draft.layout = TW_LAYOUT_TILE;
    return twi_add_output(call, &draft, error);
}

/* The values, then their indices. Those have 16 bits unless the dim is too long, or the
 * values need the kernel's 32-bit registers. */
static tw_status add_with_indices(twi_call *call, twi_draft draft, bool is_long, tw_error *error) {
    TWI_TRY(twi_add_output(call, &draft, error));
    const tw_dtype dtype = draft.source->layout.dtype;
    const bool is_wide = is_long || dtype == TW_FLOAT32 || dtype == TW_UINT16;
    draft.dtype = is_wide ? TW_UINT32 : TW_UINT16;
    return twi_add_output(call, &draft, error);
}

static tw_status specify_topk(twi_call *call, tw_error *error) {
    twi_draft draft = twi_draft_like(call, twi_input_spec(call, 0));
    uint32_t dim;
    TWI_TRY(read_dim(call, &dim, error));
    const uint64_t size = draft.shape.rank ? draft.shape.dims[dim] : 1;
    const uint64_t k = twi_unsigned(call, "k", 0);
    if (k > size) {
        return twi_invalid(error, "k is %" PRIu64 ", but dim %" PRIu32 " has size %" PRIu64, k, dim,
                           size);
    }
    draft.shape.dims[dim] = k;
    draft.layout = TW_LAYOUT_TILE;
    twi_default_to_interleaved(call, &draft, draft.memory.buffer);
    return add_with_indices(call, draft, size > UINT16_MAX + 1, error);
}

/* The dim is padded to a power of two, and that length must itself fit in the indices. */
static tw_status specify_sort(twi_call *call, tw_error *error) {
    const twi_draft draft = twi_draft_like(call, twi_input_spec(call, 0));
    uint32_t dim;
    TWI_TRY(read_dim(call, &dim, error));
    return add_with_indices(call, draft, draft.shape.dims[dim] > (UINT16_MAX + 1) / 2, error);
}

/* Any dim but the last is transposed there, and comes back into the input's memory. */
static twi_memory choose_memory(const twi_call *call, const twi_sketch *output,
                                const twi_memory *asked) {
    const tw_shape *shape = twi_input_shape(call, 0);
    const uint32_t dim = twi_dim_of(call, "dim", -1, shape);
    const bool is_moved = shape->rank > 1 && dim + 1 < shape->rank && shape->dims[dim] > 1;
    return is_moved && asked && !twi_is_sharded(asked) ? twi_input_sketch(call, 0).memory
                                                       : output->memory;
}

/* The weight of expert 0 for each row of scores. The masks are the other inputs. */
static tw_status specify_moe(twi_call *call, tw_error *error) {
    twi_draft draft = twi_draft_like(call, twi_input_spec(call, 0));
    TWI_TRY(twi_check_rank(&draft.shape, 4, "the input [N, C, tokens, experts]", error));
    const uint64_t widths[] = {draft.shape.dims[3], twi_unsigned(call, "k", TWI_TILE_SIDE)};
    for (size_t i = 0; i < TWI_COUNT(widths); i++) {
        const tw_shape *mask = twi_input_shape(call, i + 1);
        if (twi_dim_from_end(mask, 1) != widths[i]) {
            return twi_invalid(error, "the %s mask %s must be %" PRIu64 " wide",
                               i ? "top-k" : "expert", twi_shape_label(mask).text, widths[i]);
        }
    }
    draft.shape.dims[3] = 1;
    draft.layout = TW_LAYOUT_TILE;
    twi_default_to_interleaved(call, &draft, TW_BUFFER_DRAM);
    return twi_add_output(call, &draft, error);
}

const twi_operation twi_op_running_total = {
    .least_inputs = 1,
    .most_inputs = 1,
    .parameters = {{"dim", TWI_SIGNED, TWI_REQUIRED}},
    .specify = specify_running,
};

const twi_operation twi_op_topk = {
    .least_inputs = 1,
    .most_inputs = 1,
    .parameters = {{"k", TWI_UNSIGNED, TWI_REQUIRED}, {"dim", TWI_SIGNED, TWI_OPTIONAL}},
    .specify = specify_topk,
    .choose_memory = choose_memory,
};

const twi_operation twi_op_sort = {
    .least_inputs = 1,
    .most_inputs = 1,
    .parameters = {{"dim", TWI_SIGNED, TWI_OPTIONAL}},
    .specify = specify_sort,
    .choose_memory = choose_memory,
};

const twi_operation twi_op_moe = {
    .least_inputs = 3,
    .most_inputs = 3,
    .parameters = {{"k", TWI_POSITIVE, TWI_OPTIONAL}},
    .specify = specify_moe,
};
