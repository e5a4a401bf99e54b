/* Reading a tensor's logical values a chunk at a time, in memory that does not grow with it. */
#ifndef TWI_TENSOR_CHUNKS_H
#define TWI_TENSOR_CHUNKS_H

#include "tensor/weight.h"

enum { TWI_CHUNK_ELEMENTS = 1 << 19 };

/* Chunks start on tile boundaries of a piece, so each packs as it would within the tensor. Even
 * padded to whole tiles, one has no more than TWI_CHUNK_ELEMENTS. */
typedef struct twi_chunk {
    uint64_t origin[TW_MAX_RANK];
    tw_shape shape;
    uint64_t elements;
    uint64_t elements_before; /* In earlier chunks. */
    tw_shape whole, piece, step;
} twi_chunk;

/* The first chunk has no elements if the tensor has none, and so has the one after the last. */
twi_chunk twi_first_chunk(const tw_shape *whole, const tw_shape *piece);
void twi_next_chunk(twi_chunk *chunk);
/* From a row-major position in a chunk to one in the whole tensor. */
uint64_t twi_position_in_whole(const twi_chunk *chunk, uint64_t position);

/* Packs one chunk for a spec of its shape, on the calling thread. */
tw_status twi_pack_chunk(tw_context *context, const twi_tensor *tensor, const twi_chunk *chunk,
                         const tw_spec *spec, const tw_pack_options *options, void *packed,
                         tw_error *error);
/* float64 holds every value of every TT-NN dtype. */
tw_status twi_read_chunk(tw_context *context, const twi_tensor *tensor, const twi_chunk *chunk,
                         double *values, tw_error *error);

/* The same once the weight is packed, in tiles of `dtype`. `scratch` has room for a chunk of
 * float32. */
tw_status twi_read_chunk_as_packed(tw_context *context, const twi_weight *weight,
                                   const twi_chunk *chunk, tw_dtype dtype, void *scratch,
                                   double *values, tw_error *error);

#endif
