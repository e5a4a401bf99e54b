/* Sharing files among threads and among machines, with one count of progress. */
#ifndef TWI_CACHE_BATCH_H
#define TWI_CACHE_BATCH_H

#include "tilewright/files.h"

typedef struct twi_batch_item {
    size_t index;   /* The caller's number for it. */
    uint64_t bytes; /* What it adds to the progress. */
    uint64_t cost;
} twi_batch_item;

/* An item, while a thread works on it. */
typedef struct twi_running_item {
    size_t index;     /* Of its item. */
    uint32_t threads; /* That the item may use. */
    struct twi_batch_state *state;
    bool is_caller; /* Only the calling thread may run the progress callback. */
    uint64_t bytes, bytes_counted;
    tw_progress progress; /* twi_item_progress, for code that knows nothing of batches. */
} twi_running_item;

typedef struct twi_batch {
    twi_batch_item *items; /* They get reordered. */
    size_t count;
    uint32_t threads; /* At most this many of the context's. 0: as many as keep memory small. */
    tw_status (*run)(void *user, twi_running_item *running, tw_error *error);
    void *user;
    const tw_progress *progress;
} twi_batch;

/* Runs each item once, the costliest first. Writers of one file wait for each other, so threads
 * share an item only once there are none left to start. A failure stops the others at their next
 * report. */
tw_status twi_batch_run(tw_context *context, const twi_batch *batch, tw_error *error);
/* Says how many of its bytes are done. Fails if it should stop. */
tw_status twi_item_progress(twi_running_item *running, uint64_t bytes_done, tw_error *error);

/* Makes one count of progress out of several batches, which run one after another. */
typedef struct twi_overall_progress {
    const tw_progress *progress; /* The caller's, or NULL. */
    uint64_t before, total;      /* The bytes of the earlier batches, and of all. */
} twi_overall_progress;

/* What to give each of the batches. */
tw_progress twi_progress_within(twi_overall_progress *overall);

/* Checks a caller's choice of a share, and makes a `part_count` of 0 into 1. */
tw_status twi_check_part(uint32_t part, uint32_t *part_count, tw_error *error);
/* Keeps one of `part_count` shares of about equal cost. Every machine gets the same shares. */
tw_status twi_batch_keep_part(const tw_allocator *allocator, twi_batch *batch, uint32_t part,
                              uint32_t part_count, tw_error *error);

#endif
