/* A model's outline: its config, and the name, dtype and shape of each tensor. A manifest keeps one
 * for each conversion, so that it can be planned again with no checkpoint at hand. */
#ifndef TWI_CACHE_OUTLINE_H
#define TWI_CACHE_OUTLINE_H

#include "cache/manifest/manifest.h"

void twi_put_outline_line(tw_text *text, uint64_t conversion, const twi_model *model);

/* Both give NULL if the manifest has no outline for the conversion, as those of version 1 have not.
 * The first gives its JSON, for json_decref. */
tw_status twi_read_outline(const twi_manifest *manifest, uint64_t conversion, json_t **outline,
                           tw_error *error);
/* The second gives a checkpoint that has no files, only the model's logical tensors. */
tw_status twi_outline_open(const twi_manifest *manifest, uint64_t conversion,
                           tw_checkpoint **outline, tw_error *error);

#endif
