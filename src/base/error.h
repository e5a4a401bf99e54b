/* Filling a tw_error, and passing a failure up. */
#ifndef TWI_BASE_ERROR_H
#define TWI_BASE_ERROR_H

#include "tilewright/common.h"

#include <inttypes.h>

#define TWI_PRINTF(format_index) __attribute__((format(printf, format_index, (format_index) + 1)))

/* Returns from the calling function if `call` fails. */
#define TWI_TRY(call)                                                                              \
    do {                                                                                           \
        const tw_status twi_try_status = (call);                                                   \
        if (twi_try_status != TW_OK) {                                                             \
            return twi_try_status;                                                                 \
        }                                                                                          \
    } while (0)

/* Control characters in the message are escaped, so users' text can be quoted as it is. A long
 * message loses its middle, but one call formats no more than 6 KiB, and drops what follows. */
void twi_error_set(tw_error *error, tw_status status, const char *format, ...) TWI_PRINTF(3);
/* Add to a message that is already set, in front ("file: ") or behind ("; try this"). */
void twi_error_prepend(tw_error *error, const char *format, ...) TWI_PRINTF(2);
void twi_error_append(tw_error *error, const char *format, ...) TWI_PRINTF(2);

/* Sets the error and gives the status. A macro, so that analysers see that it is not TW_OK. */
#define twi_fail(error, status, ...)                                                               \
    (twi_error_set(error, status, __VA_ARGS__), (tw_status)(status))
#define twi_invalid(error, ...) twi_fail(error, TW_ERROR_INVALID, __VA_ARGS__)
#define twi_out_of_memory(error) twi_fail(error, TW_ERROR_MEMORY, "out of memory")

#endif
