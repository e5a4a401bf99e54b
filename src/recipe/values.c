/* Working out a recipe's values, from its own expressions and the user's settings. */
#include "recipe/recipe.h"

#include <string.h>
#include <strings.h>

/* Leaves the binding pending if it needs another that is. */
static tw_status try_to_evaluate(twi_scope *scope, twi_binding *binding, const json_t *values,
                                 tw_error *error) {
    enum { WORK_PER_ATTEMPT = 64 };
    TWI_TRY(twi_scope_charge(scope, WORK_PER_ATTEMPT, error));
    /* With its own name hidden, an expression that uses it finds the value from outside. */
    const twi_slice name = binding->name;
    binding->name.length = 0;
    twi_value value;
    const tw_status status =
        twi_evaluate(scope, json_object_get(values, name.start), name.start, &value, error);
    binding->name = name;
    if (status == TW_OK) {
        binding->value = value;
    }
    return status == TW_ERROR_CANCELLED ? TW_OK : status;
}

tw_status twi_bind_values(twi_scope *scope, const json_t *values, const twi_scope *given,
                          tw_error *error) {
    const size_t first = scope->count;
    const char *name;
    const json_t *json;
    json_object_foreach((json_t *)values, name, json) {
        const twi_value *replacement = twi_scope_find(given, twi_slice_of(name));
        const twi_value value = replacement ? *replacement : (twi_value){.is_pending = true};
        TWI_TRY(twi_scope_bind(scope, twi_slice_of(name), value, error));
    }
    for (size_t left = SIZE_MAX, before; left > 0;) {
        before = left;
        left = 0;
        for (size_t i = first; i < scope->count; i++) {
            twi_binding *binding = &scope->bindings[i];
            if (binding->value.is_pending) {
                TWI_TRY(try_to_evaluate(scope, binding, values, error));
                left += binding->value.is_pending;
                name = binding->name.start;
            }
        }
        if (left == before) {
            return twi_invalid(error, "%s depends on values that depend on each other", name);
        }
    }
    return TW_OK;
}

static bool is_word(twi_slice text, const char *word) {
    return text.length == strlen(word) && strncasecmp(text.start, word, text.length) == 0;
}

static twi_value setting_value(twi_slice text) {
    const bool is_true = is_word(text, "true");
    if (is_true || is_word(text, "false")) {
        return twi_number_value(is_true);
    }
    /* Like digits alone, a negative number is both a number and a text. */
    twi_slice digits = text;
    const bool is_negative = twi_slice_take(&digits, "-");
    twi_value value = twi_text_value(digits);
    value.text = text;
    value.number = is_negative ? -value.number : value.number;
    return value;
}

static tw_status check_setting(const json_t *values, twi_slice setting, tw_error *error) {
    const char *name;
    const json_t *value;
    json_object_foreach((json_t *)values, name, value) {
        if (twi_slice_equal(setting, twi_slice_of(name))) {
            return TW_OK;
        }
    }
    twi_error_set(error, TW_ERROR_INVALID, "there is no value \"%.*s\" to set", TWI_SLICE(setting));
    const char *separator = "; there are: ";
    json_object_foreach((json_t *)values, name, value) {
        twi_error_append(error, "%s%s", separator, name);
        separator = ", ";
    }
    return TW_ERROR_INVALID;
}

static tw_status read_settings(twi_scope *given, const json_t *values, const char *settings,
                               tw_error *error) {
    while (settings && *settings) {
        const size_t length = strcspn(settings, ",");
        const size_t name_length = strcspn(settings, "=,");
        if (name_length == length) {
            return twi_invalid(error, "the setting \"%.*s\" is not NAME=VALUE",
                               TWI_SLICE(twi_slice_trim((twi_slice){settings, length})));
        }
        const twi_slice name = twi_slice_trim((twi_slice){settings, name_length});
        const twi_slice text =
            twi_slice_trim(twi_slice_between(settings + name_length + 1, settings + length));
        TWI_TRY(check_setting(values, name, error));
        TWI_TRY(twi_scope_bind(given, name, setting_value(text), error));
        settings += length + (settings[length] == ',');
    }
    return TW_OK;
}

static tw_status check_requirement(const twi_scope *scope, const json_t *requirement,
                                   tw_error *error) {
    static const char *const keys[] = {"that", "message", NULL};
    TWI_TRY(twi_json_check_keys(requirement, "require", keys, error));
    int64_t holds;
    TWI_TRY(twi_evaluate_number(scope, twi_json_get(requirement, "that"), "require.that", &holds,
                                error));
    twi_filled message;
    if (!holds) {
        TWI_TRY(twi_fill_template(scope, twi_json_get(requirement, "message"), "require.message",
                                  &message, error));
        return twi_invalid(error, "%s", message.text);
    }
    return TW_OK;
}

static tw_status bind_variant(twi_scope *scope, const json_t *recipe, const twi_scope *given,
                              twi_value dtype, tw_error *error) {
    const json_t *values = twi_json_get(recipe, "values");
    if (!json_object_get(values, "dtype")) {
        TWI_TRY(twi_scope_bind(scope, twi_slice_of("dtype"), dtype, error));
    }
    TWI_TRY(twi_bind_values(scope, values, given, error));
    const json_t *requirements = twi_json_get(recipe, "require");
    for (size_t i = 0; i < json_array_size(requirements); i++) {
        TWI_TRY(check_requirement(scope, json_array_get(requirements, i), error));
    }
    return TW_OK;
}

tw_status twi_recipe_bind(const twi_scope *built_in, const json_t *recipe, twi_settings settings,
                          twi_variants *variants, tw_error *error) {
    const twi_value dtype =
        twi_text_value(twi_slice_of(settings.dtype ? settings.dtype : "bfloat16"));
    twi_scope given = {0};
    TWI_TRY(read_settings(&given, twi_json_get(recipe, "values"), settings.text, error));
    if (settings.dtype) {
        TWI_TRY(twi_scope_bind(&given, twi_slice_of("dtype"), dtype, error));
    }
    void *declared = json_object_iter(twi_json_get(recipe, "variants"));
    const char *name = json_object_iter_key(declared);
    const bool varies =
        settings.every_variant && name && !twi_scope_find(&given, twi_slice_of(name));
    variants->name = varies ? name : NULL;
    variants->texts = varies ? json_object_iter_value(declared) : NULL;
    variants->count = varies ? json_array_size(variants->texts) : 1;
    for (size_t i = 0; i < variants->count; i++) {
        if (varies) {
            const twi_slice text = twi_slice_of(twi_variant_text(variants, i));
            TWI_TRY(twi_scope_bind(&given, twi_slice_of(name), setting_value(text), error));
        }
        twi_scope_begin(&variants->values[i], built_in, built_in->budget);
        TWI_TRY(bind_variant(&variants->values[i], recipe, &given, dtype, error));
    }
    return TW_OK;
}
