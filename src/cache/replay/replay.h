/* Planning a manifest's conversions again, from their requests. */
#ifndef TWI_CACHE_REPLAY_H
#define TWI_CACHE_REPLAY_H

#include "cache/manifest/manifest.h"
#include "cache/plan/cache_plan.h"

typedef struct twi_replay {
    twi_cache_plan *plan;
    tw_checkpoint *outline; /* What the plan was made from, if no checkpoint was given. */
    tw_error failure;       /* If there is no plan. */
    bool is_used;           /* By a file of a recording. */
} twi_replay;

/* Laid over each request, to choose among a cache's files. Either may be NULL. */
typedef struct twi_choice {
    const char *settings;
    const tw_dtype *dtype;
} twi_choice;

/* Gives one replay for each of the manifest's conversions, in their order. With no checkpoint, a
 * conversion has a plan only if the manifest has its model's outline. Free them even after a
 * failure. */
tw_status twi_replay_all(tw_context *context, const twi_manifest *manifest, const char *folder,
                         const tw_checkpoint *checkpoint, twi_choice choice, twi_replay **replays,
                         tw_error *error);
/* Accepts NULL. */
void twi_replays_free(const twi_manifest *manifest, twi_replay *replays);

#endif
