/* Queries, keys and values of shape [B, heads, S, D]. Several query heads may share a key head. */
#include "ops/arguments.h"
#include "ops/outputs.h"

enum { BATCH, HEADS, POSITIONS, WIDTH };

static tw_status specify(twi_call *call, tw_error *error) {
    for (size_t i = 0; i < call->op.input_count; i++) {
        TWI_TRY(twi_check_rank(twi_input_shape(call, i), 4, "each input [B, heads, S, D]", error));
    }
    const tw_shape *q = twi_input_shape(call, 0);
    const tw_shape *k = twi_input_shape(call, 1);
    const tw_shape *v = twi_input_shape(call, 2);
    if (k->dims[BATCH] != q->dims[BATCH] || k->dims[WIDTH] != q->dims[WIDTH] ||
        k->dims[HEADS] == 0 || q->dims[HEADS] % k->dims[HEADS]) {
        return twi_invalid(error,
                           "the keys %s need the B and D of the queries %s, and a number of heads "
                           "that divides theirs",
                           twi_shape_label(k).text, twi_shape_label(q).text);
    }
    for (uint32_t dim = BATCH; dim <= POSITIONS; dim++) {
        if (v->dims[dim] != k->dims[dim]) {
            return twi_invalid(error, "the values %s need the B, heads and S of the keys %s",
                               twi_shape_label(v).text, twi_shape_label(k).text);
        }
    }
    twi_draft draft = twi_draft_like(call, twi_input_spec(call, 0));
    draft.shape.dims[WIDTH] = v->dims[WIDTH];
    draft.layout = TW_LAYOUT_TILE;
    twi_default_to_interleaved(call, &draft, TW_BUFFER_DRAM);
    return twi_add_output(call, &draft, error);
}

const twi_operation twi_op_scaled_dot_product_attention = {
    .least_inputs = 3,
    .most_inputs = 3,
    .specify = specify,
};
