/* Preloaded into the command to make one call of the C library go wrong. It needs glibc.
 *
 * FAULT_KIND names the calls to count, and FAULT_AT which of them goes wrong, from 1; with 0, none
 * does. At exit, the file FAULT_REPORT gets three numbers: the calls counted, and the blocks of
 * memory and the descriptors that were never released. FAULT_NO_TMPFILE imitates a file system,
 * such as NFS, that has no unnamed files. */
#undef _FILE_OFFSET_BITS /* So that each name below is the symbol that it says. */
#undef _FORTIFY_SOURCE
#define _GNU_SOURCE
#include <dirent.h>
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <stdarg.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/uio.h>
#include <unistd.h>

#pragma GCC visibility push(default)

#define REAL(name) (__extension__(__typeof__(&(name))) dlsym(RTLD_NEXT, #name))

void *__libc_malloc(size_t size);
void *__libc_calloc(size_t count, size_t size);
void *__libc_realloc(void *block, size_t size);
void *__libc_memalign(size_t alignment, size_t size);
void __libc_free(void *block);
void __libc_freeres(void);

static const char *fault_kind = "";
static long fault_at;
static atomic_long calls, live_blocks;
static int descriptors_at_start;

static bool strikes(const char *kind, int number) {
    if (strcmp(kind, fault_kind) != 0 || ++calls != fault_at) {
        return false;
    }
    errno = number;
    return true;
}

static int open_descriptors(void) {
    int count = 0;
    for (int descriptor = 0; descriptor < 64; descriptor++) {
        count += fcntl(descriptor, F_GETFD) != -1;
    }
    return count;
}

static void *counted(void *block) {
    live_blocks += block != NULL;
    return block;
}

static void *allocate_without_fault(size_t size) {
    return counted(__libc_malloc(size));
}

/* Jansson 2.14 does not survive every failed allocation: its lexer drops a character and goes on.
 * So its blocks are counted, to find leaks, but never refused. */
static void exempt_jansson(void) {
    typedef void (*setter)(void *(*allocate)(size_t), void (*release)(void *));
    const setter set = __extension__(setter) dlsym(RTLD_DEFAULT, "json_set_alloc_funcs");
    if (set) {
        set(allocate_without_fault, free);
    }
}

__attribute__((constructor)) static void start(void) {
    exempt_jansson();
    const char *kind = getenv("FAULT_KIND"), *at = getenv("FAULT_AT");
    fault_at = at ? strtol(at, NULL, 10) : 0;
    fault_kind = kind ? kind : "";
    descriptors_at_start = open_descriptors();
    signal(SIGINT, SIG_DFL); /* A shell ignores it in the jobs that it runs in the background. */
}

__attribute__((destructor)) static void report(void) {
    const char *path = getenv("FAULT_REPORT");
    fault_kind = "";
    __libc_freeres(); /* What libc keeps for itself is no leak. */
    const long blocks = live_blocks;
    const int descriptors = open_descriptors() - descriptors_at_start;
    const int file = path ? creat(path, 0666) : -1;
    dprintf(file, "%ld %ld %d", (long)calls, blocks, descriptors);
}

void *malloc(size_t size) {
    return strikes("allocate", ENOMEM) ? NULL : counted(__libc_malloc(size));
}

void *calloc(size_t count, size_t size) {
    return strikes("allocate", ENOMEM) ? NULL : counted(__libc_calloc(count, size));
}

void *aligned_alloc(size_t alignment, size_t size) {
    return strikes("allocate", ENOMEM) ? NULL : counted(__libc_memalign(alignment, size));
}

int posix_memalign(void **block, size_t alignment, size_t size) {
    *block = aligned_alloc(alignment, size);
    return *block ? 0 : ENOMEM;
}

void *realloc(void *block, size_t size) {
    if (!block) {
        return malloc(size);
    }
    return strikes("allocate", ENOMEM) ? NULL : __libc_realloc(block, size);
}

void free(void *block) {
    live_blocks -= block != NULL;
    __libc_free(block);
}

/* Both return false if the call must fail, and may shorten it. */
static bool may_transfer(const char *failure, int number, size_t *bytes) {
    if (strikes("short", 0)) {
        *bytes -= *bytes / 2;
    }
    if (strikes("ctrl-c", 0)) {
        kill(getpid(), SIGINT);
    }
    return !strikes(failure, number) && !strikes("retry", EINTR);
}

static bool may_read(size_t *bytes) {
    if (strikes("shrink", 0)) {
        *bytes = 0;
    }
    return may_transfer("read", EIO, bytes);
}

ssize_t pread64(int file, void *data, size_t bytes, off64_t offset) {
    return may_read(&bytes) ? REAL(pread64)(file, data, bytes, offset) : -1;
}

ssize_t preadv64v2(int file, const struct iovec *parts, int count, off64_t offset, int flags) {
    struct iovec first = *parts;
    (void)count;
    return may_read(&first.iov_len) ? REAL(preadv64v2)(file, &first, 1, offset, flags) : -1;
}

ssize_t read(int file, void *data, size_t bytes) {
    return may_transfer("read", EIO, &bytes) ? REAL(read)(file, data, bytes) : -1;
}

ssize_t pwrite64(int file, const void *data, size_t bytes, off64_t offset) {
    return may_transfer("write", ENOSPC, &bytes) ? REAL(pwrite64)(file, data, bytes, offset) : -1;
}

ssize_t write(int file, const void *data, size_t bytes) {
    return may_transfer("write", ENOSPC, &bytes) ? REAL(write)(file, data, bytes) : -1;
}

/* Defines a function that returns `failure` when the fault strikes, and else calls the real one. */
#define FALLIBLE(kind, number, failure, type, name, parameters, arguments)                         \
    type name parameters {                                                                         \
        return strikes(kind, number) ? (failure) : REAL(name) arguments; /* NOLINT */              \
    }

/* clang-format off */
FALLIBLE("write", ENOSPC, -1, int, ftruncate64, (int file, off64_t bytes), (file, bytes))
FALLIBLE("write", EIO, -1, int, fsync, (int file), (file))
FALLIBLE("write", EIO, -1, int, syncfs, (int file), (file))
FALLIBLE("write", EIO, -1, int, fdatasync, (int file), (file))
FALLIBLE("write", ENOSPC, -1, int, mkdir, (const char *path, mode_t mode), (path, mode))
FALLIBLE("rename", EIO, -1, int, rename, (const char *from, const char *to), (from, to))
FALLIBLE("rename", EIO, -1, int, link, (const char *from, const char *to), (from, to))
FALLIBLE("rename", EIO, -1, int, linkat,
         (int base, const char *from, int to_base, const char *to, int flags),
         (base, from, to_base, to, flags))
FALLIBLE("stat", EIO, -1, int, stat64, (const char *path, struct stat64 *out), (path, out))
FALLIBLE("stat", EIO, -1, int, lstat64, (const char *path, struct stat64 *out), (path, out))
FALLIBLE("stat", EIO, -1, int, fstat64, (int file, struct stat64 *out), (file, out))
FALLIBLE("open", EMFILE, NULL, DIR *, opendir, (const char *path), (path))
FALLIBLE("read", EIO, NULL, struct dirent64 *, readdir64, (DIR *folder), (folder))
FALLIBLE("thread", EAGAIN, EAGAIN, int, pthread_create,
         (pthread_t *thread, const pthread_attr_t *attributes, void *(*run)(void *), void *user),
         (thread, attributes, run, user))
/* clang-format on */

int open64(const char *path, int flags, ...) {
    va_list rest;
    va_start(rest, flags);
    const mode_t mode = flags & (O_CREAT | O_TMPFILE) ? va_arg(rest, mode_t) : 0;
    va_end(rest);
    if ((flags & O_TMPFILE) == O_TMPFILE && getenv("FAULT_NO_TMPFILE")) {
        errno = EOPNOTSUPP;
        return -1;
    }
    return strikes("open", EMFILE) ? -1 : REAL(open64)(path, flags, mode);
}

/* A network file system may report a failed write only here. The descriptor is closed anyway. */
int close(int file) {
    const int result = REAL(close)(file);
    return strikes("close", EIO) ? -1 : result;
}
