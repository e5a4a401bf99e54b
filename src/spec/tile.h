/* The tiles that TT-NN has. */
#ifndef TWI_SPEC_TILE_H
#define TWI_SPEC_TILE_H

#include "tilewright/spec.h"

tw_status twi_check_tile(tw_tile tile, tw_error *error);
/* Refuses faces other than the usual ones of this tile. */
tw_status twi_check_faces(tw_tile tile, tw_size2d faces, tw_error *error);
uint64_t twi_tile_bytes(tw_tile tile, tw_dtype dtype);

#endif
