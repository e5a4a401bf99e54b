/* Small helpers for shapes. */
#ifndef TWI_SPEC_SHAPE_H
#define TWI_SPEC_SHAPE_H

#include "tilewright/spec.h"

/* Counts from the end, where 1 is the last dim. A missing dim is 1. */
static inline uint64_t twi_dim_from_end(const tw_shape *shape, uint32_t position) {
    return position <= shape->rank ? shape->dims[shape->rank - position] : 1;
}

/* The product of dims `begin` to `end` - 1, or TWI_OVERFLOW. */
uint64_t twi_shape_product(const tw_shape *shape, uint32_t begin, uint32_t end);
uint64_t twi_shape_volume(const tw_shape *shape);
bool twi_shape_equal(const tw_shape *a, const tw_shape *b);
/* Row-major strides, with `unit` for the last dim. */
void twi_dense_strides(const tw_shape *shape, uint64_t unit, int64_t strides[TW_MAX_RANK]);

/* "[2, 3]", returned by value for use within one expression: twi_shape_label(shape).text. */
typedef struct twi_shape_text {
    char text[TW_MAX_RANK * 22 + 3];
} twi_shape_text;

twi_shape_text twi_shape_label(const tw_shape *shape);
/* "2x3", or nothing for rank 0. */
twi_shape_text twi_dims_label(const tw_shape *shape);

#endif
