#include "cache/replay/architecture.h"

#include "cache/manifest/outline.h"
#include "cache/replay/compare_configs.h"

static bool is_no_weight(const char *name) {
    return twi_ends_with(name, "inv_freq");
}

static tw_status compare_tensor(const twi_logical_tensor *tensor, const json_t *entry,
                                tw_error *error) {
    if (!entry) {
        return tensor->scales_activations || is_no_weight(tensor->name)
                   ? TW_OK
                   : twi_invalid(error, "it has the tensor %s, which that model had not",
                                 tensor->name);
    }
    tw_shape shape;
    const char *was;
    TWI_TRY(twi_json_read_shape(json_array_get(entry, 1), tensor->name, &shape, error));
    const bool was_quantised = json_array_size(entry) > 2;
    TWI_TRY(twi_json_read_string(json_array_get(entry, was_quantised ? 2 : 0), tensor->name, &was,
                                 error));
    const char *is = tensor->scheme ? tensor->scheme : twi_stored_dtype_name(tensor->parts[0]);
    if (!twi_shape_equal(&shape, &tensor->shape) || strcmp(was, is) != 0 ||
        was_quantised != (tensor->scheme != NULL)) {
        return twi_invalid(error, "%s was %s%s %s and is %s%s %s", tensor->name,
                           was_quantised ? "quantised " : "", was, twi_shape_label(&shape).text,
                           tensor->scheme ? "quantised " : "", is,
                           twi_shape_label(&tensor->shape).text);
    }
    return TW_OK;
}

static tw_status compare(const json_t *outline, const twi_model *model, tw_error *lone_keys,
                         tw_error *error) {
    const json_t *config = twi_json_get(outline, "config");
    if (config && !model->config) {
        /* A model that can do without its config does not say why it could not read one. */
        json_t *unread = NULL;
        TWI_TRY(twi_load_beside(model->checkpoint, "config.json", &unread, error));
        json_decref(unread);
        return twi_invalid(error, "it has no config.json to compare");
    }
    json_t *tensors = twi_json_get(outline, "tensors");
    for (size_t i = 0; i < model->tensor_count; i++) {
        TWI_TRY(compare_tensor(&model->tensors[i], json_object_get(tensors, model->tensors[i].name),
                               error));
    }
    const char *name;
    const json_t *entry;
    json_object_foreach(tensors, name, entry) {
        if (!twi_model_lookup(model, name) && !is_no_weight(name)) {
            return twi_invalid(error, "it lacks the tensor %s", name);
        }
    }
    return twi_compare_configs(config, config ? model->config : NULL, lone_keys, error);
}

static tw_status name_checkpoint(const twi_model *model, tw_status status, tw_error *error) {
    if (status == TW_ERROR_INVALID) {
        twi_error_prepend(error, "%s is not like the model that the cache was made from: ",
                          model->checkpoint->path);
    }
    return status;
}

tw_status twi_check_architecture(const twi_manifest *manifest, uint64_t conversion,
                                 const twi_model *model, tw_error *lone_keys, tw_error *error) {
    json_t *outline;
    TWI_TRY(twi_read_outline(manifest, conversion, &outline, error));
    if (!outline) {
        return twi_fail(
            error, TW_ERROR_UNSUPPORTED,
            "the manifest does not describe its model, as those of 0.1.0 do not; run the "
            "cache's own conversion again, which brings the manifest up to date");
    }
    const tw_status status = compare(outline, model, lone_keys, error);
    json_decref(outline);
    return name_checkpoint(model, status, error);
}

/* The name of a file that the two plans do not give alike, or NULL. */
static const char *find_other_file(const twi_cache_plan *a, const twi_cache_plan *b) {
    for (size_t i = 0; i < a->file_count; i++) {
        const twi_planned_file *twin = twi_cache_plan_find(b, a->files[i].name);
        if (!twin || twin->digest != a->files[i].digest) {
            return a->files[i].name;
        }
    }
    return NULL;
}

/* Plans the cache's own model with each config. Neither plan reads a value. */
static tw_status plan_with_both(tw_checkpoint *outline, const twi_cache_plan *plan,
                                twi_cache_plan *plans[2], tw_error *error) {
    TWI_TRY(twi_cache_plan_create(plan->context, outline, plan->request, NULL, &plans[0], error));
    json_decref(outline->outline_config);
    outline->outline_config = json_incref(plan->model.config);
    return twi_cache_plan_create(plan->context, outline, plan->request, NULL, &plans[1], error);
}

static tw_status check_recipe(const twi_manifest *manifest, uint64_t conversion,
                              const twi_cache_plan *plan, const char *lone_keys, tw_error *error) {
    tw_checkpoint *outline;
    TWI_TRY(twi_outline_open(manifest, conversion, &outline, error));
    twi_cache_plan *plans[2] = {NULL};
    tw_status status = plan_with_both(outline, plan, plans, error);
    if (status == TW_OK) {
        const char *other = find_other_file(plans[0], plans[1]);
        other = other ? other : find_other_file(plans[1], plans[0]);
        status = other ? twi_invalid(error,
                                     "only one of their config.json files has %.400s, and so the "
                                     "recipe does not give both the same %s",
                                     lone_keys, other)
                       : TW_OK;
    }
    twi_cache_plan_free(plans[0]);
    twi_cache_plan_free(plans[1]);
    tw_checkpoint_free(outline);
    return name_checkpoint(&plan->model, status, error);
}

tw_status twi_check_replayed_model(const twi_manifest *manifest, uint64_t conversion,
                                   const twi_cache_plan *plan, tw_error *uncompared_keys,
                                   tw_error *error) {
    tw_error lone_keys;
    TWI_TRY(twi_check_architecture(manifest, conversion, &plan->model, &lone_keys, error));
    if (!*lone_keys.message || !plan->recipe_name) {
        return TW_OK;
    }
    if (!plan->accounts) {
        return check_recipe(manifest, conversion, plan, lone_keys.message, error);
    }
    if (uncompared_keys) {
        *uncompared_keys = lone_keys;
    }
    return TW_OK;
}
