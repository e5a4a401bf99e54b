/* The side of the squares that TT-NN cuts a matrix of tiles into. */
#ifndef TWI_SPEC_SPLIT_SQUARES_H
#define TWI_SPEC_SPLIT_SQUARES_H

#include "tilewright/spec.h"

uint64_t twi_square_count(tw_size2d tiles, uint64_t side);
/* The least side that leaves a core idle. No side does on one core, where TT-NN then takes a side
 * of 1 and runs out of cores; here that core takes everything. */
uint64_t twi_least_square_side(tw_size2d tiles, uint64_t cores);
/* The same, unless that is longer than the `run` of tiles that L1 holds. Then it is a side that a
 * core can take in several equal runs, if there is one. */
uint64_t twi_square_side(tw_size2d tiles, uint64_t cores, uint64_t run);

#endif
