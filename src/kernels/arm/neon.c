/* The vector operations in NEON, where a vector is one lane. */
#include "kernels/kernels.h"

#if defined(__aarch64__)
#include <arm_neon.h>

#define VECTOR_BYTES 16
#define VECTOR_KERNELS twi_neon_kernels
#define NARROWER_KERNELS twi_scalar_kernels

#include "kernels/vector/types.h"

#define ZIP(suffix, type, a, b)                                                                    \
    ((u8v_pair){(u8v)vzip1q_##suffix((type)(a), (type)(b)),                                        \
                (u8v)vzip2q_##suffix((type)(a), (type)(b))})

TWI_INLINE u8v load_lanes(twi_addresses from, size_t offset) {
    return load(twi_address(from, 0) + offset);
}

TWI_INLINE u8v load_half_lanes(twi_addresses from) {
    return (u8v)vcombine_u8(vld1_u8(twi_address(from, 0)), vdup_n_u8(0));
}

TWI_INLINE u8v load_repeated_bytes(twi_addresses from) {
    return (u8v)vld1q_dup_u8(twi_address(from, 0));
}

TWI_INLINE u8v load_halves(const uint8_t *low, const uint8_t *high) {
    return (u8v)vcombine_u8(vld1_u8(low), vld1_u8(high));
}

TWI_INLINE u8v load_table(const uint8_t table[LANE_BYTES]) {
    return load(table);
}

TWI_INLINE u16v load_widened(const uint8_t *in) {
    return (u16v)vmovl_u8(vld1_u8(in));
}

TWI_INLINE void store_lanes(uint8_t *out, size_t pitch, u8v value) {
    (void)pitch;
    store(out, value);
}

TWI_INLINE void store_alternating_lanes(uint8_t *out, u8v_pair lanes) {
    store(out, lanes.low);
    store(out + VECTOR_BYTES, lanes.high);
}

/* Arm cores see runs of whole lines being written, and stream them unasked. */
TWI_INLINE void store_streaming(uint8_t *out, u8v value) {
    store(out, value);
}

TWI_INLINE void stream_lane(const uint8_t *in, uint8_t *out) {
    store(out, load(in));
}

static void finish_streaming(void) {}

TWI_INLINE u8v_pair zip(u8v a, u8v b, size_t bytes) {
    switch (bytes) {
    case 1: return ZIP(u8, uint8x16_t, a, b);
    case 2: return ZIP(u16, uint16x8_t, a, b);
    case 4: return ZIP(u32, uint32x4_t, a, b);
    default: return ZIP(u64, uint64x2_t, a, b);
    }
}

TWI_INLINE u8v lookup(u8v table, u8v indexes) {
    return (u8v)vqtbl1q_u8((uint8x16_t)table, (uint8x16_t)indexes);
}

TWI_INLINE u8v pack_nibbles(u8v a, u8v b) {
    return (u8v)vsliq_n_u8(vuzp1q_u8((uint8x16_t)a, (uint8x16_t)b),
                           vuzp2q_u8((uint8x16_t)a, (uint8x16_t)b), 4);
}

TWI_INLINE u8v pack_saturating(u8v a, u8v b, size_t bytes) {
    return bytes == 4 ? (u8v)vqmovn_high_s32(vqmovn_s32((int32x4_t)a), (int32x4_t)b)
                      : (u8v)vqmovn_high_s16(vqmovn_s16((int16x8_t)a), (int16x8_t)b);
}

TWI_INLINE u8v max_words(u8v a, u8v b) {
    return (u8v)vmaxq_u16((uint16x8_t)a, (uint16x8_t)b);
}

TWI_INLINE u8v absolute_bytes(u8v values) {
    return (u8v)vabsq_s8((int8x16_t)values);
}

TWI_INLINE u8v max_bytes(u8v a, u8v b) {
    return (u8v)vmaxq_u8((uint8x16_t)a, (uint8x16_t)b);
}

TWI_INLINE u8v min_bytes(u8v a, u8v b) {
    return (u8v)vminq_u8((uint8x16_t)a, (uint8x16_t)b);
}

TWI_INLINE u8v subtract_saturating(u8v a, u8v b) {
    return (u8v)vqsubq_u8((uint8x16_t)a, (uint8x16_t)b);
}

TWI_INLINE u8v scale_bytes(u8v values, u8v negated_factors) {
    const uint8x16_t a = (uint8x16_t)values;
    const uint8x16_t b = (uint8x16_t)-negated_factors;
    const uint8x8_t low = vrshrn_n_u16(vmull_u8(vget_low_u8(a), vget_low_u8(b)), 8);
    return (u8v)vrshrn_high_n_u16(low, vmull_high_u8(a, b), 8);
}

/* With one lane, these five have nothing to move. */
TWI_INLINE void transpose_lanes(u8v vectors[LANES]) {
    (void)vectors;
}

TWI_INLINE u8v transpose_parts(u8v value) {
    return value;
}

TWI_INLINE u8v unzip_halves(u8v value) {
    return value;
}

TWI_INLINE u8v zip_halves(u8v value) {
    return value;
}

TWI_INLINE u8v zip_lanes(u8v value) {
    return value;
}

TWI_INLINE void zip_half_lines(u8v a[LINE_VECTORS], u8v b[LINE_VECTORS]) {
    UNROLLED for (size_t i = 0; i < 2; i++) {
        const u8v second_half = a[2 + i];
        a[2 + i] = b[i];
        b[i] = second_half;
    }
}

TWI_INLINE i32v round_to_integers(f32v values) {
    return (i32v)vcvtnq_s32_f32((float32x4_t)values);
}

/* The maximum of anything and a NaN is a NaN. */
TWI_INLINE bool any_nan(u32v_pair values) {
    return __builtin_isnan(
        vmaxvq_f32(vmaxq_f32((float32x4_t)values.low, (float32x4_t)values.high)));
}

TWI_INLINE u32v_pair widen(u16v values) {
    return (u32v_pair){(u32v)vmovl_u16(vget_low_u16((uint16x8_t)values)),
                       (u32v)vmovl_high_u16((uint16x8_t)values)};
}

TWI_INLINE u16v narrow(u32v_pair values) {
    return (u16v)vuzp1q_u16((uint16x8_t)values.low, (uint16x8_t)values.high);
}

TWI_INLINE u32v_pair float32_from_float16(u16v values) {
    return (u32v_pair){(u32v)vcvt_f32_f16(vget_low_f16((float16x8_t)values)),
                       (u32v)vcvt_high_f32_f16((float16x8_t)values)};
}

TWI_INLINE u16v float16_from_float32(u32v_pair values) {
    return (u16v)vcvt_high_f16_f32(vcvt_f16_f32((float32x4_t)values.low), (float32x4_t)values.high);
}

#include "kernels/vector/table.h"
#endif
