/* A tensor under the name and in the shape that the model knows it by. */
#ifndef TWI_FORMATS_CHECKPOINT_LOGICAL_TENSOR_H
#define TWI_FORMATS_CHECKPOINT_LOGICAL_TENSOR_H

#include "formats/checkpoint/checkpoint.h"

/* Codes, scales, and two of: zero points, a global scale and a shape. */
enum { TWI_MAX_PARTS = 4 };

typedef struct twi_logical_tensor {
    char *name;
    tw_shape shape;
    /* The stored tensors that it is made of. A plain one has only the first. */
    const twi_stored_tensor *parts[TWI_MAX_PARTS];
    uint32_t part_count;
    const char *scheme;  /* Such as "mxfp4". NULL if it is not quantised. */
    twi_decoder decoder; /* It rounds as the library that wrote the checkpoint does. */
    bool is_transposed;  /* The last two dims of `shape` are the stored ones, swapped. */
    /* FP8 with floating scales, whose product each loader rounds in its own way. */
    bool has_fp8_product;
    bool scales_activations; /* It serves quantised arithmetic only, and is no part of a weight. */
} twi_logical_tensor;

#endif
