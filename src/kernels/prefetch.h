/* Fetching the next block of the source while kernels work on this one.
 *
 * The general kernels read 32 rows at once, which defeats the hardware's prefetchers. So the engine
 * lists the next block's bytes as streams, and those kernels tick as they work. Ticks pace the
 * requests: a burst would stall the core, while an even flow hides memory behind the arithmetic.
 * The direct kernels do not tick, since they read few enough rows at once. */
#ifndef TWI_KERNELS_PREFETCH_H
#define TWI_KERNELS_PREFETCH_H

#include <stddef.h>
#include <stdint.h>

enum {
    TWI_CACHE_LINE = 64,
    TWI_STREAMS_AT_ONCE = 4, /* One core gets more from memory with several streams than one. */
    TWI_FETCH_COST = 256     /* The credit that one line from each of those streams costs. */
};

/* All zero fetches nothing. */
typedef struct twi_prefetch {
    const uintptr_t *streams, *streams_end; /* A multiple of TWI_STREAMS_AT_ONCE addresses. */
    size_t stream_bytes, position;
    uint32_t credit, credit_per_tick;
    uint32_t ticks;
} twi_prefetch;

/* Kernels call this about once for every 256 bytes that they process. */
static inline void twi_prefetch_tick(twi_prefetch *ahead) {
    ahead->ticks++;
    uint32_t credit = ahead->credit + ahead->credit_per_tick;
    for (; credit >= TWI_FETCH_COST && ahead->streams != ahead->streams_end;
         credit -= TWI_FETCH_COST) {
#pragma GCC unroll 4
        for (int i = 0; i < TWI_STREAMS_AT_ONCE; i++) {
            __builtin_prefetch((const void *)(ahead->streams[i] + ahead->position), 0, 2);
        }
        ahead->position += TWI_CACHE_LINE;
        if (ahead->position >= ahead->stream_bytes) {
            ahead->position = 0;
            ahead->streams += TWI_STREAMS_AT_ONCE;
        }
    }
    ahead->credit = credit;
}

#endif
