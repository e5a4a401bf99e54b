/* Copying part of a tensor, for the operations that are slices underneath. */
#ifndef TWI_OPS_RUN_SLICE_H
#define TWI_OPS_RUN_SLICE_H

#include "ops/operation.h"

typedef struct twi_range {
    uint64_t begin, step;
} twi_range;

/* How far a slice may reach: into the padding of the last two dims, as in TT-NN. */
tw_shape twi_sliceable_shape(const tw_spec *spec);
tw_status twi_run_slice(const twi_call *call, const twi_range *ranges, tw_error *error);

#endif
