/* TT-NN states a sharding both in 2-D and in ND where it can. We compute from the form that was
 * given, and derive the other only to report it. */
#ifndef TWI_SPEC_OTHER_FORM_H
#define TWI_SPEC_OTHER_FORM_H

#include "spec/spec.h"

/* The ND form of a 2-D sharding, or the 2-D form of an ND one, on the spec's own grid. Interleaved
 * if there is none. */
tw_memory_config twi_other_form(const tw_spec *spec);

#endif
