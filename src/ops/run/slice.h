/* Copying part of a tensor, for the operations that are slices underneath. */
#ifndef TWI_OPS_RUN_SLICE_H
#define TWI_OPS_RUN_SLICE_H

#include "ops/outputs.h"
#include "ops/sharding/rules.h"

/* How far a slice may reach: into the padding of the last two dims, as in TT-NN. */
tw_shape twi_sliceable_shape(const tw_spec *spec);
/* Adds the draft, which is those ranges of its source. */
tw_status twi_add_slice(twi_call *call, twi_draft draft, const twi_range *ranges, tw_error *error);
tw_status twi_run_slice(const twi_call *call, const twi_range *ranges, tw_error *error);

#endif
