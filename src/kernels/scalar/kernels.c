/* The scalar kernels, which define every result. */
#include "kernels/scalar/block_float.h"
#include "kernels/scalar/casts.h"
#include "kernels/variants.h"

#define DEFINE_CAST(ROUNDING, FROM, TO, in_type, out_type, result)                                 \
    static void cast_##ROUNDING##_##FROM##_##TO(const uint8_t *in, uint8_t *out, size_t count) {   \
        for (size_t i = 0; i < count; i++) {                                                       \
            in_type x;                                                                             \
            memcpy(&x, in + i * sizeof x, sizeof x);                                               \
            const out_type y = (out_type)(result);                                                 \
            memcpy(out + i * sizeof y, &y, sizeof y);                                              \
        }                                                                                          \
    }

TWI_SCALAR_CASTS(DEFINE_CAST)

TWI_INLINE float code_value(const uint8_t *codes, size_t index, twi_code_format format) {
    static const float e2m1[] = {0, 0.5F, 1, 1.5F, 2, 3, 4, 6};
    const uint8_t code =
        twi_code_bits(format) == 8 ? codes[index] : codes[index / 2] >> (index % 2 * 4) & 0xF;
    switch (format) {
    case TWI_CODE_E4M3: return float_of(f32_from_e4m3(code));
    case TWI_CODE_E5M2: return float_of(f32_from_e5m2(code));
    case TWI_CODE_E2M1: return code >= 8 ? -e2m1[code % 8] : e2m1[code];
    case TWI_CODE_E2M1_ONE_ZERO: return code > 8 ? -e2m1[code % 8] : e2m1[code % 8];
    case TWI_CODE_INT8: return (float)(int8_t)code;
    case TWI_CODE_EXCESS_128: return (float)(code - 128);
    default: return (float)(code - 8);
    }
}

TWI_INLINE void decode_codes(const uint8_t *codes, size_t count, twi_scaling scaling, uint8_t *out,
                             twi_code_format format, twi_product product) {
    for (size_t i = 0; i < count * TWI_GROUP; i++) {
        const size_t unit = scaling.per_element ? i : i / TWI_GROUP;
        float value = code_value(codes, i, format);
        if (twi_is_integer_code(format) && scaling.zero_points) {
            value -= scaling.zero_points[unit];
        }
        uint32_t bits = bits_of(value * scaling.factors[unit]);
        /* CPUs disagree on the NaN that a product gives, so there is only one. */
        bits = is_nan(bits) ? F32_QUIET_NAN : bits;
        if (product == TWI_PRODUCT_FLOAT32) {
            memcpy(out + i * sizeof bits, &bits, sizeof bits);
        } else {
            const uint16_t rounded = bf16_from_f32(
                product == TWI_PRODUCT_VIA_FLOAT16 ? f32_from_f16(f16_from_f32(bits)) : bits);
            memcpy(out + i * sizeof rounded, &rounded, sizeof rounded);
        }
    }
}

TWI_EACH_CODE_FORMAT(TWI_DEFINE_DECODE_KERNELS)

TWI_INLINE void gather(twi_addresses groups, size_t count, size_t apart, uint8_t *out,
                       twi_prefetch *ahead, size_t element_bytes) {
    (void)apart;
    const size_t group_bytes = TWI_GROUP * element_bytes;
    for (size_t i = 0; i < count; i++) {
        memcpy(out + i * group_bytes, twi_address(groups, i), group_bytes);
    }
    twi_prefetch_tick(ahead);
}

TWI_INLINE void stream_groups(twi_addresses groups, size_t count, uint8_t *out, twi_prefetch *ahead,
                              size_t element_bytes) {
    gather(groups, count, 1, out, ahead, element_bytes);
}

TWI_INLINE void transpose(twi_addresses lines, size_t line_count, size_t length, uint8_t *rows,
                          size_t row_pitch, twi_prefetch *ahead, size_t element_bytes) {
    for (size_t i = 0; i < line_count; i++) {
        const uint8_t *line = twi_address(lines, i);
        for (size_t j = 0; j < length; j++) {
            memcpy(rows + j * row_pitch + i * element_bytes, line + j * element_bytes,
                   element_bytes);
        }
        twi_prefetch_tick(ahead);
    }
}

TWI_EACH_ELEMENT_SIZE(TWI_DEFINE_MOVE_KERNELS)

TWI_INLINE void quantise(twi_addresses groups, size_t count, uint8_t *exponents, uint8_t *codes,
                         twi_prefetch *ahead, tw_dtype from, uint32_t bits, tw_rounding rounding,
                         bool via_7_bits) {
    for (size_t i = 0; i < count; i++) {
        uint32_t values[TWI_GROUP];
        if (from == TW_BFLOAT16 && rounding == TW_ROUNDING_DEVICE) {
            cast_DEVICE_BFLOAT16_FLOAT32(twi_address(groups, i), (uint8_t *)values, TWI_GROUP);
        } else if (from == TW_BFLOAT16) {
            cast_HOST_BFLOAT16_FLOAT32(twi_address(groups, i), (uint8_t *)values, TWI_GROUP);
        } else if (from == TW_FLOAT16) {
            cast_HOST_FLOAT16_FLOAT32(twi_address(groups, i), (uint8_t *)values, TWI_GROUP);
        } else {
            memcpy(values, twi_address(groups, i), sizeof values);
        }
        exponents[i] =
            quantise_group(values, bits, rounding, via_7_bits, codes + i * 2 * (bits + 1));
        twi_prefetch_tick(ahead);
    }
}

TWI_INLINE bool dequantise(twi_addresses exponents, twi_addresses codes, size_t count, uint8_t *out,
                           twi_prefetch *ahead, uint32_t bits, tw_rounding rounding) {
    bool any_top_exponent = false;
    for (size_t i = 0; i < count; i++) {
        const uint8_t exponent = *twi_address(exponents, i);
        any_top_exponent |= exponent == 0xFF;
        const uint8_t *group = twi_address(codes, i);
        uint16_t values[TWI_GROUP];
        for (int j = 0; j < TWI_GROUP; j++) {
            const uint32_t code =
                bits == 7 ? group[j] : (uint32_t)group[j / 2] >> (j % 2 * 4) & 0xF;
            values[j] = dequantise_code(code, exponent, bits, rounding);
        }
        memcpy(out + i * sizeof values, values, sizeof values);
        twi_prefetch_tick(ahead);
    }
    return any_top_exponent;
}

TWI_EACH_BLOCK_FORMAT(TWI_DEFINE_DEQUANTISE)
TWI_EACH_QUANTISER(TWI_DEFINE_QUANTISERS)

static void stream(const uint8_t *in, uint8_t *out, size_t lines, twi_prefetch *ahead) {
    for (size_t i = 0; i < lines; i++) {
        memcpy(out + i * TWI_CACHE_LINE, in + i * TWI_CACHE_LINE, TWI_CACHE_LINE);
        if (i % 4 == 0) {
            twi_prefetch_tick(ahead);
        }
    }
}

static void finish_streaming(void) {}

/* clang-format off */
const twi_kernels twi_scalar_kernels = {
    TWI_SCALAR_CASTS(TWI_CAST_ENTRY)
    TWI_COMMON_ENTRIES
};
/* clang-format on */
