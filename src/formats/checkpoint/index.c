#include "formats/checkpoint/index.h"

#include "base/sort.h"
#include "formats/checkpoint/containers.h"
#include "formats/checkpoint/download.h"

static int compare_strings(const void *a, const void *b) {
    return strcmp(*(const char *const *)a, *(const char *const *)b);
}

static tw_status list_files(twi_index *index, tw_error *error) {
    size_t count = 0;
    const char *name;
    const json_t *value;
    json_object_foreach(index->weight_map, name, value) {
        const char *file = json_string_value(value);
        if (!file || !twi_stays_inside(file)) {
            twi_json_set_mismatch(value, "its file", "a name inside the index's folder", error);
            twi_error_prepend(error, "%s: tensor \"%s\": ", index->path, name);
            return TW_ERROR_FORMAT;
        }
        index->files[count++] = file;
    }
    twi_sort(index->files, count, sizeof *index->files, compare_strings);
    for (size_t i = 0; i < count; i++) {
        if (i == 0 || strcmp(index->files[index->file_count - 1], index->files[i]) != 0) {
            index->files[index->file_count++] = index->files[i];
        }
    }
    return TW_OK;
}

tw_status twi_index_open(const tw_allocator *allocator, const char *folder, const char *name,
                         twi_index *index, tw_error *error) {
    *index = (twi_index){.path = twi_path_join(allocator, folder, name)};
    if (!index->path) {
        return twi_out_of_memory(error);
    }
    TWI_TRY(twi_check_downloaded(allocator, NULL, index->path, error));
    TWI_TRY(twi_json_load(allocator, index->path, &index->root, error));
    index->weight_map = twi_json_get(index->root, "weight_map");
    if (!json_is_object(index->weight_map)) {
        return twi_fail(error, TW_ERROR_FORMAT,
                        "%s has no \"weight_map\" object, so it is no safetensors index",
                        index->path);
    }
    index->files = twi_alloc(allocator, json_object_size(index->weight_map), sizeof *index->files);
    return index->files ? list_files(index, error) : twi_out_of_memory(error);
}

void twi_index_close(const tw_allocator *allocator, twi_index *index) {
    twi_free(allocator, index->files);
    json_decref(index->root);
    twi_free(allocator, index->path);
}

/* Of the tensors from `first` on, forgets those that the index assigns to another file. */
static void drop_superseded(tw_checkpoint *checkpoint, size_t first, const json_t *weight_map,
                            const char *file) {
    size_t kept = first;
    for (size_t i = first; i < checkpoint->tensor_count; i++) {
        const twi_stored_tensor *tensor = &checkpoint->tensors[i];
        const char *home = json_string_value(json_object_get(weight_map, tensor->name));
        if (home && strcmp(home, file) != 0) {
            twi_free(&checkpoint->allocator, tensor->name);
        } else {
            checkpoint->tensors[kept++] = *tensor;
        }
    }
    checkpoint->tensor_count = kept;
}

tw_status twi_index_follow(tw_checkpoint *checkpoint, const twi_index *index, tw_error *error) {
    for (size_t i = 0; i < index->file_count; i++) {
        const char *file = index->files[i];
        const size_t first = checkpoint->tensor_count;
        TWI_TRY(twi_check_downloaded(&checkpoint->allocator, checkpoint->folder, file, error));
        const tw_status status =
            twi_checkpoint_add_file(checkpoint, checkpoint->folder, file, error);
        if (status == TW_ERROR_NOT_FOUND) {
            twi_error_append(error, "; %s lists it, so the download is incomplete",
                             twi_base_name(index->path));
        }
        TWI_TRY(status);
        drop_superseded(checkpoint, first, index->weight_map, file);
    }
    TWI_TRY(twi_checkpoint_sort(checkpoint, error));
    const char *name;
    const json_t *file;
    json_object_foreach(index->weight_map, name, file) {
        if (!twi_checkpoint_lookup(checkpoint, name)) {
            return twi_fail(error, TW_ERROR_FORMAT,
                            "%s puts the tensor \"%s\" in %s, which does not hold it; if the index "
                            "is stale, remove it",
                            index->path, name, json_string_value(file));
        }
    }
    return TW_OK;
}

tw_status twi_checkpoint_add_named(tw_checkpoint *checkpoint, const char *folder, const char *name,
                                   tw_error *error) {
    const tw_allocator *allocator = &checkpoint->allocator;
    if (!twi_ends_with(name, ".json")) {
        TWI_TRY(twi_check_downloaded(allocator, folder, name, error));
        TWI_TRY(twi_checkpoint_add_file(checkpoint, folder, name, error));
        return twi_checkpoint_sort(checkpoint, error);
    }
    twi_index index;
    tw_status status = twi_index_open(allocator, checkpoint->folder,
                                      folder ? name : twi_base_name(name), &index, error);
    if (status == TW_OK) {
        status = twi_index_follow(checkpoint, &index, error);
    }
    twi_index_close(allocator, &index);
    return status;
}
