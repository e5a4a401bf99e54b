/* The variants of each kernel, shared by all instruction sets. A file defines one inline function
 * for a family (quantise, dequantise, gather, transpose, decode) and instantiates it with these
 * lists. */
#ifndef TWI_KERNELS_VARIANTS_H
#define TWI_KERNELS_VARIANTS_H

#include "kernels/kernels.h"

#define TWI_INLINE static inline __attribute__((always_inline))

/* The bits of a code's magnitude. */
enum { TWI_BFP8_BITS = 7, TWI_BFP4_BITS = 3 };

/* clang-format off */
#define TWI_EACH_BLOCK_FORMAT(X) X(HOST, BFP8) X(HOST, BFP4) X(DEVICE, BFP8) X(DEVICE, BFP4)
/* X(rounding, entry, format, whether each value is first rounded to 7 bits) */
#define TWI_EACH_QUANTISER(X) X(HOST, BFP8, BFP8, false) X(HOST, BFP4, BFP4, false) \
                              X(DEVICE, BFP8, BFP8, false) X(DEVICE, BFP4, BFP4, true) \
                              X(DEVICE, BFP8_VIA_7_BITS, BFP8, true)
#define TWI_EACH_CODE_FORMAT(X) X(E4M3) X(E5M2) X(E2M1) X(E2M1_ONE_ZERO) \
                                X(INT8) X(EXCESS_128) X(EXCESS_8)
#define TWI_EACH_ELEMENT_SIZE(X) X(0, 1) X(1, 2) X(2, 4) X(3, 8)
/* clang-format on */

#define TWI_DEFINE_QUANTISE(ROUNDING, ENTRY, FORMAT, via_7_bits, FROM)                             \
    static void quantise_##ROUNDING##_##ENTRY##_##FROM(twi_addresses groups, size_t count,         \
                                                       uint8_t *exponents, uint8_t *codes,         \
                                                       twi_prefetch *ahead) {                      \
        quantise(groups, count, exponents, codes, ahead, TW_##FROM, TWI_##FORMAT##_BITS,           \
                 TW_ROUNDING_##ROUNDING, via_7_bits);                                              \
    }

#define TWI_DEFINE_QUANTISERS(...)                                                                 \
    TWI_DEFINE_QUANTISE(__VA_ARGS__, BFLOAT16)                                                     \
    TWI_DEFINE_QUANTISE(__VA_ARGS__, FLOAT16)                                                      \
    TWI_DEFINE_QUANTISE(__VA_ARGS__, FLOAT32)

#define TWI_QUANTISER_ENTRIES(ROUNDING, ENTRY, ...)                                                \
    .quantise[TW_ROUNDING_##ROUNDING][TWI_##ENTRY] = {                                             \
        [TW_BFLOAT16] = quantise_##ROUNDING##_##ENTRY##_BFLOAT16,                                  \
        [TW_FLOAT16] = quantise_##ROUNDING##_##ENTRY##_FLOAT16,                                    \
        [TW_FLOAT32] = quantise_##ROUNDING##_##ENTRY##_FLOAT32,                                    \
    },

#define TWI_DEFINE_DEQUANTISE(ROUNDING, FORMAT)                                                    \
    static bool dequantise_##ROUNDING##_##FORMAT(twi_addresses exponents, twi_addresses codes,     \
                                                 size_t count, uint8_t *out,                       \
                                                 twi_prefetch *ahead) {                            \
        return dequantise(exponents, codes, count, out, ahead, TWI_##FORMAT##_BITS,                \
                          TW_ROUNDING_##ROUNDING);                                                 \
    }

#define TWI_DEQUANTISE_ENTRY(ROUNDING, FORMAT)                                                     \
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

#define TWI_DEFINE_DECODE(CODE, PRODUCT)                                                           \
    static void decode_##CODE##_##PRODUCT(const uint8_t *codes, size_t count, twi_scaling scaling, \
                                          uint8_t *out) {                                          \
        decode_codes(codes, count, scaling, out, TWI_CODE_##CODE, TWI_PRODUCT_##PRODUCT);          \
    }

#define TWI_DEFINE_DECODE_KERNELS(CODE)                                                            \
    TWI_DEFINE_DECODE(CODE, FLOAT32)                                                               \
    TWI_DEFINE_DECODE(CODE, BFLOAT16)                                                              \
    TWI_DEFINE_DECODE(CODE, VIA_FLOAT16)

#define TWI_DECODE_ENTRIES(CODE)                                                                   \
    .decode[TWI_CODE_##CODE] = {decode_##CODE##_FLOAT32, decode_##CODE##_BFLOAT16,                 \
                                decode_##CODE##_VIA_FLOAT16},

#define TWI_CAST_ENTRY(ROUNDING, FROM, TO, ...)                                                    \
    .cast[TW_ROUNDING_##ROUNDING][TW_##FROM][TW_##TO] = cast_##ROUNDING##_##FROM##_##TO,

/* What every instruction set's table has. */
/* clang-format off */
#define TWI_COMMON_ENTRIES \
    TWI_EACH_ELEMENT_SIZE(TWI_MOVE_ENTRIES) \
    TWI_EACH_BLOCK_FORMAT(TWI_DEQUANTISE_ENTRY) \
    TWI_EACH_QUANTISER(TWI_QUANTISER_ENTRIES) \
    TWI_EACH_CODE_FORMAT(TWI_DECODE_ENTRIES) \
    .stream = stream, .finish_streaming = finish_streaming,
/* clang-format on */

#endif
