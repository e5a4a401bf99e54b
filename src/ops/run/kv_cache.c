/* Writing keys or values into a cache of shape [users, heads, positions, D]. */
#include "ops/arguments.h"
#include "ops/moving.h"
#include "ops/outputs.h"

enum { CACHE, INPUT };

static tw_status check_shapes(const twi_call *call, tw_error *error) {
    const tw_shape *cache = twi_input_shape(call, CACHE);
    const tw_shape *input = twi_input_shape(call, INPUT);
    TWI_TRY(twi_check_rank(cache, 4, "the cache [users, heads, positions, D]", error));
    if (input->rank != 4 || input->dims[0] != 1 || input->dims[1] != cache->dims[1] ||
        input->dims[3] != cache->dims[3]) {
        return twi_invalid(
            error, "for the cache %s the input must be [1, %" PRIu64 ", rows, %" PRIu64 "], not %s",
            twi_shape_label(cache).text, cache->dims[1], cache->dims[3],
            twi_shape_label(input).text);
    }
    return TW_OK;
}

/* `count` things from `first` on must lie within a dim of that input. */
static tw_status check_span(const twi_call *call, size_t input, uint32_t dim, const char *things,
                            uint64_t first, uint64_t count, tw_error *error) {
    const tw_shape *shape = twi_input_shape(call, input);
    if (first + count > shape->dims[dim]) {
        return twi_invalid(error,
                           "it needs %" PRIu64 " of the %s from index %" PRIu64
                           " on, but the %s %s has %" PRIu64,
                           count, things, first, input == CACHE ? "cache" : "input",
                           twi_shape_label(shape).text, shape->dims[dim]);
    }
    return TW_OK;
}

static tw_status specify_fill(twi_call *call, tw_error *error) {
    TWI_TRY(check_shapes(call, error));
    TWI_TRY(check_span(call, CACHE, 0, "users", twi_unsigned(call, "batch_idx", 0), 1, error));
    TWI_TRY(check_span(call, CACHE, 2, "positions", twi_unsigned(call, "update_idx", 0),
                       twi_input_shape(call, INPUT)->dims[2], error));
    return twi_add_in_place_output(call, error);
}

/* One user gets a run of positions. */
static tw_status run_fill(const twi_call *call, tw_error *error) {
    twi_box box = twi_whole_box(0, twi_input_shape(call, INPUT));
    box.origin[0] = twi_unsigned(call, "batch_idx", 0);
    box.origin[2] = twi_unsigned(call, "update_idx", 0);
    return twi_run_box(call, &box, &call->op.inputs[INPUT], error);
}

static tw_status specify_update(twi_call *call, tw_error *error) {
    TWI_TRY(check_shapes(call, error));
    TWI_TRY(check_span(call, CACHE, 2, "positions", twi_unsigned(call, "update_idx", 0), 1, error));
    TWI_TRY(check_span(call, INPUT, 2, "rows", twi_unsigned(call, "batch_offset", 0),
                       twi_input_shape(call, CACHE)->dims[0], error));
    return twi_add_in_place_output(call, error);
}

/* Every user gets one position, from its own row of the input. */
static tw_status run_update(const twi_call *call, tw_error *error) {
    twi_box box = twi_whole_box(0, twi_input_shape(call, INPUT));
    const int64_t row = box.axes[2].stride;
    box.offset = twi_integer(call, "batch_offset", 0) * row;
    box.axes[0] = (twi_axis){0, twi_input_shape(call, CACHE)->dims[0], row, NULL};
    box.axes[2].size = 1;
    box.origin[2] = twi_unsigned(call, "update_idx", 0);
    return twi_run_box(call, &box, &call->op.inputs[INPUT], error);
}

const twi_operation twi_op_fill_cache = {
    .least_inputs = 2,
    .most_inputs = 2,
    .parameters = {{"batch_idx", TWI_UNSIGNED, TWI_REQUIRED},
                   {"update_idx", TWI_UNSIGNED, TWI_OPTIONAL}},
    .in_place = true,
    .specify = specify_fill,
    .run = run_fill,
};

const twi_operation twi_op_update_cache = {
    .least_inputs = 2,
    .most_inputs = 2,
    .parameters = {{"update_idx", TWI_UNSIGNED, TWI_REQUIRED},
                   {"batch_offset", TWI_UNSIGNED, TWI_OPTIONAL}},
    .in_place = true,
    .specify = specify_update,
    .run = run_update,
};
