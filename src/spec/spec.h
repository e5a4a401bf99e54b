/* The inside of a spec, and the steps that make one. */
#ifndef TWI_SPEC_SPEC_H
#define TWI_SPEC_SPEC_H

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
    return logical / padding->logical_period * padding->physical_period +
           logical % padding->logical_period;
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

/* tile.c */
tw_status twi_check_tile(tw_tile tile, tw_error *error);
uint64_t twi_tile_bytes(tw_tile tile, tw_dtype dtype);

/* geometry.c: settles the alignment, then derives the geometry of one device's piece. */
tw_status twi_derive_geometry(tw_spec *spec, tw_error *error);

/* sharding.c: the rules that need no shape, and then those that need the geometry. */
tw_status twi_check_memory_config(const tw_memory_config *memory, tw_error *error);
tw_status twi_check_shards(const tw_spec *spec, tw_error *error);
uint64_t twi_core_count(const tw_memory_config *memory);

/* mesh.c */
/* Checks the mesh, and spells out its distribution. */
tw_status twi_check_mesh(tw_mesh *mesh, uint32_t tensor_rank, tw_error *error);
void twi_mesh_default_devices(const tw_mesh *mesh, uint32_t *devices);
/* Turns a whole shape into a piece's. May shrink the distribution. */
tw_status twi_mesh_split(tw_mesh *mesh, tw_shape *shape, tw_error *error);
/* Derives the whole shape, the piece count and the total bytes. */
tw_status twi_derive_pieces(tw_spec *spec, tw_error *error);
/* The piece held at a point of the distribution, numbered row-major. */
uint64_t twi_piece_at(const tw_spec *spec, uint64_t point);
/* Where a piece begins in the whole tensor. */
void twi_piece_origin(const tw_spec *spec, uint64_t piece, uint64_t origin[TW_MAX_RANK]);

#endif
