/* Choosing the sizes of steps, blocks and tasks. None of them changes the output. */
#include "base/arith.h"
#include "engine/plan.h"
#include "spec/mesh.h"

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
    SIBLINGS_TASK_BYTES = 4 << 20,
    /* A task that reads rows and writes columns gathers this much output, so that its writes are
     * long too. It reads a slice at a time, which is still in the cache when it is used. */
    TRANSPOSING_OUTPUT_BYTES = 12 << 20,
    SLICE_BYTES = 512 << 10,
    TALLEST_TRANSPOSING_TASK = 32768,
    SHORTEST_LONE_READ = 64 << 10,
    SHORTEST_CHEAP_RUN = 256 /* In elements, between one padding and the next. */
};

/* At least one `unit`, and no more units than cover `extent`. */
static uint64_t whole_units(uint64_t wanted, uint64_t unit, uint64_t extent) {
    return twi_max(twi_min(twi_round_down(wanted, unit), twi_round_up(extent, unit)), unit);
}

static bool is_transposing(const tw_plan *plan) {
    for (size_t i = 0; i < plan->region_count; i++) {
        const twi_region *region = &plan->regions[i];
        const int64_t unit = plan->loaders[region->source].unit;
        const int64_t down = twi_region_stride(region, TWI_ROWS);
        const int64_t across = twi_region_stride(region, TWI_COLUMNS);
        /* Undoing the RoPE permutation takes every other element of a source's row. */
        if (across != unit && (down == unit || (down == 2 * unit && across > down))) {
            return true;
        }
    }
    return false;
}

/* Whether reading one row of a source costs about as much as reading a tile's worth of them. */
static bool has_costly_rows(const tw_plan *plan) {
    for (size_t i = 0; i < plan->loader_count; i++) {
        const tw_spec *spec = plan->loaders[i].source.spec;
        if (spec &&
            (spec->layout.tile.transposed || spec->columns.logical_period < SHORTEST_CHEAP_RUN)) {
            return true;
        }
    }
    return plan->transposing ||
           plan->target.geometry.padding[TWI_COLUMNS].logical_period < SHORTEST_CHEAP_RUN;
}

/* A transposing task either reads or writes parts of rows. When an array is made from tiles or
 * codes, it is better to read parts: a row of tiles makes a longer run than a row of elements, and
 * codes are small enough to be read more than once. */
static bool writes_whole_rows(const tw_plan *plan) {
    const twi_loader *loader = &plan->loaders[plan->region_count ? plan->regions[0].source : 0];
    return plan->streamed && plan->transposing && !plan->target.spec &&
           plan->target.physical.width * plan->target.tile_bytes <=
               TRANSPOSING_OUTPUT_BYTES / TWI_STEP_ROWS &&
           (loader->packed || loader->source.decoder.codes);
}

/* Whether a direct kernel can take the sources' values where they lie. */
static bool is_direct(const tw_plan *plan) {
    const twi_side along = plan->transposing ? TWI_ROWS : TWI_COLUMNS;
    bool direct = (plan->transposing ? plan->tilize_columns : plan->tilize_rows) &&
                  !plan->in_place &&
                  plan->target.geometry.padding[along].logical_period >= SHORTEST_CHEAP_RUN;
    for (size_t i = 0; direct && i < plan->region_count; i++) {
        const twi_loader *loader = &plan->loaders[plan->regions[i].source];
        direct = loader->verbatim && !loader->source.spec &&
                 twi_region_stride(&plan->regions[i], along) == loader->unit;
    }
    return direct;
}

/* As few parts as are at most `most` long, and of equal length, so that the last is no sliver. */
static uint64_t equal_part(uint64_t extent, uint64_t most, uint64_t unit) {
    return twi_round_up(twi_div_up(twi_max(extent, 1), twi_div_up(twi_max(extent, 1), most)), unit);
}

/* A block's length along the rows of its source. A direct kernel takes a whole strip. */
static uint64_t run_length(const tw_plan *plan, uint64_t extent, uint64_t unit, uint64_t wanted) {
    return plan->is_direct ? equal_part(extent, TWI_MOST_STRIP_TILES * TWI_TILE_SIDE, unit)
                           : whole_units(wanted, unit, extent);
}

static uint64_t block_height(const tw_plan *plan, uint64_t elements, uint64_t width) {
    return whole_units(elements / width, twi_max(plan->step.height, TWI_TILE_SIDE),
                       plan->target.physical.height);
}

static tw_size2d straight_block_size(const tw_plan *plan, uint64_t source_bytes) {
    const uint64_t width = run_length(plan, plan->target.physical.width, plan->step.width,
                                      CONTIGUOUS_RUN_BYTES / source_bytes);
    return (tw_size2d){block_height(plan, BLOCK_BYTES / source_bytes, width), width};
}

static tw_size2d transposing_block_size(const tw_plan *plan, uint64_t source_bytes) {
    const tw_size2d whole = plan->target.physical;
    const uint64_t elements = TRANSPOSED_BLOCK_BYTES / source_bytes;
    const uint64_t run =
        run_length(plan, whole.height, plan->step.height, TRANSPOSED_RUN_BYTES / source_bytes);
    const uint64_t width = whole_units(twi_min(elements / run, TWI_TRANSPOSED_BLOCK_COLUMNS),
                                       plan->step.width, whole.width);
    return (tw_size2d){plan->is_direct ? run : block_height(plan, elements, width), width};
}

/* The dim of the destination that takes each of a file's elements in turn, or every other one. Past
 * the rank if there is none. */
static uint32_t dim_along_file(const tw_plan *plan) {
    const twi_box *box = &plan->boxes[0];
    const twi_loader *loader = &plan->loaders[box->source];
    for (int64_t step = 1; step <= 2 && !loader->source.spec; step++) {
        for (uint32_t i = 0; i < box->axis_count; i++) {
            if (box->axes[i].stride == step * loader->unit) {
                return box->axes[i].dim;
            }
        }
    }
    return TW_MAX_RANK;
}

static twi_siblings find_siblings(const tw_plan *plan) {
    const twi_target *target = &plan->target;
    const uint32_t dim =
        plan->streamed && plan->region_count > 0 ? dim_along_file(plan) : TW_MAX_RANK;
    const tw_shape *piece = &target->geometry.piece_shape;
    if (dim >= piece->rank || piece->dims[dim] * plan->widest_element >= SHORTEST_LONE_READ) {
        return (twi_siblings){1, 1};
    }
    const uint64_t count = target->geometry.whole_shape.dims[dim] / twi_max(piece->dims[dim], 1);
    for (uint64_t stride = 1; count > 1 && stride * count <= target->piece_count; stride++) {
        uint64_t origin[TW_MAX_RANK] = {0};
        twi_piece_origin(target->spec, stride, origin);
        if (origin[dim] > 0) {
            return (twi_siblings){target->piece_count % (stride * count) == 0 ? count : 1, stride};
        }
    }
    return (twi_siblings){1, 1};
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
    plan->writes_whole_rows = writes_whole_rows(plan);
    plan->is_direct = is_direct(plan);

    const uint64_t elements = twi_min(TWI_STEP_ELEMENTS, TWI_STEP_BYTES / plan->widest_element);
    const uint64_t least_rows = has_costly_rows(plan) ? TWI_TILE_SIDE : target->tile.height;
    const uint64_t longest_row =
        plan->is_direct && plan->transposing
            ? TWI_TILE_SIDE
            : twi_min(elements / least_rows, CONTIGUOUS_RUN_BYTES / source_bytes);
    tw_size2d step = {0, whole_units(longest_row, TWI_TILE_SIDE, whole.width)};
    const uint64_t tallest = twi_min(elements / step.width, TWI_STEP_ROWS);
    /* A power of two, so that steps stay in phase with the faces of a tiled source. */
    step.height = UINT64_C(1) << (63 - __builtin_clzll(tallest));

    plan->batch_groups =
        plan->quantise ? TWI_TILE_GROUPS
                       : (uint32_t)twi_min(TWI_BATCH_GROUPS, TWI_BATCH_BYTES / TWI_GROUP / widest);
    plan->siblings = find_siblings(plan);
    plan->step = step;
    plan->block = plan->transposing ? transposing_block_size(plan, source_bytes)
                                    : straight_block_size(plan, source_bytes);
}

static uint64_t matrix_height(const twi_target *target) {
    const tw_shape *shape =
        target->spec ? &target->spec->geometry.padded_shape : &target->geometry.piece_shape;
    return twi_max(twi_dim_from_end(shape, 2), 1);
}

/* A matrix that one task holds whole is read in one pass and written in one call, which is worth a
 * third more memory. */
static bool nearly_fits(uint64_t extent, uint64_t room) {
    return extent <= room + room / 3;
}

static uint64_t band_height(const tw_plan *plan) {
    const tw_size2d whole = plan->target.physical;
    const uint64_t rows = TRANSPOSING_OUTPUT_BYTES / plan->target.tile_bytes / whole.width;
    const uint64_t matrix = matrix_height(&plan->target);
    return whole_units(rows, nearly_fits(matrix, rows) ? matrix : TWI_STEP_ROWS, whole.height);
}

/* It is as tall as a matrix if it can be, since its source is then whole rows, in one read. Only
 * small matrices share a task. */
static tw_size2d transposing_task_size(const tw_plan *plan) {
    const twi_target *target = &plan->target;
    const tw_size2d whole = target->physical;
    const uint64_t siblings = plan->siblings.count;
    const uint64_t matrix = matrix_height(target);
    const uint64_t least_rows = twi_div_up(STREAMED_TASK_BYTES / plan->widest_element, whole.width);
    const uint64_t wanted =
        siblings > 1 ? matrix : twi_round_up(twi_min(plan->block.height, least_rows), matrix);
    tw_size2d task;
    task.height = whole_units(
        twi_min(twi_round_up(wanted, TWI_TILE_SIDE), TALLEST_TRANSPOSING_TASK / siblings),
        TWI_TILE_SIDE, whole.height);
    const uint64_t tiles = TRANSPOSING_OUTPUT_BYTES / siblings / target->tile_bytes;
    const uint64_t widest =
        twi_max(tiles * target->tile.height * target->tile.width / task.height, plan->block.width);
    task.width = equal_part(whole.width, nearly_fits(whole.width, widest) ? whole.width : widest,
                            plan->block.width);
    return task;
}

/* Tasks are whole rows of blocks where those are small enough, and parts of a row where not. So a
 * wide tensor and a tall one divide equally well. */
tw_size2d twi_task_size(const tw_plan *plan, uint32_t threads) {
    const tw_size2d whole = plan->target.physical;
    if (plan->writes_whole_rows) {
        return (tw_size2d){band_height(plan), whole.width};
    }
    if (plan->streamed && plan->transposing) {
        return transposing_task_size(plan);
    }
    const tw_size2d block = plan->block;
    /* What was read or decoded should still be in the cache when it is used. Each sibling's part is
     * one write, though, and those should be as long as they are for one chip. */
    uint64_t bytes = twi_min(STREAMED_TASK_BYTES, SIBLINGS_TASK_BYTES / plan->siblings.count);
    if (!plan->stages) {
        const uint64_t total = whole.height * whole.width * plan->target.piece_count;
        bytes = total / ((uint64_t)threads * TASKS_PER_THREAD) * plan->widest_element;
        bytes = twi_min(twi_max(bytes, SMALLEST_TASK_BYTES), LARGEST_TASK_BYTES);
    }
    const uint64_t elements = bytes / plan->widest_element;
    tw_size2d task;
    task.width =
        whole_units(elements / twi_min(block.height, whole.height), block.width, whole.width);
    /* A file's rows are worth a larger task, so as to be read whole. */
    if (plan->streamed &&
        whole.width * plan->widest_element * plan->siblings.count <= SHORTEST_LONE_READ) {
        task.width = twi_round_up(whole.width, block.width);
    }
    task.height = whole_units(elements / task.width, block.height, whole.height);
    return task;
}

uint64_t twi_slice_width(const tw_plan *plan, tw_size2d task) {
    if (!plan->streamed || !plan->transposing) {
        return task.width;
    }
    const uint64_t column_bytes = task.height * plan->siblings.count * plan->widest_element;
    return whole_units(SLICE_BYTES / column_bytes, plan->step.width, task.width);
}
