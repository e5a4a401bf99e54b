/* Decoding a quantised checkpoint's codes. Each passes through a 16-bit word into float32. A pair
 * of vectors holds the first four and the last four words of every lane, so that nothing crosses
 * lanes.
 *
 * No real weight holds a NaN. So a call that might give one is left to the scalar kernel. */
#ifndef TWI_KERNELS_VECTOR_DECODE_H
#define TWI_KERNELS_VECTOR_DECODE_H

#include "kernels/vector/casts.h"

/* Which of a decoder's optional parts a loop has. */
typedef struct decode_loop {
    twi_code_format format;
    twi_product product;
    bool per_element, has_zero_points;
} decode_loop;

/* A 4-bit code's value is exact in bfloat16, whose two bytes are looked up. */
TWI_INLINE u8v_pair load_nibbles(const uint8_t *in, twi_code_format format) {
    /* clang-format off */
    static const uint8_t e2m1[][LANE_BYTES] = {
        {0x00, 0x00, 0x80, 0xC0, 0x00, 0x40, 0x80, 0xC0, 0x00, 0x00, 0x80, 0xC0, 0x00, 0x40, 0x80, 0xC0},
        {0x00, 0x3F, 0x3F, 0x3F, 0x40, 0x40, 0x40, 0x40, 0x80, 0xBF, 0xBF, 0xBF, 0xC0, 0xC0, 0xC0, 0xC0},
        {0x00, 0x3F, 0x3F, 0x3F, 0x40, 0x40, 0x40, 0x40, 0x00, 0xBF, 0xBF, 0xBF, 0xC0, 0xC0, 0xC0, 0xC0}};
    static const uint8_t excess_8[][LANE_BYTES] = {
        {0x00, 0xE0, 0xC0, 0xA0, 0x80, 0x40, 0x00, 0x80, 0x00, 0x80, 0x00, 0x40, 0x80, 0xA0, 0xC0, 0xE0},
        {0xC1, 0xC0, 0xC0, 0xC0, 0xC0, 0xC0, 0xC0, 0xBF, 0x00, 0x3F, 0x40, 0x40, 0x40, 0x40, 0x40, 0x40}};
    /* clang-format on */
    const uint8_t(*tables)[LANE_BYTES] = format == TWI_CODE_EXCESS_8 ? excess_8 : e2m1;
    const u16v pairs = (u16v)zip_halves((u8v)load_widened(in));
    const u8v codes = (u8v)((pairs | pairs << 4) & 0x0F0F);
    return zip(lookup(load_table(tables[0]), codes),
               lookup(load_table(tables[format == TWI_CODE_E2M1_ONE_ZERO ? 2 : 1]), codes), 1);
}

/* An E4M3 value comes out 256 times too small. */
TWI_INLINE u8v_pair code_values(u8v words, twi_code_format format) {
    switch (format) {
    case TWI_CODE_E4M3:
        return widen_float16_lanes((u8v)((u16v)((i16v)((u16v)words << 8) >> 1) & 0xBF80));
    case TWI_CODE_E5M2: return widen_float16_lanes((u8v)((u16v)words << 8));
    case TWI_CODE_INT8:
    case TWI_CODE_EXCESS_128: {
        /* Under these top bits, a word is added to 2^23. */
        const u16v biased = format == TWI_CODE_INT8 ? (u16v)words ^ 0x80 : (u16v)words;
        const u8v_pair sums = zip((u8v)biased, (u8v)((u16v){0} + 0x4B00), 2);
        const float bias = 0x1p23F + 128;
        return (u8v_pair){(u8v)((f32v)sums.low - bias), (u8v)((f32v)sums.high - bias)};
    }
    default: return zip((u8v){0}, words, 2);
    }
}

/* The factors or zero points for one vector of the pair that begins with element `index`. */
TWI_INLINE f32v load_parameters(const float *all, size_t index, size_t half, bool per_element) {
    if (per_element) {
        static const uintptr_t lanes[] = {0, 32, 64, 96};
        return (f32v)load_lanes((twi_addresses){(uintptr_t)(all + index), lanes},
                                half * LANE_BYTES);
    }
    if (VECTOR_BYTES <= TWI_GROUP * sizeof(uint16_t)) {
        return (f32v)((u32v){0} + bits_of(all[index / TWI_GROUP]));
    }
    static const uint32_t groups[] = {0, 0, 0, 0, 0, 0, 0, 0, 1, 1, 1, 1, 1, 1, 1, 1};
    uint64_t both;
    memcpy(&both, all + index / TWI_GROUP, sizeof both);
    return (f32v)lookup((u8v)((u64v){0} + both),
                        (u8v)((u32v)load((const uint8_t *)groups) * 0x04040404 + 0x03020100));
}

TWI_INLINE u8v scale_values(u8v bits, twi_scaling scaling, size_t index, size_t half,
                            decode_loop loop) {
    f32v values = (f32v)bits;
    if (loop.has_zero_points) {
        values -= load_parameters(scaling.zero_points, index, half, loop.per_element);
    }
    const f32v factors = load_parameters(scaling.factors, index, half, loop.per_element);
    return (u8v)(values * (loop.format == TWI_CODE_E4M3 ? factors * 0x1p8F : factors));
}

TWI_INLINE void decode_vector(u8v words, twi_scaling scaling, size_t index, uint8_t *out,
                              decode_loop loop) {
    u8v_pair values = code_values(words, loop.format);
    values = (u8v_pair){scale_values(values.low, scaling, index, 0, loop),
                        scale_values(values.high, scaling, index, 1, loop)};
    if (loop.product == TWI_PRODUCT_FLOAT32) {
        store_alternating_lanes(out + index * sizeof(float), values);
        return;
    }
    if (loop.product == TWI_PRODUCT_VIA_FLOAT16) {
        const u32v_pair rounded = float32_from_float16(
            float16_from_float32((u32v_pair){(u32v)values.low, (u32v)values.high}));
        values = (u8v_pair){(u8v)rounded.low, (u8v)rounded.high};
    }
    store(out + index * sizeof(uint16_t), round_lanes_to_bfloat16(values));
}

/* One round takes a group for each lane. False if a code was an infinity or a NaN. */
TWI_INLINE bool decode_rounds(const uint8_t *codes, size_t rounds, twi_scaling scaling,
                              uint8_t *out, decode_loop loop) {
    const uint8_t ignored = loop.format == TWI_CODE_E4M3 ? 0x80 : 0x83;
    u8v largest = {0};
    for (size_t index = 0; index < rounds * VECTOR_BYTES; index += VECTOR_BYTES) {
        const u8v_pair words = twi_code_bits(loop.format) == 4
                                   ? load_nibbles(codes + index / 2, loop.format)
                                   : (u8v_pair){(u8v)load_widened(codes + index),
                                                (u8v)load_widened(codes + index + CAST_ELEMENTS)};
        if (loop.format == TWI_CODE_E4M3 || loop.format == TWI_CODE_E5M2) {
            largest = max_bytes(largest, load(codes + index) | ignored);
        }
        decode_vector(words.low, scaling, index, out, loop);
        decode_vector(words.high, scaling, index + CAST_ELEMENTS, out, loop);
    }
    return is_zero((u8v)(largest == 0xFF));
}

/* Whether all are finite, with room to spare. */
TWI_INLINE bool are_moderate(const float *numbers, size_t count) {
    const size_t per_vector = VECTOR_BYTES / sizeof(float);
    i32v too_large = {0};
    size_t done = 0;
    for (; count - done >= per_vector; done += per_vector) {
        too_large |= magnitude_reaches((u32v)load((const uint8_t *)(numbers + done)), 0x1p100F);
    }
    for (; done < count; done++) {
        too_large |= magnitude_reaches((u32v){0} + bits_of(numbers[done]), 0x1p100F);
    }
    return is_zero((u8v)too_large);
}

TWI_INLINE bool decode_ordinary(const uint8_t *codes, size_t rounds, twi_scaling scaling,
                                uint8_t *out, twi_code_format format, twi_product product) {
    const size_t count = rounds * (scaling.per_element ? VECTOR_BYTES : LANES);
    const bool has_zero_points = twi_is_integer_code(format) && scaling.zero_points;
    if (!are_moderate(scaling.factors, count) ||
        (has_zero_points && !are_moderate(scaling.zero_points, count))) {
        return false;
    }
    /* With the flags spelled out, the common kinds of scaling each get a loop of their own. */
    if (scaling.per_element) {
        return decode_rounds(codes, rounds, scaling, out,
                             (decode_loop){format, product, true, has_zero_points});
    }
    return has_zero_points ? decode_rounds(codes, rounds, scaling, out,
                                           (decode_loop){format, product, false, true})
                           : decode_rounds(codes, rounds, scaling, out,
                                           (decode_loop){format, product, false, false});
}

TWI_INLINE void decode_codes(const uint8_t *codes, size_t count, twi_scaling scaling, uint8_t *out,
                             twi_code_format format, twi_product product) {
    const size_t done = decode_ordinary(codes, count / LANES, scaling, out, format, product)
                            ? count / LANES * LANES
                            : 0;
    if (done < count) {
        NARROWER_KERNELS.decode[format][product](
            codes + done * TWI_GROUP * twi_code_bits(format) / 8, count - done,
            twi_scaling_from(scaling, done),
            out + done * TWI_GROUP * (product == TWI_PRODUCT_FLOAT32 ? 4 : 2));
    }
}

TWI_EACH_CODE_FORMAT(TWI_DEFINE_DECODE_KERNELS)

#endif
