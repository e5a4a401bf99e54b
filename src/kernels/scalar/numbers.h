/* Conversions of single numbers. Floats travel as their bits, so that NaNs and subnormals survive
 * whatever the CPU, and whether or not the process flushes subnormals to zero. */
#ifndef TWI_KERNELS_SCALAR_NUMBERS_H
#define TWI_KERNELS_SCALAR_NUMBERS_H

#include <math.h>
#include <stdbool.h>
#include <stdint.h>
#include <string.h>

#define F32_SIGN 0x80000000U
#define F32_MAGNITUDE 0x7FFFFFFFU
#define F32_INFINITY 0x7F800000U
#define F32_QUIET_NAN 0x7FC00000U
#define F32_FRACTION 0x007FFFFFU
#define F32_LEADING_ONE 0x00800000U

static inline uint32_t bits_of(float value) {
    uint32_t bits;
    memcpy(&bits, &value, sizeof bits);
    return bits;
}

static inline float float_of(uint32_t bits) {
    float value;
    memcpy(&value, &bits, sizeof value);
    return value;
}

static inline bool is_nan(uint32_t bits) {
    return (bits & F32_MAGNITUDE) > F32_INFINITY;
}

/* value / 2^shift, to nearest with ties to even. */
static inline uint32_t shift_to_even(uint32_t value, uint32_t shift) {
    return (value + (1U << (shift - 1)) - 1 + (value >> shift & 1)) >> shift;
}

static inline uint32_t f32_from_bf16(uint16_t value) {
    return (uint32_t)value << 16;
}

static inline uint16_t bf16_from_f32(uint32_t bits) {
    return (uint16_t)(is_nan(bits) ? F32_QUIET_NAN >> 16 : shift_to_even(bits, 16));
}

/* A NaN keeps its payload and becomes quiet, as in the CPUs' own conversions. */
static inline uint32_t f32_from_f16(uint16_t value) {
    const uint32_t sign = (value & 0x8000U) << 16;
    const uint32_t magnitude = value & 0x7FFFU;
    if (magnitude >= 0x7C00) {
        return sign | (magnitude > 0x7C00 ? F32_QUIET_NAN : F32_INFINITY) | magnitude << 13;
    }
    if (magnitude < 0x0400) {
        return sign | bits_of((float)magnitude * 0x1p-24F);
    }
    return sign | ((magnitude << 13) + ((127U - 15) << 23));
}

static inline uint16_t f16_from_f32(uint32_t bits) {
    const uint32_t magnitude = bits & F32_MAGNITUDE;
    const uint32_t exponent = magnitude >> 23;
    uint32_t result = 0;
    if (is_nan(bits)) {
        result = 0x7E00 | (magnitude >> 13 & 0x3FF);
    } else if (exponent > 127 + 15) {
        result = 0x7C00;
    } else if (exponent > 127 - 15) {
        result = shift_to_even(magnitude - ((127U - 15) << 23), 13);
    } else if (exponent >= 127 - 25) {
        result = shift_to_even((magnitude & F32_FRACTION) | F32_LEADING_ONE, 126 - exponent);
    }
    return (uint16_t)((bits >> 16 & 0x8000) | result);
}

/* E4M3 has no infinities. Its fields, placed in a float16, read 2^8 too small. */
static inline uint32_t f32_from_e4m3(uint8_t value) {
    const uint32_t sign = (value & 0x80U) << 24;
    const uint32_t magnitude = value & 0x7FU;
    if (magnitude == 0x7F) {
        return sign | F32_QUIET_NAN;
    }
    return sign | bits_of(float_of(f32_from_f16((uint16_t)(magnitude << 7))) * 0x1p8F);
}

static inline uint32_t f32_from_e5m2(uint8_t value) {
    return f32_from_f16((uint16_t)(value << 8));
}

static inline uint32_t f32_from_f64(double value) {
    if (fabs(value) < 0x1p-126) {
        return (signbit(value) ? F32_SIGN : 0) | (uint32_t)nearbyint(fabs(value) * 0x1p149);
    }
    return bits_of((float)value);
}

static inline double f64_from_f32(uint32_t bits) {
    if ((bits & F32_INFINITY) == 0) {
        return (bits & F32_FRACTION) * (bits & F32_SIGN ? -0x1p-149 : 0x1p-149);
    }
    return float_of(bits);
}

/* Toward zero and saturating; NaN gives 0. */
static inline int64_t signed_from_f64(double value, int64_t largest) {
    if (value >= (double)largest || value <= (double)(-largest - 1)) {
        return value > 0 ? largest : -largest - 1;
    }
    return isnan(value) ? 0 : (int64_t)value;
}

static inline uint64_t unsigned_from_f64(double value, uint64_t largest) {
    if (value >= (double)largest) {
        return largest;
    }
    return value > 0 ? (uint64_t)value : 0;
}

/* The card's typecast. docs/dtypes.md explains each rule. */

/* What becomes of a bfloat16 as it leaves a core's registers. Zeros and subnormals become +0, and
 * a NaN an infinity. */
static inline uint16_t device_bf16(uint32_t value) {
    const uint32_t exponent = value & 0x7F80;
    return (uint16_t)(exponent == 0 ? 0 : exponent == 0x7F80 ? value & 0xFF80 : value);
}

/* The kernel rounds the bits as an integer, so the largest NaNs carry out of the exponent. */
static inline uint16_t device_bf16_from_f32(uint32_t bits) {
    return device_bf16(shift_to_even(bits, 16));
}

/* Integers go to float32 first. Ties then go away from zero. */
static inline uint16_t device_bf16_from_whole(float value) {
    return (uint16_t)((bits_of(value) + 0x8000) >> 16);
}

/* The converter takes 31 bits, and the top one is added afterwards. */
static inline uint16_t device_bf16_from_u32(uint32_t value) {
    const float low = (float)(value & F32_MAGNITUDE);
    return device_bf16_from_whole(value >> 31 ? low + 0x1p31F : low);
}

/* A NaN counts as an infinity of its sign. */
static inline double device_value(uint32_t bits) {
    return float_of(is_nan(bits) ? bits & ~F32_FRACTION : bits);
}

/* The low byte of the whole part, which is 0 for all large floats. */
static inline uint8_t device_u8_from_f32(uint32_t bits) {
    const double value = device_value(bits);
    return fabs(value) < 0x1p31 ? (uint8_t)(int32_t)value : 0;
}

#endif
