/* The same values in another place. On the host, only the padding can change. */
#include "ops/moving.h"
#include "ops/outputs.h"

static tw_status specify(twi_call *call, tw_error *error) {
    const tw_spec *input = twi_input_spec(call, 0);
    twi_draft draft = twi_draft_like(call, input);
    draft.may_be_view = true;
    /* TT-NN keeps extra padding only when it gathers tiles from shards, or has nothing to do. */
    const bool gathers_tiles = twi_is_tiled(input) && input->memory.layout != TW_INTERLEAVED &&
                               draft.memory.layout == TW_INTERLEAVED;
    const bool stays = twi_memory_equal(&draft.memory, &input->memory);
    if (gathers_tiles || stays) {
        draft.padded = twi_padded_shape(input);
    }
    return (stays ? twi_add_output_or_source : twi_add_output)(call, &draft, error);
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
