/* Structs that begin with their size, and so may be of an older or a newer release than ours. */
#ifndef TWI_BASE_SIZED_H
#define TWI_BASE_SIZED_H

#include "base/error.h"

/* Copies a caller's struct into one of today's size. NULL, and fields that the caller's release
 * lacks, give zeros. A newer caller's extra fields must be zero. */
tw_status twi_read_sized(void *out, size_t out_size, const void *given, const char *type_name,
                         tw_error *error);
/* Writes as much of `result` as the caller's release has, and zeroes a newer caller's rest. */
tw_status twi_write_sized(void *out, const void *result, size_t result_size, const char *type_name,
                          tw_error *error);

#endif
