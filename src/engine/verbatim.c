/* Bytes that come through unchanged: whole tiles, and block-float groups that stay intact.
 *
 * Quantising a decoded group again gives the same bytes only if the host's encoder made it. The
 * card's, for one, can leave an exponent larger than its codes need. */
#include "base/arith.h"
#include "engine/stages.h"
#include "engine/tile.h"

#include <string.h>

bool twi_copy_tiles(twi_worker *worker, const twi_box_input *box, twi_rect from, twi_rect step) {
    const twi_target *target = &worker->plan->target;
    const tw_spec *spec = box->loader->source.spec;
    const tw_tile tile = spec->layout.tile;
    if (!target->tiled || !twi_is_tiled(spec) || spec->layout.dtype != target->dtype ||
        tile.height != target->tile.height || tile.width != target->tile.width ||
        tile.transposed != target->tile.transposed || from.top % tile.height ||
        from.left % tile.width) {
        return false;
    }
    const size_t bytes = step.width / tile.width * target->tile_bytes;
    for (uint64_t i = 0; i < step.height; i += tile.height) {
        const uint8_t *tiles = twi_tiles_under(
            worker, box, (twi_rect){from.top + i, from.left, tile.height, step.width});
        if (tiles) {
            twi_emit(worker, step.top + i, twi_out_at(worker, step.top + i, step.left), tiles,
                     bytes);
        }
    }
    return true;
}

/* Offsets within a tile. */
typedef struct group_place {
    size_t exponent, codes;
} group_place;

/* False if no group begins at this physical position. */
static bool find_group(const tw_spec *spec, uint64_t row, uint64_t column, group_place *place) {
    const tw_tile tile = spec->layout.tile;
    const uint32_t down = (uint32_t)row & (tile.height - 1);
    const uint32_t across = (uint32_t)column & (tile.width - 1);
    place->exponent = tile.transposed ? twi_group_at(twi_stored_tile(tile), across, down)
                                      : twi_group_at(tile, down, across);
    place->codes = twi_first_group_offset(tile, spec->layout.dtype, spec->geometry.page_bytes) +
                   place->exponent * twi_group_bytes(spec->layout.dtype);
    return (tile.transposed ? down : across) % TWI_GROUP == 0;
}

static bool decodes_to_panel(const twi_worker *worker, const uint8_t *exponent,
                             const uint8_t *codes, twi_rect step, uint64_t row, uint64_t column) {
    const tw_plan *plan = worker->plan;
    const uintptr_t addresses[2] = {(uintptr_t)exponent, (uintptr_t)codes};
    uint8_t decoded[TWI_GROUP * sizeof(uint16_t)];
    twi_scalar_kernels.dequantise[TW_ROUNDING_HOST][twi_block_format(plan->target.dtype)](
        (twi_addresses){0, addresses}, (twi_addresses){0, addresses + 1}, 1, decoded,
        &(twi_prefetch){0});
    uint8_t carried[TWI_GROUP * TWI_WIDEST_ELEMENT];
    const twi_cast cast =
        twi_cast_select(&twi_scalar_kernels, TW_BFLOAT16, plan->carrier, TW_ROUNDING_HOST);
    twi_cast_run(&cast, decoded, carried, TWI_GROUP);

    const size_t size = plan->carrier_bytes;
    const uint8_t *first =
        worker->panel + ((row - step.top) * step.width + column - step.left) * size;
    uint8_t loaded[sizeof carried];
    twi_copy_rows(first, (ptrdiff_t)(plan->target.tile.transposed ? step.width * size : size),
                  loaded, (ptrdiff_t)size, size, TWI_GROUP);
    return memcmp(loaded, carried, TWI_GROUP * size) == 0;
}

/* Offers another tile's group in place of the one just stored at (row, column). */
static void offer_group(twi_worker *worker, const uint8_t *other_tile, group_place other,
                        twi_rect step, uint64_t row, uint64_t column) {
    const twi_target *target = &worker->plan->target;
    const size_t code_bytes = twi_group_bytes(target->dtype);
    uint8_t *tile = twi_out_at(worker, row, column);
    group_place own;
    find_group(target->spec, row, column, &own);
    const bool same = tile[own.exponent] == other_tile[other.exponent] &&
                      memcmp(tile + own.codes, other_tile + other.codes, code_bytes) == 0;
    if (!same && decodes_to_panel(worker, other_tile + other.exponent, other_tile + other.codes,
                                  step, row, column)) {
        tile[own.exponent] = other_tile[other.exponent];
        memcpy(tile + own.codes, other_tile + other.codes, code_bytes);
    }
}

static tw_size2d group_shape(const twi_target *target) {
    return target->tile.transposed ? (tw_size2d){TWI_GROUP, 1} : (tw_size2d){1, TWI_GROUP};
}

void twi_keep_old_groups(twi_worker *worker, const uint8_t *before, twi_rect step) {
    const twi_target *target = &worker->plan->target;
    const tw_size2d group = group_shape(target);
    for (uint64_t row = 0; row < step.height; row += group.height) {
        for (uint64_t column = 0; column < step.width; column += group.width) {
            const uint64_t tile =
                (row / target->tile.height * step.width + column) / target->tile.width;
            group_place old;
            find_group(target->spec, row, column, &old);
            offer_group(worker, before + tile * target->tile_bytes, old, step, step.top + row,
                        step.left + column);
        }
    }
}

static void offer_source_group(twi_worker *worker, const twi_box_input *box, uint64_t offset,
                               twi_rect step, uint64_t row, uint64_t column) {
    const tw_spec *spec = box->loader->source.spec;
    const uint64_t width = spec->geometry.logical_2d_shape.width;
    const uint64_t top = twi_physical_position(&spec->rows, offset / width);
    const uint64_t left = twi_physical_position(&spec->columns, offset % width);
    group_place place;
    if (find_group(spec, top, left, &place)) {
        const uint8_t *tile = twi_tiles_under(worker, box, (twi_rect){top, left, 1, 1});
        if (tile) {
            offer_group(worker, tile, place, step, row, column);
        }
    }
}

void twi_keep_source_groups(twi_worker *worker, const twi_box_input *box, twi_rect step) {
    const twi_target *target = &worker->plan->target;
    const tw_spec *spec = box->loader->source.spec;
    if (!spec || spec->layout.dtype != target->dtype) {
        return;
    }
    const tw_size2d group = group_shape(target);
    twi_walk rows = twi_walk_rect(worker, box->region, TWI_ROWS, step);
    for (twi_span row; twi_walk_next(&rows, &row);) {
        twi_walk columns = twi_walk_rect(worker, box->region, TWI_COLUMNS, step);
        for (twi_span column; twi_walk_next(&columns, &column);) {
            for (uint64_t i = -row.position % group.height; i < row.count; i += group.height) {
                for (uint64_t j = -column.position % group.width; j < column.count;
                     j += group.width) {
                    const int64_t offset = row.offset + (int64_t)i * row.stride + column.offset +
                                           (int64_t)j * column.stride;
                    offer_source_group(worker, box, (uint64_t)offset, step, row.position + i,
                                       column.position + j);
                }
            }
        }
    }
}
