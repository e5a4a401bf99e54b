/* Rows into tiles. */
#include "ops/arguments.h"
#include "ops/moving.h"
#include "ops/outputs.h"
#include "ops/sharding/call.h"

static tw_status draft_tiles(const twi_call *call, twi_draft *draft, tw_error *error) {
    const tw_spec *input = twi_input_spec(call, 0);
    if (twi_is_tiled(input)) {
        return twi_invalid(error, "the input is already in tiles; to_layout takes either layout");
    }
    *draft = twi_draft_like(call, input);
    draft->layout = TW_LAYOUT_TILE;
    return TW_OK;
}

static tw_status specify_tilize(twi_call *call, tw_error *error) {
    twi_draft draft;
    TWI_TRY(draft_tiles(call, &draft, error));

    return twi_add_output(call, &draft, error);
}

static tw_status check_padded_shape(const twi_draft *draft, tw_error *error) {
    const tw_shape *padded = &draft->padded;
    const tw_tile tile = draft->tile;
    bool covers = padded->rank == twi_max(draft->shape.rank, 2);
    for (uint32_t i = 1; covers && i <= padded->rank; i++) {
        covers = twi_dim_from_end(padded, i) >= twi_dim_from_end(&draft->shape, i);
    }
    if (!covers) {
        return twi_invalid(error,
                           "output_tensor_shape %s must have the rank of the input %s (2 if that "
                           "is less), and be at least as large in every dim",
                           twi_shape_label(padded).text, twi_shape_label(&draft->shape).text);
    }
    if (twi_dim_from_end(padded, 2) % tile.height || twi_dim_from_end(padded, 1) % tile.width) {
        return twi_invalid(error,
                           "output_tensor_shape %s must be whole %" PRIu32 "x%" PRIu32 " tiles",
                           twi_shape_label(padded).text, tile.height, tile.width);
    }
    return TW_OK;
}

static tw_status specify_with_padding(twi_call *call, tw_error *error) {
    twi_draft draft;
    TWI_TRY(draft_tiles(call, &draft, error));
    TWI_TRY(twi_shape_of(call, "output_tensor_shape", &draft.padded, error));
    TWI_TRY(check_padded_shape(&draft, error));
    draft.must_pad = true;

    return twi_add_output(call, &draft, error);
}

static twi_memory choose_memory(const twi_call *call, const twi_sketch *output,
                                const twi_memory *asked) {
    (void)output;
    tw_shape padded;
    (void)twi_shape_of(call, "output_tensor_shape", &padded, NULL);
    const twi_sketch input = twi_input_sketch(call, 0);
    return (padded.rank ? twi_tilized_to(input, &padded, asked) : twi_tilized(input, asked)).memory;
}

const twi_operation twi_op_tilize = {
    .least_inputs = 1,
    .most_inputs = 1,
    .parameters = {{"tile", TWI_POSITIVE, TWI_LIST}, {"transpose_tile", TWI_FLAG, TWI_OPTIONAL}},
    .keeps_shape = true,
    .packing = TWI_PACKS_AS_TILIZE,
    .specify = specify_tilize,
    .choose_memory = choose_memory,
    .run = twi_run_copy,
};

const twi_operation twi_op_tilize_with_val_padding = {
    .least_inputs = 1,
    .most_inputs = 1,
    .parameters = {{"output_tensor_shape", TWI_UNSIGNED, TWI_LIST | TWI_REQUIRED},
                   {"pad_value", TWI_NUMBER, TWI_REQUIRED},
                   {"tile", TWI_POSITIVE, TWI_LIST},
                   {"transpose_tile", TWI_FLAG, TWI_OPTIONAL}},
    .keeps_shape = true,
    .packing = TWI_PACKS_AS_TILIZE,
    .specify = specify_with_padding,
    .choose_memory = choose_memory,
    .run = twi_run_copy,
};
