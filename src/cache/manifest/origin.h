/* Where a conversion's files came from: the checkpoint, the mesh and the chip. */
#ifndef TWI_CACHE_ORIGIN_H
#define TWI_CACHE_ORIGIN_H

#include "cache/manifest/manifest.h"

#define TWI_DETAIL_NAME "name" /* The checkpoint's, for messages. */

typedef struct twi_origin {
    uint64_t conversion;
    json_t *request;
    /* The conversions of 0.1.0 have none, nor do files that a model made in its own way. */
    bool has_fingerprint;
    uint64_t fingerprint;
    char name[128];
} twi_origin;

/* One origin for each of a manifest's conversions, in their order. */
typedef struct twi_origins {
    const twi_manifest *manifest;
    twi_origin *items;
} twi_origins;

/* Free them even after a failure. The manifest must outlive them. */
tw_status twi_origins_read(const twi_manifest *manifest, twi_origins *origins, tw_error *error);
void twi_origins_free(twi_origins *origins);
/* NULL if the manifest has lost the conversion's line. */
const twi_origin *twi_origin_of(const twi_origins *origins, uint64_t conversion);

/* Sets the fingerprint and the name. A fingerprint tells checkpoints apart by their tensors' names,
 * shapes and dtypes and by samples of their values, wherever they lie and however they are split
 * into files. Whether a file is current never rests on it. */
tw_status twi_origin_from_checkpoint(const tw_checkpoint *checkpoint, twi_origin *origin,
                                     tw_error *error);
/* The same, and an id for this checkpoint with this config. It serves for whatever a model's own
 * loader makes, and a recipe's conversion adds its plan to it. */
tw_status twi_origin_of_model(const twi_model *model, twi_origin *origin, tw_error *error);
/* Appends the lines of the conversion and of its checkpoint's name. */
void twi_put_origin_lines(tw_text *text, const twi_origin *origin);

/* Whether the files were recorded from a model's own loader, and not planned from a recipe. */
bool twi_is_recording(const twi_origin *origin);
/* These two are false where either side does not say. */
bool twi_is_other_checkpoint(const twi_origin *a, const twi_origin *b);
bool twi_is_other_hardware(const twi_origin *a, const twi_origin *b);
/* Sets the message to, say, "the mesh was 1x8 and is now 1x1". */
void twi_describe_differences(const twi_origin *was, const twi_origin *is, tw_error *words);

#endif
