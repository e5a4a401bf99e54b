/* How the codes of a quantised source become values: (code - zero point) * scale.
 *
 * The source is a stack of matrices, each cut into blocks that share a scale and a zero point. A
 * block may be a whole matrix, a row, a column, a group of 32 along a row, or 128x128, and those at
 * the edges may be partial. Every scheme that we read is such a decoder. */
#ifndef TWI_ENGINE_DECODER_H
#define TWI_ENGINE_DECODER_H

#include "kernels/kernels.h"
#include "tilewright/spec.h"

typedef enum twi_parameter_format {
    TWI_PARAMETERS_NONE,
    TWI_PARAMETERS_PLAIN,     /* Elements of `dtype`. */
    TWI_PARAMETERS_EXPONENTS, /* E8M0: the byte s stands for 2^(s - 127). 255 is refused. */
    /* Integer codes like the source's own, in 32-bit words that each run down a column. */
    TWI_PARAMETERS_PACKED
} twi_parameter_format;

/* Scales or zero points: one for each block, in row-major order, matrix after matrix. */
typedef struct twi_parameters {
    twi_parameter_format format;
    tw_dtype dtype;
    uint32_t input;
    uint64_t start, bytes;
} twi_parameters;

typedef struct twi_decoder {
    twi_code_format codes; /* TWI_CODE_NONE: the source is not quantised. */
    twi_product product;
    uint64_t matrix_count;
    tw_size2d matrix, block;
    uint64_t row_bytes; /* Of codes. A row may end in some that are not used. */
    twi_parameters scales, zero_points;
    twi_parameters global_scale; /* One number that multiplies each scale, or divides it. */
    bool global_scale_divides;
    bool rounds_scales; /* To bfloat16, before they are used. */
} twi_decoder;

/* The rows and columns of blocks in one matrix. */
tw_size2d twi_block_grid(const twi_decoder *decoder);
/* The bytes that the decoder reads of these parameters, if they have one number for each block. */
uint64_t twi_parameter_bytes(const twi_decoder *decoder, const twi_parameters *parameters);

#endif
