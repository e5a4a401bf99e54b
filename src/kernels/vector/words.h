/* What the casts of both roundings share: steps on vectors of 32-bit words. */
#ifndef TWI_KERNELS_VECTOR_WORDS_H
#define TWI_KERNELS_VECTOR_WORDS_H

#include "kernels/scalar/numbers.h"
#include "kernels/vector/types.h"

/* A vector's worth of 16-bit values, each widened with zeros. */
TWI_INLINE u32v_pair load_words(const uint8_t *in, tw_dtype from) {
    switch (from) {
    case TW_UINT8: return widen(load_widened(in));
    case TW_UINT16:
    case TW_BFLOAT16: return widen((u16v)load(in));
    default: return (u32v_pair){(u32v)load(in), (u32v)load(in + VECTOR_BYTES)};
    }
}

/* The reverse, of words that fit. */
TWI_INLINE void store_words(uint8_t *out, tw_dtype to, u32v_pair words) {
    typedef uint8_t half_vector __attribute__((vector_size(VECTOR_BYTES / 2)));
    if (to == TW_UINT8) {
        const half_vector bytes = __builtin_convertvector(narrow(words), half_vector);
        memcpy(out, &bytes, sizeof bytes);
    } else if (to == TW_UINT16 || to == TW_BFLOAT16) {
        store(out, (u8v)narrow(words));
    } else {
        store(out, (u8v)words.low);
        store(out + VECTOR_BYTES, (u8v)words.high);
    }
}

TWI_INLINE u32v select_bits(i32v mask, u32v if_set, u32v if_clear) {
    return ((u32v)mask & if_set) | (~(u32v)mask & if_clear);
}

TWI_INLINE i32v where_nan(u32v bits) {
    return (i32v)(bits & F32_MAGNITUDE) > (int32_t)F32_INFINITY;
}

/* A NaN reaches every limit. */
TWI_INLINE i32v magnitude_reaches(u32v bits, float limit) {
    return (i32v)(bits & F32_MAGNITUDE) >= (int32_t)bits_of(limit);
}

/* The top halves become the nearest bfloat16. */
TWI_INLINE u32v round_to_even(u32v bits) {
    return bits + 0x7FFF + (bits >> 16 & 1);
}

/* Within each lane: the values of both vectors as the nearest bfloat16. None may be a NaN. */
TWI_INLINE u8v round_lanes_to_bfloat16(u8v_pair values) {
    static const uint8_t order[] = {0, 1, 4, 5, 8, 9, 12, 13, 2, 3, 6, 7, 10, 11, 14, 15};
    const u8v_pair halves =
        zip(lookup(values.low, load_table(order)), lookup(values.high, load_table(order)), 8);
    const u16v top = (u16v)halves.high;
    const i16v past_half = (i16v)(((u16v)halves.low | (top & 1)) ^ 0x8000);
    return (u8v)(top - (u16v)(past_half > 0));
}

TWI_INLINE u32v float_from_int32(u32v word) {
    return (u32v) __builtin_convertvector((i32v)word, f32v);
}

/* C leaves a float outside int32's range undefined, so the caller masks those. */
TWI_INLINE u32v truncate_or_zero(u32v bits, i32v too_large) {
    return (u32v) __builtin_convertvector((f32v)(bits & ~(u32v)too_large), i32v);
}

/* A NaN saturates by its sign. */
TWI_INLINE u32v saturate_to_int32(u32v bits) {
    const i32v too_large = magnitude_reaches(bits, 0x1p31F);
    return select_bits(too_large, INT32_MAX + (bits >> 31), truncate_or_zero(bits, too_large));
}

#endif
