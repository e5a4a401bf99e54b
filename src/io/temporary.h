/* The hidden names of files that are not complete yet. */
#ifndef TWI_IO_TEMPORARY_H
#define TWI_IO_TEMPORARY_H

#define TWI_TEMPORARY_STEM ".tilewright-"

enum { TWI_PATH_BYTES = 4096, TWI_TEMPORARY_NAME_BYTES = 96 };

/* A name in the folder of `path` that says which machine and process it belongs to. */
void twi_temporary_name(const char *path, int attempt, char temporary[TWI_PATH_BYTES]);

/* Removes the temporary files, in a folder or below it, that dead processes of this machine left,
 * and any that nobody has written to for a day. Follows no link. */
void twi_remove_stale_temporaries(const char *folder);

#endif
