/* Checksums are 64-bit XXH3 of a whole file, as `xxhsum -H3` prints them. */
#ifndef TWI_IO_CHECKSUM_H
#define TWI_IO_CHECKSUM_H

#include "io/file.h"
#include "tilewright/files.h"

uint64_t twi_hash(const void *data, size_t bytes, uint64_t seed);

/* The checksum of a file whose bytes come in any order, and from any threads. */
typedef struct twi_checksum twi_checksum;

/* NULL if out of memory. Release it with twi_checksum_free. */
twi_checksum *twi_checksum_create(tw_context *context, uint64_t file_bytes);
void twi_checksum_free(twi_checksum *checksum);
/* Takes some of the file's bytes, each at most once. It leaves those that would cost too much
 * memory, or that begin or end within one of XXH3's 64-byte stripes. */
tw_status twi_checksum_offer(twi_checksum *checksum, uint64_t offset, const void *data,
                             size_t bytes, tw_error *error);
/* Reads from the file whatever was not taken. Here and below, `progress` may be NULL. */
tw_status twi_checksum_finish(twi_checksum *checksum, const twi_file *file,
                              const tw_progress *progress, uint64_t *value, tw_error *error);

tw_status twi_checksum_file(tw_context *context, const twi_file *file, const tw_progress *progress,
                            uint64_t *value, tw_error *error);

#endif
