#include "support/scratch.h"

#include <dirent.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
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

/* Closes the descriptor. */
static size_t clear(int descriptor) {
    DIR *stream = fdopendir(descriptor);
    if (!stream) {
        give_up(folder);
    }
    size_t count = 0;
    for (const struct dirent *entry; (entry = readdir(stream));) {
        const char *name = entry->d_name;
        if (unlinkat(descriptor, name, 0) == 0) {
            count++;
        } else if (strcmp(name, ".") != 0 && strcmp(name, "..") != 0) {
            count += clear(openat(descriptor, name, O_RDONLY | O_DIRECTORY));
            unlinkat(descriptor, name, AT_REMOVEDIR);
        }
    }
    closedir(stream);
    return count;
}

size_t scratch_clear(void) {
    return clear(open(scratch_path("").text, O_RDONLY | O_DIRECTORY));
}
