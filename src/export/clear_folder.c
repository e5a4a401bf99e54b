/* Making way for an export. A folder has no manifest, but each shard's header bears the export's
 * mark, and where there is such a shard the config and the index beside it are ours too. */
#include "cache/paths.h"
#include "export/export.h"
#include "io/folder.h"
#include "io/new_file.h"

#include <stdlib.h>

enum { LENGTH_BYTES = 8, LONGEST_MARK = 128 };

typedef struct survey {
    const twi_export_run *run;
    twi_string_list names; /* In the folder. */
    bool has_our_shard;
    tw_error *error;
} survey;

/* The names under which transformers would find weights. */
static bool is_weights_name(const char *name) {
    return strcmp(name, TWI_SINGLE_FILE) == 0 ||
           (twi_starts_with(name, "model-") && strstr(name, "-of-") &&
            twi_ends_with(name, ".safetensors"));
}

static bool bears_mark(const twi_export_run *run, const char *path) {
    const tw_text *mark = &run->mark;
    twi_file file;
    if (twi_file_open(path, &file, NULL) != TW_OK) {
        return false;
    }
    char start[LONGEST_MARK];
    const bool found =
        twi_file_read(&file, 0, start, mark->length, NULL) == TW_OK &&
        memcmp(start + LENGTH_BYTES, mark->data + LENGTH_BYTES, mark->length - LENGTH_BYTES) == 0;
    twi_file_close(&file);
    return found;
}

const twi_exported_file *twi_export_find(const twi_export_run *run, const char *name) {
    /* A shard's name gives its number. */
    const size_t number =
        twi_starts_with(name, "model-") ? strtoul(name + strlen("model-"), NULL, 10) : 1;
    if (number - 1 < run->shard_count && strcmp(run->files[number - 1].name, name) == 0) {
        return &run->files[number - 1];
    }
    for (size_t i = run->shard_count; i < run->file_count; i++) {
        if (strcmp(run->files[i].name, name) == 0) {
            return &run->files[i];
        }
    }
    return NULL;
}

static bool is_outdated(const twi_export_run *run, const char *name) {
    return (is_weights_name(name) || strcmp(name, TWI_INDEX_FILE) == 0) &&
           !twi_export_find(run, name);
}

/* Fails if replacing or removing what has this name could lose something of the user's. */
static tw_status check_replaceable(const survey *s, const char *name) {
    const twi_export_run *run = s->run;
    char path[TWI_PATH_BYTES];
    TWI_TRY(twi_export_path(run, name, path, s->error));
    struct stat found;
    if (lstat(path, &found) != 0 || found.st_size == 0) {
        return TW_OK;
    }
    bool is_ours = is_weights_name(name) ? bears_mark(run, path) : s->has_our_shard;
    const twi_exported_file *file = twi_export_find(run, name);
    if (!is_ours && file && !is_weights_name(name)) {
        TWI_TRY(twi_is_exported(run, file, path, NULL, &is_ours, s->error));
    }
    /* Another run may have removed it meanwhile. */
    if (is_ours || lstat(path, &found) != 0) {
        return TW_OK;
    }
    return twi_invalid(
        s->error,
        "%s is in the way, and no export of this model wrote it; use another folder, "
        "or --force to replace it",
        path);
}

static tw_status check_folder(survey *s) {
    const twi_export_run *run = s->run;
    for (size_t i = 0; i < s->names.count && !s->has_our_shard; i++) {
        char path[TWI_PATH_BYTES];
        TWI_TRY(twi_export_path(run, s->names.items[i], path, s->error));
        s->has_our_shard = is_weights_name(s->names.items[i]) && bears_mark(run, path);
    }
    for (size_t i = 0; i < run->file_count; i++) {
        TWI_TRY(check_replaceable(s, run->files[i].name));
    }
    for (size_t i = 0; i < s->names.count; i++) {
        if (is_outdated(run, s->names.items[i])) {
            TWI_TRY(check_replaceable(s, s->names.items[i]));
        }
    }
    return TW_OK;
}

/* transformers might load the files of another shard size in place of the new ones. */
static tw_status remove_outdated(const survey *s) {
    for (size_t i = 0; i < s->names.count; i++) {
        if (is_outdated(s->run, s->names.items[i])) {
            TWI_TRY(twi_export_remove(s->run, s->names.items[i], s->error));
        }
    }
    return TW_OK;
}

/* A damaged cache must not cost the user the weights that are there. Where there are none, each of
 * its files is checked just before it is used, so that the disk is read only once. */
static tw_status check_cache(const survey *s, const twi_batch *batch) {
    for (size_t i = 0; s->run->options.against && i < s->names.count; i++) {
        if (is_weights_name(s->names.items[i])) {
            return twi_export_check_cache(s->run, batch, s->error);
        }
    }
    return TW_OK;
}

tw_status twi_clear_folder(const twi_export_run *run, const twi_batch *batch, tw_error *error) {
    survey s = {.run = run, .error = error};
    TWI_TRY(twi_list_folder(run->allocator, run->folder, "", &s.names, error));
    tw_status status = run->options.force ? TW_OK : check_folder(&s);
    if (status == TW_OK && !run->options.dry_run) {
        status = check_cache(&s, batch);
    }
    if (status == TW_OK && !run->options.dry_run) {
        status = remove_outdated(&s);
        twi_remove_stale_temporaries(run->folder);
    }
    twi_string_list_free(run->allocator, &s.names);
    return status;
}
