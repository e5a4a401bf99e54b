/* Packing a strided array into the bytes that a spec describes, and unpacking them again.
 * Padding, tiling and the change of dtype happen in one pass. */
#ifndef TILEWRIGHT_PACK_H
#define TILEWRIGHT_PACK_H

#include "tilewright/spec.h"

TW_BEGIN_DECLS

/* Plain little-endian elements in a caller's buffer, at any alignment. */
typedef struct tw_array {
    size_t size;
    tw_dtype dtype;         /* Not a block float. */
    tw_shape shape;         /* The spec's whole shape. */
    const int64_t *strides; /* In bytes, one for each dim; may be negative. NULL: dense rows. */
    uint64_t offset;        /* Bytes from the start of the buffer to the first element. */
} tw_array;

typedef struct tw_pack_options {
    size_t size;
    double pad_value; /* Converted as a value would be. Unpacking ignores it. */
    tw_rounding rounding;
    uint32_t threads; /* At most this many of the context's. 0: all. */
    /* Refuse an integer that an integer output cannot hold, instead of keeping its low bits. The
     * output may then be partly written. */
    bool check_range;
    /* Round to bfloat16 on the way to a block float, instead of rounding once. For TT-NN's bytes,
     * set it to what tw_ttnn_via_bfloat16 says. */
    bool via_bfloat16;
} tw_pack_options;

/* Whether the current TT-NN's from_torch rounds values of the dtype `source` to bfloat16 on the way
 * to this spec's block float. False if that step could change nothing: the spec's dtype is no block
 * float, or bfloat16 holds every value of the source. docs/compatibility.md has the table. */
TW_API bool tw_ttnn_via_bfloat16(tw_dtype source, const tw_spec *spec);

/* Writes the spec's total_bytes to `packed`, which must not overlap the values. Both lengths are
 * checked before anything is written.
 *   TW_ERROR_INVALID: the shapes differ, a buffer is too short or overlaps the other, or
 *     `check_range` met a value that does not fit.
 *   TW_ERROR_UNSUPPORTED: the rounding has no such cast, or the array is past a limit. */
TW_API tw_status tw_pack(tw_context *context, const tw_array *array, const void *values,
                         uint64_t values_bytes, const tw_spec *spec, const tw_pack_options *options,
                         void *packed, uint64_t packed_bytes, tw_error *error);

/* Writes the logical values, converted to the array's dtype. Pieces of a mesh are joined. The
 * array's elements must not overlap: each stride must clear all that the smaller ones reach, as
 * in any slice or permutation of a dense array.
 *   TW_ERROR_INVALID: as for tw_pack, or the array's elements overlap.
 *   TW_ERROR_UNSUPPORTED: as for tw_pack, or the array is FP8, which is only read. */
TW_API tw_status tw_unpack(tw_context *context, const tw_spec *spec, const void *packed,
                           uint64_t packed_bytes, const tw_array *array,
                           const tw_pack_options *options, void *values, uint64_t values_bytes,
                           tw_error *error);

/* A pack or an unpack that is checked once and run many times. Several threads may run one plan at
 * once. It keeps the instruction set of the context that made it. */
typedef struct tw_plan tw_plan;

/* Makes the checks of tw_pack that need no buffer, and fails as it does. The plan keeps its own
 * copy of what it needs, so the array, the spec and the options may then go. */
TW_API tw_status tw_plan_pack(tw_context *context, const tw_array *array, const tw_spec *spec,
                              const tw_pack_options *options, tw_plan **plan, tw_error *error);
/* The same for tw_unpack. */
TW_API tw_status tw_plan_unpack(tw_context *context, const tw_spec *spec, const tw_array *array,
                                const tw_pack_options *options, tw_plan **plan, tw_error *error);
/* Packs or unpacks one tensor. A small one, such as a tile, runs on the calling thread and
 * allocates nothing.
 *   TW_ERROR_INVALID: a buffer is too short or overlaps the other, or `check_range` met a value
 *     that does not fit. */
TW_API tw_status tw_plan_run(tw_context *context, const tw_plan *plan, const void *input,
                             uint64_t input_bytes, void *output, uint64_t output_bytes,
                             tw_error *error);
/* Releases the plan. No call may still be running it. */
TW_API void tw_plan_free(tw_plan *plan);

TW_END_DECLS
#endif
