/* A model of the engine that moves one element at a time. It shares only the scalar conversion of a
 * value or a group with the library, and tests/model checks that in its turn. */
#ifndef TESTS_SUPPORT_ENGINE_MODEL_H
#define TESTS_SUPPORT_ENGINE_MODEL_H

#include "engine/engine.h"

#include <stdatomic.h>

/* A tensor or an array: as the engine sees it, and as the plain elements that the model uses, in
 * the order in which they are stored. */
typedef struct model_buffer {
    tw_spec *spec;
    tw_dtype dtype, plain; /* Of the bytes, and of the elements. */
    uint8_t *bytes, *elements;
    uint64_t byte_count, element_count;
    twi_decoder decoder; /* Its parameters follow the codes in `bytes`. */
    /* Of a destination: */
    const twi_box *view; /* Where a strided array's elements lie. NULL: dense. */
    tw_rounding rounding;
    bool via_bfloat16;
} model_buffer;

/* Random values. Takes over `spec`, which is NULL for an array of `count` elements. */
model_buffer model_random_buffer(uint64_t *seed, tw_spec *spec, tw_dtype dtype, uint64_t count);
/* A matrix of random codes, blocks, scales and zero points. Its elements are the products. */
model_buffer model_quantised_buffer(uint64_t *seed, tw_size2d matrix);
void model_make_big_endian(const model_buffer *buffer);
void model_free_buffer(model_buffer *buffer);

void model_background(const model_buffer *to, const tw_shape *whole, double pad, double fill);
/* The box's strides count elements. Returns false if a negative integer became unsigned. */
bool model_copy_box(const model_buffer *to, const tw_shape *whole, const twi_box *box,
                    const model_buffer *from);
/* Copies a tensor's whole shape, from all its pieces. */
void model_copy_tensor(const model_buffer *to, const model_buffer *from);
/* Whether the bytes are what the elements pack to. */
bool model_agrees(const model_buffer *buffer);

typedef struct model_sink {
    const model_buffer *to;
    atomic_uint_fast64_t written;
} model_sink;

/* Callbacks that fail beyond the bytes. `user` is a model_buffer, and a model_sink. */
tw_status model_read(void *user, uint64_t offset, void *data, size_t bytes, tw_error *error);
tw_status model_write(void *user, uint64_t offset, const void *data, size_t bytes, tw_error *error);

#endif
