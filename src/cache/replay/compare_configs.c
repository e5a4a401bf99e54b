#include "cache/replay/compare_configs.h"

#include "base/slice.h"
#include "io/json_reader.h"

#include <stdio.h>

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

/* One pass over the keys of one config, which looks each up in the other. */
typedef struct pass {
    bool is_over_old;
    tw_error *lone_keys, *error;
} pass;

static tw_status refuse(const pass *p, const char *key, const json_t *value, const json_t *twin) {
    twi_error_set(p->error, TW_ERROR_INVALID, "%s in config.json was ", key);
    append_value(p->error, p->is_over_old ? value : twin);
    twi_error_append(p->error, " and is ");
    append_value(p->error, p->is_over_old ? twin : value);
    return TW_ERROR_INVALID;
}

/* The share of a head that RoPE turns shows in no shape, and its default is known: all of it. */
static bool may_be_absent(const char *key, const json_t *value) {
    return !strstr(key, "rotary") || (json_is_number(value) && json_number_value(value) == 1);
}

static bool is_same_value(const json_t *a, const json_t *b) {
    return json_is_number(a) && json_is_number(b) ? json_number_value(a) == json_number_value(b)
                                                  : json_equal(a, b);
}

static void list_lone_key(tw_error *list, const char *key) {
    char quoted[128];
    snprintf(quoted, sizeof quoted, "\"%.100s\"", key);
    if (!strstr(list->message, quoted)) {
        twi_error_append(list, "%s%s", *list->message ? ", " : "", quoted);
    }
}

/* transformers 5 gathers in the first what older releases kept in the second and at the top. */
static const char *const rope_groups[] = {"rope_parameters", "rope_scaling"};

static bool is_rope_group(const char *key) {
    return strcmp(key, rope_groups[0]) == 0 || strcmp(key, rope_groups[1]) == 0;
}

/* Looks first in the same place: the group of RoPE's keys, or with NULL the top. */
static const json_t *find_twin(const json_t *config, const char *group, const char *key) {
    const json_t *found = group ? twi_json_get(twi_json_get(config, group), key) : NULL;
    found = found ? found : twi_json_get(config, key);
    for (size_t i = 0; !found && i < TWI_COUNT(rope_groups); i++) {
        found = twi_json_get(twi_json_get(config, rope_groups[i]), key);
    }
    return found;
}

static tw_status compare_keys(const pass *p, const json_t *own, const char *group,
                              const json_t *other) {
    const char *key;
    const json_t *value;
    json_object_foreach((json_t *)own, key, value) {
        if (is_free(key) || json_is_null(value)) {
            continue;
        }
        const json_t *twin = find_twin(other, group, key);
        if (json_is_object(value) && !group && is_rope_group(key)) {
            TWI_TRY(compare_keys(p, value, key, other));
        } else if (json_is_object(value) && (!twin || json_is_object(twin))) {
            TWI_TRY(compare_keys(p, value, NULL, twin));
        } else if (twin ? !is_same_value(value, twin) : !may_be_absent(key, value)) {
            return refuse(p, key, value, twin);
        } else if (!twin) {
            list_lone_key(p->lone_keys, key);
        }
    }
    return TW_OK;
}

tw_status twi_compare_configs(const json_t *was, const json_t *is, tw_error *lone_keys,
                              tw_error *error) {
    *lone_keys = (tw_error){0};
    TWI_TRY(compare_keys(&(pass){true, lone_keys, error}, was, NULL, is));
    return compare_keys(&(pass){false, lone_keys, error}, is, NULL, was);
}
