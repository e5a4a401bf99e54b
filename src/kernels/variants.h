/* The variants of each kernel, shared by all instruction sets. A file defines one inline function
 * for a family (quantise, dequantise, gather, transpose, scale) and instantiates it with these
 * lists. */
#ifndef TWI_KERNELS_VARIANTS_H
#define TWI_KERNELS_VARIANTS_H

#include "kernels/kernels.h"

#define TWI_INLINE static inline __attribute__((always_inline))

/* The bits of a code's magnitude. */
enum { TWI_BFP8_BITS = 7, TWI_BFP4_BITS = 3 };

/* clang-format off */
#define TWI_EACH_BLOCK_FORMAT(X) X(HOST, BFP8) X(HOST, BFP4) X(DEVICE, BFP8) X(DEVICE, BFP4)
#define TWI_EACH_SCALING(X) X(FLOAT8_E4M3, BFLOAT16) X(FLOAT8_E4M3, FLOAT32) \
                            X(FLOAT8_E5M2, BFLOAT16) X(FLOAT8_E5M2, FLOAT32)
#define TWI_EACH_ELEMENT_SIZE(X) X(0, 1) X(1, 2) X(2, 4) X(3, 8)
/* clang-format on */

#define TWI_DEFINE_QUANTISE(ROUNDING, FORMAT, FROM)                                                \
    static void quantise_##ROUNDING##_##FORMAT##_##FROM(twi_addresses groups, size_t count,        \
                                                        uint8_t *exponents, uint8_t *codes,        \
                                                        twi_prefetch *ahead) {                     \
        quantise(groups, count, exponents, codes, ahead, TW_##FROM, TWI_##FORMAT##_BITS,           \
                 TW_ROUNDING_##ROUNDING);                                                          \
    }

#define TWI_DEFINE_BLOCK_KERNELS(ROUNDING, FORMAT)                                                 \
    TWI_DEFINE_QUANTISE(ROUNDING, FORMAT, BFLOAT16)                                                \
    TWI_DEFINE_QUANTISE(ROUNDING, FORMAT, FLOAT16)                                                 \
    TWI_DEFINE_QUANTISE(ROUNDING, FORMAT, FLOAT32)                                                 \
    static bool dequantise_##ROUNDING##_##FORMAT(twi_addresses exponents, twi_addresses codes,     \
                                                 size_t count, uint8_t *out,                       \
                                                 twi_prefetch *ahead) {                            \
        return dequantise(exponents, codes, count, out, ahead, TWI_##FORMAT##_BITS,                \
                          TW_ROUNDING_##ROUNDING);                                                 \
    }

#define TWI_BLOCK_ENTRIES(ROUNDING, FORMAT)                                                        \
    .quantise[TW_ROUNDING_##ROUNDING][TWI_##FORMAT] =                                              \
        {                                                                                          \
            [TW_BFLOAT16] = quantise_##ROUNDING##_##FORMAT##_BFLOAT16,                             \
            [TW_FLOAT16] = quantise_##ROUNDING##_##FORMAT##_FLOAT16,                               \
            [TW_FLOAT32] = quantise_##ROUNDING##_##FORMAT##_FLOAT32,                               \
    },                                                                                             \
    .dequantise[TW_ROUNDING_##ROUNDING][TWI_##FORMAT] = dequantise_##ROUNDING##_##FORMAT,

#define TWI_DEFINE_MOVE_KERNELS(SIZE_CLASS, BYTES)                                                 \
    static void gather_##BYTES(twi_addresses groups, size_t count, size_t apart, uint8_t *out,     \
                               twi_prefetch *ahead) {                                              \
        gather(groups, count, apart, out, ahead, BYTES);                                           \
    }                                                                                              \
    static void stream_groups_##BYTES(twi_addresses groups, size_t count, uint8_t *out,            \
                                      twi_prefetch *ahead) {                                       \
        stream_groups(groups, count, out, ahead, BYTES);                                           \
    }                                                                                              \
    static void transpose_##BYTES(twi_addresses lines, size_t line_count, size_t length,           \
                                  uint8_t *rows, size_t row_pitch, twi_prefetch *ahead) {          \
        transpose(lines, line_count, length, rows, row_pitch, ahead, BYTES);                       \
    }

#define TWI_MOVE_ENTRIES(SIZE_CLASS, BYTES)                                                        \
    .gather[SIZE_CLASS] = gather_##BYTES, .stream_groups[SIZE_CLASS] = stream_groups_##BYTES,      \
    .transpose[SIZE_CLASS] = transpose_##BYTES,

#define TWI_DEFINE_SCALE(FROM, TO)                                                                 \
    static void scale_##FROM##_##TO(const uint8_t *in, float factor, uint8_t *out, size_t count) { \
        scale(in, factor, out, count, TW_##FROM, TW_##TO);                                         \
    }

#define TWI_SCALE_ENTRY(FROM, TO) .scale[TW_##FROM][TW_##TO] = scale_##FROM##_##TO,

#define TWI_CAST_ENTRY(ROUNDING, FROM, TO, ...)                                                    \
    .cast[TW_ROUNDING_##ROUNDING][TW_##FROM][TW_##TO] = cast_##ROUNDING##_##FROM##_##TO,

#endif
