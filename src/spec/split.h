/* Dividing the work of tilize and untilize among a chip's cores. */
#ifndef TWI_SPEC_SPLIT_H
#define TWI_SPEC_SPLIT_H

#include "spec/split_blocks.h"

enum { TWI_SPLIT_METHOD_COUNT = TW_SPLIT_UNTILIZE + 1 };

const char *twi_split_method_name(size_t method);

/* What all methods start from. */
typedef struct twi_workload {
    const tw_spec *spec;
    tw_chip chip;
    tw_size2d tiles; /* Of one matrix. */
    uint64_t batch;
    uint64_t cores;
    uint64_t free_l1_bytes;
    uint64_t l1_tiles; /* The longest run of tiles whose input and output fit in L1 together. */
} twi_workload;

typedef enum twi_split_form {
    TWI_FORM_ONE_CORE,
    TWI_FORM_ROWS,
    TWI_FORM_COLUMNS,
    TWI_FORM_SQUARES,
    TWI_FORM_BANDS,
    /* These three are UntilizeCodegenProgramFactory's. */
    TWI_FORM_DEALT_ROWS,
    TWI_FORM_DEALT_COLUMNS,
    TWI_FORM_ROW_PIECES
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

/* A cliff is a block that is smaller than the first. TT-NN's "cliff row" ends a row. */
typedef enum twi_block_kind {
    TWI_BLOCK_FULL,
    TWI_BLOCK_CLIFF_ROW,
    TWI_BLOCK_CLIFF_COLUMN,
    TWI_BLOCK_CORNER,
    TWI_BLOCK_LAST_BAND,
    TWI_BLOCK_LAST_BAND_CORNER,
    TWI_BLOCK_KIND_COUNT
} twi_block_kind;

twi_block_kind twi_kind_of_block(const twi_split *split, tw_tile_block block);

#endif
