/* The one engine that moves data. Every job is "fill this destination from these boxes of these
 * sources", with the dtype converted on the way. A plan holds no data pointers: it is checked once,
 * and any number of threads may then run it, on memory or through read and write callbacks. */
#ifndef TWI_ENGINE_ENGINE_H
#define TWI_ENGINE_ENGINE_H

#include "spec/spec.h"
#include "tilewright/pack.h"

/* Factors for the blocks of a matrix, as float8 checkpoints have them. Values become float32 and
 * are multiplied by their block's factor. */
typedef struct twi_scales {
    const float *factors; /* Row-major, edge blocks included. Must outlive the plan. */
    tw_size2d matrix;     /* The source: dense, and starting at its `start`. */
    tw_size2d block;
    bool round_to_bfloat16; /* Round each product before it is converted further. */
} twi_scales;

/* Where values come from: plain elements, or one piece of a packed tensor.
 *
 * Offsets and strides into plain elements count bytes. Into a packed tensor they count logical
 * elements, as if it were dense and row-major, whatever its tiles, padding and shards. */
typedef struct twi_source {
    const tw_spec *spec; /* NULL for plain elements. The plan retains it. */
    uint32_t input;      /* Which of a run's inputs holds the bytes. */
    uint64_t start;      /* The byte of that input at which this source begins. */
    /* Plain elements only: */
    tw_dtype dtype;
    uint64_t bytes; /* From `start`. Every box is checked against it. */
    bool big_endian;
    twi_scales scales; /* No factors: not scaled. */
} twi_source;

/* Steps `size` times along a dim of the destination, and by `stride` in the source. */
typedef struct twi_axis {
    uint32_t dim;
    uint64_t size;
    int64_t stride; /* May be negative, or 0 to repeat. */
    /* If not NULL, step i lies at indices[i] * stride: a gather. Must outlive the plan. Its source
     * must be in memory, unless that is a packed tensor with tiles or padding. */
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
    uint32_t threads;               /* At most this many of the context's. 0: all. */
    /* Size the plan for callbacks. Any plan runs on memory, but only such a one through them. */
    bool streamed;
    /* Write past the cache however small the output is, so that tests can reach those paths. */
    bool bypass_cache;
} twi_job;

/* Copies the job. A block-float group that lands whole in a destination of the same dtype is
 * copied, not quantised again. Free the plan with tw_plan_free. */
tw_status twi_plan_create(tw_context *context, const twi_job *job, tw_plan **made, tw_error *error);

/* Sets the job's sources and boxes to read a packed tensor's whole shape, joining a mesh's pieces,
 * and plans it. The pieces lie in input 0, at `piece_starts`, or back to back if that is NULL. */
tw_status twi_plan_from_tensor(tw_context *context, twi_job job, const tw_spec *spec,
                               const uint64_t *piece_starts, tw_plan **plan, tw_error *error);

/* Callbacks run on several threads at once, with offsets in any order, and must move all the bytes
 * or fail. Each byte of the output is written exactly once. */
typedef tw_status (*twi_read)(void *user, uint64_t offset, void *data, size_t bytes,
                              tw_error *error);
typedef tw_status (*twi_write)(void *user, uint64_t offset, const void *data, size_t bytes,
                               tw_error *error);

/* Memory, or else a callback. */
typedef struct twi_input {
    const void *data;
    twi_read read;
    void *user;
} twi_input;

typedef struct twi_output {
    void *data;
    twi_write write;
    void *user;
    /* Optional. Called on the calling thread after each of its tasks, with the output bytes that
     * all threads have finished. Returning false ends the run with TW_ERROR_CANCELLED. */
    bool (*progress)(void *user, uint64_t bytes_done);
} twi_output;

/* The caller vouches that the buffers are as long as the job said. Whatever the size of the tensor,
 * a thread needs 128 KiB of stack. A streamed plan adds heap for one task of at most 8 MiB: its
 * output, and up to three times what it reads of each box. */
tw_status twi_plan_run(tw_context *context, const tw_plan *plan, const twi_input *inputs,
                       const twi_output *output, tw_error *error);

#endif
