#define _GNU_SOURCE /* For O_TMPFILE, which has a fallback. */
#include "io/new_file.h"

#include "base/arith.h"
#include "base/text.h"
#include "io/folder.h"
#include "tilewright/files.h"

#include <dirent.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/statvfs.h>
#include <time.h>
#include <unistd.h>

enum { NAME_ATTEMPTS = 100, TEMPORARY_NAME_BYTES = 96, MOST_SWEPT_DEPTH = 16 };

/* ".tilewright-MACHINE-". Machines that share a folder must not judge each other's process ids. */
static twi_label temporary_prefix(void) {
    char host[256] = {0};
    gethostname(host, sizeof host - 1);
    struct stat process_ids;
    uint64_t machine = stat("/proc/self/ns/pid", &process_ids) == 0 ? process_ids.st_ino : 0;
    for (const char *at = host; *at; at++) {
        machine = machine * 1000003 + (unsigned char)*at;
    }
    twi_label prefix;
    snprintf(prefix.text, sizeof prefix.text, TWI_TEMPORARY_STEM "%016" PRIx64 "-", machine);
    return prefix;
}

static size_t folder_length(const char *path) {
    return (size_t)(twi_base_name(path) - path);
}

static void choose_temporary_name(twi_new_file *file, const char *path, int attempt) {
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    snprintf(file->temporary, sizeof file->temporary, "%.*s%s%ld-%lx-%d.tmp",
             (int)folder_length(path), path, temporary_prefix().text, (long)getpid(),
             (unsigned long)now.tv_nsec, attempt);
}

static bool is_stale(const char *name, const char *prefix) {
    const size_t length = strlen(prefix);
    if (strncmp(name, prefix, length) != 0 || !twi_ends_with(name, ".tmp")) {
        return false;
    }
    const pid_t owner = (pid_t)strtol(name + length, NULL, 10);
    return owner > 0 && kill(owner, 0) != 0 && errno == ESRCH;
}

/* Closes the descriptor, which may be -1. */
static void sweep(int folder, const char *prefix, int depth) {
    DIR *stream = folder < 0 ? NULL : fdopendir(folder);
    if (!stream) {
        if (folder >= 0) {
            close(folder);
        }
        return;
    }
    for (const struct dirent *entry; (entry = readdir(stream));) {
        const char *name = entry->d_name;
        if (is_stale(name, prefix)) {
            unlinkat(folder, name, 0);
        } else if ((entry->d_type == DT_DIR || entry->d_type == DT_UNKNOWN) &&
                   depth < MOST_SWEPT_DEPTH && strcmp(name, ".") != 0 && strcmp(name, "..") != 0) {
            sweep(openat(folder, name, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC), prefix,
                  depth + 1);
        }
    }
    closedir(stream);
}

void twi_remove_stale_temporaries(const char *folder) {
    sweep(open(folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC), temporary_prefix().text, 0);
}

tw_status twi_check_free_space(const char *folder, uint64_t bytes, tw_error *error) {
    struct statvfs disk;
    /* Some file systems report no size at all. */
    if (statvfs(folder, &disk) != 0 || disk.f_blocks == 0) {
        return TW_OK;
    }
    const uint64_t room = twi_mul(geteuid() == 0 ? disk.f_bfree : disk.f_bavail, disk.f_frsize);
    if (bytes > room) {
        return twi_fail(error, TW_ERROR_IO, "not enough space in %s: %s is needed, and %s is free",
                        folder, twi_bytes_label(bytes).text, twi_bytes_label(room).text);
    }
    return TW_OK;
}

static tw_status check_target(const char *path, tw_error *error) {
    if (folder_length(path) + TEMPORARY_NAME_BYTES > TWI_PATH_BYTES) {
        return twi_system_error(error, ENAMETOOLONG, "write", path);
    }
    struct stat target;
    if (lstat(path, &target) != 0) {
        return errno == ENOENT && *twi_base_name(path)
                   ? TW_OK
                   : twi_system_error(error, errno, "write", path);
    }
    if (!S_ISREG(target.st_mode) && !S_ISLNK(target.st_mode)) {
        return twi_fail(error, TW_ERROR_IO, "cannot write %s: it is a %s, not a regular file", path,
                        S_ISDIR(target.st_mode) ? "folder" : "pipe or a device");
    }
    return TW_OK;
}

static int open_unnamed(const char *folder) {
#ifdef O_TMPFILE
    /* Naming the file later goes through /proc. */
    if (access("/proc/self/fd", X_OK) == 0) {
        return open(folder, O_TMPFILE | O_RDWR | O_CLOEXEC, 0666);
    }
#endif
    (void)folder;
    return -1;
}

static int open_temporary(twi_new_file *file, const char *path) {
    int descriptor = -1;
    for (int attempt = 0; attempt < NAME_ATTEMPTS; attempt++) {
        choose_temporary_name(file, path, attempt);
        descriptor = open(file->temporary, O_CREAT | O_EXCL | O_RDWR | O_CLOEXEC, 0666);
        if (descriptor >= 0 || errno != EEXIST) {
            break;
        }
    }
    file->has_temporary_name = descriptor >= 0;
    return descriptor;
}

tw_status twi_new_file_create(const char *path, uint64_t bytes, twi_new_file *file,
                              tw_error *error) {
    file->file = (twi_file){0};
    file->has_temporary_name = false;
    TWI_TRY(check_target(path, error));
    char folder[TWI_PATH_BYTES] = ".";
    if (folder_length(path) > 0) {
        snprintf(folder, sizeof folder, "%.*s", (int)folder_length(path), path);
    }
    const tw_status status = twi_check_free_space(folder, bytes, error);
    if (status != TW_OK) {
        twi_error_prepend(error, "cannot write %s: ", path);
        return status;
    }
    int descriptor = open_unnamed(folder);
    if (descriptor < 0) {
        descriptor = open_temporary(file, path);
    }
    if (descriptor < 0) {
        return twi_system_error(error, errno, "write", path);
    }
    file->file = (twi_file){.path = path, .descriptor = descriptor, .bytes = bytes};
    return TW_OK;
}

tw_status twi_new_file_write(void *user, uint64_t offset, const void *data, size_t bytes,
                             tw_error *error) {
    const twi_file *file = &((const twi_new_file *)user)->file;
    for (size_t done = 0; done < bytes;) {
        const ssize_t count = pwrite(file->descriptor, (const char *)data + done,
                                     twi_min(bytes - done, 1 << 30), (off_t)(offset + done));
        if (count > 0) {
            done += (size_t)count;
        } else if (count == 0 || errno != EINTR) {
            return twi_system_error(error, count == 0 ? ENOSPC : errno, "write", file->path);
        }
    }
    return TW_OK;
}

/* The next three return 0, or -1 with errno set. */
static int link_unnamed(const twi_new_file *file, const char *name) {
    char source[32];
    snprintf(source, sizeof source, "/proc/self/fd/%d", file->file.descriptor);
    return linkat(AT_FDCWD, source, AT_FDCWD, name, AT_SYMLINK_FOLLOW);
}

static int name_if_free(twi_new_file *file) {
    const char *path = file->file.path;
    if (!file->has_temporary_name) {
        return link_unnamed(file, path);
    }
    if (link(file->temporary, path) == 0) {
        return 0;
    }
    /* A file system with no hard links has no atomic way to do this. */
    struct stat taken;
    if (errno == EEXIST || lstat(path, &taken) == 0) {
        errno = EEXIST;
        return -1;
    }
    return rename(file->temporary, path);
}

static int name_replacing(twi_new_file *file) {
    const char *path = file->file.path;
    if (!file->has_temporary_name && link_unnamed(file, path) == 0) {
        return 0;
    }
    for (int attempt = 0; !file->has_temporary_name; attempt++) {
        if (errno != EEXIST || attempt == NAME_ATTEMPTS) {
            return -1;
        }
        choose_temporary_name(file, path, attempt);
        file->has_temporary_name = link_unnamed(file, file->temporary) == 0;
    }
    const int result = rename(file->temporary, path);
    file->has_temporary_name = result != 0;
    return result;
}

tw_status twi_new_file_commit(twi_new_file *file, bool replace, tw_error *error) {
    const char *path = file->file.path;
    tw_status status = TW_OK;
    /* A network file system reports failed writes at a close, which must precede the naming. */
    const int copy = fcntl(file->file.descriptor, F_DUPFD_CLOEXEC, 0);
    if (copy < 0 || close(copy) != 0) {
        status = twi_system_error(error, errno, "write", path);
    } else if ((replace ? name_replacing(file) : name_if_free(file)) != 0) {
        if (errno == EEXIST && !replace) {
            status = twi_invalid(error, "%s already exists", path);
        } else {
            status = twi_system_error(error, errno, "write", path);
        }
    }
    twi_new_file_discard(file);
    return status;
}

void twi_new_file_discard(twi_new_file *file) {
    twi_file_close(&file->file);
    if (file->has_temporary_name) {
        unlink(file->temporary);
        file->has_temporary_name = false;
    }
}

tw_status twi_save_file(const char *path, const void *data, size_t bytes, tw_error *error) {
    twi_new_file file;
    TWI_TRY(twi_new_file_create(path, bytes, &file, error));
    const tw_status status = twi_new_file_write(&file, 0, data, bytes, error);
    if (status != TW_OK) {
        twi_new_file_discard(&file);
        return status;
    }
    return twi_new_file_commit(&file, true, error);
}

tw_status twi_follow_link(const char *path, char target[TWI_PATH_BYTES], tw_error *error) {
    struct stat status;
    if (lstat(path, &status) == 0 && S_ISLNK(status.st_mode)) {
        return realpath(path, target) ? TW_OK
                                      : twi_system_error(error, errno, "write through", path);
    }
    if (snprintf(target, TWI_PATH_BYTES, "%s", path) >= TWI_PATH_BYTES) {
        return twi_system_error(error, ENAMETOOLONG, "write", path);
    }
    return TW_OK;
}
