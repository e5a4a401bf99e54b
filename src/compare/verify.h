/* One run of tw_cache_verify. */
#ifndef TWI_COMPARE_VERIFY_H
#define TWI_COMPARE_VERIFY_H

#include "cache/batch.h"
#include "cache/cache_plan.h"
#include "cache/manifest.h"

typedef enum twi_problem {
    TWI_PROBLEM_NONE,
    TWI_PROBLEM_MISSING,
    TWI_PROBLEM_DAMAGED,
    TWI_PROBLEM_STALE,
    TWI_PROBLEM_SUSPECT,
    TWI_PROBLEM_UNCHECKED
} twi_problem;

typedef struct twi_checked_file {
    const char *name;
    twi_history history;
    bool is_present;
    uint64_t bytes;
    twi_problem problem;
    char *message;
    bool is_leftover; /* The checkpoint does not give it, so no conversion would touch it. */
} twi_checked_file;

/* One of the manifest's conversions, planned again from the checkpoint. */
typedef struct twi_replay {
    twi_cache_plan *plan;
    tw_error failure; /* If there is no conversion. */
} twi_replay;

typedef struct twi_verify_run {
    tw_context *context;
    const char *folder;
    twi_manifest manifest;
    twi_string_list present;
    tw_checkpoint *against;
    twi_replay *replays; /* With a checkpoint, one for each of the manifest's conversions. */
    twi_checked_file *files;
    size_t file_count, file_capacity;
} twi_verify_run;

/* verify_file.c: a twi_batch's `run`, whose `user` is the run. */
tw_status twi_verify_file(void *user, twi_running_item *running, tw_error *error);

#endif
