/* Element types, and the two ways of rounding between them. */
#ifndef TILEWRIGHT_DTYPE_H
#define TILEWRIGHT_DTYPE_H

#include "tilewright/common.h"

TW_BEGIN_DECLS

typedef enum tw_dtype {
    /* TT-NN's types, which a spec can have. */
    TW_BFLOAT16 = 0,
    TW_FLOAT32 = 1,
    TW_UINT32 = 2,
    TW_BFLOAT8_B = 3,
    TW_BFLOAT4_B = 4,
    TW_UINT8 = 5,
    TW_UINT16 = 6,
    TW_INT32 = 7,
    TW_INT8 = 8,
    /* Types that only an array can have. */
    TW_FLOAT16 = 9,
    TW_FLOAT64 = 10,
    TW_BOOL = 11,
    TW_INT16 = 12,
    TW_INT64 = 13,
    TW_UINT64 = 14,
    /* Types that an array can be read from, but not written in. */
    TW_FLOAT8_E4M3 = 15,
    TW_FLOAT8_E5M2 = 16
} tw_dtype;

typedef enum tw_rounding {
    TW_ROUNDING_HOST = 0,  /* As ttnn.from_torch. */
    TW_ROUNDING_DEVICE = 1 /* As a card's typecast, on a simulator; see docs/dtypes.md. */
} tw_rounding;

/* The lower-case name, such as "bfloat8_b"; NULL for a value that is no dtype. */
TW_API const char *tw_dtype_name(tw_dtype dtype);
/* Takes any case, the prefixes "ttnn.", "torch." and "DataType.", and short names such as "bf8".
 *   TW_ERROR_INVALID: no dtype has the name. The message lists TT-NN's. */
TW_API tw_status tw_dtype_from_name(const char *name, tw_dtype *dtype, tw_error *error);
/* The bytes of one element; 0 for a block float, which is sized by the tile. */
TW_API uint32_t tw_dtype_bytes(tw_dtype dtype);
/* The dtype of TT-NN's that holds an array's values: its own, if TT-NN has it; bfloat16 for float16
 * and FP8; float32 for float64; uint8 for bool; int32 for int16 and int64; uint32 for uint64. A
 * value that is no dtype comes back as it is. */
TW_API tw_dtype tw_dtype_nearest(tw_dtype dtype);

TW_END_DECLS
#endif
