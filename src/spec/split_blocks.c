/* Bands of blocks, and the search for the most even ones. */
#include "base/arith.h"
#include "spec/split.h"

static uint64_t blocks_in_band(const twi_blocks *blocks) {
    return twi_div_up(blocks->tiles.width, blocks->block.width);
}

static uint64_t upper_block_count(const twi_blocks *blocks) {
    return twi_div_up(blocks->upper_rows, blocks->block.height) * blocks_in_band(blocks);
}

static uint64_t lower_rows(const twi_blocks *blocks) {
    return blocks->tiles.height - blocks->upper_rows;
}

uint64_t twi_block_count(const twi_blocks *blocks) {
    return upper_block_count(blocks) +
           (lower_rows(blocks) ? twi_div_up(blocks->tiles.width, blocks->lower_width) : 0);
}

tw_tile_block twi_block_at(const twi_blocks *blocks, uint64_t index) {
    const uint64_t upper_count = upper_block_count(blocks);
    tw_tile_block block;
    if (index < upper_count) {
        block.row = index / blocks_in_band(blocks) * blocks->block.height;
        block.column = index % blocks_in_band(blocks) * blocks->block.width;
        block.height = twi_min(blocks->block.height, blocks->upper_rows - block.row);
        block.width = blocks->block.width;
    } else {
        block.row = blocks->upper_rows;
        block.column = (index - upper_count) * blocks->lower_width;
        block.height = lower_rows(blocks);
        block.width = blocks->lower_width;
    }
    block.width = twi_min(block.width, blocks->tiles.width - block.column);
    return block;
}

uint64_t twi_largest_block(const twi_blocks *blocks) {
    const uint64_t width = blocks->tiles.width;
    return twi_max(twi_min(blocks->block.height, blocks->upper_rows) *
                       twi_min(blocks->block.width, width),
                   lower_rows(blocks) * twi_min(blocks->lower_width, width));
}

twi_block_kind twi_kind_of_block(const twi_blocks *blocks, tw_tile_block block) {
    if (block.row >= blocks->upper_rows) {
        return block.width < blocks->lower_width ? TWI_BLOCK_LAST_BAND_CORNER : TWI_BLOCK_LAST_BAND;
    }
    const bool is_narrow = block.width < blocks->block.width;
    if (block.height < blocks->block.height) {
        return is_narrow ? TWI_BLOCK_CORNER : TWI_BLOCK_CLIFF_COLUMN;
    }
    return is_narrow ? TWI_BLOCK_CLIFF_ROW : TWI_BLOCK_FULL;
}

static void keep_if_better(twi_blocks *best, twi_blocks trial, uint64_t height, uint64_t bands) {
    trial.block.height = height;
    trial.upper_rows = twi_min(height * bands, trial.tiles.height);
    if (height > 0 && twi_largest_block(&trial) < twi_largest_block(best)) {
        *best = trial;
    }
}

/* Tries bands of `across` blocks each. The workers left over share a lower band. */
static void try_bands(twi_blocks *best, uint64_t workers, uint64_t across) {
    const tw_size2d tiles = best->tiles;
    const uint64_t bands = workers / across;
    const uint64_t spare = workers % across;
    twi_blocks trial = {.tiles = tiles, .block.width = twi_div_up(tiles.width, across)};
    keep_if_better(best, trial, twi_div_up(tiles.height, bands), bands);
    if (spare > 0) {
        trial.lower_width = twi_div_up(tiles.width, spare);
        /* At this height, before its rounding, upper and lower blocks are of one size. */
        const uint64_t height =
            tiles.height * trial.lower_width / (bands * trial.lower_width + trial.block.width);
        keep_if_better(best, trial, height + 1, bands);
        keep_if_better(best, trial, height, bands);
    }
}

twi_blocks twi_balance_blocks(tw_size2d tiles, uint64_t workers) {
    twi_blocks best = {.tiles = tiles,
                       .block = {twi_max(tiles.height, 1), twi_max(tiles.width, 1)},
                       .upper_rows = tiles.height,
                       .lower_width = 1};
    for (uint64_t across = 1; across <= twi_min(workers, tiles.width); across++) {
        try_bands(&best, workers, across);
    }
    return best;
}
