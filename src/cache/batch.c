#include "cache/batch.h"

#include "base/arith.h"
#include "base/error.h"
#include "base/memory.h"
#include "base/pool.h"
#include "base/sort.h"

#include <stdatomic.h>

/* Each has up to 24 MiB of scratch, and so many already outrun any disk. */
enum { DEFAULT_MOST_THREADS = 8 };

typedef struct twi_batch_state {
    const twi_batch *batch;
    uint32_t threads;
    uint64_t bytes;
    atomic_uint_fast64_t bytes_done;
    atomic_bool cancelled, failed;
} twi_batch_state;

tw_status twi_item_progress(twi_running_item *running, uint64_t bytes_done, tw_error *error) {
    twi_batch_state *state = running->state;
    const uint64_t counted = twi_max(running->bytes_counted, twi_min(bytes_done, running->bytes));
    state->bytes_done += counted - running->bytes_counted;
    running->bytes_counted = counted;
    const tw_progress *progress = state->batch->progress;
    if (running->is_caller && progress && progress->report && !state->cancelled &&
        !progress->report(progress->user, state->bytes_done, state->bytes)) {
        state->cancelled = true;
    }
    return state->cancelled || state->failed ? twi_fail(error, TW_ERROR_CANCELLED, "cancelled")
                                             : TW_OK;
}

static bool report_item(void *running, uint64_t done, uint64_t total) {
    (void)total;
    return twi_item_progress(running, done, NULL) == TW_OK;
}

static tw_status run_item(void *user, uint64_t index, uint32_t worker, tw_error *error) {
    twi_batch_state *state = user;
    const twi_batch_item *item = &state->batch->items[index];
    twi_running_item running = {.index = item->index,
                                .threads = state->threads,
                                .state = state,
                                .is_caller = worker == 0,
                                .bytes = item->bytes,
                                .progress = {report_item, &running}};
    tw_status status = twi_item_progress(&running, 0, error);
    if (status == TW_OK) {
        status = state->batch->run(state->batch->user, &running, error);
    }
    if (status == TW_OK) {
        state->bytes_done += running.bytes - running.bytes_counted;
    } else if (status != TW_ERROR_CANCELLED) {
        state->failed = true;
    }
    /* Stopping because another item failed must not hide that failure. */
    return status == TW_ERROR_CANCELLED && !state->cancelled ? TW_OK : status;
}

static int costliest_first(const void *left, const void *right) {
    const twi_batch_item *a = left;
    const twi_batch_item *b = right;
    if (a->cost != b->cost) {
        return a->cost > b->cost ? -1 : 1;
    }
    return (a->index > b->index) - (a->index < b->index);
}

static void sort_items(const twi_batch *batch) {
    twi_sort(batch->items, batch->count, sizeof *batch->items, costliest_first);
}

tw_status twi_batch_run(tw_context *context, const twi_batch *batch, tw_error *error) {
    const uint32_t threads = (uint32_t)twi_min(
        tw_context_threads(context), batch->threads ? batch->threads : DEFAULT_MOST_THREADS);
    twi_batch_state state = {.batch = batch, .threads = threads};
    sort_items(batch);
    for (size_t i = 0; i < batch->count; i++) {
        state.bytes = twi_add(state.bytes, batch->items[i].bytes);
    }
    TWI_TRY(twi_parallel_for_nested(context, batch->count, threads, run_item, &state, error));
    twi_running_item last = {.state = &state, .is_caller = true};
    return twi_item_progress(&last, 0, error);
}

static bool report_overall(void *user, uint64_t done, uint64_t total) {
    const twi_overall_progress *overall = user;
    const tw_progress *progress = overall->progress;
    (void)total;
    return !progress || !progress->report ||
           progress->report(progress->user, overall->before + done, overall->total);
}

tw_progress twi_progress_within(twi_overall_progress *overall) {
    return (tw_progress){report_overall, overall};
}

tw_status twi_check_part(uint32_t part, uint32_t *part_count, tw_error *error) {
    if (part > *part_count) {
        return twi_invalid(error, "there is no part %" PRIu32 " of %" PRIu32, part, *part_count);
    }
    *part_count = (uint32_t)twi_max(*part_count, 1);
    return TW_OK;
}

/* The load of each part, in a heap with the lightest on top. */
typedef struct load {
    uint64_t cost;
    uint32_t part;
} load;

static bool is_lighter(load a, load b) {
    return a.cost != b.cost ? a.cost < b.cost : a.part < b.part;
}

static void sink_top(load *heap, size_t count) {
    const load top = heap[0];
    size_t at = 0;
    for (size_t child = 1; child < count; at = child, child = 2 * at + 1) {
        child += child + 1 < count && is_lighter(heap[child + 1], heap[child]);
        if (!is_lighter(heap[child], top)) {
            break;
        }
        heap[at] = heap[child];
    }
    heap[at] = top;
}

tw_status twi_batch_keep_part(const tw_allocator *allocator, twi_batch *batch, uint32_t part,
                              uint32_t part_count, tw_error *error) {
    const size_t busy_parts = twi_min(part_count, batch->count);
    load *heap = twi_alloc(allocator, busy_parts, sizeof *heap);
    if (!heap) {
        return twi_out_of_memory(error);
    }
    for (size_t i = 0; i < busy_parts; i++) {
        heap[i].part = (uint32_t)i;
    }
    sort_items(batch);
    size_t kept = 0;
    for (size_t i = 0; i < batch->count; i++) {
        const twi_batch_item item = batch->items[i];
        if (heap[0].part == part) {
            batch->items[kept++] = item;
        }
        heap[0].cost = twi_add(heap[0].cost, item.cost);
        sink_top(heap, busy_parts);
    }
    batch->count = kept;
    twi_free(allocator, heap);
    return TW_OK;
}
