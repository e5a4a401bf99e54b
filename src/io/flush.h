/* Getting files and their names onto the disk, so that they outlast a power cut. */
#ifndef TWI_IO_FLUSH_H
#define TWI_IO_FLUSH_H

#include "io/file.h"

/* Asks the system to begin writing a file's data, and does not wait for the end. */
void twi_start_flush(const twi_file *file);

typedef struct twi_flushed_device {
    bool is_known, is_flushed;
    dev_t device;
} twi_flushed_device;

/* One round of flushes, of things that were all written before it began. Each flush waits for the
 * disk, so a round of many flushes their whole file system once instead. */
typedef struct twi_flush_round {
    bool is_large;
    twi_flushed_device last[2]; /* Of a file, and of a folder. */
} twi_flush_round;

twi_flush_round twi_flush_round_of(size_t count);

/* A NULL round is a round of one. A file system that has no way to flush is no failure. */
tw_status twi_flush_file(twi_flush_round *round, const twi_file *file, tw_error *error);
/* A file, or the names in a folder. Passes over one that is gone, or that we may not open. */
tw_status twi_flush_path(twi_flush_round *round, const char *path, tw_error *error);
/* The file `name` below a folder, and the subfolders on the way to it, but for those that the name
 * `before` has too. */
tw_status twi_flush_below(twi_flush_round *round, const char *folder, const char *name,
                          const char *before, tw_error *error);
/* A folder and those above it, any of which may be new. */
tw_status twi_flush_ancestors(twi_flush_round *round, const char *folder, tw_error *error);

#endif
