/* Padding, pages and sizes. */
#ifndef TWI_SPEC_GEOMETRY_H
#define TWI_SPEC_GEOMETRY_H

#include "spec/spec.h"

/* Works out the alignment in force, and from it the geometry of one device's piece. */
tw_status twi_derive_geometry(tw_spec *spec, tw_error *error);

#endif
