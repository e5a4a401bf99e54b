/* The state of one call of tw_cache_verify. */
#ifndef TWI_COMPARE_VERIFY_H
#define TWI_COMPARE_VERIFY_H

#include "cache/batch.h"
#include "cache/manifest/mixture.h"
#include "cache/replay/replay.h"
#include "io/tree.h"

typedef enum twi_problem {
    TWI_PROBLEM_NONE,
    TWI_PROBLEM_MISSING,
    TWI_PROBLEM_DAMAGED,
    TWI_PROBLEM_STALE,
    TWI_PROBLEM_SUSPECT,
    TWI_PROBLEM_UNCHECKED
} twi_problem;

/* The root, or a folder with a manifest. */
typedef struct twi_checked_cache {
    char *folder;
    const char *prefix; /* Its path from the root with a slash, or "". */
    twi_manifest manifest;
    twi_mixture mixture;
    tw_error failure;    /* Why the manifest below the root could not be read, or an empty text. */
    twi_replay *replays; /* With a checkpoint and no recipe, one for each conversion. */
} twi_checked_cache;

typedef struct twi_checked_file {
    char *name;                     /* From the root. */
    const twi_checked_cache *cache; /* The nearest that has a record of it, or else the nearest. */
    twi_history history;
    const twi_planned_file *planned; /* By the caller's recipe, if that gives the file. */
    bool is_present;
    uint64_t bytes;
    twi_problem problem;
    char *message;    /* The problem, or if there is none, a warning or NULL. */
    bool is_compared; /* With the checkpoint. */
    bool is_leftover; /* The checkpoint does not give it, so no conversion would touch it. */
} twi_checked_file;

typedef struct twi_verify_run {
    tw_context *context;
    const char *root;
    twi_tree tree;
    tw_checkpoint *against;
    twi_cache_plan *recipe;    /* The caller's conversion, or NULL. */
    twi_checked_cache *caches; /* Sorted by prefix, so the root is first. */
    size_t cache_count;
    twi_checked_file *files; /* Sorted by name. */
    size_t file_count, file_capacity;
} twi_verify_run;

/* verify_list.c: lists the files that are there, those that a manifest names, and those that the
 * checkpoint gives. */
tw_status twi_verify_list_files(twi_verify_run *run, tw_error *error);
/* verify_file.c: a twi_batch's `run`, whose `user` is the run. */
tw_status twi_verify_file(void *user, twi_running_item *running, tw_error *error);
/* verify_report.c */
tw_status twi_verify_report(const twi_verify_run *run, tw_cache_report **out, tw_error *error);

#endif
