/* A FUSE file system that shows a folder, and waits a millisecond in every call, as network storage
 * does. Usage: slow_disk /FOLDER MOUNT_POINT */
#define FUSE_USE_VERSION 31
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <fuse3/fuse.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

enum { LATENCY_MICROSECONDS = 1000 };

/* Takes a system call's result, and gives FUSE's. */
static int late(ssize_t result) {
    const int answer = result < 0 ? -errno : (int)result;
    usleep(LATENCY_MICROSECONDS);
    return answer;
}

/* The process works in the folder. */
static const char *inside(const char *path) {
    return path[1] ? path + 1 : ".";
}

static int slow_getattr(const char *path, struct stat *found, struct fuse_file_info *file) {
    return late(file ? fstat((int)file->fh, found) : lstat(inside(path), found));
}

static int slow_create(const char *path, mode_t mode, struct fuse_file_info *file) {
    const int flags = file->flags & (O_ACCMODE | O_CREAT | O_EXCL | O_TRUNC | O_APPEND);
    const int descriptor = late(open(inside(path), flags, mode));
    file->fh = (uint64_t)descriptor;
    file->keep_cache = 1;
    return descriptor < 0 ? descriptor : 0;
}

static int slow_open(const char *path, struct fuse_file_info *file) {
    return slow_create(path, 0, file);
}

static int slow_read(const char *path, char *data, size_t bytes, off_t offset,
                     struct fuse_file_info *file) {
    (void)path;
    return late(pread((int)file->fh, data, bytes, offset));
}

static int slow_write(const char *path, const char *data, size_t bytes, off_t offset,
                      struct fuse_file_info *file) {
    (void)path;
    return late(pwrite((int)file->fh, data, bytes, offset));
}

/* The folder is meant to be on a RAM disk. */
static int slow_fsync(const char *path, int only_data, struct fuse_file_info *file) {
    (void)path, (void)only_data, (void)file;
    return late(0);
}

static int slow_release(const char *path, struct fuse_file_info *file) {
    (void)path;
    return late(close((int)file->fh));
}

static int slow_readdir(const char *path, void *list, fuse_fill_dir_t add, off_t offset,
                        struct fuse_file_info *file, enum fuse_readdir_flags flags) {
    (void)offset, (void)file, (void)flags;
    DIR *folder = opendir(inside(path));
    for (const struct dirent *entry; folder && (entry = readdir(folder));) {
        add(list, entry->d_name, NULL, 0, 0);
    }
    return late(folder ? closedir(folder) : -1);
}

static int slow_rename(const char *from, const char *to, unsigned flags) {
    return flags ? -EINVAL : late(rename(inside(from), inside(to)));
}

static int slow_link(const char *from, const char *to) {
    return late(link(inside(from), inside(to)));
}

static int slow_unlink(const char *path) {
    return late(unlink(inside(path)));
}

static int slow_mkdir(const char *path, mode_t mode) {
    return late(mkdir(inside(path), mode));
}

static int slow_rmdir(const char *path) {
    return late(rmdir(inside(path)));
}

static void *start(struct fuse_conn_info *connection, struct fuse_config *config) {
    (void)connection;
    config->use_ino = config->hard_remove = 1;
    /* Only now, because FUSE moves to the root as it starts. */
    if (chdir(fuse_get_context()->private_data) != 0) {
        perror("slow_disk");
        exit(EXIT_FAILURE);
    }
    return NULL;
}

int main(int argc, char **argv) {
    static const struct fuse_operations operations = {
        .init = start,
        .getattr = slow_getattr,
        .create = slow_create,
        .open = slow_open,
        .read = slow_read,
        .write = slow_write,
        .fsync = slow_fsync,
        .fsyncdir = slow_fsync,
        .release = slow_release,
        .readdir = slow_readdir,
        .rename = slow_rename,
        .link = slow_link,
        .unlink = slow_unlink,
        .mkdir = slow_mkdir,
        .rmdir = slow_rmdir,
    };
    if (argc != 3 || argv[1][0] != '/') {
        fputs("Usage: slow_disk /FOLDER MOUNT_POINT\n", stderr);
        return 2;
    }
    return fuse_main(3, ((char *[]){argv[0], "-f", argv[2], NULL}), &operations, argv[1]);
}
