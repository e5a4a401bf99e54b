/* Deriving a layout's map and memref as the compiler does. */
#ifndef TWI_MLIR_DERIVE_H
#define TWI_MLIR_DERIVE_H

#include "mlir/parts.h"

/* Today's builder pads the shape, and deals an interleaved tensor evenly over L1. */
typedef struct twi_mlir_builder {
    bool unpadded, per_axis;
} twi_mlir_builder;

tw_shape twi_mlir_padded_shape(const twi_mlir_parts *parts);
/* The memref's dims that follow from the shape, map and grid. False if those do not fit together.
 */
bool twi_mlir_derive_shard(const twi_mlir_parts *parts, twi_mlir_builder builder, tw_shape *shard);
bool twi_mlir_is_consistent(const twi_mlir_parts *parts, twi_mlir_builder builder);
/* Refuses a shape or a grid, called `what`, that is past the limits of a spec. */
tw_status twi_mlir_check_volume(const tw_shape *shape, const char *what, tw_error *error);
/* NULL intervals are the default. */
tw_status twi_mlir_derive_map(twi_mlir_parts *parts, const tw_mlir_interval *intervals,
                              size_t count, twi_affine_storage *storage, tw_error *error);

#endif
