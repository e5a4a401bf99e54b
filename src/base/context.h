/* The inside of a context. */
#ifndef TWI_BASE_CONTEXT_H
#define TWI_BASE_CONTEXT_H

#include "base/pool.h"

struct tw_context {
    tw_allocator allocator;
    uint32_t threads;
    tw_isa isa;
    twi_pool *pool;
};

#endif
