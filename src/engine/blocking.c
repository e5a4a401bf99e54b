/* Choosing the sizes of steps, blocks and tasks. None of them changes the output. */
#include "base/arith.h"
#include "engine/plan.h"

enum {
    BLOCK_BYTES = 64 << 10,
    CONTIGUOUS_RUN_BYTES = 2048, /* Of one source row in a block. */
    /* Long runs in the source and in the destination at once take a larger block. */
    TRANSPOSED_BLOCK_BYTES = 256 << 10,
    TRANSPOSED_RUN_BYTES = 2048,
    SMALLEST_TASK_BYTES = 256 << 10,
    LARGEST_TASK_BYTES = 16 << 20,
    TASKS_PER_THREAD = 16,
    STREAMED_TASK_BYTES = 512 << 10,
    /* Reading rows and writing columns, both in long runs, takes a larger buffer. */
    STREAMED_TRANSPOSING_TASK_BYTES = 8 << 20,
    STREAMED_TRANSPOSING_ROWS = 4096
};

/* At least one `unit`, and no more units than cover `extent`. */
static uint64_t whole_units(uint64_t wanted, uint64_t unit, uint64_t extent) {
    return twi_max(twi_min(twi_round_down(wanted, unit), twi_round_up(extent, unit)), unit);
}

static bool is_transposing(const tw_plan *plan) {
    for (size_t i = 0; i < plan->region_count; i++) {
        const twi_region *region = &plan->regions[i];
        const int64_t unit = plan->loaders[region->source].unit;
        if (twi_region_stride(region, TWI_COLUMNS) != unit &&
            twi_region_stride(region, TWI_ROWS) == unit) {
            return true;
        }
    }
    return false;
}

/* Whether reading one row of a source costs about as much as reading a tile's worth of them. */
static bool has_costly_rows(const tw_plan *plan) {
    for (size_t i = 0; i < plan->loader_count; i++) {
        const tw_spec *spec = plan->loaders[i].source.spec;
        if (spec && (spec->layout.tile.transposed || spec->columns.logical_period < 256)) {
            return true;
        }
    }
    return plan->transposing || plan->target.geometry.padding[TWI_COLUMNS].logical_period < 256;
}

static bool is_plain_tilize(const tw_plan *plan) {
    const twi_target *target = &plan->target;
    return plan->only_moves && !plan->transposing && target->tile.height == TWI_TILE_SIDE &&
           !target->tile.transposed && !has_costly_rows(plan) && plan->loader_count == 1 &&
           plan->loaders[0].verbatim && !plan->loaders[0].source.spec;
}

void twi_choose_blocking(tw_plan *plan) {
    const twi_target *target = &plan->target;
    const tw_size2d whole = target->physical;
    uint64_t source_bytes = plan->loader_count ? 1 : plan->carrier_bytes;
    uint64_t widest = twi_max(plan->carrier_bytes, plan->finisher.to_bytes);
    for (size_t i = 0; i < plan->loader_count; i++) {
        source_bytes = twi_max(source_bytes, plan->loaders[i].element_bytes);
    }
    plan->widest_element = (uint32_t)twi_max(widest, source_bytes);
    plan->transposing = is_transposing(plan);
    plan->reads_long_rows =
        is_plain_tilize(plan) && whole.width * source_bytes >= TWI_BLOCK_ROW_BYTES / 2;

    const uint64_t elements = twi_min(TWI_STEP_ELEMENTS, TWI_STEP_BYTES / plan->widest_element);
    const uint64_t least_rows = has_costly_rows(plan) ? TWI_TILE_SIDE : target->tile.height;
    const uint64_t longest_row =
        twi_min(elements / least_rows, CONTIGUOUS_RUN_BYTES / source_bytes);
    tw_size2d step = {0, whole_units(longest_row, TWI_TILE_SIDE, whole.width)};
    const uint64_t tallest = twi_min(elements / step.width, TWI_STEP_ROWS);
    /* A power of two, so that steps stay in phase with the faces of a tiled source. */
    step.height = UINT64_C(1) << (63 - __builtin_clzll(tallest));

    tw_size2d block;
    const uint64_t block_elements =
        (plan->transposing ? TRANSPOSED_BLOCK_BYTES : BLOCK_BYTES) / source_bytes;
    if (plan->transposing) {
        block.height = whole_units(TRANSPOSED_RUN_BYTES / source_bytes, step.height, whole.height);
        block.width = twi_min(block_elements / block.height, TWI_TRANSPOSED_BLOCK_COLUMNS);
    } else {
        block.width =
            (plan->reads_long_rows ? TWI_BLOCK_ROW_BYTES : CONTIGUOUS_RUN_BYTES) / source_bytes;
    }
    block.width = whole_units(twi_min(block.width, TWI_BLOCK_ROW_BYTES / plan->carrier_bytes),
                              step.width, whole.width);
    block.height = whole_units(block_elements / block.width, twi_max(step.height, TWI_TILE_SIDE),
                               whole.height);
    plan->batch_groups =
        plan->quantise ? TWI_TILE_GROUPS
                       : (uint32_t)twi_min(TWI_BATCH_GROUPS, TWI_BATCH_BYTES / TWI_GROUP / widest);
    plan->step = step;
    plan->block = block;
}

/* Tasks are whole rows of blocks where those are small enough, and parts of a row where not. So a
 * wide tensor and a tall one divide equally well. */
tw_size2d twi_task_size(const tw_plan *plan, uint32_t threads) {
    const tw_size2d whole = plan->target.physical;
    const tw_size2d block = plan->block;
    uint64_t bytes = plan->transposing ? STREAMED_TRANSPOSING_TASK_BYTES : STREAMED_TASK_BYTES;
    if (plan->stages && !plan->streamed) {
        bytes = STREAMED_TASK_BYTES; /* What was decoded should still be in the cache. */
    } else if (!plan->streamed) {
        const uint64_t total = whole.height * whole.width * plan->target.piece_count;
        bytes = total / ((uint64_t)threads * TASKS_PER_THREAD) * plan->widest_element;
        bytes = twi_min(twi_max(bytes, SMALLEST_TASK_BYTES), LARGEST_TASK_BYTES);
    }
    const uint64_t elements = bytes / plan->widest_element;
    const uint64_t least_rows =
        plan->streamed && plan->transposing ? STREAMED_TRANSPOSING_ROWS : block.height;
    tw_size2d task;
    task.width =
        whole_units(elements / twi_min(least_rows, whole.height), block.width, whole.width);
    task.height = whole_units(elements / task.width, block.height, whole.height);
    return task;
}
