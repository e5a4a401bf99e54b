/* What the direct kernels share: whole cache lines, and the shape of a 32x32 tile.
 *
 * A kernel goes across its strip several times, a few rows in each pass. The hardware prefetches
 * that many streams by itself, where it loses track of 32, and rows whose pitch is a power of two
 * do not push each other out of their set of the first-level cache. */
#ifndef TWI_KERNELS_VECTOR_DIRECT_LINES_H
#define TWI_KERNELS_VECTOR_DIRECT_LINES_H

#include "kernels/vector/casts.h"

enum {
    PASS_ROWS = 4 * LANES,
    TILES_AHEAD = 4,
    TILE_GROUPS = 4 * TWI_GROUP,
    /* The most vectors in one row of a tile. */
    ROW_VECTORS = 2 * LINE_VECTORS
};

TWI_INLINE bool is_block_float(tw_dtype dtype) {
    return dtype == TW_BFLOAT8_B || dtype == TW_BFLOAT4_B;
}

/* The table of dtypes is in another file, where the compiler cannot see these constants. */
TWI_INLINE size_t group_bytes_of(tw_dtype dtype) {
    switch (dtype) {
    case TW_BFLOAT4_B: return 8;
    case TW_BFLOAT8_B:
    case TW_UINT8: return 16;
    case TW_BFLOAT16:
    case TW_FLOAT16:
    case TW_UINT16: return 32;
    default: return 64;
    }
}

/* Counts the groups of a tile in the order in which they are stored. */
TWI_INLINE size_t group_index(size_t row, size_t face_column) {
    return (row / TWI_GROUP * 2 + face_column) * TWI_GROUP + row % TWI_GROUP;
}

TWI_INLINE size_t group_offset(size_t group, tw_dtype dtype) {
    return (is_block_float(dtype) ? TILE_GROUPS : 0) + group * group_bytes_of(dtype);
}

/* Loads the 32 values of a tile's row, and casts them. */
TWI_INLINE void load_row(const uint8_t *in, tw_dtype from, tw_dtype to, u8v row[ROW_VECTORS]) {
    const size_t in_bytes = group_bytes_of(from) / TWI_GROUP;
    const size_t out_bytes = group_bytes_of(to) / TWI_GROUP;
    if (from == to) {
        UNROLLED for (size_t i = 0; i < TWI_TILE_SIDE * out_bytes / VECTOR_BYTES; i++) {
            row[i] = load(in + i * VECTOR_BYTES);
        }
        return;
    }
    UNROLLED for (size_t i = 0; i < TWI_TILE_SIDE; i += CAST_ELEMENTS) {
        cast_vector(in + i * in_bytes, (uint8_t *)row + i * out_bytes, from, to, TW_ROUNDING_HOST);
    }
}

/* A store through the cache must first read its line, and the hardware cannot foresee these. So it
 * asks for the lines that the same store will need `ahead` bytes on. */
TWI_INLINE void put(uint8_t *out, const u8v *vectors, size_t count, twi_strip_mode mode,
                    size_t ahead) {
    if (mode == TWI_PAST_CACHE) {
        UNROLLED for (size_t i = 0; i < count; i++) {
            store_streaming(out + i * VECTOR_BYTES, vectors[i]);
        }
        return;
    }
    UNROLLED for (size_t i = 0; i < count; i++) {
        store(out + i * VECTOR_BYTES, vectors[i]);
    }
    if (mode == TWI_THROUGH_CACHE) {
        UNROLLED for (size_t at = 0; at < count * VECTOR_BYTES; at += TWI_CACHE_LINE) {
            __builtin_prefetch((const void *)((uintptr_t)out + ahead + at), 1);
        }
        __builtin_prefetch((const void *)((uintptr_t)out + ahead + count * VECTOR_BYTES - 1), 1);
    }
}

/* Kernels that do little but store get a loop for each mode. */
#define IN_EACH_MODE(kernel, in, count, out, ...)                                                  \
    ((out).mode == TWI_PAST_CACHE      ? kernel(in, count, out, TWI_PAST_CACHE, __VA_ARGS__)       \
     : (out).mode == TWI_THROUGH_CACHE ? kernel(in, count, out, TWI_THROUGH_CACHE, __VA_ARGS__)    \
                                       : kernel(in, count, out, TWI_IN_CACHE, __VA_ARGS__))

#define TILIZE_ENTRY(WAY, ROUNDING, FROM, TO)                                                      \
    .tilize[TWI_##WAY | TWI_##ROUNDING][TW_##FROM][TW_##TO] =                                      \
        tilize_##WAY##_##ROUNDING##_##FROM##_##TO,

#endif
