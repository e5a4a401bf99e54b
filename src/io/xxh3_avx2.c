/* xxHash chooses its instruction set as it is compiled, so AVX2 takes a file of its own. */
#include <stdint.h>

#if defined(__x86_64__)
#include <immintrin.h>
#include <stdlib.h>
#include <string.h>

#if defined(__clang__)
#pragma clang attribute push(__attribute__((target("avx2"))), apply_to = function)
#else
#pragma GCC target("avx2")
#endif

#define XXH_VECTOR 2 /* XXH_AVX2 */
#include "io/xxh3_sums.h"

void twi_xxh3_sum_stripes_avx2(uint64_t offset, const uint8_t *data, size_t bytes,
                               twi_xxh3_sums *blocks) {
    twi_xxh3_sum_stripes(offset, data, bytes, blocks);
}

#if defined(__clang__)
#pragma clang attribute pop
#endif
#endif
