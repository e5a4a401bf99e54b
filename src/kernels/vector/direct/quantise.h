/* Direct kernels from rows to tiles of a block float.
 *
 * A code is its value times a power of two, rounded to an integer, so floating-point instructions
 * do most of the work. That fails only where the power would overflow, or where subnormals,
 * infinities and NaNs matter. Those strips are left to vector/quantise.h.
 *
 * A lane holds 16 neighbours of one row, in two vectors if they have 16 bits and in four if 32. */
#ifndef TWI_KERNELS_VECTOR_DIRECT_QUANTISE_H
#define TWI_KERNELS_VECTOR_DIRECT_QUANTISE_H

#include "kernels/vector/direct/lines.h"

/* From this shared exponent up, a subnormal rounds to the code 0 by itself. */
enum { LEAST_EXPONENT = 8, FACE_VECTORS = TWI_GROUP / LANES };

typedef struct quantiser {
    tw_dtype from, held, to; /* `held` is what the source is cast to first, or the same. */
} quantiser;

TWI_INLINE quantiser quantiser_for(tw_dtype from, tw_dtype to, bool via_bfloat16) {
    return (quantiser){from, via_bfloat16 ? TW_BFLOAT16 : from, to};
}

typedef struct lane_values {
    u8v parts[4];
} lane_values;

TWI_INLINE size_t part_count(quantiser q) {
    return group_bytes_of(q.held) / LANE_BYTES;
}

/* Lane l of both faces comes from row l * step. */
TWI_INLINE void load_faces(twi_addresses rows, size_t step, quantiser q, lane_values *left,
                           lane_values *right) {
    u8v loaded[LANES][ROW_VECTORS];
    UNROLLED for (size_t lane = 0; lane < LANES; lane++) {
        load_row(twi_address(rows, lane * step), q.from, q.held, loaded[lane]);
    }
    UNROLLED for (size_t i = 0; i < 2 * part_count(q) / LANES; i++) {
        u8v square[LANES];
        UNROLLED for (size_t lane = 0; lane < LANES; lane++) {
            square[lane] = loaded[lane][i];
        }
        transpose_lanes(square);
        UNROLLED for (size_t part = i * LANES; part < (i + 1) * LANES; part++) {
            (part < part_count(q) ? left : right)->parts[part % part_count(q)] =
                square[part % LANES];
        }
    }
}

/* As 16-bit words that order like the magnitudes, as far as the exponent goes. */
TWI_INLINE u8v magnitude_words(u8v part, quantiser q) {
    return (u8v)((u32v)part & (q.held == TW_FLOAT32 ? 0x7FFF0000U : 0x7FFF7FFFU));
}

/* Within each lane: eight 16-bit floats as float32. */
TWI_INLINE u8v_pair widen_lanes(u8v words, quantiser q) {
    return q.held == TW_FLOAT16 ? widen_float16_lanes(words) : zip((u8v){0}, words, 2);
}

TWI_INLINE lane_values as_float32(lane_values values, quantiser q) {
    if (q.held == TW_FLOAT32) {
        return values;
    }
    const u8v_pair first = widen_lanes(values.parts[0], q);
    const u8v_pair second = widen_lanes(values.parts[1], q);
    return (lane_values){{first.low, first.high, second.low, second.high}};
}

/* The host drops what falls off a 24-bit significand before it rounds. Only float32 has so much. */
TWI_INLINE uint32_t extra_bits(quantiser q) {
    return q.held != TW_FLOAT32   ? 0
           : q.to == TW_BFLOAT8_B ? 24 - TWI_BFP8_BITS
                                  : 24 - TWI_BFP4_BITS;
}

/* The power of two for a group's largest magnitude. A group of zeros may have any. */
TWI_INLINE f32v scale_for(u8v largest, quantiser q) {
    const uint32_t bits = q.to == TW_BFLOAT8_B ? TWI_BFP8_BITS : TWI_BFP4_BITS;
    const u8v least = (u8v)((u32v){0} + ((LEAST_EXPONENT + extra_bits(q)) << 23));
    const u32v exponent = (u32v)max_words(largest, least) & F32_INFINITY;
    return (f32v)(((2 * 127 + bits - 1 + extra_bits(q)) << 23) - exponent);
}

TWI_INLINE u8v exponent_bytes(u8v_pair first, u8v_pair second) {
    /* Packing is signed, so the exponents go through it less 128. */
    const u8v parts[] = {first.low, first.high, second.low, second.high};
    u8v words[2];
    UNROLLED for (size_t i = 0; i < 2; i++) {
        words[i] = (u8v)((u16v)pack_saturating((u8v)((u32v)parts[2 * i] >> 23),
                                               (u8v)((u32v)parts[2 * i + 1] >> 23), 4) -
                         128);
    }
    return pack_saturating(words[0], words[1], 2) ^ 0x80;
}

/* Gives a code in each byte. */
TWI_INLINE u8v encode_values(lane_values values, const f32v scales[4], quantiser q) {
    static const uint8_t nibbles[] = {0, 1, 2, 3, 4, 5, 6, 7, 15, 15, 14, 13, 12, 11, 10, 9};
    values = as_float32(values, q);
    UNROLLED for (size_t i = 0; i < 4; i++) {
        f32v scaled = (f32v)values.parts[i] * scales[i];
        if (extra_bits(q)) {
            const i32v cut = __builtin_convertvector(scaled, i32v);
            scaled = __builtin_convertvector(cut, f32v) * (1.0F / (float)(1U << extra_bits(q)));
        }
        values.parts[i] = (u8v)round_to_integers(scaled);
    }
    const u8v integers = pack_saturating(pack_saturating(values.parts[0], values.parts[1], 4),
                                         pack_saturating(values.parts[2], values.parts[3], 4), 2);
    if (q.to == TW_BFLOAT4_B) {
        /* Only 8 and -8 share a nibble, and both are too large. */
        return lookup(load_table(nibbles), (integers + (u8v)(integers == 8)) & 0x0F);
    }
    return min_bytes(absolute_bytes(integers), (u8v){0} + 0x7F) | (integers & 0x80);
}

/* The lanes of `codes` are consecutive groups. */
TWI_INLINE void put_codes(uint8_t *tile, size_t group, u8v *codes, size_t count, quantiser q,
                          twi_strip_output tiles) {
    if (q.to == TW_BFLOAT4_B) {
        count /= 2;
        UNROLLED for (size_t i = 0; i < count; i++) {
            codes[i] = unzip_halves(pack_nibbles(codes[2 * i], codes[2 * i + 1]));
        }
    }
    put(tile + group_offset(group, q.to), codes, count, tiles.mode, TILES_AHEAD * tiles.pitch);
}

/* One pass over one tile: four vectors of groups in each of two faces. */
typedef struct band {
    lane_values groups[2][4];
    f32v scales[2]; /* Word i of a lane is for that lane of vector i. */
} band;

TWI_INLINE void load_band(twi_addresses rows, quantiser q, band *loaded, uint8_t *exponents) {
    u8v largest[8];
    UNROLLED for (size_t i = 0; i < 4; i++) {
        load_faces(twi_addresses_from(rows, i * LANES), 1, q, &loaded->groups[0][i],
                   &loaded->groups[1][i]);
        UNROLLED for (size_t face = 0; face < 2; face++) {
            u8v words = {0};
            UNROLLED for (size_t part = 0; part < part_count(q); part++) {
                const u8v own = magnitude_words(loaded->groups[face][i].parts[part], q);
                words = part > 0 ? max_words(words, own) : own;
            }
            largest[4 * face + i] = words;
        }
    }
    /* Each round halves the vectors, and the candidates for each group's largest word. */
    UNROLLED for (size_t round = 0; round < 3; round++) {
        UNROLLED for (size_t i = 0; i < 4U >> round; i++) {
            const u8v_pair zipped = zip(largest[2 * i], largest[2 * i + 1], 2U << round);
            largest[i] = max_words(zipped.low, zipped.high);
        }
    }
    const u8v_pair wide = widen_lanes(largest[0], q);
    loaded->scales[0] = scale_for(wide.low, q);
    loaded->scales[1] = scale_for(wide.high, q);
    const u8v bytes = zip_lanes(exponent_bytes(wide, wide));
    memcpy(exponents, &bytes, PASS_ROWS);
    memcpy(exponents + TWI_GROUP, (const uint8_t *)&bytes + PASS_ROWS, PASS_ROWS);
}

TWI_INLINE void put_band(const band *loaded, quantiser q, uint8_t *tile, size_t top,
                         twi_strip_output tiles) {
    UNROLLED for (size_t face = 0; face < 2; face++) {
        u8v codes[4];
        UNROLLED for (uint32_t i = 0; i < 4; i++) {
            const u32v word = (u32v){0} + (0x03020100 + i * 0x04040404);
            const f32v scale = (f32v)lookup((u8v)loaded->scales[face], (u8v)word);
            codes[i] =
                encode_values(loaded->groups[face][i], (f32v[]){scale, scale, scale, scale}, q);
        }
        put_codes(tile, group_index(top, face), codes, 4, q, tiles);
    }
}

/* A band's scales are a long chain of dependent steps, so they are found one tile ahead. */
TWI_INLINE void quantise_pass(twi_addresses rows, size_t top, size_t count, twi_strip_output tiles,
                              uint8_t (*exponents)[TILE_GROUPS], quantiser q) {
    band bands[2];
    for (size_t i = 0; i <= count; i++, rows.base += 2 * group_bytes_of(q.from)) {
        if (i < count) {
            load_band(rows, q, &bands[i % 2], exponents[i] + group_index(top, 0));
        }
        if (i > 0) {
            put_band(&bands[(i - 1) % 2], q, tiles.first + (i - 1) * tiles.pitch, top, tiles);
        }
    }
}

/* Each column of a face is a group, so its largest value takes no shuffles to find. */
TWI_INLINE lane_values largest_of_columns(const lane_values face[FACE_VECTORS], quantiser q) {
    lane_values largest = {0};
    UNROLLED for (size_t part = 0; part < part_count(q); part++) {
        u8v words = magnitude_words(face[0].parts[part], q);
        UNROLLED for (size_t i = 1; i < FACE_VECTORS; i++) {
            words = max_words(words, magnitude_words(face[i].parts[part], q));
        }
        u8v copies[LANES];
        UNROLLED for (size_t lane = 0; lane < LANES; lane++) {
            copies[lane] = words;
        }
        transpose_lanes(copies);
        largest.parts[part] = copies[0];
        UNROLLED for (size_t lane = 1; lane < LANES; lane++) {
            largest.parts[part] = max_words(largest.parts[part], copies[lane]);
        }
    }
    return as_float32(largest, q);
}

/* The codes are transposed, since they are half the size of the values or less. */
TWI_INLINE void put_transposed_face(const lane_values face[FACE_VECTORS], const f32v scales[4],
                                    quantiser q, uint8_t *tile, size_t group,
                                    twi_strip_output tiles) {
    u8v codes[FACE_VECTORS];
    UNROLLED for (size_t i = 0; i < FACE_VECTORS; i++) {
        codes[i] = encode_values(face[i], scales, q);
    }
    zip_rounds(codes, FACE_VECTORS, 1);
    UNROLLED for (size_t i = 0; i < FACE_VECTORS; i++) {
        codes[i] = transpose_parts(codes[i]);
    }
    put_codes(tile, group, codes, FACE_VECTORS, q, tiles);
}

TWI_INLINE void quantise_transposed_pass(twi_addresses rows, size_t top, size_t count,
                                         twi_strip_output tiles, uint8_t (*exponents)[TILE_GROUPS],
                                         quantiser q) {
    for (size_t i = 0; i < count; i++, rows.base += 2 * group_bytes_of(q.from)) {
        lane_values faces[2][FACE_VECTORS];
        UNROLLED for (size_t row = 0; row < FACE_VECTORS; row++) {
            load_faces(twi_addresses_from(rows, row), FACE_VECTORS, q, &faces[0][row],
                       &faces[1][row]);
        }
        f32v scales[2][4];
        UNROLLED for (size_t face = 0; face < 2; face++) {
            const lane_values largest = largest_of_columns(faces[face], q);
            UNROLLED for (size_t part = 0; part < 4; part++) {
                scales[face][part] = scale_for(largest.parts[part], q);
            }
            const u8v bytes = exponent_bytes((u8v_pair){largest.parts[0], largest.parts[1]},
                                             (u8v_pair){largest.parts[2], largest.parts[3]});
            memcpy(exponents[i] + group_index(face * TWI_GROUP, top / TWI_GROUP), &bytes,
                   TWI_GROUP);
        }
        for (size_t face = 0; face < 2; face++) {
            put_transposed_face(faces[face], scales[face], q, tiles.first + i * tiles.pitch,
                                group_index(face * TWI_GROUP, top / TWI_GROUP), tiles);
        }
    }
}

/* Every pass has a part in each tile's line of exponents, so those lines go last. */
TWI_INLINE bool put_exponents(uint8_t (*exponents)[TILE_GROUPS], size_t count,
                              twi_strip_output tiles, quantiser q) {
    u8v extreme = {0};
    for (size_t i = 0; i < count; i++) {
        u8v line[LINE_VECTORS];
        UNROLLED for (size_t k = 0; k < LINE_VECTORS; k++) {
            line[k] = load(exponents[i] + k * VECTOR_BYTES);
            const uint8_t tiny = (uint8_t)(LEAST_EXPONENT + extra_bits(q) - 1);
            extreme |= (u8v)(line[k] == 0xFF) | (u8v)(line[k] - 1 < tiny);
        }
        put(tiles.first + i * tiles.pitch, line, LINE_VECTORS, tiles.mode,
            TILES_AHEAD * tiles.pitch);
    }
    return is_zero(extreme);
}

/* The caller's process may have chosen another rounding mode. */
TWI_INLINE bool rounds_to_nearest(void) {
    const volatile float three_quarters = 0.75F;
    const f32v probe = (f32v)((u32v){0} + bits_of(three_quarters));
    return (round_to_integers(probe) - round_to_integers(-probe))[0] == 2;
}

TWI_INLINE bool quantise_strip(twi_addresses rows, size_t count, twi_strip_output tiles,
                               quantiser q, bool transposed) {
    _Alignas(TWI_CACHE_LINE) uint8_t exponents[TWI_MOST_STRIP_TILES][TILE_GROUPS];
    if (!rounds_to_nearest()) {
        return false;
    }
    for (size_t top = 0; top < TWI_TILE_SIDE; top += transposed ? TWI_GROUP : PASS_ROWS) {
        if (transposed) {
            quantise_transposed_pass(twi_addresses_from(rows, top), top, count, tiles, exponents,
                                     q);
        } else {
            quantise_pass(twi_addresses_from(rows, top), top, count, tiles, exponents, q);
        }
    }
    return put_exponents(exponents, count, tiles, q);
}

/* clang-format off */
#define EACH_SOURCE(X, WAY, TO) X(WAY, ONCE, BFLOAT16, TO) X(WAY, ONCE, FLOAT16, TO) \
    X(WAY, ONCE, FLOAT32, TO) X(WAY, VIA_BFLOAT16, FLOAT16, TO) X(WAY, VIA_BFLOAT16, FLOAT32, TO)
#define EACH_QUANTISING_TILIZE(X) \
    EACH_SOURCE(X, PLAIN, BFLOAT8_B) EACH_SOURCE(X, TRANSPOSED, BFLOAT8_B) \
    EACH_SOURCE(X, PLAIN, BFLOAT4_B) EACH_SOURCE(X, TRANSPOSED, BFLOAT4_B)
/* clang-format on */

#define DEFINE_QUANTISING_TILIZE(WAY, ROUNDING, FROM, TO)                                          \
    static bool tilize_##WAY##_##ROUNDING##_##FROM##_##TO(twi_addresses rows, size_t count,        \
                                                          twi_strip_output tiles) {                \
        return quantise_strip(rows, count, tiles,                                                  \
                              quantiser_for(TW_##FROM, TW_##TO, TWI_##ROUNDING), TWI_##WAY);       \
    }

EACH_QUANTISING_TILIZE(DEFINE_QUANTISING_TILIZE)

#endif
