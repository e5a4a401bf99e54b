/* One conversion into one folder, for the code that does it and the code that describes it. */
#ifndef TWI_CACHE_CONVERT_H
#define TWI_CACHE_CONVERT_H

#include "cache/batch.h"
#include "cache/convert/commit_group.h"
#include "cache/manifest/origin.h"
#include "cache/plan/cache_plan.h"
#include "cache/replay/recording.h"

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
    twi_file_state state;
    uint64_t line_hash;         /* Of the file's line in the manifest. */
    const twi_origin *replaced; /* The conversion whose other bytes it replaced, or NULL. */
    bool displaced;             /* That was of another model, mesh or chip. */
} twi_file_result;

typedef struct twi_convert_run {
    /* Set by the caller: */
    tw_convert_options options;
    const char *folder;
    const char *root; /* What the caller gave, if the recipe chose the folder below it; or NULL. */
    const char *prefix; /* For the report: the folder's path from the user's folder, or "". */
    const struct twi_like_summary *like; /* If it follows another cache; or NULL. */
    twi_cache_plan *plan;
    /* Set by twi_convert_all: the runs of the same call, this one among them. */
    const struct twi_convert_run *all;
    size_t all_count;
    /* Set by twi_convert_prepare: */
    uint32_t share;        /* The part, counted from 0. */
    twi_batch_item *items; /* The files of that part. */
    size_t item_count;
    twi_file_result *results; /* One for each of the plan's files. */
    twi_origin origin;
    twi_manifest manifest; /* As it was when the run began. */
    int write_errno; /* Why its folder cannot be written, so that the run only compares; or 0. */
    twi_origins earlier;
    twi_cache_plan **old_plans; /* For each of those that is of 0.1.0: its plan now, or NULL. */
    /* While it runs: */
    bool reads_weights_once;
    twi_journal journal;
    twi_commit_group group;
    char announcement[TWI_PATH_BYTES]; /* The part that it published first, or "". */
} twi_convert_run;

/* convert.c */
tw_status twi_read_convert_options(tw_convert_options *own, const tw_convert_options *given,
                                   tw_error *error);
/* Does one or more runs that have no file in common. */
tw_status twi_convert_all(twi_convert_run *runs, size_t count, const tw_progress *progress,
                          tw_error *error);

/* run.c. Preparing reads the folder, and writes nothing. Free the run, and with it the
 * plan, even after a failure. `spare_bytes` is the room that will be left on the disk. */
tw_status twi_convert_prepare(twi_convert_run *run, tw_error *error);
tw_status twi_convert_begin(twi_convert_run *run, tw_error *error);
tw_status twi_convert_execute(twi_convert_run *run, uint64_t spare_bytes,
                              const tw_progress *progress, tw_error *error);
void twi_convert_free(twi_convert_run *run);

/* check.c: refuses runs that are bound to fail, for want of room or of permission. They
 * share a disk. */
tw_status twi_convert_check(const twi_convert_run *runs, size_t count, uint64_t *spare_bytes,
                            tw_error *error);

/* other_model.c: refuses a prepared run whose folder holds the files of another checkpoint. */
tw_status twi_refuse_other_model(const twi_convert_run *run, tw_error *error);
/* For a run that follows another cache: refuses to replace another model's files if some that are
 * left to the model would stay behind, since the model would load those. */
tw_status twi_refuse_leftovers(const twi_convert_run *run, tw_error *error);

/* update_manifest.c: step 1, and steps 5 and 6, of the protocol in manifest.h. */
tw_status twi_convert_announce(twi_convert_run *run, tw_error *error);
tw_status twi_convert_conclude(twi_convert_run *run, bool has_failed, tw_error *error);

/* update_file.c: a twi_batch's `run`, whose `user` is the run. */
tw_status twi_update_file(void *user, twi_running_item *running, tw_error *error);

/* warning.c: says whose files the run has replaced, or in a dry run may replace. */
void twi_warn_of_replacing(const twi_convert_run *run, tw_text *warnings);

typedef struct twi_like_summary {
    const char *folder, *like;
    const twi_convert_run *runs;
    size_t run_count;
    twi_string_list left_to_model; /* Sorted paths from either root. */
    tw_error uncompared_keys;      /* See twi_check_replayed_model. */
} twi_like_summary;

/* left_to_model.c. Lists the files that the recording does not trace to its checkpoint. Free the
 * names even after a failure. */
tw_status twi_list_left_to_model(const twi_recording *recording, twi_string_list *names,
                                 tw_error *error);
/* For a run that follows another cache: appends the lines about them that its manifest lacks. */
void twi_put_left_to_model_lines(tw_text *lines, const twi_convert_run *run);

/* summary.c */
tw_status twi_like_report(const twi_like_summary *summary, tw_cache_report **out, tw_error *error);
tw_status twi_convert_report(const twi_convert_run *run, tw_cache_report **out, tw_error *error);
/* environment.c */
void twi_report_environment(tw_cache_report *report, const twi_convert_run *run);

/* Whether this run, or another of the same call, has a file of this name in the run's folder. */
static inline bool twi_call_has_file(const twi_convert_run *run, const char *name) {
    bool found = false;
    for (size_t i = 0; i < run->all_count && !found; i++) {
        found = run->all[i].prefix == run->prefix && twi_cache_plan_find(run->all[i].plan, name);
    }
    return found;
}

/* The file of one of the run's items. */
static inline const twi_planned_file *twi_item_file(const twi_convert_run *run, size_t item) {
    return &run->plan->files[run->items[item].index];
}

#endif
