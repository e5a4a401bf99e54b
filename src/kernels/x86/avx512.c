/* The vector operations in AVX-512. The kernel checker also builds this file on an emulation of the
 * intrinsics, with TWI_EMULATED_AVX512, so that machines without AVX-512 check it too. */
#include "kernels/kernels.h"

#if defined(__x86_64__)
#if !defined(TWI_EMULATED_AVX512)
#include <immintrin.h>

#if defined(__clang__)
#pragma clang attribute push(__attribute__((target("avx512f,avx512bw,avx512dq,avx512vl"))),        \
                             apply_to = function)
#else
#pragma GCC target("avx512f,avx512bw,avx512dq,avx512vl")
#endif
#endif

#define VECTOR_BYTES 64
#define VECTOR_KERNELS twi_avx512_kernels
#define NARROWER_KERNELS twi_avx2_kernels
#define X86(name) _mm512_##name
typedef __m512i native;

#include "kernels/x86/common.h"

TWI_INLINE __m256i low_half(native value) {
    return _mm512_castsi512_si256(value);
}

TWI_INLINE __m256i high_half(native value) {
    return _mm512_extracti64x4_epi64(value, 1);
}

TWI_INLINE native join_halves(__m256i low, __m256i high) {
    return _mm512_inserti64x4(_mm512_castsi256_si512(low), high, 1);
}

TWI_INLINE u8v join_four_lanes(__m128i a, __m128i b, __m128i c, __m128i d) {
    return (u8v)join_halves(join_lanes(a, b), join_lanes(c, d));
}

TWI_INLINE u8v load_lanes(twi_addresses from, size_t offset) {
    return join_four_lanes(load_lane(from, 0, offset), load_lane(from, 1, offset),
                           load_lane(from, 2, offset), load_lane(from, 3, offset));
}

TWI_INLINE u8v load_half_lanes(twi_addresses from) {
    return join_four_lanes(load_half_lane(from, 0), load_half_lane(from, 1),
                           load_half_lane(from, 2), load_half_lane(from, 3));
}

/* The four bytes meet in a general register, which spares the one shuffle port. */
TWI_INLINE u8v load_repeated_bytes(twi_addresses from) {
    const uint64_t spread = UINT64_C(0x0101010101010101);
    const u64v lane_numbers = {0,          0,          spread,     spread,
                               2 * spread, 2 * spread, 3 * spread, 3 * spread};
    uint32_t bytes = 0;
    UNROLLED for (size_t lane = 0; lane < LANES; lane++) {
        bytes |= (uint32_t)*twi_address(from, lane) << 8 * lane;
    }
    return lookup((u8v)((u32v){0} + bytes), (u8v)lane_numbers);
}

TWI_INLINE u8v load_halves(const uint8_t *low, const uint8_t *high) {
    return (u8v)join_halves(_mm256_loadu_si256((const __m256i *)low),
                            _mm256_loadu_si256((const __m256i *)high));
}

TWI_INLINE u8v load_table(const uint8_t table[LANE_BYTES]) {
    return (u8v)_mm512_broadcast_i32x4(_mm_loadu_si128((const __m128i *)table));
}

TWI_INLINE u16v load_widened(const uint8_t *in) {
    return (u16v)_mm512_cvtepu8_epi16(_mm256_loadu_si256((const __m256i *)in));
}

TWI_INLINE void store_lanes(uint8_t *out, size_t pitch, u8v value) {
    _mm_storeu_si128((__m128i *)out, _mm512_castsi512_si128((native)value));
    _mm_storeu_si128((__m128i *)(out + pitch), _mm512_extracti32x4_epi32((native)value, 1));
    _mm_storeu_si128((__m128i *)(out + 2 * pitch), _mm512_extracti32x4_epi32((native)value, 2));
    _mm_storeu_si128((__m128i *)(out + 3 * pitch), _mm512_extracti32x4_epi32((native)value, 3));
}

TWI_INLINE void store_alternating_lanes(uint8_t *out, u8v_pair lanes) {
    const u64v first = {0, 1, 8, 9, 2, 3, 10, 11};
    store(out,
          (u8v)_mm512_permutex2var_epi64((native)lanes.low, (native)first, (native)lanes.high));
    store(out + VECTOR_BYTES, (u8v)_mm512_permutex2var_epi64((native)lanes.low, (native)(first + 4),
                                                             (native)lanes.high));
}

TWI_INLINE void store_streaming(uint8_t *out, u8v value) {
    _mm512_stream_si512((void *)out, (native)value);
}

TWI_INLINE void zip_half_lines(u8v a[LINE_VECTORS], u8v b[LINE_VECTORS]) {
    const native first_halves = _mm512_shuffle_i64x2((native)*a, (native)*b, 0x44);
    *b = (u8v)_mm512_shuffle_i64x2((native)*a, (native)*b, 0xEE);
    *a = (u8v)first_halves;
}

TWI_INLINE void transpose_lanes(u8v vectors[LANES]) {
    u8v halves[] = {vectors[0], vectors[2], vectors[1], vectors[3]};
    zip_half_lines(&halves[0], &halves[2]);
    zip_half_lines(&halves[1], &halves[3]);
    UNROLLED for (size_t i = 0; i < LANES; i += 2) {
        vectors[i] = (u8v)_mm512_shuffle_i64x2((native)halves[i], (native)halves[i + 1], 0x88);
        vectors[i + 1] = (u8v)_mm512_shuffle_i64x2((native)halves[i], (native)halves[i + 1], 0xDD);
    }
}

TWI_INLINE u8v transpose_parts(u8v value) {
    const u32v order = {0, 4, 8, 12, 1, 5, 9, 13, 2, 6, 10, 14, 3, 7, 11, 15};
    return (u8v)_mm512_permutexvar_epi32((native)order, (native)value);
}

TWI_INLINE u8v unzip_halves(u8v value) {
    const u64v order = {0, 2, 4, 6, 1, 3, 5, 7};
    return (u8v)_mm512_permutexvar_epi64((native)order, (native)value);
}

TWI_INLINE u8v zip_halves(u8v value) {
    const u64v order = {0, 4, 1, 5, 2, 6, 3, 7};
    return (u8v)_mm512_permutexvar_epi64((native)order, (native)value);
}

TWI_INLINE u8v zip_lanes(u8v value) {
    static const uint8_t order[] = {0, 4, 8, 12, 1, 5, 9, 13, 2, 6, 10, 14, 3, 7, 11, 15};
    return lookup(transpose_parts(value), load_table(order));
}

TWI_INLINE bool any_nan(u32v_pair values) {
    return _mm512_cmp_ps_mask((__m512)values.low, (__m512)values.high, _CMP_UNORD_Q);
}

TWI_INLINE u32v_pair widen(u16v values) {
    return (u32v_pair){(u32v)_mm512_cvtepu16_epi32(low_half((native)values)),
                       (u32v)_mm512_cvtepu16_epi32(high_half((native)values))};
}

TWI_INLINE u32v_pair float32_from_float16(u16v values) {
    return (u32v_pair){(u32v)_mm512_cvtph_ps(low_half((native)values)),
                       (u32v)_mm512_cvtph_ps(high_half((native)values))};
}

/* The masked form with every bit set, because GCC's plain one warns in unoptimised builds. */
TWI_INLINE __m256i halve_floats(u32v values) {
    return _mm512_maskz_cvtps_ph(0xFFFF, (__m512)values, _MM_FROUND_TO_NEAREST_INT);
}

TWI_INLINE u16v float16_from_float32(u32v_pair values) {
    return (u16v)join_halves(halve_floats(values.low), halve_floats(values.high));
}

#include "kernels/vector/table.h"

#if defined(__clang__) && !defined(TWI_EMULATED_AVX512)
#pragma clang attribute pop
#endif
#endif
