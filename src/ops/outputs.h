/* From an operation's draft of an output to that output's spec. */
#ifndef TWI_OPS_OUTPUTS_H
#define TWI_OPS_OUTPUTS_H

#include "ops/operation.h"

/* An output's spec in the making. */
typedef struct twi_draft {
    const tw_spec *source; /* The input that its values come from, if any. */
    tw_shape shape;
    tw_dtype dtype;
    tw_layout layout;
    tw_tile tile;
    tw_memory_config memory;
    bool inherits_memory; /* The caller chose no shards, so they are refitted if need be. */
    tw_shape padded;      /* Keep this padded shape if the shards allow it. Rank 0: the default. */
    bool must_pad;        /* Fail if they do not. */
    bool may_be_view;     /* The values are the source's, in the same order. */
} twi_draft;

/* Like `source`, but for the arguments dtype, layout, tile, transpose_tile and memory_config. With
 * no source, it starts from row-major bfloat16 in DRAM. */
twi_draft twi_draft_like(const twi_call *call, const tw_spec *source);

/* For a result that TT-NN passes through rows, where a block float becomes bfloat16 and stays so.
 */
void twi_widen_block_floats(const twi_call *call, twi_draft *draft);
/* Unless the caller gave a memory config: interleaved in that buffer. */
void twi_default_to_interleaved(const twi_call *call, twi_draft *draft, tw_buffer_type buffer);
/* If the shards are inherited: the smallest that cover the output on the same cores. */
void twi_spread_shards(twi_draft *draft);
/* The padded shape; rank 0 in logical shard mode, where it does not describe the buffer. */
tw_shape twi_padded_shape(const tw_spec *spec);
/* Whether both specs put each logical row and column at the same place in equal matrices. */
bool twi_same_padding(const tw_spec *a, const tw_spec *b);

/* The memory is the first of these that is legal: what the operation's `choose_memory` gives, the
 * draft's own, and, if that is inherited, the nearest shards that fit on the same cores. */
tw_status twi_add_output(twi_call *call, const twi_draft *draft, tw_error *error);
/* For a call with which TT-NN has nothing to do, and whose dtype and memory_config it ignores. They
 * are applied here if they can be, and otherwise the output is the source, as it is there. */
tw_status twi_add_output_or_source(twi_call *call, const twi_draft *draft, tw_error *error);
/* The output is input 0, updated with values from input 1. */
tw_status twi_add_in_place_output(twi_call *call, tw_error *error);

#endif
