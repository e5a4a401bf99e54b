/* A weight's bytes: writing them to a file, and comparing a file with them. */
#ifndef TWI_CACHE_WRITE_COMPARE_H
#define TWI_CACHE_WRITE_COMPARE_H

#include "cache/batch.h"
#include "io/new_file.h"
#include "tensor/weight.h"

/* Leaves a complete file for the caller to commit, or on failure, none. */
tw_status twi_weight_write(tw_context *context, const twi_weight *weight, const char *path,
                           twi_running_item *running, twi_new_file *file, uint64_t *checksum,
                           tw_error *error);
/* Whether a file has the weight's spec and data, whoever wrote it. Packs the weight again, which
 * costs about as much as a checksum of its sources would, and cannot be fooled. */
tw_status twi_weight_compare(tw_context *context, const twi_weight *weight,
                             const tw_tensorbin *file, twi_running_item *running, bool *same,
                             tw_error *error);

typedef enum twi_likeness {
    TWI_SAME,
    TWI_SAME_BUT_HOLES, /* See remnant.h. */
    TWI_OTHER_DATA,
    TWI_OTHER_SPEC
} twi_likeness;

/* The same comparison, which also tells a file that a power cut has damaged. */
tw_status twi_weight_likeness(tw_context *context, const twi_weight *weight,
                              const tw_tensorbin *file, twi_running_item *running,
                              twi_likeness *likeness, tw_error *error);

/* Whether a failure to open or read a .tensorbin file is the file's own fault. */
static inline bool twi_blames_file(tw_status status) {
    return status == TW_ERROR_INVALID || status == TW_ERROR_FORMAT ||
           status == TW_ERROR_UNSUPPORTED || status == TW_ERROR_NOT_FOUND;
}

#endif
