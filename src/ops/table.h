/* Finding an operation by its name. */
#ifndef TWI_OPS_TABLE_H
#define TWI_OPS_TABLE_H

#include "ops/operation.h"

tw_status twi_find_operation(const char *name, const twi_operation **operation, tw_error *error);

#endif
