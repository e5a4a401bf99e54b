/* Judging a file that has no checksum by its values. docs/checking.md gives the rules. */
#ifndef TWI_COMPARE_CENSUS_H
#define TWI_COMPARE_CENSUS_H

#include "cache/batch.h"
#include "formats/tensorbin/tensorbin.h"

typedef enum twi_look {
    TWI_LOOKS_WRITTEN,
    TWI_LOOKS_BLANK, /* All zeros, but small enough to be meant so. */
    TWI_LOOKS_UNWRITTEN
} twi_look;

/* Unless the file looks written, `error` says why not, though the call succeeds. */
tw_status twi_judge_values(tw_context *context, const tw_tensorbin *file, twi_running_item *running,
                           twi_look *look, tw_error *error);

#endif
