/* A small thread pool that sleeps when idle and survives fork(). */
#ifndef TWI_BASE_POOL_H
#define TWI_BASE_POOL_H

#include "tilewright/context.h"

/* `worker` is below the thread count that was asked for, and no two tasks that run at once share
 * it. Worker 0 is the calling thread. `error` is never NULL. */
typedef tw_status (*twi_task)(void *user, uint64_t index, uint32_t worker, tw_error *error);

/* Runs tasks 0 to count - 1, handed out in order, on up to `threads` of the context's threads (0:
 * all). After a failure no more start, and the failure with the lowest index is returned. The
 * calling thread runs task 0, and all the others too while the pool is busy. */
tw_status twi_parallel_for(tw_context *context, uint64_t count, uint32_t threads, twi_task task,
                           void *user, tw_error *error);

/* The same for tasks that call twi_parallel_for themselves. A thread that finds no task left helps
 * with those inner jobs, so one long task does not leave the others idle. */
tw_status twi_parallel_for_nested(tw_context *context, uint64_t count, uint32_t threads,
                                  twi_task task, void *user, tw_error *error);

typedef struct twi_pool twi_pool;

twi_pool *twi_pool_create(const tw_allocator *allocator);
void twi_pool_free(const tw_allocator *allocator, twi_pool *pool);

#endif
