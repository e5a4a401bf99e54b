/* Every step-th index from a start up to an end, in each dim. */
#include "ops/run/slice.h"
#include "ops/arguments.h"
#include "ops/moving.h"
#include "ops/outputs.h"
#include "ops/sharding/call.h"

tw_shape twi_sliceable_shape(const tw_spec *spec) {
    tw_shape shape = spec->geometry.shape;
    const tw_shape padded = twi_padded_shape(spec);
    for (uint32_t i = 1; padded.rank > 0 && i <= twi_min(shape.rank, 2); i++) {
        shape.dims[shape.rank - i] = twi_dim_from_end(&padded, i);
    }
    return shape;
}

static tw_status run_from(const twi_call *call, const tw_spec *spec, const twi_range *ranges,
                          tw_error *error) {
    const tw_shape *shape = twi_output_shape(call);
    twi_box box = twi_whole_box(0, &spec->geometry.shape);
    for (uint32_t dim = 0; dim < shape->rank; dim++) {
        twi_axis *axis = &box.axes[dim];
        box.offset += (int64_t)ranges[dim].begin * axis->stride;
        axis->size = shape->dims[dim];
        axis->stride *= axis->size > 1 ? (int64_t)ranges[dim].step : 1;
    }
    return twi_run_box(call, &box, &(tw_tensor){.spec = spec, .data = call->op.inputs[0].data},
                       error);
}

tw_status twi_run_slice(const twi_call *call, const twi_range *ranges, tw_error *error) {
    const tw_spec *input = twi_input_spec(call, 0);
    const tw_shape *shape = twi_output_shape(call);
    bool reaches_padding = false;
    for (uint32_t dim = 0; dim < shape->rank; dim++) {
        const uint64_t last = ranges[dim].begin + (shape->dims[dim] - 1) * ranges[dim].step;
        reaches_padding |= last >= input->geometry.shape.dims[dim];
    }
    if (!reaches_padding) {
        return run_from(call, input, ranges, error);
    }
    const tw_shape padded_shape = twi_sliceable_shape(input);
    const tw_tensor_layout layout = {.size = sizeof layout,
                                     .dtype = input->layout.dtype,
                                     .layout = input->layout.layout,
                                     .tile = input->layout.tile};
    tw_spec *padded = NULL;
    TWI_TRY(tw_spec_create(call->context, &padded_shape, &layout, &padded, error));
    const tw_status status = run_from(call, padded, ranges, error);
    tw_spec_free(padded);
    return status;
}

tw_status twi_add_slice(twi_call *call, twi_draft draft, const twi_range *ranges, tw_error *error) {
    if (!twi_shape_equal(&draft.shape, &draft.source->geometry.shape) &&
        twi_is_sliced_in_rows(&draft.shape, ranges)) {
        twi_widen_block_floats(call, &draft);
    }
    return twi_add_output(call, &draft, error);
}

static int64_t index_at(const twi_call *call, const char *name, uint32_t dim) {
    const int64_t index = twi_list_of(call, name).values[dim];
    return index < 0 ? index + (int64_t)twi_input_shape(call, 0)->dims[dim] : index;
}

static void read_ranges(const twi_call *call, twi_range ranges[TW_MAX_RANK]) {
    const twi_list steps = twi_list_of(call, "slice_step");
    for (uint32_t dim = 0; dim < twi_input_shape(call, 0)->rank; dim++) {
        ranges[dim] = (twi_range){(uint64_t)index_at(call, "slice_start", dim),
                                  steps.count ? (uint64_t)steps.values[dim] : 1};
    }
}

static tw_status specify(twi_call *call, tw_error *error) {
    twi_draft draft = twi_draft_like(call, twi_input_spec(call, 0));
    const tw_shape most = twi_sliceable_shape(draft.source);
    TWI_TRY(twi_check_one_for_each_dim(call, "slice_start", &draft.shape, error));
    TWI_TRY(twi_check_one_for_each_dim(call, "slice_end", &draft.shape, error));
    TWI_TRY(twi_check_one_for_each_dim(call, "slice_step", &draft.shape, error));
    twi_range ranges[TW_MAX_RANK] = {{0}};
    read_ranges(call, ranges);
    for (uint32_t dim = 0; dim < most.rank; dim++) {
        const int64_t start = index_at(call, "slice_start", dim);
        const int64_t end = index_at(call, "slice_end", dim);
        if (start < 0 || start > end || end > (int64_t)most.dims[dim]) {
            return twi_invalid(error,
                               "dim %" PRIu32 " needs 0 <= start <= end <= %" PRIu64
                               ", but the slice is from %" PRId64 " to %" PRId64,
                               dim, most.dims[dim], start, end);
        }
        draft.shape.dims[dim] = twi_div_up((uint64_t)(end - start), ranges[dim].step);
    }
    return twi_add_slice(call, draft, ranges, error);
}

static twi_memory choose_memory(const twi_call *call, const twi_sketch *output,
                                const twi_memory *asked) {
    twi_range ranges[TW_MAX_RANK] = {{0}};
    read_ranges(call, ranges);
    return twi_sliced(twi_input_sketch(call, 0), ranges, &output->shape, asked).memory;
}

static tw_status run(const twi_call *call, tw_error *error) {
    twi_range ranges[TW_MAX_RANK] = {{0}};
    read_ranges(call, ranges);
    return twi_run_slice(call, ranges, error);
}

const twi_operation twi_op_slice = {
    .least_inputs = 1,
    .most_inputs = 1,
    .parameters = {{"slice_start", TWI_SIGNED, TWI_LIST | TWI_REQUIRED},
                   {"slice_end", TWI_SIGNED, TWI_LIST | TWI_REQUIRED},
                   {"slice_step", TWI_POSITIVE, TWI_LIST}},
    .specify = specify,
    .choose_memory = choose_memory,
    .run = run,
};
