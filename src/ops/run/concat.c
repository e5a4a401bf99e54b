/* Tensors joined along a dim. With groups, each is cut into that many parts, which take turns. */
#include "base/memory.h"
#include "ops/arguments.h"
#include "ops/moving.h"
#include "ops/outputs.h"

static tw_status check_input(const twi_call *call, size_t index, uint32_t dim, tw_error *error) {
    const tw_spec *first = twi_input_spec(call, 0);
    const tw_spec *input = twi_input_spec(call, index);
    tw_shape shape = input->geometry.shape;
    const uint64_t size = shape.dims[dim];
    shape.dims[dim] = first->geometry.shape.dims[dim];
    if (!twi_shape_equal(&shape, &first->geometry.shape)) {
        return twi_invalid(error,
                           "the inputs may differ only in dim %" PRIu32
                           ", but input 0 is %s and input %zu is %s",
                           dim, twi_shape_label(&first->geometry.shape).text, index,
                           twi_shape_label(&input->geometry.shape).text);
    }
    if (input->layout.dtype != first->layout.dtype) {
        return twi_invalid(
            error, "the inputs need one dtype, but input 0 is %s and input %zu is %s",
            tw_dtype_name(first->layout.dtype), index, tw_dtype_name(input->layout.dtype));
    }
    const uint64_t groups = twi_unsigned(call, "groups", 1);
    if (size % groups) {
        return twi_invalid(error,
                           "input %zu has size %" PRIu64 " in dim %" PRIu32
                           ", which does not divide into %" PRIu64 " groups",
                           index, size, dim, groups);
    }
    return TW_OK;
}

static tw_status joined_dim(const twi_call *call, uint32_t *dim, tw_error *error) {
    return twi_resolve_dim(twi_integer(call, "dim", 0), twi_input_shape(call, 0), dim, error);
}

static uint64_t part_count(const twi_call *call) {
    return twi_unsigned(call, "groups", 1) * call->op.input_count;
}

/* TT-NN untilizes the inputs if padding would lie between them. */
static bool is_joined_in_rows(const tw_spec *input, uint32_t dim) {
    const tw_geometry *geometry = &input->geometry;
    return geometry->shape.rank == 1 ||
           geometry->shape.dims[dim] !=
               twi_dim_from_end(&geometry->padded_shape, geometry->shape.rank - dim);
}

static tw_status specify(twi_call *call, tw_error *error) {
    uint32_t dim;
    TWI_TRY(joined_dim(call, &dim, error));
    if (part_count(call) > TWI_MAX_OP_BOXES) {
        return twi_fail(error, TW_ERROR_UNSUPPORTED,
                        "the inputs and their groups make %" PRIu64 " parts; the limit is %d",
                        part_count(call), TWI_MAX_OP_BOXES);
    }
    twi_draft draft = twi_draft_like(call, twi_input_spec(call, 0));
    for (size_t i = 0; i < call->op.input_count; i++) {
        TWI_TRY(check_input(call, i, dim, error));
        if (call->op.input_count > 1 && is_joined_in_rows(twi_input_spec(call, i), dim)) {
            twi_widen_block_floats(call, &draft);
        }
        draft.shape.dims[dim] += i > 0 ? twi_input_shape(call, i)->dims[dim] : 0;
    }
    twi_default_to_interleaved(call, &draft, TW_BUFFER_DRAM);
    return twi_add_output(call, &draft, error);
}

static tw_status run(const twi_call *call, tw_error *error) {
    uint32_t dim;
    TWI_TRY(joined_dim(call, &dim, error));
    const tw_allocator *allocator = twi_allocator(call->context);
    const size_t inputs = call->op.input_count;
    const size_t parts = part_count(call);
    twi_box *boxes = twi_alloc(allocator, parts, sizeof *boxes);
    if (!boxes) {
        return twi_out_of_memory(error);
    }
    uint64_t position = 0;
    for (size_t part = 0; part < parts; part++) {
        twi_box *box = &boxes[part];
        *box = twi_whole_box((uint32_t)(part % inputs), twi_input_shape(call, part % inputs));
        twi_axis *axis = &box->axes[dim];
        axis->size /= parts / inputs;
        box->offset = (int64_t)(part / inputs * axis->size) * axis->stride;
        box->origin[dim] = position;
        position += axis->size;
    }
    const tw_status status =
        twi_run_job(call, twi_job_for(call, boxes, parts), call->op.inputs, inputs, error);
    twi_free(allocator, boxes);
    return status;
}

const twi_operation twi_op_concat = {
    .least_inputs = 1,
    .most_inputs = TWI_MAX_OP_BOXES,
    .parameters = {{"dim", TWI_SIGNED, TWI_OPTIONAL}, {"groups", TWI_POSITIVE, TWI_OPTIONAL}},
    .specify = specify,
    .run = run,
};
