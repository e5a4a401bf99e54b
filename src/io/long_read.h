/* What makes long reads fast, where the system's own habits do not. None of it changes a result. */
#ifndef TWI_IO_LONG_READ_H
#define TWI_IO_LONG_READ_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum { TWI_LONG_READ_BYTES = 256 << 10 };

/* Whether the file is on one of the usual file systems of a machine's own disks or memory. */
bool twi_is_local(int descriptor);

/* Network file systems fetch a long read in small requests, one after another. This sends them all
 * at once, with those for as many bytes again. */
void twi_request_range(int descriptor, uint64_t offset, size_t bytes);

/* Reads without adding to the page cache, and leaves there what it finds there. Returns the count
 * of bytes, which is 0 after a failure or where the system cannot do this. */
size_t twi_read_uncached(int descriptor, uint64_t offset, void *data, size_t bytes);

#endif
