/* Refusing a conversion before it starts, if the disk or the folder will not take its files. */
#include "cache/convert/convert.h"

#include "cache/paths.h"
#include "cache/report.h"
#include "cache/subfolders.h"

#include <fcntl.h>
#include <unistd.h>

/* A file's line in the journal and in the merged manifest: a low guess, to refuse nothing that
 * fits. */
enum { MANIFEST_BYTES_PER_FILE = 512 };

typedef struct need {
    uint64_t block_bytes;
    uint64_t bytes, files;
    uint64_t largest_replacement; /* Until it has its name, the old file takes room too. */
    const char *checked_name;     /* A file of the run at hand whose folder we may write. */
} need;

/* The folder of `path`, or the nearest one above it that exists. Cuts `path` down to it. */
static tw_status find_nearest_folder(char *path, tw_error *error) {
    for (;;) {
        char *slash = strrchr(path, '/');
        if (slash) {
            slash[slash == path] = '\0';
        } else {
            memcpy(path, ".", sizeof ".");
        }
        struct stat found;
        if (stat(path, &found) == 0) {
            return S_ISDIR(found.st_mode)
                       ? TW_OK
                       : twi_system_error(error, ENOTDIR, "make the folder", path);
        }
        if ((errno != ENOENT && errno != ENOTDIR) || !slash || slash == path) {
            return twi_system_error(error, errno, "write into", path);
        }
    }
}

static tw_status join(char path[TWI_PATH_BYTES], const char *folder, const char *name,
                      tw_error *error) {
    return *folder && twi_path_in_folder(path, folder, name)
               ? TW_OK
               : twi_system_error(error, *folder ? ENAMETOOLONG : ENOENT, "write into", folder);
}

static tw_status check_writable(const char *folder, const char *name, tw_error *error) {
    char path[TWI_PATH_BYTES];
    TWI_TRY(join(path, folder, name, error));
    TWI_TRY(find_nearest_folder(path, error));
    return faccessat(AT_FDCWD, path, W_OK | X_OK, AT_EACCESS) == 0
               ? TW_OK
               : twi_system_error(error, errno, "write into", path);
}

static bool is_of_other_checkpoint(const twi_convert_run *run, twi_history history) {
    bool found = false;
    for (size_t i = 0; i < history.count; i++) {
        const twi_origin *origin = twi_origin_of(&run->earlier, history.records[i].conversion);
        if (history.records[i].kind == TWI_RECORD_FILE) {
            found = origin && twi_is_other_checkpoint(origin, &run->origin);
            if (!found) {
                return false;
            }
        }
    }
    return found;
}

/* Only comparing shows whether a file of the right size must be written, and that is the work. */
static tw_status check_file(const twi_convert_run *run, const twi_planned_file *file, need *sum,
                            tw_error *error) {
    char path[TWI_PATH_BYTES];
    TWI_TRY(join(path, run->folder, file->name, error));
    struct stat found;
    const bool exists = lstat(path, &found) == 0;
    const uint64_t old_bytes = exists ? (uint64_t)found.st_size : 0;
    const twi_history history = twi_manifest_history(&run->manifest, file->name);
    if (!run->write_errno && !twi_history_is_only_from(history, run->origin.conversion)) {
        sum->bytes += MANIFEST_BYTES_PER_FILE;
    }
    const bool is_linked = exists && S_ISLNK(found.st_mode);
    const bool is_whole = exists && S_ISREG(found.st_mode) && old_bytes == file->bytes;
    if ((is_linked || is_whole) && !is_of_other_checkpoint(run, history)) {
        return TW_OK;
    }
    if (!sum->checked_name || !twi_in_same_folder(file->name, sum->checked_name)) {
        TWI_TRY(check_writable(run->folder, file->name, error));
        sum->checked_name = file->name;
    }
    const uint64_t bytes = twi_round_up(file->bytes, sum->block_bytes);
    const uint64_t freed = twi_min(twi_round_up(old_bytes, sum->block_bytes), bytes);
    sum->bytes = twi_add(sum->bytes, bytes - freed);
    sum->largest_replacement = twi_max(sum->largest_replacement, freed);
    sum->files += !exists;
    return exists ? twi_check_target(path, &found, error) : TW_OK;
}

static tw_status check_run(const twi_convert_run *run, need *sum, tw_error *error) {
    if (!run->write_errno && !twi_manifest_conversion(&run->manifest, run->origin.conversion)) {
        TWI_TRY(check_writable(run->folder, TWI_MANIFEST_NAME, error));
    }
    sum->checked_name = NULL;
    for (size_t i = 0; i < run->item_count; i++) {
        const twi_planned_file *file = twi_item_file(run, i);
        if (i == 0 || !twi_in_same_folder(file->name, twi_item_file(run, i - 1)->name)) {
            TWI_TRY(twi_enter_subfolders(run->folder, file->name, false, error));
        }
        TWI_TRY(check_file(run, file, sum, error));
    }
    return TW_OK;
}

tw_status twi_convert_check(const twi_convert_run *runs, size_t count, uint64_t *spare_bytes,
                            tw_error *error) {
    char disk[TWI_PATH_BYTES];
    TWI_TRY(join(disk, runs[0].folder, TWI_MANIFEST_NAME, error));
    TWI_TRY(find_nearest_folder(disk, error));
    const twi_free_space space = twi_free_space_in(disk);
    need sum = {.block_bytes = space.block_bytes};
    for (size_t i = 0; i < count; i++) {
        TWI_TRY(check_run(&runs[i], &sum, error));
    }
    const uint64_t bytes = twi_add(sum.bytes, sum.largest_replacement);
    if (bytes > space.bytes) {
        return twi_fail(error, TW_ERROR_IO,
                        "not enough space in %s: %s is needed, and %s is free; nothing was written",
                        runs[0].folder, twi_bytes_label(bytes).text,
                        twi_bytes_label(space.bytes).text);
    }
    if (sum.files > space.files) {
        return twi_fail(error, TW_ERROR_IO,
                        "not enough space in %s for %s: the disk has inodes for %s; nothing was "
                        "written",
                        runs[0].folder, twi_files_label(sum.files).text,
                        twi_count_label(space.files).text);
    }
    *spare_bytes = space.bytes - bytes;
    return TW_OK;
}
