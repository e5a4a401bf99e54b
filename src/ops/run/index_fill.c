/* A copy in which the listed indices of one dim hold a constant. The runs between those indices are
 * copied, and the engine fills what is left. */
#include "base/memory.h"
#include "base/sort.h"
#include "ops/arguments.h"
#include "ops/moving.h"
#include "ops/outputs.h"

enum { INPUT, INDICES };

static uint64_t index_count(const twi_call *call) {
    return twi_input_spec(call, INDICES)->geometry.logical_volume;
}

static tw_status specify(twi_call *call, tw_error *error) {
    twi_draft draft = twi_draft_like(call, twi_input_spec(call, INPUT));
    if (draft.memory.layout == TW_INTERLEAVED) {
        draft.padded = twi_padded_shape(draft.source);
    }
    uint32_t dim;
    TWI_TRY(twi_resolve_dim(twi_integer(call, "dim", 0), &draft.shape, &dim, error));
    return twi_add_output(call, &draft, error);
}

static int compare_indices(const void *a, const void *b) {
    const uint32_t x = *(const uint32_t *)a;
    const uint32_t y = *(const uint32_t *)b;
    return (x > y) - (x < y);
}

/* Returns how many runs there are. `boxes` may be NULL. */
static size_t list_runs(const twi_call *call, const uint32_t *sorted, twi_box *boxes) {
    const tw_shape *shape = twi_input_shape(call, INPUT);
    const uint32_t dim = twi_dim_of(call, "dim", 0, shape);
    size_t count = 0;
    uint64_t start = 0;
    for (uint64_t i = 0; i <= index_count(call); i++) {
        const uint64_t end = i < index_count(call) ? sorted[i] : shape->dims[dim];
        if (end > start && boxes) {
            twi_box *box = &boxes[count];
            *box = twi_whole_box(0, shape);
            box->offset = (int64_t)start * box->axes[dim].stride;
            box->origin[dim] = start;
            box->axes[dim].size = end - start;
        }
        count += end > start;
        start = end + 1;
    }
    return count;
}

static tw_status copy_runs(const twi_call *call, const uint32_t *sorted, tw_error *error) {
    const size_t count = list_runs(call, sorted, NULL);
    if (count > TWI_MAX_OP_BOXES) {
        return twi_fail(error, TW_ERROR_UNSUPPORTED,
                        "the indices leave %zu separate runs of the input; the limit is %d", count,
                        TWI_MAX_OP_BOXES);
    }
    const tw_allocator *allocator = twi_allocator(call->context);
    twi_box *boxes = twi_alloc(allocator, count, sizeof *boxes);
    if (!boxes) {
        return twi_out_of_memory(error);
    }
    twi_job job = twi_job_for(call, boxes, list_runs(call, sorted, boxes));
    job.fill_value = twi_number(call, "value", 0);
    const tw_status status = twi_run_job(call, job, call->op.inputs, 1, error);
    twi_free(allocator, boxes);
    return status;
}

static tw_status run(const twi_call *call, tw_error *error) {
    const tw_shape *shape = twi_input_shape(call, INPUT);
    uint32_t *indices = NULL;
    TWI_TRY(twi_read_indices(call, &call->op.inputs[INDICES], "the indices", 0,
                             shape->dims[twi_dim_of(call, "dim", 0, shape)], &indices, error));
    twi_sort(indices, index_count(call), sizeof *indices, compare_indices);
    const tw_status status = copy_runs(call, indices, error);
    twi_free(twi_allocator(call->context), indices);
    return status;
}

const twi_operation twi_op_index_fill = {
    .least_inputs = 2,
    .most_inputs = 2,
    .parameters = {{"dim", TWI_SIGNED, TWI_REQUIRED}, {"value", TWI_NUMBER, TWI_REQUIRED}},
    .specify = specify,
    .run = run,
};
