/* Paths below a cache's folder, and what the disk has there. */
#ifndef TWI_CACHE_PATHS_H
#define TWI_CACHE_PATHS_H

#include "io/folder.h"
#include "io/new_file.h"
#include "tilewright/files.h"

/* False if the path would be too long. With no folder, `name` is a path. */
bool twi_path_in_folder(char path[TWI_PATH_BYTES], const char *folder, const char *name);
/* A prefix is a subfolder's path from the root with its final slash, or "" for the root itself.
 * Both return NULL if out of memory. */
char *twi_folder_of_prefix(const tw_allocator *allocator, const char *root, const char *prefix);
char *twi_prefixed_name(const tw_allocator *allocator, twi_slice prefix, const char *name);
/* Appends such a name. False if out of memory. */
bool twi_add_prefixed_name(const tw_allocator *allocator, twi_string_list *names, twi_slice prefix,
                           const char *name);
/* What follows a path's first slash; NULL if it has none. */
const char *twi_below_first_folder(const char *path);

/* False unless both exist. */
bool twi_is_same_folder(const char *a, const char *b);
/* 0 if there is no such file. */
uint64_t twi_size_in_folder(const char *folder, const char *name);
bool twi_is_absent_from(const char *folder, const char *name);
tw_status twi_open_in_folder(tw_context *context, const char *folder, const char *name,
                             tw_tensorbin **file, tw_error *error);

#endif
