/* Converting between any two plain dtypes: with one kernel, or with two that meet in float32,
 * float64 or int64. So an instruction set needs decoders plus encoders, not their product. */
#ifndef TWI_KERNELS_CAST_H
#define TWI_KERNELS_CAST_H

#include "kernels/kernels.h"

typedef struct twi_cast {
    tw_dtype from, to;
    uint32_t from_bytes, to_bytes;
    twi_cast_kernel first, second; /* Neither: a copy. */
} twi_cast;

/* `to` is not a float8. A pair with no device rounding gets host rounding. */
twi_cast twi_cast_select(const twi_kernels *kernels, tw_dtype from, tw_dtype to,
                         tw_rounding rounding);
void twi_cast_run(const twi_cast *cast, const uint8_t *in, uint8_t *out, size_t count);

/* Gives each bfloat16 NaN the one pattern that host rounding produces. */
void twi_unify_nans(uint8_t *values, size_t count);

/* Whether the cast is between integers, and can lose bits. */
bool twi_cast_can_wrap(const twi_cast *cast);
/* For such a cast: whether a value would lose bits, and if so the first, widened to 64 bits. */
bool twi_cast_wraps(const twi_cast *cast, const uint8_t *in, size_t count, uint64_t *value);

#endif
