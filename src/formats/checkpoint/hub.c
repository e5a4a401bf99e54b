/* The cache keeps the model OWNER/NAME in models--OWNER--NAME. There, snapshots/REVISION holds
 * links to the files of one revision, and refs/main holds the REVISION that was last seen to be
 * current. */
#include "formats/checkpoint/hub.h"

#include "base/arith.h"
#include "base/text.h"
#include "io/file.h"
#include "io/folder.h"
#include "tilewright/files.h"

#include <pwd.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#define WORD_CHARACTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_"

enum { MAX_NAME_LENGTH = 96, MAX_REVISION_BYTES = 256 };

/* Steps past an owner or a name. Their characters mean nothing to a shell, and neither can begin
 * like an option, so an id needs no quotes in a command. */
static bool skip_name(const char **at) {
    const char *name = *at;
    const size_t length = strspn(name, WORD_CHARACTERS "-.");
    *at += length;
    return length > 0 && length <= MAX_NAME_LENGTH && !strchr("-.", name[0]) &&
           !strchr("-.", name[length - 1]);
}

static bool has_form_of_id(const char *source) {
    static const char *const file_suffixes[] = {
        ".safetensors", ".tensorbin", ".json", ".npy", ".npz", ".bin", ".pt", ".pth", ".git",
    };
    for (size_t i = 0; i < TWI_COUNT(file_suffixes); i++) {
        if (twi_ends_with(source, file_suffixes[i])) {
            return false;
        }
    }
    const char *at = source;
    bool is_valid = skip_name(&at);
    if (is_valid && *at == '/') {
        at++;
        is_valid = skip_name(&at);
    }
    return is_valid && *at == '\0' && !strstr(source, "--") && !strstr(source, "..");
}

bool tw_is_hub_id(const char *source) {
    struct stat found;
    return has_form_of_id(source) && lstat(source, &found) != 0 &&
           (errno == ENOENT || errno == ENOTDIR);
}

static void put_home(tw_text *path) {
    struct passwd user, *found = NULL;
    char strings[4096];
    const char *home = getenv("HOME");
    if (!home && getpwuid_r(getuid(), &user, strings, sizeof strings, &found) == 0 && found) {
        home = user.pw_dir;
    }
    twi_text_put(path, home ? home : "~");
}

/* Puts the value of the $NAME or ${NAME} at `at`, and returns what follows it. If it is not set, or
 * there is none, puts one character. */
static const char *put_variable(tw_text *path, const char *at) {
    char name[256] = "";
    int end = 0;
    sscanf(at, "${%255[" WORD_CHARACTERS "]}%n", name, &end);
    if (end == 0) {
        sscanf(at, "$%255[" WORD_CHARACTERS "]%n", name, &end);
    }
    const char *value = end ? getenv(name) : NULL;
    if (!value) {
        twi_text_append(path, at, 1);
        return at + 1;
    }
    twi_text_put(path, value);
    return at + end;
}

/* With a slash at its end. As in huggingface_hub, a setting may begin with "~" and may hold other
 * variables, which a Dockerfile or an .env file leaves unexpanded. */
static void put_cache_folder(tw_text *path) {
    static const char *const settings[][2] = {
        {"HF_HUB_CACHE", ""},
        {"HUGGINGFACE_HUB_CACHE", ""},
        {"HF_HOME", "hub/"},
        {"XDG_CACHE_HOME", "huggingface/hub/"},
    };
    const char *at = NULL, *below = NULL;
    for (size_t i = 0; i < TWI_COUNT(settings) && !at; i++) {
        at = getenv(settings[i][0]);
        below = settings[i][1];
    }
    at = at ? at : "~/.cache";
    if (at[0] == '~' && (at[1] == '/' || at[1] == '\0')) {
        put_home(path);
        at++;
    }
    while (*at) {
        at = put_variable(path, at);
    }
    twi_text_put(path, path->length && !twi_ends_with(tw_text_data(path), "/") ? "/" : "");
    twi_text_put(path, below);
}

static char *model_folder(const tw_allocator *allocator, const char *id) {
    tw_text path = twi_text_begin(allocator);
    put_cache_folder(&path);
    const int owner = (int)strcspn(id, "/");
    twi_text_printf(&path, "models--%.*s", owner, id);
    if (id[owner] == '/') {
        twi_text_printf(&path, "--%s", id + owner + 1);
    }
    if (path.failed) {
        twi_text_discard(&path);
    }
    return path.data;
}

/* Sets `revision` to the text of refs/main, or leaves it NULL if there is no such file. */
static tw_status read_main_revision(const tw_allocator *allocator, const char *model,
                                    char **revision, tw_error *error) {
    char *path = twi_path_join(allocator, model, "refs/main");
    if (!path) {
        return twi_out_of_memory(error);
    }
    size_t length;
    const tw_status status =
        twi_load_file(allocator, path, MAX_REVISION_BYTES, revision, &length, error);
    twi_free(allocator, path);
    if (status == TW_OK) {
        (*revision)[strcspn(*revision, " \r\n")] = '\0';
    }
    return status == TW_ERROR_NOT_FOUND ? TW_OK : status;
}

/* An id means the main revision alone. A folder that was named may also mean its only one. */
static tw_status choose_snapshot(const char *folder, const twi_string_list *snapshots,
                                 const char *revision, bool main_only, const char **chosen,
                                 tw_error *error) {
    size_t count = 0;
    for (size_t i = 0; i < snapshots->count; i++) {
        if (snapshots->items[i][0] == '.') {
            continue;
        }
        count++;
        *chosen = snapshots->items[i];
        if (revision && strcmp(*chosen, revision) == 0) {
            return TW_OK;
        }
    }
    if (count == 1 && !main_only) {
        return TW_OK;
    }
    return twi_fail(error, TW_ERROR_NOT_FOUND,
                    "%s holds %zu snapshot%s, and refs/main names none of them; give the folder of "
                    "the one that you mean",
                    folder, count, count == 1 ? "" : "s");
}

static tw_status find_snapshot(const tw_allocator *allocator, const char *model, bool main_only,
                               char **path, tw_error *error) {
    char *folder = twi_path_join(allocator, model, "snapshots");
    twi_string_list snapshots = {0};
    char *revision = NULL;
    const char *chosen = NULL;
    tw_status status = folder ? twi_list_folder(allocator, folder, "", &snapshots, error)
                              : twi_out_of_memory(error);
    if (status == TW_OK) {
        status = read_main_revision(allocator, model, &revision, error);
    }
    if (status == TW_OK) {
        status = choose_snapshot(folder, &snapshots, revision, main_only, &chosen, error);
    }
    if (status == TW_OK) {
        *path = twi_path_join(allocator, folder, chosen);
        status = *path ? TW_OK : twi_out_of_memory(error);
    }
    twi_free(allocator, revision);
    twi_string_list_free(allocator, &snapshots);
    twi_free(allocator, folder);
    return status;
}

static tw_status find_id(const tw_allocator *allocator, const char *id, char **path,
                         tw_error *error) {
    char *model = model_folder(allocator, id);
    if (!model) {
        return twi_out_of_memory(error);
    }
    struct stat found;
    tw_status status;
    if (stat(model, &found) != 0 && errno == ENOENT) {
        status = twi_system_error(error, ENOENT, "open", id);
        twi_error_append(
            error, ", and the Hugging Face cache has no %s; if it is a model's id, run", model);
    } else if ((status = find_snapshot(allocator, model, true, path, error)) ==
               TW_ERROR_NOT_FOUND) {
        twi_error_append(error, ", or run");
    }
    if (status == TW_ERROR_NOT_FOUND) {
        twi_error_append(error, ": hf download %s", id);
    }
    twi_free(allocator, model);
    return status;
}

/* A folder that has weights of its own is a checkpoint, whatever else it has. */
static tw_status is_model_folder(const tw_allocator *allocator, const char *folder, bool *is_model,
                                 tw_error *error) {
    char *snapshots = twi_path_join(allocator, folder, "snapshots");
    if (!snapshots) {
        return twi_out_of_memory(error);
    }
    *is_model = twi_is_folder(snapshots);
    twi_free(allocator, snapshots);
    if (*is_model) {
        twi_string_list weights;
        TWI_TRY(twi_list_folder(allocator, folder, ".safetensors", &weights, error));
        *is_model = weights.count == 0;
        twi_string_list_free(allocator, &weights);
    }
    return TW_OK;
}

tw_status twi_source_path(const tw_allocator *allocator, const char *source, char **path,
                          tw_error *error) {
    if (tw_is_hub_id(source)) {
        return find_id(allocator, source, path, error);
    }
    bool is_model;
    TWI_TRY(is_model_folder(allocator, source, &is_model, error));
    if (is_model) {
        return find_snapshot(allocator, source, false, path, error);
    }
    *path = twi_duplicate_string(allocator, source, strlen(source));
    return *path ? TW_OK : twi_out_of_memory(error);
}
