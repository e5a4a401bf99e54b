/* What every unit test needs: cmocka, assertions on statuses, and seeded random numbers. */
#ifndef TESTS_SUPPORT_TESTING_H
#define TESTS_SUPPORT_TESTING_H

#include "tilewright/spec.h"

#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

/* GCC names a sanitizer with a macro, and clang with a feature. */
#if defined(__has_feature)
#define HAS_FEATURE(name) __has_feature(name)
#else
#define HAS_FEATURE(name) 0
#endif
#if defined(__SANITIZE_ADDRESS__) || HAS_FEATURE(address_sanitizer)
#define UNDER_ADDRESS_SANITIZER
#endif
#if defined(__SANITIZE_THREAD__) || HAS_FEATURE(thread_sanitizer)
#define UNDER_THREAD_SANITIZER
#endif

#define SHAPE(...) ((tw_shape){sizeof((uint64_t[]){__VA_ARGS__}) / sizeof(uint64_t), {__VA_ARGS__}})

/* Both take a call that ends in `&error`, and declare that variable for it. */
#define assert_ok(call)                                                                            \
    do {                                                                                           \
        tw_error error = {0};                                                                      \
        expect_status(call, &error, NULL, __FILE__, __LINE__);                                     \
    } while (0)
#define assert_refused(call, message_part)                                                         \
    do {                                                                                           \
        tw_error error = {0};                                                                      \
        expect_status(call, &error, message_part, __FILE__, __LINE__);                             \
    } while (0)

void expect_status(tw_status status, const tw_error *error, const char *message_part,
                   const char *file, int line);

/* Fails the test if the spec is refused. Sets the layout's size. */
tw_spec *make_spec(tw_shape shape, tw_tensor_layout layout);

/* A group's set-up and teardown. Its state is a context with so many threads. */
enum { GROUP_THREADS = 4 };
int start_threads(void **state);
int stop_threads(void **state);

uint64_t random_next(uint64_t *state);
uint64_t random_below(uint64_t *state, uint64_t bound);
void random_fill(uint64_t *state, void *data, size_t bytes);

/* Calls `attempt` with a context whose first allocation fails, then whose second does, and so on
 * until it succeeds. Each failure must be TW_ERROR_MEMORY, and nothing may leak. */
void fail_each_allocation(tw_status (*attempt)(tw_context *context, void *user, tw_error *error),
                          void *user);

#endif
