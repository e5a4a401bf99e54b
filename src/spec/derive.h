/* From what a caller asked for to a whole spec. These work in place, on a spec that has only its
 * layout, memory config, mesh and shape, and that may still point to the caller's grid. */
#ifndef TWI_SPEC_DERIVE_H
#define TWI_SPEC_DERIVE_H

#include "spec/spec.h"

/* Checks every rule, spells out the defaults and derives the geometry. */
tw_status twi_derive_spec(tw_spec *spec, tw_error *error);
/* The same without twi_check_dealing, which only a device applies. */
tw_status twi_derive_host_spec(tw_spec *spec, tw_error *error);
/* The first step: checks the dtype, layout and tile, and spells out the default tile. */
tw_status twi_derive_tile(tw_tensor_layout *layout, tw_error *error);
/* Grows a 2-D shard, which may be missing, until its grid holds the tensor. */
tw_status twi_fit_shard(tw_spec *spec, tw_error *error);

#endif
