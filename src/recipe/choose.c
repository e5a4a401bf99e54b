/* Choosing a built-in recipe by a model's config. */
#include "recipe/recipe.h"

#include "recipe/builtin.h"
#include "tilewright/cache.h"

/* By the start of a model_type, for the models that Tenstorrent serves and no recipe covers. */
static const struct {
    const char *model_type, *reason;
} reasons[] = {
    {"deepseek_v3",
     "upstream's model keeps no weight cache, and starts from a bfloat16 checkpoint"},
    {"qwen3_5", "upstream's model regroups its weights in ways that environment variables change, "
                "and has not confirmed a recipe"},
};

static tw_status refuse(const json_t *config, const char *folder, tw_error *error) {
    const char *model_type = json_string_value(twi_json_get(config, "model_type"));
    if (!model_type) {
        twi_error_set(error, TW_ERROR_INVALID,
                      "no recipe is named, and %s has no config.json with a model_type to choose "
                      "one by",
                      folder);
        twi_list_built_in_recipes(error);
        return TW_ERROR_INVALID;
    }
    const char *reason = "one is built in only where upstream's own code has confirmed its files";
    for (size_t i = 0; i < TWI_COUNT(reasons); i++) {
        reason = twi_starts_with(model_type, reasons[i].model_type) ? reasons[i].reason : reason;
    }
    return twi_fail(error, TW_ERROR_UNSUPPORTED,
                    "there is no recipe for the model_type \"%.100s\": %s. " TWI_DROP_IN_ADVICE,
                    model_type, reason);
}

static tw_status is_chosen(const tw_allocator *allocator, const twi_scope *scope, const char *name,
                           bool *chosen, tw_error *error) {
    json_t *recipe;
    TWI_TRY(twi_recipe_load(allocator, name, &recipe, error));
    const tw_status status = twi_evaluate_condition(scope, twi_json_get(recipe, "chosen_when"),
                                                    "choosing a recipe", chosen, error);
    json_decref(recipe);
    return status;
}

tw_status twi_recipe_choose(const tw_checkpoint *checkpoint, uint64_t devices, const char **name,
                            tw_error *error) {
    twi_model model = {.checkpoint = checkpoint};
    uint64_t budget = UINT64_MAX;
    twi_scope scope = {.model = &model, .budget = &budget};
    TWI_TRY(
        twi_scope_bind(&scope, twi_slice_of("devices"), twi_number_value((int64_t)devices), error));
    TWI_TRY(twi_load_beside(checkpoint, "config.json", &model.config, error));
    tw_status status = TW_OK;
    bool chosen = false;
    for (size_t i = 0; status == TW_OK && !chosen; i++) {
        *name = tw_recipe_name(i);
        status = *name && json_is_string(twi_json_get(model.config, "model_type"))
                     ? is_chosen(&checkpoint->allocator, &scope, *name, &chosen, error)
                     : refuse(model.config, checkpoint->folder, error);
    }
    json_decref(model.config);
    return status;
}
