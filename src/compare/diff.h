/* The state of one call of tw_cache_diff. */
#ifndef TWI_COMPARE_DIFF_H
#define TWI_COMPARE_DIFF_H

#include "compare/statistics.h"
#include "compare/tensor_set.h"

typedef enum twi_verdict {
    TWI_DIFF_EQUAL,
    TWI_DIFF_DIFFERENT,
    TWI_DIFF_OTHER_SHAPE,
    TWI_DIFF_ONLY_IN_A,
    TWI_DIFF_ONLY_IN_B,
    TWI_DIFF_UNREADABLE
} twi_verdict;

typedef struct twi_diff_pair {
    const twi_set_entry *entries[2]; /* One may be NULL. */
    twi_verdict verdict;
    char *problem; /* For the verdicts that have no values to show. */
    uint64_t elements, differing;
    uint64_t first; /* The lowest row-major position that differs, and its two values. */
    double first_values[2];
    tw_shape shape;
    twi_statistics statistics;
} twi_diff_pair;

typedef struct twi_diff_run {
    tw_context *context;
    tw_diff_options options;
    twi_tensor_set sides[2];
    twi_diff_pair *pairs;
    size_t count;
} twi_diff_run;

/* diff_report.c */
tw_status twi_diff_report(const twi_diff_run *run, tw_cache_report **out, tw_error *error);

#endif
