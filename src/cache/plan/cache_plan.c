/* Making a plan from a request or from a caller's options, and what it has to warn of. */
#include "cache/plan/cache_plan.h"

#include "base/warnings.h"
#include "cache/model_name.h"
#include "cache/plan/mesh_device.h"
#include "cache/subfolders.h"

static tw_status abandon(twi_cache_plan *plan, tw_status status, tw_error *error) {
    if (plan->recipe_name && !plan->accounts) {
        twi_error_prepend(error, "recipe %s: ", plan->recipe_name);
    }
    twi_cache_plan_free(plan);
    return status;
}

tw_status twi_cache_plan_create(tw_context *context, const tw_checkpoint *checkpoint,
                                json_t *request, json_t *accounts, twi_cache_plan **plan,
                                tw_error *error) {
    twi_cache_plan *made = twi_alloc(twi_allocator(context), 1, sizeof *made);
    if (!made) {
        return twi_out_of_memory(error);
    }
    made->context = context;
    made->checkpoint = checkpoint;
    made->request = json_incref(request);
    made->accounts = json_incref(accounts);
    const tw_status status = twi_list_planned_files(made, error);
    if (status != TW_OK) {
        return abandon(made, status, error);
    }
    *plan = made;
    return TW_OK;
}

static tw_status add_advice(twi_cache_plan *plan, const tw_convert_options *options,
                            tw_error *error) {
    plan->lone_chip = twi_lone_chip(options);
    char path[TWI_PATH_BYTES];
    twi_model_path(plan->checkpoint->folder, path);
    for (size_t i = 0; i < plan->variants.count; i++) {
        TWI_TRY(
            twi_advice_add(&plan->advice, plan->recipe, &plan->variants.values[i], path, error));
    }
    if (!options->folder_is_root) {
        return TW_OK;
    }
    if (!*plan->advice.folder.text) {
        return twi_invalid(error, "it has no \"folder\" to say where under a cache root the model "
                                  "looks; name the cache's own folder instead");
    }
    const tw_status status = twi_check_cache_path(plan->advice.folder.text, error);
    if (status != TW_OK) {
        twi_error_prepend(error, "folder: ");
    }
    return status;
}

tw_status twi_cache_plan_from_options(tw_context *context, const tw_checkpoint *checkpoint,
                                      const tw_convert_options *options, twi_cache_plan **plan,
                                      tw_error *error) {
    json_t *request;
    TWI_TRY(twi_request_create(context, checkpoint, options, &request, error));
    twi_cache_plan *made;
    tw_status status = twi_cache_plan_create(context, checkpoint, request, NULL, &made, error);
    json_decref(request);
    TWI_TRY(status);
    status = add_advice(made, options, error);
    if (status != TW_OK) {
        return abandon(made, status, error);
    }
    *plan = made;
    return TW_OK;
}

tw_status twi_cache_plan_of_one_variant(tw_context *context, const tw_checkpoint *checkpoint,
                                        const tw_convert_options *options, twi_cache_plan **plan,
                                        tw_error *error) {
    json_t *request;
    TWI_TRY(twi_request_create(context, checkpoint, options, &request, error));
    json_object_del(request, "every_variant");
    const tw_status status = twi_cache_plan_create(context, checkpoint, request, NULL, plan, error);
    json_decref(request);
    return status;
}

void twi_cache_plan_free(twi_cache_plan *plan) {
    if (!plan) {
        return;
    }
    const tw_allocator *allocator = twi_allocator(plan->context);
    for (size_t i = 0; i < plan->file_count; i++) {
        twi_free(allocator, plan->files[i].name);
    }
    twi_free(allocator, plan->files);
    twi_free(allocator, plan->uses);
    twi_advice_free(&plan->advice);
    twi_model_free(&plan->model);
    json_decref(plan->request);
    json_decref(plan->accounts);
    twi_free(allocator, plan);
}

void twi_cache_plan_warn(const twi_cache_plan *plan, tw_text *warnings) {
    if (plan->lone_chip) {
        twi_warn_of_lone_chip(plan->lone_chip, warnings);
    }
    const char *advice;
    const json_t *unused;
    json_object_foreach(plan->advice.warnings, advice, unused) {
        twi_warn(warnings, "%s", advice);
    }
    const twi_model *model = &plan->model;
    const char *first_scale = NULL;
    size_t scale_count = 0;
    for (size_t i = 0; !plan->recipe_name && i < model->tensor_count; i++) {
        const twi_logical_tensor *tensor = &model->tensors[i];
        if (twi_is_complex(tensor)) {
            twi_warn(warnings, "%s is complex, which TT-NN cannot hold, so it is skipped",
                     tensor->name);
        } else if (plan->uses[i] == TWI_TENSOR_SKIPPED && scale_count++ == 0) {
            first_scale = tensor->name;
        }
    }
    if (first_scale) {
        twi_warn(
            warnings,
            "the scales of activations are no weights, and are skipped: %s of them, such as %s",
            twi_count_label(scale_count).text, first_scale);
    }
    twi_model_warn(model, warnings);
}
