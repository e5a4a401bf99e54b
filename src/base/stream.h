/* Where the engine reads and writes bytes: memory, or callbacks such as those of a file. */
#ifndef TWI_BASE_STREAM_H
#define TWI_BASE_STREAM_H

#include "tilewright/common.h"

/* Callbacks run on several threads at once, with offsets in any order, and must move all the bytes
 * or fail. Each byte of an output is written exactly once. */
typedef tw_status (*twi_read)(void *user, uint64_t offset, void *data, size_t bytes,
                              tw_error *error);
typedef tw_status (*twi_write)(void *user, uint64_t offset, const void *data, size_t bytes,
                               tw_error *error);

/* Memory, or else a callback. */
typedef struct twi_input {
    const void *data;
    twi_read read;
    void *user;
    /* Optional. Fails if the bytes may have changed since the input was opened. */
    tw_status (*check_unchanged)(void *user, tw_error *error);
} twi_input;

typedef struct twi_output {
    void *data;
    twi_write write;
    void *user;
    /* Optional. Called on the calling thread after each of its tasks, with the output bytes that
     * all threads have finished. Returning false ends the run with TW_ERROR_CANCELLED. */
    bool (*progress)(void *user, uint64_t bytes_done);
} twi_output;

#endif
