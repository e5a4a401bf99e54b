/* The library's AVX-512 kernels, built on SIMDe's portable versions of the intrinsics. Those that
 * SIMDe 0.7 lacks are made here. */
#include <immintrin.h>

#define SIMDE_ENABLE_NATIVE_ALIASES
#include <simde/x86/avx512.h>

#include <string.h>

typedef union vector_halves {
    __m512i whole;
    __m256i half[2];
} vector_halves;

#define ON_EACH_LANE(intrinsic, value)                                                             \
    ((vector_halves){.half = {(__m256i)intrinsic(_mm256_castsi256_si128(value)),                   \
                              (__m256i)intrinsic(_mm256_extracti128_si256(value, 1))}}             \
         .whole)
#define HALVED(value, index, mode)                                                                 \
    _mm256_cvtps_ph((__m256)(vector_halves){(__m512i)(value)}.half[index], mode)

#undef _mm512_cvtph_ps
#undef _mm512_cvtepu8_epi16
#undef _mm512_cvtepu16_epi32
#undef _mm512_maskz_cvtps_ph
#undef _mm512_stream_si512
#undef _mm512_cvtps_epi32
#undef _mm512_shuffle_i64x2
#define _mm512_cvtph_ps(value) ON_EACH_LANE(_mm256_cvtph_ps, value)
#define _mm512_cvtepu8_epi16(value) ON_EACH_LANE(_mm256_cvtepu8_epi16, value)
#define _mm512_cvtepu16_epi32(value) ON_EACH_LANE(_mm256_cvtepu16_epi32, value)
#define _mm512_maskz_cvtps_ph(mask, value, mode)                                                   \
    _mm256_set_m128i(HALVED(value, 1, mode), HALVED(value, 0, mode))
#define _mm512_stream_si512(address, value)                                                        \
    memcpy(address, &(vector_halves){value}, sizeof(vector_halves))

#define _mm512_cvtps_epi32(value) round_halves((__m512i)(value))
#define _mm512_shuffle_i64x2(a, b, choices) choose_lanes(a, b, choices)

static inline __m512i round_halves(__m512i value) {
    vector_halves halves = {value};
    for (int i = 0; i < 2; i++) {
        halves.half[i] = _mm256_cvtps_epi32((__m256)halves.half[i]);
    }
    return halves.whole;
}

/* Two lanes of `a` and then two of `b`, each chosen by two bits. */
static inline __m512i choose_lanes(__m512i a, __m512i b, int choices) {
    __m512i result;
    for (int i = 0; i < 4; i++) {
        memcpy((char *)&result + 16 * i, (char *)(i < 2 ? &a : &b) + 16 * (choices >> 2 * i & 3),
               16);
    }
    return result;
}

#include "kernels/x86/avx512.c"
