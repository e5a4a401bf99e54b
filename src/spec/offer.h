/* What a refusal suggests instead. */
#ifndef TWI_SPEC_OFFER_H
#define TWI_SPEC_OFFER_H

#include "spec/spec.h"

/* Adds to the error the least change that makes `asked` legal. It is as twi_derive_spec takes it.
 */
void twi_offer_nearest(const tw_spec *asked, tw_error *error);

#endif
