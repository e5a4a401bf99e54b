/* Building a layout from a request, as the compiler does. */
#ifndef TWI_MLIR_BUILD_H
#define TWI_MLIR_BUILD_H

#include "mlir/parts.h"

/* The parts point into `storage` and into the request. */
tw_status twi_mlir_build(const tw_mlir_request *request, const tw_chip *chip, twi_mlir_parts *parts,
                         twi_mlir_storage *storage, tw_error *error);

#endif
