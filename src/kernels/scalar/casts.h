/* The scalar casts, as lists of X(rounding, from, to, C type in, C type out, result for x).
 * kernels/cast.c chains two of them for any other pair, and takes the host's step where the
 * card's is the same. */
#ifndef TWI_KERNELS_SCALAR_CASTS_H
#define TWI_KERNELS_SCALAR_CASTS_H

#include "kernels/scalar/numbers.h"

/* clang-format off */
#define INTEGER_CASTS(X, NAME, type, from_f64, largest)                                            \
    X(HOST, NAME, FLOAT32, type, float, x)                                                         \
    X(HOST, NAME, FLOAT64, type, double, x)                                                        \
    X(HOST, FLOAT32, NAME, float, type, from_f64(x, largest))                                      \
    X(HOST, FLOAT64, NAME, double, type, from_f64(x, largest))

/* Between integers the low bits are kept. */
#define NARROW_INTEGER_CASTS(X, NAME, type, from_f64, largest)                                     \
    INTEGER_CASTS(X, NAME, type, from_f64, largest)                                                \
    X(HOST, NAME, INT64, type, int64_t, x)                                                         \
    X(HOST, INT64, NAME, int64_t, type, x)

#define TWI_SCALAR_CASTS(X)                                                                        \
    X(HOST, BFLOAT16, FLOAT32, uint16_t, uint32_t, f32_from_bf16(x))                               \
    X(HOST, FLOAT32, BFLOAT16, uint32_t, uint16_t, bf16_from_f32(x))                               \
    X(HOST, FLOAT16, FLOAT32, uint16_t, uint32_t, f32_from_f16(x))                                 \
    X(HOST, FLOAT32, FLOAT16, uint32_t, uint16_t, f16_from_f32(x))                                 \
    X(HOST, FLOAT64, FLOAT32, double, uint32_t, f32_from_f64(x))                                   \
    X(HOST, FLOAT32, FLOAT64, uint32_t, double, f64_from_f32(x))                                   \
    X(HOST, FLOAT8_E4M3, FLOAT32, uint8_t, uint32_t, f32_from_e4m3(x))                             \
    X(HOST, FLOAT8_E5M2, FLOAT32, uint8_t, uint32_t, f32_from_e5m2(x))                             \
                                                                                                   \
    NARROW_INTEGER_CASTS(X, INT8, int8_t, signed_from_f64, INT8_MAX)                               \
    NARROW_INTEGER_CASTS(X, INT16, int16_t, signed_from_f64, INT16_MAX)                            \
    NARROW_INTEGER_CASTS(X, INT32, int32_t, signed_from_f64, INT32_MAX)                            \
    INTEGER_CASTS(X, INT64, int64_t, signed_from_f64, INT64_MAX)                                   \
    NARROW_INTEGER_CASTS(X, UINT8, uint8_t, unsigned_from_f64, UINT8_MAX)                          \
    NARROW_INTEGER_CASTS(X, UINT16, uint16_t, unsigned_from_f64, UINT16_MAX)                       \
    NARROW_INTEGER_CASTS(X, UINT32, uint32_t, unsigned_from_f64, UINT32_MAX)                       \
    NARROW_INTEGER_CASTS(X, UINT64, uint64_t, unsigned_from_f64, UINT64_MAX)                       \
                                                                                                   \
    X(HOST, BOOL, FLOAT32, uint8_t, float, x != 0)                                                 \
    X(HOST, BOOL, INT64, uint8_t, int64_t, x != 0)                                                 \
    X(HOST, FLOAT32, BOOL, uint32_t, uint8_t, x << 1 != 0)                                         \
    X(HOST, FLOAT64, BOOL, uint64_t, uint8_t, x << 1 != 0)                                         \
    X(HOST, INT64, BOOL, int64_t, uint8_t, x != 0)                                                 \
                                                                                                   \
    X(DEVICE, BFLOAT16, FLOAT32, uint16_t, uint32_t, f32_from_bf16(device_bf16(x)))                \
    X(DEVICE, FLOAT32, BFLOAT16, uint32_t, uint16_t, device_bf16_from_f32(x))                      \
    X(DEVICE, INT32, BFLOAT16, int32_t, uint16_t, device_bf16_from_whole((float)x))                \
    X(DEVICE, UINT32, BFLOAT16, uint32_t, uint16_t, device_bf16_from_u32(x))                       \
    X(DEVICE, UINT16, BFLOAT16, uint16_t, uint16_t, device_bf16_from_whole(x))                     \
    X(DEVICE, FLOAT32, UINT8, uint32_t, uint8_t, device_u8_from_f32(x))                            \
    X(DEVICE, FLOAT32, INT32, uint32_t, int32_t, signed_from_f64(device_value(x), INT32_MAX))      \
    X(DEVICE, FLOAT32, UINT32, uint32_t, uint32_t, unsigned_from_f64(device_value(x), UINT32_MAX)) \
    X(DEVICE, FLOAT32, UINT16, uint32_t, uint16_t,                                                 \
      unsigned_from_f64(device_value(x) + 0.5, UINT16_MAX))                                        \
    X(DEVICE, INT64, UINT16, int64_t, uint16_t, unsigned_from_f64((double)x, UINT16_MAX))
/* clang-format on */

#endif
