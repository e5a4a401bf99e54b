/* Instantiates the vector kernels as the table VECTOR_KERNELS. What is too short for a vector goes
 * to the table NARROWER_KERNELS. */
#include "kernels/vector/casts.h"
#include "kernels/vector/decode.h"
#include "kernels/vector/dequantise.h"
#include "kernels/vector/direct/quantise.h"
#include "kernels/vector/direct/tilize.h"
#include "kernels/vector/direct/untilize.h"
#include "kernels/vector/move.h"
#include "kernels/vector/quantise.h"

TWI_EACH_BLOCK_FORMAT(TWI_DEFINE_DEQUANTISE)
TWI_EACH_QUANTISER(TWI_DEFINE_QUANTISERS)

/* clang-format off */
const twi_kernels VECTOR_KERNELS = {
    VECTOR_CASTS(TWI_CAST_ENTRY)
    TWI_COMMON_ENTRIES
    EACH_TILIZE(TILIZE_ENTRY)
    EACH_QUANTISING_TILIZE(TILIZE_ENTRY)
    EACH_UNTILIZE(UNTILIZE_ENTRY)
};
/* clang-format on */
