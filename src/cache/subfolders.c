#include "cache/subfolders.h"

#include "base/slice.h"
#include "io/folder.h"
#include "io/new_file.h"

#include <stdio.h>
#include <string.h>

/* NULL if there is nothing wrong. */
static const char *fault_of_part(twi_slice part) {
    if (part.length == 0) {
        return "it is empty, or has a slash at an end or two slashes in a row";
    }
    if (twi_slice_is(part, ".") || twi_slice_is(part, "..")) {
        return "no part of it may be . or ..";
    }
    if (part.length > TWI_MAX_NAME_PART) {
        return "a part of it passes the limit of 255 bytes";
    }
    const bool is_reserved = twi_starts_with(part.start, TWI_MANIFEST_STEM ".") ||
                             twi_starts_with(part.start, TWI_TEMPORARY_STEM);
    const bool is_tensor = !part.start[part.length] && twi_ends_with(part.start, ".tensorbin");
    return is_reserved && !is_tensor ? "Tilewright keeps such names for its own files" : NULL;
}

tw_status twi_check_cache_path(const char *name, tw_error *error) {
    const char *fault =
        strlen(name) > TWI_MAX_CACHE_PATH ? "it passes the limit of 1,023 bytes" : NULL;
    const char *at = name;
    for (int depth = 0; !fault; depth++) {
        const twi_slice part = {at, strcspn(at, "/")};
        fault = depth > TWI_MAX_CACHE_DEPTH ? "it passes the limit of 16 subfolders"
                                            : fault_of_part(part);
        if (!fault && !at[part.length]) {
            return TW_OK;
        }
        at += part.length + 1;
    }
    return twi_invalid(error, "\"%.300s\" cannot name a file of a cache: %s", name, fault);
}

bool twi_in_same_folder(const char *a, const char *b) {
    return twi_slice_equal(twi_slice_between(a, twi_base_name(a)),
                           twi_slice_between(b, twi_base_name(b)));
}

static tw_status enter(const char *path, bool make, tw_error *error) {
    struct stat found;
    if (lstat(path, &found) != 0) {
        if (errno == ENOENT && !make) {
            return TW_OK;
        }
        /* Another rank may be quicker. */
        if (errno != ENOENT || (mkdir(path, 0777) != 0 && errno != EEXIST) ||
            lstat(path, &found) != 0) {
            return twi_system_error(error, errno, "make the folder", path);
        }
    }
    if (!S_ISDIR(found.st_mode)) {
        return twi_fail(error, TW_ERROR_IO, "cannot write into %s: it is %s", path,
                        S_ISLNK(found.st_mode)
                            ? "a symbolic link, which could lead outside the cache"
                            : "not a folder");
    }
    return TW_OK;
}

tw_status twi_enter_subfolders(const char *cache, const char *name, bool make, tw_error *error) {
    for (const char *slash = name; (slash = strchr(slash, '/')); slash++) {
        char path[TWI_PATH_BYTES];
        if (snprintf(path, sizeof path, "%s/%.*s", cache, (int)(slash - name), name) >=
            TWI_PATH_BYTES) {
            return twi_system_error(error, ENAMETOOLONG, "write into", cache);
        }
        TWI_TRY(enter(path, make, error));
    }
    return TW_OK;
}
