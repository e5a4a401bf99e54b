#define _GNU_SOURCE /* For sync_file_range and syncfs, which only save time. */
#include "io/flush.h"

#include "io/long_read.h"

#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* A whole file system's flush also waits for other programs' data, so a few files go one by one. */
enum { MOST_SINGLE_FLUSHES = 32 };

void twi_start_flush(const twi_file *file) {
#ifdef __linux__
    sync_file_range(file->descriptor, 0, 0, SYNC_FILE_RANGE_WRITE);
#else
    (void)file;
#endif
}

twi_flush_round twi_flush_round_of(size_t count) {
    return (twi_flush_round){.is_large = count > MOST_SINGLE_FLUSHES};
}

/* Only where syncfs promises as much as fsync does: FUSE, for one, does not pass it on. Returns 0,
 * or -1 with errno set. */
static int flush_device(int descriptor, bool *flushed) {
    *flushed = false;
#ifdef __linux__
    *flushed = twi_is_local(descriptor);
    return *flushed ? syncfs(descriptor) : 0;
#else
    (void)descriptor;
    return 0;
#endif
}

static int flush_one(int descriptor) {
#ifdef F_FULLFSYNC
    /* On macOS, fsync leaves the data in the drive's own cache. */
    if (fcntl(descriptor, F_FULLFSYNC) == 0) {
        return 0;
    }
#endif
    int result;
    do {
        result = fsync(descriptor);
    } while (result != 0 && errno == EINTR);
    /* EROFS is a failure: ext4 gives it once an error has stopped all writing. */
    return result != 0 && (errno == EINVAL || errno == ENOTSUP) ? 0 : result;
}

static int flush(twi_flush_round *round, int descriptor) {
    struct stat found;
    if (!round || !round->is_large || fstat(descriptor, &found) != 0) {
        return flush_one(descriptor);
    }
    /* On overlayfs, files and folders are of different devices. */
    twi_flushed_device *last = &round->last[S_ISDIR(found.st_mode) != 0];
    if (!last->is_known || last->device != found.st_dev) {
        *last = (twi_flushed_device){.is_known = true, .device = found.st_dev};
        if (flush_device(descriptor, &last->is_flushed) != 0) {
            return -1;
        }
    }
    return last->is_flushed ? 0 : flush_one(descriptor);
}

tw_status twi_flush_file(twi_flush_round *round, const twi_file *file, tw_error *error) {
    return flush(round, file->descriptor) == 0
               ? TW_OK
               : twi_system_error(error, errno, "write", file->path);
}

tw_status twi_flush_path(twi_flush_round *round, const char *path, tw_error *error) {
    twi_file file = {.path = path, .descriptor = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK)};
    if (file.descriptor < 0) {
        return errno == ENOENT || errno == EACCES ? TW_OK
                                                  : twi_system_error(error, errno, "flush", path);
    }
    const tw_status status = twi_flush_file(round, &file, error);
    twi_file_close(&file);
    return status;
}

tw_status twi_flush_below(twi_flush_round *round, const char *folder, const char *name,
                          const char *before, tw_error *error) {
    char path[PATH_MAX];
    if (snprintf(path, sizeof path, "%s/%s", folder, name) >= PATH_MAX) {
        return twi_system_error(error, ENAMETOOLONG, "flush a file in", folder);
    }
    char *below = path + strlen(folder) + 1;
    TWI_TRY(twi_flush_path(round, path, error));
    for (char *slash; (slash = strrchr(below, '/')) &&
                      strncmp(before, name, (size_t)(slash - below) + 1) != 0;) {
        *slash = '\0';
        TWI_TRY(twi_flush_path(round, path, error));
    }
    return TW_OK;
}

tw_status twi_flush_ancestors(twi_flush_round *round, const char *folder, tw_error *error) {
    char path[PATH_MAX];
    struct stat first;
    if (!realpath(folder, path) || stat(path, &first) != 0) {
        return twi_flush_path(round, folder, error);
    }
    /* Nothing above a mount point can be new. */
    for (struct stat next = first; next.st_dev == first.st_dev;) {
        TWI_TRY(twi_flush_path(round, path, error));
        char *slash = strrchr(path, '/');
        if (!slash || !slash[1]) {
            break;
        }
        slash[slash == path] = '\0';
        if (stat(path, &next) != 0) {
            return twi_system_error(error, errno, "flush", path);
        }
    }
    return TW_OK;
}
