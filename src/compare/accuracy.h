/* One run of tw_cache_accuracy. */
#ifndef TWI_COMPARE_ACCURACY_H
#define TWI_COMPARE_ACCURACY_H

#include "base/dtype.h"
#include "cache/plan/cache_plan.h"
#include "compare/statistics.h"

/* What one file would lose in one dtype. */
typedef struct twi_loss {
    const char *file_name; /* NULL if the file is not measured. */
    const char *scheme;    /* Of its first quantised source, or NULL. */
    tw_dtype dtype;
    uint64_t bytes;
    twi_statistics statistics;
} twi_loss;

typedef struct twi_accuracy_run {
    const twi_cache_plan *plan;
    tw_dtype dtypes[TWI_DTYPE_COUNT];
    size_t dtype_count;
    twi_loss *rows; /* For each file, one for each dtype. */
    twi_loss *mix;  /* For each file, in the dtype that its recipe gives it. */
} twi_accuracy_run;

/* accuracy_report.c. Reorders the losses. */
tw_status twi_accuracy_report(const twi_accuracy_run *run, tw_cache_report **out, tw_error *error);

#endif
