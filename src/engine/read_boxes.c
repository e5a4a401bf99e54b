/* Reading what a task needs from computed sources, and from those that come through callbacks.
 *
 * The part of each box that falls in the task is cut into smaller boxes, whose elements are read
 * in the longest runs that the source allows. The task then runs on those, as if from memory. */
#include "base/arith.h"
#include "base/error.h"
#include "base/memory.h"
#include "engine/stages.h"

#include <fenv.h>
#include <stdlib.h>
#include <string.h>

/* Reading over a gap saves a call, so long as the buffer stays within this many times the data. */
enum { MOST_WASTE = 2, LONGEST_COMPUTED_GAP = 512 };
/* A call costs as much as copying a page, and the disk gives whole pages anyway. */
enum { LONGEST_CHEAP_GAP = 4096, GAPPED_READ_BYTES = 256 << 10 };

typedef struct stager {
    twi_worker *worker;
    const twi_box *box;
    uint64_t low[TW_MAX_RANK], count[TW_MAX_RANK]; /* The part wanted, from the box's origin. */
    size_t used;                                   /* Of the staging buffer. */
    tw_error *error;
} stager;

/* `length` numbers from `position` on, written in mixed radix, form a few boxes of digits. This
 * gives the first, and returns how many numbers it holds. */
static uint64_t first_digit_box(const uint64_t *radices, uint32_t digits, uint64_t position,
                                uint64_t length, uint64_t *low, uint64_t *count) {
    uint64_t volume = 1;
    bool whole_so_far = true;
    for (uint32_t i = digits; i-- > 0;) {
        low[i] = position % radices[i];
        count[i] = whole_so_far ? twi_min(radices[i] - low[i], length / volume) : 1;
        whole_so_far = whole_so_far && count[i] == radices[i];
        position /= radices[i];
        volume *= count[i];
    }
    return volume;
}

static uint64_t magnitude(int64_t stride) {
    return (uint64_t)llabs(stride);
}

/* The axes that move through the source, from the smallest stride to the largest. */
static uint32_t sort_by_stride(twi_box *box, twi_axis *sorted[TWI_MAX_AXES]) {
    uint32_t count = 0;
    for (twi_axis *axis = box->axes; axis < box->axes + box->axis_count; axis++) {
        if (axis->size > 1 && axis->stride != 0) {
            uint32_t at = count++;
            for (; at > 0 && magnitude(sorted[at - 1]->stride) > magnitude(axis->stride); at--) {
                sorted[at] = sorted[at - 1];
            }
            sorted[at] = axis;
        }
    }
    return count;
}

/* Scales and results may be subnormal, and the caller's process may flush those to zero. */
static tw_status compute_runs(twi_worker *worker, const twi_loader *loader, const twi_runs *runs,
                              uint8_t *out) {
    fenv_t environment;
    fegetenv(&environment);
    fesetenv(FE_DFL_ENV);
    const tw_status status = loader->source.arithmetic.count > 0
                                 ? twi_compute_runs(worker, loader, runs, out)
                                 : twi_decode_runs(worker, loader, runs, out);
    fesetenv(&environment);
    return status;
}

static tw_status read_runs(twi_worker *worker, const twi_loader *loader, const twi_runs *runs,
                           uint8_t *out) {
    if (twi_is_computed(&loader->source)) {
        return compute_runs(worker, loader, runs, out);
    }
    if (loader->packed) {
        return twi_unpack_runs(worker, loader, runs, out);
    }
    const twi_input *input = &worker->inputs[loader->source.input];
    const twi_source *source = &loader->source;
    for (uint64_t run = 0; run < runs->count; run++, out += runs->bytes) {
        const uint64_t offset = twi_run_offset(runs, run);
        if (!runs->together) {
            TWI_TRY(
                input->read(input->user, source->start + offset, out, runs->bytes, worker->error));
            continue;
        }
        /* It asks for all up to the last run, or the next sibling would have to start again. */
        const uint64_t wanted = twi_reading_bytes(runs, run);
        const uint64_t pitch = twi_max((uint64_t)runs->axes[0]->stride, runs->bytes);
        const uint64_t there = source->bytes - offset;
        const uint8_t *bytes =
            twi_read_input(worker, TWI_AHEAD_DATA, source->input, source->start + offset,
                           twi_min(wanted - pitch + runs->bytes, there), twi_min(wanted, there));
        if (!bytes) {
            return worker->status;
        }
        memcpy(out, bytes, runs->bytes);
    }
    return TW_OK;
}

/* Gaps are worth reading if the siblings use most of them, if they hold codes, which are small
 * beside the values, or if they are short. */
static uint64_t runs_together(const tw_plan *plan, const twi_loader *loader, const twi_runs *runs) {
    if (runs->axis_count == 0 || runs->axes[0]->stride < 0) {
        return 0;
    }
    const uint64_t pitch = (uint64_t)runs->axes[0]->stride;
    uint64_t count = 1;
    for (uint32_t i = 0; i < runs->axis_count && runs->axes[i]->stride == (int64_t)(count * pitch);
         i++) {
        count *= runs->axes[i]->size;
    }
    const twi_code_format codes = loader->source.decoder.codes;
    const uint64_t shares = twi_max(codes ? 16 / twi_code_bits(codes) : 1, plan->siblings.count);
    if (shares > 1 && pitch <= MOST_WASTE * shares * runs->bytes) {
        return count;
    }
    return pitch <= runs->bytes + LONGEST_CHEAP_GAP ? twi_min(count, GAPPED_READ_BYTES / pitch) : 0;
}

/* Reads the box's elements into the staging buffer, and rewrites the box to find them there. The
 * inner axes keep their strides, within runs that are each one read. */
static tw_status read_box(stager *stage, twi_box *box) {
    const tw_plan *plan = stage->worker->plan;
    const twi_loader *loader = &plan->loaders[box->source];
    twi_axis *axes[TWI_MAX_AXES];
    const uint32_t axis_count = sort_by_stride(box, axes);
    uint64_t run_bytes = loader->element_bytes;
    uint64_t useful_bytes = run_bytes;
    uint64_t lead = 0; /* From the start of a run to its first element. */
    uint32_t inner = 0;
    for (; inner < axis_count; inner++) {
        const uint64_t reach = (axes[inner]->size - 1) * magnitude(axes[inner]->stride);
        useful_bytes *= axes[inner]->size;
        /* Values in a gap would have to be worked out too, which pays only if it is short. */
        const bool is_dear = (twi_is_computed(&loader->source) || loader->packed) &&
                             magnitude(axes[inner]->stride) > run_bytes + LONGEST_COMPUTED_GAP;
        if (is_dear || run_bytes + reach > MOST_WASTE * useful_bytes) {
            break;
        }
        run_bytes += reach;
        lead += axes[inner]->stride < 0 ? reach : 0;
    }
    twi_runs runs = {box->offset - (int64_t)lead, 1, run_bytes, axes + inner,
                     axis_count - inner,          0};
    for (uint32_t i = inner; i < axis_count; i++) {
        runs.count *= axes[i]->size;
    }
    runs.together = runs_together(plan, loader, &runs);
    twi_buffer *staging = &stage->worker->buffers->staging;
    if (!twi_buffer_reserve(plan, staging, stage->used + runs.count * run_bytes)) {
        return twi_out_of_memory(stage->error);
    }
    TWI_TRY(read_runs(stage->worker, loader, &runs, staging->data + stage->used));
    box->offset = (int64_t)(stage->used + lead);
    stage->used += runs.count * run_bytes;
    for (uint64_t i = inner, stride = run_bytes; i < axis_count; stride *= axes[i++]->size) {
        axes[i]->stride = (int64_t)stride;
    }
    return TW_OK;
}

static tw_status add_staged(stager *stage, twi_box box, bool needs_reading) {
    twi_worker *worker = stage->worker;
    twi_buffers *buffers = worker->buffers;
    const tw_plan *plan = worker->plan;
    if (!twi_reserve(&plan->allocator, &buffers->staged, &buffers->staged_capacity,
                     worker->staged_count + 1, sizeof *buffers->staged)) {
        return twi_out_of_memory(stage->error);
    }
    if (needs_reading) {
        TWI_TRY(read_box(stage, &box));
    }
    twi_region_from_box(&plan->target.geometry, &box, &buffers->staged[worker->staged_count++]);
    return TW_OK;
}

/* Narrows `part` to the wanted range in each dim from `dim` on. A dim with several axes may need
 * several boxes for that. */
static tw_status clip_from(stager *stage, twi_box part, uint32_t dim, uint32_t first_axis) {
    if (dim == stage->worker->plan->target.geometry.whole_shape.rank) {
        return add_staged(stage, part, true);
    }
    const twi_axis *axes = stage->box->axes + first_axis;
    uint64_t sizes[TWI_MAX_AXES];
    uint32_t axis_count = 0;
    for (; first_axis + axis_count < part.axis_count && axes[axis_count].dim == dim; axis_count++) {
        sizes[axis_count] = axes[axis_count].size;
        if (axes[axis_count].indices) {
            return twi_fail(stage->error, TW_ERROR_UNSUPPORTED,
                            "a gather needs a plain source in memory");
        }
    }
    const int64_t offset = part.offset;
    for (uint64_t done = 0; done < stage->count[dim];) {
        uint64_t low[TWI_MAX_AXES];
        uint64_t count[TWI_MAX_AXES];
        part.origin[dim] = stage->box->origin[dim] + stage->low[dim] + done;
        part.offset = offset;
        done += first_digit_box(sizes, axis_count, stage->low[dim] + done, stage->count[dim] - done,
                                low, count);
        for (uint32_t i = 0; i < axis_count; i++) {
            part.offset += (int64_t)low[i] * axes[i].stride;
            part.axes[first_axis + i].size = count[i];
        }
        TWI_TRY(clip_from(stage, part, dim + 1, first_axis + axis_count));
    }
    return TW_OK;
}

/* Stages where a box of the piece's logical indices meets the stager's box. */
static tw_status stage_overlap(stager *stage, const uint64_t *low, const uint64_t *count) {
    const twi_worker *worker = stage->worker;
    const twi_box *box = stage->box;
    for (uint32_t dim = 0, axis = 0; dim < worker->plan->target.geometry.whole_shape.rank; dim++) {
        uint64_t extent = 1;
        for (; axis < box->axis_count && box->axes[axis].dim == dim; axis++) {
            extent *= box->axes[axis].size;
        }
        const uint64_t start = worker->piece_origin[dim] + low[dim];
        const uint64_t begin = twi_max(start, box->origin[dim]);
        const uint64_t end = twi_min(start + count[dim], box->origin[dim] + extent);
        if (begin >= end) {
            return TW_OK;
        }
        stage->low[dim] = begin - box->origin[dim];
        stage->count[dim] = end - begin;
    }
    return clip_from(stage, *box, 0, 0);
}

static tw_status stage_box(stager *stage) {
    const twi_logical_geometry *geometry = &stage->worker->plan->target.geometry;
    const twi_rect task = stage->worker->task;
    const uint32_t row_dims = geometry->piece_shape.rank ? geometry->piece_shape.rank - 1 : 0;
    uint64_t low[TW_MAX_RANK] = {0};
    uint64_t count[TW_MAX_RANK] = {0};
    low[row_dims] = twi_logical_before(&geometry->padding[TWI_COLUMNS], task.left);
    count[row_dims] =
        twi_logical_before(&geometry->padding[TWI_COLUMNS], task.left + task.width) - low[row_dims];
    const uint64_t end = twi_logical_before(&geometry->padding[TWI_ROWS], task.top + task.height);
    for (uint64_t row = twi_logical_before(&geometry->padding[TWI_ROWS], task.top); row < end;) {
        row += first_digit_box(geometry->piece_shape.dims, row_dims, row, end - row, low, count);
        TWI_TRY(stage_overlap(stage, low, count));
    }
    return TW_OK;
}

tw_status twi_read_boxes(twi_worker *worker) {
    const tw_plan *plan = worker->plan;
    stager stage = {.worker = worker, .error = worker->error};
    worker->staged_count = 0;
    for (size_t i = 0; plan->stages && i < plan->region_count; i++) {
        stage.box = &plan->boxes[i];
        if (!twi_may_touch(worker, &plan->regions[i], worker->task)) {
            continue;
        }
        if (twi_is_staged(worker, &plan->loaders[stage.box->source])) {
            TWI_TRY(stage_box(&stage));
        } else {
            TWI_TRY(add_staged(&stage, *stage.box, false));
        }
    }
    return TW_OK;
}
