#include "kernels/cast.h"

#include "base/arith.h"
#include "kernels/scalar/numbers.h"

#include <string.h>

enum { CHUNK = 512 };

static twi_cast_kernel find(const twi_kernels *kernels, tw_dtype from, tw_dtype to,
                            tw_rounding rounding) {
    const twi_cast_kernel kernel = TWI_KERNEL(kernels, cast[rounding][from][to]);
    return kernel ? kernel : TWI_KERNEL(kernels, cast[TW_ROUNDING_HOST][from][to]);
}

/* Integers never pass through a float unless the cast asks for one. */
static tw_dtype meeting_point(tw_dtype from, tw_dtype to) {
    if (!twi_is_float(from) && !twi_is_float(to)) {
        return TW_INT64;
    }
    return from == TW_FLOAT64 && !twi_is_float(to) ? TW_FLOAT64 : TW_FLOAT32;
}

twi_cast twi_cast_select(const twi_kernels *kernels, tw_dtype from, tw_dtype to,
                         tw_rounding rounding) {
    twi_cast cast = {from, to, tw_dtype_bytes(from), tw_dtype_bytes(to), NULL, NULL};
    if (from == to) {
        return cast;
    }
    if (!twi_device_casts(from, to)) {
        rounding = TW_ROUNDING_HOST;
    }
    cast.first = TWI_KERNEL(kernels, cast[rounding][from][to]);
    if (!cast.first) {
        const tw_dtype middle = meeting_point(from, to);
        const twi_cast_kernel encode = middle == to ? NULL : find(kernels, middle, to, rounding);
        cast.first = middle == from ? encode : find(kernels, from, middle, rounding);
        cast.second = middle == from ? NULL : encode;
    }
    return cast;
}

void twi_cast_run(const twi_cast *cast, const uint8_t *in, uint8_t *out, size_t count) {
    if (!cast->first) {
        memcpy(out, in, count * cast->to_bytes);
    } else if (!cast->second) {
        cast->first(in, out, count);
    } else {
        _Alignas(TWI_CACHE_LINE) uint8_t middle[CHUNK * sizeof(int64_t)];
        for (size_t done = 0; done < count; done += CHUNK) {
            const size_t length = twi_min(count - done, CHUNK);
            cast->first(in + done * cast->from_bytes, middle, length);
            cast->second(middle, out + done * cast->to_bytes, length);
        }
    }
}

void twi_unify_nans(uint8_t *values, size_t count) {
    for (size_t i = 0; i < count; i++, values += sizeof(uint16_t)) {
        uint16_t value;
        memcpy(&value, values, sizeof value);
        value = bf16_from_f32(f32_from_bf16(value));
        memcpy(values, &value, sizeof value);
    }
}

static bool is_signed(tw_dtype dtype) {
    return twi_dtypes[dtype].kind == TWI_KIND_SIGNED;
}

static uint64_t largest_value(tw_dtype dtype) {
    return dtype == TW_BOOL ? 1 : UINT64_MAX >> (64 - twi_dtypes[dtype].bits + is_signed(dtype));
}

bool twi_cast_can_wrap(const twi_cast *cast) {
    return !twi_is_float(cast->from) && !twi_is_float(cast->to) &&
           (largest_value(cast->from) > largest_value(cast->to) ||
            (is_signed(cast->from) && !is_signed(cast->to)));
}

bool twi_cast_wraps(const twi_cast *cast, const uint8_t *in, size_t count, uint64_t *value) {
    const twi_cast widen =
        twi_cast_select(&twi_scalar_kernels, cast->from, TW_INT64, TW_ROUNDING_HOST);
    /* Moving the smallest allowed value to 0 leaves one unsigned comparison. */
    const uint64_t largest = twi_min(largest_value(cast->to), largest_value(cast->from));
    const uint64_t shift = is_signed(cast->from) && is_signed(cast->to) ? largest + 1 : 0;
    uint64_t values[CHUNK];
    for (size_t done = 0; done < count; done += CHUNK) {
        const size_t length = twi_min(count - done, CHUNK);
        twi_cast_run(&widen, in + done * cast->from_bytes, (uint8_t *)values, length);
        for (size_t i = 0; i < length; i++) {
            if (values[i] + shift > largest + shift) {
                *value = values[i];
                return true;
            }
        }
    }
    return false;
}
