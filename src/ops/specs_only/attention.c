/* Attention. Keys and values are [B, heads, S, D], and several query heads may share a key head. */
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

/* One token for each user: the queries are [1, users, heads, D]. With a page table, which is a
 * fourth input, the keys and values are blocks that any user may have. */
static tw_status specify_decode(twi_call *call, tw_error *error) {
    enum { QUERIES, KEYS, VALUES, PAGE_TABLE };
    for (size_t i = QUERIES; i <= VALUES; i++) {
        TWI_TRY(twi_check_rank(twi_input_shape(call, i), 4, "each of q, k and v", error));
    }
    twi_draft draft = twi_draft_like(call, twi_input_spec(call, QUERIES));
    const tw_shape *k = twi_input_shape(call, KEYS);
    if (k->dims[WIDTH] != draft.shape.dims[WIDTH] ||
        !twi_shape_equal(k, twi_input_shape(call, VALUES))) {
        return twi_invalid(
            error, "the keys %s need the D of the queries %s, and the shape of the values %s",
            twi_shape_label(k).text, twi_shape_label(&draft.shape).text,
            twi_shape_label(twi_input_shape(call, VALUES)).text);
    }
    const bool is_paged = call->op.input_count > PAGE_TABLE;
    if (!is_paged && k->dims[BATCH] != draft.shape.dims[1] && k->dims[BATCH] != 1) {
        return twi_invalid(error,
                           "the queries %s are for %" PRIu64 " users, but the keys %s for %" PRIu64,
                           twi_shape_label(&draft.shape).text, draft.shape.dims[1],
                           twi_shape_label(k).text, k->dims[BATCH]);
    }
    twi_default_to_interleaved(call, &draft, TW_BUFFER_DRAM);
    return twi_add_output(call, &draft, error);
}

/* The other inputs are the cosines, the sines and the matrix that swaps each pair. */
static tw_status specify_rotation(twi_call *call, tw_error *error) {
    const twi_draft draft = twi_draft_like(call, twi_input_spec(call, 0));
    const tw_shape *cosines = twi_input_shape(call, 1);
    if (twi_dim_from_end(cosines, 1) != twi_dim_from_end(&draft.shape, 1) ||
        !twi_shape_equal(cosines, twi_input_shape(call, 2))) {
        return twi_invalid(
            error,
            "the cosines %s need the last dim of the input %s, and the shape of the sines %s",
            twi_shape_label(cosines).text, twi_shape_label(&draft.shape).text,
            twi_shape_label(twi_input_shape(call, 2)).text);
    }
    return twi_add_output(call, &draft, error);
}

const twi_operation twi_op_scaled_dot_product_attention = {
    .least_inputs = 3,
    .most_inputs = 3,
    .specify = specify,
};

const twi_operation twi_op_scaled_dot_product_attention_decode = {
    .least_inputs = 3,
    .most_inputs = 3,
    .specify = specify_decode,
};

const twi_operation twi_op_paged_scaled_dot_product_attention_decode = {
    .least_inputs = 4,
    .most_inputs = 4,
    .specify = specify_decode,
};

const twi_operation twi_op_rotary_embedding_llama = {
    .least_inputs = 4,
    .most_inputs = 4,
    .specify = specify_rotation,
};
