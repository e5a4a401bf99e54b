/* Stands in for libFuzzer in ordinary builds: runs a fuzz target once on each input.
 * Usage: fuzz_NAME FILE_OR_FOLDER... */
#include <dirent.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static _Noreturn void give_up(const char *path) {
    perror(path);
    exit(1);
}

static void replay_file(const char *path, size_t size) {
    FILE *file = fopen(path, "rb");
    uint8_t *data = malloc(size ? size : 1); /* No slack, so that ASan sees a read past the end. */
    if (!file || !data || fread(data, 1, size, file) != size) {
        give_up(path);
    }
    fclose(file);
    fprintf(stderr, "%s\n", path);
    LLVMFuzzerTestOneInput(data, size);
    free(data);
}

/* Returns the number of inputs. */
static size_t replay(const char *path) {
    struct stat status;
    if (stat(path, &status) != 0) {
        give_up(path);
    }
    if (!S_ISDIR(status.st_mode)) {
        replay_file(path, (size_t)status.st_size);
        return 1;
    }
    DIR *folder = opendir(path);
    if (!folder) {
        give_up(path);
    }
    size_t count = 0;
    for (const struct dirent *entry; (entry = readdir(folder));) {
        char child[4096];
        snprintf(child, sizeof child, "%s/%s", path, entry->d_name);
        count += entry->d_name[0] == '.' ? 0 : replay(child);
    }
    closedir(folder);
    return count;
}

int main(int argc, char **argv) {
    size_t count = 0;
    for (int i = 1; i < argc; i++) {
        count += replay(argv[i]);
    }
    printf("Replayed %zu inputs.\n", count);
    return count == 0;
}
