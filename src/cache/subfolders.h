/* Names that hold subfolders, and keeping them inside their cache. */
#ifndef TWI_CACHE_SUBFOLDERS_H
#define TWI_CACHE_SUBFOLDERS_H

#include "tilewright/context.h"

#define TWI_MANIFEST_STEM "tilewright-manifest"

enum { TWI_MAX_CACHE_PATH = 1023, TWI_MAX_NAME_PART = 255, TWI_MAX_CACHE_DEPTH = 16 };

/* Refuses what cannot be a file's path below a cache: one that is absolute, too long or too deep,
 * that has an empty part, "." or "..", or that could be taken for one of our own files. */
tw_status twi_check_cache_path(const char *name, tw_error *error);

bool twi_in_same_folder(const char *a, const char *b);

/* Refuses if a subfolder on the way to `name` is a symbolic link or a file. With `make`, creates
 * those that are missing. */
tw_status twi_enter_subfolders(const char *cache, const char *name, bool make, tw_error *error);

#endif
