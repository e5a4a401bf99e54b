/* Filling a size-prefixed struct for a caller; twi_read_sized is the other direction. */
#ifndef TWI_BASE_SIZED_H
#define TWI_BASE_SIZED_H

#include "base/error.h"

#include <string.h>

/* Writes as much of `result` as the caller's release has, and zeroes a newer caller's rest. */
static inline tw_status twi_write_sized(void *out, const void *result, size_t result_size,
                                        const char *type_name, tw_error *error) {
    enum { LARGEST_PLAUSIBLE_SIZE = 1 << 16 };
    size_t size;
    memcpy(&size, out, sizeof size);
    if (size < sizeof size || size > LARGEST_PLAUSIBLE_SIZE) {
        return twi_invalid(error, "%s.size is %zu; set it to sizeof(%s)", type_name, size,
                           type_name);
    }
    memset(out, 0, size);
    memcpy(out, result, size < result_size ? size : result_size);
    memcpy(out, &size, sizeof size);
    return TW_OK;
}

#endif
