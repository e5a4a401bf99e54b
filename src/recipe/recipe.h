/* Recipes: reading and checking one, and applying its rules. docs/recipes.md gives the format. */
#ifndef TWI_RECIPE_RECIPE_H
#define TWI_RECIPE_RECIPE_H

#include "recipe/expression.h"
#include "tensor/weight.h"

/* recipe.c */
/* A built-in name or a path. NULL gives the rules that apply with no recipe. */
tw_status twi_recipe_load(const tw_allocator *allocator, const char *name, json_t **recipe,
                          tw_error *error);
/* Checks the version and every key, also those of rules that will never apply. */
tw_status twi_recipe_check(const json_t *recipe, tw_error *error);
/* Gives the model's tensors the names that a checked recipe knows them by. */
tw_status twi_recipe_rename(const json_t *recipe, twi_model *model, tw_error *error);
/* Binds the recipe's values, replacing those in `settings` and the value "dtype" by `dtype`, and
 * checks its requirements. Either may be NULL. */
tw_status twi_recipe_bind(twi_scope *scope, const json_t *recipe, const char *settings,
                          const char *dtype, tw_error *error);
/* Puts "rule 3 (its pattern): " before an error. */
void twi_name_rule(tw_error *error, const json_t *rule, size_t index);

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
