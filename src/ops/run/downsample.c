/* Every few pixels of N images, each pixel a row of [1, 1, N * H * W, C]. Nothing is averaged. */
#include "ops/arguments.h"
#include "ops/moving.h"
#include "ops/outputs.h"

enum { BATCH, HEIGHT, WIDTH, STRIDE_HEIGHT, STRIDE_WIDTH, PARAMETER_COUNT };

static tw_size2d output_image(const uint64_t *given) {
    return (tw_size2d){twi_div_up(given[HEIGHT], given[STRIDE_HEIGHT]),
                       twi_div_up(given[WIDTH], given[STRIDE_WIDTH])};
}

static tw_status specify(twi_call *call, tw_error *error) {
    twi_draft draft = twi_draft_like(call, twi_input_spec(call, 0));
    tw_shape given;
    TWI_TRY(twi_shape_of(call, "downsample_params", &given, error));
    if (given.rank != PARAMETER_COUNT) {
        return twi_invalid(error, "downsample_params must be [N, H, W, stride_h, stride_w], not %s",
                           twi_shape_label(&given).text);
    }
    const uint64_t pixels = twi_shape_product(&given, BATCH, STRIDE_HEIGHT);
    const uint64_t *dims = draft.shape.dims;
    if (draft.shape.rank != 4 || dims[0] != 1 || dims[1] != 1 || dims[2] < pixels) {
        return twi_invalid(error,
                           "the input must be [1, 1, rows, C] with a row for each of the %" PRIu64
                           " pixels, but is %s",
                           pixels, twi_shape_label(&draft.shape).text);
    }
    const tw_size2d image = output_image(given.dims);
    draft.shape.dims[2] = given.dims[BATCH] * image.height * image.width;
    twi_spread_shards(&draft);
    return twi_add_output(call, &draft, error);
}

static tw_status run(const twi_call *call, tw_error *error) {
    tw_shape parameters;
    TWI_TRY(twi_shape_of(call, "downsample_params", &parameters, error));
    const uint64_t *given = parameters.dims;
    const tw_size2d image = output_image(given);
    const uint64_t channels = twi_input_shape(call, 0)->dims[3];
    const uint64_t line = given[WIDTH] * channels;
    const uint64_t lines_apart = twi_min(given[STRIDE_HEIGHT], given[HEIGHT]);
    const uint64_t pixels_apart = twi_min(given[STRIDE_WIDTH], given[WIDTH]);
    const twi_box box = {.axis_count = 4,
                         .axes = {{2, given[BATCH], (int64_t)(given[HEIGHT] * line), NULL},
                                  {2, image.height, (int64_t)(lines_apart * line), NULL},
                                  {2, image.width, (int64_t)(pixels_apart * channels), NULL},
                                  {3, channels, 1, NULL}}};
    return twi_run_box(call, &box, &call->op.inputs[0], error);
}

const twi_operation twi_op_downsample = {
    .least_inputs = 1,
    .most_inputs = 1,
    .parameters = {{"downsample_params", TWI_POSITIVE, TWI_LIST | TWI_REQUIRED}},
    .specify = specify,
    .run = run,
};
