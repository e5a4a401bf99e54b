/* Which files a path means: one file, an index, a folder, or a model in the Hugging Face cache. */
#include "formats/checkpoint/containers.h"
#include "io/folder.h"
#include "io/json_reader.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const char usual_index[] = "model.safetensors.index.json";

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

static int compare_strings(const void *a, const void *b) {
    return strcmp(*(const char *const *)a, *(const char *const *)b);
}

/* `files` has room for each entry of the map. */
static tw_status add_indexed_files(tw_checkpoint *checkpoint, const char *index, json_t *weight_map,
                                   const char **files, tw_error *error) {
    size_t count = 0;
    const char *name;
    const json_t *value;
    json_object_foreach(weight_map, name, value) {
        files[count] = json_string_value(value);
        if (!files[count] || !twi_stays_inside(files[count])) {
            twi_json_set_mismatch(value, "its file", "a name inside the index's folder", error);
            twi_error_prepend(error, "%s: tensor \"%s\": ", index, name);
            return TW_ERROR_FORMAT;
        }
        count++;
    }
    qsort(files, count, sizeof *files, compare_strings);
    for (size_t i = 0; i < count; i++) {
        if (i > 0 && strcmp(files[i - 1], files[i]) == 0) {
            continue;
        }
        const size_t first = checkpoint->tensor_count;
        const tw_status status =
            twi_checkpoint_add_file(checkpoint, checkpoint->folder, files[i], error);
        if (status == TW_ERROR_NOT_FOUND) {
            twi_error_append(error, "; %s lists it, so the download is incomplete",
                             twi_base_name(index));
        }
        TWI_TRY(status);
        drop_superseded(checkpoint, first, weight_map, files[i]);
    }
    return twi_checkpoint_sort(checkpoint, error);
}

static tw_status follow_weight_map(tw_checkpoint *checkpoint, const char *index, json_t *weight_map,
                                   tw_error *error) {
    if (!json_is_object(weight_map)) {
        return twi_fail(error, TW_ERROR_FORMAT,
                        "%s has no \"weight_map\" object, so it is no safetensors index", index);
    }
    const char **files =
        twi_alloc(&checkpoint->allocator, json_object_size(weight_map), sizeof *files);
    if (!files) {
        return twi_out_of_memory(error);
    }
    const tw_status status = add_indexed_files(checkpoint, index, weight_map, files, error);
    twi_free(&checkpoint->allocator, files);
    TWI_TRY(status);
    const char *name;
    const json_t *file;
    json_object_foreach(weight_map, name, file) {
        if (!twi_checkpoint_lookup(checkpoint, name)) {
            return twi_fail(error, TW_ERROR_FORMAT,
                            "%s puts the tensor \"%s\" in %s, which does not hold it", index, name,
                            json_string_value(file));
        }
    }
    return TW_OK;
}

static tw_status follow_index(tw_checkpoint *checkpoint, const char *name, tw_error *error) {
    char *index = twi_path_join(&checkpoint->allocator, checkpoint->folder, name);
    if (!index) {
        return twi_out_of_memory(error);
    }
    json_t *root = NULL;
    tw_status status = twi_json_load(&checkpoint->allocator, index, &root, error);
    if (status == TW_OK) {
        status = follow_weight_map(checkpoint, index, twi_json_get(root, "weight_map"), error);
    }
    json_decref(root);
    twi_free(&checkpoint->allocator, index);
    return status;
}

/* Hidden files, such as the "._" ones that macOS leaves, do not count. */
static bool matches(const char *name, const char *suffix) {
    return name[0] != '.' && twi_ends_with(name, suffix);
}

static size_t count_matches(const twi_string_list *names, const char *suffix, const char **first) {
    size_t count = 0;
    for (size_t i = names->count; i-- > 0;) {
        if (matches(names->items[i], suffix)) {
            *first = names->items[i];
            count++;
        }
    }
    return count;
}

static bool has_name(const twi_string_list *names, const char *name) {
    return names->count &&
           bsearch(&name, names->items, names->count, sizeof name, compare_strings) != NULL;
}

/* With no index, only the names tell that "x-00002-of-00003.safetensors" has two companions. */
static tw_status check_neighbours(const char *folder, const twi_string_list *names,
                                  const char *name, tw_error *error) {
    const int stem = (int)strlen(name) - (int)strlen("-00002-of-00003.safetensors");
    char part_digits[6], total_digits[6];
    if (stem < 0 || sscanf(name + stem, "-%5[0-9]-of-%5[0-9]", part_digits, total_digits) != 2 ||
        strlen(part_digits) + strlen(total_digits) != 10) {
        return TW_OK;
    }
    const long part = strtol(part_digits, NULL, 10);
    long last = strtol(total_digits, NULL, 10);
    char other[512];
    snprintf(other, sizeof other, "%.*s-00000-of-%s.safetensors", stem, name, total_digits);
    last -= has_name(names, other); /* Some count from 0. */
    for (long neighbour = part - 1; neighbour <= part + 1; neighbour += 2) {
        snprintf(other, sizeof other, "%.*s-%05ld-of-%s.safetensors", stem, name, neighbour,
                 total_digits);
        if (neighbour >= 1 && neighbour <= last && !has_name(names, other)) {
            return twi_fail(error, TW_ERROR_NOT_FOUND,
                            "%s has %s but not %s, so the download is incomplete", folder, name,
                            other);
        }
    }
    return TW_OK;
}

static tw_status refuse_folder(const char *folder, const twi_string_list *names, tw_error *error) {
    static const char pickle[] =
        "is a PyTorch pickle, which is not read; get the model's "
        ".safetensors files, or save them with safetensors.torch.save_file";
    static const char unfinished[] = "is a download that did not finish; run it again";
    static const char *const hints[][2] = {
        {".incomplete", unfinished},
        {".part", unfinished},
        {".crdownload", unfinished},
        {".tensorbin", "belongs to a weight cache, which is converted already"},
        {"_layout_TILE.bin", "belongs to an old TT-NN cache; convert the model's checkpoint again"},
        {".bin", pickle},
        {".pt", pickle},
        {".pth", pickle},
        {".gguf", "is a GGUF model, which is not read; get the model's .safetensors files"},
        {".npy", "is an array; name it instead of its folder"},
    };
    for (size_t i = 0; i < sizeof hints / sizeof hints[0]; i++) {
        const char *name;
        if (count_matches(names, hints[i][0], &name)) {
            return twi_fail(error, TW_ERROR_NOT_FOUND, "%s holds no .safetensors files; %s %s",
                            folder, name, hints[i][1]);
        }
    }
    return twi_fail(error, TW_ERROR_NOT_FOUND, "%s holds no .safetensors or .tensorbin files",
                    folder);
}

static tw_status add_listed_files(tw_checkpoint *checkpoint, const twi_string_list *names,
                                  tw_error *error) {
    const char *folder = checkpoint->folder;
    const char *index = NULL;
    const size_t indexes = count_matches(names, ".safetensors.index.json", &index);
    if (indexes == 1 || has_name(names, usual_index)) {
        return follow_index(checkpoint, indexes == 1 ? index : usual_index, error);
    }
    if (indexes > 1) {
        return twi_invalid(error, "%s has %zu indexes; name the one that you mean, such as %s",
                           folder, indexes, index);
    }
    for (size_t i = 0; i < names->count; i++) {
        if (matches(names->items[i], ".safetensors")) {
            TWI_TRY(check_neighbours(folder, names, names->items[i], error));
            TWI_TRY(twi_checkpoint_add_file(checkpoint, folder, names->items[i], error));
        }
    }
    return checkpoint->file_count ? twi_checkpoint_sort(checkpoint, error)
                                  : refuse_folder(folder, names, error);
}

static tw_status enter(tw_checkpoint *checkpoint, const char *name, tw_error *error) {
    char *inner = twi_path_join(&checkpoint->allocator, checkpoint->folder, name);
    if (!inner) {
        return twi_out_of_memory(error);
    }
    twi_free(&checkpoint->allocator, checkpoint->folder);
    checkpoint->folder = inner;
    return TW_OK;
}

/* Sets `revision` to the text of refs/main, or leaves it NULL if there is no such file. */
static tw_status read_main_revision(const tw_checkpoint *checkpoint, char **revision,
                                    tw_error *error) {
    enum { MAX_REVISION_BYTES = 256 };
    char *path = twi_path_join(&checkpoint->allocator, checkpoint->path, "refs/main");
    if (!path) {
        return twi_out_of_memory(error);
    }
    size_t length;
    const tw_status status =
        twi_load_file(&checkpoint->allocator, path, MAX_REVISION_BYTES, revision, &length, error);
    twi_free(&checkpoint->allocator, path);
    if (status == TW_OK) {
        (*revision)[strcspn(*revision, " \r\n")] = '\0';
    }
    return status == TW_ERROR_NOT_FOUND ? TW_OK : status;
}

static tw_status choose_snapshot(tw_checkpoint *checkpoint, const twi_string_list *snapshots,
                                 const char *revision, tw_error *error) {
    if (revision && has_name(snapshots, revision)) {
        return enter(checkpoint, revision, error);
    }
    const char *only;
    const size_t count = count_matches(snapshots, "", &only);
    if (count != 1) {
        return twi_fail(error, TW_ERROR_NOT_FOUND,
                        "%s holds %zu snapshots, and refs/main names none of them; give the folder "
                        "of the one that you mean",
                        checkpoint->folder, count);
    }
    return enter(checkpoint, only, error);
}

static tw_status enter_snapshot(tw_checkpoint *checkpoint, tw_error *error) {
    const tw_allocator *allocator = &checkpoint->allocator;
    TWI_TRY(enter(checkpoint, "snapshots", error));
    twi_string_list snapshots;
    TWI_TRY(twi_list_folder(allocator, checkpoint->folder, "", &snapshots, error));
    char *revision = NULL;
    tw_status status = read_main_revision(checkpoint, &revision, error);
    if (status == TW_OK) {
        status = choose_snapshot(checkpoint, &snapshots, revision, error);
    }
    twi_free(allocator, revision);
    twi_string_list_free(allocator, &snapshots);
    return status;
}

static tw_status add_folder(tw_checkpoint *checkpoint, tw_error *error) {
    const tw_allocator *allocator = &checkpoint->allocator;
    twi_string_list names;
    TWI_TRY(twi_list_folder(allocator, checkpoint->folder, "", &names, error));
    const char *any;
    if (has_name(&names, "snapshots") && !count_matches(&names, ".safetensors", &any)) {
        twi_string_list_free(allocator, &names);
        TWI_TRY(enter_snapshot(checkpoint, error));
        TWI_TRY(twi_list_folder(allocator, checkpoint->folder, "", &names, error));
    }
    const tw_status status = add_listed_files(checkpoint, &names, error);
    twi_string_list_free(allocator, &names);
    return status;
}

tw_status twi_checkpoint_gather(tw_checkpoint *checkpoint, tw_error *error) {
    const char *path = checkpoint->path;
    const bool is_folder = twi_is_folder(path);
    checkpoint->folder = is_folder
                             ? twi_duplicate_string(&checkpoint->allocator, path, strlen(path))
                             : twi_parent_folder(&checkpoint->allocator, path);
    if (!checkpoint->folder) {
        return twi_out_of_memory(error);
    }
    if (is_folder) {
        return add_folder(checkpoint, error);
    }
    if (twi_ends_with(path, ".json")) {
        return follow_index(checkpoint, twi_base_name(path), error);
    }
    TWI_TRY(twi_checkpoint_add_file(checkpoint, NULL, path, error));
    return twi_checkpoint_sort(checkpoint, error);
}
