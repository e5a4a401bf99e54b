/* Finding a mixture: a cache in which another model or mesh has replaced some of a model's files,
 * and left the rest. A conversion that does so leaves a line for each file that it displaces. */
#ifndef TWI_CACHE_MIXTURE_H
#define TWI_CACHE_MIXTURE_H

#include "cache/manifest/origin.h"

typedef struct twi_mixture {
    twi_origins origins;
    struct twi_displacement *by_conversion;
} twi_mixture;

/* Passes over obsolete records. Free the mixture even after a failure. */
tw_status twi_mixture_find(const twi_manifest *manifest, twi_mixture *mixture, tw_error *error);
void twi_mixture_free(twi_mixture *mixture);

/* Whether a conversion's files were left behind in that way. If so, `message` says by what. */
bool twi_is_left_behind(const twi_mixture *mixture, uint64_t conversion, tw_error *message);
/* Whether a line about a displaced file still tells of a mixture. */
bool twi_displacement_matters(const twi_mixture *mixture, const twi_record *displaced);

/* Whether two conversions are of one model for one mesh, as two dtypes or two presets are. */
bool twi_is_same_model(const twi_origin *a, const twi_origin *b);

#endif
