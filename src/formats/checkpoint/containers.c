/* The table of containers, and adding a file of any of them to a checkpoint. */
#include "formats/checkpoint/containers.h"

#include "io/folder.h"
#include "io/wrong_format.h"

#include <string.h>

enum { MAX_FILES = 1 << 14 };

typedef struct container {
    bool (*recognises)(const twi_file *file);
    tw_status (*read)(tw_checkpoint *checkpoint, twi_file *file, tw_error *error);
} container;

/* Safetensors has no magic number, so it comes last, and says what is wrong with any other file. */
static const container containers[] = {
    {twi_is_npy, twi_npy_read},
    {NULL, twi_safetensors_read},
};

static tw_status read_last_file(tw_checkpoint *checkpoint, tw_error *error) {
    twi_file *file = &checkpoint->files[checkpoint->file_count - 1];
    /* Under many names, one file could have us read its header without end. */
    for (const twi_file *other = checkpoint->files; other < file; other++) {
        if (twi_same_file(&other->opened, &file->opened)) {
            return twi_fail(error, TW_ERROR_FORMAT, "%s and %s are one file", other->path,
                            file->path);
        }
    }
    const container *found = containers;
    while (found->recognises && !found->recognises(file)) {
        found++;
    }
    return twi_blame_file(file, found->read(checkpoint, file, error), error);
}

tw_status twi_checkpoint_add_file(tw_checkpoint *checkpoint, const char *folder, const char *name,
                                  tw_error *error) {
    const tw_allocator *allocator = &checkpoint->allocator;
    if (checkpoint->file_count == MAX_FILES) {
        return twi_fail(error, TW_ERROR_UNSUPPORTED, "%s has more files than the limit of %d",
                        checkpoint->path, MAX_FILES);
    }
    if (!twi_reserve(allocator, &checkpoint->files, &checkpoint->file_capacity,
                     checkpoint->file_count + 1, sizeof(twi_file))) {
        return twi_out_of_memory(error);
    }
    char *path = folder ? twi_path_join(allocator, folder, name)
                        : twi_duplicate_string(allocator, name, strlen(name));
    if (!path) {
        return twi_out_of_memory(error);
    }
    const tw_status status = twi_file_open(path, &checkpoint->files[checkpoint->file_count], error);
    if (status != TW_OK) {
        twi_free(allocator, path);
        return status;
    }
    checkpoint->file_count++;
    return read_last_file(checkpoint, error);
}
