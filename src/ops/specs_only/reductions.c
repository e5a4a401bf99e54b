/* Operations that shrink some dims to one value, or to a few. */
#include "ops/arguments.h"
#include "ops/outputs.h"

/* With no dim given, all are reduced. */
static tw_status reduce_shape(const twi_call *call, tw_shape *result, tw_error *error) {
    const tw_shape *shape = twi_input_shape(call, 0);
    const twi_list dims = twi_list_of(call, "dim");
    bool listed[TW_MAX_RANK] = {false};
    for (size_t i = 0; i < dims.count; i++) {
        uint32_t dim;
        TWI_TRY(twi_resolve_dim(dims.values[i], shape, &dim, error));
        if (listed[dim]) {
            return twi_invalid(error, "dim %" PRIu32 " is named twice", dim);
        }
        listed[dim] = true;
    }
    *result = (tw_shape){0};
    for (uint32_t dim = 0; dim < shape->rank; dim++) {
        if (dims.count > 0 && !listed[dim]) {
            result->dims[result->rank++] = shape->dims[dim];
        } else if (twi_unsigned(call, "keepdim", false)) {
            result->dims[result->rank++] = 1;
        }
    }
    return TW_OK;
}

static tw_status specify_reduction(twi_call *call, tw_error *error) {
    twi_draft draft = twi_draft_like(call, twi_input_spec(call, 0));
    TWI_TRY(reduce_shape(call, &draft.shape, error));
    draft.layout = TW_LAYOUT_TILE;
    twi_spread_shards(&draft);
    return twi_add_output(call, &draft, error);
}

static tw_status specify_argmax(twi_call *call, tw_error *error) {
    twi_draft draft = twi_draft_like(call, twi_input_spec(call, 0));
    TWI_TRY(reduce_shape(call, &draft.shape, error));
    draft.dtype = (tw_dtype)twi_unsigned(call, "dtype", TW_UINT32);
    draft.layout = TW_LAYOUT_ROW_MAJOR;
    twi_default_to_interleaved(call, &draft, draft.memory.buffer);
    return twi_add_output(call, &draft, error);
}

/* The values, then their indices. */
static tw_status specify_topk(twi_call *call, tw_error *error) {
    twi_draft draft = twi_draft_like(call, twi_input_spec(call, 0));
    uint32_t dim;
    TWI_TRY(twi_resolve_dim(twi_integer(call, "dim", -1), &draft.shape, &dim, error));
    const uint64_t size = draft.shape.dims[dim];
    const uint64_t k = twi_unsigned(call, "k", 0);
    if (k > size) {
        return twi_invalid(error, "k is %" PRIu64 ", but dim %" PRIu32 " has size %" PRIu64, k, dim,
                           size);
    }
    draft.shape.dims[dim] = k;
    draft.layout = TW_LAYOUT_TILE;
    twi_default_to_interleaved(call, &draft, draft.memory.buffer);
    TWI_TRY(twi_add_output(call, &draft, error));
    draft.dtype = size <= UINT16_MAX + 1 ? TW_UINT16 : TW_UINT32;
    return twi_add_output(call, &draft, error);
}

#define REDUCTION                                                                                  \
    {                                                                                              \
        .least_inputs = 1, .most_inputs = 1,                                                       \
        .parameters = {{"dim", TWI_SIGNED, TWI_LIST}, {"keepdim", TWI_FLAG, TWI_OPTIONAL}},        \
        .specify = specify_reduction                                                               \
    }

const twi_operation twi_op_sum = REDUCTION;
const twi_operation twi_op_mean = REDUCTION;
const twi_operation twi_op_max = REDUCTION;
const twi_operation twi_op_min = REDUCTION;

const twi_operation twi_op_argmax = {
    .least_inputs = 1,
    .most_inputs = 1,
    .parameters = {{"dim", TWI_SIGNED, TWI_OPTIONAL}, {"keepdim", TWI_FLAG, TWI_OPTIONAL}},
    .specify = specify_argmax,
};

const twi_operation twi_op_topk = {
    .least_inputs = 1,
    .most_inputs = 1,
    .parameters = {{"k", TWI_UNSIGNED, TWI_REQUIRED}, {"dim", TWI_SIGNED, TWI_OPTIONAL}},
    .specify = specify_topk,
};
