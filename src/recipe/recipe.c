/* Checking a recipe's form. */
#include "recipe/recipe.h"

#include "formats/spec_text/json.h"
#include "recipe/advice.h"
#include "recipe/pattern.h"

enum { RECIPE_VERSION = 1 };

static tw_status check_source(const json_t *rule, tw_error *error) {
    const json_t *match = twi_json_get(rule, "match");
    const json_t *tensor = twi_json_get(rule, "tensor");
    if (!match == !tensor) {
        return twi_fail(error, TW_ERROR_FORMAT,
                        "give either \"match\", a pattern, or \"tensor\", a name");
    }
    const char *text;
    TWI_TRY(twi_json_read_string(match ? match : tensor, match ? "match" : "tensor", &text, error));
    return match ? twi_check_pattern(text, error) : TW_OK;
}

static tw_status check_flag(const json_t *rule, const char *key, tw_error *error) {
    bool flag;
    const json_t *value = twi_json_get(rule, key);
    return value ? twi_json_read_bool(value, key, &flag, error) : TW_OK;
}

tw_status twi_check_rule_keys(const json_t *rule, const char *name, tw_error *error) {
    static const char *const keys[] = {
        "comment", "match",          "tensor",    "for_each",  "when",   "values", "skip",
        "keep",    "name",           "steps",     "dtype",     "layout", "mapper", "memory",
        "tile",    "transpose_tile", "alignment", "pad_value", "file",   "like",   NULL};
    return twi_json_check_keys(rule, name, keys, error);
}

static tw_status check_rule(const json_t *rule, tw_error *error) {
    static const char *const skip_keys[] = {"comment", "match", "when", "skip", NULL};
    if (json_is_true(json_object_get(rule, "skip"))) {
        TWI_TRY(twi_json_check_keys(rule, "a rule that skips", skip_keys, error));
    }
    TWI_TRY(twi_check_rule_keys(rule, "a rule", error));
    TWI_TRY(check_source(rule, error));
    TWI_TRY(check_flag(rule, "skip", error));
    TWI_TRY(check_flag(rule, "keep", error));
    TWI_TRY(twi_check_names(twi_json_get(rule, "values"), "values", error));
    TWI_TRY(twi_check_for_each(twi_json_get(rule, "for_each"), error));
    if (twi_json_get(rule, "name") && twi_json_get(rule, "file")) {
        return twi_fail(
            error, TW_ERROR_FORMAT,
            "give either \"name\", which gets the usual ending, or \"file\", a whole name");
    }
    return twi_check_steps(twi_json_get(rule, "steps"), error);
}

void twi_name_rule(tw_error *error, const json_t *rule, size_t index) {
    const json_t *match = twi_json_get(rule, "match");
    const char *label = json_string_value(match ? match : twi_json_get(rule, "tensor"));
    if (label) {
        twi_error_prepend(error, "rule %zu (%s): ", index + 1, label);
    } else {
        twi_error_prepend(error, "rule %zu: ", index + 1);
    }
}

tw_status twi_recipe_check_version(const json_t *recipe, tw_error *error) {
    const json_t *given = twi_json_get(recipe, "tilewright_recipe");
    if (!given) {
        return twi_fail(error, TW_ERROR_FORMAT, "a recipe begins with \"tilewright_recipe\": %d",
                        RECIPE_VERSION);
    }
    uint64_t version;
    TWI_TRY(twi_json_read_uint(given, "tilewright_recipe", UINT32_MAX, &version, error));
    if (version != RECIPE_VERSION) {
        return twi_fail(error, TW_ERROR_UNSUPPORTED,
                        "the recipe has version %" PRIu64 ", and Tilewright %s reads version %d",
                        version, tw_version(), RECIPE_VERSION);
    }
    return TW_OK;
}

static tw_status check_renames(const json_t *renames, tw_error *error) {
    enum { MOST_RENAMES = 64 };
    if (renames && (!json_is_object(renames) || json_object_size(renames) > MOST_RENAMES)) {
        return twi_json_mismatch(renames, "rename", "an object of up to 64 prefixes", error);
    }
    const char *from;
    const json_t *to;
    json_object_foreach((json_t *)renames, from, to) {
        if (!json_is_string(to) || json_string_length(to) > TWI_MAX_FILLED_TEXT) {
            return twi_fail(error, TW_ERROR_FORMAT,
                            "rename: \"%s\" must be given the text that replaces it", from);
        }
    }
    return TW_OK;
}

tw_status twi_recipe_rename(const json_t *recipe, twi_model *model, tw_error *error) {
    const char *from;
    const json_t *to;
    json_object_foreach(twi_json_get(recipe, "rename"), from, to) {
        TWI_TRY(twi_model_rename(model, from, json_string_value(to), error));
    }
    return TW_OK;
}

static tw_status check_variants(const json_t *recipe, tw_error *error) {
    json_t *variants = twi_json_get(recipe, "variants");
    if (!variants) {
        return TW_OK;
    }
    const char *name = json_object_iter_key(json_object_iter(variants));
    const json_t *texts = json_object_iter_value(json_object_iter(variants));
    const size_t count = json_array_size(texts);
    if (json_object_size(variants) != 1 || count == 0 || count > TWI_MAX_VARIANTS) {
        return twi_fail(error, TW_ERROR_FORMAT,
                        "variants must be one value's name, with a list of 1 to %d texts",
                        TWI_MAX_VARIANTS);
    }
    if (!twi_json_get(twi_json_get(recipe, "values"), name)) {
        return twi_fail(error, TW_ERROR_FORMAT, "variants: there is no value named %s", name);
    }
    for (size_t i = 0; i < count; i++) {
        const char *text;
        TWI_TRY(twi_json_read_string(json_array_get(texts, i), "a variant", &text, error));
    }
    return TW_OK;
}

tw_status twi_recipe_check(const json_t *recipe, tw_error *error) {
    static const char *const keys[] = {"tilewright_recipe", "comment", "include", "shared",
                                       "chosen_when",       "rename",  "values",  "variants",
                                       "require",           "folder",  "note",    "advise",
                                       "environment",       "rules",   "$schema", NULL};
    TWI_TRY(twi_recipe_check_version(recipe, error));
    TWI_TRY(twi_json_check_keys(recipe, "a recipe", keys, error));
    TWI_TRY(twi_check_names(twi_json_get(recipe, "values"), "values", error));
    TWI_TRY(check_renames(twi_json_get(recipe, "rename"), error));
    TWI_TRY(check_variants(recipe, error));
    TWI_TRY(twi_check_advice(recipe, error));
    const json_t *requirements = twi_json_get(recipe, "require");
    if (requirements && !json_is_array(requirements)) {
        return twi_json_mismatch(requirements, "require", "a list", error);
    }
    const json_t *rules = twi_json_get(recipe, "rules");
    if (!json_is_array(rules)) {
        return twi_json_mismatch(rules, "rules", "a list", error);
    }
    for (size_t i = 0; i < json_array_size(rules); i++) {
        const tw_status status = check_rule(json_array_get(rules, i), error);
        if (status != TW_OK) {
            twi_name_rule(error, json_array_get(rules, i), i);
            return status;
        }
    }
    return TW_OK;
}
