/* What the manifests below a folder say: each file, with the plan by which it follows from its
 * model. */
#ifndef TWI_CACHE_RECORDING_H
#define TWI_CACHE_RECORDING_H

#include "cache/replay/replay.h"
#include "io/tree.h"

typedef struct twi_recorded_file {
    char *name; /* From the root. */
    twi_cache_plan *plan;
    const twi_planned_file *planned;
    uint64_t checksum;
    bool is_present;
} twi_recorded_file;

typedef struct twi_recorded_cache {
    twi_manifest manifest;
    twi_replay *replays;
} twi_recorded_cache;

typedef struct twi_recording {
    tw_context *context;
    const char *root;
    twi_tree tree;
    twi_recorded_cache *caches; /* One for each of the tree's marked folders. */
    twi_recorded_file *files;
    size_t file_count, file_capacity;
    /* Files that a manifest records, but that the checkpoint does not give. Sorted. */
    twi_string_list unplanned;
    size_t untraced; /* Files that are there, but that no manifest traces to a model. */
    bool has_recipe;
} twi_recording;

/* Takes a checkpoint as twi_replay_all does. Refuses a folder with no manifest, a mixture, a
 * conversion that cannot be replayed, and one that was cut off while it replaced files. Free the
 * recording even after a failure. */
tw_status twi_recording_load(tw_context *context, const char *root, const tw_checkpoint *checkpoint,
                             twi_choice choice, twi_recording *recording, tw_error *error);
/* Refuses, with TW_ERROR_INVALID, a checkpoint of another architecture than the files came from.
 * Says whether its values seem to be others. The manifests of 0.1.0 show little of either. */
tw_status twi_recording_check_like(const twi_recording *recording, const tw_checkpoint *checkpoint,
                                   bool *has_other_values, tw_error *error);
/* Accepts one that is zeroed. */
void twi_recording_free(twi_recording *recording);
void twi_recording_warn(const twi_recording *recording, tw_text *warnings);

#endif
