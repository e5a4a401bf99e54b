/* Vector casts. The host's are a decoder to float32 fused with an encoder from it, for the common
 * pairs. scalar/numbers.h says what each rule is for. */
#ifndef TWI_KERNELS_VECTOR_CASTS_H
#define TWI_KERNELS_VECTOR_CASTS_H

#include "kernels/vector/device_casts.h"
#include "kernels/vector/words.h"

enum { CAST_ELEMENTS = VECTOR_BYTES / sizeof(uint16_t) };

TWI_INLINE u32v multiply(u32v bits, float factor) {
    return (u32v)((f32v)bits * factor);
}

TWI_INLINE u32v_pair decode_e4m3(u16v bytes) {
    const u16v magnitudes = bytes & 0x7F;
    const u16v to_nan = (u16v)(magnitudes == 0x7F) & (0x7E00 ^ 0x7F << 7);
    const u32v_pair small = float32_from_float16((bytes + (bytes ^ magnitudes)) << 7 ^ to_nan);
    return (u32v_pair){multiply(small.low, 0x1p8F), multiply(small.high, 0x1p8F)};
}

TWI_INLINE u32v decode_word(u32v word, tw_dtype from) {
    switch (from) {
    case TW_FLOAT32: return word;
    case TW_BFLOAT16: return word << 16;
    case TW_UINT32: return (u32v) __builtin_convertvector(word, f32v);
    default: return float_from_int32(word);
    }
}

TWI_INLINE u32v_pair decode(const uint8_t *in, tw_dtype from) {
    switch (from) {
    case TW_FLOAT16: return float32_from_float16((u16v)load(in));
    case TW_FLOAT8_E4M3: return decode_e4m3(load_widened(in));
    case TW_FLOAT8_E5M2: return float32_from_float16(load_widened(in) << 8);
    default: break;
    }
    const u32v_pair words = load_words(in, from);
    return (u32v_pair){decode_word(words.low, from), decode_word(words.high, from)};
}

TWI_INLINE u32v encode_word(u32v bits, tw_dtype to) {
    switch (to) {
    case TW_BFLOAT16: return round_to_even(bits) >> 16;
    case TW_INT32: return saturate_to_int32(bits) & ~(u32v)where_nan(bits);
    default: return bits;
    }
}

TWI_INLINE void encode(u32v_pair values, uint8_t *out, tw_dtype to) {
    if (to == TW_FLOAT16) {
        store(out, (u8v)float16_from_float32(values));
    } else {
        store_words(out, to,
                    (u32v_pair){encode_word(values.low, to), encode_word(values.high, to)});
    }
}

TWI_INLINE u32v unify_nans(u32v bits) {
    return select_bits(where_nan(bits), (u32v){0} + F32_QUIET_NAN, bits);
}

TWI_INLINE void cast_vector(const uint8_t *in, uint8_t *out, tw_dtype from, tw_dtype to,
                            tw_rounding rounding) {
    if (rounding == TW_ROUNDING_DEVICE) {
        device_cast_vector(in, out, from, to);
        return;
    }
    u32v_pair values = decode(in, from);
    /* NaNs are rare, so a test for them is cheaper than handling them every time. */
    const bool has_one_nan = to == TW_BFLOAT16 && from != TW_INT32;
    if (has_one_nan && __builtin_expect(any_nan(values), 0)) {
        values = (u32v_pair){unify_nans(values.low), unify_nans(values.high)};
    }
    encode(values, out, to);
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
    VECTOR_DEVICE_CASTS(X)

#define DEFINE_CAST(ROUNDING, FROM, TO, from_bytes, to_bytes)                                      \
    static void cast_##ROUNDING##_##FROM##_##TO(const uint8_t *in, uint8_t *out, size_t count) {   \
        cast(in, out, count, TW_##FROM, from_bytes, TW_##TO, to_bytes, TW_ROUNDING_##ROUNDING);    \
    }

VECTOR_CASTS(DEFINE_CAST)

#endif
