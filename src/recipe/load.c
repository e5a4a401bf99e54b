/* Reading a recipe, with all that it includes, into one that stands alone. */
#include "recipe/recipe.h"

#include "io/folder.h"
#include "recipe/builtin.h"
#include "tilewright/cache.h"

#include <string.h>

enum { MOST_INCLUDES = 8 };

/* A convolution's kernel stays row-major, as ttnn.conv2d wants. Tiled, 3x3 would take 32x32. */
static const char plain_recipe[] =
    "{\"tilewright_recipe\": 1, \"values\": {\"fp8_product\": \"'float32'\"}, \"rules\": ["
    "{\"match\": \"*\", \"when\": \"rank() >= 3 and size(-1) <= 16\", \"layout\": \"row_major\","
    " \"values\": {\"dtype\": [{\"when\": \"contains(dtype, '_b')\", \"use\": \"'bfloat16'\"},"
    " {\"use\": \"dtype\"}]}},"
    "{\"match\": \"*\"}]}";

static tw_status parse(const tw_allocator *allocator, const char *name, json_t **recipe,
                       tw_error *error) {
    const char *text;
    if (tw_recipe_text(name, &text, NULL) == TW_OK) {
        return twi_json_parse(allocator, text, strlen(text), recipe, error);
    }
    char *loaded;
    size_t length;
    tw_status status =
        twi_load_file(allocator, name, TWI_MAX_RECIPE_BYTES, &loaded, &length, error);
    if (status == TW_ERROR_NOT_FOUND) {
        twi_list_built_in_recipes(error);
    }
    TWI_TRY(status);
    status = twi_json_parse(allocator, loaded, length, recipe, error);
    twi_free(allocator, loaded);
    if (status != TW_OK) {
        twi_error_prepend(error, "recipe %s: ", name);
    }
    return status;
}

static bool is_among(const char *key, const char *const *keys) {
    while (*keys && strcmp(key, *keys) != 0) {
        keys++;
    }
    return *keys != NULL;
}

/* Returns nonzero if memory runs out. A recipe's own rules come first, so that they take tensors
 * first and an error's number for a rule is its place in the file. */
static int inherit(json_t *recipe, const char *key, json_t *inherited) {
    static const char *const own_only[] = {"tilewright_recipe", "comment", "chosen_when", NULL};
    static const char *const objects[] = {"values", "shared", "rename", "environment", NULL};
    static const char *const lists[] = {"require", "advise", NULL};
    json_t *own = twi_json_get(recipe, key);
    if (is_among(key, own_only)) {
        return 0;
    }
    if (!own) {
        return json_object_set(recipe, key, inherited);
    }
    if (json_is_object(own) && json_is_object(inherited) && is_among(key, objects)) {
        return json_object_update(inherited, own) || json_object_set(recipe, key, inherited);
    }
    if (json_is_array(own) && json_is_array(inherited) && is_among(key, lists)) {
        return json_array_extend(inherited, own) || json_object_set(recipe, key, inherited);
    }
    if (json_is_array(own) && json_is_array(inherited) && strcmp(key, "rules") == 0) {
        return json_array_extend(own, inherited);
    }
    return 0;
}

static tw_status load(const tw_allocator *allocator, const char *name, int depth, json_t **recipe,
                      tw_error *error);

/* A path is taken from the folder of the file that has it. */
static tw_status load_included(const tw_allocator *allocator, const char *includer,
                               const char *name, int depth, json_t **included, tw_error *error) {
    const char *text;
    if (*name == '/' || tw_recipe_text(name, &text, NULL) == TW_OK) {
        return load(allocator, name, depth, included, error);
    }
    char *folder = twi_parent_folder(allocator, includer);
    char *path = folder ? twi_path_join(allocator, folder, name) : NULL;
    const tw_status status =
        path ? load(allocator, path, depth, included, error) : twi_out_of_memory(error);
    twi_free(allocator, path);
    twi_free(allocator, folder);
    return status;
}

static tw_status include(const tw_allocator *allocator, const char *includer, int depth,
                         json_t *recipe, tw_error *error) {
    const char *name;
    TWI_TRY(twi_json_read_string(twi_json_get(recipe, "include"), "include", &name, error));
    if (depth == MOST_INCLUDES) {
        return twi_fail(error, TW_ERROR_UNSUPPORTED,
                        "more than %d recipes include one another; does one include itself?",
                        MOST_INCLUDES);
    }
    json_t *included = NULL;
    tw_status status = load_included(allocator, includer, name, depth + 1, &included, error);
    if (status == TW_OK) {
        status = twi_recipe_check_version(included, error);
    }
    const char *key;
    json_t *value;
    json_object_foreach(included, key, value) {
        if (status == TW_OK && inherit(recipe, key, value) != 0) {
            status = twi_out_of_memory(error);
        }
    }
    json_decref(included);
    if (status != TW_OK && depth == 0) {
        twi_error_prepend(error, "include %s: ", name);
    }
    return status;
}

/* Sets `recipe` even if what it includes is at fault. */
static tw_status load(const tw_allocator *allocator, const char *name, int depth, json_t **recipe,
                      tw_error *error) {
    TWI_TRY(parse(allocator, name, recipe, error));
    if (twi_json_get(*recipe, "include")) {
        TWI_TRY(include(allocator, name, depth, *recipe, error));
    }
    json_object_del(*recipe, "include");
    json_object_del(*recipe, "$schema");
    return TW_OK;
}

tw_status twi_recipe_load(const tw_allocator *allocator, const char *name, json_t **recipe,
                          tw_error *error) {
    if (!name) {
        return twi_json_parse(allocator, plain_recipe, strlen(plain_recipe), recipe, error);
    }
    json_t *loaded = NULL;
    tw_status status = load(allocator, name, 0, &loaded, error);
    if (status == TW_OK) {
        status = twi_recipe_spell_out(loaded, error);
    }
    if (status == TW_OK) {
        *recipe = loaded;
        return TW_OK;
    }
    if (loaded) {
        twi_error_prepend(error, "recipe %s: ", name);
    }
    json_decref(loaded);
    return status;
}
