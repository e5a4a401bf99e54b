/* What the text, the JSON and the pictures of a work split share. */
#ifndef TWI_REPORT_SPLIT_REPORT_H
#define TWI_REPORT_SPLIT_REPORT_H

#include "base/text.h"
#include "spec/split.h"

enum { TWI_SPLIT_METHOD_COUNT = TW_SPLIT_BALANCED + 1 };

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
const char *twi_split_method_name(size_t method);

/* Both draw the split of every method, side by side. */
void twi_draw_splits_as_text(tw_text *text, const twi_split *splits);
void twi_draw_splits_as_svg(tw_text *text, const twi_split *splits);

#endif
