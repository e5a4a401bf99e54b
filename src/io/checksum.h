/* Checksums are 64-bit XXH3 of a whole file, as `xxhsum -H3` prints them. */
#ifndef TWI_IO_CHECKSUM_H
#define TWI_IO_CHECKSUM_H

#include "io/file.h"
#include "tilewright/files.h"

uint64_t twi_hash(const void *data, size_t bytes, uint64_t seed);

/* The checksum of a file that is being written, in any order and by any threads. */
typedef struct twi_checksum twi_checksum;

/* NULL if out of memory. Release it with twi_checksum_free. */
twi_checksum *twi_checksum_create(const tw_allocator *allocator);
void twi_checksum_free(const tw_allocator *allocator, twi_checksum *checksum);
/* Takes the bytes while they are in the CPU's cache, if they are the next ones in the file. */
void twi_checksum_offer(twi_checksum *checksum, uint64_t offset, const void *data, size_t bytes);
/* Reads whatever was not taken from the file. */
tw_status twi_checksum_finish(twi_checksum *checksum, const twi_file *file,
                              const tw_progress *progress, uint64_t *value, tw_error *error);

/* In both, `progress` may be NULL. */
tw_status twi_checksum_file(const tw_allocator *allocator, const twi_file *file,
                            const tw_progress *progress, uint64_t *value, tw_error *error);

#endif
