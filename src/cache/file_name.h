/* The names of cache files, and finding a file by its name. */
#ifndef TWI_CACHE_FILE_NAME_H
#define TWI_CACHE_FILE_NAME_H

#include "tilewright/files.h"

enum { TWI_MAX_FILE_NAME = 255 };

typedef struct twi_file_name {
    char text[TWI_MAX_FILE_NAME + 1];
} twi_file_name;

/* The name that ttnn.as_tensor looks for, with slashes and control characters written as %XX. */
tw_status twi_cache_file_name(const char *stem, const tw_spec *spec, twi_file_name *name,
                              tw_error *error);
/* The length of a file's name without its dtype, its layout and its suffix. */
size_t twi_stem_length(const char *file_name);
/* False if the name states a dtype or a layout that is not the spec's. */
bool twi_name_fits_spec(const char *file_name, const tw_spec *spec);

/* 0 if there is no such file. With no folder, `name` is a path. */
uint64_t twi_size_in_folder(const char *folder, const char *name);
bool twi_is_absent_from(const char *folder, const char *name);
tw_status twi_open_in_folder(tw_context *context, const char *folder, const char *name,
                             tw_tensorbin **file, tw_error *error);

#endif
