#include "io/xxh3_avx2.h"

#if defined(__x86_64__)
#include <immintrin.h>
#include <stdlib.h>
#include <string.h>

#if defined(__clang__)
#pragma clang attribute push(__attribute__((target("avx2"))), apply_to = function)
#else
#pragma GCC target("avx2")
#endif

#define XXH_INLINE_ALL
#define XXH_VECTOR 2 /* XXH_AVX2 */
#include <xxhash.h>

void twi_xxh3_update_avx2(void *state, const void *data, size_t bytes) {
    XXH3_64bits_update(state, data, bytes);
}

#if defined(__clang__)
#pragma clang attribute pop
#endif
#endif
