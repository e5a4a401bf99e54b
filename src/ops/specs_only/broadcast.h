/* NumPy's broadcasting of shapes. */
#ifndef TWI_OPS_SPECS_ONLY_BROADCAST_H
#define TWI_OPS_SPECS_ONLY_BROADCAST_H

#include "tilewright/spec.h"

/* Grows `shape` to cover `other` too, in all but the last `skipped` dims. */
tw_status twi_broadcast(tw_shape *shape, const tw_shape *other, uint32_t skipped, tw_error *error);

#endif
