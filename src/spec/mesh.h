/* Dealing a tensor over a mesh of devices, in pieces. */
#ifndef TWI_SPEC_MESH_H
#define TWI_SPEC_MESH_H

#include "spec/spec.h"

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
tw_status twi_piece_on_device(const tw_spec *spec, uint64_t device, uint64_t *piece,
                              tw_error *error);
/* The piece that holds an element of the whole shape, and the first device that has it. */
void twi_find_piece(const tw_spec *spec, const tw_shape *index, uint64_t *piece, uint64_t *device);

#endif
