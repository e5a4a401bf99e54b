/* Borrowed text with no terminator, and the tests and scans that every parser needs. None of them
 * depends on the locale. */
#ifndef TWI_BASE_SLICE_H
#define TWI_BASE_SLICE_H

#include "base/arith.h"

#include <string.h>

typedef struct twi_slice {
    const char *start;
    size_t length;
} twi_slice;

/* The arguments of "%.*s", cut to a length that suits a message. */
#define TWI_SLICE(slice) (int)((slice).length < 200 ? (slice).length : 200), (slice).start

#define TWI_BYTE_ORDER_MARK "\xEF\xBB\xBF"

static inline bool twi_is_digit(char c) {
    return c >= '0' && c <= '9';
}

static inline bool twi_is_letter(char c) {
    return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z');
}

static inline bool twi_is_space(char c) {
    return c == ' ' || (c >= '\t' && c <= '\r');
}

static inline twi_slice twi_slice_of(const char *string) {
    return (twi_slice){string, strlen(string)};
}

static inline twi_slice twi_slice_between(const char *start, const char *end) {
    return (twi_slice){start, (size_t)(end - start)};
}

static inline const char *twi_slice_end(twi_slice slice) {
    return slice.start + slice.length;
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

/* Removes a prefix if the slice has it. */
static inline bool twi_slice_take(twi_slice *slice, const char *prefix) {
    const bool found = twi_slice_starts(*slice, prefix);
    if (found) {
        *slice = (twi_slice){slice->start + strlen(prefix), slice->length - strlen(prefix)};
    }
    return found;
}

/* Where a word first occurs; NULL if it does not. */
const char *twi_slice_find(twi_slice slice, const char *word);
/* Without the white space at either end. */
twi_slice twi_slice_trim(twi_slice slice);

/* Reads the decimal digits at `*at` and steps past them; false if there are none. A number that is
 * too large reads as TWI_OVERFLOW. `end` may be NULL if the text is terminated. */
bool twi_scan_decimal(const char **at, const char *end, uint64_t *number);

static inline bool twi_starts_with(const char *text, const char *prefix) {
    return strncmp(text, prefix, strlen(prefix)) == 0;
}

static inline bool twi_ends_with(const char *text, const char *suffix) {
    const size_t length = strlen(text);
    return length >= strlen(suffix) && strcmp(text + length - strlen(suffix), suffix) == 0;
}

#endif
