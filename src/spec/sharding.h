/* The rules that a sharding must obey. */
#ifndef TWI_SPEC_SHARDING_H
#define TWI_SPEC_SHARDING_H

#include "spec/spec.h"

/* These two need no shape. */
tw_status twi_check_grid(const tw_memory_config *memory, tw_error *error);
tw_status twi_check_shard_shape(const tw_memory_config *memory, tw_error *error);
/* Needs the geometry. */
tw_status twi_check_shards(const tw_spec *spec, tw_error *error);
/* The rules of ND sharding that TT-NN checks only when it deals shards to cores. The spec of a file
 * may break them, so check before mapping its pages. */
tw_status twi_check_dealing(const tw_spec *spec, tw_error *error);

#endif
