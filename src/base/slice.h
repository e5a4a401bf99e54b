/* Borrowed text with no terminator. */
#ifndef TWI_BASE_SLICE_H
#define TWI_BASE_SLICE_H

#include <stdbool.h>
#include <string.h>

typedef struct twi_slice {
    const char *start;
    size_t length;
} twi_slice;

/* The arguments of "%.*s", cut to a length that suits a message. */
#define TWI_SLICE(slice) (int)((slice).length < 200 ? (slice).length : 200), (slice).start

static inline twi_slice twi_slice_of(const char *string) {
    return (twi_slice){string, strlen(string)};
}

static inline twi_slice twi_slice_between(const char *start, const char *end) {
    return (twi_slice){start, (size_t)(end - start)};
}

static inline bool twi_slice_equal(twi_slice a, twi_slice b) {
    return a.length == b.length && (a.length == 0 || memcmp(a.start, b.start, a.length) == 0);
}

static inline bool twi_slice_starts(twi_slice slice, const char *prefix) {
    return slice.length >= strlen(prefix) && memcmp(slice.start, prefix, strlen(prefix)) == 0;
}

static inline bool twi_slice_is(twi_slice slice, const char *word) {
    return slice.length == strlen(word) && twi_slice_starts(slice, word);
}

static inline bool twi_starts_with(const char *text, const char *prefix) {
    return strncmp(text, prefix, strlen(prefix)) == 0;
}

static inline bool twi_ends_with(const char *text, const char *suffix) {
    const size_t length = strlen(text);
    return length >= strlen(suffix) && strcmp(text + length - strlen(suffix), suffix) == 0;
}

#endif
