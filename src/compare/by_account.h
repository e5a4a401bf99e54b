/* Pairing tensors through the manifest's account, where names and shapes would not do. */
#ifndef TWI_COMPARE_BY_ACCOUNT_H
#define TWI_COMPARE_BY_ACCOUNT_H

#include "compare/tensor_set.h"

/* Leaves the sets as they are unless one of these holds, and then lists their entries anew:
 *
 * - One is a checkpoint, and the other a cache that a recipe made. The checkpoint's entries become
 * the files that the cache's manifest asks of it.
 * - They are caches for different meshes or chips, or only one was made by a recipe. The entries of
 * both become the model's own tensors, read back out of the files. */
tw_status twi_pair_by_account(twi_tensor_set sides[2], tw_error *error);
/* Says what the pairs leave out. */
void twi_warn_of_unpaired(const twi_tensor_set *side, tw_text *warnings);

#endif
