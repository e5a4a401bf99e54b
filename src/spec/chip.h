/* Taking a chip from a caller, and what its allocator gives. */
#ifndef TWI_SPEC_CHIP_H
#define TWI_SPEC_CHIP_H

#include "tilewright/chip.h"
#include "tilewright/spec.h"

/* Copies and checks it. NULL gives an N150, and the copy always has a name. */
tw_status twi_read_chip(tw_chip *chip, const tw_chip *given, tw_error *error);

/* The rest take a chip from twi_read_chip. */

/* The most that one bank of an otherwise empty memory can give. 0 for system memory, and for
 * the trace region, which a device does not have by default. */
uint64_t twi_allocatable_bytes(const tw_chip *chip, tw_buffer_type buffer);
/* What one page takes in a bank. */
uint64_t twi_slot_bytes(const tw_chip *chip, tw_buffer_type buffer, uint64_t page_bytes);
/* What a bank gives up for that many pages, or TWI_OVERFLOW. */
uint64_t twi_bank_bytes(const tw_chip *chip, tw_buffer_type buffer, uint64_t page_bytes,
                        uint64_t pages);

#endif
