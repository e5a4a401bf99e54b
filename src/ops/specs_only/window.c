#include "ops/specs_only/window.h"
#include "ops/arguments.h"

/* Padding is one number, [height, width] or [top, bottom, left, right]. */
static tw_status read_padding(const twi_call *call, twi_window *window, tw_error *error) {
    const twi_list sides = twi_list_of(call, "padding");
    if (sides.count == 4) {
        window->down.before = (uint64_t)sides.values[0];
        window->down.after = (uint64_t)sides.values[1];
        window->across.before = (uint64_t)sides.values[2];
        window->across.after = (uint64_t)sides.values[3];
        return TW_OK;
    }
    tw_size2d both = {0, 0};
    TWI_TRY(twi_pair_of(call, "padding", &both, error));
    window->down.before = window->down.after = both.height;
    window->across.before = window->across.after = both.width;
    return TW_OK;
}

uint64_t twi_window_reach(const twi_window_side *side) {
    return side->dilation * (side->kernel - 1) + 1;
}

static tw_status count_steps(const twi_call *call, twi_window_side *side, tw_error *error) {
    const uint64_t reach = twi_window_reach(side);
    const uint64_t padded = side->before + side->size + side->after;
    if (reach > padded) {
        return twi_invalid(error,
                           "the kernel reaches over %" PRIu64
                           " pixels, but that side of the padded image has %" PRIu64,
                           reach, padded);
    }
    side->steps = (padded - reach) / side->stride + 1;
    /* A window that hangs over the end counts, unless it starts past the image. */
    if (twi_unsigned(call, "ceil_mode", false) && (padded - reach) % side->stride &&
        side->steps * side->stride < side->before + side->size) {
        side->steps++;
    }
    return TW_OK;
}

tw_status twi_read_window(const twi_call *call, const char *height, const char *width,
                          const char *channels, twi_window *window, tw_error *error) {
    const tw_geometry *input = &twi_input_spec(call, 0)->geometry;
    const tw_size2d image = {twi_unsigned(call, height, 1), twi_unsigned(call, width, 1)};
    *window = (twi_window){.batch = twi_unsigned(call, "batch_size", 1),
                           .channels = twi_unsigned(call, channels, input->logical_2d_shape.width)};
    if (window->channels > input->logical_2d_shape.width) {
        return twi_invalid(error, "%s is %" PRIu64 ", more than the last dim of the input %s",
                           channels, window->channels, twi_shape_label(&input->shape).text);
    }
    if (twi_mul(window->batch, image.height * image.width) > input->logical_2d_shape.height) {
        return twi_invalid(
            error,
            "the input %s lacks a row for each pixel of %" PRIu64 " images of %" PRIu64 "x%" PRIu64,
            twi_shape_label(&input->shape).text, window->batch, image.height, image.width);
    }
    tw_size2d kernel = {1, 1};
    tw_size2d stride = {1, 1};
    tw_size2d dilation = {1, 1};
    TWI_TRY(twi_pair_of(call, "kernel_size", &kernel, error));
    TWI_TRY(twi_pair_of(call, "stride", &stride, error));
    TWI_TRY(twi_pair_of(call, "dilation", &dilation, error));
    window->down =
        (twi_window_side){image.height, kernel.height, stride.height, dilation.height, 0, 0, 0};
    window->across =
        (twi_window_side){image.width, kernel.width, stride.width, dilation.width, 0, 0, 0};
    TWI_TRY(read_padding(call, window, error));
    TWI_TRY(count_steps(call, &window->down, error));
    return count_steps(call, &window->across, error);
}

uint64_t twi_output_pixels(const twi_window *window) {
    return twi_mul(window->batch, twi_mul(window->down.steps, window->across.steps));
}

twi_draft twi_draft_image(const twi_call *call, const twi_window *window, uint64_t channels,
                          tw_layout usual) {
    twi_draft draft = twi_draft_like(call, twi_input_spec(call, 0));
    draft.shape = (tw_shape){4, {1, 1, twi_output_pixels(window), channels}};
    draft.layout = (tw_layout)twi_unsigned(call, "output_layout", usual);
    twi_spread_shards(&draft);
    return draft;
}

uint64_t twi_busy_cores(uint64_t units, uint64_t most) {
    return twi_div_up(units, twi_div_up(units, most));
}

uint64_t twi_common_divisor(uint64_t a, uint64_t b, uint64_t most) {
    while (a % most || b % most) {
        most--;
    }
    return most;
}

twi_memory twi_on_busy_cores(const tw_chip *chip, tw_memory_layout kind, tw_size2d units) {
    twi_memory memory = {.kind = kind,
                         .buffer = TW_BUFFER_L1,
                         .cores = {.chosen = {twi_chip_cores(chip)}, .count = 1}};
    const tw_size2d most = twi_parts_of(&memory);
    const tw_size2d parts = {twi_busy_cores(units.height, most.height),
                             twi_busy_cores(units.width, most.width)};
    memory.cores = twi_cores_for(chip, &memory, parts);
    return memory;
}
