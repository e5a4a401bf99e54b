/* Listing the source bytes of the next block for the prefetcher. A wrong guess only costs time. */
#include "base/arith.h"
#include "engine/stages.h"

enum { LONGEST_STREAM = 4096 };

/* Ranges of addresses, joined where they touch and cut into streams of one length. */
typedef struct stream_list {
    uintptr_t *streams;
    size_t count, stream_bytes;
    uintptr_t start, end; /* The range that may still grow. */
} stream_list;

static void close_range(stream_list *list) {
    if (list->count == 0) {
        list->stream_bytes = twi_min(list->end - list->start, LONGEST_STREAM);
    }
    for (; list->start < list->end && list->count < TWI_MAX_STREAMS;
         list->start += list->stream_bytes) {
        list->streams[list->count++] = list->start;
    }
}

static void add_range(stream_list *list, uintptr_t start, uint64_t bytes) {
    if (start < list->start || start > list->end + TWI_CACHE_LINE) {
        close_range(list);
        list->start = list->end = start;
    }
    list->end = twi_max(list->end, start + bytes);
}

static void add_array_lines(stream_list *list, const twi_box_input *box, twi_span starts,
                            uint64_t length) {
    const uintptr_t first = (uintptr_t)box->data + (uintptr_t)starts.offset;
    const uint64_t bytes = length * box->loader->element_bytes;
    if ((uint64_t)starts.stride <= bytes + TWI_CACHE_LINE) {
        add_range(list, first, (starts.count - 1) * (uint64_t)starts.stride + bytes);
        return;
    }
    for (uint64_t i = 0; i < starts.count; i++) {
        add_range(list, first + i * (uintptr_t)starts.stride, bytes);
    }
}

static void add_tensor_lines(stream_list *list, const twi_box_input *box, twi_span starts,
                             uint64_t length) {
    const tw_spec *spec = box->loader->source.spec;
    const tw_geometry *geometry = &spec->geometry;
    const bool tiled = twi_is_tiled(spec);
    const tw_size2d tile = tiled ? geometry->page_shape : (tw_size2d){1, 1};
    const uint64_t tile_bytes = tiled ? geometry->page_bytes : box->loader->element_bytes;
    const uint64_t width = geometry->logical_2d_shape.width;
    const uint64_t row = (uint64_t)starts.offset / width;
    const uint64_t column = (uint64_t)starts.offset % width;
    const uint64_t rows = starts.stride == (int64_t)width ? starts.count : 1;
    const uint64_t left = twi_physical_position(&spec->columns, column) / tile.width;
    const uint64_t right =
        twi_physical_position(&spec->columns, twi_min(column + length, width) - 1) / tile.width;
    const uint64_t across = geometry->physical_shape.width / tile.width;
    const uint64_t last = twi_physical_position(&spec->rows, row + rows - 1) / tile.height;
    for (uint64_t strip = twi_physical_position(&spec->rows, row) / tile.height;
         strip <= last && list->count < TWI_MAX_STREAMS; strip++) {
        add_range(list, (uintptr_t)box->data + (strip * across + left) * tile_bytes,
                  (right - left + 1) * tile_bytes);
    }
}

/* The first spans of a side, for as long as they run on through the source. */
static twi_span contiguous_run(twi_walk walk, int64_t unit) {
    twi_span run = {0};
    for (twi_span span; twi_walk_next(&walk, &span) && (span.stride == unit || span.count == 1);) {
        if (run.count > 0 && span.offset != run.offset + (int64_t)run.count * unit) {
            break;
        }
        run.offset = run.count > 0 ? run.offset : span.offset;
        run.count += span.count;
    }
    return run;
}

void twi_look_ahead(twi_worker *worker, const twi_box_input *box, twi_rect block) {
    const bool transposing = worker->plan->transposing;
    const twi_span run = contiguous_run(
        twi_walk_rect(worker, box->region, transposing ? TWI_ROWS : TWI_COLUMNS, block),
        box->loader->unit);
    twi_walk lines =
        twi_walk_rect(worker, box->region, transposing ? TWI_COLUMNS : TWI_ROWS, block);
    stream_list list = {.streams = worker->streams};
    for (twi_span starts; box->data && run.count > 0 && twi_walk_next(&lines, &starts);) {
        starts.offset += run.offset;
        if (box->loader->source.spec) {
            add_tensor_lines(&list, box, starts, run.count);
        } else {
            add_array_lines(&list, box, starts, run.count);
        }
    }
    close_range(&list);
    for (; list.count % TWI_STREAMS_AT_ONCE != 0; list.count++) {
        list.streams[list.count] = list.streams[list.count - 1];
    }

    /* Blocks are alike, so the last one's ticks say how fast to go. */
    const size_t stream_bytes =
        list.stream_bytes + (list.count && list.streams[0] % TWI_CACHE_LINE ? TWI_CACHE_LINE : 0);
    const uint64_t cost = list.count / TWI_STREAMS_AT_ONCE *
                          twi_div_up(stream_bytes, TWI_CACHE_LINE) * TWI_FETCH_COST;
    const uint32_t ticks = worker->ahead.ticks;
    worker->ahead = (twi_prefetch){
        .streams = list.streams,
        .streams_end = list.streams + list.count,
        .stream_bytes = stream_bytes,
        .credit_per_tick = ticks ? (uint32_t)twi_div_up(cost, ticks) : TWI_FETCH_COST,
    };
}
