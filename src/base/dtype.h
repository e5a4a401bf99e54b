/* The one table of dtypes. */
#ifndef TWI_BASE_DTYPE_H
#define TWI_BASE_DTYPE_H

#include "tilewright/dtype.h"

enum { TWI_DTYPE_COUNT = TW_FLOAT8_E5M2 + 1 };

/* Of the usual tile. Every other tile's height and width divide it. */
enum { TWI_TILE_SIDE = 32 };

typedef enum twi_dtype_kind {
    TWI_KIND_FLOAT,
    TWI_KIND_BLOCK_FLOAT,
    TWI_KIND_SIGNED,
    TWI_KIND_UNSIGNED,
    TWI_KIND_BOOL
} twi_dtype_kind;

typedef struct twi_dtype_info {
    const char *name;
    const char *ttnn_name; /* As in cache file names; NULL if a spec cannot have the dtype. */
    twi_dtype_kind kind;
    uint32_t bits; /* For a block float, those of one code: its sign and its magnitude. */
    const char *aliases[4];
} twi_dtype_info;

extern const twi_dtype_info twi_dtypes[TWI_DTYPE_COUNT];

static inline bool twi_is_dtype(tw_dtype dtype) {
    return (unsigned)dtype < TWI_DTYPE_COUNT;
}

static inline bool twi_is_block_float(tw_dtype dtype) {
    return twi_dtypes[dtype].kind == TWI_KIND_BLOCK_FLOAT;
}

static inline bool twi_is_float(tw_dtype dtype) {
    return twi_dtypes[dtype].kind == TWI_KIND_FLOAT || twi_is_block_float(dtype);
}

/* Whether we know how a Wormhole or Blackhole casts this pair. An identity is a copy, and
 * a float16 source counts as float32. */
bool twi_device_casts(tw_dtype from, tw_dtype to);
/* Refuses an unknown rounding, and device rounding for any other pair. */
tw_status twi_check_rounding(tw_rounding rounding, tw_dtype from, tw_dtype to, tw_error *error);

#endif
