#include "base/dtype.h"

#include "base/arith.h"
#include "base/error.h"

#include <string.h>
#include <strings.h>

const twi_dtype_info twi_dtypes[TWI_DTYPE_COUNT] = {
    [TW_BFLOAT16] = {"bfloat16", "BFLOAT16", TWI_KIND_FLOAT, 16, {"bf16"}},
    [TW_FLOAT32] = {"float32", "FLOAT32", TWI_KIND_FLOAT, 32, {"f32", "fp32"}},
    [TW_UINT32] = {"uint32", "UINT32", TWI_KIND_UNSIGNED, 32, {"u32"}},
    [TW_BFLOAT8_B] =
        {"bfloat8_b", "BFLOAT8_B", TWI_KIND_BLOCK_FLOAT, 8, {"bf8", "bfp8", "bfp8_b", "bfloat8"}},
    [TW_BFLOAT4_B] =
        {"bfloat4_b", "BFLOAT4_B", TWI_KIND_BLOCK_FLOAT, 4, {"bf4", "bfp4", "bfp4_b", "bfloat4"}},
    [TW_UINT8] = {"uint8", "UINT8", TWI_KIND_UNSIGNED, 8, {"u8"}},
    [TW_UINT16] = {"uint16", "UINT16", TWI_KIND_UNSIGNED, 16, {"u16"}},
    [TW_INT32] = {"int32", "INT32", TWI_KIND_SIGNED, 32, {"i32"}},
    [TW_INT8] = {"int8", "INT8", TWI_KIND_SIGNED, 8, {"i8"}},
    [TW_FLOAT16] = {"float16", NULL, TWI_KIND_FLOAT, 16, {"f16", "fp16"}},
    [TW_FLOAT64] = {"float64", NULL, TWI_KIND_FLOAT, 64, {"f64", "fp64"}},
    [TW_BOOL] = {"bool", NULL, TWI_KIND_BOOL, 8, {NULL}},
    [TW_INT16] = {"int16", NULL, TWI_KIND_SIGNED, 16, {"i16"}},
    [TW_INT64] = {"int64", NULL, TWI_KIND_SIGNED, 64, {"i64"}},
    [TW_UINT64] = {"uint64", NULL, TWI_KIND_UNSIGNED, 64, {"u64"}},
    [TW_FLOAT8_E4M3] = {"float8_e4m3", NULL, TWI_KIND_FLOAT, 8, {"float8_e4m3fn"}},
    [TW_FLOAT8_E5M2] = {"float8_e5m2", NULL, TWI_KIND_FLOAT, 8, {NULL}},
};

const char *tw_dtype_name(tw_dtype dtype) {
    return twi_is_dtype(dtype) ? twi_dtypes[dtype].name : NULL;
}

uint32_t tw_dtype_bytes(tw_dtype dtype) {
    return twi_is_dtype(dtype) && !twi_is_block_float(dtype) ? twi_dtypes[dtype].bits / 8 : 0;
}

tw_dtype tw_dtype_nearest(tw_dtype dtype) {
    switch (dtype) {
    case TW_FLOAT16:
    case TW_FLOAT8_E4M3:
    case TW_FLOAT8_E5M2: return TW_BFLOAT16;
    case TW_FLOAT64: return TW_FLOAT32;
    case TW_BOOL: return TW_UINT8;
    case TW_INT16:
    case TW_INT64: return TW_INT32;
    case TW_UINT64: return TW_UINT32;
    default: return dtype;
    }
}

static bool is_named(const twi_dtype_info *info, const char *name) {
    for (size_t i = 0; i < TWI_COUNT(info->aliases) && info->aliases[i]; i++) {
        if (strcasecmp(name, info->aliases[i]) == 0) {
            return true;
        }
    }
    return strcasecmp(name, info->name) == 0;
}

tw_status tw_dtype_from_name(const char *name, tw_dtype *dtype, tw_error *error) {
    static const char *const prefixes[] = {"ttnn.", "torch.", "DataType.", "DataType::"};
    const char *bare = name;
    for (size_t i = 0; i < TWI_COUNT(prefixes); i++) {
        if (strncasecmp(bare, prefixes[i], strlen(prefixes[i])) == 0) {
            bare += strlen(prefixes[i]);
        }
    }
    for (int i = 0; i < TWI_DTYPE_COUNT; i++) {
        if (is_named(&twi_dtypes[i], bare)) {
            *dtype = (tw_dtype)i;
            return TW_OK;
        }
    }
    twi_error_set(error, TW_ERROR_INVALID, "unknown dtype \"%.80s\"; TT-NN's are", name);
    for (int i = 0; twi_dtypes[i].ttnn_name; i++) {
        twi_error_append(error, "%s %s", i ? "," : "", twi_dtypes[i].name);
    }
    return TW_ERROR_INVALID;
}

/* TT-NN also casts int8, but the simulator has not shown us how. */
static bool is_simulated(tw_dtype dtype) {
    return twi_dtypes[dtype].ttnn_name && dtype != TW_INT8;
}

bool twi_device_casts(tw_dtype from, tw_dtype to) {
    return from == to || ((from == TW_FLOAT16 || is_simulated(from)) && is_simulated(to));
}

tw_status twi_check_rounding(tw_rounding rounding, tw_dtype from, tw_dtype to, tw_error *error) {
    if (rounding != TW_ROUNDING_HOST && rounding != TW_ROUNDING_DEVICE) {
        return twi_invalid(error, "rounding %d is neither host nor device", (int)rounding);
    }
    if (rounding == TW_ROUNDING_DEVICE && !twi_device_casts(from, to)) {
        return twi_fail(error, TW_ERROR_UNSUPPORTED,
                        "the simulated Wormhole and Blackhole ran no typecast from %s to %s, so "
                        "that pair has no device rounding; use host rounding",
                        tw_dtype_name(from), tw_dtype_name(to));
    }
    return TW_OK;
}
