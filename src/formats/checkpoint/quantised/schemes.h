/* The table of quantisation schemes. */
#ifndef TWI_FORMATS_CHECKPOINT_QUANTISED_SCHEMES_H
#define TWI_FORMATS_CHECKPOINT_QUANTISED_SCHEMES_H

#include "formats/checkpoint/quantised/scheme.h"

/* Takes a candidate with its checkpoint, quantisation and codes set. If no scheme recognises it,
 * its logical tensor's `scheme` stays NULL. */
tw_status twi_try_schemes(twi_candidate *candidate, tw_error *error);

#endif
