/* The same values in another place. On the host, only the padding can change. */
#include "ops/moving.h"
#include "ops/outputs.h"

static tw_status specify(twi_call *call, tw_error *error) {
    const tw_spec *input = twi_input_spec(call, 0);
    twi_draft draft = twi_draft_like(call, input);
    draft.may_be_view = true;
    /* As in TT-NN, new shards decide the padding by themselves. */
    if (!twi_is_sharded_2d(&draft.memory) || twi_memory_equal(&draft.memory, &input->memory)) {
        draft.padded = twi_padded_shape(input);
    }
    return twi_add_output(call, &draft, error);
}

static tw_status specify_reshard(twi_call *call, tw_error *error) {
    const tw_spec *input = twi_input_spec(call, 0);
    if (input->memory.layout == TW_INTERLEAVED ||
        twi_draft_like(call, input).memory.layout == TW_INTERLEAVED) {
        return twi_invalid(error, "the input and the output must both be sharded; to_memory_config "
                                  "takes interleaved ones too");
    }
    return specify(call, error);
}

const twi_operation twi_op_to_memory_config = {
    .least_inputs = 1,
    .most_inputs = 1,
    .parameters = {{"memory_config", TWI_MEMORY, TWI_REQUIRED}},
    .keeps_shape = true,
    .packing = TWI_PACKS_VIA_7_BITS,
    .specify = specify,
    .run = twi_run_copy,
};

const twi_operation twi_op_reshard = {
    .least_inputs = 1,
    .most_inputs = 1,
    .parameters = {{"memory_config", TWI_MEMORY, TWI_REQUIRED}},
    .keeps_shape = true,
    .packing = TWI_PACKS_VIA_7_BITS,
    .specify = specify_reshard,
    .run = twi_run_copy,
};
