/* Vector casts: a decoder to float32 fused with an encoder from it, for the common pairs.
 * scalar/numbers.h says what each rule is for. */
#ifndef TWI_KERNELS_VECTOR_CASTS_H
#define TWI_KERNELS_VECTOR_CASTS_H

#include "kernels/scalar/numbers.h"
#include "kernels/vector/types.h"

enum { CAST_ELEMENTS = VECTOR_BYTES / sizeof(uint16_t) };

TWI_INLINE u32v select_bits(i32v mask, u32v if_set, u32v if_clear) {
    return ((u32v)mask & if_set) | (~(u32v)mask & if_clear);
}

TWI_INLINE i32v where_nan(u32v bits) {
    return (i32v)(bits & F32_MAGNITUDE) > (int32_t)F32_INFINITY;
}

TWI_INLINE u32v multiply(u32v bits, float factor) {
    return (u32v)((f32v)bits * factor);
}

TWI_INLINE u32v_pair decode_e4m3(u16v bytes) {
    const u16v magnitudes = bytes & 0x7F;
    const u16v to_nan = (u16v)(magnitudes == 0x7F) & (0x7E00 ^ 0x7F << 7);
    const u32v_pair small = float32_from_float16((bytes + (bytes ^ magnitudes)) << 7 ^ to_nan);
    return (u32v_pair){multiply(small.low, 0x1p8F), multiply(small.high, 0x1p8F)};
}

TWI_INLINE u32v decode_word(u32v word, tw_dtype from, tw_rounding rounding) {
    if (from == TW_FLOAT32) {
        return word;
    }
    if (from == TW_BFLOAT16) {
        return word << 16;
    }
    if (from == TW_UINT32) {
        return (u32v) __builtin_convertvector(word, f32v);
    }
    if (rounding == TW_ROUNDING_DEVICE) {
        word &= (u32v)(word != F32_SIGN);
    }
    return (u32v) __builtin_convertvector((i32v)word, f32v);
}

TWI_INLINE u32v_pair decode(const uint8_t *in, tw_dtype from, tw_rounding rounding) {
    u32v_pair words;
    switch (from) {
    case TW_FLOAT16: return float32_from_float16((u16v)load(in));
    case TW_FLOAT8_E4M3: return decode_e4m3(load_widened(in));
    case TW_FLOAT8_E5M2: return float32_from_float16(load_widened(in) << 8);
    case TW_UINT8: words = widen(load_widened(in)); break;
    case TW_UINT16:
    case TW_BFLOAT16: words = widen((u16v)load(in)); break;
    default: words = (u32v_pair){(u32v)load(in), (u32v)load(in + VECTOR_BYTES)}; break;
    }
    return (u32v_pair){decode_word(words.low, from, rounding),
                       decode_word(words.high, from, rounding)};
}

TWI_INLINE u32v encode_bfloat16(u32v bits, tw_dtype from, tw_rounding rounding) {
    const u32v to_even = bits + 0x7FFF + (bits >> 16 & 1);
    if (from == TW_INT32) {
        return (rounding == TW_ROUNDING_DEVICE ? bits + 0x8000 : to_even) >> 16;
    }
    if (rounding == TW_ROUNDING_HOST) {
        return to_even >> 16;
    }
    const u32v normal = (u32v)((bits & F32_INFINITY) != 0);
    return (select_bits(where_nan(bits), bits & ~F32_FRACTION, to_even) & normal) >> 16;
}

TWI_INLINE u32v encode_int32(u32v bits, tw_rounding rounding) {
    const i32v too_large = (i32v)(bits & F32_MAGNITUDE) >= (int32_t)bits_of(0x1p31F);
    const u32v exact = (u32v) __builtin_convertvector((f32v)(bits & ~(u32v)too_large), i32v);
    const u32v negative = bits >> 31;
    const u32v limit = rounding == TW_ROUNDING_DEVICE
                           ? INT32_MAX + negative + negative
                           : (INT32_MAX + negative) & ~(u32v)where_nan(bits);
    return select_bits(too_large, limit, exact);
}

TWI_INLINE void encode(u32v_pair values, uint8_t *out, tw_dtype from, tw_dtype to,
                       tw_rounding rounding) {
    if (to == TW_FLOAT16) {
        store(out, (u8v)float16_from_float32(values));
    } else if (to == TW_BFLOAT16) {
        store(out, (u8v)narrow((u32v_pair){encode_bfloat16(values.low, from, rounding),
                                           encode_bfloat16(values.high, from, rounding)}));
    } else if (to == TW_INT32) {
        store(out, (u8v)encode_int32(values.low, rounding));
        store(out + VECTOR_BYTES, (u8v)encode_int32(values.high, rounding));
    } else {
        store(out, (u8v)values.low);
        store(out + VECTOR_BYTES, (u8v)values.high);
    }
}

TWI_INLINE u32v unify_nans(u32v bits) {
    return select_bits(where_nan(bits), (u32v){0} + F32_QUIET_NAN, bits);
}

TWI_INLINE void cast_vector(const uint8_t *in, uint8_t *out, tw_dtype from, tw_dtype to,
                            tw_rounding rounding) {
    u32v_pair values = decode(in, from, rounding);
    /* NaNs are rare, so a test for them is cheaper than handling them every time. */
    const bool has_one_nan = to == TW_BFLOAT16 && from != TW_INT32 && rounding == TW_ROUNDING_HOST;
    if (has_one_nan && __builtin_expect(any_nan(values), 0)) {
        values = (u32v_pair){unify_nans(values.low), unify_nans(values.high)};
    }
    encode(values, out, from, to, rounding);
}

TWI_INLINE void cast(const uint8_t *in, uint8_t *out, size_t count, tw_dtype from,
                     size_t from_bytes, tw_dtype to, size_t to_bytes, tw_rounding rounding) {
    size_t done = 0;
    for (; count - done >= CAST_ELEMENTS; done += CAST_ELEMENTS) {
        cast_vector(in + done * from_bytes, out + done * to_bytes, from, to, rounding);
    }
    if (done < count) {
        uint8_t rest[2 * VECTOR_BYTES] = {0};
        memcpy(rest, in + done * from_bytes, (count - done) * from_bytes);
        cast_vector(rest, rest, from, to, rounding);
        memcpy(out + done * to_bytes, rest, (count - done) * to_bytes);
    }
}

/* X(rounding, from, to, bytes in, bytes out) */
#define VECTOR_CASTS(X)                                                                            \
    X(HOST, BFLOAT16, FLOAT32, 2, 4)                                                               \
    X(HOST, FLOAT16, FLOAT32, 2, 4)                                                                \
    X(HOST, FLOAT8_E4M3, FLOAT32, 1, 4)                                                            \
    X(HOST, FLOAT8_E5M2, FLOAT32, 1, 4)                                                            \
    X(HOST, INT32, FLOAT32, 4, 4)                                                                  \
    X(HOST, UINT32, FLOAT32, 4, 4)                                                                 \
    X(HOST, UINT16, FLOAT32, 2, 4)                                                                 \
    X(HOST, UINT8, FLOAT32, 1, 4)                                                                  \
    X(HOST, FLOAT32, BFLOAT16, 4, 2)                                                               \
    X(HOST, FLOAT16, BFLOAT16, 2, 2)                                                               \
    X(HOST, INT32, BFLOAT16, 4, 2)                                                                 \
    X(HOST, FLOAT32, FLOAT16, 4, 2)                                                                \
    X(HOST, BFLOAT16, FLOAT16, 2, 2)                                                               \
    X(HOST, FLOAT32, INT32, 4, 4)                                                                  \
    X(DEVICE, FLOAT32, BFLOAT16, 4, 2)                                                             \
    X(DEVICE, INT32, BFLOAT16, 4, 2)                                                               \
    X(DEVICE, INT32, FLOAT32, 4, 4)                                                                \
    X(DEVICE, FLOAT32, INT32, 4, 4)

#define DEFINE_CAST(ROUNDING, FROM, TO, from_bytes, to_bytes)                                      \
    static void cast_##ROUNDING##_##FROM##_##TO(const uint8_t *in, uint8_t *out, size_t count) {   \
        cast(in, out, count, TW_##FROM, from_bytes, TW_##TO, to_bytes, TW_ROUNDING_##ROUNDING);    \
    }

VECTOR_CASTS(DEFINE_CAST)

#endif
