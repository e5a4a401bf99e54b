/* One group of a block float: 16 values that share an exponent. A code is a sign bit above `bits`
 * bits of magnitude: 7 for bfloat8_b, and 3 for bfloat4_b, which packs two codes to a byte. */
#ifndef TWI_KERNELS_SCALAR_BLOCK_FLOAT_H
#define TWI_KERNELS_SCALAR_BLOCK_FLOAT_H

#include "kernels/kernels.h"
#include "kernels/scalar/numbers.h"

static inline uint32_t exponent_of(uint32_t value) {
    return value >> 23 & 0xFF;
}

/* The 24-bit significand at the shared exponent. What is shifted out is lost, with no sticky bit.
 * Subnormals count as zero; infinities and NaNs get no special care. */
static inline uint32_t aligned_significand(uint32_t value, uint32_t shared_exponent) {
    const uint32_t shift = shared_exponent - exponent_of(value);
    if (exponent_of(value) == 0 || shift >= 24) {
        return 0;
    }
    return ((value & F32_FRACTION) | F32_LEADING_ONE) >> shift;
}

/* A magnitude that rounds up too far is clamped: the exponent never grows. */
static inline uint32_t host_magnitude(uint32_t significand, uint32_t bits) {
    const uint32_t rounded = shift_to_even(significand, 24 - bits);
    return rounded - (rounded >> bits);
}

/* The card rounds to 7 bits with ties away from zero, and cuts that for bfloat4_b. */
static inline uint32_t device_magnitude(uint32_t significand, uint32_t bits) {
    const uint32_t rounded = (significand + (1U << 16)) >> 17;
    return (rounded - (rounded >> 7)) >> (7 - bits);
}

/* The card first cuts a value to bfloat16. It may then round away the last bit of that, which
 * turns a NaN into an infinity. */
static inline uint32_t device_input(uint32_t value, bool via_7_bits) {
    const uint32_t cut = value >> 16;
    if (!via_7_bits) {
        return cut << 16;
    }
    return (exponent_of(value) == 0xFF ? cut & 0xFF80 : (cut + 1) & ~1U) << 16;
}

/* Takes float32 bits, and returns the shared exponent. */
static inline uint8_t quantise_group(uint32_t values[TWI_GROUP], uint32_t bits,
                                     tw_rounding rounding, bool via_7_bits, uint8_t *codes) {
    const bool device = rounding == TW_ROUNDING_DEVICE;
    uint32_t shared = 0;
    for (int i = 0; i < TWI_GROUP; i++) {
        values[i] = device ? device_input(values[i], via_7_bits) : values[i];
        shared = exponent_of(values[i]) > shared ? exponent_of(values[i]) : shared;
    }
    for (int i = 0; i < TWI_GROUP; i++) {
        const uint32_t significand = aligned_significand(values[i], shared);
        const uint32_t magnitude =
            device ? device_magnitude(significand, bits) : host_magnitude(significand, bits);
        const uint32_t code = magnitude == 0 ? 0 : (values[i] >> 31) << bits | magnitude;
        if (bits == 7) {
            codes[i] = (uint8_t)code;
        } else {
            codes[i / 2] = (uint8_t)(i % 2 == 0 ? code : codes[i / 2] | code << 4);
        }
    }
    return (uint8_t)shared;
}

/* Returns bfloat16 bits. The card reads a negative zero as minus infinity, and lets an exponent
 * wrap below 0. */
static inline uint16_t dequantise_code(uint32_t code, uint32_t shared_exponent, uint32_t bits,
                                       tw_rounding rounding) {
    const uint32_t sign = code >> bits << 15;
    const uint32_t magnitude = code & ((1U << bits) - 1);
    if (magnitude == 0) {
        return (uint16_t)(sign && rounding == TW_ROUNDING_DEVICE ? 0xFF80 : sign);
    }
    const uint32_t leading_zeros = (uint32_t)__builtin_clz(magnitude) - (32 - bits);
    const uint32_t fraction = magnitude << (leading_zeros + 8 - bits) & 0x7F;
    const uint32_t value = sign | ((shared_exponent - leading_zeros) & 0xFF) << 7 | fraction;
    if (rounding == TW_ROUNDING_DEVICE) {
        return device_bf16(value);
    }
    return leading_zeros > shared_exponent ? 0 : (uint16_t)value;
}

#endif
