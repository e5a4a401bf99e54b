/* The vector kernels are written once, for vectors of VECTOR_BYTES that are made of 16-byte lanes.
 * Arithmetic uses the compiler's vector operators. An instruction set's file defines VECTOR_BYTES,
 * includes this header, defines the operations declared below, and includes vector/table.h. */
#ifndef TWI_KERNELS_VECTOR_TYPES_H
#define TWI_KERNELS_VECTOR_TYPES_H

#include "kernels/variants.h"

#include <string.h>

enum {
    LANE_BYTES = 16,
    LANES = VECTOR_BYTES / LANE_BYTES,
    LINE_VECTORS = TWI_CACHE_LINE / VECTOR_BYTES
};

typedef uint8_t u8v __attribute__((vector_size(VECTOR_BYTES)));
typedef int8_t i8v __attribute__((vector_size(VECTOR_BYTES)));
typedef uint16_t u16v __attribute__((vector_size(VECTOR_BYTES)));
typedef int16_t i16v __attribute__((vector_size(VECTOR_BYTES)));
typedef uint32_t u32v __attribute__((vector_size(VECTOR_BYTES)));
typedef int32_t i32v __attribute__((vector_size(VECTOR_BYTES)));
typedef uint64_t u64v __attribute__((vector_size(VECTOR_BYTES)));
typedef float f32v __attribute__((vector_size(VECTOR_BYTES)));

typedef struct u8v_pair {
    u8v low, high;
} u8v_pair;

/* As many 32-bit values as one vector has 16-bit ones. */
typedef struct u32v_pair {
    u32v low, high;
} u32v_pair;

#define UNROLLED _Pragma("GCC unroll 16")

TWI_INLINE u8v load(const uint8_t *in) {
    u8v value;
    memcpy(&value, in, sizeof value);
    return value;
}

TWI_INLINE void store(uint8_t *out, u8v value) {
    memcpy(out, &value, sizeof value);
}

/* Lane i comes from address i: 16 bytes; 8 bytes, in its low half; or 1 byte, repeated. */
TWI_INLINE u8v load_lanes(twi_addresses from, size_t offset);
TWI_INLINE u8v load_half_lanes(twi_addresses from);
TWI_INLINE u8v load_repeated_bytes(twi_addresses from);
/* Half a vector from each address. */
TWI_INLINE u8v load_halves(const uint8_t *low, const uint8_t *high);
/* The same 16 bytes in every lane. */
TWI_INLINE u8v load_table(const uint8_t table[LANE_BYTES]);
/* Half a vector of bytes, each made 16 bits wide. */
TWI_INLINE u16v load_widened(const uint8_t *in);

/* Lane i goes to out + i * pitch. */
TWI_INLINE void store_lanes(uint8_t *out, size_t pitch, u8v value);
/* Lanes of the two vectors in turn. */
TWI_INLINE void store_alternating_lanes(uint8_t *out, u8v_pair lanes);
/* To an aligned address, past the cache. */
TWI_INLINE void store_streaming(uint8_t *out, u8v value);
TWI_INLINE void stream_lane(const uint8_t *in, uint8_t *out);
static void finish_streaming(void);

/* Within each lane: elements of `bytes` from a and b in turn. */
TWI_INLINE u8v_pair zip(u8v a, u8v b, size_t bytes);
/* Within each lane: table[index], for indexes below 16. */
TWI_INLINE u8v lookup(u8v table, u8v indexes);
/* Within each lane: a and then b, two values below 16 to a byte, the first in the low nibble. */
TWI_INLINE u8v pack_nibbles(u8v a, u8v b);
/* Within each lane: a and then b as signed elements of half the size, saturated. */
TWI_INLINE u8v pack_saturating(u8v a, u8v b, size_t bytes);
TWI_INLINE u8v max_words(u8v a, u8v b); /* Unsigned, of 16 bits. */
TWI_INLINE u8v absolute_bytes(u8v values);
TWI_INLINE u8v max_bytes(u8v a, u8v b);
TWI_INLINE u8v min_bytes(u8v a, u8v b);
TWI_INLINE u8v subtract_saturating(u8v a, u8v b);
/* (value * factor + 128) / 256. Factors reach 128, and come negated so as to fit a signed byte. */
TWI_INLINE u8v scale_bytes(u8v values, u8v negated_factors);

/* Lane j of vector i changes places with lane i of vector j. */
TWI_INLINE void transpose_lanes(u8v vectors[LANES]);
/* The same for one vector whose lanes are each cut into LANES parts. */
TWI_INLINE u8v transpose_parts(u8v value);
/* The first half of every lane, and then the second half of every lane. */
TWI_INLINE u8v unzip_halves(u8v value);
TWI_INLINE u8v zip_halves(u8v value); /* The reverse. */
/* Byte 0 of every lane, then byte 1 of every lane, and so on up to byte 7. */
TWI_INLINE u8v zip_lanes(u8v value);
/* Two cache lines become their first halves, and their second halves. */
TWI_INLINE void zip_half_lines(u8v a[LINE_VECTORS], u8v b[LINE_VECTORS]);

TWI_INLINE bool any_nan(u32v_pair values);
TWI_INLINE i32v round_to_integers(f32v values); /* To the nearest, and a tie to the even one. */

/* These keep the order of the elements. */
TWI_INLINE u32v_pair widen(u16v values);
TWI_INLINE u16v narrow(u32v_pair values); /* Of values below 65536. */
TWI_INLINE u32v_pair float32_from_float16(u16v values);
TWI_INLINE u16v float16_from_float32(u32v_pair values);

TWI_INLINE bool is_zero(u8v value) {
    uint64_t any = 0;
    UNROLLED for (size_t i = 0; i < VECTOR_BYTES / sizeof any; i++) {
        any |= ((u64v)value)[i];
    }
    return any == 0;
}

/* Zips the first half of the vectors with the second, once for each bit of their index. If there
 * are as many as a lane has elements, that is a transpose within each lane. */
TWI_INLINE void zip_rounds(u8v *vectors, size_t count, size_t element_bytes) {
    UNROLLED for (int round = 0; round < twi_size_class(count); round++) {
        u8v_pair zipped[LANE_BYTES / 2];
        UNROLLED for (size_t i = 0; i < count / 2; i++) {
            zipped[i] = zip(vectors[i], vectors[i + count / 2], element_bytes);
        }
        UNROLLED for (size_t i = 0; i < count / 2; i++) {
            vectors[2 * i] = zipped[i].low;
            vectors[2 * i + 1] = zipped[i].high;
        }
    }
}

/* Within each lane: eight float16 values as float32. */
TWI_INLINE u8v_pair widen_float16_lanes(u8v values) {
    const u32v_pair wide = float32_from_float16((u16v)unzip_halves(values));
    return (u8v_pair){(u8v)wide.low, (u8v)wide.high};
}

#endif
