#define _GNU_SOURCE /* For O_TMPFILE, which has a fallback. */
#include "io/new_file.h"

#include "base/arith.h"
#include "base/text.h"
#include "io/flush.h"
#include "io/folder.h"
#include "tilewright/files.h"

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/statvfs.h>
#include <unistd.h>

enum { NAME_ATTEMPTS = 100, BYTES_BETWEEN_FLUSHES = 8 << 20 };

static size_t folder_length(const char *path) {
    return (size_t)(twi_base_name(path) - path);
}

static const char *folder_of(const char *path, char folder[TWI_PATH_BYTES]) {
    snprintf(folder, TWI_PATH_BYTES, "%.*s", (int)folder_length(path), path);
    return *folder ? folder : ".";
}

twi_free_space twi_free_space_in(const char *folder) {
    twi_free_space space = {UINT64_MAX, UINT64_MAX, 1};
    struct statvfs disk;
    if (statvfs(folder, &disk) != 0) {
        return space;
    }
    if (disk.f_blocks > 0) {
        space.bytes = twi_mul(geteuid() == 0 ? disk.f_bfree : disk.f_bavail, disk.f_frsize);
        /* A network file system may state the size of its transfers here. */
        space.block_bytes = twi_min(twi_max(disk.f_frsize, 1), 4096);
    }
    space.files = disk.f_files > 0 ? disk.f_ffree : UINT64_MAX;
    return space;
}

tw_status twi_check_free_space(const char *folder, uint64_t bytes, tw_error *error) {
    const uint64_t room = twi_free_space_in(folder).bytes;
    if (bytes > room) {
        return twi_fail(error, TW_ERROR_IO, "not enough space in %s: %s is needed, and %s is free",
                        folder, twi_bytes_label(bytes).text, twi_bytes_label(room).text);
    }
    return TW_OK;
}

static bool is_kept_by_sticky_bit(const char *path, const struct stat *file) {
    const uid_t user = geteuid();
    char name[TWI_PATH_BYTES];
    struct stat folder;
    return user != 0 && file->st_uid != user && stat(folder_of(path, name), &folder) == 0 &&
           (folder.st_mode & S_ISVTX) && folder.st_uid != user;
}

tw_status twi_check_target(const char *path, struct stat *found, tw_error *error) {
    found->st_mode = 0;
    if (folder_length(path) + TWI_TEMPORARY_NAME_BYTES > TWI_PATH_BYTES) {
        return twi_system_error(error, ENAMETOOLONG, "write", path);
    }
    if (lstat(path, found) != 0) {
        return errno == ENOENT && *twi_base_name(path)
                   ? TW_OK
                   : twi_system_error(error, errno, "write", path);
    }
    if (!S_ISREG(found->st_mode) && !S_ISLNK(found->st_mode)) {
        return twi_fail(error, TW_ERROR_IO, "cannot write %s: it is a %s, not a regular file", path,
                        S_ISDIR(found->st_mode) ? "folder" : "pipe or a device");
    }
    if (is_kept_by_sticky_bit(path, found)) {
        return twi_fail(error, TW_ERROR_IO,
                        "cannot write %s: it is another user's, in a folder with the sticky bit",
                        path);
    }
    return TW_OK;
}

void twi_copy_permissions(const twi_file *file, const struct stat *like) {
    fchmod(file->descriptor, like->st_mode & 0777);
    /* Only root may give a file away, but any member may choose its group. */
    if (fchown(file->descriptor, geteuid() == 0 ? like->st_uid : (uid_t)-1, like->st_gid) != 0) {
        errno = 0;
    }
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
        twi_temporary_name(path, attempt, file->temporary);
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
    file->no_sync = file->has_temporary_name = false;
    file->writing = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
    atomic_init(&file->bytes_written, 0);
    struct stat replaced;
    TWI_TRY(twi_check_target(path, &replaced, error));
    char name[TWI_PATH_BYTES];
    const char *folder = folder_of(path, name);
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
    if (S_ISREG(replaced.st_mode)) {
        twi_copy_permissions(&file->file, &replaced);
    }
    return TW_OK;
}

tw_status twi_write_at(const twi_file *file, uint64_t offset, const void *data, size_t bytes,
                       tw_error *error) {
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

tw_status twi_new_file_write(void *user, uint64_t offset, const void *data, size_t bytes,
                             tw_error *error) {
    twi_new_file *file = user;
    /* The system lets one thread write a file at a time. The others would spin there, and here they
     * sleep. */
    pthread_mutex_lock(&file->writing);
    const tw_status status = twi_write_at(&file->file, offset, data, bytes, error);
    pthread_mutex_unlock(&file->writing);
    TWI_TRY(status);
    const uint64_t before = atomic_fetch_add(&file->bytes_written, bytes);
    if (!file->no_sync && before % BYTES_BETWEEN_FLUSHES + bytes >= BYTES_BETWEEN_FLUSHES) {
        twi_start_flush(&file->file);
    }
    return TW_OK;
}

/* NFS sends a call again if the reply is lost, and the second fails since the first succeeded. So
 * after a link or a rename fails, see whether the name is this file's after all. */
static int confirm(int result, const twi_new_file *file, const char *name) {
    const int number = errno;
    struct stat own, named;
    if (result != 0 && fstat(file->file.descriptor, &own) == 0 && lstat(name, &named) == 0 &&
        twi_same_file(&own, &named)) {
        return 0;
    }
    errno = number;
    return result;
}

/* The next four return 0, or -1 with errno set. */
static int link_unnamed(const twi_new_file *file, const char *name) {
    char source[32];
    snprintf(source, sizeof source, "/proc/self/fd/%d", file->file.descriptor);
    return confirm(linkat(AT_FDCWD, source, AT_FDCWD, name, AT_SYMLINK_FOLLOW), file, name);
}

static int rename_temporary(twi_new_file *file) {
    const int result = confirm(rename(file->temporary, file->file.path), file, file->file.path);
    file->has_temporary_name = result != 0;
    return result;
}

static int name_if_free(twi_new_file *file) {
    const char *path = file->file.path;
    if (!file->has_temporary_name) {
        return link_unnamed(file, path);
    }
    if (confirm(link(file->temporary, path), file, path) == 0) {
        return 0;
    }
    /* A file system with no hard links has no atomic way to do this. */
    struct stat taken;
    if (errno == EEXIST || lstat(path, &taken) == 0) {
        errno = EEXIST;
        return -1;
    }
    return rename_temporary(file);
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
        twi_temporary_name(path, attempt, file->temporary);
        file->has_temporary_name = link_unnamed(file, file->temporary) == 0;
    }
    return rename_temporary(file);
}

static tw_status give_name(twi_new_file *file, bool replace, tw_error *error) {
    const char *path = file->file.path;
    /* A network file system reports failed writes at a close, which must precede the naming. */
    const int copy = fcntl(file->file.descriptor, F_DUPFD_CLOEXEC, 0);
    if (copy < 0 || close(copy) != 0) {
        return twi_system_error(error, errno, "write", path);
    }
    if ((replace ? name_replacing(file) : name_if_free(file)) == 0) {
        return TW_OK;
    }
    return errno == EEXIST && !replace ? twi_invalid(error, "%s already exists", path)
                                       : twi_system_error(error, errno, "write", path);
}

tw_status twi_new_file_name(twi_new_file *file, bool replace, tw_error *error) {
    const tw_status status = give_name(file, replace, error);
    twi_new_file_discard(file);
    return status;
}

tw_status twi_new_file_commit(twi_new_file *file, bool replace, tw_error *error) {
    if (file->no_sync) {
        return twi_new_file_name(file, replace, error);
    }
    char name[TWI_PATH_BYTES];
    const char *folder = folder_of(file->file.path, name);
    tw_status status = twi_flush_file(NULL, &file->file, error);
    if (status == TW_OK) {
        status = give_name(file, replace, error);
    }
    /* The count of links belongs to the file, and the folder's flush need not cover it. */
    if (status == TW_OK) {
        status = twi_flush_file(NULL, &file->file, error);
    }
    twi_new_file_discard(file);
    return status == TW_OK ? twi_flush_path(NULL, folder, error) : status;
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
