#include "support/testing.h"

#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

void expect_status(tw_status status, const tw_error *error, const char *message_part,
                   const char *file, int line) {
    if (!message_part && status != TW_OK) {
        print_error("failed: %s\n", error->message);
        _fail(file, line);
    }
    if (message_part && (status == TW_OK || !strstr(error->message, message_part))) {
        print_error("expected a refusal with \"%s\", got \"%s\"\n", message_part, error->message);
        _fail(file, line);
    }
}

tw_spec *make_spec(tw_shape shape, tw_tensor_layout layout) {
    tw_spec *spec = NULL;
    layout.size = sizeof layout;
    assert_ok(tw_spec_create(NULL, &shape, &layout, &spec, &error));
    return spec;
}

/* SplitMix64. */
int start_threads(void **state) {
    const tw_context_options options = {.size = sizeof options, .threads = GROUP_THREADS};
    return (int)tw_context_create(&options, (tw_context **)state, NULL);
}

int stop_threads(void **state) {
    tw_context_free(*state);
    return 0;
}

uint64_t random_next(uint64_t *state) {
    uint64_t value = *state += UINT64_C(0x9E3779B97F4A7C15);
    value = (value ^ value >> 30) * UINT64_C(0xBF58476D1CE4E5B9);
    value = (value ^ value >> 27) * UINT64_C(0x94D049BB133111EB);
    return value ^ value >> 31;
}

uint64_t random_below(uint64_t *state, uint64_t bound) {
    return random_next(state) % bound;
}

void random_fill(uint64_t *state, void *data, size_t bytes) {
    for (size_t at = 0; at < bytes; at += sizeof(uint64_t)) {
        const uint64_t value = random_next(state);
        memcpy((char *)data + at, &value, bytes - at < sizeof value ? bytes - at : sizeof value);
    }
}

typedef struct failing_heap {
    atomic_long until_failure;
    atomic_long live;
} failing_heap;

static void *failing_allocate(void *user, size_t bytes) {
    failing_heap *heap = user;
    if (atomic_fetch_sub(&heap->until_failure, 1) == 0) {
        return NULL;
    }
    heap->live++;
    return malloc(bytes);
}

static void failing_release(void *user, void *memory) {
    failing_heap *heap = user;
    heap->live--;
    free(memory);
}

void fail_each_allocation(tw_status (*attempt)(tw_context *context, void *user, tw_error *error),
                          void *user) {
    for (long failing = 0;; failing++) {
        failing_heap heap = {failing, 0};
        const tw_context_options options = {
            .size = sizeof options,
            .threads = 2,
            .allocator = {failing_allocate, failing_release, &heap},
        };
        tw_context *context = NULL;
        tw_error error = {0};
        tw_status status = tw_context_create(&options, &context, &error);
        if (status == TW_OK) {
            status = attempt(context, user, &error);
        }
        tw_context_free(context);
        assert_int_equal(heap.live, 0);
        if (heap.until_failure >= 0) {
            expect_status(status, &error, NULL, __FILE__, __LINE__);
            return;
        }
        if (status != TW_ERROR_MEMORY) {
            fail_msg("allocation %ld failed, but the status is %d: %s", failing, (int)status,
                     error.message);
        }
    }
}
