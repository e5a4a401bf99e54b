/* Reading a tensor's logical values a window at a time, in memory that does not grow with it. */
#ifndef TWI_CACHE_WINDOWS_H
#define TWI_CACHE_WINDOWS_H

#include "cache/weight.h"
#include "formats/tensorbin.h"

enum { TWI_WINDOW_ELEMENTS = 1 << 19 };

/* Windows start on tile boundaries of a piece, so each packs as it would within the tensor. Even
 * padded to whole tiles, one has no more than TWI_WINDOW_ELEMENTS. */
typedef struct twi_window {
    uint64_t origin[TW_MAX_RANK];
    tw_shape shape;
    uint64_t elements;
    uint64_t elements_before; /* In earlier windows. */
    tw_shape whole, piece, step;
} twi_window;

/* The first window has no elements if the tensor has none, and so has the one after the last. */
twi_window twi_first_window(const tw_shape *whole, const tw_shape *piece);
void twi_next_window(twi_window *window);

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

/* Runs `job`, which gives the destination and the options, on one window. */
tw_status twi_convert_window(tw_context *context, const twi_reader *reader,
                             const twi_window *window, twi_job job, void *out, tw_error *error);
/* float64 holds every value of every TT-NN dtype. */
tw_status twi_read_window(tw_context *context, const twi_reader *reader, const twi_window *window,
                          double *values, tw_error *error);

#endif
