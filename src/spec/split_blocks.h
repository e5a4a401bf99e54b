/* A matrix of tiles, cut into a block for each worker. */
#ifndef TWI_SPEC_SPLIT_BLOCKS_H
#define TWI_SPEC_SPLIT_BLOCKS_H

#include "tilewright/split.h"

/* A rectangle of equal blocks, which are cut short at its right and at its bottom. */
typedef struct twi_block_region {
    tw_tile_block area;
    tw_size2d block; /* Not 0, unless the area is empty. */
} twi_block_region;

/* Two regions cover the matrix. The first starts at its corner, and the second may be empty. */
typedef struct twi_blocks {
    tw_size2d tiles;
    twi_block_region first, second;
} twi_blocks;

twi_blocks twi_equal_blocks(tw_size2d tiles, tw_size2d block);
/* Whole rows, or whole columns, for as many of the workers as can have one. Their shares differ by
 * at most one, and the larger ones come first. The matrix is not empty. */
twi_blocks twi_deal_rows(tw_size2d tiles, uint64_t workers);
twi_blocks twi_deal_columns(tw_size2d tiles, uint64_t workers);
/* Bands of at most `workers` blocks, the largest of them as small as bands allow. The second region
 * is a last band, with blocks of another width. Among equals the widest blocks win. Takes time in
 * proportion to `workers`, which is at least 1. */
twi_blocks twi_balance_blocks(tw_size2d tiles, uint64_t workers);

uint64_t twi_block_count(const twi_blocks *blocks);
/* Blocks are numbered in row-major order. */
tw_tile_block twi_block_at(const twi_blocks *blocks, uint64_t index);
uint64_t twi_largest_block(const twi_blocks *blocks);

#endif
