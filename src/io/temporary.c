#define _GNU_SOURCE /* For d_type. */
#include "io/temporary.h"

#include "base/text.h"
#include "io/file.h"
#include "io/folder.h"

#include <dirent.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

enum { MOST_SWEPT_DEPTH = 16, SECONDS_UNTIL_STALE = 24 * 60 * 60 };

/* ".tilewright-MACHINE-". Machines that share a folder must not judge each other's process ids. */
static twi_label machine_prefix(void) {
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

void twi_temporary_name(const char *path, int attempt, char temporary[TWI_PATH_BYTES]) {
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    snprintf(temporary, TWI_PATH_BYTES, "%.*s%s%ld-%lx-%d.tmp", (int)(twi_base_name(path) - path),
             path, machine_prefix().text, (long)getpid(), (unsigned long)now.tv_nsec, attempt);
}

static bool is_stale(int folder, const char *name, const char *prefix) {
    if (!twi_starts_with(name, TWI_TEMPORARY_STEM) || !twi_ends_with(name, ".tmp") ||
        strspn(name + strlen(TWI_TEMPORARY_STEM), "0123456789abcdef") != 16) {
        return false;
    }
    if (twi_starts_with(name, prefix)) {
        const pid_t owner = (pid_t)strtol(name + strlen(prefix), NULL, 10);
        if (owner > 0 && kill(owner, 0) != 0 && errno == ESRCH) {
            return true;
        }
    }
    /* A restart gives the process's id to another, and a container a new name. */
    struct stat found;
    return fstatat(folder, name, &found, AT_SYMLINK_NOFOLLOW) == 0 &&
           found.st_mtime < time(NULL) - SECONDS_UNTIL_STALE;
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
        if (is_stale(folder, name, prefix)) {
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
    sweep(open(folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC), machine_prefix().text, 0);
}
