/* The inside of a context. */
#ifndef TWI_BASE_CONTEXT_H
#define TWI_BASE_CONTEXT_H

#include "base/pool.h"

struct tw_context {
    tw_allocator allocator;
    uint32_t threads;
    tw_isa isa;
    bool no_sync;
    twi_pool *pool;
};

/* Whether files may be left unflushed. */
static inline bool twi_no_sync(const tw_context *context) {
    return context && context->no_sync;
}

#endif
