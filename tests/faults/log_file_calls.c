/* Preloaded into the command to log the calls that change files. It needs glibc.
 *
 * Each call that succeeds adds a line to the file CALLS_LOG, with tabs between its fields. Other
 * variables imitate file systems: CALLS_NO_TMPFILE one with no unnamed files, CALLS_SENT_TWICE an
 * NFS client that never gets the first reply, CALLS_FREE_BYTES a disk with that much room, and
 * CALLS_STOPPED one that an error has made read-only. */
#undef _FILE_OFFSET_BITS /* So that each name below is the symbol that it says. */
#undef _FORTIFY_SOURCE
#define _GNU_SOURCE
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <unistd.h>

#pragma GCC visibility push(default)

#define REAL(name) (__extension__(__typeof__(&(name))) dlsym(RTLD_NEXT, #name))

static FILE *log_file;

__attribute__((constructor)) static void start(void) {
    const char *path = getenv("CALLS_LOG");
    log_file = fopen(path ? path : "/dev/null", "a");
}

static unsigned long long inode_of(int file) {
    struct stat64 found;
    return fstat64(file, &found) == 0 ? found.st_ino : 0;
}

static unsigned long long inode_at(const char *path) {
    struct stat64 found;
    return lstat64(path, &found) == 0 ? found.st_ino : 0;
}

int open64(const char *path, int flags, ...) {
    va_list rest;
    va_start(rest, flags);
    const bool is_unnamed = (flags & O_TMPFILE) == O_TMPFILE;
    const mode_t mode = (flags & O_CREAT) || is_unnamed ? va_arg(rest, mode_t) : 0;
    va_end(rest);
    if (is_unnamed && getenv("CALLS_NO_TMPFILE")) {
        errno = EOPNOTSUPP;
        return -1;
    }
    const bool is_new = is_unnamed || ((flags & O_CREAT) && access(path, F_OK) != 0);
    const int file = REAL(open64)(path, flags, mode);
    if (file >= 0 && is_new) {
        fprintf(log_file, "create\t%llu\t%s\n", inode_of(file), is_unnamed ? "" : path);
    }
    return file;
}

ssize_t pwrite64(int file, const void *data, size_t bytes, off64_t offset) {
    const ssize_t count = REAL(pwrite64)(file, data, bytes, offset);
    if (count > 0) {
        flockfile(log_file);
        fprintf(log_file, "write\t%llu\t%lld\t", inode_of(file), (long long)offset);
        for (ssize_t i = 0; i < count; i++) {
            fprintf(log_file, "%02x", ((const unsigned char *)data)[i]);
        }
        fputc('\n', log_file);
        funlockfile(log_file);
    }
    return count;
}

/* The tests model the disk, so the real one need not be flushed. */
int fsync(int file) {
    if (getenv("CALLS_STOPPED")) {
        errno = EROFS;
        return -1;
    }
    fprintf(log_file, "flush\t%llu\n", inode_of(file));
    return 0;
}

int syncfs(int file) {
    (void)file;
    fprintf(log_file, "flush-all\n");
    return 0;
}

int mkdir(const char *path, mode_t mode) {
    const int result = REAL(mkdir)(path, mode);
    if (result == 0) {
        fprintf(log_file, "mkdir\t%llu\t%s\n", inode_at(path), path);
    }
    return getenv("CALLS_SENT_TWICE") && result == 0 ? REAL(mkdir)(path, mode) : result;
}

int linkat(int base, const char *from, int to_base, const char *to, int flags) {
    if (REAL(linkat)(base, from, to_base, to, flags) != 0) {
        return -1;
    }
    fprintf(log_file, "link\t%llu\t%s\n", inode_at(to), to);
    return getenv("CALLS_SENT_TWICE") ? REAL(linkat)(base, from, to_base, to, flags) : 0;
}

int link(const char *from, const char *to) {
    return linkat(AT_FDCWD, from, AT_FDCWD, to, 0);
}

int rename(const char *from, const char *to) {
    if (REAL(rename)(from, to) != 0) {
        return -1;
    }
    fprintf(log_file, "rename\t%llu\t%s\t%s\n", inode_at(to), to, from);
    return getenv("CALLS_SENT_TWICE") ? REAL(rename)(from, to) : 0;
}

int unlink(const char *path) {
    if (REAL(unlink)(path) != 0) {
        return -1;
    }
    fprintf(log_file, "unlink\t0\t%s\n", path);
    return getenv("CALLS_SENT_TWICE") ? REAL(unlink)(path) : 0;
}

int statvfs64(const char *path, struct statvfs64 *disk) {
    const int result = REAL(statvfs64)(path, disk);
    const char *bytes = getenv("CALLS_FREE_BYTES");
    if (result == 0 && bytes) {
        disk->f_bfree = disk->f_bavail = strtoull(bytes, NULL, 10) / disk->f_frsize;
    }
    return result;
}
