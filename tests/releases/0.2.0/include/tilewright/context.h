/* A context holds the threads, the allocator and the instruction set.
 *
 * Wherever a context is taken, NULL means malloc, the calling thread alone and the best instruction
 * set. Several threads may share a context, and a child of fork() may go on using it. Handles made
 * with a context may outlive it, except for a tw_recorder. Output bytes never depend on the
 * context. */
#ifndef TILEWRIGHT_CONTEXT_H
#define TILEWRIGHT_CONTEXT_H

#include "tilewright/common.h"

TW_BEGIN_DECLS

#define TW_MAX_THREADS 256

typedef struct tw_context tw_context;

typedef enum tw_isa {
    TW_ISA_AUTO = 0, /* The best that the CPU has, capped by the variable TILEWRIGHT_ISA. */
    TW_ISA_SCALAR = 1,
    TW_ISA_AVX2 = 2,
    TW_ISA_AVX512 = 3,
    TW_ISA_NEON = 4
} tw_isa;

/* Both functions may be called from any thread. `allocate` aligns as malloc does, and returns NULL
 * on failure. The library's JSON reader, Jansson, keeps its own allocator. */
typedef struct tw_allocator {
    void *(*allocate)(void *user, size_t bytes);
    void (*release)(void *user, void *memory);
    void *user;
} tw_allocator;

typedef struct tw_context_options {
    size_t size;
    uint32_t threads;       /* 0: as many as CPU affinity and cgroup quotas allow. */
    tw_isa isa;             /* A cap: a CPU that lacks it gets the best set below it. */
    tw_allocator allocator; /* All NULL: malloc and free. */
    /* Do not flush the files that calls with this context write. It suits scratch disks: after a
     * power cut, such a file may be empty or partly zeros. */
    bool no_sync;
} tw_context_options;

/* Makes a context. Its threads start when work first needs them, and sleep when idle.
 *   TW_ERROR_INVALID: the allocator has only one of its functions, or TILEWRIGHT_ISA is
 *     misspelt. */
TW_API tw_status tw_context_create(const tw_context_options *options, tw_context **context,
                                   tw_error *error);
/* Stops the threads. No call may still be using the context. */
TW_API void tw_context_free(tw_context *context);

/* The most threads that a call uses, the calling one included; 1 for NULL. */
TW_API uint32_t tw_context_threads(const tw_context *context);
/* The instruction set in use; never TW_ISA_AUTO. */
TW_API tw_isa tw_context_isa(const tw_context *context);
/* "auto", "scalar", "avx2", "avx512" or "neon"; NULL for any other value. */
TW_API const char *tw_isa_name(tw_isa isa);

TW_END_DECLS
#endif
