#include "spec/split_blocks.h"

#include "base/arith.h"

static uint64_t blocks_across(const twi_block_region *region) {
    return twi_div_up(region->area.width, region->block.width);
}

static uint64_t count_in(const twi_block_region *region) {
    if (region->area.height == 0 || region->area.width == 0) {
        return 0;
    }
    return twi_div_up(region->area.height, region->block.height) * blocks_across(region);
}

static uint64_t largest_in(const twi_block_region *region) {
    return twi_min(region->block.height, region->area.height) *
           twi_min(region->block.width, region->area.width);
}

static tw_tile_block block_in(const twi_block_region *region, uint64_t index) {
    const tw_tile_block area = region->area;
    const uint64_t row = index / blocks_across(region) * region->block.height;
    const uint64_t column = index % blocks_across(region) * region->block.width;
    return (tw_tile_block){area.row + row, area.column + column,
                           twi_min(region->block.height, area.height - row),
                           twi_min(region->block.width, area.width - column)};
}

uint64_t twi_block_count(const twi_blocks *blocks) {
    return count_in(&blocks->first) + count_in(&blocks->second);
}

tw_tile_block twi_block_at(const twi_blocks *blocks, uint64_t index) {
    const uint64_t in_first = count_in(&blocks->first);
    return index < in_first ? block_in(&blocks->first, index)
                            : block_in(&blocks->second, index - in_first);
}

uint64_t twi_largest_block(const twi_blocks *blocks) {
    return twi_max(largest_in(&blocks->first), largest_in(&blocks->second));
}

twi_blocks twi_equal_blocks(tw_size2d tiles, tw_size2d block) {
    block = (tw_size2d){twi_max(block.height, 1), twi_max(block.width, 1)};
    return (twi_blocks){.tiles = tiles, .first = {{0, 0, tiles.height, tiles.width}, block}};
}

/* Blocks of `upper` size over the first `rows` rows, and of `lower` size below them. */
static twi_blocks one_above_another(tw_size2d tiles, uint64_t rows, tw_size2d upper,
                                    tw_size2d lower) {
    return (twi_blocks){tiles,
                        {{0, 0, rows, tiles.width}, upper},
                        {{rows, 0, tiles.height - rows, tiles.width}, lower}};
}

twi_blocks twi_deal_rows(tw_size2d tiles, uint64_t workers) {
    const uint64_t share = twi_div_up(tiles.height, workers);
    const uint64_t full_shares = (tiles.height - 1) % workers + 1;
    return one_above_another(tiles, full_shares * share, (tw_size2d){share, tiles.width},
                             (tw_size2d){share - 1, tiles.width});
}

static twi_block_region transposed(twi_block_region region) {
    const tw_tile_block area = region.area;
    return (twi_block_region){{area.column, area.row, area.width, area.height},
                              {region.block.width, region.block.height}};
}

twi_blocks twi_deal_columns(tw_size2d tiles, uint64_t workers) {
    const twi_blocks rows = twi_deal_rows((tw_size2d){tiles.width, tiles.height}, workers);
    return (twi_blocks){tiles, transposed(rows.first), transposed(rows.second)};
}

static void keep_if_better(twi_blocks *best, uint64_t bands, tw_size2d block, uint64_t last_width) {
    const tw_size2d tiles = best->tiles;
    const uint64_t rows = twi_min(block.height * bands, tiles.height);
    const twi_blocks trial =
        one_above_another(tiles, rows, block, (tw_size2d){tiles.height - rows, last_width});
    if (block.height > 0 && twi_largest_block(&trial) < twi_largest_block(best)) {
        *best = trial;
    }
}

/* Tries bands of `across` blocks each. The workers left over share a last band. */
static void try_bands(twi_blocks *best, uint64_t workers, uint64_t across) {
    const tw_size2d tiles = best->tiles;
    const uint64_t bands = workers / across;
    const uint64_t spare = workers % across;
    const uint64_t width = twi_div_up(tiles.width, across);
    keep_if_better(best, bands, (tw_size2d){twi_div_up(tiles.height, bands), width}, 0);
    if (spare > 0) {
        const uint64_t last_width = twi_div_up(tiles.width, spare);
        /* At this height, before its rounding, the blocks of all bands are of one size. */
        const uint64_t height = tiles.height * last_width / (bands * last_width + width);
        keep_if_better(best, bands, (tw_size2d){height + 1, width}, last_width);
        keep_if_better(best, bands, (tw_size2d){height, width}, last_width);
    }
}

twi_blocks twi_balance_blocks(tw_size2d tiles, uint64_t workers) {
    twi_blocks best = twi_equal_blocks(tiles, tiles);
    for (uint64_t across = 1; across <= twi_min(workers, tiles.width); across++) {
        try_bands(&best, workers, across);
    }
    return best;
}
