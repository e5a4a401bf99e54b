/* The card's typecast, on vectors of values that have been widened to 32 bits. scalar/numbers.h
 * says what each rule is for. */
#ifndef TWI_KERNELS_VECTOR_DEVICE_CASTS_H
#define TWI_KERNELS_VECTOR_DEVICE_CASTS_H

#include "kernels/vector/words.h"

/* Of bfloat16 values in the top halves. */
TWI_INLINE u32v leave_as_bfloat16(u32v bits) {
    const u32v exponent = bits & F32_INFINITY;
    const u32v nan_bits = (u32v)(exponent == F32_INFINITY) & F32_FRACTION;
    return bits & (u32v)(exponent != 0) & ~nan_bits;
}

TWI_INLINE u32v float_from_integer(u32v word, tw_dtype from, tw_dtype to) {
    if (from != TW_UINT32) {
        return float_from_int32(word);
    }
    if (to == TW_FLOAT32) {
        return (u32v) __builtin_convertvector(word, f32v);
    }
    const u32v top = (u32v)((i32v)word < 0) & bits_of(0x1p31F);
    return (u32v)((f32v)float_from_int32(word & F32_MAGNITUDE) + (f32v)top);
}

/* As integers, the bits of floats with no sign are in the order of their values, NaNs last. */
TWI_INLINE u32v unsigned_from_float(u32v bits, tw_dtype to) {
    const u32v positive = bits & (u32v)((i32v)bits >= 0);
    if (to == TW_UINT16) {
        const i32v too_large = magnitude_reaches(positive, UINT16_MAX);
        const u32v halves = truncate_or_zero(positive + F32_LEADING_ONE, too_large);
        return select_bits(too_large, (u32v){0} + UINT16_MAX, (halves + 1) >> 1);
    }
    const i32v has_top_bit = magnitude_reaches(positive, 0x1p31F);
    const u32v large = positive << 8 | F32_SIGN | (u32v)magnitude_reaches(positive, 0x1p32F);
    return select_bits(has_top_bit, large, truncate_or_zero(positive, has_top_bit));
}

TWI_INLINE u32v integer_from_float(u32v bits, tw_dtype to) {
    switch (to) {
    case TW_INT32: return saturate_to_int32(bits);
    case TW_UINT8: return truncate_or_zero(bits, magnitude_reaches(bits, 0x1p31F)) & UINT8_MAX;
    default: return unsigned_from_float(bits, to);
    }
}

TWI_INLINE u32v integer_from_integer(u32v word, tw_dtype from, tw_dtype to) {
    if (to != TW_UINT16) {
        return to == TW_UINT8 ? word & UINT8_MAX : word;
    }
    const u32v positive = from == TW_INT32 ? word & (u32v)((i32v)word >= 0) : word;
    return (positive | (u32v)(positive > UINT16_MAX)) & UINT16_MAX;
}

TWI_INLINE u32v device_cast_word(u32v word, tw_dtype from, tw_dtype to) {
    const bool to_float = to == TW_FLOAT32 || to == TW_BFLOAT16;
    if (from == TW_BFLOAT16) {
        return to_float ? leave_as_bfloat16(word << 16) : integer_from_float(word << 16, to);
    }
    if (from == TW_FLOAT32) {
        return to_float ? leave_as_bfloat16(round_to_even(word)) >> 16
                        : integer_from_float(word, to);
    }
    if (!to_float) {
        return integer_from_integer(word, from, to);
    }
    const u32v bits = float_from_integer(word, from, to);
    return to == TW_BFLOAT16 ? (bits + 0x8000) >> 16 : bits;
}

TWI_INLINE void device_cast_vector(const uint8_t *in, uint8_t *out, tw_dtype from, tw_dtype to) {
    const u32v_pair words = load_words(in, from);
    store_words(
        out, to,
        (u32v_pair){device_cast_word(words.low, from, to), device_cast_word(words.high, from, to)});
}

/* Every pair of the plain dtypes, as X(rounding, from, to, bytes in, bytes out). */
/* clang-format off */
#define DEVICE_CASTS_BETWEEN(X, A, a_bytes, B, b_bytes)                                            \
    X(DEVICE, A, B, a_bytes, b_bytes) X(DEVICE, B, A, b_bytes, a_bytes)
#define DEVICE_CASTS_WITH_FLOATS(X, A, bytes)                                                      \
    DEVICE_CASTS_BETWEEN(X, A, bytes, FLOAT32, 4) DEVICE_CASTS_BETWEEN(X, A, bytes, BFLOAT16, 2)
#define VECTOR_DEVICE_CASTS(X)                                                                     \
    DEVICE_CASTS_BETWEEN(X, FLOAT32, 4, BFLOAT16, 2)                                               \
    DEVICE_CASTS_WITH_FLOATS(X, INT32, 4)                                                          \
    DEVICE_CASTS_WITH_FLOATS(X, UINT32, 4)                                                         \
    DEVICE_CASTS_WITH_FLOATS(X, UINT16, 2)                                                         \
    DEVICE_CASTS_WITH_FLOATS(X, UINT8, 1)                                                          \
    DEVICE_CASTS_BETWEEN(X, INT32, 4, UINT32, 4)                                                   \
    DEVICE_CASTS_BETWEEN(X, INT32, 4, UINT16, 2)                                                   \
    DEVICE_CASTS_BETWEEN(X, INT32, 4, UINT8, 1)                                                    \
    DEVICE_CASTS_BETWEEN(X, UINT32, 4, UINT16, 2)                                                  \
    DEVICE_CASTS_BETWEEN(X, UINT32, 4, UINT8, 1)                                                   \
    DEVICE_CASTS_BETWEEN(X, UINT16, 2, UINT8, 1)
/* clang-format on */

#endif
