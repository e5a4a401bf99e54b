/* Working out, from the shape of a scale, which block of a weight each of its numbers serves. Each
 * function here needs the codes to be set, and sets the decoder's block. */
#ifndef TWI_FORMATS_CHECKPOINT_QUANTISED_BLOCKS_H
#define TWI_FORMATS_CHECKPOINT_QUANTISED_BLOCKS_H

#include "formats/checkpoint/quantised/scheme.h"

/* Whether the scale has one number for each such block of each matrix. If so, sets the block. */
bool twi_try_block(twi_candidate *candidate, const twi_stored_tensor *scale, tw_size2d block);
/* Takes only groups of `width` along each row. */
tw_status twi_fit_groups(twi_candidate *candidate, const twi_stored_tensor *scale, uint64_t width,
                         tw_error *error);
/* Takes the config's blocks, the scheme's `usual` one, or one number for the tensor, for each
 * matrix, for each row or, in a stack of experts, for each column. */
tw_status twi_fit_scales(twi_candidate *candidate, const twi_stored_tensor *scale, tw_size2d usual,
                         tw_error *error);

#endif
