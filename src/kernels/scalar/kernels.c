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

/* CPUs disagree on the NaN that a product gives, so there is only one. */
TWI_INLINE void scale(const uint8_t *in, float factor, uint8_t *out, size_t count, tw_dtype from,
                      tw_dtype to) {
    for (size_t i = 0; i < count; i++) {
        const uint32_t value = from == TW_FLOAT8_E4M3 ? f32_from_e4m3(in[i]) : f32_from_e5m2(in[i]);
        const uint32_t product = bits_of(float_of(value) * factor);
        const uint32_t exact = is_nan(product) ? F32_QUIET_NAN : product;
        const uint16_t rounded = bf16_from_f32(product);
        if (to == TW_FLOAT32) {
            memcpy(out + i * sizeof exact, &exact, sizeof exact);
        } else {
            memcpy(out + i * sizeof rounded, &rounded, sizeof rounded);
        }
    }
}

TWI_EACH_SCALING(TWI_DEFINE_SCALE)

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
                         twi_prefetch *ahead, tw_dtype from, uint32_t bits, tw_rounding rounding) {
    for (size_t i = 0; i < count; i++) {
        uint32_t values[TWI_GROUP];
        if (from == TW_BFLOAT16) {
            cast_HOST_BFLOAT16_FLOAT32(twi_address(groups, i), (uint8_t *)values, TWI_GROUP);
        } else if (from == TW_FLOAT16) {
            cast_HOST_FLOAT16_FLOAT32(twi_address(groups, i), (uint8_t *)values, TWI_GROUP);
        } else {
            memcpy(values, twi_address(groups, i), sizeof values);
        }
        exponents[i] = quantise_group(values, bits, rounding, codes + i * 2 * (bits + 1));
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

TWI_EACH_BLOCK_FORMAT(TWI_DEFINE_BLOCK_KERNELS)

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
    TWI_EACH_ELEMENT_SIZE(TWI_MOVE_ENTRIES)
    TWI_EACH_BLOCK_FORMAT(TWI_BLOCK_ENTRIES)
    TWI_EACH_SCALING(TWI_SCALE_ENTRY)
    .stream = stream,
    .finish_streaming = finish_streaming,
};
/* clang-format on */
