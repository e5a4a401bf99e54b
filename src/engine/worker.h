/* What one thread needs to run a task, and the stages that it runs. */
#ifndef TWI_ENGINE_WORKER_H
#define TWI_ENGINE_WORKER_H

#include "engine/plan.h"

enum { TWI_WRITERS = 32, TWI_MAX_STREAMS = 256, TWI_MAX_CANDIDATES = 64 };

typedef struct twi_buffer {
    uint8_t *data;
    size_t capacity;
} twi_buffer;

/* A region, and where its source's bytes are. */
typedef struct twi_box_input {
    const twi_region *region;
    const twi_region *unstaged; /* The same elements, by their offsets in the real source. */
    const twi_loader *loader;
    const uint8_t *data; /* NULL for a packed tensor that is read through a callback. */
} twi_box_input;

/* A box whose elements were read into the staging buffer. */
typedef struct twi_staged {
    twi_region region, unstaged;
} twi_staged;

/* What a thread keeps from task to task of a run through callbacks. */
typedef struct twi_buffers {
    twi_buffer staging, read_ahead, output;
    twi_staged *staged;
    size_t staged_capacity;
    /* The bytes of a packed tensor that `read_ahead` holds. */
    uint32_t read_ahead_input;
    uint64_t read_ahead_start, read_ahead_end;
} twi_buffers;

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

/* Lives on the stack, and is too large to clear: twi_run_task sets what needs it. */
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

    twi_prefetch ahead;
    uintptr_t streams[TWI_MAX_STREAMS];
    twi_writer writers[TWI_WRITERS];
    twi_group_table table;

    _Alignas(TWI_CACHE_LINE) uint8_t panel[TWI_STEP_BYTES]; /* A step, in the carrier. */
    uint8_t raw[TWI_STEP_BYTES];                            /* A step, before conversion. */
    uint8_t columns[TWI_STEP_BYTES];                        /* A step, before transposing. */
    uint8_t batch[2][TWI_BATCH_BYTES];
    uint8_t pad_row[TWI_BLOCK_ROW_BYTES];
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

/* task.c: fills the task's output. */
void twi_run_task(twi_worker *worker);
/* False only if the region has nothing in the rectangle. */
bool twi_may_touch(const twi_worker *worker, const twi_region *region, twi_rect rect);
/* Converts, and records a failure if the plan checks ranges and a value does not fit. */
void twi_cast_checked(twi_worker *worker, const twi_cast *cast, const uint8_t *in, uint8_t *out,
                      size_t count);

/* stage.c: reads what the task needs of plain sources that come through callbacks. */
tw_status twi_read_boxes(twi_worker *worker, tw_error *error);
bool twi_buffer_reserve(const tw_plan *plan, twi_buffer *buffer, size_t bytes);

/* lookahead.c: aims the prefetcher at a block. */
void twi_look_ahead(twi_worker *worker, const twi_box_input *box, twi_rect block);

/* load.c */
/* Points the row table at the source, if the box has all the rectangle's values as they are needed.
 */
bool twi_point_at_rows(twi_worker *worker, const twi_box_input *box, twi_rect rect,
                       twi_row_table *row_table);
/* The same for a source that runs down the columns: the address at the top of each. */
bool twi_point_at_columns(const twi_worker *worker, const twi_box_input *box, twi_rect rect,
                          uintptr_t *columns);
/* Whether the top of `rect`, in whole pages, is one physical rectangle of a packed box. */
bool twi_find_in_tensor(const twi_worker *worker, const twi_box_input *box, twi_rect rect,
                        twi_rect *from);
/* Loads the box's part of a step into the panel, whose rows lie end to end. */
void twi_load(twi_worker *worker, const twi_box_input *box, twi_rect step);

/* scale.c: from float8 in `raw` to the carrier in the panel. */
void twi_scale_step(twi_worker *worker, const twi_box_input *box, twi_rect step);

/* read_tensor.c */
/* Bytes of a packed source, valid until the next call. NULL after a failure. */
const uint8_t *twi_tensor_bytes(twi_worker *worker, const twi_box_input *box, uint64_t offset,
                                size_t bytes);
/* Reads a physical rectangle in the loader's dtype. */
void twi_read_physical(twi_worker *worker, const twi_box_input *box, twi_rect rect, uint8_t *out,
                       size_t pitch);
/* Streams a physical rectangle to the output's rows, if it is whole groups of plain tiles. */
bool twi_stream_untiled(twi_worker *worker, const twi_box_input *box, twi_rect from, twi_rect to);
/* Reads `length` consecutive logical elements from each offset of a span. */
void twi_read_lines(twi_worker *worker, const twi_box_input *box, twi_span starts, uint64_t length,
                    uint8_t *out, size_t pitch);

/* store.c */
uint8_t *twi_out_at(const twi_worker *worker, uint64_t row, uint64_t column);
/* Writes finished bytes, of the row of tiles that holds `row`. */
void twi_emit(twi_worker *worker, uint64_t row, uint8_t *out, const uint8_t *bytes, size_t count);
void twi_store(twi_worker *worker, const twi_row_table *row_table, twi_rect rect);
void twi_finish_stores(twi_worker *worker);

/* verbatim.c: bytes that come through unchanged. */
/* Copies a physical rectangle of the box to `step`, if both are whole tiles of one kind. */
bool twi_copy_tiles(twi_worker *worker, const twi_box_input *box, twi_rect from, twi_rect step);
/* After a step of block floats is stored from the panel: puts back the box's own bytes for each
 * group whose values are exactly those of one of its groups. */
void twi_keep_source_groups(twi_worker *worker, const twi_box_input *box, twi_rect step);
/* The same for the groups that the destination had: `before` is a copy of the step's tiles. */
void twi_keep_old_groups(twi_worker *worker, const uint8_t *before, twi_rect step);

#endif
