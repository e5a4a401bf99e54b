/* Comparing a few of a file's tiles with a weight, where reading all of it would cost too much. */
#ifndef TWI_CACHE_SAMPLE_TILES_H
#define TWI_CACHE_SAMPLE_TILES_H

#include "tensor/weight.h"
#include "tilewright/files.h"

/* The weight must have the file's spec. The same weight always gives the same sample. */
tw_status twi_sample_tiles(tw_context *context, const twi_weight *weight, const tw_tensorbin *file,
                           bool *same, tw_error *error);

#endif
