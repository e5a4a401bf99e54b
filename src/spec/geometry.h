/* Padding, pages and sizes. */
#ifndef TWI_SPEC_GEOMETRY_H
#define TWI_SPEC_GEOMETRY_H

#include "spec/spec.h"

/* The alignment that the tile and the shards alone ask for. */
tw_shape twi_default_alignment(const tw_spec *spec);
/* Works out the alignment in force, and from it the geometry of one device's piece. */
tw_status twi_derive_geometry(tw_spec *spec, tw_error *error);

#endif
