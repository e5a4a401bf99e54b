/* Whether a checkpoint may take the place of the one that a cache was made from. */
#ifndef TWI_CACHE_LIKENESS_H
#define TWI_CACHE_LIKENESS_H

#include "cache/manifest/manifest.h"

/* Refuses a model that has other tensors, shapes or dtypes than the conversion's had, or another
 * architecture by its config. The model must have the names that the conversion's recipe gives. */
tw_status twi_check_like(const twi_manifest *manifest, uint64_t conversion, const twi_model *model,
                         tw_error *error);

#endif
