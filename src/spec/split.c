/* TT-NN's ways of dividing tilize and untilize over cores, and ours. */
#include "spec/split.h"

#include "base/arith.h"
#include "base/dtype.h"
#include "base/error.h"
#include "base/sized.h"
#include "spec/chip.h"
#include "spec/spec.h"
#include "spec/tile.h"

enum {
    RESERVED_L1_BYTES = 100000, /* About what firmware and kernels take. */
    FEW_TILES = 32              /* TT-NN does not try blocks for a side this short. */
};

tw_status twi_workload_of(const tw_spec *spec, const tw_chip *chip, twi_workload *workload,
                          tw_error *error) {
    tw_chip checked;
    TWI_TRY(twi_read_chip(&checked, chip, error));
    if (spec->memory.layout != TW_INTERLEAVED) {
        return twi_invalid(error, "a sharded tensor's work is not split: each core takes its own "
                                  "shard; give an interleaved spec");
    }
    const tw_shape *padded = &spec->geometry.padded_shape;
    const tw_tile tile = spec->layout.tile;
    const tw_dtype dtype = spec->layout.dtype;
    const tw_dtype row_dtype = twi_is_block_float(dtype) ? TW_BFLOAT16 : dtype;
    const uint64_t pair_bytes = twi_tile_bytes(tile, dtype) + twi_tile_bytes(tile, row_dtype);
    const uint64_t free_bytes = checked.l1_bytes - twi_min(checked.l1_bytes, RESERVED_L1_BYTES);
    *workload = (twi_workload){
        .tiles = {twi_div_up(twi_dim_from_end(padded, 2), tile.height),
                  twi_div_up(twi_dim_from_end(padded, 1), tile.width)},
        .batch = padded->rank > 2 ? twi_shape_product(padded, 0, padded->rank - 2) : 1,
        .cores = (uint64_t)checked.grid_x * checked.grid_y,
        .l1_tiles = free_bytes ? (free_bytes - 1) / pair_bytes : 0};
    return TW_OK;
}

/* The matrices of the batch, one below another. */
static tw_size2d stacked(const twi_workload *work) {
    return (tw_size2d){work->batch * work->tiles.height, work->tiles.width};
}

static twi_split uniform(twi_split_form form, tw_size2d tiles, tw_size2d block, uint64_t repeats) {
    block = (tw_size2d){twi_max(block.height, 1), twi_max(block.width, 1)};
    return (twi_split){form, {tiles, block, tiles.height, 1}, repeats};
}

static twi_split one_core(const twi_workload *work) {
    return uniform(TWI_FORM_ONE_CORE, stacked(work), stacked(work), 1);
}

static twi_split whole_rows(const twi_workload *work) {
    const tw_size2d tiles = stacked(work);
    const tw_size2d block = {twi_div_up(tiles.height, work->cores), tiles.width};
    return uniform(TWI_FORM_ROWS, tiles, block, 1);
}

static uint64_t square_count(tw_size2d tiles, uint64_t side) {
    return twi_div_up(tiles.height, side) * twi_div_up(tiles.width, side);
}

/* The least side that leaves a core idle. No side does on one core, where TT-NN then takes a side
 * of 1 and runs out of cores; here that core takes everything. */
static twi_split squares(const twi_workload *work) {
    uint64_t low = 1;
    uint64_t high = twi_max(work->tiles.height, work->tiles.width);
    while (low < high) {
        const uint64_t side = low + (high - low) / 2;
        if (square_count(work->tiles, side) < work->cores) {
            high = side;
        } else {
            low = side + 1;
        }
    }
    return uniform(TWI_FORM_SQUARES, work->tiles, (tw_size2d){low, low}, work->batch);
}

static bool row_fits(const twi_workload *work) {
    return work->tiles.width <= work->l1_tiles;
}

static twi_split by_rows(const twi_workload *work) {
    return row_fits(work) ? whole_rows(work) : one_core(work);
}

static twi_split by_columns(const twi_workload *work) {
    const tw_size2d tiles = work->tiles;
    if (tiles.width <= tiles.height || tiles.height > work->l1_tiles) {
        return by_rows(work);
    }
    const tw_size2d block = {tiles.height, twi_div_up(tiles.width, work->cores)};
    return uniform(TWI_FORM_COLUMNS, tiles, block, work->batch);
}

static twi_split by_blocks(const twi_workload *work) {
    const tw_size2d tiles = work->tiles;
    const twi_split rows = whole_rows(work);
    const twi_split blocks = squares(work);
    const bool is_wide =
        tiles.width > FEW_TILES && (tiles.height > FEW_TILES || tiles.width > tiles.height);
    const bool uses_more = twi_block_count(&blocks.blocks) > twi_block_count(&rows.blocks);
    return !row_fits(work) || (is_wide && uses_more) ? blocks : rows;
}

const char *twi_split_method_name(size_t method) {
    static const char *const names[] = {"rows", "columns", "blocks", "balanced"};
    return names[method];
}

twi_split twi_split_by(const twi_workload *workload, tw_split_method method) {
    if (workload->batch * workload->tiles.height * workload->tiles.width == 0) {
        return whole_rows(workload);
    }
    switch (method) {
    case TW_SPLIT_ROWS: return by_rows(workload);
    case TW_SPLIT_COLUMNS: return by_columns(workload);
    case TW_SPLIT_BLOCKS: return by_blocks(workload);
    default:
        return (twi_split){TWI_FORM_BANDS, twi_balance_blocks(stacked(workload), workload->cores),
                           1};
    }
}

tw_status tw_split_work(const tw_spec *spec, const tw_chip *chip, tw_split_method method,
                        tw_split *split, tw_tile_block *blocks, size_t block_capacity,
                        tw_error *error) {
    if ((unsigned)method > TW_SPLIT_BALANCED) {
        return twi_invalid(error, "%d is not a method of splitting work", (int)method);
    }
    twi_workload workload;
    TWI_TRY(twi_workload_of(spec, chip, &workload, error));
    if (blocks && block_capacity < workload.cores) {
        return twi_invalid(error,
                           "there is room for %zu blocks, but the chip has %" PRIu64 " cores",
                           block_capacity, workload.cores);
    }
    const twi_split found = twi_split_by(&workload, method);
    const tw_split summary = {sizeof summary, found.blocks.tiles, found.repeats,
                              twi_block_count(&found.blocks), twi_busiest_tiles(&found)};
    TWI_TRY(twi_write_sized(split, &summary, sizeof summary, "tw_split", error));
    for (uint64_t core = 0; blocks && core < summary.cores; core++) {
        blocks[core] = twi_block_at(&found.blocks, core);
    }
    return TW_OK;
}
