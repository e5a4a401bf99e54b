/* Reading a tensor's logical values a chunk at a time, in memory that does not grow with it. */
#ifndef TWI_COMPARE_CHUNKS_H
#define TWI_COMPARE_CHUNKS_H

#include "formats/tensorbin/tensorbin.h"
#include "recipe/weight.h"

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

/* Where a tensor's values are: a loaded weight, or a .tensorbin file. */
typedef struct twi_reader {
    twi_view view;
    twi_source *sources;
    size_t source_count;
    const twi_input *inputs;
    twi_input file_input;
} twi_reader;

/* Borrows from the weight, and needs no freeing. */
twi_reader twi_weight_reader(const twi_weight *weight);
/* Free the reader even after a failure, and don't move it. */
tw_status twi_tensorbin_reader(const tw_tensorbin *file, twi_reader *reader, tw_error *error);
void twi_tensorbin_reader_free(twi_reader *reader);

/* Runs `job`, which gives the destination and the options, on one chunk. */
tw_status twi_convert_chunk(tw_context *context, const twi_reader *reader, const twi_chunk *chunk,
                            twi_job job, void *out, tw_error *error);
/* float64 holds every value of every TT-NN dtype. */
tw_status twi_read_chunk(tw_context *context, const twi_reader *reader, const twi_chunk *chunk,
                         double *values, tw_error *error);

#endif
