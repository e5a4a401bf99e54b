/* Block floats in byte lanes. A lane holds one group, and each value is taken apart into bytes: so
 * one vector operation serves 16 values in each lane, whatever the width of the source. */
#ifndef TWI_KERNELS_VECTOR_BLOCK_FLOAT_H
#define TWI_KERNELS_VECTOR_BLOCK_FLOAT_H

#include "kernels/vector/types.h"

/* The bytes of float32 values, from the top. A bfloat16 has only the first two. */
typedef struct planes {
    u8v high, low, third, fourth;
} planes;

TWI_INLINE planes planes_of_bfloat16(u8v first, u8v second) {
    static const uint8_t order[] = {0, 2, 4, 6, 8, 10, 12, 14, 1, 3, 5, 7, 9, 11, 13, 15};
    const u8v_pair bytes =
        zip(lookup(first, load_table(order)), lookup(second, load_table(order)), 8);
    return (planes){.high = bytes.high, .low = bytes.low};
}

TWI_INLINE planes planes_of_float32(u8v_pair first, u8v_pair second) {
    static const uint8_t order[] = {0, 4, 8, 12, 1, 5, 9, 13, 2, 6, 10, 14, 3, 7, 11, 15};
    const u8v by_plane = load_table(order);
    const u8v_pair a = zip(lookup(first.low, by_plane), lookup(first.high, by_plane), 4);
    const u8v_pair b = zip(lookup(second.low, by_plane), lookup(second.high, by_plane), 4);
    const u8v_pair bottom = zip(a.low, b.low, 8);
    const u8v_pair top = zip(a.high, b.high, 8);
    return (planes){top.high, top.low, bottom.high, bottom.low};
}

TWI_INLINE planes load_planes(twi_addresses groups, tw_dtype from) {
    if (from == TW_BFLOAT16) {
        return planes_of_bfloat16(load_lanes(groups, 0), load_lanes(groups, 16));
    }
    if (from == TW_FLOAT16) {
        return planes_of_float32(load_float16_lanes(groups, 0), load_float16_lanes(groups, 16));
    }
    return planes_of_float32((u8v_pair){load_lanes(groups, 0), load_lanes(groups, 16)},
                             (u8v_pair){load_lanes(groups, 32), load_lanes(groups, 48)});
}

/* What the card does before bfloat4_b: round the last bit of a bfloat16 away from zero. */
TWI_INLINE planes round_off_last_bit(planes values) {
    const u8v carries = (u8v)(values.low == 0xFF);
    const u8v overflows = carries & (u8v)((values.high | 0x80) == 0xFF);
    values.high -= carries & ~overflows;
    values.low = ((values.low + 1) | overflows) & 0xFE;
    return values;
}

TWI_INLINE u8v exponents_of(planes values) {
    return values.high + values.high - (u8v)((i8v)values.low < 0);
}

/* The largest byte of each lane of a, in the lane's byte 0, and of b, in its byte 8. */
TWI_INLINE u8v largest_in_lanes(u8v a, u8v b) {
    const u8v_pair halves = zip(a, b, 8);
    u8v largest = max_bytes(halves.low, halves.high);
    largest = max_bytes(largest, (u8v)((u64v)largest >> 32));
    largest = max_bytes(largest, (u8v)((u64v)largest >> 16));
    return max_bytes(largest, (u8v)((u64v)largest >> 8));
}

/* Rounds the top 8 bits of each significand. A value `distance` exponents below the shared one
 * loses distance + 1 of them in bfloat8_b, and 4 more in bfloat4_b. */
TWI_INLINE u8v magnitudes_of(planes values, u8v distance, tw_dtype from, uint32_t bits,
                             tw_rounding rounding) {
    /* These two are read from entry 4 for bfloat4_b. */
    static const uint8_t negated_factors[20] = {0x80, 0xC0, 0xE0, 0xF0, 0xF8, 0xFC, 0xFE, 0xFF};
    static const uint8_t last_kept_bit[20] = {0x02, 0x04, 0x08, 0x10, 0x20, 0x40, 0x80};
    static const uint8_t aligned_bits[16] = {0xFF, 0xFE, 0xFC, 0xF8, 0xF0, 0xE0, 0xC0, 0x80};
    const u8v zero = {0};
    const u8v significands = values.low | 0x80;
    if (rounding == TW_ROUNDING_DEVICE) {
        const u8v rounded =
            scale_bytes(significands, lookup(load_table(negated_factors), distance));
        return (u8v)((u16v)min_bytes(rounded, zero + 0x7F) >> (7 - bits)) &
               (uint8_t)(0x7F >> (7 - bits));
    }
    /* Scaling rounds a tie up. Taking 1 off first rounds it down, and changes nothing else. */
    u8v rounds_up = significands & lookup(load_table(last_kept_bit + 7 - bits), distance);
    if (from != TW_BFLOAT16) {
        rounds_up |= values.third | (values.fourth & lookup(load_table(aligned_bits), distance));
    }
    const u8v rounded = scale_bytes(significands + (u8v)(rounds_up == 0),
                                    lookup(load_table(negated_factors + 7 - bits), distance));
    return min_bytes(rounded, zero + (uint8_t)((1U << bits) - 1));
}

TWI_INLINE void store_codes(planes values, u8v exponents, u8v shared, uint8_t *codes, tw_dtype from,
                            uint32_t bits, tw_rounding rounding) {
    /* From a distance of 8 nothing is left, and subnormals are sent there. */
    const u8v distance = min_bytes((shared - exponents) | (u8v)(exponents == 0), (u8v){0} + 8);
    const u8v magnitudes = magnitudes_of(values, distance, from, bits, rounding);
    const u8v signs = (magnitudes + 0x7F) & values.high & 0x80; /* Never a negative zero. */
    if (bits == TWI_BFP8_BITS) {
        store(codes, magnitudes | signs);
    } else {
        const u16v nibbles = (u16v)magnitudes | (u16v)signs >> 4;
        store_narrowed(codes, (nibbles | nibbles >> 4) & 0xFF);
    }
}

/* Two vectors of groups: those from `first`, and those from `second`. */
TWI_INLINE void quantise_two(twi_addresses groups, size_t first, size_t second, uint8_t *exponents,
                             uint8_t *codes, tw_dtype from, uint32_t bits, tw_rounding rounding) {
    planes a = load_planes(twi_addresses_from(groups, first), from);
    planes b = load_planes(twi_addresses_from(groups, second), from);
    if (rounding == TW_ROUNDING_DEVICE && bits == TWI_BFP4_BITS) {
        a = round_off_last_bit(a);
        b = round_off_last_bit(b);
    }
    const u8v a_exponents = exponents_of(a);
    const u8v b_exponents = exponents_of(b);
    const u8v shared = largest_in_lanes(a_exponents, b_exponents);
    const size_t code_bytes = 2 * (bits + 1);
    store_codes(a, a_exponents, lookup(shared, (u8v){0}), codes + first * code_bytes, from, bits,
                rounding);
    store_codes(b, b_exponents, lookup(shared, (u8v){0} + 8), codes + second * code_bytes, from,
                bits, rounding);
    UNROLLED for (size_t lane = 0; lane < LANES; lane++) {
        exponents[first + lane] = shared[lane * LANE_BYTES];
        exponents[second + lane] = shared[lane * LANE_BYTES + 8];
    }
}

TWI_INLINE void quantise(twi_addresses groups, size_t count, uint8_t *exponents, uint8_t *codes,
                         twi_prefetch *ahead, tw_dtype from, uint32_t bits, tw_rounding rounding) {
    size_t done = 0;
    while (count - done >= 2 * LANES) {
        /* Groups 16 apart are the halves of a tile's row, and often of one cache line. */
        const size_t apart = count - done >= 2 * TWI_GROUP ? TWI_GROUP : LANES;
        for (size_t i = done; i < done + apart; i += LANES) {
            quantise_two(groups, i, i + apart, exponents, codes, from, bits, rounding);
            if (i % 4 == 0) {
                twi_prefetch_tick(ahead);
            }
        }
        done += 2 * apart;
    }
    if (done < count) {
        const int format = bits == TWI_BFP8_BITS ? TWI_BFP8 : TWI_BFP4;
        NARROWER_KERNELS.quantise[rounding][format][from](twi_addresses_from(groups, done),
                                                          count - done, exponents + done,
                                                          codes + done * 2 * (bits + 1), ahead);
    }
}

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
    const u8v is_zero = (u8v)(zeros == 7);
    u8v exponent = subtract_saturating(shared, zeros | is_zero);
    if (rounding == TW_ROUNDING_DEVICE) {
        exponent |= (u8v)(codes == 0x80);
    }
    const u8v kept = (u8v)(max_bytes(shared, zeros) == shared) | is_zero;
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

TWI_EACH_BLOCK_FORMAT(TWI_DEFINE_BLOCK_KERNELS)

#endif
