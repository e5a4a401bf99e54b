/* Trials of the direct kernels. Those have no scalar form, so the expected bytes come from the
 * scalar kernels that each stands for. */
#include "base/arith.h"
#include "checker.h"

#include <fenv.h>
#include <string.h>

enum { TILE_GROUPS = 64, MOST_TILES = 19 };

static size_t tile_bytes(tw_dtype dtype) {
    return TILE_GROUPS * (code_bytes(dtype) + twi_is_block_float(dtype));
}

static size_t place_in_tile(size_t row, size_t column) {
    return (row / 16 * 2 + column / 16) * 256 + row % 16 * 16 + column % 16;
}

/* `count` parts of `bytes` each, with gaps, for both kernels. */
static outputs strip_outputs(checker *check, size_t count, size_t bytes, twi_strip_output *strip) {
    strip->mode = (twi_strip_mode)random_below(check, 3);
    const size_t unit = strip->mode == TWI_PAST_CACHE ? TWI_CACHE_LINE : 1;
    strip->pitch = twi_round_up(bytes + random_below(check, 2) * random_below(check, 99), unit);
    const size_t all = (count - 1) * strip->pitch + bytes;
    const outputs out = outputs_at(check->outputs, twi_round_down(place(check, all), unit), all);
    strip->first = out.at[1];
    return out;
}

/* What a direct kernel stands for, in scalar steps. False if it may decline the tile. */
static bool tilize_slowly(twi_addresses rows, variant v, uint8_t *tile) {
    const twi_kernels *scalar = &twi_scalar_kernels;
    const size_t size = tw_dtype_bytes(v.from);
    uint8_t values[4096], rounded[4096];
    for (size_t row = 0; row < 32; row++) {
        for (size_t column = 0; column < 32; column++) {
            const size_t at =
                v.way & TWI_TRANSPOSED ? place_in_tile(column, row) : place_in_tile(row, column);
            memcpy(values + at * size, twi_address(rows, row) + column * size, size);
        }
    }
    const bool quantises = twi_is_block_float(v.to);
    const tw_dtype held = !quantises ? v.to : v.way & TWI_VIA_BFLOAT16 ? TW_BFLOAT16 : v.from;
    const twi_cast cast = twi_cast_select(scalar, v.from, held, TW_ROUNDING_HOST);
    twi_cast_run(&cast, values, quantises ? rounded : tile, 1024);
    if (!quantises) {
        return true;
    }
    uintptr_t groups[TILE_GROUPS];
    for (size_t i = 0; i < TILE_GROUPS; i++) {
        groups[i] = i * code_bytes(held);
    }
    scalar->quantise[TW_ROUNDING_HOST][twi_block_format(v.to)][held](
        (twi_addresses){(uintptr_t)rounded, groups}, TILE_GROUPS, tile, tile + TILE_GROUPS,
        &(twi_prefetch){0});
    bool is_ordinary = true;
    for (size_t i = 0; i < TILE_GROUPS; i++) {
        is_ordinary &= tile[i] == 0 || (tile[i] >= 32 && tile[i] < 255);
    }
    return is_ordinary;
}

/* Hard values nearly always hold an infinity, which a kernel would decline. So most trials keep the
 * exponents in a band, anywhere in their range, and a few rows are all zeros or subnormals. */
static void limit_exponents(checker *check, twi_addresses rows, size_t length, tw_dtype dtype) {
    const size_t size = tw_dtype_bytes(dtype);
    const int shift = dtype == TW_FLOAT16 ? 10 : 7;
    const uint64_t all = dtype == TW_FLOAT16 ? 31 : 255;
    const uint64_t band = random_below(check, 2) ? 40 : all;
    const uint64_t top = random_below(check, 8) ? random_below(check, twi_min(band, all)) : all - 1;
    const uint64_t spread = 1 + random_below(check, random_below(check, 2) ? 4 : 26);
    for (size_t row = 0; row < 32; row++) {
        const bool is_faint = random_below(check, 16) == 0;
        for (size_t i = 1; i <= length; i++) {
            uint8_t *at = (uint8_t *)twi_address(rows, row) + i * size - 2;
            const uint64_t exponent =
                is_faint ? 0 : top - twi_min(top, random_below(check, spread));
            uint16_t word;
            memcpy(&word, at, 2);
            word = (uint16_t)((word & ~(all << shift)) | exponent << shift);
            memcpy(at, &word, 2);
        }
    }
}

bool try_tilize(checker *check, variant v) {
    uintptr_t offsets[32];
    const size_t count = 1 + random_below(check, 3);
    const size_t size = tw_dtype_bytes(v.from);
    const twi_addresses rows = scattered(check, check->input, 32, 32 * count, size, offsets);
    if (twi_is_block_float(v.to) && random_below(check, 8)) {
        limit_exponents(check, rows, 32 * count, v.from);
    }
    twi_strip_output tiles;
    const outputs out = strip_outputs(check, count, tile_bytes(v.to), &tiles);
    bool is_ordinary = true;
    for (size_t i = 0; i < count; i++) {
        is_ordinary &= tilize_slowly((twi_addresses){rows.base + 32 * i * size, offsets}, v,
                                     out.at[0] + i * tiles.pitch);
    }
    const bool rounds_down = twi_is_block_float(v.to) && random_below(check, 16) == 0;
    fesetround(rounds_down ? FE_DOWNWARD : FE_TONEAREST);
    const bool is_done = check->tables[1]->tilize[v.way][v.from][v.to](rows, count, tiles);
    fesetround(FE_TONEAREST);
    check->tables[1]->finish_streaming();
    check->declined += !is_done;
    return is_done ? agree(&out) : !is_ordinary || rounds_down;
}

static void untilize_slowly(const uint8_t *tile, variant v, uint8_t *rows, size_t pitch) {
    const bool is_packed = twi_is_block_float(v.from);
    const twi_cast cast = twi_cast_select(&twi_scalar_kernels, is_packed ? TW_BFLOAT16 : v.from,
                                          v.to, TW_ROUNDING_HOST);
    for (size_t row = 0; row < 32; row++) {
        for (size_t column = 0; column < 32; column += TWI_GROUP) {
            const uintptr_t group = place_in_tile(row, column) / TWI_GROUP;
            const uintptr_t codes = TILE_GROUPS + group * code_bytes(v.from);
            uint8_t values[2 * TWI_GROUP];
            if (is_packed) {
                twi_scalar_kernels.dequantise[TW_ROUNDING_HOST][twi_block_format(v.from)](
                    (twi_addresses){(uintptr_t)tile, &group},
                    (twi_addresses){(uintptr_t)tile, &codes}, 1, values, &(twi_prefetch){0});
            }
            twi_cast_run(&cast, is_packed ? values : tile + group * code_bytes(v.from),
                         rows + row * pitch + column * cast.to_bytes, TWI_GROUP);
        }
    }
}

bool try_untilize(checker *check, variant v) {
    const size_t count = 1 + random_below(check, random_below(check, 4) ? 3 : MOST_TILES);
    uint8_t *tiles = (uint8_t *)hard_values(check, check->input, count, tile_bytes(v.from));
    const size_t row_bytes = 2 * code_bytes(v.to);
    bool is_ordinary = count * row_bytes % TWI_CACHE_LINE == 0;
    for (size_t i = 0; twi_is_block_float(v.from) && i < count * TILE_GROUPS; i++) {
        uint8_t *exponent = tiles + i / TILE_GROUPS * tile_bytes(v.from) + i % TILE_GROUPS;
        *exponent = (uint8_t)(random_below(check, 500) ? 7 + random_below(check, 248)
                                                       : random_below(check, 8) - 1);
        is_ordinary &= *exponent >= 7 && *exponent < 255;
    }
    twi_strip_output rows;
    const outputs out = strip_outputs(check, 32, count * row_bytes, &rows);
    for (size_t i = 0; i < count; i++) {
        untilize_slowly(tiles + i * tile_bytes(v.from), v, out.at[0] + i * row_bytes, rows.pitch);
    }
    const bool is_done = check->tables[1]->untilize[v.from][v.to](tiles, count, rows);
    check->tables[1]->finish_streaming();
    check->declined += !is_done;
    return is_done ? agree(&out) : !is_ordinary;
}
