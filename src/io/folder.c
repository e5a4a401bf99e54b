#include "io/folder.h"

#include "base/error.h"
#include "base/memory.h"
#include "base/sort.h"
#include "io/file.h"

#include <dirent.h>
#include <stdio.h>
#include <string.h>

const char *twi_base_name(const char *path) {
    const char *slash = strrchr(path, '/');
    return slash ? slash + 1 : path;
}

char *twi_path_join(const tw_allocator *allocator, const char *folder, const char *name) {
    const size_t capacity = strlen(folder) + strlen(name) + 2;
    char *path = twi_alloc_uninitialised(allocator, capacity);
    if (path) {
        snprintf(path, capacity, "%s%s%s", folder, twi_ends_with(folder, "/") ? "" : "/", name);
    }
    return path;
}

char *twi_parent_folder(const tw_allocator *allocator, const char *path) {
    const size_t length = (size_t)(twi_base_name(path) - path);
    if (length == 0) {
        return twi_duplicate_string(allocator, ".", 1);
    }
    return twi_duplicate_string(allocator, path, length > 1 ? length - 1 : 1);
}

bool twi_stays_inside(const char *name) {
    return name[0] != '\0' && name[0] != '/' && strcmp(name, "..") != 0 &&
           strncmp(name, "../", 3) != 0 && !strstr(name, "/../") && !twi_ends_with(name, "/..");
}

bool twi_is_folder(const char *path) {
    struct stat status;
    return stat(path, &status) == 0 && S_ISDIR(status.st_mode);
}

static tw_status make_folder(const char *path, tw_error *error) {
    if (mkdir(path, 0777) == 0) {
        return TW_OK;
    }
    const int number = errno == EEXIST ? ENOTDIR : errno;
    return twi_is_folder(path) ? TW_OK : twi_system_error(error, number, "make the folder", path);
}

tw_status twi_make_folders(const tw_allocator *allocator, const char *path, tw_error *error) {
    char *part = twi_duplicate_string(allocator, path, strlen(path));
    if (!part) {
        return twi_out_of_memory(error);
    }
    tw_status status = TW_OK;
    for (char *at = part; *at && status == TW_OK; at++) {
        if (*at == '/' && at > part) {
            *at = '\0';
            status = make_folder(part, error);
            *at = '/';
        }
    }
    twi_free(allocator, part);
    return status == TW_OK ? make_folder(path, error) : status;
}

static tw_status read_names(const tw_allocator *allocator, DIR *stream, const char *folder,
                            const char *suffix, twi_string_list *names, tw_error *error) {
    for (;;) {
        errno = 0;
        const struct dirent *entry = readdir(stream);
        if (!entry) {
            return errno ? twi_system_error(error, errno, "list", folder) : TW_OK;
        }
        const char *name = entry->d_name;
        if (!twi_ends_with(name, suffix) || strcmp(name, ".") == 0 || strcmp(name, "..") == 0) {
            continue;
        }
        if (!twi_reserve(allocator, &names->items, &names->capacity, names->count + 1,
                         sizeof(char *))) {
            return twi_out_of_memory(error);
        }
        names->items[names->count] = twi_duplicate_string(allocator, name, strlen(name));
        if (!names->items[names->count++]) {
            return twi_out_of_memory(error);
        }
    }
}

static int compare_names(const void *a, const void *b) {
    return strcmp(*(char *const *)a, *(char *const *)b);
}

void twi_string_list_sort(twi_string_list *names) {
    twi_sort(names->items, names->count, sizeof(char *), compare_names);
}

bool twi_string_list_has(const twi_string_list *names, const char *name) {
    return twi_search(&name, names->items, names->count, sizeof name, compare_names);
}

tw_status twi_list_folder(const tw_allocator *allocator, const char *folder, const char *suffix,
                          twi_string_list *names, tw_error *error) {
    *names = (twi_string_list){0};
    DIR *stream = opendir(folder);
    if (!stream) {
        return twi_system_error(error, errno, "list", folder);
    }
    const tw_status status = read_names(allocator, stream, folder, suffix, names, error);
    closedir(stream);
    if (status != TW_OK) {
        twi_string_list_free(allocator, names);
    }
    twi_string_list_sort(names);
    return status;
}

void twi_string_list_free(const tw_allocator *allocator, twi_string_list *names) {
    for (size_t i = 0; i < names->count; i++) {
        twi_free(allocator, names->items[i]);
    }
    twi_free(allocator, names->items);
    *names = (twi_string_list){0};
}
