/* Whether a checkpoint may take the place of the one that a cache was made from. */
#ifndef TWI_CACHE_ARCHITECTURE_H
#define TWI_CACHE_ARCHITECTURE_H

#include "cache/manifest/manifest.h"
#include "cache/plan/cache_plan.h"

/* Refuses a model that has other tensors, shapes or dtypes than the conversion's had, or another
 * architecture by its config. The model must have the names that the conversion's recipe gives.
 * `lone_keys` is as for twi_compare_configs. */
tw_status twi_check_architecture(const twi_manifest *manifest, uint64_t conversion,
                                 const twi_model *model, tw_error *lone_keys, tw_error *error);

/* The same for the model of a replayed plan. It also refuses keys that only one config has, if they
 * change what a recipe gives. Nothing shows what a model's own loader makes of such keys, so for a
 * recording they are listed in `uncompared_keys`, which may be NULL and is otherwise left alone. */
tw_status twi_check_replayed_model(const twi_manifest *manifest, uint64_t conversion,
                                   const twi_cache_plan *plan, tw_error *uncompared_keys,
                                   tw_error *error);

#endif
