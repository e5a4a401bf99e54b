/* Where an element lies. */
#ifndef TWI_SPEC_LOCATE_H
#define TWI_SPEC_LOCATE_H

#include "spec/spec.h"

typedef struct twi_point {
    uint64_t row, column;
} twi_point;

/* An element of the whole shape, in the physical matrix of its piece. */
twi_point twi_physical_point(const tw_spec *spec, const tw_shape *index);

#endif
