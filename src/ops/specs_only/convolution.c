/* Convolution. An input in DRAM gives an output there. One in L1 gives shards: of its own kind if
 * it has them, and otherwise of the kind for which TT-NN expects to need the least memory. */
#include "ops/arguments.h"
#include "ops/sharding/call.h"
#include "ops/specs_only/window.h"

static tw_status read_window(const twi_call *call, twi_window *window, tw_error *error) {
    return twi_read_window(call, "input_height", "input_width", "in_channels", window, error);
}

static tw_status specify(twi_call *call, tw_error *error) {
    twi_window window;
    TWI_TRY(read_window(call, &window, error));
    const twi_draft draft =
        twi_draft_image(call, &window, twi_unsigned(call, "out_channels", 1), TW_LAYOUT_TILE);
    return twi_add_output(call, &draft, error);
}

typedef struct convolution {
    twi_window window;
    twi_sketch input, output;
    bool has_bias;
} convolution;

static uint64_t channel_unit(const convolution *job, tw_memory_layout kind) {
    const bool in_rows = job->input.layout == TW_LAYOUT_ROW_MAJOR && kind != TW_WIDTH_SHARDED;
    return in_rows ? twi_div_up(job->input.chip->l1_alignment, 2) : TWI_TILE_SIDE;
}

static twi_memory input_cores(const convolution *job, tw_memory_layout kind) {
    const tw_size2d units = {twi_div_up(twi_output_pixels(&job->window), TWI_TILE_SIDE),
                             twi_div_up(job->window.channels, channel_unit(job, kind))};
    return twi_on_busy_cores(job->input.chip, kind, units);
}

/* The pixels stay divided as they are. The channels are divided anew. */
static twi_memory output_shards(const convolution *job, twi_memory memory) {
    const tw_chip *chip = job->input.chip;
    const tw_size2d matrix = twi_matrix_of(&job->output.shape);
    if (memory.kind != TW_HEIGHT_SHARDED) {
        twi_memory whole = memory;
        whole.cores = (twi_cores){.chosen = {twi_chip_cores(chip)}, .count = 1};
        const uint64_t across =
            twi_busy_cores(twi_div_up(matrix.width, TWI_TILE_SIDE), twi_parts_of(&whole).width);
        memory.cores =
            twi_cores_for(chip, &memory, (tw_size2d){twi_parts_of(&memory).height, across});
    }
    return twi_spread(memory, matrix, TWI_TILE_SIDE);
}

static uint64_t padded_size(const twi_window_side *side) {
    return side->before + side->size + side->after;
}

/* Where an output pixel's window starts, counting the pixels of the padded images. */
static uint64_t window_start(const twi_window *window, uint64_t pixel) {
    const uint64_t line = pixel / window->across.steps;
    const uint64_t row = line / window->down.steps * padded_size(&window->down) +
                         line % window->down.steps * window->down.stride;
    return row * padded_size(&window->across) +
           pixel % window->across.steps * window->across.stride;
}

/* The most input pixels that a core needs for its run of output pixels. */
static uint64_t halo_pixels(const twi_window *window, uint64_t run) {
    const uint64_t pixels = twi_output_pixels(window);
    uint64_t most = 0;
    for (uint64_t first = 0; first < pixels; first += run) {
        const uint64_t last = twi_min(first + run, pixels) - 1;
        most = twi_max(most, window_start(window, last) - window_start(window, first));
    }
    return most + (twi_window_reach(&window->down) - 1) * padded_size(&window->across) +
           twi_window_reach(&window->across);
}

/* TT-NN's estimate of a core's buffers, with its default config and bfloat16 weights. */
static uint64_t l1_needed(const convolution *job, const twi_memory *cores) {
    const twi_window *window = &job->window;
    const tw_memory_layout kind = cores->kind;
    const tw_size2d shard = output_shards(job, *cores).shard;
    const tw_dtype working = job->input.dtype == TW_FLOAT32 ? TW_FLOAT32 : TW_BFLOAT16;
    const uint64_t input_tile = twi_usual_tile_bytes(working);
    const uint64_t output_tile = twi_usual_tile_bytes(job->output.dtype);
    const uint64_t channels = twi_round_up(twi_div_up(window->channels, twi_parts_of(cores).width),
                                           channel_unit(job, kind));
    const uint64_t taps =
        window->across.kernel * (kind == TW_WIDTH_SHARDED ? window->down.kernel : 1);
    /* A core multiplies a block of `rows` by `inner` tiles with one of `inner` by `columns`. */
    const uint64_t rows = shard.height / TWI_TILE_SIDE;
    const uint64_t inner = twi_div_up(channels * taps, TWI_TILE_SIDE);
    const uint64_t columns = shard.width / TWI_TILE_SIDE;

    uint64_t activations =
        rows * inner * (output_tile + (kind == TW_HEIGHT_SHARDED ? input_tile : output_tile));
    if (kind == TW_WIDTH_SHARDED) {
        activations += 2 * inner * input_tile;
    } else if (kind == TW_BLOCK_SHARDED && working != job->output.dtype) {
        activations += rows * inner * input_tile;
    }
    const uint64_t weights = (inner + job->has_bias) * columns * twi_usual_tile_bytes(TW_BFLOAT16);
    const uint64_t halo = halo_pixels(window, shard.height) * channels * tw_dtype_bytes(working);
    return activations + weights + halo + rows * columns * output_tile;
}

static twi_memory leanest_cores(const convolution *job) {
    twi_memory best = input_cores(job, TW_HEIGHT_SHARDED);
    const twi_memory blocks = input_cores(job, TW_BLOCK_SHARDED);
    const twi_memory widths = input_cores(job, TW_WIDTH_SHARDED);
    const twi_memory output_blocks = output_shards(job, blocks);
    const uint64_t cores =
        twi_max(twi_count_cores(&blocks.cores), twi_count_cores(&output_blocks.cores));
    if (l1_needed(job, &blocks) < l1_needed(job, &best) && cores >= job->input.chip->grid_x) {
        best = blocks;
    }
    return l1_needed(job, &widths) < l1_needed(job, &best) ? widths : best;
}

static bool is_pointwise(const twi_window_side *side) {
    return side->kernel == 1 && side->stride == 1 && side->dilation == 1 &&
           side->before + side->after == 0;
}

static bool tiles_side(const twi_window_side *side) {
    return side->kernel == side->stride && side->dilation == 1 &&
           padded_size(side) % side->stride == 0;
}

/* Where windows tile the image, TT-NN may fold each one into a single pixel with more channels. */
static bool is_folded(const convolution *job) {
    const twi_window_side *down = &job->window.down;
    const twi_window_side *across = &job->window.across;
    const bool is_padded = padded_size(down) > down->size || padded_size(across) > across->size;
    const bool can_fold = job->input.memory.kind == TW_HEIGHT_SHARDED ||
                          (job->input.memory.buffer == TW_BUFFER_DRAM &&
                           (job->input.layout == TW_LAYOUT_ROW_MAJOR || !is_padded));
    return can_fold && tiles_side(down) && tiles_side(across);
}

/* A 1x1 convolution is a matrix product, which stays on its input's cores. */
static twi_memory as_product(const convolution *job, twi_memory memory) {
    const tw_size2d matrix = twi_matrix_of(&job->output.shape);
    /* Block shards with padded channels are made anew, on cores that divide both counts of tiles.
     */
    const uint64_t channels = job->window.channels;
    if (memory.kind == TW_BLOCK_SHARDED &&
        twi_parts_of(&memory).width * memory.shard.width != channels) {
        const uint64_t across =
            twi_common_divisor(twi_div_up(channels, TWI_TILE_SIDE),
                               twi_div_up(matrix.width, TWI_TILE_SIDE), job->input.chip->grid_x);
        memory = twi_on_busy_cores(job->input.chip, memory.kind,
                                   (tw_size2d){twi_div_up(matrix.height, TWI_TILE_SIDE), across});
    }
    return twi_spread(memory, matrix, TWI_TILE_SIDE);
}

static twi_memory choose_memory(const twi_call *call, const twi_sketch *output,
                                const twi_memory *asked) {
    convolution job = {.input = twi_input_sketch(call, 0),
                       .output = *output,
                       .has_bias = twi_unsigned(call, "has_bias", false)};
    (void)read_window(call, &job.window, NULL);
    const tw_memory_layout kind = (tw_memory_layout)twi_unsigned(call, "shard_layout", 0);
    const bool is_product =
        ((is_pointwise(&job.window.down) && is_pointwise(&job.window.across)) || is_folded(&job)) &&
        kind != TW_WIDTH_SHARDED;
    const twi_memory dram = twi_interleaved(TW_BUFFER_DRAM);
    if (job.input.memory.buffer == TW_BUFFER_DRAM && !is_product) {
        return dram;
    }
    if (asked) {
        return *asked;
    }
    twi_memory cores = job.input.memory;
    if (!twi_is_sharded(&cores) && kind != TW_INTERLEAVED) {
        cores = input_cores(&job, kind);
    }
    if (is_product) {
        return twi_is_sharded(&cores) ? as_product(&job, cores) : dram;
    }
    return output_shards(&job, twi_is_sharded(&cores) ? cores : leanest_cores(&job));
}

const twi_operation twi_op_conv2d = {
    .least_inputs = 1,
    .most_inputs = 1,
    .parameters = {{"input_height", TWI_POSITIVE, TWI_REQUIRED},
                   {"input_width", TWI_POSITIVE, TWI_REQUIRED},
                   {"in_channels", TWI_POSITIVE, TWI_OPTIONAL},
                   {"out_channels", TWI_POSITIVE, TWI_REQUIRED},
                   {"has_bias", TWI_FLAG, TWI_OPTIONAL},
                   {"shard_layout", TWI_SHARDING, TWI_OPTIONAL},
                   TWI_WINDOW_PARAMETERS},
    .specify = specify,
    .choose_memory = choose_memory,
};
