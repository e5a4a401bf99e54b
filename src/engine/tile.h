/* Where an element lies inside a tile. */
#ifndef TWI_ENGINE_TILE_H
#define TWI_ENGINE_TILE_H

#include "kernels/kernels.h"
#include "tilewright/spec.h"

static inline uint32_t twi_tile_groups(tw_tile tile) {
    return tile.height * tile.width / TWI_GROUP;
}

static inline uint32_t twi_face_height(tw_tile tile) {
    return tile.height < TWI_GROUP ? tile.height : TWI_GROUP;
}

/* A transposed tile is stored as the plain tile that holds its transpose. */
static inline tw_tile twi_stored_tile(tw_tile tile) {
    return tile.transposed ? (tw_tile){tile.width, tile.height, false} : tile;
}

/* The group that holds an element of a plain tile. Faces, and rows within them, come in order. */
static inline uint32_t twi_group_at(tw_tile tile, uint32_t row, uint32_t column) {
    const uint32_t face = row / TWI_GROUP * (tile.width / TWI_GROUP) + column / TWI_GROUP;
    return face * twi_face_height(tile) + row % TWI_GROUP;
}

static inline uint32_t twi_group_bytes(tw_dtype dtype) {
    return TWI_GROUP * twi_dtypes[dtype].bits / 8;
}

/* A block float's codes follow its exponents. For any other dtype this is 0. */
static inline uint64_t twi_first_group_offset(tw_tile tile, tw_dtype dtype, uint64_t tile_bytes) {
    return tile_bytes - twi_tile_groups(tile) * twi_group_bytes(dtype);
}

#endif
