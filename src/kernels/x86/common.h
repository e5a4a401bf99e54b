/* The operations that AVX2 and AVX-512 spell alike. `native` is the integer vector type, and
 * X86(name) the intrinsic of that width. */
#ifndef TWI_KERNELS_X86_COMMON_H
#define TWI_KERNELS_X86_COMMON_H

#include "kernels/vector/types.h"

#define BINARY(name, a, b) ((u8v)X86(name)((native)(a), (native)(b)))

TWI_INLINE __m128i load_lane(twi_addresses from, size_t index, size_t offset) {
    return _mm_loadu_si128((const __m128i *)(twi_address(from, index) + offset));
}

TWI_INLINE __m128i load_half_lane(twi_addresses from, size_t index) {
    return _mm_loadl_epi64((const __m128i *)twi_address(from, index));
}

TWI_INLINE __m128i load_repeated_byte(twi_addresses from, size_t index) {
    return _mm_set1_epi8((char)*twi_address(from, index));
}

TWI_INLINE __m256i join_lanes(__m128i low, __m128i high) {
    return _mm256_inserti128_si256(_mm256_castsi128_si256(low), high, 1);
}

TWI_INLINE void stream_lane(const uint8_t *in, uint8_t *out) {
    _mm_stream_si128((__m128i *)out, _mm_loadu_si128((const __m128i *)in));
}

static void finish_streaming(void) {
    _mm_sfence();
}

TWI_INLINE u8v_pair zip(u8v a, u8v b, size_t bytes) {
    switch (bytes) {
    case 1: return (u8v_pair){BINARY(unpacklo_epi8, a, b), BINARY(unpackhi_epi8, a, b)};
    case 2: return (u8v_pair){BINARY(unpacklo_epi16, a, b), BINARY(unpackhi_epi16, a, b)};
    case 4: return (u8v_pair){BINARY(unpacklo_epi32, a, b), BINARY(unpackhi_epi32, a, b)};
    default: return (u8v_pair){BINARY(unpacklo_epi64, a, b), BINARY(unpackhi_epi64, a, b)};
    }
}

TWI_INLINE u8v lookup(u8v table, u8v indexes) {
    return BINARY(shuffle_epi8, table, indexes);
}

TWI_INLINE u8v pack_nibbles(u8v a, u8v b) {
    const native weights = X86(set1_epi16)(16 << 8 | 1);
    return BINARY(packus_epi16, BINARY(maddubs_epi16, a, weights),
                  BINARY(maddubs_epi16, b, weights));
}

TWI_INLINE u8v pack_saturating(u8v a, u8v b, size_t bytes) {
    return bytes == 4 ? BINARY(packs_epi32, a, b) : BINARY(packs_epi16, a, b);
}

TWI_INLINE i32v round_to_integers(f32v values) {
    return (i32v)X86(cvtps_epi32)(values);
}

TWI_INLINE u16v narrow(u32v_pair values) {
    return (u16v)unzip_halves(BINARY(packus_epi32, values.low, values.high));
}

TWI_INLINE u8v max_words(u8v a, u8v b) {
    return BINARY(max_epu16, a, b);
}

TWI_INLINE u8v absolute_bytes(u8v values) {
    return (u8v)X86(abs_epi8)((native)values);
}

TWI_INLINE u8v max_bytes(u8v a, u8v b) {
    return BINARY(max_epu8, a, b);
}

TWI_INLINE u8v min_bytes(u8v a, u8v b) {
    return BINARY(min_epu8, a, b);
}

TWI_INLINE u8v subtract_saturating(u8v a, u8v b) {
    return BINARY(subs_epu8, a, b);
}

/* There is no byte multiply, so even and odd bytes each get 16 bits. */
TWI_INLINE u8v scale_bytes(u8v values, u8v negated_factors) {
    const u8v even = BINARY(maddubs_epi16, values, (u16v)negated_factors & 0x00FF);
    const u8v odd = BINARY(maddubs_epi16, values, (u16v)negated_factors & 0xFF00);
    return BINARY(mulhrs_epi16, even, X86(set1_epi16)(-128)) | (u8v)((128 - (u16v)odd) & 0xFF00);
}

#endif
