/* Taking a chip from a caller. */
#ifndef TWI_SPEC_CHIP_H
#define TWI_SPEC_CHIP_H

#include "tilewright/chip.h"

/* Copies and checks it. NULL gives an N150, and the copy always has a name. */
tw_status twi_read_chip(tw_chip *chip, const tw_chip *given, tw_error *error);

#endif
