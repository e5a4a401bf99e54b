/* Finding a recipe, checking its form, and working out its values. */
#include "recipe/recipe.h"

#include "base/arith.h"
#include "formats/spec_text/json.h"
#include "recipe/pattern.h"
#include "tilewright/cache.h"

#include <string.h>
#include <strings.h>

enum { RECIPE_VERSION = 1, MOST_RECIPE_BYTES = 1 << 20 };

static const struct {
    const char *name, *text;
} built_in[] = {
#include "recipe/builtin_recipes.inc"
};

/* A convolution's kernel stays row-major, as ttnn.conv2d wants it: in tiles, 3x3 would take 32x32.
 */
static const char plain_recipe[] =
    "{\"tilewright_recipe\": 1, \"values\": {\"fp8_product\": \"'float32'\"}, \"rules\": ["
    "{\"match\": \"*\", \"when\": \"rank() >= 3 and size(-1) <= 16\", \"layout\": \"row_major\","
    " \"values\": {\"dtype\": [{\"when\": \"contains(dtype, '_b')\", \"use\": \"'bfloat16'\"},"
    " {\"use\": \"dtype\"}]}},"
    "{\"match\": \"*\"}]}";

const char *tw_recipe_name(size_t index) {
    return index < TWI_COUNT(built_in) ? built_in[index].name : NULL;
}

static void list_built_in(tw_error *error) {
    for (size_t i = 0; i < TWI_COUNT(built_in); i++) {
        twi_error_append(error, "%s%s", i ? ", " : "; built-in recipes: ", built_in[i].name);
    }
}

tw_status tw_recipe_text(const char *name, const char **text, tw_error *error) {
    for (size_t i = 0; i < TWI_COUNT(built_in); i++) {
        if (strcmp(name, built_in[i].name) == 0) {
            *text = built_in[i].text;
            return TW_OK;
        }
    }
    twi_error_set(error, TW_ERROR_NOT_FOUND, "no recipe is named \"%s\"", name);
    list_built_in(error);
    return TW_ERROR_NOT_FOUND;
}

tw_status twi_recipe_load(const tw_allocator *allocator, const char *name, json_t **recipe,
                          tw_error *error) {
    const char *text = plain_recipe;
    if (!name || tw_recipe_text(name, &text, NULL) == TW_OK) {
        return twi_json_parse(allocator, text, strlen(text), recipe, error);
    }
    char *loaded;
    size_t length;
    tw_status status = twi_load_file(allocator, name, MOST_RECIPE_BYTES, &loaded, &length, error);
    if (status == TW_ERROR_NOT_FOUND) {
        list_built_in(error);
    }
    TWI_TRY(status);
    status = twi_json_parse(allocator, loaded, length, recipe, error);
    twi_free(allocator, loaded);
    if (status != TW_OK) {
        twi_error_prepend(error, "recipe %s: ", name);
    }
    return status;
}

static tw_status check_names(const json_t *object, const char *key, tw_error *error) {
    if (object && !json_is_object(object)) {
        return twi_json_mismatch(object, key, "an object", error);
    }
    const char *name;
    const json_t *value;
    json_object_foreach((json_t *)object, name, value) {
        if (!*name || name[twi_name_length(name)]) {
            return twi_fail(error, TW_ERROR_FORMAT,
                            "%s: \"%s\" is not a name of letters, digits and underscores", key,
                            name);
        }
    }
    return TW_OK;
}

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

static tw_status check_rule(const json_t *rule, tw_error *error) {
    static const char *const skip_keys[] = {"comment", "match", "when", "skip", NULL};
    static const char *const keys[] = {
        "comment", "match",          "tensor",    "for_each",  "when",   "values", "skip",
        "keep",    "name",           "steps",     "dtype",     "layout", "mapper", "memory",
        "tile",    "transpose_tile", "alignment", "pad_value", "file",   NULL};
    if (json_is_true(json_object_get(rule, "skip"))) {
        TWI_TRY(twi_json_check_keys(rule, "a rule that skips", skip_keys, error));
    }
    TWI_TRY(twi_json_check_keys(rule, "a rule", keys, error));
    TWI_TRY(check_source(rule, error));
    TWI_TRY(check_flag(rule, "skip", error));
    TWI_TRY(check_flag(rule, "keep", error));
    TWI_TRY(check_names(twi_json_get(rule, "values"), "values", error));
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

static tw_status check_version(const json_t *recipe, tw_error *error) {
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

tw_status twi_recipe_check(const json_t *recipe, tw_error *error) {
    static const char *const keys[] = {"tilewright_recipe", "comment", "rename", "values",
                                       "require",           "note",    "rules",  NULL};
    TWI_TRY(check_version(recipe, error));
    TWI_TRY(twi_json_check_keys(recipe, "a recipe", keys, error));
    TWI_TRY(check_names(twi_json_get(recipe, "values"), "values", error));
    TWI_TRY(check_renames(twi_json_get(recipe, "rename"), error));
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

static twi_slice trimmed(const char *text, size_t length) {
    while (length > 0 && text[length - 1] == ' ') {
        length--;
    }
    const size_t spaces = twi_min(strspn(text, " "), length);
    return (twi_slice){text + spaces, length - spaces};
}

static bool is_word(twi_slice text, const char *word) {
    return text.length == strlen(word) && strncasecmp(text.start, word, text.length) == 0;
}

static twi_value setting_value(twi_slice text) {
    const bool is_true = is_word(text, "true");
    if (is_true || is_word(text, "false")) {
        return twi_number_value(is_true);
    }
    return twi_text_value(text);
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
                               TWI_SLICE(trimmed(settings, length)));
        }
        const twi_slice name = trimmed(settings, name_length);
        const twi_slice text = trimmed(settings + name_length + 1, length - name_length - 1);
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

tw_status twi_recipe_bind(twi_scope *scope, const json_t *recipe, const char *settings,
                          const char *dtype, tw_error *error) {
    const json_t *values = twi_json_get(recipe, "values");
    const twi_value dtype_value = twi_text_value(twi_slice_of(dtype ? dtype : "bfloat16"));
    twi_scope given = {0};
    TWI_TRY(read_settings(&given, values, settings, error));
    if (dtype) {
        TWI_TRY(twi_scope_bind(&given, twi_slice_of("dtype"), dtype_value, error));
    }
    if (!json_object_get(values, "dtype")) {
        TWI_TRY(twi_scope_bind(scope, twi_slice_of("dtype"), dtype_value, error));
    }
    TWI_TRY(twi_bind_values(scope, values, &given, error));
    const json_t *requirements = twi_json_get(recipe, "require");
    for (size_t i = 0; i < json_array_size(requirements); i++) {
        TWI_TRY(check_requirement(scope, json_array_get(requirements, i), error));
    }
    return TW_OK;
}
