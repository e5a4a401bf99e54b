/* One task, block by block and step by step: find the boxes, load, store. */
#include "base/arith.h"
#include "base/error.h"
#include "engine/stages.h"

#include <string.h>

/* The boxes that may touch a block: those from `first` to `end`, thinned by a list if it fits. */
typedef struct candidates {
    size_t first, end, count;
    size_t list[TWI_MAX_CANDIDATES];
} candidates;

/* The part of `outer` that begins at (top, left). It has no rows once `top` is past the end. */
static twi_rect part_of(twi_rect outer, uint64_t top, uint64_t left, tw_size2d size) {
    const uint64_t bottom = outer.top + outer.height;
    return (twi_rect){top, left, top < bottom ? twi_min(size.height, bottom - top) : 0,
                      twi_min(size.width, outer.left + outer.width - left)};
}

static twi_rect next_part(twi_rect outer, twi_rect part, tw_size2d size) {
    if (part.left + part.width < outer.left + outer.width) {
        return part_of(outer, part.top, part.left + part.width, size);
    }
    return part_of(outer, part.top + part.height, outer.left, size);
}

#define FOR_EACH_PART(part, outer, size)                                                           \
    for (twi_rect part = part_of(outer, (outer).top, (outer).left, size); (part).height > 0;       \
         (part) = next_part(outer, part, size))

static size_t box_count(const twi_worker *worker) {
    return worker->plan->stages ? worker->staged_count : worker->plan->region_count;
}

static twi_box_input box_input_at(const twi_worker *worker, size_t index) {
    const tw_plan *plan = worker->plan;
    twi_box_input box = {.region = plan->stages ? &worker->buffers->staged[index]
                                                : &plan->regions[index]};
    box.loader = &plan->loaders[box.region->source];
    const twi_source *source = &box.loader->source;
    const twi_input *input = &worker->inputs[source->input];
    if (twi_is_staged(worker, box.loader)) {
        box.data = worker->buffers->staging.data;
    } else if (!input->read) {
        box.data = (const uint8_t *)input->data + source->start;
    }
    return box;
}

static void find_candidates(const twi_worker *worker, const candidates *among, twi_rect block,
                            candidates *found) {
    found->first = found->end = found->count = 0;
    for (size_t i = among->first; block.height > 0 && i < among->end; i++) {
        if (twi_may_touch(worker, box_input_at(worker, i).region, block)) {
            found->first = found->count == 0 ? i : found->first;
            found->end = i + 1;
            found->list[found->count++ % TWI_MAX_CANDIDATES] = i;
        }
    }
    if (found->count > TWI_MAX_CANDIDATES) {
        found->count = found->end - found->first;
    }
}

static twi_box_input candidate(const twi_worker *worker, const candidates *found, size_t index) {
    return box_input_at(worker, found->count > TWI_MAX_CANDIDATES ? found->first + index
                                                                  : found->list[index]);
}

static uint64_t logical_count(const twi_worker *worker, twi_side side, twi_rect rect) {
    const twi_walk walk = twi_walk_rect(worker, NULL, side, rect);
    const twi_padding *padding = &walk.geometry->padding[side];
    return twi_logical_before(padding, walk.end) - twi_logical_before(padding, walk.position);
}

static uint64_t covered_count(const twi_worker *worker, const twi_region *region, twi_side side,
                              twi_rect rect) {
    twi_walk walk = twi_walk_rect(worker, region, side, rect);
    uint64_t count = 0;
    for (twi_span span; twi_walk_next(&walk, &span);) {
        count += span.count;
    }
    return count;
}

static uint64_t covered_area(const twi_worker *worker, const twi_box_input *box, twi_rect rect) {
    const uint64_t rows = covered_count(worker, box->region, TWI_ROWS, rect);
    return rows ? rows * covered_count(worker, box->region, TWI_COLUMNS, rect) : 0;
}

/* Writes the fill value over the step's logical elements. */
static void fill_logical(twi_worker *worker, twi_rect step) {
    const tw_plan *plan = worker->plan;
    const size_t pitch = step.width * plan->carrier_bytes;
    twi_fill(plan->fill, plan->carrier_bytes, worker->raw, step.width);
    twi_region everything; /* A region with no dims holds every position. */
    everything.offset = 0;
    memset(everything.first_dim, 0, sizeof everything.first_dim);
    twi_walk rows = twi_walk_rect(worker, &everything, TWI_ROWS, step);
    for (twi_span row; twi_walk_next(&rows, &row);) {
        twi_walk columns = twi_walk_rect(worker, &everything, TWI_COLUMNS, step);
        for (twi_span column; twi_walk_next(&columns, &column);) {
            uint8_t *corner = worker->panel + (row.position - step.top) * pitch +
                              (column.position - step.left) * plan->carrier_bytes;
            twi_copy_rows(worker->raw, 0, corner, (ptrdiff_t)pitch,
                          column.count * plan->carrier_bytes, row.count);
        }
    }
}

static void load_constants(twi_worker *worker, twi_rect step, uint64_t covered) {
    const tw_plan *plan = worker->plan;
    const uint64_t area = step.height * step.width;
    if (covered == area) {
        return;
    }
    twi_fill(plan->pad, plan->carrier_bytes, worker->panel, area);
    if (memcmp(plan->pad, plan->fill, plan->carrier_bytes) != 0 &&
        covered <
            logical_count(worker, TWI_ROWS, step) * logical_count(worker, TWI_COLUMNS, step)) {
        fill_logical(worker, step);
    }
}

/* For a change in place: the destination's own values, padding and all. */
static void load_destination(twi_worker *worker, twi_rect step) {
    const tw_plan *plan = worker->plan;
    const tw_dtype dtype = plan->keeps_groups ? TW_BFLOAT16 : plan->target.dtype;
    const twi_loader loader = {.source = {.spec = plan->target.spec, .dtype = dtype},
                               .element_bytes = tw_dtype_bytes(dtype)};
    const twi_box_input box = {.loader = &loader, .data = worker->out};
    const twi_rect in_task = {step.top - worker->task.top, step.left - worker->task.left,
                              step.height, step.width};
    twi_read_physical(worker, &box, in_task, worker->raw, step.width * loader.element_bytes);
    const twi_cast cast = twi_cast_select(plan->kernels, dtype, plan->carrier, TW_ROUNDING_HOST);
    twi_cast_run(&cast, worker->raw, worker->panel, step.height * step.width);
}

static void store_panel(twi_worker *worker, twi_rect step) {
    twi_row_table row_table;
    for (uint64_t row = 0; row < step.height; row++) {
        row_table.rows[row] =
            (uintptr_t)worker->panel + row * step.width * worker->plan->carrier_bytes;
    }
    twi_store(worker, &row_table, step);
}

static void store_keeping_groups(twi_worker *worker, const candidates *boxes, twi_rect step) {
    const twi_target *target = &worker->plan->target;
    uint8_t *before = worker->columns;
    if (worker->plan->in_place) {
        const size_t strip_bytes = step.width / target->tile.width * target->tile_bytes;
        twi_copy_rows(twi_out_at(worker, step.top, step.left), (ptrdiff_t)worker->out_pitch, before,
                      (ptrdiff_t)strip_bytes, strip_bytes, step.height / target->tile.height);
    }
    store_panel(worker, step);
    if (worker->plan->in_place) {
        twi_keep_old_groups(worker, before, step);
    }
    for (size_t i = 0; i < boxes->count; i++) {
        const twi_box_input box = candidate(worker, boxes, i);
        twi_keep_source_groups(worker, &box, step);
    }
}

static bool store_tensor_rect(twi_worker *worker, const twi_box_input *box, twi_rect from,
                              twi_rect rect) {
    const tw_plan *plan = worker->plan;
    if (twi_copy_tiles(worker, box, from, rect)) {
        return true;
    }
    if (twi_untilize_to_output(worker, box, from, rect)) {
        worker->prefetches_itself = rect.height == plan->block.height;
        return true;
    }
    if (!box->loader->verbatim || plan->keeps_groups) {
        return false;
    }
    if (worker->streams_groups && twi_stream_untiled(worker, box, from, rect)) {
        return true;
    }
    FOR_EACH_PART(step, rect, plan->step) {
        const twi_rect part = {from.top + (step.top - rect.top),
                               from.left + (step.left - rect.left), step.height, step.width};
        twi_read_physical(worker, box, part, worker->panel, step.width * plan->carrier_bytes);
        store_panel(worker, step);
    }
    return true;
}

static bool store_from_tensor(twi_worker *worker, const twi_box_input *box, twi_rect rect) {
    for (twi_rect from; rect.height > 0; rect.top += from.height, rect.height -= from.height) {
        if (!twi_find_in_tensor(worker, box, rect, &from) ||
            !store_tensor_rect(worker, box, from,
                               (twi_rect){rect.top, rect.left, from.height, rect.width})) {
            return false;
        }
    }
    return true;
}

static bool store_from_array(twi_worker *worker, const twi_box_input *box, twi_rect rect) {
    const tw_size2d table_size = {TWI_STEP_ROWS, rect.width};
    FOR_EACH_PART(part, rect, table_size) {
        twi_row_table row_table;
        if (!twi_point_at_rows(worker, box, part, &row_table)) {
            return false;
        }
        twi_store(worker, &row_table, part);
    }
    return true;
}

static bool store_from_columns(twi_worker *worker, const twi_box_input *box, twi_rect rect) {
    const tw_plan *plan = worker->plan;
    const size_t size = plan->carrier_bytes;
    const twi_transpose_kernel transpose =
        TWI_KERNEL(plan->kernels, transpose[twi_size_class(size)]);
    uintptr_t columns[TWI_TRANSPOSED_BLOCK_COLUMNS];
    if (!twi_point_at_columns(worker, box, rect, columns)) {
        return false;
    }
    if (twi_tilize_columns(worker, columns, rect)) {
        return true;
    }
    FOR_EACH_PART(step, rect, plan->step) {
        const twi_addresses lines = {(step.top - rect.top) * size,
                                     columns + (step.left - rect.left)};
        transpose(lines, step.width, step.height, worker->panel, step.width * size, &worker->ahead);
        store_panel(worker, step);
    }
    return true;
}

/* The short way, for a rectangle whose values all come from one box as they are. The last box
 * wins, so the others do not matter then. After a false, the rectangle is still to be done. */
static bool store_from_source(twi_worker *worker, const candidates *boxes, twi_rect rect) {
    if (boxes->count == 0) {
        return false;
    }
    const twi_box_input box = candidate(worker, boxes, boxes->count - 1);
    if (box.loader->source.spec) {
        return store_from_tensor(worker, &box, rect);
    }
    return !worker->plan->in_place &&
           ((worker->plan->transposing && store_from_columns(worker, &box, rect)) ||
            store_from_array(worker, &box, rect));
}

static void run_step(twi_worker *worker, const candidates *boxes, twi_rect step) {
    const tw_plan *plan = worker->plan;
    if (store_from_source(worker, boxes, step)) {
        return;
    }
    uint64_t most_covered = 0;
    for (size_t i = 0; i < boxes->count; i++) {
        const twi_box_input box = candidate(worker, boxes, i);
        most_covered = twi_max(most_covered, covered_area(worker, &box, step));
    }
    if (!plan->in_place) {
        load_constants(worker, step, most_covered);
    } else if (most_covered > 0) {
        load_destination(worker, step);
    } else {
        return;
    }
    for (size_t i = 0; i < boxes->count; i++) {
        const twi_box_input box = candidate(worker, boxes, i);
        twi_load(worker, &box, step);
    }
    if (plan->keeps_groups) {
        store_keeping_groups(worker, boxes, step);
    } else {
        store_panel(worker, step);
    }
}

/* As much of the block, from its top left, as the last box may fill without a break. */
static twi_rect leading_part(const twi_worker *worker, const candidates *boxes, twi_rect block) {
    const tw_plan *plan = worker->plan;
    const twi_region *region = candidate(worker, boxes, boxes->count - 1).region;
    const uint64_t columns = covered_count(worker, region, TWI_COLUMNS, block);
    const bool is_ragged =
        columns < block.width || (columns > plan->step.width && columns % TWI_TILE_SIDE != 0);
    block.width = is_ragged ? twi_round_down(columns, plan->step.width) : columns;
    twi_walk rows = twi_walk_rect(worker, region, TWI_ROWS, block);
    twi_span first;
    if (plan->transposing && plan->is_direct && twi_walk_next(&rows, &first)) {
        block.height = twi_max(twi_round_down(first.count, TWI_TILE_SIDE), TWI_TILE_SIDE);
    }
    return block;
}

/* Padding on the right, or between the matrices of a stack, keeps only the steps that touch it from
 * the short way. */
static void run_block(twi_worker *worker, const candidates *boxes, twi_rect block) {
    for (twi_rect rest; block.height > 0; block.top += rest.height, block.height -= rest.height) {
        const twi_rect lead = boxes->count > 0 ? leading_part(worker, boxes, block) : block;
        rest = (twi_rect){block.top, block.left, lead.height, block.width};
        worker->prefetches_itself = false;
        if (lead.width > 0 && store_from_source(worker, boxes, lead)) {
            rest.left += lead.width;
            rest.width -= lead.width;
        }
        if (rest.width > 0) {
            FOR_EACH_PART(step, rest, worker->plan->step) {
                run_step(worker, boxes, step);
            }
        }
    }
}

void twi_run_task(twi_worker *worker) {
    const tw_plan *plan = worker->plan;
    worker->has_pad_row = false;
    worker->ahead = (twi_prefetch){0};
    for (int i = 0; worker->streaming && i < TWI_WRITERS; i++) {
        worker->writers[i].next = NULL;
        worker->writers[i].held = 0;
    }

    /* Prefetching a block that is a long strip would push the one at hand out of the cache. */
    const bool looks_ahead = plan->is_large && !plan->in_place && !plan->is_direct;
    worker->prefetches_itself = false;
    candidates in_task;
    candidates found[2];
    find_candidates(worker, &(candidates){.end = box_count(worker)}, worker->task, &in_task);
    twi_rect block = part_of(worker->task, worker->task.top, worker->task.left, plan->block);
    find_candidates(worker, &in_task, block, &found[0]);
    for (int turn = 0; block.height > 0 && worker->status == TW_OK; turn ^= 1) {
        /* With no prefetching to do for the kernel, there is no reason to cut a strip short. */
        const bool whole_strips = worker->prefetches_itself && !plan->transposing;
        const tw_size2d size = {plan->block.height,
                                whole_strips ? worker->task.width : plan->block.width};
        const twi_rect next = next_part(worker->task, block, size);
        find_candidates(worker, &in_task, next, &found[!turn]);
        if (found[!turn].count > 0 && looks_ahead && !worker->prefetches_itself) {
            const twi_box_input box = candidate(worker, &found[!turn], found[!turn].count - 1);
            twi_look_ahead(worker, &box, next);
        }
        if (found[turn].count > 0 || !plan->in_place) {
            run_block(worker, &found[turn], block);
        }
        block = next;
    }
    twi_finish_stores(worker);
}
