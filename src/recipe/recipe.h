/* Recipes: reading and checking one, and applying its rules. docs/recipes.md gives the format. */
#ifndef TWI_RECIPE_RECIPE_H
#define TWI_RECIPE_RECIPE_H

#include "recipe/expression.h"
#include "tensor/weight.h"

enum { TWI_MAX_RECIPE_BYTES = 1 << 20, TWI_MAX_VARIANTS = 4 };

/* choose.c. The built-in recipe for a checkpoint's config, or a refusal that says why not. */
tw_status twi_recipe_choose(const tw_checkpoint *checkpoint, uint64_t devices, const char **name,
                            tw_error *error);

/* load.c. A built-in name or a path. NULL gives the rules that apply with no recipe. The result has
 * no "include", "shared" or "like" left, so it means the same wherever it is stored. */
tw_status twi_recipe_load(const tw_allocator *allocator, const char *name, json_t **recipe,
                          tw_error *error);

/* shared.c. Replaces each "like", and removes "shared". */
tw_status twi_recipe_spell_out(json_t *recipe, tw_error *error);

/* recipe.c */
tw_status twi_recipe_check_version(const json_t *recipe, tw_error *error);
tw_status twi_check_rule_keys(const json_t *rule, const char *name, tw_error *error);
/* Checks the version and every key, also those of rules that will never apply. */
tw_status twi_recipe_check(const json_t *recipe, tw_error *error);
/* Gives the model's tensors the names that a checked recipe knows them by. */
tw_status twi_recipe_rename(const json_t *recipe, twi_model *model, tw_error *error);
/* Puts "rule 3 (its pattern): " before an error. */
void twi_name_rule(tw_error *error, const json_t *rule, size_t index);

/* values.c */
/* Binds an object of expressions, which may use each other in any order. One that uses its own name
 * gets the value from outside. Those in `given`, which may be NULL, are not evaluated. */
tw_status twi_bind_values(twi_scope *scope, const json_t *values, const twi_scope *given,
                          tw_error *error);

typedef struct twi_settings {
    const char *text;   /* "NAME=VALUE,NAME=VALUE", or NULL. The last of a name counts. */
    const char *dtype;  /* Replaces the value "dtype", or is NULL. */
    bool every_variant; /* Unless `text` sets the value that the recipe's variants differ in. */
} twi_settings;

/* The sets of values that a conversion runs the rules with. Most often there is one. */
typedef struct twi_variants {
    const char *name;    /* Of the value that they differ in. NULL if it was left as it is. */
    const json_t *texts; /* What that value is in each. */
    size_t count;
    twi_scope values[TWI_MAX_VARIANTS];
} twi_variants;

static inline const char *twi_variant_text(const twi_variants *variants, size_t index) {
    return json_string_value(json_array_get(variants->texts, index));
}

/* Binds a checked recipe's values, and checks its requirements. */
tw_status twi_recipe_bind(const twi_scope *built_in, const json_t *recipe, twi_settings settings,
                          twi_variants *variants, tw_error *error);

/* steps.c */
/* Takes NULL too. */
tw_status twi_check_for_each(const json_t *for_each, tw_error *error);
/* Checks the keys of a list of steps, which may be NULL. */
tw_status twi_check_steps(const json_t *steps, tw_error *error);
/* One of the model's tensors, as the steps leave it. Free it even after a failure. */
tw_status twi_transform(twi_scope *scope, const char *tensor_name, const json_t *steps,
                        twi_tensor *tensor, tw_error *error);

/* rule.c */
/* Makes the weight and the name that a rule gives. The scope holds what the pattern and for_each
 * have bound. `matched` is NULL for a rule that names its tensor. */
tw_status twi_apply_rule(tw_context *context, twi_scope *scope, const json_t *rule,
                         const twi_logical_tensor *matched, twi_weight *weight, twi_filled *name,
                         tw_error *error);

#endif
