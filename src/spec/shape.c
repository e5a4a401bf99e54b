#include "spec/shape.h"

#include "base/arith.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

uint64_t twi_shape_product(const tw_shape *shape, uint32_t begin, uint32_t end) {
    uint64_t product = 1;
    for (uint32_t i = begin; i < end; i++) {
        product = twi_mul(product, shape->dims[i]);
    }
    return product;
}

uint64_t twi_shape_volume(const tw_shape *shape) {
    return twi_shape_product(shape, 0, shape->rank);
}

bool twi_shape_equal(const tw_shape *a, const tw_shape *b) {
    return a->rank == b->rank && memcmp(a->dims, b->dims, a->rank * sizeof a->dims[0]) == 0;
}

void twi_dense_strides(const tw_shape *shape, uint64_t unit, int64_t strides[TW_MAX_RANK]) {
    for (uint32_t i = shape->rank; i-- > 0;) {
        strides[i] = (int64_t)twi_min(unit, INT64_MAX);
        unit = twi_mul(unit, shape->dims[i]);
    }
}

twi_shape_text twi_shape_label(const tw_shape *shape) {
    twi_shape_text label = {"["};
    size_t length = 1;
    for (uint32_t i = 0; i < twi_min(shape->rank, TW_MAX_RANK); i++) {
        length += (size_t)snprintf(label.text + length, sizeof label.text - length, "%s%" PRIu64,
                                   i ? ", " : "", shape->dims[i]);
    }
    label.text[length] = ']';
    return label;
}

twi_shape_text twi_dims_label(const tw_shape *shape) {
    twi_shape_text label = {{0}};
    for (uint32_t i = 0, length = 0; i < shape->rank; i++) {
        length += (uint32_t)snprintf(label.text + length, sizeof label.text - length, "%s%" PRIu64,
                                     i ? "x" : "", shape->dims[i]);
    }
    return label;
}
