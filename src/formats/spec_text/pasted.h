/* Reading a TensorSpec, a MemoryConfig or a shard spec as TT-NN prints it. */
#ifndef TWI_FORMATS_SPEC_TEXT_PASTED_H
#define TWI_FORMATS_SPEC_TEXT_PASTED_H

#include "formats/spec_text/json.h"
#include "formats/spec_text/pasted_find.h"

/* Sets the fields of `parsed` that the config gives. A shard spec alone is put in L1, and a 2-D one
 * is left as block sharded. `also` gets the 2-D form that TT-NN prints beside an ND one, and
 * otherwise stays interleaved. Whether or not this succeeds, free `parsed` and the grid of `also`.
 */
tw_status twi_read_pasted(const tw_allocator *allocator, const twi_pasted *pasted,
                          twi_parsed_spec *parsed, tw_memory_config *also, tw_error *error);

#endif
