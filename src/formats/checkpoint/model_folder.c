/* A published folder often holds more than its model: the same weights under other names or in
 * another precision, an adapter, or what an earlier save left behind. We take what transformers
 * takes: the file that config.json names, or model.safetensors, or the files of its index. A folder
 * that transformers could not load goes by its other index, or by the names of its files. What is
 * left out is said, and where two copies have an equal claim the folder is refused. */
#include "formats/checkpoint/model_folder.h"

#include "base/arith.h"
#include "formats/checkpoint/containers.h"
#include "formats/checkpoint/download.h"
#include "formats/checkpoint/file_names.h"
#include "formats/checkpoint/index.h"

static const char usual_file[] = "model.safetensors";
static const char usual_index[] = "model.safetensors.index.json";

enum { MOST_NAMES_SHOWN = 4 };

typedef struct survey {
    tw_checkpoint *checkpoint;
    twi_string_list names;
    const char *first[TWI_ROLE_OTHER + 1]; /* For each role, its first file or NULL. */
    bool index_is_stale;
} survey;

static tw_status add_named(const survey *folder, const char *name, tw_error *error) {
    return twi_checkpoint_add_named(folder->checkpoint, folder->checkpoint->folder, name, error);
}

static tw_status refuse_two_copies(const survey *folder, const char *one, const char *other,
                                   tw_error *error) {
    return twi_invalid(error,
                       "%s holds both %s and %s, which may be different models; name the file or "
                       "the index that you mean, or move the other copy away",
                       folder->checkpoint->folder, one, other);
}

static tw_status check_nothing_pending(const survey *folder, tw_error *error) {
    return twi_check_nothing_pending(&folder->checkpoint->allocator, folder->checkpoint->folder,
                                     error);
}

static tw_status add_usual_file(const survey *folder, tw_error *error) {
    const char *shard = folder->first[TWI_ROLE_MODEL_SHARD];
    return shard ? refuse_two_copies(folder, usual_file, shard, error)
                 : add_named(folder, usual_file, error);
}

/* Saving a split model again as one file leaves the old index, and may leave its files too. */
static tw_status add_usual_index(survey *folder, const twi_index *index, tw_error *error) {
    bool lists_usual_file = false;
    size_t absent = 0;
    for (size_t i = 0; i < index->file_count; i++) {
        const char *file = index->files[i];
        lists_usual_file |= strcmp(file, usual_file) == 0;
        absent += !strchr(file, '/') && !twi_string_list_has(&folder->names, file);
    }
    const bool has_rival = !lists_usual_file && twi_string_list_has(&folder->names, usual_file);
    if (has_rival && absent == index->file_count) {
        folder->index_is_stale = true;
        TWI_TRY(check_nothing_pending(folder, error));
        return add_usual_file(folder, error);
    }
    const tw_status status = twi_index_follow(folder->checkpoint, index, error);
    if (has_rival && (status == TW_OK || status == TW_ERROR_NOT_FOUND)) {
        return refuse_two_copies(folder, usual_file, "files of model.safetensors.index.json",
                                 error);
    }
    const char *shard = folder->first[TWI_ROLE_MODEL_SHARD];
    if (status == TW_ERROR_NOT_FOUND && absent == index->file_count && shard) {
        twi_error_append(error, ", unless the index is stale: remove it to read %s and the rest",
                         shard);
    }
    return status;
}

static tw_status open_usual_index(survey *folder, tw_error *error) {
    const tw_checkpoint *checkpoint = folder->checkpoint;
    twi_index index;
    tw_status status =
        twi_index_open(&checkpoint->allocator, checkpoint->folder, usual_index, &index, error);
    if (status == TW_OK) {
        status = add_usual_index(folder, &index, error);
    }
    twi_index_close(&checkpoint->allocator, &index);
    return status;
}

static tw_status add_role(const survey *folder, twi_file_role role, tw_error *error) {
    tw_checkpoint *checkpoint = folder->checkpoint;
    for (size_t i = 0; i < folder->names.count; i++) {
        const char *name = folder->names.items[i];
        if (twi_role_of(&folder->names, name) == role) {
            TWI_TRY(twi_check_neighbours(checkpoint->folder, &folder->names, name, error));
            TWI_TRY(twi_check_downloaded(&checkpoint->allocator, checkpoint->folder, name, error));
            TWI_TRY(twi_checkpoint_add_file(checkpoint, checkpoint->folder, name, error));
        }
    }
    return twi_checkpoint_sort(checkpoint, error);
}

static tw_status add_by_names(const survey *folder, tw_error *error) {
    static const twi_file_role preferred[] = {TWI_ROLE_MODEL_SHARD, TWI_ROLE_OTHER,
                                              TWI_ROLE_CONSOLIDATED, TWI_ROLE_ADAPTER,
                                              TWI_ROLE_TRAINING};
    const char *const *first = folder->first;
    TWI_TRY(check_nothing_pending(folder, error));
    if (!first[TWI_ROLE_MODEL_SHARD] && first[TWI_ROLE_OTHER] && first[TWI_ROLE_CONSOLIDATED]) {
        return refuse_two_copies(folder, first[TWI_ROLE_CONSOLIDATED], first[TWI_ROLE_OTHER],
                                 error);
    }
    for (size_t i = 0; i < TWI_COUNT(preferred); i++) {
        if (first[preferred[i]]) {
            return add_role(folder, preferred[i], error);
        }
    }
    return twi_refuse_folder(folder->checkpoint->folder, &folder->names, error);
}

static tw_status add_unusual_model(const survey *folder, tw_error *error) {
    const char *index = NULL;
    size_t count = 0;
    for (size_t i = folder->names.count; i-- > 0;) {
        const char *name = folder->names.items[i];
        const bool is_second_copy =
            folder->first[TWI_ROLE_MODEL_SHARD] && twi_starts_with(name, "consolidated");
        if (twi_is_index_name(name) && !is_second_copy) {
            index = name;
            count++;
        }
    }
    if (count > 1) {
        return twi_invalid(error, "%s has %zu indexes; name the one that you mean, such as %s",
                           folder->checkpoint->folder, count, index);
    }
    return index ? add_named(folder, index, error) : add_by_names(folder, error);
}

/* A config that is not JSON names nothing. Whoever needs the rest of it says what is wrong. */
static tw_status load_config(const survey *folder, json_t **config, tw_error *error) {
    const tw_allocator *allocator = &folder->checkpoint->allocator;
    if (!twi_string_list_has(&folder->names, "config.json")) {
        return TW_OK;
    }
    char *path = twi_path_join(allocator, folder->checkpoint->folder, "config.json");
    tw_status status =
        path ? twi_check_downloaded(allocator, NULL, path, error) : twi_out_of_memory(error);
    if (status == TW_OK) {
        status = twi_json_load_config(allocator, path, config, error);
    }
    twi_free(allocator, path);
    return status == TW_ERROR_FORMAT || status == TW_ERROR_UNSUPPORTED ? TW_OK : status;
}

static tw_status add_model(survey *folder, const json_t *config, tw_error *error) {
    const json_t *named = twi_json_get(config, "transformers_weights");
    if (named) {
        const char *name = json_string_value(named);
        if (name && twi_stays_inside(name)) {
            return add_named(folder, name, error);
        }
        twi_json_set_mismatch(named, "transformers_weights", "a name inside the folder", error);
        twi_error_prepend(error, "%s/config.json: ", folder->checkpoint->folder);
        return TW_ERROR_FORMAT;
    }
    if (twi_string_list_has(&folder->names, usual_index)) {
        return open_usual_index(folder, error);
    }
    return twi_string_list_has(&folder->names, usual_file) ? add_usual_file(folder, error)
                                                           : add_unusual_model(folder, error);
}

/* Files are read in the order of their names, so one pass over both lists finds the others. */
static bool was_read(const tw_checkpoint *checkpoint, const char *name, size_t *next) {
    const size_t skip = strlen(checkpoint->folder) + !twi_ends_with(checkpoint->folder, "/");
    for (; *next < checkpoint->file_count; ++*next) {
        const char *file = checkpoint->files[*next].path + skip;
        const int order = strcmp(twi_starts_with(file, "./") ? file + 2 : file, name);
        if (order >= 0) {
            return order == 0;
        }
    }
    return false;
}

static tw_status note_left_out(const survey *folder, tw_error *error) {
    tw_checkpoint *checkpoint = folder->checkpoint;
    tw_text note = twi_text_begin(&checkpoint->allocator);
    size_t count = 0, next = 0;
    bool has_adapter = false;
    for (size_t i = 0; i < folder->names.count; i++) {
        const char *name = folder->names.items[i];
        const twi_file_role role = twi_role_of(&folder->names, name);
        const bool is_stale = folder->index_is_stale && strcmp(name, usual_index) == 0;
        if (!is_stale && (role == TWI_ROLE_NONE || was_read(checkpoint, name, &next))) {
            continue;
        }
        has_adapter |= role == TWI_ROLE_ADAPTER;
        if (count++ < MOST_NAMES_SHOWN) {
            twi_text_printf(&note, "%s%s%s", count == 1 ? "Left out of the model: " : ", ", name,
                            is_stale ? " (stale: none of its files is there)" : "");
        }
    }
    if (count > MOST_NAMES_SHOWN) {
        twi_text_printf(&note, " and %zu more", count - MOST_NAMES_SHOWN);
    }
    if (count > 0) {
        twi_text_put(&note, has_adapter
                                ? ". An adapter is not applied: merge it into the model first."
                                : ".");
    }
    checkpoint->left_out = note.data;
    return note.failed ? twi_out_of_memory(error) : TW_OK;
}

tw_status twi_checkpoint_add_folder(tw_checkpoint *checkpoint, tw_error *error) {
    const tw_allocator *allocator = &checkpoint->allocator;
    survey folder = {.checkpoint = checkpoint};
    TWI_TRY(twi_list_folder(allocator, checkpoint->folder, "", &folder.names, error));
    twi_use_final_names(allocator, &folder.names);
    for (size_t i = folder.names.count; i-- > 0;) {
        folder.first[twi_role_of(&folder.names, folder.names.items[i])] = folder.names.items[i];
    }
    json_t *config = NULL;
    tw_status status = load_config(&folder, &config, error);
    if (status == TW_OK) {
        status = add_model(&folder, config, error);
    }
    if (status == TW_OK) {
        status = note_left_out(&folder, error);
    }
    json_decref(config);
    twi_string_list_free(allocator, &folder.names);
    return status;
}
