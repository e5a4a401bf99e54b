/* The inside of a spec. */
#ifndef TWI_SPEC_SPEC_H
#define TWI_SPEC_SPEC_H

#include "base/arith.h"
#include "base/sized.h"
#include "spec/shape.h"
#include "tilewright/spec.h"

#include <stdatomic.h>

/* Limits, set above what any chip or model needs. */
enum {
    TWI_MAX_CORES = 1 << 16,
    TWI_MAX_CORE_RANGES = 1 << 12,
    TWI_MAX_CORE_COORDINATE = (1 << 16) - 1,
    TWI_MAX_MESH_DEVICES = 1 << 16
};
#define TWI_MAX_DIM UINT32_MAX /* TT-NN's own limit. */
#define TWI_MAX_VOLUME (UINT64_C(1) << 56)

/* Where the logical rows (or columns) lie in the physical matrix: runs of `logical_period` of them
 * begin every `physical_period`, until `logical_count` are placed. All else is padding. Both
 * periods are at least 1. */
typedef struct twi_padding {
    uint64_t logical_period, physical_period, logical_count;
} twi_padding;

static inline uint64_t twi_physical_position(const twi_padding *padding, uint64_t logical) {
    /* The usual case needs no division. */
    if (padding->logical_period == padding->physical_period) {
        return logical;
    }
    return logical / padding->logical_period * padding->physical_period +
           logical % padding->logical_period;
}

/* How many logical rows (or columns) lie before a physical one. */
static inline uint64_t twi_logical_before(const twi_padding *padding, uint64_t physical) {
    if (padding->logical_period == padding->physical_period) {
        return twi_min(physical, padding->logical_count);
    }
    return twi_min(physical / padding->physical_period * padding->logical_period +
                       twi_min(physical % padding->physical_period, padding->logical_period),
                   padding->logical_count);
}

struct tw_spec {
    tw_tensor_layout layout; /* Points to the next two fields. */
    tw_memory_config memory;
    tw_mesh mesh;
    tw_geometry geometry;
    twi_padding rows, columns;
    atomic_size_t references;
    tw_allocator allocator;
};

static inline bool twi_is_tiled(const tw_spec *spec) {
    return spec->layout.layout == TW_LAYOUT_TILE;
}

static inline bool twi_is_sharded_2d(const tw_memory_config *memory) {
    return memory->layout != TW_INTERLEAVED && memory->layout != TW_ND_SHARDED;
}

/* Whether rows and columns of shards go to the rows and columns of one rectangle of cores. */
static inline bool twi_is_dealt_as_grid(const tw_memory_config *memory) {
    return memory->layout == TW_BLOCK_SHARDED ||
           (memory->layout == TW_ND_SHARDED && memory->strategy == TW_STRATEGY_GRID_2D);
}

static inline bool twi_is_in_l1(const tw_memory_config *memory) {
    return memory->buffer == TW_BUFFER_L1 || memory->buffer == TW_BUFFER_L1_SMALL;
}

#define TWI_RANGE_FORMAT "(%" PRIu32 ",%" PRIu32 ")-(%" PRIu32 ",%" PRIu32 ")"
#define TWI_RANGE_FIELDS(range) (range).x0, (range).y0, (range).x1, (range).y1

static inline tw_size2d twi_range_size(tw_core_range range) {
    return (tw_size2d){(uint64_t)range.y1 - range.y0 + 1, (uint64_t)range.x1 - range.x0 + 1};
}

static inline uint64_t twi_range_cores(tw_core_range range) {
    return twi_mul(twi_range_size(range).height, twi_range_size(range).width);
}

static inline bool twi_ranges_overlap(tw_core_range a, tw_core_range b) {
    return a.x0 <= b.x1 && b.x0 <= a.x1 && a.y0 <= b.y1 && b.y0 <= a.y1;
}

/* The least range that holds all of these, even those that end before they start. */
tw_core_range twi_grid_bounds(const tw_core_range *ranges, size_t count);
/* That many cores from (0,0), as whole rows of `width` and then part of one. Returns how many
 * ranges that takes. */
size_t twi_wrap_cores(uint64_t cores, uint64_t width, tw_core_range ranges[2]);
uint64_t twi_core_count(const tw_memory_config *memory);
/* The rows and columns of shards that the first range has room for, in the orientation. */
tw_size2d twi_grid_in_shards(const tw_memory_config *memory);

/* As tw_spec_create, but without twi_check_dealing: TT-NN writes and loads such tensors. */
tw_status twi_spec_create_stored(tw_context *context, const tw_shape *shape,
                                 const tw_tensor_layout *layout, tw_spec **spec, tw_error *error);
bool twi_memory_equal(const tw_memory_config *a, const tw_memory_config *b);

#endif
