/* The inside of a plan.
 *
 * The destination is a physical matrix for each piece. Three nested sizes of rectangle cut it:
 * a task is one thread's unit of work, and of I/O; a block is what is prefetched into the
 * second-level cache; a step is what is loaded and stored within the first-level cache. */
#ifndef TWI_ENGINE_PLAN_H
#define TWI_ENGINE_PLAN_H

#include "engine/engine.h"
#include "engine/map.h"
#include "kernels/cast.h"

enum {
    TWI_TILE_ELEMENTS = TWI_TILE_SIDE * TWI_TILE_SIDE,
    TWI_WIDEST_ELEMENT = 8,
    TWI_TILE_GROUPS = TWI_TILE_ELEMENTS / TWI_GROUP,
    TWI_BATCH_GROUPS = 4 * TWI_TILE_GROUPS, /* The most that one call of a kernel takes. */
    TWI_BATCH_BYTES = TWI_TILE_ELEMENTS * TWI_WIDEST_ELEMENT,
    TWI_STEP_ELEMENTS = 4096,
    TWI_STEP_BYTES = 16384,
    TWI_STEP_ROWS = 128,
    TWI_PAD_ROW_BYTES = 8192,
    TWI_TRANSPOSED_BLOCK_COLUMNS = 512
};

/* Pieces of a mesh that take their values from the same rows of a file: `count` of them, `stride`
 * apart. One task does them all, so that those rows are read once, and whole. */
typedef struct twi_siblings {
    uint64_t count, stride;
} twi_siblings;

typedef struct twi_rect {
    uint64_t top, left, height, width;
} twi_rect;

/* A packed tensor or an array, as the engine writes it. */
typedef struct twi_target {
    tw_spec *spec; /* NULL for an array. */
    tw_dtype dtype;
    twi_logical_geometry geometry;
    tw_size2d physical;
    bool tiled;
    tw_tile tile;        /* 1x1 if not tiled. */
    uint64_t tile_bytes; /* Of one element, if not tiled. */
    uint64_t piece_count, piece_bytes;
    bool dense; /* If not, `strides` place an array's elements. */
    int64_t strides[TW_MAX_RANK];
    uint64_t start;
} twi_target;

/* A source, with the kernels that bring its values to the plan's carrier dtype. */
typedef struct twi_loader {
    twi_source source; /* Its dtype is set for every kind of source: the one it is read in. */
    /* Not NULL if the source is a packed tensor that each task unpacks first. The rest of the
     * engine then sees plain elements, and `source.spec` is NULL. */
    const tw_spec *packed;
    tw_dtype decoded; /* What arithmetic starts from. */
    uint32_t element_bytes;
    uint32_t unit; /* What an offset grows by from one element to the next. */
    bool verbatim; /* What is read needs no conversion. */
    twi_cast cast; /* To the carrier. */
} twi_loader;

struct tw_plan {
    tw_allocator allocator;
    const twi_kernels *kernels;
    twi_target target;
    twi_loader *loaders;
    size_t loader_count;
    twi_region *regions;
    size_t region_count;
    twi_box *boxes; /* Those of the regions, as the job gave them. */

    /* Values cross from load to store in the carrier dtype. */
    tw_dtype carrier;
    uint32_t carrier_bytes;
    uint8_t pad[TWI_WIDEST_ELEMENT], fill[TWI_WIDEST_ELEMENT];
    twi_cast finisher; /* From the carrier to what is stored or quantised. */
    twi_quantise_kernel quantise;
    /* Direct kernels that do all of the store, for a source in rows and in columns, or NULL. */
    twi_tilize_kernel tilize_rows, tilize_columns;
    bool only_moves;   /* Storing converts nothing. */
    bool keeps_groups; /* Block floats may come through unchanged. */

    tw_size2d step, block;
    twi_siblings siblings;
    uint32_t batch_groups; /* Encoded at a time. */
    bool is_direct;   /* A direct kernel reads the sources in place, so blocks are long strips. */
    bool is_large;    /* The source is unlikely to be in the cache, so prefetching pays. */
    bool transposing; /* The source runs down the destination's columns. */
    bool writes_whole_rows; /* It transposes, yet each task is a band of the destination's rows. */
    uint32_t widest_element;

    tw_rounding rounding;
    bool in_place, check_range, streamed, bypasses_cache;
    bool stages; /* Each task first reads or decodes its boxes into a buffer. */
    uint32_t threads;
    uint64_t input_bytes, output_bytes; /* What tw_plan_run demands. */
};

/* validate.c */
/* Fills `strides`, and gives the bytes that the buffer must have. */
tw_status twi_check_array(const tw_array *array, int64_t strides[TW_MAX_RANK], uint64_t *bytes,
                          tw_error *error);
/* For a checked array that is not empty, and is to be written. */
tw_status twi_check_no_overlap(const tw_array *array, const int64_t *strides, tw_error *error);
tw_status twi_check_job(const twi_job *job, const tw_shape *whole_shape, tw_dtype dtype,
                        tw_error *error);

/* carrier.c: chooses the carrier and every conversion. */
void twi_choose_conversions(tw_plan *plan, const twi_job *job);

/* direct.c: sets `tilize_rows` and `tilize_columns`, once the conversions are chosen. */
void twi_choose_direct_kernels(tw_plan *plan);

/* blocking.c */
void twi_choose_blocking(tw_plan *plan);
tw_size2d twi_task_size(const tw_plan *plan, uint32_t threads);
/* The columns of a task whose sources are staged at one time. */
uint64_t twi_slice_width(const tw_plan *plan, tw_size2d task);

#endif
