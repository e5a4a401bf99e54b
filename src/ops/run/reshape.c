/* The same values in the same order, under another shape. */
#include "ops/arguments.h"
#include "ops/moving.h"
#include "ops/outputs.h"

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

static tw_status run(const twi_call *call, tw_error *error) {
    const twi_box box = twi_whole_box(0, twi_output_shape(call));
    return twi_run_box(call, &box, &call->op.inputs[0], error);
}

const twi_operation twi_op_reshape = {
    .least_inputs = 1,
    .most_inputs = 1,
    .parameters = {{"shape", TWI_SIGNED, TWI_LIST | TWI_REQUIRED}},
    .specify = specify,
    .run = run,
};
