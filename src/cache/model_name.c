#include "cache/model_name.h"

#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

/* The last part of a path, without the slashes after it. */
static twi_slice last_part(const char *path, size_t length) {
    while (length > 0 && path[length - 1] == '/') {
        length--;
    }
    size_t begin = length;
    while (begin > 0 && path[begin - 1] != '/') {
        begin--;
    }
    return (twi_slice){path + begin, length - begin};
}

static twi_slice part_before(const char *path, twi_slice part) {
    return last_part(path, (size_t)(part.start - path));
}

void twi_whole_path(const char *given, char path[TWI_PATH_BYTES]) {
    const size_t length = (size_t)(twi_slice_end(last_part(given, strlen(given))) - given);
    size_t at = 0;
    if (*given != '/' && getcwd(path, TWI_PATH_BYTES - 1)) {
        at = strlen(path);
        path[at++] = '/';
    }
    snprintf(path + at, TWI_PATH_BYTES - at, "%.*s", (int)twi_max(length, 1), given);
}

static void put_repository(twi_slice folder, char path[TWI_PATH_BYTES]) {
    size_t length = 0;
    twi_slice_take(&folder, "models--");
    while (folder.length > 0) {
        if (twi_slice_take(&folder, "--")) {
            path[length++] = '/';
        } else {
            path[length++] = *folder.start++;
            folder.length--;
        }
    }
    path[length] = '\0';
}

void twi_model_path(const char *folder, char path[TWI_PATH_BYTES]) {
    twi_whole_path(folder, path);
    char resolved[TWI_PATH_BYTES];
    if (!realpath(folder, resolved)) {
        return;
    }
    const twi_slice given = last_part(folder, strlen(folder));
    const twi_slice parent = part_before(resolved, last_part(resolved, strlen(resolved)));
    if (twi_slice_is(parent, "snapshots")) {
        put_repository(part_before(resolved, parent), path);
    } else if (strspn(given.start, ".") >= given.length) {
        memcpy(path, resolved, strlen(resolved) + 1);
    }
}
