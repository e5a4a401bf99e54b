/* Paths and folders. */
#ifndef TWI_IO_FOLDER_H
#define TWI_IO_FOLDER_H

#include "base/slice.h"
#include "tilewright/context.h"

/* What follows the last slash. */
const char *twi_base_name(const char *path);
/* Both return NULL if out of memory. A bare name's folder is ".". */
char *twi_path_join(const tw_allocator *allocator, const char *folder, const char *name);
char *twi_parent_folder(const tw_allocator *allocator, const char *path);
/* Whether a name from a file stays below the folder that it is joined to: it is not empty or
 * absolute, and no part of it is "..". */
bool twi_stays_inside(const char *name);
/* Follows links. */
bool twi_is_folder(const char *path);
/* As mkdir -p. */
tw_status twi_make_folders(const tw_allocator *allocator, const char *path, tw_error *error);

typedef struct twi_string_list {
    char **items;
    size_t count, capacity;
} twi_string_list;

/* The sorted names in a folder that end in `suffix`, hidden ones too, but not "." and "..". */
tw_status twi_list_folder(const tw_allocator *allocator, const char *folder, const char *suffix,
                          twi_string_list *names, tw_error *error);
void twi_string_list_sort(twi_string_list *names);
/* The list must be sorted. */
bool twi_string_list_has(const twi_string_list *names, const char *name);
void twi_string_list_free(const tw_allocator *allocator, twi_string_list *names);

#endif
