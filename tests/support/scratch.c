#include "support/scratch.h"

#include <dirent.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

static char folder[256];

static _Noreturn void give_up(const char *path) {
    perror(path);
    abort();
}

static void remove_folder(void) {
    scratch_clear();
    rmdir(folder);
}

scratch_name scratch_path(const char *name) {
    if (!folder[0]) {
        const char *parent = getenv("TMPDIR");
        snprintf(folder, sizeof folder, "%s/tilewright-XXXXXX", parent ? parent : "/tmp");
        if (!mkdtemp(folder) || atexit(remove_folder) != 0) {
            give_up(folder);
        }
    }
    scratch_name path;
    snprintf(path.text, sizeof path.text, "%s/%.200s", folder, name);
    return path;
}

scratch_name scratch_write(const char *name, const void *data, size_t bytes) {
    const scratch_name path = scratch_path(name);
    FILE *file = fopen(path.text, "wb");
    if (!file || fwrite(data, 1, bytes, file) != bytes || fclose(file) != 0) {
        give_up(path.text);
    }
    return path;
}

size_t scratch_clear(void) {
    DIR *stream = opendir(scratch_path("").text);
    if (!stream) {
        give_up(folder);
    }
    size_t count = 0;
    for (const struct dirent *entry; (entry = readdir(stream));) {
        count += unlinkat(dirfd(stream), entry->d_name, 0) == 0;
    }
    closedir(stream);
    return count;
}
