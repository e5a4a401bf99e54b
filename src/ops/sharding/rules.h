/* The results of the operations that TT-NN builds others from; see sketch.h. `asked` is the call's
 * memory_config, or NULL. Dims are counted from 0, and are valid. */
#ifndef TWI_OPS_SHARDING_RULES_H
#define TWI_OPS_SHARDING_RULES_H

#include "ops/sharding/sketch.h"

/* layout.c */
twi_sketch twi_tilized(twi_sketch tensor, const twi_memory *asked);
twi_sketch twi_tilized_to(twi_sketch tensor, const tw_shape *padded, const twi_memory *asked);
twi_sketch twi_untilized(twi_sketch tensor, const twi_memory *asked);
twi_sketch twi_untilized_to(twi_sketch tensor, const tw_shape *shape, const twi_memory *asked);
twi_sketch twi_in_layout(twi_sketch tensor, tw_layout layout, const twi_memory *asked);

/* reshape.c */
twi_sketch twi_reshaped(twi_sketch tensor, const tw_shape *shape, const twi_memory *asked);

/* permute.c */
twi_sketch twi_transposed(twi_sketch tensor, uint32_t dim1, uint32_t dim2, const twi_memory *asked);
twi_sketch twi_permuted(twi_sketch tensor, const uint32_t *order, const twi_memory *asked);

/* slice.c */
typedef struct twi_range {
    uint64_t begin, step;
} twi_range;

/* Whether TT-NN untilizes a tiled tensor to take these ranges of it. */
bool twi_is_sliced_in_rows(const tw_shape *shape, const twi_range *ranges);
twi_sketch twi_sliced(twi_sketch tensor, const twi_range *ranges, const tw_shape *shape,
                      const twi_memory *asked);
/* The corner at the origin. */
twi_sketch twi_cropped(twi_sketch tensor, const tw_shape *shape, const twi_memory *asked);

/* upsample.c */
/* [N, H, W, C], with each pixel repeated until it has that shape. */
twi_sketch twi_upsampled(twi_sketch tensor, const tw_shape *shape, const twi_memory *asked);

/* elementwise.c */
/* The memory of an element-by-element result. */
twi_memory twi_unary_memory(const twi_sketch *input, const twi_memory *asked);
/* The input's shards, stretched as its shape is broadcast to `shape`. */
twi_memory twi_broadcast_memory(const twi_sketch *input, const tw_shape *shape);

#endif
