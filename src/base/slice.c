#include "base/slice.h"

const char *twi_slice_find(twi_slice slice, const char *word) {
    const size_t length = strlen(word);
    for (size_t at = 0; at + length <= slice.length; at++) {
        if (memcmp(slice.start + at, word, length) == 0) {
            return slice.start + at;
        }
    }
    return NULL;
}

twi_slice twi_slice_trim(twi_slice slice) {
    while (slice.length > 0 && twi_is_space(slice.start[0])) {
        slice = (twi_slice){slice.start + 1, slice.length - 1};
    }
    while (slice.length > 0 && twi_is_space(slice.start[slice.length - 1])) {
        slice.length--;
    }
    return slice;
}

bool twi_scan_decimal(const char **at, const char *end, uint64_t *number) {
    const char *start = *at;
    for (*number = 0; *at != end && twi_is_digit(**at); ++*at) {
        *number = twi_add(twi_mul(*number, 10), (uint64_t)(**at - '0'));
    }
    return *at > start;
}
