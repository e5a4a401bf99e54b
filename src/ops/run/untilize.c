/* Tiles into rows, and to_layout, which goes either way. */
#include "base/dtype.h"
#include "ops/arguments.h"
#include "ops/moving.h"
#include "ops/outputs.h"
#include "ops/run/slice.h"
#include "ops/sharding/call.h"

static tw_status draft_rows(const twi_call *call, twi_draft *draft, tw_error *error) {
    const tw_spec *input = twi_input_spec(call, 0);
    if (!twi_is_tiled(input)) {
        return twi_invalid(error, "the input is already row-major; to_layout takes either layout");
    }
    *draft = twi_draft_like(call, input);
    draft->layout = TW_LAYOUT_ROW_MAJOR;
    return TW_OK;
}

static tw_status specify_untilize(twi_call *call, tw_error *error) {
    twi_draft draft;
    TWI_TRY(draft_rows(call, &draft, error));
    /* TT-NN keeps the padding of a sharded input, and drops that of an interleaved one. */
    if (draft.source->memory.layout != TW_INTERLEAVED) {
        draft.padded = twi_padded_shape(draft.source);
    }
    return twi_add_output(call, &draft, error);
}

static tw_status specify_with_unpadding(twi_call *call, tw_error *error) {
    twi_draft draft;
    TWI_TRY(draft_rows(call, &draft, error));
    const tw_shape most = twi_sliceable_shape(draft.source);
    TWI_TRY(twi_check_one_for_each_dim(call, "output_tensor_end", &draft.shape, error));
    const twi_list ends = twi_list_of(call, "output_tensor_end");
    for (uint32_t dim = 0; dim < ends.count; dim++) {
        const int64_t size = (int64_t)most.dims[dim];
        if (ends.values[dim] < (size ? 0 : -1) || ends.values[dim] >= size) {
            return twi_invalid(error,
                               "output_tensor_end names the last index to keep, but %" PRId64
                               " is outside dim %" PRIu32 " of %s",
                               ends.values[dim], dim, twi_shape_label(&most).text);
        }
        draft.shape.dims[dim] = (uint64_t)(ends.values[dim] + 1);
    }
    return twi_add_output(call, &draft, error);
}

static tw_status run_with_unpadding(const twi_call *call, tw_error *error) {
    twi_range ranges[TW_MAX_RANK];
    for (uint32_t dim = 0; dim < TW_MAX_RANK; dim++) {
        ranges[dim] = (twi_range){.begin = 0, .step = 1};
    }
    return twi_run_slice(call, ranges, error);
}

static tw_status specify_to_layout(twi_call *call, tw_error *error) {
    const tw_spec *input = twi_input_spec(call, 0);
    twi_draft draft = twi_draft_like(call, input);
    draft.may_be_view = true;
    if (draft.layout == input->layout.layout && !twi_argument(call, "tile")) {
        draft.padded = twi_padded_shape(input);
        return twi_add_output_or_source(call, &draft, error);
    }
    /* Naming a block float's own dtype asks for no change, and so gives bfloat16 rows as usual. */
    if (draft.layout == TW_LAYOUT_ROW_MAJOR && draft.dtype == input->layout.dtype &&
        twi_is_block_float(draft.dtype)) {
        draft.dtype = TW_BFLOAT16;
    }
    return twi_add_output(call, &draft, error);
}

static twi_memory choose_for_untilize(const twi_call *call, const twi_sketch *output,
                                      const twi_memory *asked) {
    (void)output;
    return twi_untilized(twi_input_sketch(call, 0), asked).memory;
}

static twi_memory choose_with_unpadding(const twi_call *call, const twi_sketch *output,
                                        const twi_memory *asked) {
    return twi_untilized_to(twi_input_sketch(call, 0), &output->shape, asked).memory;
}

static twi_memory choose_for_to_layout(const twi_call *call, const twi_sketch *output,
                                       const twi_memory *asked) {
    return twi_in_layout(twi_input_sketch(call, 0), output->layout, asked).memory;
}

const twi_operation twi_op_untilize = {
    .least_inputs = 1,
    .most_inputs = 1,
    .keeps_shape = true,
    .specify = specify_untilize,
    .choose_memory = choose_for_untilize,
    .run = twi_run_copy,
};

const twi_operation twi_op_untilize_with_unpadding = {
    .least_inputs = 1,
    .most_inputs = 1,
    .parameters = {{"output_tensor_end", TWI_SIGNED, TWI_LIST | TWI_REQUIRED}},
    .specify = specify_with_unpadding,
    .choose_memory = choose_with_unpadding,
    .run = run_with_unpadding,
};

const twi_operation twi_op_to_layout = {
    .least_inputs = 1,
    .most_inputs = 1,
    .parameters = {{"layout", TWI_LAYOUT, TWI_REQUIRED},
                   {"tile", TWI_POSITIVE, TWI_LIST},
                   {"transpose_tile", TWI_FLAG, TWI_OPTIONAL}},
    .keeps_shape = true,
    .packing = TWI_PACKS_AS_TILIZE,
    .specify = specify_to_layout,
    .choose_memory = choose_for_to_layout,
    .run = twi_run_copy,
};
