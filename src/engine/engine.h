/* The one engine that moves data. Every job is "fill this destination from these boxes of these
 * sources", with the dtype converted on the way. A plan holds no data pointers: it is checked once,
 * and any number of threads may then run it, on memory or through read and write callbacks. */
#ifndef TWI_ENGINE_ENGINE_H
#define TWI_ENGINE_ENGINE_H

#include "base/stream.h"
#include "engine/decoder.h"
#include "spec/spec.h"
#include "tilewright/pack.h"

typedef enum twi_operator { TWI_CAST, TWI_ADD, TWI_MULTIPLY, TWI_DIVIDE } twi_operator;

/* One step with a constant, taken in float32 and then rounded to `dtype`: bfloat16, float16 or
 * float32. */
typedef struct twi_scalar_step {
    uint8_t kind, dtype;
    float operand;
} twi_scalar_step;

enum { TWI_MAX_SCALAR_STEPS = 6 };

/* What is done to each value of a source, once it is read and decoded. */
typedef struct twi_arithmetic {
    uint32_t count;
    twi_scalar_step steps[TWI_MAX_SCALAR_STEPS];
} twi_arithmetic;

/* Where values come from: plain elements, quantised codes, or one piece of a packed tensor.
 *
 * Offsets and strides into plain elements count bytes. Into the other two, and into any source with
 * arithmetic, they count logical elements, as if those were dense and row-major, whatever the
 * nibbles, tiles, padding and shards.
 */
typedef struct twi_source {
    const tw_spec *spec; /* NULL unless it is a packed tensor. The plan retains it. */
    uint32_t input;      /* Which of a run's inputs holds the bytes. */
    uint64_t start;      /* The byte of that input at which this source begins. */
    uint64_t bytes;      /* Of plain elements or of codes. Every box is checked against it. */
    tw_dtype dtype;      /* Of plain elements. */
    bool big_endian;
    twi_decoder decoder;
    twi_arithmetic arithmetic; /* Only for codes, and little-endian floats of up to 32 bits. */
    const char *name;          /* The checkpoint's name for it, or NULL. Must outlive the plan. */
} twi_source;

/* Whether the values are worked out as they are read, and so lie nowhere in memory. */
static inline bool twi_is_computed(const twi_source *source) {
    return source->decoder.codes || source->arithmetic.count > 0;
}

/* What a box's offset grows by from one element of the source to the next. */
static inline uint32_t twi_source_unit(const twi_source *source) {
    return source->spec || twi_is_computed(source) ? 1 : tw_dtype_bytes(source->dtype);
}

/* The dtype of a source's values once they are decoded, but before any arithmetic. */
static inline tw_dtype twi_decoded_dtype(const twi_source *source) {
    if (source->decoder.codes) {
        return source->decoder.product == TWI_PRODUCT_FLOAT32 ? TW_FLOAT32 : TW_BFLOAT16;
    }
    return source->spec ? source->spec->layout.dtype : source->dtype;
}

static inline tw_dtype twi_source_dtype(const twi_source *source) {
    const twi_arithmetic *arithmetic = &source->arithmetic;
    return arithmetic->count > 0 ? (tw_dtype)arithmetic->steps[arithmetic->count - 1].dtype
                                 : twi_decoded_dtype(source);
}

/* Steps `size` times along a dim of the destination, and by `stride` in the source. */
typedef struct twi_axis {
    uint32_t dim;
    uint64_t size;
    int64_t stride; /* May be negative, or 0 to repeat. */
    /* If not NULL, step i lies at indices[i] * stride: a gather. Must outlive the plan. Its source
     * must be plain and in memory, or else a packed tensor with tiles or padding. */
    const uint32_t *indices;
} twi_axis;

enum { TWI_MAX_AXES = 2 * TW_MAX_RANK };

/* A box of the destination's logical whole shape, and where its values lie in one source.
 *
 * Axes are sorted by dim. Several may share a dim, outermost first, and the box's extent along a
 * dim is the product of their sizes (1 with none). So a dim of 6 with axes {3, stride 1} and
 * {2, stride 3} reads the source at 0, 3, 1, 4, 2, 5. A box with an axis of size 0 is ignored. */
typedef struct twi_box {
    uint32_t source;
    int64_t offset; /* Of the box's first element, from the start of the source. */
    uint64_t origin[TW_MAX_RANK];
    uint32_t axis_count;
    twi_axis axes[TWI_MAX_AXES];
} twi_box;

/* A box at the origin with one axis for each dim of `shape`. */
twi_box twi_strided_box(uint32_t source, const tw_shape *shape, const int64_t *strides);

typedef struct twi_job {
    /* The destination: a packed tensor with all its pieces, or else an array. An array's elements
     * must not overlap, and one that is written through a callback must be dense. */
    const tw_spec *spec;
    const tw_array *array;
    const twi_source *sources;
    size_t source_count;
    const twi_box *boxes; /* Where boxes overlap, the later one wins. */
    size_t box_count;
    double fill_value; /* For logical elements that no box covers. */
    double pad_value;  /* For the layout's padding. */
    /* Change only what the boxes cover, in a packed tensor in memory. The rest keeps its bytes,
     * but for block-float groups that a box covers in part. */
    bool in_place;
    tw_rounding rounding;
    bool check_range, via_bfloat16; /* As in tw_pack_options. */
    /* With device rounding to bfloat8_b: first round each value to 7 bits, as a card's packer does
     * unless the program asks it to be precise. */
    bool via_7_bits;
    uint32_t threads; /* At most this many of the context's. 0: all. */
    /* Size the plan for callbacks. Any plan runs on memory, but only such a one through them. */
    bool streamed;
    /* Write past the cache however small the output is, so that tests can reach those paths. */
    bool bypass_cache;
} twi_job;

/* Copies the job. A block-float group that lands whole in a destination of the same dtype is
 * copied, not quantised again. Free the plan with tw_plan_free. */
tw_status twi_plan_create(tw_context *context, const twi_job *job, tw_plan **made, tw_error *error);

/* The caller vouches that the buffers are as long as the job said. Whatever the size of the tensor,
 * a thread needs 128 KiB of stack. A plan that reads files or decodes adds heap for one task: up to
 * 16 MiB of output, and three times the slice that it reads. */
tw_status twi_plan_run(tw_context *context, const tw_plan *plan, const twi_input *inputs,
                       const twi_output *output, tw_error *error);

/* Plans a job and runs it once. */
tw_status twi_job_run(tw_context *context, const twi_job *job, const twi_input *inputs,
                      const twi_output *output, tw_error *error);

#endif
