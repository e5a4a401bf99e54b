/* Decoding a quantised checkpoint's codes. Each passes through a 16-bit lane into float32. */
#ifndef TWI_KERNELS_VECTOR_DECODE_H
#define TWI_KERNELS_VECTOR_DECODE_H

#include "kernels/vector/casts.h"

enum { FLOATS = VECTOR_BYTES / sizeof(float) };

/* Half a vector of bytes holds a whole one of nibbles: those of the first half, and the rest. */
TWI_INLINE u32v_pair load_nibbles(const uint8_t *in) {
    const u32v_pair bytes = widen(load_widened(in));
    return (u32v_pair){(bytes.low | bytes.low << 12) & 0x000F000F,
                       (bytes.high | bytes.high << 12) & 0x000F000F};
}

/* A float16 with an E2M1 value has a low byte of 0, so a table of high bytes is enough. */
TWI_INLINE u32v_pair decode_e2m1(u16v codes, bool has_negative_zero) {
    const uint8_t high_bytes[LANE_BYTES] = {
        0x00, 0x38, 0x3C, 0x3E, 0x40, 0x42, 0x44, 0x46, has_negative_zero ? 0x80 : 0x00,
        0xB8, 0xBC, 0xBE, 0xC0, 0xC2, 0xC4, 0xC6};
    return float32_from_float16((u16v)lookup(load_table(high_bytes), (u8v)(codes << 8)));
}

TWI_INLINE u32v_pair decode_excess(u16v codes, int32_t excess) {
    const u32v_pair words = widen(codes);
    return (u32v_pair){(u32v) __builtin_convertvector((i32v)words.low - excess, f32v),
                       (u32v) __builtin_convertvector((i32v)words.high - excess, f32v)};
}

TWI_INLINE u32v_pair code_values(u16v codes, twi_code_format format) {
    switch (format) {
    case TWI_CODE_E4M3: return decode_e4m3(codes);
    case TWI_CODE_E5M2: return float32_from_float16(codes << 8);
    case TWI_CODE_E2M1: return decode_e2m1(codes, true);
    case TWI_CODE_E2M1_ONE_ZERO: return decode_e2m1(codes, false);
    case TWI_CODE_INT8: return decode_excess(codes ^ 0x80, 128);
    case TWI_CODE_EXCESS_128: return decode_excess(codes, 128);
    default: return decode_excess(codes, 8);
    }
}

/* `index` is that of the first value. No vector of float32 is longer than a group. */
TWI_INLINE u32v apply_scaling(u32v bits, twi_scaling scaling, size_t index,
                              twi_code_format format) {
    f32v values = (f32v)bits;
    if (scaling.per_element) {
        if (twi_is_integer_code(format)) {
            values -= (f32v)load((const uint8_t *)&scaling.zero_points[index]);
        }
        return (u32v)(values * (f32v)load((const uint8_t *)&scaling.factors[index]));
    }
    if (twi_is_integer_code(format)) {
        values -= scaling.zero_points[index / TWI_GROUP];
    }
    return (u32v)(values * scaling.factors[index / TWI_GROUP]);
}

TWI_INLINE void decode_vector(u16v codes, twi_scaling scaling, size_t index, uint8_t *out,
                              twi_code_format format, twi_product product) {
    u32v_pair values = code_values(codes, format);
    values = (u32v_pair){apply_scaling(values.low, scaling, index, format),
                         apply_scaling(values.high, scaling, index + FLOATS, format)};
    if (__builtin_expect(any_nan(values), 0)) {
        values = (u32v_pair){unify_nans(values.low), unify_nans(values.high)};
    }
    if (product == TWI_PRODUCT_VIA_FLOAT16) {
        values = float32_from_float16(float16_from_float32(values));
    }
    const bool is_wide = product == TWI_PRODUCT_FLOAT32;
    encode(values, out + index * (is_wide ? 4 : 2), is_wide ? TW_FLOAT32 : TW_BFLOAT16);
}

/* One round takes a group for each lane. */
TWI_INLINE void decode_rounds(const uint8_t *codes, size_t rounds, twi_scaling scaling,
                              uint8_t *out, twi_code_format format, twi_product product) {
    for (size_t round = 0; round < rounds; round++) {
        const size_t index = round * VECTOR_BYTES;
        const u32v_pair halves =
            twi_code_bits(format) == 4
                ? load_nibbles(codes + index / 2)
                : (u32v_pair){(u32v)load_widened(codes + index),
                              (u32v)load_widened(codes + index + CAST_ELEMENTS)};
        decode_vector((u16v)halves.low, scaling, index, out, format, product);
        decode_vector((u16v)halves.high, scaling, index + CAST_ELEMENTS, out, format, product);
    }
}

TWI_INLINE void decode_codes(const uint8_t *codes, size_t count, twi_scaling scaling, uint8_t *out,
                             twi_code_format format, twi_product product) {
    /* With the flag spelled out, each kind of scaling gets a loop of its own. */
    if (scaling.per_element) {
        decode_rounds(codes, count / LANES,
                      (twi_scaling){scaling.factors, scaling.zero_points, true}, out, format,
                      product);
    } else {
        decode_rounds(codes, count / LANES,
                      (twi_scaling){scaling.factors, scaling.zero_points, false}, out, format,
                      product);
    }
    const size_t done = count / LANES * LANES;
    if (done < count) {
        NARROWER_KERNELS.decode[format][product](
            codes + done * TWI_GROUP * twi_code_bits(format) / 8, count - done,
            twi_scaling_from(scaling, done),
            out + done * TWI_GROUP * (product == TWI_PRODUCT_FLOAT32 ? 4 : 2));
    }
}

TWI_EACH_CODE_FORMAT(TWI_DEFINE_DECODE_KERNELS)

#endif
