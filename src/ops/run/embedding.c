/* Rows of a table, picked by indices. */
#include "base/dtype.h"
#include "base/memory.h"
#include "ops/moving.h"
#include "ops/outputs.h"

#include <string.h>

enum { INDICES, TABLE };

static tw_status specify(twi_call *call, tw_error *error) {
    const tw_shape *indices = twi_input_shape(call, INDICES);
    const tw_shape *table = twi_input_shape(call, TABLE);
    if (indices->rank == 0 || twi_shape_product(indices, 1, indices->rank - 1) != 1) {
        return twi_invalid(error, "the indices must be [S], [B, S] or [B, 1, 1, S], not %s",
                           twi_shape_label(indices).text);
    }
    if (table->rank < 2 || twi_shape_product(table, 0, table->rank - 2) != 1) {
        return twi_invalid(error, "the table must be [V, D] or [1, 1, V, D], not %s",
                           twi_shape_label(table).text);
    }
    const uint64_t length = twi_dim_from_end(indices, 1);
    const uint64_t width = twi_dim_from_end(table, 1);
    twi_draft draft = twi_draft_like(call, twi_input_spec(call, TABLE));
    draft.shape = indices->rank == 1 ? (tw_shape){2, {length, width}}
                                     : (tw_shape){3, {indices->dims[0], length, width}};
    /* TT-NN casts only tiles. Here rows are cast too, to any dtype that rows can have. */
    if (draft.layout == TW_LAYOUT_ROW_MAJOR && twi_is_block_float(draft.dtype)) {
        const tw_dtype own = draft.source->layout.dtype;
        draft.dtype = twi_is_block_float(own) ? TW_BFLOAT16 : own;
    }
    twi_default_to_interleaved(call, &draft, twi_input_spec(call, INDICES)->memory.buffer);
    return twi_add_output(call, &draft, error);
}

static tw_status run(const twi_call *call, tw_error *error) {
    const uint64_t vocabulary = twi_dim_from_end(twi_input_shape(call, TABLE), 2);
    uint32_t *indices = NULL;
    TWI_TRY(twi_read_indices(call, &call->op.inputs[INDICES], "the indices", 0, vocabulary,
                             &indices, error));
    /* A gather runs along one dim, so the output is seen as a matrix with its rows in place. */
    tw_spec matrix;
    memcpy(&matrix, call->outputs.specs[0], sizeof matrix);
    const tw_size2d size = matrix.geometry.logical_2d_shape;
    matrix.geometry.shape = matrix.geometry.whole_shape = (tw_shape){2, {size.height, size.width}};
    const twi_box box = {
        .axis_count = 2,
        .axes = {{0, size.height, (int64_t)size.width, indices}, {1, size.width, 1, NULL}}};
    twi_job job = twi_job_for(call, &box, 1);
    job.spec = &matrix;
    const tw_status status = twi_run_job(call, job, &call->op.inputs[TABLE], 1, error);
    twi_free(twi_allocator(call->context), indices);
    return status;
}

const twi_operation twi_op_embedding = {
    .least_inputs = 2,
    .most_inputs = 2,
    .parameters = {{"layout", TWI_LAYOUT, TWI_OPTIONAL}},
    .specify = specify,
    .run = run,
};
