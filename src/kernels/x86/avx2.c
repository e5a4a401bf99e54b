/* The vector operations in AVX2. */
#include "kernels/kernels.h"

#if defined(__x86_64__)
#include <immintrin.h>

#if defined(__clang__)
#pragma clang attribute push(__attribute__((target("avx2,f16c"))), apply_to = function)
#else
#pragma GCC target("avx2,f16c")
#endif

#define VECTOR_BYTES 32
#define VECTOR_KERNELS twi_avx2_kernels
#define NARROWER_KERNELS twi_scalar_kernels
#define X86(name) _mm256_##name
typedef __m256i native;

#include "kernels/x86/common.h"

TWI_INLINE __m128i low_lane(native value) {
    return _mm256_castsi256_si128(value);
}

TWI_INLINE __m128i high_lane(native value) {
    return _mm256_extracti128_si256(value, 1);
}

TWI_INLINE u8v load_lanes(twi_addresses from, size_t offset) {
    return (u8v)join_lanes(load_lane(from, 0, offset), load_lane(from, 1, offset));
}

TWI_INLINE u8v load_half_lanes(twi_addresses from) {
    return (u8v)join_lanes(load_half_lane(from, 0), load_half_lane(from, 1));
}

TWI_INLINE u8v load_repeated_bytes(twi_addresses from) {
    return (u8v)join_lanes(load_repeated_byte(from, 0), load_repeated_byte(from, 1));
}

TWI_INLINE u8v load_halves(const uint8_t *low, const uint8_t *high) {
    return (u8v)join_lanes(_mm_loadu_si128((const __m128i *)low),
                           _mm_loadu_si128((const __m128i *)high));
}

TWI_INLINE u8v load_table(const uint8_t table[LANE_BYTES]) {
    return (u8v)_mm256_broadcastsi128_si256(_mm_loadu_si128((const __m128i *)table));
}

TWI_INLINE u16v load_widened(const uint8_t *in) {
    return (u16v)_mm256_cvtepu8_epi16(_mm_loadu_si128((const __m128i *)in));
}

TWI_INLINE void store_lanes(uint8_t *out, size_t pitch, u8v value) {
    _mm_storeu_si128((__m128i *)out, low_lane((native)value));
    _mm_storeu_si128((__m128i *)(out + pitch), high_lane((native)value));
}

TWI_INLINE void store_alternating_lanes(uint8_t *out, u8v_pair lanes) {
    u8v vectors[] = {lanes.low, lanes.high};
    transpose_lanes(vectors);
    store(out, vectors[0]);
    store(out + VECTOR_BYTES, vectors[1]);
}

TWI_INLINE void store_streaming(uint8_t *out, u8v value) {
    _mm256_stream_si256((native *)out, (native)value);
}

TWI_INLINE void transpose_lanes(u8v vectors[LANES]) {
    const native a = (native)vectors[0];
    const native b = (native)vectors[1];
    vectors[0] = (u8v)_mm256_permute2x128_si256(a, b, 0x20);
    vectors[1] = (u8v)_mm256_permute2x128_si256(a, b, 0x31);
}

TWI_INLINE u8v transpose_parts(u8v value) {
    return (u8v)_mm256_permute4x64_epi64((native)value, 0xD8);
}

TWI_INLINE u8v unzip_halves(u8v value) {
    return transpose_parts(value);
}

TWI_INLINE u8v zip_halves(u8v value) {
    return transpose_parts(value);
}

TWI_INLINE u8v zip_lanes(u8v value) {
    return zip(value, (u8v)_mm256_permute2x128_si256((native)value, (native)value, 0x01), 1).low;
}

TWI_INLINE void zip_half_lines(u8v a[LINE_VECTORS], u8v b[LINE_VECTORS]) {
    const u8v second_half = a[1];
    a[1] = b[0];
    b[0] = second_half;
}

TWI_INLINE bool any_nan(u32v_pair values) {
    return _mm256_movemask_ps(_mm256_cmp_ps((__m256)values.low, (__m256)values.high, _CMP_UNORD_Q));
}

TWI_INLINE u32v_pair widen(u16v values) {
    return (u32v_pair){(u32v)_mm256_cvtepu16_epi32(low_lane((native)values)),
                       (u32v)_mm256_cvtepu16_epi32(high_lane((native)values))};
}

TWI_INLINE u32v_pair float32_from_float16(u16v values) {
    return (u32v_pair){(u32v)_mm256_cvtph_ps(low_lane((native)values)),
                       (u32v)_mm256_cvtph_ps(high_lane((native)values))};
}

TWI_INLINE u16v float16_from_float32(u32v_pair values) {
    return (u16v)join_lanes(_mm256_cvtps_ph((__m256)values.low, _MM_FROUND_TO_NEAREST_INT),
                            _mm256_cvtps_ph((__m256)values.high, _MM_FROUND_TO_NEAREST_INT));
}

#include "kernels/vector/table.h"

#if defined(__clang__)
#pragma clang attribute pop
#endif
#endif
