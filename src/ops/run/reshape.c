/* The same values in the same order, under another shape: reshape, squeeze and unsqueeze. */
#include "ops/arguments.h"
#include "ops/moving.h"
#include "ops/outputs.h"
#include "ops/sharding/call.h"

/* Replaces a -1, which stands for whatever makes the volume right. */
static tw_status infer_dim(tw_shape *shape, uint64_t volume, tw_error *error) {
    uint64_t *unknown = NULL;
    for (uint32_t dim = 0; dim < shape->rank; dim++) {
        const int64_t size = (int64_t)shape->dims[dim];
        if (size < -1 || (size == -1 && unknown)) {
            return twi_invalid(error,
                               "the shape may have one -1 and no other negative size, but its dim "
                               "%" PRIu32 " is %" PRId64,
                               dim, size);
        }
        if (size == -1) {
            unknown = &shape->dims[dim];
            *unknown = 1;
        }
    }
    const uint64_t known = twi_shape_volume(shape);
    if (!unknown) {
        return TW_OK;
    }
    if (known == 0 || volume % known) {
        return twi_invalid(error,
                           "no single size for the -1 gives %" PRIu64
                           " elements, as the other dims have %" PRIu64,
                           volume, known);
    }
    *unknown = volume / known;
    return TW_OK;
}

static tw_status specify(twi_call *call, tw_error *error) {
    twi_draft draft = twi_draft_like(call, twi_input_spec(call, 0));
    const tw_geometry *input = &draft.source->geometry;
    TWI_TRY(twi_shape_of(call, "shape", &draft.shape, error));
    TWI_TRY(infer_dim(&draft.shape, input->logical_volume, error));
    if (twi_shape_volume(&draft.shape) != input->logical_volume) {
        return twi_invalid(error, "the shape %s does not hold the %" PRIu64 " elements of %s",
                           twi_shape_label(&draft.shape).text, input->logical_volume,
                           twi_shape_label(&input->shape).text);
    }
    draft.may_be_view = true;
    return twi_add_output(call, &draft, error);
}

/* Drops the listed dims that have size 1, or all such dims if none are listed. */
static tw_status specify_squeeze(twi_call *call, tw_error *error) {
    twi_draft draft = twi_draft_like(call, twi_input_spec(call, 0));
    const tw_shape *shape = twi_input_shape(call, 0);
    bool listed[TW_MAX_RANK];
    TWI_TRY(twi_mark_dims(call, "dim", shape, listed, error));
    draft.shape.rank = 0;
    for (uint32_t dim = 0; dim < shape->rank; dim++) {
        if (!listed[dim] || shape->dims[dim] != 1) {
            draft.shape.dims[draft.shape.rank++] = shape->dims[dim];
        }
    }
    draft.may_be_view = true;
    return twi_add_output(call, &draft, error);
}

static tw_status specify_unsqueeze(twi_call *call, tw_error *error) {
    twi_draft draft = twi_draft_like(call, twi_input_spec(call, 0));
    const tw_shape *shape = twi_input_shape(call, 0);
    if (shape->rank == TW_MAX_RANK) {
        return twi_fail(error, TW_ERROR_UNSUPPORTED, "the result has rank %d; the limit is %d",
                        TW_MAX_RANK + 1, TW_MAX_RANK);
    }
    const int64_t given = twi_integer(call, "dim", 0);
    const int64_t rank = ++draft.shape.rank;
    if (given < -rank || given >= rank) {
        return twi_invalid(error,
                           "a new dim of %s must be from %" PRId64 " to %" PRId64 ", not %" PRId64,
                           twi_shape_label(shape).text, -rank, rank - 1, given);
    }
    const uint32_t added = twi_dim_of(call, "dim", 0, &draft.shape);
    for (uint32_t dim = added; dim < draft.shape.rank; dim++) {
        draft.shape.dims[dim] = dim == added ? 1 : shape->dims[dim - 1];
    }
    draft.may_be_view = true;
    return twi_add_output(call, &draft, error);
}

static twi_memory choose_memory(const twi_call *call, const twi_sketch *output,
                                const twi_memory *asked) {
    return twi_reshaped(twi_input_sketch(call, 0), &output->shape, asked).memory;
}

/* TT-NN squeezes the padded shape too, so rows that keep their dim keep their padding. */
static twi_memory choose_for_squeeze(const twi_call *call, const twi_sketch *output,
                                     const twi_memory *asked) {
    const twi_sketch input = twi_input_sketch(call, 0);
    bool listed[TW_MAX_RANK];
    (void)twi_mark_dims(call, "dim", &input.shape, listed, NULL);
    const bool drops_last = input.shape.rank > 0 && listed[input.shape.rank - 1] &&
                            twi_dim_from_end(&input.shape, 1) == 1;
    return input.layout == TW_LAYOUT_ROW_MAJOR && !drops_last ? output->memory
                                                              : choose_memory(call, output, asked);
}

static tw_status run(const twi_call *call, tw_error *error) {
    const twi_box box = twi_whole_box(0, twi_output_shape(call));
    return twi_run_box(call, &box, &call->op.inputs[0], error);
}

const twi_operation twi_op_reshape = {
    .least_inputs = 1,
    .most_inputs = 1,
    .parameters = {{"shape", TWI_SIGNED, TWI_LIST | TWI_REQUIRED}},
    .specify = specify,
    .choose_memory = choose_memory,
    .run = run,
};

const twi_operation twi_op_squeeze = {
    .least_inputs = 1,
    .most_inputs = 1,
    .parameters = {{"dim", TWI_SIGNED, TWI_LIST}},
    .specify = specify_squeeze,
    .choose_memory = choose_for_squeeze,
    .run = run,
};

const twi_operation twi_op_unsqueeze = {
    .least_inputs = 1,
    .most_inputs = 1,
    .parameters = {{"dim", TWI_SIGNED, TWI_REQUIRED}},
    .specify = specify_unsqueeze,
    .choose_memory = choose_memory,
    .run = run,
};
