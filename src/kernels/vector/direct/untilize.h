/* Direct kernels from tiles to rows.
 *
 * They take a few tiles at a time, and write each row's part of those in one run: shorter runs are
 * several times slower where the pitch is a power of two. That order hides from the hardware that
 * the tiles lie end to end, so these are the only direct kernels that prefetch their source. */
#ifndef TWI_KERNELS_VECTOR_DIRECT_UNTILIZE_H
#define TWI_KERNELS_VECTOR_DIRECT_UNTILIZE_H

#include "kernels/vector/direct/lines.h"

enum {
    RUN_TILES = 8, /* Or pairs of tiles, where it takes two to fill a line. */
    BYTES_AHEAD = RUN_TILES * TWI_CACHE_LINE,
    /* From this shared exponent up, no code stands for a subnormal. */
    LEAST_NORMAL_EXPONENT = TWI_BFP8_BITS
};

/* From the first group of a row to the byte that is `at` along that row. */
TWI_INLINE size_t along_row(size_t at, tw_dtype dtype) {
    const size_t group = at / group_bytes_of(dtype);
    return (group / 2 * TILE_GROUPS + group % 2 * TWI_GROUP) * group_bytes_of(dtype) +
           at % group_bytes_of(dtype);
}

/* One row of as many tiles as fill a line. */
TWI_INLINE void move_row(const uint8_t *in, tw_dtype dtype, uint8_t *out, twi_strip_mode mode) {
    const size_t count = group_bytes_of(dtype) == TWI_CACHE_LINE ? ROW_VECTORS : LINE_VECTORS;
    u8v row[ROW_VECTORS];
    UNROLLED for (size_t i = 0; i < count; i++) {
        uintptr_t lanes[LANES];
        UNROLLED for (size_t lane = 0; lane < LANES; lane++) {
            lanes[lane] = along_row(i * VECTOR_BYTES + lane * LANE_BYTES, dtype);
        }
        if (group_bytes_of(dtype) >= VECTOR_BYTES) {
            row[i] = load(in + lanes[0]);
        } else if (group_bytes_of(dtype) == VECTOR_BYTES / 2) {
            row[i] = load_halves(in + lanes[0], in + lanes[LANES / 2]);
        } else {
            row[i] = load_lanes((twi_addresses){(uintptr_t)in, lanes}, 0);
        }
    }
    put(out, row, count, mode, BYTES_AHEAD);
}

/* Gives the factor for each group's codes. False if some value may not be a normal number. */
TWI_INLINE bool load_scales(const uint8_t *exponents, float scales[TILE_GROUPS]) {
    u8v extreme = {0};
    UNROLLED for (size_t i = 0; i < TILE_GROUPS; i += VECTOR_BYTES) {
        const u8v shared = load(exponents + i);
        extreme |= (u8v)(shared + 1 <= LEAST_NORMAL_EXPONENT);
    }
    UNROLLED for (size_t i = 0; i < TILE_GROUPS; i += CAST_ELEMENTS) {
        const u32v_pair words = widen(load_widened(exponents + i) - (TWI_BFP8_BITS - 1));
        store_words((uint8_t *)(scales + i), TW_FLOAT32,
                    (u32v_pair){words.low << 23, words.high << 23});
    }
    return is_zero(extreme);
}

/* A vector of float32, from element `first` of a group on. */
TWI_INLINE u32v decode_part(const uint8_t *codes, uint32_t first, float scale, tw_dtype from) {
    static const uint32_t counting[] = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15};
    const u32v numbers = (u32v)load((const uint8_t *)(counting + first));
    /* Every byte of a word gets the code, so that its sign and its magnitude are both in place. */
    u32v words;
    if (from == TW_BFLOAT8_B) {
        words = (u32v)lookup(load_table(codes), (u8v)(numbers * 0x01010101));
    } else {
        uint64_t pairs;
        memcpy(&pairs, codes, sizeof pairs);
        words = (u32v)lookup((u8v)((u64v){0} + pairs), (u8v)(numbers / 2 * 0x01010101))
                << (~numbers & 1) * 4;
    }
    const u32v magnitudes = float_from_int32(words & (from == TW_BFLOAT8_B ? 0x7F : 0x70));
    return multiply(magnitudes, scale) | (words & ~F32_MAGNITUDE);
}

TWI_INLINE void dequantise_row(const uint8_t *codes, const float *scales, tw_dtype from,
                               tw_dtype to, uint8_t *out, twi_strip_mode mode) {
    u32v values[ROW_VECTORS];
    UNROLLED for (uint32_t i = 0; i < ROW_VECTORS; i++) {
        const uint32_t column = i * VECTOR_BYTES / (uint32_t)sizeof(float);
        const size_t group = column / TWI_GROUP * TWI_GROUP;
        values[i] = decode_part(codes + group * group_bytes_of(from), column % TWI_GROUP,
                                scales[group], from);
    }
    u8v row[ROW_VECTORS];
    UNROLLED for (size_t i = 0; i < LINE_VECTORS; i++) {
        const u32v_pair pair = {values[2 * i], values[2 * i + 1]};
        if (to == TW_FLOAT32) {
            row[2 * i] = (u8v)pair.low;
            row[2 * i + 1] = (u8v)pair.high;
        } else {
            row[i] = (u8v)(to == TW_FLOAT16 ? float16_from_float32(pair)
                                            : narrow((u32v_pair){pair.low >> 16, pair.high >> 16}));
        }
    }
    put(out, row, to == TW_FLOAT32 ? ROW_VECTORS : LINE_VECTORS, mode, BYTES_AHEAD);
}

TWI_INLINE bool untilize_run(const uint8_t *tiles, size_t count, twi_strip_output rows,
                             twi_strip_mode mode, tw_dtype from, tw_dtype to) {
    const size_t tile_bytes = group_offset(TILE_GROUPS, from);
    const size_t row_bytes = 2 * group_bytes_of(to);
    const size_t step = row_bytes < TWI_CACHE_LINE ? 2 : 1;
    const size_t share =
        step * tile_bytes / TWI_TILE_SIDE; /* What each row fetches of the next run. */
    float scales[RUN_TILES][TILE_GROUPS];
    for (size_t i = 0; is_block_float(from) && i < count; i++) {
        if (!load_scales(tiles + i * tile_bytes, scales[i])) {
            return false;
        }
    }
    uintptr_t ahead = (uintptr_t)tiles + count * tile_bytes;
    for (size_t row = 0; row < TWI_TILE_SIDE; row++, rows.first += rows.pitch, ahead += share) {
        const size_t group = group_index(row, 0);
        const uint8_t *in = tiles + group_offset(group, from);
        for (size_t i = 0; i < count; i += step) {
            if (mode != TWI_IN_CACHE) {
                UNROLLED for (size_t at = 0; at < share; at += TWI_CACHE_LINE) {
                    __builtin_prefetch((const void *)(ahead + i * tile_bytes + at), 0, 2);
                }
            }
            if (is_block_float(from)) {
                dequantise_row(in + i * tile_bytes, scales[i] + group, from, to,
                               rows.first + i * row_bytes, mode);
            } else {
                move_row(in + i * tile_bytes, from, rows.first + i * row_bytes, mode);
            }
        }
    }
    return true;
}

TWI_INLINE bool untilize(const uint8_t *tiles, size_t count, twi_strip_output rows,
                         twi_strip_mode mode, tw_dtype from, tw_dtype to) {
    const size_t row_bytes = 2 * group_bytes_of(to);
    const size_t run = row_bytes < TWI_CACHE_LINE ? 2 * RUN_TILES : RUN_TILES;
    bool is_done = count * row_bytes % TWI_CACHE_LINE == 0;
    for (size_t first = 0; is_done && first < count; first += run, rows.first += run * row_bytes) {
        is_done = untilize_run(tiles + first * group_offset(TILE_GROUPS, from),
                               count - first < run ? count - first : run, rows, mode, from, to);
    }
    return is_done;
}

/* clang-format off */
#define EACH_UNTILIZE(X) X(UINT8, UINT8) X(UINT16, UINT16) X(UINT32, UINT32) \
    X(BFLOAT8_B, BFLOAT16) X(BFLOAT8_B, FLOAT16) X(BFLOAT8_B, FLOAT32) \
    X(BFLOAT4_B, BFLOAT16) X(BFLOAT4_B, FLOAT16) X(BFLOAT4_B, FLOAT32)
/* clang-format on */

#define DEFINE_UNTILIZE(FROM, TO)                                                                  \
    static bool untilize_##FROM##_##TO(const uint8_t *tiles, size_t count,                         \
                                       twi_strip_output rows) {                                    \
        return IN_EACH_MODE(untilize, tiles, count, rows, TW_##FROM, TW_##TO);                     \
    }

#define UNTILIZE_ENTRY(FROM, TO) .untilize[TW_##FROM][TW_##TO] = untilize_##FROM##_##TO,

EACH_UNTILIZE(DEFINE_UNTILIZE)

#endif
