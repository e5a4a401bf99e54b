/* Writing one file that a user named: progress, cancellation, and all or nothing. */
#ifndef TWI_IO_TRANSFER_H
#define TWI_IO_TRANSFER_H

#include "io/new_file.h"
#include "tilewright/files.h"

typedef struct twi_transfer {
    const tw_progress *progress; /* May be NULL. */
    uint64_t total;              /* What progress counts up to. */
    const twi_file *source;      /* If not NULL, it must neither change nor be overwritten. */
    bool no_sync;
    /* Set by twi_transfer_begin: */
    twi_output output;
    twi_new_file file;
    char target[TWI_PATH_BYTES];
} twi_transfer;

tw_status twi_transfer_begin(twi_transfer *transfer, const char *path, uint64_t file_bytes,
                             tw_error *error);
/* Returns TW_ERROR_CANCELLED if the callback says to stop. */
tw_status twi_transfer_report(twi_transfer *transfer, uint64_t done, tw_error *error);
/* Commits the file if `status`, that of the writing, is TW_OK, and otherwise discards it. */
tw_status twi_transfer_end(twi_transfer *transfer, tw_status status, tw_error *error);

#endif
