/* Types as handles. */
#ifndef TWI_MLIR_TYPE_H
#define TWI_MLIR_TYPE_H

#include "mlir/parts.h"

struct tw_mlir_type {
    twi_mlir_parts parts;
    tw_mlir_info info;
    tw_allocator allocator;
};

/* Copies all that the parts point to, and answers the queries. */
tw_status twi_mlir_create(const tw_allocator *allocator, const twi_mlir_parts *parts,
                          tw_mlir_type **out, tw_error *error);
/* Copies and checks the options, and their chip. */
tw_status twi_mlir_read_options(const tw_mlir_options *given, tw_mlir_options *options,
                                tw_chip *chip, tw_error *error);

#endif
