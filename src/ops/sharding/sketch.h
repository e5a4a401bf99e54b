/* Tensors as TT-NN's rules for an output's memory see them.
 *
 * Many of TT-NN's operations are chains of others: a sum over the first dim is a transpose, a sum
 * and a transpose back, and each link chooses shards for the next. So the rules here are functions
 * from one sketch to another, and chain in the same way. A sketch is a plain value that allocates
 * nothing and is never checked. Only the last one becomes a spec, and if that spec is illegal,
 * which is where TT-NN refuses the call, outputs.c falls back on shards that fit.
 *
 * Sketches are never empty, have 32x32 tiles or rows, and have physical 2-D shards or none. */
#ifndef TWI_OPS_SHARDING_SKETCH_H
#define TWI_OPS_SHARDING_SKETCH_H

#include "base/dtype.h"
#include "spec/spec.h"
#include "tilewright/chip.h"

/* The ranges of a spec or an argument, or else a few that a rule has chosen. */
typedef struct twi_cores {
    const tw_core_range *borrowed;
    tw_core_range chosen[3];
    size_t count;
} twi_cores;

/* A sharded one without cores and a shard, like ttnn.L1_HEIGHT_SHARDED_MEMORY_CONFIG, is "bare". */
typedef struct twi_memory {
    tw_memory_layout kind;
    tw_buffer_type buffer;
    twi_cores cores;
    tw_orientation orientation;
    tw_size2d shard;
} twi_memory;

typedef struct twi_sketch {
    const tw_chip *chip;
    tw_shape shape;
    tw_layout layout;
    tw_dtype dtype;
    twi_memory memory;
} twi_sketch;

static inline bool twi_is_sharded(const twi_memory *memory) {
    return memory->kind != TW_INTERLEAVED;
}

static inline bool twi_has_shards(const twi_memory *memory) {
    return twi_is_sharded(memory) && memory->cores.count > 0 && memory->shard.height > 0 &&
           memory->shard.width > 0;
}

static inline bool twi_is_bare(const twi_memory *memory) {
    return twi_is_sharded(memory) && !twi_has_shards(memory);
}

static inline twi_memory twi_interleaved(tw_buffer_type buffer) {
    return (twi_memory){.buffer = buffer};
}

static inline twi_memory twi_made_bare(const twi_memory *memory) {
    return (twi_memory){.kind = memory->kind, .buffer = memory->buffer};
}

/* What a shard's sides must be multiples of. */
static inline uint64_t twi_unit_of(tw_layout layout) {
    return layout == TW_LAYOUT_TILE ? TWI_TILE_SIDE : 1;
}

/* In rows, where a block float would be bfloat16. */
static inline uint64_t twi_element_bytes(const twi_sketch *tensor) {
    const uint32_t bytes = tw_dtype_bytes(tensor->dtype);
    return bytes ? bytes : tw_dtype_bytes(TW_BFLOAT16);
}

uint64_t twi_usual_tile_bytes(tw_dtype dtype);

/* Both borrow the cores of what they are given. */
twi_memory twi_memory_from_config(const tw_memory_config *config);
tw_memory_config twi_config_from_memory(const twi_memory *memory);

uint64_t twi_count_cores(const twi_cores *cores);
tw_core_range twi_bounding_box(const twi_cores *cores);
tw_core_range twi_chip_cores(const tw_chip *chip);
/* `count` cores of `box`, along its rows or down its columns, after the first `skipped`. None if
 * the box has too few. */
twi_cores twi_run_of_cores(tw_core_range box, uint64_t skipped, uint64_t count,
                           tw_orientation orientation);
/* The cores at the chip's origin for that many rows and columns of shards, as `memory`'s kind and
 * orientation lay them out. */
twi_cores twi_cores_for(const tw_chip *chip, const twi_memory *memory, tw_size2d shards);
/* How many cores divide the rows, and how many the columns. */
tw_size2d twi_parts_of(const twi_memory *memory);

/* With ones in front, if it has a lower rank. */
tw_shape twi_shape_with_rank(const tw_shape *shape, uint32_t rank);
/* A shape as a matrix: all its rows, and its width. */
tw_size2d twi_matrix_of(const tw_shape *shape);
tw_shape twi_padded_shape_of(const twi_sketch *tensor);
tw_size2d twi_padded_matrix_of(const twi_sketch *tensor);
/* Whether the last two dims are multiples of 32, whatever the layout. */
bool twi_is_whole_tiles(const tw_shape *shape);
/* Whether it has shards in L1 that divide it with nothing left over. */
bool twi_has_even_shards(const twi_sketch *tensor);

/* The smallest shards, in multiples of `unit`, with which the memory's cores hold the matrix. */
twi_memory twi_spread(twi_memory memory, tw_size2d matrix, uint64_t unit);
/* The same over the whole chip, keeping only the cores that get a shard. */
twi_memory twi_spread_over_chip(const tw_chip *chip, twi_memory memory, tw_size2d matrix,
                                uint64_t unit);
/* The tensor's own rows and columns spread over the memory's cores, as TT-NN's TensorSpec does it:
 * height shards that come to a single row of shards are called width shards. */
twi_memory twi_respread(const twi_sketch *tensor, twi_memory memory);
/* Scales the shard as the matrix is scaled. False, with nothing changed, unless the result is
 * exact and in multiples of `unit`. */
bool twi_scale_shard(twi_memory *memory, tw_size2d from, tw_size2d to, uint64_t unit);
/* Narrows or regroups the width shards of a row-major tensor until their rows are aligned in L1 and
 * divide the width. False if that cannot be done, or other shards are not so already. */
bool twi_align_row_shards(const twi_sketch *tensor, twi_memory *memory);
/* An unsharded tensor spread over the chip in the units of its layout. Width shards of rows are
 * aligned, by padding them to a tile's width if nothing else will do. */
twi_memory twi_spread_aligned(const twi_sketch *tensor, twi_memory memory);

#endif
