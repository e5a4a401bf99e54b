/* The steps of XXH3 on a long input, with no seed. These are the only uses of what xxHash keeps
 * internal, and tests/unit/test_checksum.c compares their result with its public call. */
#ifndef TWI_IO_XXH3_SUMS_H
#define TWI_IO_XXH3_SUMS_H

#include <stdint.h>
#include <string.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

enum { TWI_XXH3_STRIPE = 64, TWI_XXH3_BLOCK = 1024, TWI_XXH3_LANES = 8 };

typedef struct twi_xxh3_sums {
    uint64_t lanes[TWI_XXH3_LANES];
} twi_xxh3_sums;

static inline void twi_xxh3_add(twi_xxh3_sums *restrict to, const twi_xxh3_sums *restrict more) {
    for (int i = 0; i < TWI_XXH3_LANES; i++) {
        to->lanes[i] += more->lanes[i];
    }
}

/* Sums whole stripes, from `offset` in the input, for each block that they fall in. */
static inline void twi_xxh3_sum_stripes(uint64_t offset, const uint8_t *data, size_t bytes,
                                        twi_xxh3_sums *blocks) {
    const size_t per_block = TWI_XXH3_BLOCK / TWI_XXH3_STRIPE;
    const uint8_t *end = data + bytes;
    for (size_t stripe = offset / TWI_XXH3_STRIPE % per_block; data < end; stripe = 0) {
        _Alignas(64) uint64_t sums[TWI_XXH3_LANES] = {0};
        for (; stripe < per_block && data < end; stripe++, data += TWI_XXH3_STRIPE) {
            XXH3_accumulate_512(sums, data, XXH3_kSecret + stripe * XXH_SECRET_CONSUME_RATE);
        }
        memcpy(blocks++, sums, sizeof sums);
    }
}

/* The same where the CPU has AVX2, twice as fast as the SSE2 that every x86-64 can run. */
void twi_xxh3_sum_stripes_avx2(uint64_t offset, const uint8_t *data, size_t bytes,
                               twi_xxh3_sums *blocks);

/* Appends whole blocks to a chain, which begins as XXH3_INIT_ACC. */
static inline void twi_xxh3_chain(twi_xxh3_sums *chain, const twi_xxh3_sums *blocks, size_t count) {
    _Alignas(64) twi_xxh3_sums sums = *chain;
    for (size_t i = 0; i < count; i++) {
        twi_xxh3_add(&sums, &blocks[i]);
        XXH3_scrambleAcc(sums.lanes, XXH3_kSecret + sizeof XXH3_kSecret - TWI_XXH3_STRIPE);
    }
    *chain = sums;
}

/* After any blocks, the tail must hold at least a stripe. */
static inline uint64_t twi_xxh3_finish(const twi_xxh3_sums *chain, uint64_t chained_bytes,
                                       const uint8_t *tail, size_t tail_bytes) {
    XXH3_state_t state;
    XXH3_INITSTATE(&state);
    XXH3_64bits_reset(&state);
    memcpy(state.acc, chain, sizeof *chain);
    state.totalLen = chained_bytes;
    XXH3_64bits_update(&state, tail, tail_bytes);
    return XXH3_64bits_digest(&state);
}

#endif
