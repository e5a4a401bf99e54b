#include "engine/decoder.h"

#include "base/arith.h"

tw_size2d twi_block_grid(const twi_decoder *decoder) {
    return (tw_size2d){twi_div_up(decoder->matrix.height, decoder->block.height),
                       twi_div_up(decoder->matrix.width, decoder->block.width)};
}

uint64_t twi_parameter_bytes(const twi_decoder *decoder, const twi_parameters *parameters) {
    tw_size2d grid = twi_block_grid(decoder);
    uint64_t bytes =
        parameters->format == TWI_PARAMETERS_PLAIN ? tw_dtype_bytes(parameters->dtype) : 1;
    if (parameters->format == TWI_PARAMETERS_PACKED) {
        grid.height = twi_div_up(grid.height, 32 / twi_code_bits(decoder->codes));
        bytes = sizeof(uint32_t);
    }
    return twi_mul(twi_mul(decoder->matrix_count, bytes), twi_mul(grid.height, grid.width));
}
