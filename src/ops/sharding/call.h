/* A call's tensors as sketches, for an operation's `choose_memory`. */
#ifndef TWI_OPS_SHARDING_CALL_H
#define TWI_OPS_SHARDING_CALL_H

#include "ops/operation.h"
#include "ops/sharding/rules.h"

/* Whether TT-NN's rules cover every input and the memory_config. They know nothing of logical
 * shards, other tiles, or a grid with no shard shape, and we do not model theirs for ND shards. */
bool twi_can_sketch(const twi_call *call);
twi_sketch twi_input_sketch(const twi_call *call, size_t index);
/* False if the call has no memory_config. */
bool twi_asked_memory(const twi_call *call, twi_memory *memory);
/* The bytes of a core's L1 that are free if the inputs are the only tensors on the chip. */
uint64_t twi_free_l1(const twi_call *call);

#endif
