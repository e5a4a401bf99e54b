/* The chip that a dump describes. The first statement of each figure counts. */
#ifndef TWI_MLIR_DEVICE_H
#define TWI_MLIR_DEVICE_H

#include "mlir/check.h"

/* What a dump says of its chip. Zero where it says nothing. */
typedef struct twi_mlir_device {
    tw_size2d worker_grid, chip_grid;
    uint64_t l1_bytes, l1_reserved, dram_banks, dram_bank_bytes, dram_alignment;
    bool is_blackhole;
} twi_mlir_device;

/* These two read what follows "#ttcore.system_desc", and "workerGrid". */
void twi_read_system_desc(twi_lexer *lexer, twi_mlir_device *device);
void twi_read_worker_grid(twi_lexer *lexer, twi_mlir_device *device, twi_era *era);
/* False, leaving the target alone, unless the dump states a chip that could exist. */
bool twi_target_device(twi_mlir_target *target, const twi_mlir_device *device);

#endif
