/* Pooling and convolution over N images, each pixel a row. The output is [1, 1, pixels, C]. */
#include "ops/arguments.h"
#include "ops/outputs.h"
#include "spec/sharding.h"

/* One direction of the image. */
typedef struct window {
    uint64_t size, kernel, stride, dilation, before, after;
} window;

/* Padding is one number, [height, width] or [top, bottom, left, right]. */
static tw_status read_padding(const twi_call *call, window *down, window *across, tw_error *error) {
    const twi_list sides = twi_list_of(call, "padding");
    if (sides.count == 4) {
        down->before = (uint64_t)sides.values[0];
        down->after = (uint64_t)sides.values[1];
        across->before = (uint64_t)sides.values[2];
        across->after = (uint64_t)sides.values[3];
        return TW_OK;
    }
    tw_size2d both = {0, 0};
    TWI_TRY(twi_pair_of(call, "padding", &both, error));
    down->before = down->after = both.height;
    across->before = across->after = both.width;
    return TW_OK;
}

static tw_status count_steps(const twi_call *call, window side, uint64_t *steps, tw_error *error) {
    const uint64_t reach = side.dilation * (side.kernel - 1) + 1;
    const uint64_t padded = side.before + side.size + side.after;
    if (reach > padded) {
        return twi_invalid(error,
                           "the kernel reaches over %" PRIu64
                           " pixels, but that side of the padded image has %" PRIu64,
                           reach, padded);
    }
    *steps = (padded - reach) / side.stride + 1;
    /* A window that hangs over the end counts, unless it starts past the image. */
    if (twi_unsigned(call, "ceil_mode", false) && (padded - reach) % side.stride &&
        *steps * side.stride < side.before + side.size) {
        ++*steps;
    }
    return TW_OK;
}

static tw_status count_pixels(const twi_call *call, tw_size2d image, uint64_t *pixels,
                              tw_error *error) {
    const tw_geometry *input = &twi_input_spec(call, 0)->geometry;
    const uint64_t batch = twi_unsigned(call, "batch_size", 1);
    if (twi_mul(batch, image.height * image.width) > input->logical_2d_shape.height) {
        return twi_invalid(error,
                           "the input %s lacks a row for each pixel of %" PRIu64
                           " images of %" PRIu64 "x%" PRIu64,
                           twi_shape_label(&input->shape).text, batch, image.height, image.width);
    }
    tw_size2d kernel = {1, 1};
    tw_size2d stride = {1, 1};
    tw_size2d dilation = {1, 1};
    TWI_TRY(twi_pair_of(call, "kernel_size", &kernel, error));
    TWI_TRY(twi_pair_of(call, "stride", &stride, error));
    TWI_TRY(twi_pair_of(call, "dilation", &dilation, error));
    window down = {image.height, kernel.height, stride.height, dilation.height, 0, 0};
    window across = {image.width, kernel.width, stride.width, dilation.width, 0, 0};
    TWI_TRY(read_padding(call, &down, &across, error));
    tw_size2d output;
    TWI_TRY(count_steps(call, down, &output.height, error));
    TWI_TRY(count_steps(call, across, &output.width, error));
    *pixels = twi_mul(batch, twi_mul(output.height, output.width));
    return TW_OK;
}

/* The cores that divide the rows, and those that divide the channels. */
static tw_size2d cores_of(const tw_memory_config *memory) {
    const uint64_t cores = twi_core_count(memory);
    switch (memory->layout) {
    case TW_HEIGHT_SHARDED: return (tw_size2d){cores, 1};
    case TW_WIDTH_SHARDED: return (tw_size2d){1, cores};
    default: return twi_grid_in_shards(memory);
    }
}

/* Every core gets a full shard: of whole tiles, or of rows with a multiple of 16 channels. */
static void pad_to_whole_shards(twi_draft *draft) {
    const tw_memory_config *memory = &draft->memory;
    if (!twi_is_sharded_2d(memory) || memory->mode == TW_SHARD_LOGICAL ||
        twi_check_grid(memory, NULL) != TW_OK) {
        return;
    }
    tw_size2d multiple = {memory->shard_shape.dims[0], memory->shard_shape.dims[1]};
    if (memory->shard_shape.rank == 0) {
        const bool is_tiled = draft->layout == TW_LAYOUT_TILE;
        const tw_size2d cores = cores_of(memory);
        multiple = (tw_size2d){cores.height * (is_tiled ? draft->tile.height : 1),
                               cores.width * (is_tiled ? draft->tile.width : 16)};
    }
    draft->padded = draft->shape;
    draft->padded.dims[2] = twi_round_up(draft->shape.dims[2], twi_max(multiple.height, 1));
    draft->padded.dims[3] = twi_round_up(draft->shape.dims[3], twi_max(multiple.width, 1));
}

static tw_status add_image(twi_call *call, tw_size2d image, uint64_t channels, tw_layout usual,
                           tw_error *error) {
    uint64_t pixels;
    TWI_TRY(count_pixels(call, image, &pixels, error));
    twi_draft draft = twi_draft_like(call, twi_input_spec(call, 0));
    draft.shape = (tw_shape){4, {1, 1, pixels, channels}};
    draft.layout = (tw_layout)twi_unsigned(call, "output_layout", usual);
    twi_spread_shards(&draft);
    pad_to_whole_shards(&draft);
    return twi_add_output(call, &draft, error);
}

static tw_status read_channels(const twi_call *call, const char *name, uint64_t *channels,
                               tw_error *error) {
    const tw_shape *input = twi_input_shape(call, 0);
    *channels = twi_unsigned(call, name, twi_dim_from_end(input, 1));
    if (*channels > twi_dim_from_end(input, 1)) {
        return twi_invalid(error, "%s is %" PRIu64 ", more than the last dim of the input %s", name,
                           *channels, twi_shape_label(input).text);
    }
    return TW_OK;
}

static tw_status specify_pool(twi_call *call, tw_error *error) {
    const tw_size2d image = {twi_unsigned(call, "input_h", 1), twi_unsigned(call, "input_w", 1)};
    uint64_t channels;
    TWI_TRY(read_channels(call, "channels", &channels, error));
    return add_image(call, image, channels, TW_LAYOUT_ROW_MAJOR, error);
}

static tw_status specify_convolution(twi_call *call, tw_error *error) {
    const tw_size2d image = {twi_unsigned(call, "input_height", 1),
                             twi_unsigned(call, "input_width", 1)};
    uint64_t channels;
    TWI_TRY(read_channels(call, "in_channels", &channels, error));
    return add_image(call, image, twi_unsigned(call, "out_channels", 1), TW_LAYOUT_TILE, error);
}

#define WINDOW_PARAMETERS                                                                          \
    {"batch_size", TWI_POSITIVE, TWI_REQUIRED},                                                    \
        {"kernel_size", TWI_POSITIVE, TWI_LIST | TWI_REQUIRED},                                    \
        {"stride", TWI_POSITIVE, TWI_LIST}, {"padding", TWI_UNSIGNED, TWI_LIST},                   \
        {"dilation", TWI_POSITIVE, TWI_LIST}, {                                                    \
        "output_layout", TWI_LAYOUT, TWI_OPTIONAL                                                  \
    }

#define POOL                                                                                       \
    {                                                                                              \
        .least_inputs = 1, .most_inputs = 1,                                                       \
        .parameters = {{"input_h", TWI_POSITIVE, TWI_REQUIRED},                                    \
                       {"input_w", TWI_POSITIVE, TWI_REQUIRED},                                    \
                       {"channels", TWI_POSITIVE, TWI_OPTIONAL},                                   \
                       {"ceil_mode", TWI_FLAG, TWI_OPTIONAL},                                      \
                       WINDOW_PARAMETERS},                                                         \
        .specify = specify_pool                                                                    \
    }

const twi_operation twi_op_max_pool2d = POOL;
const twi_operation twi_op_avg_pool2d = POOL;

const twi_operation twi_op_conv2d = {
    .least_inputs = 1,
    .most_inputs = 1,
    .parameters = {{"input_height", TWI_POSITIVE, TWI_REQUIRED},
                   {"input_width", TWI_POSITIVE, TWI_REQUIRED},
                   {"in_channels", TWI_POSITIVE, TWI_OPTIONAL},
                   {"out_channels", TWI_POSITIVE, TWI_REQUIRED},
                   WINDOW_PARAMETERS},
    .specify = specify_convolution,
};
