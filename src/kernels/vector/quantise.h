/* Encoding block floats in byte lanes. A lane holds one group, and each value is taken apart into
 * bytes: so one vector operation serves 16 values in each lane, whatever the width of the source.
 */
#ifndef TWI_KERNELS_VECTOR_QUANTISE_H
#define TWI_KERNELS_VECTOR_QUANTISE_H

#include "kernels/vector/types.h"

/* Lane l of vector v in a batch is group 16 * l + v: the lanes are the faces of a tile. */
enum { BATCH_VECTORS = LANE_BYTES, BATCH_GROUPS = BATCH_VECTORS * LANES };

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
        return planes_of_float32(widen_float16_lanes(load_lanes(groups, 0)),
                                 widen_float16_lanes(load_lanes(groups, 16)));
    }
    return planes_of_float32((u8v_pair){load_lanes(groups, 0), load_lanes(groups, 16)},
                             (u8v_pair){load_lanes(groups, 32), load_lanes(groups, 48)});
}

TWI_INLINE u8v exponents_of(planes values) {
    return values.high + values.high - (u8v)((i8v)values.low < 0);
}

/* What the card does to each value first; see device_bf16 and device_input. The sign of a zero
 * makes no difference to its code. */
TWI_INLINE planes device_inputs(planes values, tw_dtype from, bool via_7_bits) {
    const u8v exponents = exponents_of(values);
    if (from == TW_BFLOAT16 || via_7_bits) {
        values.low &= ~((u8v)(exponents == 0xFF) & 0x7F);
    }
    if (via_7_bits) {
        if (from == TW_BFLOAT16) {
            values.low &= (u8v)(exponents != 0);
        }
        values.high -= (u8v)(values.low == 0xFF);
        values.low = (values.low + 1) & 0xFE;
    }
    return values;
}

/* Halves the number of vectors, and of candidates for each group's largest byte. */
TWI_INLINE void fold_largest(const u8v *in, size_t count, u8v *out) {
    UNROLLED for (size_t i = 0; i < count / 2; i++) {
        const u8v_pair zipped = zip(in[2 * i], in[2 * i + 1], BATCH_VECTORS / count);
        out[i] = max_bytes(zipped.low, zipped.high);
    }
}

/* Byte i of each lane is the largest in that lane of vector i. */
TWI_INLINE u8v largest_in_lanes(const u8v vectors[BATCH_VECTORS]) {
    u8v folded[BATCH_VECTORS / 2];
    fold_largest(vectors, 16, folded);
    fold_largest(folded, 8, folded);
    fold_largest(folded, 4, folded);
    fold_largest(folded, 2, folded);
    return folded[0];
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
    if (from == TW_FLOAT16) {
        rounds_up |= values.third;
    } else if (from == TW_FLOAT32) {
        rounds_up |= values.third | (values.fourth & lookup(load_table(aligned_bits), distance));
    }
    const u8v rounded = scale_bytes(significands + (u8v)(rounds_up == 0),
                                    lookup(load_table(negated_factors + 7 - bits), distance));
    return min_bytes(rounded, zero + (uint8_t)((1U << bits) - 1));
}

TWI_INLINE u8v codes_of(planes values, u8v exponents, u8v shared, tw_dtype from, uint32_t bits,
                        tw_rounding rounding) {
    /* From a distance of 8 nothing is left, and subnormals are sent there. */
    const u8v distance = min_bytes((shared - exponents) | (u8v)(exponents == 0), (u8v){0} + 8);
    const u8v magnitudes = magnitudes_of(values, distance, from, bits, rounding);
    const u8v signs = (magnitudes + 0x7F) & values.high & 0x80; /* Never a negative zero. */
    return magnitudes | (u8v)((u16v)signs >> (7 - bits));
}

typedef struct batch {
    u8v high[BATCH_VECTORS], low[BATCH_VECTORS], third[BATCH_VECTORS], fourth[BATCH_VECTORS];
    u8v exponents[BATCH_VECTORS];
} batch;

TWI_INLINE void load_batch(twi_addresses groups, batch *loaded, twi_prefetch *ahead, tw_dtype from,
                           tw_rounding rounding, bool via_7_bits) {
    for (size_t first = 0; first < BATCH_VECTORS; first += 8) {
        UNROLLED for (size_t v = first; v < first + 8; v++) {
            uintptr_t lanes[LANES];
            UNROLLED for (size_t lane = 0; lane < LANES; lane++) {
                lanes[lane] = groups.offsets[lane * BATCH_VECTORS + v];
            }
            planes values = load_planes((twi_addresses){groups.base, lanes}, from);
            if (rounding == TW_ROUNDING_DEVICE) {
                values = device_inputs(values, from, via_7_bits);
            }
            loaded->high[v] = values.high;
            loaded->low[v] = values.low;
            if (from != TW_BFLOAT16) {
                loaded->third[v] = values.third;
            }
            if (from == TW_FLOAT32) {
                loaded->fourth[v] = values.fourth;
            }
            loaded->exponents[v] = exponents_of(values);
        }
        twi_prefetch_tick(ahead);
    }
}

TWI_INLINE u8v codes_in_batch(const batch *loaded, size_t v, u8v shared, tw_dtype from,
                              uint32_t bits, tw_rounding rounding) {
    const planes values = {loaded->high[v], loaded->low[v],
                           from == TW_BFLOAT16 ? (u8v){0} : loaded->third[v],
                           from == TW_FLOAT32 ? loaded->fourth[v] : (u8v){0}};
    return codes_of(values, loaded->exponents[v], shared, from, bits, rounding);
}

/* Three short passes, because one long chain of dependent steps would leave the core half idle. */
TWI_INLINE void quantise_batch(twi_addresses groups, uint8_t *exponents, uint8_t *codes,
                               twi_prefetch *ahead, tw_dtype from, uint32_t bits,
                               tw_rounding rounding, bool via_7_bits) {
    batch loaded;
    load_batch(groups, &loaded, ahead, from, rounding, via_7_bits);
    const u8v shared = largest_in_lanes(loaded.exponents);
    store(exponents, shared);

    const size_t code_bytes = 2 * (bits + 1);
    const size_t lane_pitch = BATCH_VECTORS * code_bytes;
    u8v index = {0};
    for (size_t v = 0; v < BATCH_VECTORS; v += 2, index += 2) {
        const u8v a = codes_in_batch(&loaded, v, lookup(shared, index), from, bits, rounding);
        const u8v b =
            codes_in_batch(&loaded, v + 1, lookup(shared, index + 1), from, bits, rounding);
        if (bits == TWI_BFP8_BITS) {
            store_lanes(codes + v * code_bytes, lane_pitch, a);
            store_lanes(codes + (v + 1) * code_bytes, lane_pitch, b);
        } else {
            store_lanes(codes + v * code_bytes, lane_pitch, pack_nibbles(a, b));
        }
        twi_prefetch_tick(ahead);
    }
}

/* A last, short batch repeats a group to fill up, and goes through a buffer. */
TWI_INLINE void quantise(twi_addresses groups, size_t count, uint8_t *exponents, uint8_t *codes,
                         twi_prefetch *ahead, tw_dtype from, uint32_t bits, tw_rounding rounding,
                         bool via_7_bits) {
    const size_t code_bytes = 2 * (bits + 1);
    uintptr_t spare_offsets[BATCH_GROUPS];
    uint8_t spare_exponents[BATCH_GROUPS];
    uint8_t spare_codes[BATCH_GROUPS * TWI_GROUP];
    for (size_t done = 0; done < count; done += BATCH_GROUPS) {
        const size_t left = count - done;
        const bool whole = left >= BATCH_GROUPS;
        for (size_t i = 0; !whole && i < BATCH_GROUPS; i++) {
            spare_offsets[i] = groups.offsets[done + (i < left ? i : 0)];
        }
        quantise_batch((twi_addresses){groups.base, whole ? groups.offsets + done : spare_offsets},
                       whole ? exponents + done : spare_exponents,
                       whole ? codes + done * code_bytes : spare_codes, ahead, from, bits, rounding,
                       via_7_bits);
        if (!whole) {
            memcpy(exponents + done, spare_exponents, left);
            memcpy(codes + done * code_bytes, spare_codes, left * code_bytes);
        }
    }
}

#endif
