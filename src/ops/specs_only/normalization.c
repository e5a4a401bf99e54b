/* Operations whose output has the shape of their input. */
#include "ops/arguments.h"
#include "ops/outputs.h"

static tw_status specify_softmax(twi_call *call, tw_error *error) {
    twi_draft draft = twi_draft_like(call, twi_input_spec(call, 0));
    uint32_t dim;
    TWI_TRY(twi_resolve_dim(twi_integer(call, "dim", -1), &draft.shape, &dim, error));
    draft.layout = TW_LAYOUT_TILE;
    return twi_add_output(call, &draft, error);
}

static tw_status specify_layer_norm(twi_call *call, tw_error *error) {
    twi_draft draft = twi_draft_like(call, twi_input_spec(call, 0));
    draft.layout = TW_LAYOUT_TILE;
    if (draft.memory.layout != TW_INTERLEAVED) {
        draft.padded = twi_padded_shape(draft.source);
    }
    return twi_add_output(call, &draft, error);
}

const twi_operation twi_op_softmax = {
    .least_inputs = 1,
    .most_inputs = 1,
    .parameters = {{"dim", TWI_SIGNED, TWI_OPTIONAL}},
    .specify = specify_softmax,
};

const twi_operation twi_op_layer_norm = {
    .least_inputs = 1,
    .most_inputs = 1,
    .specify = specify_layer_norm,
};
