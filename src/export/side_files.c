/* What a model's folder holds beside its weights: the config, the tokenizer and any code. */
#include "base/arith.h"
#include "base/warnings.h"
#include "export/export.h"
#include "formats/checkpoint/quantised/config.h"
#include "io/folder.h"

#define TIE_KEY "tie_word_embeddings"
#define TEMPLATES "additional_chat_templates"

static const char *const copied_endings[] = {".json", ".txt", ".model", ".tiktoken", ".jinja",
                                             ".py",   ".spm", ".vocab", ".codes"};

/* These describe weights that the export does not have, or would have them quantised again. */
static const char *const left_names[] = {
    "config.json",       TWI_MODELOPT_CONFIG,        "quantize_config.json",
    "quant_config.json", "quantization_config.json", "adapter_config.json",
    "params.json"};

static bool is_copied(const char *name) {
    bool wanted = twi_starts_with(name, "LICENSE") || twi_starts_with(name, "NOTICE");
    for (size_t i = 0; i < TWI_COUNT(copied_endings); i++) {
        wanted |= twi_ends_with(name, copied_endings[i]);
    }
    for (size_t i = 0; i < TWI_COUNT(left_names); i++) {
        wanted &= strcmp(name, left_names[i]) != 0;
    }
    return wanted && name[0] != '.' && !strstr(name, ".index.");
}

static tw_status add_copy(twi_export_run *run, const char *name, tw_error *error) {
    char *path = twi_path_join(run->allocator, run->model.checkpoint->folder, name);
    if (!path || twi_is_folder(path)) {
        twi_free(run->allocator, path);
        return path ? TW_OK : twi_out_of_memory(error);
    }
    twi_exported_file *file;
    const tw_status status = twi_export_add_file(run, name, &file, error);
    if (status != TW_OK) {
        twi_free(run->allocator, path);
        return status;
    }
    file->original = path;
    twi_file original;
    TWI_TRY(twi_file_open(path, &original, error));
    file->bytes = original.bytes;
    twi_file_close(&original);
    return TW_OK;
}

/* `subfolder` is NULL for the model's folder itself. */
static tw_status add_copies(twi_export_run *run, const char *folder, const char *subfolder,
                            tw_error *error) {
    twi_string_list names;
    TWI_TRY(twi_list_folder(run->allocator, folder, "", &names, error));
    tw_status status = TW_OK;
    for (size_t i = 0; i < names.count && status == TW_OK; i++) {
        const char *name = names.items[i];
        if (is_copied(name) && subfolder) {
            char *joined = twi_path_join(run->allocator, subfolder, name);
            status = joined ? add_copy(run, joined, error) : twi_out_of_memory(error);
            twi_free(run->allocator, joined);
        } else if (is_copied(name)) {
            status = add_copy(run, name, error);
        }
    }
    twi_string_list_free(run->allocator, &names);
    return status;
}

/* A model with several parts has a config for each, one level down or more. */
static bool update_config(const twi_export_run *run, json_t *config) {
    static const char *const dtype_keys[] = {"dtype", "torch_dtype"};
    for (const char *const *key = twi_quantisation_keys; *key; key++) {
        json_object_del(config, *key);
    }
    /* It names the source's file of weights, and the export's have the usual names. */
    json_object_del(config, "transformers_weights");
    bool is_done = true;
    for (size_t i = 0; i < TWI_COUNT(dtype_keys); i++) {
        json_t *dtype = json_object_get(config, dtype_keys[i]);
        is_done &= !json_is_string(dtype) ||
                   json_string_set(dtype, run->has_float32 ? "float32" : "bfloat16") == 0;
    }
    if (run->unties && json_object_get(config, TIE_KEY)) {
        is_done &= json_object_set_new(config, TIE_KEY, json_false()) == 0;
    }
    const char *key;
    json_t *member;
    json_object_foreach(config, key, member) {
        is_done &= !twi_ends_with(key, "_config") || update_config(run, member);
    }
    return is_done;
}

static tw_status add_config(twi_export_run *run, tw_error *error) {
    twi_exported_file *file;
    TWI_TRY(twi_export_add_file(run, "config.json", &file, error));
    json_t *config = json_deep_copy(run->model.config);
    const bool is_done = config && update_config(run, config) &&
                         (!run->unties || json_object_set_new(config, TIE_KEY, json_false()) == 0);
    if (is_done) {
        twi_json_put_config(&file->head, config);
    }
    json_decref(config);
    file->bytes = file->head.length;
    return is_done && !file->head.failed ? TW_OK : twi_out_of_memory(error);
}

tw_status twi_add_side_files(twi_export_run *run, tw_error *error) {
    /* With no config the folder is no model's, and may hold anything. */
    if (!run->model.config) {
        return TW_OK;
    }
    const char *folder = run->model.checkpoint->folder;
    TWI_TRY(add_config(run, error));
    TWI_TRY(add_copies(run, folder, NULL, error));
    char *templates = twi_path_join(run->allocator, folder, TEMPLATES);
    const tw_status status = !templates ? twi_out_of_memory(error)
                             : twi_is_folder(templates)
                                 ? add_copies(run, templates, TEMPLATES, error)
                                 : TW_OK;
    twi_free(run->allocator, templates);
    return status;
}

void twi_warn_of_old_side_files(const twi_export_run *run, tw_text *warnings) {
    twi_string_list names = {0};
    const tw_status status = twi_list_folder(run->allocator, run->folder, "", &names, NULL);
    warnings->failed |= status == TW_ERROR_MEMORY;
    for (size_t i = 0; status == TW_OK && i < names.count; i++) {
        const char *name = names.items[i];
        if (is_copied(name) && !twi_export_find(run, name)) {
            twi_warn(warnings,
                     "%s has %s, which the source has not; delete it if it belongs to the export "
                     "that was replaced",
                     run->folder, name);
        }
    }
    twi_string_list_free(run->allocator, &names);
}
