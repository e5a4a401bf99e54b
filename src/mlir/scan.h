/* One pass over a whole file. */
#ifndef TWI_MLIR_SCAN_H
#define TWI_MLIR_SCAN_H

#include "mlir/device.h"
#include "mlir/dump.h"

/* What a scan gives besides the dump's entries, functions and era. */
typedef struct twi_mlir_scan {
    twi_mlir_device device;
    twi_liveness liveness;
    twi_position unclosed; /* Of a module or function that the file ends within; else line 0. */
    bool is_empty;         /* Of modules, functions and layouts. */
} twi_mlir_scan;

tw_status twi_mlir_scan_text(const char *text, size_t length, tw_mlir_dump *dump,
                             twi_mlir_scan *scan, tw_error *error);

#endif
