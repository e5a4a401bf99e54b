#include "recipe/builtin.h"

#include "base/arith.h"
#include "tilewright/cache.h"

#include <string.h>

static const struct {
    const char *name, *text;
} built_in[] = {
#include "recipe/builtin_recipes.inc"
};

const char *tw_recipe_name(size_t index) {
    for (size_t i = 0; i < TWI_COUNT(built_in); i++) {
        /* What is in a subfolder is a part of recipes, or their schema. */
        if (!strchr(built_in[i].name, '/') && index-- == 0) {
            return built_in[i].name;
        }
    }
    return NULL;
}

void twi_list_built_in_recipes(tw_error *error) {
    for (size_t i = 0; tw_recipe_name(i); i++) {
        twi_error_append(error, "%s%s", i ? ", " : "; built-in recipes: ", tw_recipe_name(i));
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
    twi_list_built_in_recipes(error);
    return TW_ERROR_NOT_FOUND;
}
