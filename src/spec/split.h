/* Dividing a matrix of tiles among workers: a chip's cores, or the host's threads. */
#ifndef TWI_SPEC_SPLIT_H
#define TWI_SPEC_SPLIT_H

#include "tilewright/split.h"

/* Equal blocks, cut short at the right and at the bottom, cover the first `upper_rows` rows. Any
 * rows below those are one more band, of blocks that are `lower_width` wide. */
typedef struct twi_blocks {
    tw_size2d tiles;
    tw_size2d block;
    uint64_t upper_rows;
    uint64_t lower_width;
} twi_blocks;

/* At most `workers` blocks, the largest of them as small as such bands allow. Among equals the
 * widest blocks win. Takes time in proportion to `workers`, which is at least 1. */
twi_blocks twi_balance_blocks(tw_size2d tiles, uint64_t workers);

uint64_t twi_block_count(const twi_blocks *blocks);
/* Blocks are numbered in row-major order. */
tw_tile_block twi_block_at(const twi_blocks *blocks, uint64_t index);
uint64_t twi_largest_block(const twi_blocks *blocks);

/* A cliff is a block that the matrix's edge cuts short. TT-NN's "cliff row" ends a row. */
typedef enum twi_block_kind {
    TWI_BLOCK_FULL,
    TWI_BLOCK_CLIFF_ROW,
    TWI_BLOCK_CLIFF_COLUMN,
    TWI_BLOCK_CORNER,
    TWI_BLOCK_LAST_BAND,
    TWI_BLOCK_LAST_BAND_CORNER,
    TWI_BLOCK_KIND_COUNT
} twi_block_kind;

twi_block_kind twi_kind_of_block(const twi_blocks *blocks, tw_tile_block block);

enum { TWI_SPLIT_METHOD_COUNT = TW_SPLIT_BALANCED + 1 };

const char *twi_split_method_name(size_t method);

/* What all methods start from. */
typedef struct twi_workload {
    tw_size2d tiles; /* Of one matrix. */
    uint64_t batch;
    uint64_t cores;
    uint64_t l1_tiles; /* The longest run of tiles whose input and output fit in L1 together. */
} twi_workload;

typedef enum twi_split_form {
    TWI_FORM_ONE_CORE,
    TWI_FORM_ROWS,
    TWI_FORM_COLUMNS,
    TWI_FORM_SQUARES,
    TWI_FORM_BANDS
} twi_split_form;

typedef struct twi_split {
    twi_split_form form; /* A method may fall back on another's. */
    twi_blocks blocks;
    uint64_t repeats;
} twi_split;

tw_status twi_workload_of(const tw_spec *spec, const tw_chip *chip, twi_workload *workload,
                          tw_error *error);
twi_split twi_split_by(const twi_workload *workload, tw_split_method method);

static inline uint64_t twi_busiest_tiles(const twi_split *split) {
    return twi_largest_block(&split->blocks) * split->repeats;
}

#endif
