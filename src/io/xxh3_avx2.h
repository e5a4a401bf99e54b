/* XXH3 for CPUs with AVX2, where it is twice as fast as the SSE2 form that every x86-64 can run. */
#ifndef TWI_IO_XXH3_AVX2_H
#define TWI_IO_XXH3_AVX2_H

#include <stddef.h>

/* XXH3_64bits_update, on an XXH3_state_t. It exists only on x86-64. */
void twi_xxh3_update_avx2(void *state, const void *data, size_t bytes);

#endif
