/* The shards of a matrix product. They follow from its program config, which says how many tiles of
 * the result each core computes. Of the memory config that is asked for, little but the kind
 * counts.
 */
#ifndef TWI_OPS_SHARDING_MATMUL_H
#define TWI_OPS_SHARDING_MATMUL_H

#include "ops/sharding/sketch.h"

typedef struct twi_matmul {
    twi_sketch left, right;
    twi_sketch output; /* With the sharded memory that was asked for. */
    uint64_t m, k, n;  /* Of one matrix of each, in tiles. */
    bool transposes_left;
    uint64_t free_l1;
    tw_size2d core_grid; /* Zero if the caller gave none. */
    /* From the caller's program config. Zero: TT-NN chooses one. */
    tw_size2d per_core;
    bool transposes_grid;
} twi_matmul;

twi_memory twi_matmul_memory(const twi_matmul *product);

#endif
