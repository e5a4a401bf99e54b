/* What one thread needs to run a task.
 *
 * A task passes through these buffers. Those on the left are on the heap, and exist only for files
 * and computed sources. The others are in the worker, on the stack, and fit the first-level cache.
 *
 *     input -> read-ahead -> staging --load--> (columns) -> (raw) -> panel
 *                            output <--store-- (batch[1]) <- (batch[0], raw) <-'
 *
 * Each stage is skipped when it has nothing to do. With the source in memory and in the right
 * dtype, the store reads it in place, and no buffer is touched at all.
 *
 * The scratch buffers are reused, to keep a step in the cache. What makes that safe is that a step
 * is loaded whole before it is stored, and that only the panel and `pad_row` carry anything from
 * the one stage to the other:
 *
 *     buffer     while a step is loaded                  while it is stored
 *     panel      the step, in the carrier dtype          the same, read only
 *     raw        values before their cast; a row of      first half: a tile, transposed;
 *                the fill value                          second half: values after their cast
 *     columns    lines of a packed source, before they   the destination's old tiles, for a change
 *                are transposed or thinned               in place
 *     batch[0]   groups decoded from a packed source     groups gathered for a cast
 *     batch[1]   unused                                  finished bytes, to go past the cache
 *     pad_row    a row of the pad value, filled once     the same, read only
 *
 * So a new stage may borrow any buffer but those two, provided that it holds nothing there across a
 * call to another stage. */
#ifndef TWI_ENGINE_WORKER_H
#define TWI_ENGINE_WORKER_H

#include "engine/plan.h"

enum { TWI_WRITERS = 32, TWI_MAX_STREAMS = 256, TWI_MAX_CANDIDATES = 64 };

typedef struct twi_buffer {
    uint8_t *data; /* At the first cache line of the allocation. */
    size_t capacity;
    void *allocation;
} twi_buffer;

/* A region, and where its source's bytes are. */
typedef struct twi_box_input {
    const twi_region *region;
    const twi_loader *loader;
    const uint8_t *data; /* NULL for a packed tensor that is read through a callback. */
} twi_box_input;

/* Bytes `start` to `end` - 1 of an input, kept because the next read is likely to want them. */
typedef struct twi_read_ahead {
    twi_buffer buffer;
    uint32_t input;
    uint64_t start, end;
} twi_read_ahead;

typedef enum twi_read_ahead_kind {
    TWI_AHEAD_DATA, /* Packed tiles, or codes. */
    TWI_AHEAD_SCALES,
    TWI_AHEAD_ZERO_POINTS,
    TWI_READ_AHEADS
} twi_read_ahead_kind;

/* What a thread keeps from task to task of a plan that stages. */
typedef struct twi_buffers {
    twi_buffer staging, output;
    twi_region *staged; /* The task's parts of the boxes, by their offsets in `staging`. */
    size_t staged_capacity;
    twi_read_ahead read_aheads[TWI_READ_AHEADS];
} twi_buffers;

/* Equally long ranges of a source, which some axes of a box step through, innermost first. */
typedef struct twi_runs {
    int64_t first; /* The offset of the first. */
    uint64_t count, bytes;
    twi_axis *const *axes;
    uint32_t axis_count;
    /* If not 0, each stretch of this many runs lies at a steady pitch, and is best read at once
     * with what lies between them. */
    uint64_t together;
} twi_runs;

/* Streams whole cache lines, and holds the rest back until the bytes after them come. */
typedef struct twi_writer {
    uint8_t *next;
    size_t held;
    uint8_t line[TWI_CACHE_LINE];
} twi_writer;

/* Offsets of the groups in some rows of a run of tiles, kept because steps repeat. */
typedef struct twi_group_table {
    const tw_spec *spec;
    uint32_t rows, groups, phase;
    uintptr_t data[TWI_BATCH_GROUPS], exponents[TWI_BATCH_GROUPS];
} twi_group_table;

/* Lives on the stack, and is too large to clear: run.c and twi_run_task set what needs it. */
typedef struct twi_worker {
    const tw_plan *plan;
    const twi_input *inputs;
    twi_buffers *buffers;
    tw_status status; /* The first failure. Stages go on harmlessly, and the block ends the task. */
    tw_error *error;

    uint64_t piece_origin[TW_MAX_RANK];
    size_t staged_count;
    /* The task's top left tile, and the distance to the one below. */
    twi_rect task;
    uint8_t *out;
    size_t out_pitch;
    bool streaming;      /* The output bypasses the cache. */
    bool streams_groups; /* It also needs no conversion, and groups are aligned in it. */
    bool has_pad_row;
    /* The last block went to a kernel that prefetches, so the next needs no twi_look_ahead. */
    bool prefetches_itself;

    twi_prefetch ahead;
    uintptr_t streams[TWI_MAX_STREAMS];
    twi_writer writers[TWI_WRITERS];
    twi_group_table table;

    _Alignas(TWI_CACHE_LINE) uint8_t panel[TWI_STEP_BYTES];
    uint8_t raw[TWI_STEP_BYTES];
    uint8_t columns[TWI_STEP_BYTES];
    uint8_t batch[2][TWI_BATCH_BYTES];
    uint8_t pad_row[TWI_PAD_ROW_BYTES];
} twi_worker;

/* The rows of a rectangle in the carrier dtype, in the panel or still in the source. */
typedef struct twi_row_table {
    uintptr_t rows[TWI_STEP_ROWS];
} twi_row_table;

static inline twi_walk twi_walk_rect(const twi_worker *worker, const twi_region *region,
                                     twi_side side, twi_rect rect) {
    const uint64_t begin = side == TWI_ROWS ? rect.top : rect.left;
    const uint64_t length = side == TWI_ROWS ? rect.height : rect.width;
    return (twi_walk){
        &worker->plan->target.geometry, worker->piece_origin, region, side, begin, begin + length};
}

/* Whether a task finds the source's values in the staging buffer. */
static inline bool twi_is_staged(const twi_worker *worker, const twi_loader *loader) {
    const twi_source *source = &loader->source;
    return twi_is_computed(source) || loader->packed ||
           (!source->spec && worker->inputs[source->input].read);
}

/* Lets the prefetcher catch up with work that did not tick. */
void twi_tick_for(twi_worker *worker, size_t bytes);
/* Keeps the buffer's contents. False if memory ran out. */
bool twi_buffer_reserve(const tw_plan *plan, twi_buffer *buffer, size_t bytes);
/* False only if the region has nothing in the rectangle. */
bool twi_may_touch(const twi_worker *worker, const twi_region *region, twi_rect rect);
/* Gives `bytes` of an input, valid until the next call for that kind, or NULL after a failure. If
 * it has to read, it reads `wanted` bytes where that is more, and the input must have them. */
const uint8_t *twi_read_input(twi_worker *worker, twi_read_ahead_kind kind, uint32_t input,
                              uint64_t start, size_t bytes, size_t wanted);
/* Bytes of a packed source, valid until the next call. NULL after a failure. */
const uint8_t *twi_tensor_bytes(twi_worker *worker, const twi_box_input *box, uint64_t offset,
                                size_t bytes);
/* The run of such a source's tiles from the first of a rectangle to its last. */
const uint8_t *twi_tiles_under(twi_worker *worker, const twi_box_input *box, twi_rect rect);
uint8_t *twi_out_at(const twi_worker *worker, uint64_t row, uint64_t column);
uint64_t twi_run_offset(const twi_runs *runs, uint64_t index);
/* How far it pays to read, from the start of this run. */
uint64_t twi_reading_bytes(const twi_runs *runs, uint64_t index);
/* Casts, and records a failure if the plan checks ranges and a value does not fit. */
void twi_cast_checked(twi_worker *worker, const twi_cast *cast, const uint8_t *in, uint8_t *out,
                      size_t count);

#endif
