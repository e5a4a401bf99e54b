#include "cache/manifest/likeness.h"

#include "base/arith.h"
#include "cache/manifest/outline.h"

/* Fine-tunes and releases of transformers change these, and no loader's weights depend on them. */
static const char *const free_keys[] = {"architectures",
                                        "auto_map",
                                        "chat_template",
                                        "do_sample",
                                        "dtype",
                                        "id2label",
                                        "initializer_range",
                                        "label2id",
                                        "max_length",
                                        "max_position_embeddings",
                                        "model_name",
                                        "name_or_path",
                                        "quantization_config",
                                        "compression_config",
                                        "temperature",
                                        "top_k",
                                        "top_p",
                                        "torch_dtype",
                                        "use_cache"};
static const char *const free_endings[] = {"_token_id", "_token_ids", "_version", "dropout",
                                           "_pdrop"};

static bool is_free(const char *key) {
    bool found = key[0] == '_' || twi_starts_with(key, "unsloth_");
    for (size_t i = 0; i < TWI_COUNT(free_keys); i++) {
        found |= strcmp(key, free_keys[i]) == 0;
    }
    for (size_t i = 0; i < TWI_COUNT(free_endings); i++) {
        found |= twi_ends_with(key, free_endings[i]);
    }
    return found;
}

static void append_value(tw_error *error, const json_t *value) {
    char text[80] = "";
    const size_t length = value ? json_dumpb(value, text, sizeof text - 1, JSON_ENCODE_ANY) : 0;
    twi_error_append(error, "%s",
                     !value                 ? "absent"
                     : length < sizeof text ? text
                                            : "something longer");
}

static tw_status config_differs(const char *key, const json_t *was, const json_t *is,
                                tw_error *error) {
    twi_error_set(error, TW_ERROR_INVALID, "%s in config.json was ", key);
    append_value(error, was);
    twi_error_append(error, " and is ");
    append_value(error, is);
    return TW_ERROR_INVALID;
}

/* A key on one side only is most often a default that a release began to write out, and a size
 * would show in the shapes. But the share of a head that RoPE turns shows in none. */
static bool may_be_absent(const char *key, const json_t *value) {
    return !strstr(key, "rotary") || (json_is_number(value) && json_number_value(value) == 1);
}

static tw_status compare_configs(const json_t *was, const json_t *is, tw_error *error) {
    const char *key;
    const json_t *old, *now;
    json_object_foreach((json_t *)is, key, now) {
        if (!twi_json_get(was, key) && !json_is_null(now) && !may_be_absent(key, now)) {
            return config_differs(key, NULL, now, error);
        }
    }
    json_object_foreach((json_t *)was, key, old) {
        now = twi_json_get(is, key);
        if (is_free(key) || json_is_null(old) || (!now && may_be_absent(key, old))) {
            continue;
        }
        const bool are_numbers = json_is_number(old) && json_is_number(now);
        if (json_is_object(old) && json_is_object(now)) {
            TWI_TRY(compare_configs(old, now, error));
        } else if (are_numbers ? json_number_value(old) != json_number_value(now)
                               : !json_equal(old, now)) {
            return config_differs(key, old, now, error);
        }
    }
    return TW_OK;
}

static bool is_no_weight(const char *name) {
    return twi_ends_with(name, "inv_freq");
}

static tw_status compare_tensor(const twi_logical_tensor *tensor, const json_t *entry,
                                tw_error *error) {
    if (!entry) {
        return tensor->scales_activations || is_no_weight(tensor->name)
                   ? TW_OK
                   : twi_invalid(error, "it has the tensor %s, which that model had not",
                                 tensor->name);
    }
    tw_shape shape;
    const char *was;
    TWI_TRY(twi_json_read_shape(json_array_get(entry, 1), tensor->name, &shape, error));
    const bool was_quantised = json_array_size(entry) > 2;
    TWI_TRY(twi_json_read_string(json_array_get(entry, was_quantised ? 2 : 0), tensor->name, &was,
                                 error));
    const char *is = tensor->scheme ? tensor->scheme : twi_stored_dtype_name(tensor->parts[0]);
    if (!twi_shape_equal(&shape, &tensor->shape) || strcmp(was, is) != 0 ||
        was_quantised != (tensor->scheme != NULL)) {
        return twi_invalid(error, "%s was %s%s %s and is %s%s %s", tensor->name,
                           was_quantised ? "quantised " : "", was, twi_shape_label(&shape).text,
                           tensor->scheme ? "quantised " : "", is,
                           twi_shape_label(&tensor->shape).text);
    }
    return TW_OK;
}

static tw_status compare(const json_t *outline, const twi_model *model, tw_error *error) {
    const json_t *config = twi_json_get(outline, "config");
    if (config && !model->config) {
        return twi_invalid(error, "it has no config.json to compare");
    }
    json_t *tensors = twi_json_get(outline, "tensors");
    for (size_t i = 0; i < model->tensor_count; i++) {
        TWI_TRY(compare_tensor(&model->tensors[i], json_object_get(tensors, model->tensors[i].name),
                               error));
    }
    const char *name;
    const json_t *entry;
    json_object_foreach(tensors, name, entry) {
        if (!twi_model_lookup(model, name) && !is_no_weight(name)) {
            return twi_invalid(error, "it lacks the tensor %s", name);
        }
    }
    return config ? compare_configs(config, model->config, error) : TW_OK;
}

tw_status twi_check_like(const twi_manifest *manifest, uint64_t conversion, const twi_model *model,
                         tw_error *error) {
    json_t *outline;
    TWI_TRY(twi_read_outline(manifest, conversion, &outline, error));
    if (!outline) {
        return twi_fail(
            error, TW_ERROR_UNSUPPORTED,
            "the manifest does not describe its model, as those of 0.1.0 do not; run the "
            "cache's own conversion again, which brings the manifest up to date");
    }
    const tw_status status = compare(outline, model, error);
    json_decref(outline);
    if (status == TW_ERROR_INVALID) {
        twi_error_prepend(error, "%s is not like the model that the cache was made from: ",
                          model->checkpoint->path);
    }
    return status;
}
