/* Decoding block floats in byte lanes. A lane holds the 16 codes of one group. */
#ifndef TWI_KERNELS_VECTOR_DEQUANTISE_H
#define TWI_KERNELS_VECTOR_DEQUANTISE_H

#include "kernels/vector/types.h"

/* A bfloat4_b code in the top of a byte is a bfloat8_b code of the same value. */
TWI_INLINE u8v load_codes(twi_addresses codes, uint32_t bits) {
    if (bits == TWI_BFP8_BITS) {
        return load_lanes(codes, 0);
    }
    const u8v pairs = load_half_lanes(codes);
    return zip((u8v)((u16v)pairs << 4), pairs, 1).low & 0xF0;
}

/* Products that fit in a byte. */
TWI_INLINE u8v multiply_bytes(u8v a, u8v b) {
    return (u8v)(((u16v)a * (u16v)b & 0xFF) | ((u16v)a & 0xFF00) * ((u16v)b >> 8));
}

TWI_INLINE u8v_pair bfloat16_from_codes(u8v codes, u8v shared, uint32_t bits,
                                        tw_rounding rounding) {
    /* Leading zeros of 7 bits, by the code's high nibble and by its low one. */
    static const uint8_t by_high[] = {7, 2, 1, 1, 0, 0, 0, 0, 7, 2, 1, 1, 0, 0, 0, 0};
    static const uint8_t by_low[] = {7, 6, 5, 5, 4, 4, 4, 4, 3, 3, 3, 3, 3, 3, 3, 3};
    static const uint8_t normalisers[16] = {2, 4, 8, 16, 32, 64, 128};
    static const uint8_t fractions[] = {0, 0, 0, 0x40, 0, 0x20, 0x40, 0x60,
                                        0, 0, 0, 0x40, 0, 0x20, 0x40, 0x60};
    const u8v high_nibbles = (u8v)((u16v)codes >> 4) & 0x0F;
    u8v zeros = lookup(load_table(by_high), high_nibbles);
    u8v fraction = lookup(load_table(fractions), high_nibbles);
    if (bits == TWI_BFP8_BITS) {
        zeros = min_bytes(zeros, lookup(load_table(by_low), codes & 0x0F));
        fraction = multiply_bytes(codes, lookup(load_table(normalisers), zeros)) & 0x7F;
    }
    const u8v are_zero = (u8v)(zeros == 7);
    u8v exponent = subtract_saturating(shared, zeros | are_zero);
    u8v kept = (u8v)(max_bytes(shared, zeros) == shared) | are_zero;
    if (rounding == TW_ROUNDING_DEVICE) {
        exponent = ((shared - zeros) & ~are_zero) | (u8v)(codes == 0x80);
        kept = (u8v)(exponent != 0);
        fraction &= (u8v)(exponent != 0xFF);
    }
    const u8v low = (fraction & kept) | ((u8v)((u16v)exponent << 7) & 0x80);
    const u8v high = (codes & kept & 0x80) | ((u8v)((u16v)exponent >> 1) & 0x7F);
    return zip(low, high, 1);
}

TWI_INLINE bool dequantise(twi_addresses exponents, twi_addresses codes, size_t count, uint8_t *out,
                           twi_prefetch *ahead, uint32_t bits, tw_rounding rounding) {
    const size_t group_bytes = TWI_GROUP * sizeof(uint16_t);
    u8v largest = {0};
    size_t done = 0;
    for (; count - done >= LANES; done += LANES) {
        const u8v shared = load_repeated_bytes(twi_addresses_from(exponents, done));
        const u8v own = load_codes(twi_addresses_from(codes, done), bits);
        store_alternating_lanes(out + done * group_bytes,
                                bfloat16_from_codes(own, shared, bits, rounding));
        largest = max_bytes(largest, shared);
        if (done % 8 == 0) {
            twi_prefetch_tick(ahead);
        }
    }
    bool any_top_exponent = false;
    if (done < count) {
        const int format = bits == TWI_BFP8_BITS ? TWI_BFP8 : TWI_BFP4;
        any_top_exponent = NARROWER_KERNELS.dequantise[rounding][format](
            twi_addresses_from(exponents, done), twi_addresses_from(codes, done), count - done,
            out + done * group_bytes, ahead);
    }
    UNROLLED for (size_t lane = 0; lane < LANES; lane++) {
        any_top_exponent |= largest[lane * LANE_BYTES] == 0xFF;
    }
    return any_top_exponent;
}

#endif
