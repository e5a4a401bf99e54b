/* An output that appears under its name only when it is complete and on the disk.
 *
 * Until then it has no name at all where the file system allows that, so that not even kill -9
 * leaves anything behind. Elsewhere it has a hidden temporary name in the same folder. */
#ifndef TWI_IO_NEW_FILE_H
#define TWI_IO_NEW_FILE_H

#include "io/file.h"
#include "io/temporary.h"

#include <pthread.h>
#include <stdatomic.h>

typedef struct twi_new_file {
    twi_file file; /* Has the final path. twi_file_read reads back what was written. */
    bool no_sync;  /* Set it after twi_new_file_create, and nothing is flushed. */
    bool has_temporary_name;
    pthread_mutex_t writing;
    atomic_uint_fast64_t bytes_written;
    char temporary[TWI_PATH_BYTES];
} twi_new_file;

/* `path` is borrowed. A link there is replaced, not followed, and a file there passes on its
 * permissions. Refuses what twi_check_target does, and a size that the disk has no room for. End
 * with commit or discard. */
tw_status twi_new_file_create(const char *path, uint64_t bytes, twi_new_file *file,
                              tw_error *error);
/* A twi_write whose `user` is a twi_new_file. The disk starts on the data as it comes. */
tw_status twi_new_file_write(void *user, uint64_t offset, const void *data, size_t bytes,
                             tw_error *error);
/* Flushes the file, names it in one step, and flushes the name; on failure discards it. Without
 * `replace`, a name that is taken gives TW_ERROR_INVALID, which no other failure does. */
tw_status twi_new_file_commit(twi_new_file *file, bool replace, tw_error *error);
/* The same with no flush, for a caller that flushes many files at once. */
tw_status twi_new_file_name(twi_new_file *file, bool replace, tw_error *error);
/* Does nothing to a file that is zeroed, committed or discarded. */
void twi_new_file_discard(twi_new_file *file);

/* Create, write and commit, replacing. */
tw_status twi_save_file(const char *path, const void *data, size_t bytes, tw_error *error);

/* Writes all the bytes to any open file. */
tw_status twi_write_at(const twi_file *file, uint64_t offset, const void *data, size_t bytes,
                       tw_error *error);
/* Gives a file the mode of another, whatever the umask, and its owner and group if we may. */
void twi_copy_permissions(const twi_file *file, const struct stat *like);

/* For a path that a user named: if it is a link, `target` is where it leads; if not, a copy. */
tw_status twi_follow_link(const char *path, char target[TWI_PATH_BYTES], tw_error *error);
/* Refuses a path that no file of ours can take: a folder, a device, or another user's file in a
 * sticky folder. `found` is what is there, with a mode of 0 if nothing is. */
tw_status twi_check_target(const char *path, struct stat *found, tw_error *error);
/* Refuses if the folder's file system says that it has fewer bytes free. */
tw_status twi_check_free_space(const char *folder, uint64_t bytes, tw_error *error);

typedef struct twi_free_space {
    uint64_t bytes, files; /* UINT64_MAX if the file system does not say. */
    uint64_t block_bytes;
} twi_free_space;

twi_free_space twi_free_space_in(const char *folder);

#endif
