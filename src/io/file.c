#include "io/file.h"

#include "base/arith.h"
#include "base/error.h"
#include "base/memory.h"
#include "io/long_read.h"

#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#ifdef __APPLE__
#define st_mtim st_mtimespec
#endif

void twi_set_system_error(tw_error *error, int number, const char *action, const char *path) {
    char reason[128] = "unknown error";
    strerror_r(number, reason, sizeof reason);
    twi_error_set(error, number == ENOENT ? TW_ERROR_NOT_FOUND : TW_ERROR_IO, "cannot %s %s: %s",
                  action, path, reason);
}

static tw_status explain_failed_open(const char *path, int number, tw_error *error) {
    struct stat link;
    if (number == ENOENT && lstat(path, &link) == 0) {
        return twi_fail(error, TW_ERROR_NOT_FOUND,
                        "%s is a link to a file that is missing, as after a download that did not "
                        "finish; download it again",
                        path);
    }
    return twi_system_error(error, number, "open", path);
}

tw_status twi_file_open(const char *path, twi_file *file, tw_error *error) {
    twi_file opened = {.path = path, .descriptor = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK)};
    if (opened.descriptor < 0) {
        return explain_failed_open(path, errno, error);
    }
    tw_status status = TW_OK;
    if (fstat(opened.descriptor, &opened.opened) != 0) {
        status = twi_system_error(error, errno, "open", path);
    } else if (!S_ISREG(opened.opened.st_mode)) {
        status = twi_fail(error, TW_ERROR_IO, "%s is a %s, not a regular file", path,
                          S_ISDIR(opened.opened.st_mode) ? "folder" : "pipe or a device");
    }
    if (status != TW_OK) {
        close(opened.descriptor);
        return status;
    }
    opened.bytes = (uint64_t)opened.opened.st_size;
    opened.is_remote = opened.bytes > 4 * TWI_LONG_READ_BYTES && !twi_is_local(opened.descriptor);
    *file = opened;
    return TW_OK;
}

void twi_file_close(twi_file *file) {
    if (file->path) {
        close(file->descriptor);
        file->path = NULL;
    }
}

tw_status twi_file_read(void *user, uint64_t offset, void *data, size_t bytes, tw_error *error) {
    const twi_file *file = user;
    const bool is_long = bytes >= TWI_LONG_READ_BYTES;
    size_t done = 0;
    if (is_long && file->is_remote) {
        twi_request_range(file->descriptor, offset, bytes);
    } else if (is_long && file->is_read_once) { /* A short read may share pages with the next. */
        done = twi_read_uncached(file->descriptor, offset, data, bytes);
    }
    while (done < bytes) {
        const ssize_t count = pread(file->descriptor, (char *)data + done,
                                    twi_min(bytes - done, 1 << 30), (off_t)(offset + done));
        if (count > 0) {
            done += (size_t)count;
        } else if (count == 0) {
            return twi_fail(error, TW_ERROR_FORMAT,
                            "%s has no byte %" PRIu64 ", though it had %" PRIu64
                            " bytes when it was opened; it shrank while it was being read",
                            file->path, offset + done, file->bytes);
        } else if (errno != EINTR) {
            return twi_system_error(error, errno, "read", file->path);
        }
    }
    return TW_OK;
}

tw_status twi_file_check_unchanged(const twi_file *file, tw_error *error) {
    struct stat now;
    if (fstat(file->descriptor, &now) != 0) {
        return twi_system_error(error, errno, "read", file->path);
    }
    if (now.st_size != file->opened.st_size || now.st_mtim.tv_sec != file->opened.st_mtim.tv_sec ||
        now.st_mtim.tv_nsec != file->opened.st_mtim.tv_nsec) {
        return twi_fail(error, TW_ERROR_IO,
                        "%s changed while it was being read; try again when nothing writes to it",
                        file->path);
    }
    return TW_OK;
}

static tw_status check_unchanged(void *file, tw_error *error) {
    return twi_file_check_unchanged(file, error);
}

twi_input twi_file_input(const twi_file *file) {
    return (twi_input){
        .read = twi_file_read, .user = (void *)file, .check_unchanged = check_unchanged};
}

bool twi_file_is_at(const twi_file *file, const char *path) {
    struct stat other;
    return stat(path, &other) == 0 && twi_same_file(&other, &file->opened);
}

static tw_status load(const tw_allocator *allocator, twi_file *file, uint64_t limit, char **data,
                      tw_error *error) {
    if (file->bytes > limit) {
        return twi_fail(error, TW_ERROR_UNSUPPORTED,
                        "%s has %" PRIu64 " bytes; the limit for such a file is %" PRIu64,
                        file->path, file->bytes, limit);
    }
    char *buffer = twi_alloc_uninitialised(allocator, file->bytes + 1);
    if (!buffer) {
        return twi_out_of_memory(error);
    }
    const tw_status status = twi_file_read(file, 0, buffer, file->bytes, error);
    if (status != TW_OK) {
        twi_free(allocator, buffer);
        return status;
    }
    buffer[file->bytes] = '\0';
    *data = buffer;
    return TW_OK;
}

tw_status twi_load_file(const tw_allocator *allocator, const char *path, uint64_t limit,
                        char **data, size_t *length, tw_error *error) {
    twi_file file;
    TWI_TRY(twi_file_open(path, &file, error));
    const tw_status status = load(allocator, &file, limit, data, error);
    if (status == TW_OK) {
        *length = file.bytes;
    }
    twi_file_close(&file);
    return status;
}
