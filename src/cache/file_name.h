/* The names of cache files. A name is a path below the cache. */
#ifndef TWI_CACHE_FILE_NAME_H
#define TWI_CACHE_FILE_NAME_H

#include "cache/subfolders.h"
#include "tilewright/files.h"

typedef struct twi_file_name {
    char text[TWI_MAX_CACHE_PATH + 1];
} twi_file_name;

typedef enum twi_name_form {
    TWI_NAME_TENSOR, /* A tensor's name. Its slashes are escaped, and it gets the usual ending. */
    TWI_NAME_STEM,   /* A path that gets the ending that ttnn.as_tensor adds. */
    TWI_NAME_WHOLE   /* A path with its own ending. */
} twi_name_form;

/* Writes backslashes and control characters as %XX, and refuses a name that could lead outside
 * the cache, is too long or does not end in .tensorbin. It does not look at the disk. */
tw_status twi_cache_file_name(const char *text, twi_name_form form, const tw_spec *spec,
                              twi_file_name *name, tw_error *error);
/* The length of a file's name up to its dtype and layout, or else up to its suffix. */
size_t twi_stem_length(const char *file_name);
/* False if the name states a dtype or a layout that is not the spec's. */
bool twi_name_fits_spec(const char *file_name, const tw_spec *spec);
/* Whether it is a name that models give to the KV caches that they fill as they run. */
bool twi_is_run_time_name(const char *name);

#endif
