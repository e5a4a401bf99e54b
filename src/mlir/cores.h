/* Which cores a sharded layout names. */
#ifndef TWI_MLIR_CORES_H
#define TWI_MLIR_CORES_H

#include "mlir/parts.h"

/* The cores of a sharded layout: listed, or else implied as its generation implies them. */
tw_status twi_mlir_find_cores(const twi_mlir_parts *parts, const tw_chip *chip,
                              twi_core_storage *storage, twi_mlir_cores *cores, tw_error *error);
/* Whether both name the same cores in the same order. */
bool twi_mlir_same_cores(twi_mlir_cores a, twi_mlir_cores b);
/* N x 1 for height sharding and 1 x N for width sharding; otherwise the grid as it is. */
tw_shape twi_mlir_flat_grid(const twi_mlir_parts *parts);
/* Whether the grid is the physical rectangle of cores, in place of a flat one. Before g6 exactGrid
 * says so; since then, the JIT front end lists the one range that the grid describes. */
bool twi_mlir_has_exact_grid(const twi_mlir_parts *parts);
/* The grid that gives the same shard where the grid is not exact. */
tw_shape twi_mlir_grid_without_exact(const twi_mlir_parts *parts);

#endif
