/* An output that appears under its name only when it is complete.
 *
 * Until then it has no name at all where the file system allows that, so that not even kill -9
 * leaves anything behind. Elsewhere it has a hidden temporary name in the same folder. */
#ifndef TWI_IO_NEW_FILE_H
#define TWI_IO_NEW_FILE_H

#include "io/file.h"

#define TWI_TEMPORARY_STEM ".tilewright-"

enum { TWI_PATH_BYTES = 4096 };

typedef struct twi_new_file {
    twi_file file; /* Has the final path. twi_file_read reads back what was written. */
    bool has_temporary_name;
    char temporary[TWI_PATH_BYTES];
} twi_new_file;

/* `path` is borrowed. A link there is replaced, not followed. Refuses a path that is a folder or a
 * device, and a size that the disk has no room for. End with commit or discard. */
tw_status twi_new_file_create(const char *path, uint64_t bytes, twi_new_file *file,
                              tw_error *error);
/* A twi_write whose `user` is a twi_new_file. */
tw_status twi_new_file_write(void *user, uint64_t offset, const void *data, size_t bytes,
                             tw_error *error);
/* Gives the file its name in one step; on failure discards it. Without `replace`, a name that is
 * taken gives TW_ERROR_INVALID, which no other failure does. */
tw_status twi_new_file_commit(twi_new_file *file, bool replace, tw_error *error);
/* Does nothing to a file that is zeroed, committed or discarded. */
void twi_new_file_discard(twi_new_file *file);

/* Create, write and commit, replacing. */
tw_status twi_save_file(const char *path, const void *data, size_t bytes, tw_error *error);

/* For a path that a user named: if it is a link, `target` is where it leads; if not, a copy. */
tw_status twi_follow_link(const char *path, char target[TWI_PATH_BYTES], tw_error *error);
/* Refuses if the folder's file system says that it has fewer bytes free. */
tw_status twi_check_free_space(const char *folder, uint64_t bytes, tw_error *error);
/* Removes the temporary files that dead processes of this machine left in a folder or below it.
 * Follows no link. */
void twi_remove_stale_temporaries(const char *folder);

#endif
