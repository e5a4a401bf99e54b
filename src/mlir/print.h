/* Writing the parts as MLIR's printer does. */
#ifndef TWI_MLIR_PRINT_H
#define TWI_MLIR_PRINT_H

#include "mlir/parts.h"

/* Every part that is there, in the spelling of a date. */
void twi_mlir_print(tw_text *text, const twi_mlir_parts *parts, uint32_t date);

#endif
