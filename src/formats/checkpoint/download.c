#include "formats/checkpoint/download.h"

#include "base/arith.h"
#include "base/text.h"
#include "io/file.h"

#include <stdio.h>

/* What downloaders add to a file's name. Most write under that name, and rename the file at the
 * end. aria2, axel and lftp write in place, into a file that may have its full size from the start,
 * and keep a control file beside it until they are done. */
static const struct {
    const char *suffix;
    bool is_control_file;
} markers[] = {
    {".aria2", true},    {".st", true},          {".lftp-pget-status", true}, {".part", false},
    {".partial", false}, {".incomplete", false}, {".crdownload", false},      {".download", false},
};

static void drop_marker(char *name) {
    char *last = strrchr(name, '.');
    for (size_t i = 0; last && i < TWI_COUNT(markers); i++) {
        if (strcmp(last, markers[i].suffix) == 0) {
            *last = '\0';
            if (!twi_ends_with(name, ".safetensors") && !twi_ends_with(name, ".json")) {
                *last = '.';
            }
            return;
        }
    }
}

void twi_use_final_names(const tw_allocator *allocator, twi_string_list *names) {
    for (size_t i = 0; i < names->count; i++) {
        drop_marker(names->items[i]);
    }
    twi_string_list_sort(names);
    size_t kept = 0;
    for (size_t i = 0; i < names->count; i++) {
        if (kept > 0 && strcmp(names->items[kept - 1], names->items[i]) == 0) {
            twi_free(allocator, names->items[i]);
        } else {
            names->items[kept++] = names->items[i];
        }
    }
    names->count = kept;
}

static tw_status check_markers(const tw_allocator *allocator, const char *path, tw_error *error) {
    const size_t capacity = strlen(path) + sizeof ".lftp-pget-status";
    char *marker = twi_alloc_uninitialised(allocator, capacity);
    if (!marker) {
        return twi_out_of_memory(error);
    }
    struct stat found;
    const bool exists = stat(path, &found) == 0;
    tw_status status = TW_OK;
    for (size_t i = 0; i < TWI_COUNT(markers) && status == TW_OK; i++) {
        snprintf(marker, capacity, "%s%s", path, markers[i].suffix);
        if ((markers[i].is_control_file || !exists) && stat(marker, &found) == 0) {
            status = twi_fail(error, TW_ERROR_NOT_FOUND, "%s, as %s shows, %s", path,
                              twi_base_name(marker), TWI_UNFINISHED);
        }
    }
    twi_free(allocator, marker);
    return status;
}

tw_status twi_check_downloaded(const tw_allocator *allocator, const char *folder, const char *name,
                               tw_error *error) {
    if (!folder) {
        return check_markers(allocator, name, error);
    }
    char *path = twi_path_join(allocator, folder, name);
    const tw_status status =
        path ? check_markers(allocator, path, error) : twi_out_of_memory(error);
    twi_free(allocator, path);
    return status;
}

static tw_status check_store(const tw_allocator *allocator, const char *folder,
                             const char *relative, tw_error *error) {
    char *store = twi_path_join(allocator, folder, relative);
    if (!store) {
        return twi_out_of_memory(error);
    }
    twi_string_list pending = {0};
    tw_status status = twi_is_folder(store)
                           ? twi_list_folder(allocator, store, ".incomplete", &pending, error)
                           : TW_OK;
    if (pending.count > 0) {
        status = twi_fail(error, TW_ERROR_NOT_FOUND,
                          "%s may lack files: %s/%s %s, or delete that file if it is not needed",
                          folder, relative, pending.items[0], TWI_UNFINISHED);
    }
    twi_string_list_free(allocator, &pending);
    twi_free(allocator, store);
    return status;
}

tw_status twi_check_nothing_pending(const tw_allocator *allocator, const char *folder,
                                    tw_error *error) {
    /* Where `hf download` keeps its unfinished files: with --local-dir, and for a snapshot. */
    TWI_TRY(check_store(allocator, folder, ".cache/huggingface/download", error));
    return strstr(folder, "snapshots/") ? check_store(allocator, folder, "../../blobs", error)
                                        : TW_OK;
}
