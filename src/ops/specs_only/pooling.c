/* Pooling. TT-NN pools in L1, on the input's cores or on those where it needs the least memory. */
#include "base/dtype.h"
#include "ops/arguments.h"
#include "ops/sharding/call.h"
#include "ops/specs_only/window.h"

enum { FACE = 16 };

extern const twi_operation twi_op_max_pool2d;

static bool averages(const twi_call *call) {
    return call->operation != &twi_op_max_pool2d;
}

static tw_status read_window(const twi_call *call, twi_window *window, tw_error *error) {
    return twi_read_window(call, "input_h", "input_w", "channels", window, error);
}

static bool spans_image(const twi_window_side *side) {
    return side->kernel == side->size && side->dilation == 1 && side->before + side->after == 0;
}

/* TT-NN takes the average of a whole image as a sum, in interleaved memory and the input's dtype,
 * unless that is a block float and the images are not whole rows of tiles. */
static bool is_global(const twi_call *call, const twi_window *window) {
    const bool is_ragged = twi_is_block_float(twi_input_spec(call, 0)->layout.dtype) &&
                           window->down.size * window->across.size % TWI_TILE_SIDE;
    return averages(call) && !is_ragged && spans_image(&window->down) &&
           spans_image(&window->across) && !twi_argument(call, "applied_shard_scheme");
}

static tw_status specify(twi_call *call, tw_error *error) {
    twi_window window;
    TWI_TRY(read_window(call, &window, error));
    twi_draft draft = twi_draft_image(call, &window, window.channels, TW_LAYOUT_ROW_MAJOR);
    if (!is_global(call, &window)) {
        draft.dtype = (tw_dtype)twi_unsigned(call, "dtype", TW_BFLOAT16);
    }
    return twi_add_output(call, &draft, error);
}

/* Channels are never padded to suit the cores, so their count must divide those of the `faces` or
 * tiles that they are dealt in, and of the `blocks` in which the input is aligned. */
static twi_memory on_cores(const twi_sketch *input, const twi_sketch *output, tw_memory_layout kind,
                           uint64_t alignment) {
    const tw_chip *chip = input->chip;
    const tw_size2d matrix = twi_matrix_of(&output->shape);
    const bool has_tiles = input->layout == TW_LAYOUT_TILE || output->layout == TW_LAYOUT_TILE;
    const uint64_t units = twi_div_up(matrix.width, has_tiles ? TWI_TILE_SIDE : FACE);
    const bool by_blocks = kind == TW_BLOCK_SHARDED;
    const uint64_t blocks = by_blocks ? twi_div_up(matrix.width, alignment) : units;
    const uint64_t across = twi_common_divisor(
        units, blocks, by_blocks ? chip->grid_x : twi_range_cores(twi_chip_cores(chip)));
    const uint64_t rows = twi_div_up(matrix.height, twi_unit_of(output->layout));
    return twi_on_busy_cores(chip, kind, (tw_size2d){rows, across});
}

/* The part of TT-NN's estimate of a core's buffers that depends on the sharding. */
static uint64_t l1_needed(const twi_call *call, const twi_window *window, const twi_sketch *output,
                          const twi_memory *memory) {
    enum { TILE_AREA = TWI_TILE_SIDE * TWI_TILE_SIDE, INPUT_BUFFERS = 4 };
    const twi_sketch input = twi_input_sketch(call, 0);
    const uint64_t element = twi_element_bytes(&input);
    const tw_size2d parts = twi_parts_of(memory);
    const uint64_t tiles = twi_div_up(window->channels, parts.width * TWI_TILE_SIDE);
    const uint64_t taps = window->down.kernel * window->across.kernel;
    const uint64_t in_last_tile = window->channels / parts.width % TWI_TILE_SIDE;
    const bool is_large = taps > (in_last_tile > 0 && in_last_tile <= FACE ? FACE : TWI_TILE_SIDE);
    const uint64_t at_once = twi_min(tiles, averages(call) && is_large ? 4 : 8);
    const uint64_t gathered = at_once * TWI_TILE_SIDE * (taps <= FACE ? taps : TWI_TILE_SIDE);
    const uint64_t inputs = INPUT_BUFFERS * element * twi_round_up(gathered, TILE_AREA);

    uint64_t rows = twi_div_up(twi_output_pixels(window), parts.height);
    rows = memory->kind == TW_WIDTH_SHARDED ? rows : twi_round_up(rows, TWI_TILE_SIDE);
    const uint64_t area = rows * twi_round_up(twi_div_up(window->channels, parts.width), FACE);
    if (output->layout == TW_LAYOUT_ROW_MAJOR) {
        return inputs + area * element;
    }
    return inputs + tiles * TILE_AREA * element +
           area / TILE_AREA * twi_usual_tile_bytes(output->dtype);
}

static twi_memory leanest_cores(const twi_call *call, const twi_window *window,
                                const twi_sketch *output) {
    const twi_sketch input = twi_input_sketch(call, 0);
    const tw_memory_layout applied =
        (tw_memory_layout)twi_unsigned(call, "applied_shard_scheme", 0);
    if (applied != TW_INTERLEAVED) {
        const uint64_t in_rows = twi_div_up(input.chip->l1_alignment, tw_dtype_bytes(TW_BFLOAT16));
        return on_cores(&input, output, applied,
                        input.layout == TW_LAYOUT_TILE ? TWI_TILE_SIDE : in_rows);
    }
    twi_memory best = on_cores(&input, output, TW_HEIGHT_SHARDED, TWI_TILE_SIDE);
    for (tw_memory_layout kind = TW_WIDTH_SHARDED; kind <= TW_BLOCK_SHARDED; kind++) {
        const twi_memory other = on_cores(&input, output, kind, TWI_TILE_SIDE);
        if (l1_needed(call, window, output, &other) < l1_needed(call, window, output, &best)) {
            best = other;
        }
    }
    return best;
}

static twi_memory choose_memory(const twi_call *call, const twi_sketch *output,
                                const twi_memory *asked) {
    twi_window window;
    (void)read_window(call, &window, NULL);
    if (is_global(call, &window)) {
        return twi_interleaved(output->memory.buffer);
    }
    if (asked) {
        return *asked;
    }
    twi_memory memory = twi_input_sketch(call, 0).memory;
    memory = twi_is_sharded(&memory) ? memory : leanest_cores(call, &window, output);
    memory = twi_spread(memory, twi_matrix_of(&output->shape), twi_unit_of(output->layout));
    /* Rows end on a face, or on a tile if they would otherwise end within that tile's first face.
     */
    const uint64_t width = memory.shard.width;
    const bool ends_early = width > FACE && width % TWI_TILE_SIDE < FACE;
    memory.shard.width = twi_round_up(width, ends_early ? TWI_TILE_SIDE : FACE);
    return memory;
}

/* The window that covers each image of [N, H, W, C], [H, W, C] or [H, W]. */
static twi_window whole_images(const tw_shape *given) {
    const tw_shape shape =
        given->rank == 2 ? (tw_shape){3, {given->dims[0], given->dims[1], 1}} : *given;
    const uint64_t height = twi_dim_from_end(&shape, 3);
    const uint64_t width = twi_dim_from_end(&shape, 2);
    return (twi_window){.batch = twi_dim_from_end(&shape, 4),
                        .channels = twi_dim_from_end(&shape, 1),
                        .down = {height, height, 1, 1, 0, 0, 1},
                        .across = {width, width, 1, 1, 0, 0, 1}};
}

static tw_status specify_global(twi_call *call, tw_error *error) {
    twi_draft draft = twi_draft_like(call, twi_input_spec(call, 0));
    const tw_shape *shape = twi_input_shape(call, 0);
    if (shape->rank < 2 || shape->rank > 4) {
        return twi_invalid(error, "the input must be [N, H, W, C], [H, W, C] or [H, W], not %s",
                           twi_shape_label(shape).text);
    }
    const twi_window window = whole_images(shape);
    draft.shape = (tw_shape){4, {window.batch, 1, 1, window.channels}};
    draft.dtype = is_global(call, &window) ? draft.source->layout.dtype
                                           : (tw_dtype)twi_unsigned(call, "dtype", TW_BFLOAT16);
    draft.layout = TW_LAYOUT_TILE;
    draft.memory = (tw_memory_config){.size = sizeof draft.memory, .buffer = draft.memory.buffer};
    return twi_add_output(call, &draft, error);
}

/* The input is interleaved first, and the pool's [1, 1, N, C] is reshaped last. */
static twi_memory choose_for_global(const twi_call *call, const twi_sketch *output,
                                    const twi_memory *asked) {
    const twi_window window = whole_images(twi_input_shape(call, 0));
    if (is_global(call, &window)) {
        return twi_interleaved(output->memory.buffer);
    }
    twi_sketch pooled = *output;
    pooled.shape = (tw_shape){4, {1, 1, window.batch, window.channels}};
    if (!asked) {
        pooled.memory = twi_spread(leanest_cores(call, &window, &pooled),
                                   twi_matrix_of(&pooled.shape), TWI_TILE_SIDE);
    }
    return twi_reshaped(pooled, &output->shape, NULL).memory;
}

#define POOL                                                                                       \
    {                                                                                              \
        .least_inputs = 1, .most_inputs = 1,                                                       \
        .parameters = {{"input_h", TWI_POSITIVE, TWI_REQUIRED},                                    \
                       {"input_w", TWI_POSITIVE, TWI_REQUIRED},                                    \
                       {"channels", TWI_POSITIVE, TWI_OPTIONAL},                                   \
                       {"ceil_mode", TWI_FLAG, TWI_OPTIONAL},                                      \
                       {"applied_shard_scheme", TWI_SHARDING, TWI_OPTIONAL},                       \
                       TWI_WINDOW_PARAMETERS},                                                     \
        .specify = specify, .choose_memory = choose_memory                                         \
    }

const twi_operation twi_op_max_pool2d = POOL;
const twi_operation twi_op_avg_pool2d = POOL;

const twi_operation twi_op_global_avg_pool2d = {
    .least_inputs = 1,
    .most_inputs = 1,
    .specify = specify_global,
    .choose_memory = choose_for_global,
};
