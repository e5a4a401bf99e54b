/* Direct kernels from rows to tiles of a plain dtype. */
#ifndef TWI_KERNELS_VECTOR_DIRECT_TILIZE_H
#define TWI_KERNELS_VECTOR_DIRECT_TILIZE_H

#include "kernels/vector/direct/lines.h"

/* Takes as many rows as make a whole line in each of two faces. */
TWI_INLINE void tilize_lines(twi_addresses rows, tw_dtype from, tw_dtype to, u8v left[ROW_VECTORS],
                             u8v right[ROW_VECTORS]) {
    if (group_bytes_of(to) == LANE_BYTES) {
        UNROLLED for (size_t i = 0; i < LINE_VECTORS; i++) {
            left[i] = load_lanes(twi_addresses_from(rows, i * LANES), 0);
            right[i] = load_lanes(twi_addresses_from(rows, i * LANES), LANE_BYTES);
        }
        return;
    }
    load_row(twi_address(rows, 0), from, to, left);
    if (group_bytes_of(to) < TWI_CACHE_LINE) {
        load_row(twi_address(rows, 1), from, to, right);
        zip_half_lines(left, right);
        return;
    }
    UNROLLED for (size_t i = 0; i < LINE_VECTORS; i++) {
        right[i] = left[LINE_VECTORS + i];
    }
}

TWI_INLINE bool tilize(twi_addresses rows, size_t count, twi_strip_output tiles,
                       twi_strip_mode mode, tw_dtype from, tw_dtype to) {
    const size_t face_bytes = TWI_GROUP * group_bytes_of(to);
    for (size_t top = 0; top < TWI_TILE_SIDE; top += PASS_ROWS) {
        uintptr_t starts[PASS_ROWS];
        memcpy(starts, rows.offsets + top, sizeof starts);
        twi_addresses in = {rows.base, starts};
        uint8_t *out = tiles.first + group_offset(group_index(top, 0), to);
        for (size_t i = 0; i < count;
             i++, in.base += 2 * group_bytes_of(from), out += tiles.pitch) {
            UNROLLED for (size_t at = 0; at < PASS_ROWS * group_bytes_of(to);
                          at += TWI_CACHE_LINE) {
                u8v left[ROW_VECTORS], right[ROW_VECTORS];
                tilize_lines(twi_addresses_from(in, at / group_bytes_of(to)), from, to, left,
                             right);
                put(out + at, left, LINE_VECTORS, mode, TILES_AHEAD * tiles.pitch);
                put(out + at + face_bytes, right, LINE_VECTORS, mode, TILES_AHEAD * tiles.pitch);
            }
        }
    }
    return true;
}

/* X(way, rounding, from, to) */
#define EACH_TILIZE(X)                                                                             \
    X(PLAIN, ONCE, UINT8, UINT8)                                                                   \
    X(PLAIN, ONCE, UINT16, UINT16)                                                                 \
    X(PLAIN, ONCE, UINT32, UINT32)                                                                 \
    X(PLAIN, ONCE, FLOAT32, BFLOAT16)                                                              \
    X(PLAIN, ONCE, FLOAT16, BFLOAT16)                                                              \
    X(PLAIN, ONCE, INT32, BFLOAT16)

#define DEFINE_TILIZE(WAY, ROUNDING, FROM, TO)                                                     \
    static bool tilize_##WAY##_##ROUNDING##_##FROM##_##TO(twi_addresses rows, size_t count,        \
                                                          twi_strip_output tiles) {                \
        return IN_EACH_MODE(tilize, rows, count, tiles, TW_##FROM, TW_##TO);                       \
    }

EACH_TILIZE(DEFINE_TILIZE)

#endif
