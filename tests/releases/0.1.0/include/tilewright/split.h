/* How the work of tilizing or untilizing an interleaved tensor divides over a chip's cores. */
#ifndef TILEWRIGHT_SPLIT_H
#define TILEWRIGHT_SPLIT_H

#include "tilewright/chip.h"
#include "tilewright/spec.h"

TW_BEGIN_DECLS

typedef enum tw_split_method {
    TW_SPLIT_ROWS = 0,    /* Whole rows of tiles; one core if a row does not fit in L1. */
    TW_SPLIT_COLUMNS = 1, /* Whole columns of a wide tensor, and rows otherwise. */
    TW_SPLIT_BLOCKS = 2,  /* As TT-NN: square blocks, or rows where it prefers those. */
    TW_SPLIT_BALANCED = 3 /* Oblong blocks on up to every core. Never worse than the others. */
} tw_split_method;

/* A rectangle, counted in tiles. */
typedef struct tw_tile_block {
    uint64_t row, column, height, width;
} tw_tile_block;

typedef struct tw_split {
    size_t size;
    tw_size2d tiles;  /* The matrix of tiles that the blocks cover. */
    uint64_t repeats; /* The tensor is this many such matrices. A core has its block in each. */
    uint64_t cores;
    uint64_t busiest_tiles;
} tw_split;

/* A row-major spec is counted in 32x32 tiles. Unless `blocks` is NULL, it gets each working core's
 * block, and must have room for as many as the chip has cores. Set `split->size` first. */
TW_API tw_status tw_split_work(const tw_spec *spec, const tw_chip *chip, tw_split_method method,
                               tw_split *split, tw_tile_block *blocks, size_t block_capacity,
                               tw_error *error);

/* All the methods side by side, with pictures except in JSON. Not in a core-only build. */
TW_API tw_status tw_split_report(tw_context *context, const tw_spec *spec, const tw_chip *chip,
                                 tw_format format, tw_text **report, tw_error *error);

TW_END_DECLS
#endif
