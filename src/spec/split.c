/* TT-NN's ways of dividing tilize and untilize over cores, and ours. */
#include "spec/split.h"

#include "base/arith.h"
#include "base/dtype.h"
#include "base/error.h"
#include "base/sized.h"
#include "spec/chip.h"
#include "spec/spec.h"
#include "spec/split_squares.h"
#include "spec/tile.h"

enum {
    FEW_TILES = 32,            /* TT-NN does not try squares for a side this short. */
    WIDEST_CODEGEN_ROW = 195,  /* In tiles: 800,000 bytes of bfloat16, in and out. */
    CODEGEN_PAIR_BYTES = 4096, /* It plans for two bfloat16 tiles, whatever the dtype. */
};

static tw_dtype row_dtype(const tw_spec *spec) {
    return twi_is_block_float(spec->layout.dtype) ? TW_BFLOAT16 : spec->layout.dtype;
}

static uint64_t tile_bytes(const tw_spec *spec) {
    return twi_tile_bytes(spec->layout.tile, spec->layout.dtype);
}

/* One tile, and the same values in rows. */
static uint64_t pair_bytes(const tw_spec *spec) {
    return tile_bytes(spec) + twi_tile_bytes(spec->layout.tile, row_dtype(spec));
}

/* The matrices of the batch, one below another. */
static tw_size2d stacked(const twi_workload *work) {
    return (tw_size2d){work->batch * work->tiles.height, work->tiles.width};
}

static uint64_t interleaved_l1_bytes(const twi_workload *work, uint64_t pages, uint64_t bytes) {
    return twi_bank_bytes(&work->chip, TW_BUFFER_L1, bytes, twi_div_up(pages, work->cores));
}

/* The output goes where the input is, so a tensor in L1 is there both as tiles and as rows. */
static uint64_t free_l1_bytes(const twi_workload *work) {
    const tw_spec *spec = work->spec;
    const uint64_t all = twi_allocatable_bytes(&work->chip, TW_BUFFER_L1);
    if (spec->memory.buffer != TW_BUFFER_L1) {
        return all;
    }
    const tw_size2d tiles = stacked(work), rows = spec->geometry.logical_2d_shape;
    const uint64_t taken = twi_add(
        interleaved_l1_bytes(work, tiles.height * tiles.width, tile_bytes(spec)),
        interleaved_l1_bytes(work, rows.height, rows.width * tw_dtype_bytes(row_dtype(spec))));
    return all - twi_min(all, taken);
}

/* The L1 that an operation has for a run of tiles. */
typedef struct budget {
    uint64_t bytes, tile_bytes;
} budget;

static budget untilize_budget(const twi_workload *work) {
    return (budget){work->free_l1_bytes, pair_bytes(work->spec)};
}

/* Tilize also stages one row of the run, with room to align it at both ends. */
static budget tilize_budget(const twi_workload *work) {
    const tw_spec *spec = work->spec;
    const uint64_t ends = twi_min(work->free_l1_bytes, 2 * (uint64_t)work->chip.dram_alignment);
    const uint64_t row_bytes = (uint64_t)spec->layout.tile.width * tw_dtype_bytes(row_dtype(spec));
    return (budget){work->free_l1_bytes - ends, pair_bytes(spec) + row_bytes};
}

/* TT-NN wants a byte to spare. */
static uint64_t longest_row(budget l1) {
    return l1.bytes ? (l1.bytes - 1) / l1.tile_bytes : 0;
}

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
    *workload = (twi_workload){
        .spec = spec,
        .chip = checked,
        .tiles = {twi_div_up(twi_dim_from_end(padded, 2), tile.height),
                  twi_div_up(twi_dim_from_end(padded, 1), tile.width)},
        .batch = padded->rank > 2 ? twi_shape_product(padded, 0, padded->rank - 2) : 1,
        .cores = (uint64_t)checked.grid_x * checked.grid_y};
    workload->free_l1_bytes = free_l1_bytes(workload);
    workload->l1_tiles = longest_row(untilize_budget(workload));
    return TW_OK;
}

static twi_split one_core(const twi_workload *work) {
    return (twi_split){TWI_FORM_ONE_CORE, twi_equal_blocks(stacked(work), stacked(work)), 1};
}

static twi_split whole_rows(const twi_workload *work) {
    const tw_size2d tiles = stacked(work);
    const tw_size2d block = {twi_div_up(tiles.height, work->cores), tiles.width};
    return (twi_split){TWI_FORM_ROWS, twi_equal_blocks(tiles, block), 1};
}

static twi_split by_rows(const twi_workload *work) {
    return work->tiles.width <= work->l1_tiles ? whole_rows(work) : one_core(work);
}

static twi_split by_columns(const twi_workload *work) {
    const tw_size2d tiles = work->tiles;
    if (tiles.width <= tiles.height || tiles.height > work->l1_tiles) {
        return by_rows(work);
    }
    const tw_size2d block = {tiles.height, twi_div_up(tiles.width, work->cores)};
    return (twi_split){TWI_FORM_COLUMNS, twi_equal_blocks(tiles, block), work->batch};
}

static twi_split squares(const twi_workload *work, budget l1) {
    const uint64_t side = twi_square_side(work->tiles, work->cores, l1.bytes / l1.tile_bytes);
    const twi_blocks blocks = twi_equal_blocks(work->tiles, (tw_size2d){side, side});
    return (twi_split){TWI_FORM_SQUARES, blocks, work->batch};
}

/* TT-NN takes squares if a row does not fit, or if on a wide matrix they use more cores than rows
 * would. `judged` is the matrix that it tries them on. */
static bool prefers_squares(const twi_workload *work, budget l1, tw_size2d judged) {
    const twi_split rows = whole_rows(work);
    const bool is_wide =
        judged.width > FEW_TILES && (judged.height > FEW_TILES || judged.width > judged.height);
    const uint64_t count = twi_square_count(judged, twi_least_square_side(judged, work->cores));
    return judged.width > longest_row(l1) || (is_wide && count > twi_block_count(&rows.blocks));
}

static twi_split as_tilize(const twi_workload *work) {
    const budget l1 = tilize_budget(work);
    /* Only the reader of squares copes with rows that Blackhole's DRAM misaligns. */
    const bool needs_squares = work->chip.architecture == TW_ARCHITECTURE_BLACKHOLE &&
                               work->spec->layout.dtype == TW_UINT8;
    return needs_squares || prefers_squares(work, l1, work->tiles) ? squares(work, l1)
                                                                   : whole_rows(work);
}

static bool is_whole_tiles(const tw_spec *spec) {
    const tw_shape *shape = &spec->geometry.shape;
    return twi_dim_from_end(shape, 2) % spec->layout.tile.height == 0 &&
           twi_dim_from_end(shape, 1) % spec->layout.tile.width == 0;
}

static bool codegen_takes(const twi_workload *work) {
    const tw_tile tile = work->spec->layout.tile;
    const tw_dtype dtype = work->spec->layout.dtype;
    const bool whole = is_whole_tiles(work->spec);
    return work->chip.architecture != TW_ARCHITECTURE_GRAYSKULL && tile.height == 32 &&
           tile.width == 32 && !tile.transposed &&
           (dtype == TW_BFLOAT16 || (dtype == TW_BFLOAT8_B && whole)) &&
           (work->tiles.width <= WIDEST_CODEGEN_ROW || (whole && stacked(work).height == 1));
}

/* Where rows alone would leave cores idle, it cuts them, unless there is padding to remove. */
static twi_split as_codegen(const twi_workload *work) {
    const tw_size2d tiles = stacked(work);
    if (is_whole_tiles(work->spec) && tiles.width > 1) {
        if (tiles.height == 1) {
            return (twi_split){TWI_FORM_DEALT_COLUMNS, twi_deal_columns(tiles, work->cores), 1};
        }
        for (uint64_t pieces = work->cores / tiles.height; pieces > 1; pieces--) {
            if (tiles.width % pieces == 0) {
                const tw_size2d piece = {1, tiles.width / pieces};
                return (twi_split){TWI_FORM_ROW_PIECES, twi_equal_blocks(tiles, piece), 1};
            }
        }
    }
    return (twi_split){TWI_FORM_DEALT_ROWS, twi_deal_rows(tiles, work->cores), 1};
}

/* The older untilize gives a row no more than the half of L1 that firmware is in. */
static bool row_fits_half_of_l1(const twi_workload *work) {
    const uint64_t half = work->chip.l1_bytes / 2;
    const uint64_t bytes = half - twi_min(half, work->chip.l1_reserved_bytes);
    return work->tiles.width <= bytes / (2 * tile_bytes(work->spec));
}

static twi_split as_untilize(const twi_workload *work) {
    if (codegen_takes(work)) {
        const twi_split split = as_codegen(work);
        if (split.blocks.first.block.width <= work->free_l1_bytes / CODEGEN_PAIR_BYTES) {
            return split;
        }
    }
    /* With padding to remove, the call goes on to untilize_with_unpadding. */
    const tw_geometry *geometry = &work->spec->geometry;
    const bool unpads =
        !is_whole_tiles(work->spec) || !twi_shape_equal(&geometry->shape, &geometry->padded_shape);
    const budget l1 = untilize_budget(work);
    if (prefers_squares(work, l1, unpads ? work->tiles : stacked(work))) {
        return squares(work, l1);
    }
    return unpads || row_fits_half_of_l1(work) ? whole_rows(work) : one_core(work);
}

const char *twi_split_method_name(size_t method) {
    static const char *const names[] = {"rows", "columns", "blocks", "balanced", "untilize"};
    return names[method];
}

twi_split twi_split_by(const twi_workload *workload, tw_split_method method) {
    if (workload->batch * workload->tiles.height * workload->tiles.width == 0) {
        return whole_rows(workload);
    }
    switch (method) {
    case TW_SPLIT_ROWS: return by_rows(workload);
    case TW_SPLIT_COLUMNS: return by_columns(workload);
    case TW_SPLIT_BLOCKS: return as_tilize(workload);
    case TW_SPLIT_UNTILIZE: return as_untilize(workload);
    default:
        return (twi_split){TWI_FORM_BANDS, twi_balance_blocks(stacked(workload), workload->cores),
                           1};
    }
}

twi_block_kind twi_kind_of_block(const twi_split *split, tw_tile_block block) {
    const twi_block_region *first = &split->blocks.first, *second = &split->blocks.second;
    if (split->form == TWI_FORM_BANDS && block.row >= first->area.height) {
        return block.width < second->block.width ? TWI_BLOCK_LAST_BAND_CORNER : TWI_BLOCK_LAST_BAND;
    }
    const bool is_narrow = block.width < first->block.width;
    if (block.height < first->block.height) {
        return is_narrow ? TWI_BLOCK_CORNER : TWI_BLOCK_CLIFF_COLUMN;
    }
    return is_narrow ? TWI_BLOCK_CLIFF_ROW : TWI_BLOCK_FULL;
}

tw_status tw_split_work(const tw_spec *spec, const tw_chip *chip, tw_split_method method,
                        tw_split *split, tw_tile_block *blocks, size_t block_capacity,
                        tw_error *error) {
    if ((unsigned)method >= TWI_SPLIT_METHOD_COUNT) {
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
