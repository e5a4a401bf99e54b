/* One run of tw_cache_convert, for the code that does it and the code that describes it. */
#ifndef TWI_CACHE_CONVERT_H
#define TWI_CACHE_CONVERT_H

#include "cache/batch.h"
#include "cache/cache_plan.h"
#include "cache/manifest.h"

/* What became of a file. */
typedef enum twi_outcome {
    TWI_OUTCOME_OTHER_PART,
    TWI_OUTCOME_PLANNED,
    TWI_OUTCOME_CURRENT,
    TWI_OUTCOME_ADOPTED,
    TWI_OUTCOME_FOREIGN, /* In the way, and left alone. */
    /* From here on the file was written, and the outcome says why. */
    TWI_OUTCOME_NEW,
    TWI_OUTCOME_STALE,
    TWI_OUTCOME_DAMAGED,
    TWI_OUTCOME_OVERWRITTEN,
    TWI_OUTCOME_COUNT
} twi_outcome;

typedef struct twi_file_result {
    twi_outcome outcome;
    bool is_in_place;   /* The file is in place, and the manifest has its line. */
    uint64_t line_hash; /* Of that line. */
} twi_file_result;

typedef struct twi_convert_run {
    tw_convert_options options;
    uint32_t share; /* The part, counted from 0. */
    const char *folder;
    const char *root; /* What the caller gave, if the recipe chose the folder below it; or NULL. */
    twi_cache_plan *plan;
    uint64_t id;
    twi_manifest manifest; /* As it was when the run began. */
    twi_journal journal;
    twi_file_result *results; /* One for each of the conversion's files. */
    size_t leftovers;         /* Files of earlier conversions that are no part of this one. */
} twi_convert_run;

/* update_file.c: a twi_batch's `run`, whose `user` is the run. */
tw_status twi_update_file(void *user, twi_running_item *running, tw_error *error);
/* convert_report.c */
tw_status twi_convert_report(const twi_convert_run *run, tw_cache_report **out, tw_error *error);
/* environment_report.c */
void twi_report_environment(tw_cache_report *report, const twi_convert_run *run);

#endif
