#include "recipe/advice.h"

#include <string.h>

static tw_status check_item(const json_t *item, tw_error *error) {
    static const char *const keys[] = {"when", "note", "warning", NULL};
    TWI_TRY(twi_json_check_keys(item, "advise", keys, error));
    if (!twi_json_get(item, "note") == !twi_json_get(item, "warning")) {
        return twi_fail(error, TW_ERROR_FORMAT, "advise: give either \"note\" or \"warning\"");
    }
    return TW_OK;
}

tw_status twi_check_advice(const json_t *recipe, tw_error *error) {
    const json_t *items = twi_json_get(recipe, "advise");
    if (items && !json_is_array(items)) {
        return twi_json_mismatch(items, "advise", "a list", error);
    }
    for (size_t i = 0; i < json_array_size(items); i++) {
        TWI_TRY(check_item(json_array_get(items, i), error));
    }
    /* The names are printed for a shell. */
    return twi_check_names(twi_json_get(recipe, "environment"), "environment", error);
}

/* Takes the value, which is NULL if it could not be made. */
static tw_status set(json_t **object, const char *key, json_t *value, tw_error *error) {
    *object = *object ? *object : json_object();
    return json_object_set_new_nocheck(*object, key, value) ? twi_out_of_memory(error) : TW_OK;
}

static tw_status add_item(twi_advice *advice, const twi_scope *scope, const json_t *item,
                          tw_error *error) {
    bool applies;
    TWI_TRY(twi_evaluate_condition(scope, twi_json_get(item, "when"), "advise", &applies, error));
    if (!applies) {
        return TW_OK;
    }
    const json_t *note = twi_json_get(item, "note");
    twi_filled said;
    TWI_TRY(twi_fill_template(scope, note ? note : twi_json_get(item, "warning"), "advise", &said,
                              error));
    return set(note ? &advice->notes : &advice->warnings, said.text, json_null(), error);
}

static tw_status add_folder(twi_advice *advice, const twi_scope *values, const json_t *template,
                            tw_error *error) {
    twi_filled folder;
    TWI_TRY(twi_fill_path(values, template, "folder", &folder, error));
    if (*advice->folder.text && strcmp(advice->folder.text, folder.text) != 0) {
        return twi_invalid(error, "folder: the variants must share one, but have %s and %s",
                           advice->folder.text, folder.text);
    }
    advice->folder = folder;
    return TW_OK;
}

tw_status twi_advice_add(twi_advice *advice, const json_t *recipe, const twi_scope *values,
                         const char *checkpoint_path, tw_error *error) {
    if (twi_json_get(recipe, "folder")) {
        TWI_TRY(add_folder(advice, values, twi_json_get(recipe, "folder"), error));
    }
    twi_scope scope;
    twi_scope_begin(&scope, values, values->budget);
    TWI_TRY(twi_scope_bind(&scope, twi_slice_of("checkpoint_path"),
                           twi_text_value(twi_slice_of(checkpoint_path)), error));
    const json_t *items = twi_json_get(recipe, "advise");
    for (size_t i = 0; i < json_array_size(items); i++) {
        TWI_TRY(add_item(advice, &scope, json_array_get(items, i), error));
    }
    const char *name;
    const json_t *template;
    json_object_foreach(twi_json_get(recipe, "environment"), name, template) {
        twi_filled value;
        TWI_TRY(twi_fill_template(&scope, template, name, &value, error));
        if (*value.text) {
            TWI_TRY(set(&advice->environment, name, json_string_nocheck(value.text), error));
        }
    }
    return TW_OK;
}

void twi_advice_free(twi_advice *advice) {
    json_decref(advice->notes);
    json_decref(advice->warnings);
    json_decref(advice->environment);
}
