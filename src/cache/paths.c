#include "cache/paths.h"

#include "base/memory.h"

#include <stdio.h>

bool twi_path_in_folder(char path[TWI_PATH_BYTES], const char *folder, const char *name) {
    return snprintf(path, TWI_PATH_BYTES, "%s%s%s", folder ? folder : "", folder ? "/" : "", name) <
           TWI_PATH_BYTES;
}

char *twi_folder_of_prefix(const tw_allocator *allocator, const char *root, const char *prefix) {
    return *prefix ? twi_path_join(allocator, root, prefix)
                   : twi_duplicate_string(allocator, root, strlen(root));
}

char *twi_prefixed_name(const tw_allocator *allocator, twi_slice prefix, const char *name) {
    const size_t bytes = prefix.length + strlen(name) + 1;
    char *path = twi_alloc_uninitialised(allocator, bytes);
    if (path) {
        snprintf(path, bytes, "%.*s%s", (int)prefix.length, prefix.start, name);
    }
    return path;
}

bool twi_add_prefixed_name(const tw_allocator *allocator, twi_string_list *names, twi_slice prefix,
                           const char *name) {
    char *path =
        twi_reserve(allocator, &names->items, &names->capacity, names->count + 1, sizeof path)
            ? twi_prefixed_name(allocator, prefix, name)
            : NULL;
    if (path) {
        names->items[names->count++] = path;
    }
    return path != NULL;
}

const char *twi_below_first_folder(const char *path) {
    const char *slash = strchr(path, '/');
    return slash ? slash + 1 : NULL;
}

bool twi_is_same_folder(const char *a, const char *b) {
    struct stat found[2];
    return stat(a, &found[0]) == 0 && stat(b, &found[1]) == 0 &&
           twi_same_file(&found[0], &found[1]);
}

uint64_t twi_size_in_folder(const char *folder, const char *name) {
    char path[TWI_PATH_BYTES];
    struct stat found;
    return twi_path_in_folder(path, folder, name) && stat(path, &found) == 0
               ? (uint64_t)found.st_size
               : 0;
}

bool twi_is_absent_from(const char *folder, const char *name) {
    char path[TWI_PATH_BYTES];
    struct stat found;
    return twi_path_in_folder(path, folder, name) && lstat(path, &found) != 0 && errno == ENOENT;
}

tw_status twi_open_in_folder(tw_context *context, const char *folder, const char *name,
                             tw_tensorbin **file, tw_error *error) {
    char *path = twi_path_join(twi_allocator(context), folder, name);
    if (!path) {
        return twi_out_of_memory(error);
    }
    const tw_status status = tw_tensorbin_open(context, path, file, error);
    twi_free(twi_allocator(context), path);
    return status;
}
