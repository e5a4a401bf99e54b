/* Judging the stored tensors that no scheme has claimed. Most are plain. But codes that pass for
 * numbers make a cache that loads and is wrong, so any sign of another quantisation is refused. */
#ifndef TWI_FORMATS_CHECKPOINT_QUANTISED_LEFTOVERS_H
#define TWI_FORMATS_CHECKPOINT_QUANTISED_LEFTOVERS_H

#include "formats/checkpoint/quantised/scheme.h"

/* `is_claimed` has an entry for each of the checkpoint's tensors. */
tw_status twi_check_leftovers(const tw_checkpoint *checkpoint, const twi_quantisation *quantisation,
                              const bool *is_claimed, tw_error *error);
/* Whether the tensor could be a quantised weight, by its own name, dtype and rank. */
bool twi_may_hold_codes(const twi_stored_tensor *tensor);
/* Whether this is the name of a scale or a zero point for activations, or for the KV cache. */
bool twi_scales_activations(const char *name);

#endif
