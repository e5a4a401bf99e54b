/* A request: a caller's options as JSON. The manifest stores it, so that verify can repeat the
 * conversion. */
#include "cache/plan/cache_plan.h"

#include "base/arith.h"
#include "base/dtype.h"
#include "base/json_writer.h"
#include "cache/model_name.h"
#include "cache/plan/mesh_device.h"
#include "io/checksum.h"
#include "io/folder.h"
#include "recipe/builtin.h"

#include <string.h>

static const char *const rounding_words[] = {"host", "device", NULL};

static tw_status check_options(const tw_convert_options *options, tw_error *error) {
    const tw_dtype *dtype = options->dtype;
    if (dtype && !(twi_is_dtype(*dtype) && twi_dtypes[*dtype].ttnn_name)) {
        return twi_invalid(error, "TT-NN has no dtype %s",
                           twi_is_dtype(*dtype) ? tw_dtype_name(*dtype) : "with that number");
    }
    if (options->via_bfloat16 && options->round_once) {
        return twi_invalid(error, "values cannot both go via bfloat16 and be rounded once");
    }
    return twi_check_rounding(options->rounding, TW_BFLOAT16, TW_BFLOAT16, error);
}

/* Whether the cache is to serve upstream's model as it is, and not only to follow a recipe. */
static bool is_for_a_model(const tw_convert_options *options) {
    return options->mesh_device || options->folder_is_root;
}

static void write_request(twi_json *json, const tw_checkpoint *checkpoint,
                          const tw_convert_options *options, const twi_hardware *hardware,
                          const char *recipe) {
    const tw_chip *chip = &hardware->chip;
    twi_json_begin_object(json, NULL);
    twi_json_string(json, "recipe_name", recipe ? twi_base_name(recipe) : NULL);
    twi_json_string(json, "settings", options->settings);
    twi_json_string(json, "dtype", options->dtype ? tw_dtype_name(*options->dtype) : NULL);
    twi_json_string(json, "rounding", rounding_words[options->rounding]);
    if (options->via_bfloat16) {
        twi_json_bool(json, "via_bfloat16", true);
    } else {
        twi_json_string(json, "via_bfloat16", options->round_once ? "never" : "as_ttnn");
    }
    twi_json_bool(json, "raw", options->raw);
    twi_json_uint(json, "mesh_rows", hardware->rows);
    twi_json_uint(json, "mesh_columns", hardware->columns);
    twi_json_string(json, "chip", chip->name);
    twi_json_string(json, "architecture",
                    chip->architecture == TW_ARCHITECTURE_WORMHOLE ? "wormhole" : "blackhole");
    twi_json_uint(json, "dram_banks", chip->dram_banks);
    char path[TWI_PATH_BYTES];
    twi_model_path(checkpoint->folder, path);
    twi_json_string(json, "checkpoint_name", recipe ? twi_base_name(path) : "");
    if (hardware->mesh_device) {
        twi_json_string(json, "mesh_device", hardware->mesh_device);
    }
    if (is_for_a_model(options)) {
        twi_json_bool(json, "every_variant", true);
    }
    twi_json_end_object(json);
}

tw_status twi_request_create(tw_context *context, const tw_checkpoint *checkpoint,
                             const tw_convert_options *options, json_t **request, tw_error *error) {
    const tw_allocator *allocator = twi_allocator(context);
    twi_hardware hardware;
    TWI_TRY(twi_read_hardware(options, &hardware, error));
    TWI_TRY(check_options(options, error));
    const char *name = options->recipe;
    if (!name && is_for_a_model(options)) {
        TWI_TRY(twi_recipe_choose(checkpoint, hardware.rows * hardware.columns, &name, error));
    }
    json_t *recipe;
    TWI_TRY(twi_recipe_load(allocator, name, &recipe, error));
    tw_text text = twi_text_begin(allocator);
    write_request(&(twi_json){.text = &text}, checkpoint, options, &hardware, name);
    tw_status status = text.failed
                           ? twi_out_of_memory(error)
                           : twi_json_parse(allocator, text.data, text.length, request, error);
    twi_text_discard(&text);
    if (status == TW_OK && json_object_set(*request, "recipe", recipe) != 0) {
        json_decref(*request);
        status = twi_out_of_memory(error);
    }
    json_decref(recipe);
    return status;
}

static tw_status bind_built_in(twi_scope *scope, const json_t *request, tw_error *error) {
    static const char *const texts[] = {"chip", "architecture", "checkpoint_name"};
    static const char *const counts[] = {"mesh_rows", "mesh_columns", "dram_banks"};
    for (size_t i = 0; i < TWI_COUNT(texts); i++) {
        const char *text;
        TWI_TRY(twi_json_read_string(twi_json_get(request, texts[i]), texts[i], &text, error));
        TWI_TRY(twi_scope_bind(scope, twi_slice_of(texts[i]), twi_text_value(twi_slice_of(text)),
                               error));
    }
    const char *mesh_device = json_string_value(twi_json_get(request, "mesh_device"));
    TWI_TRY(twi_scope_bind(scope, twi_slice_of("mesh_device"),
                           twi_text_value(twi_slice_of(mesh_device ? mesh_device : "")), error));
    TWI_TRY(twi_scope_bind(scope, twi_slice_of("drop_in"),
                           twi_text_value(twi_slice_of(TWI_DROP_IN_ADVICE)), error));
    int64_t numbers[TWI_COUNT(counts)];
    for (size_t i = 0; i < TWI_COUNT(counts); i++) {
        TWI_TRY(twi_json_read_int(twi_json_get(request, counts[i]), counts[i], 1,
                                  TWI_MAX_MESH_DEVICES, &numbers[i], error));
        TWI_TRY(
            twi_scope_bind(scope, twi_slice_of(counts[i]), twi_number_value(numbers[i]), error));
    }
    return twi_scope_bind(scope, twi_slice_of("devices"), twi_number_value(numbers[0] * numbers[1]),
                          error);
}

static tw_status read_route(const json_t *value, twi_route *route, tw_error *error) {
    static const char *const words[] = {"never", "as_ttnn", NULL};
    *route = json_is_true(value) ? TWI_ROUTE_VIA_BFLOAT16 : TWI_ROUTE_RECIPE_OR_DIRECT;
    if (json_is_string(value)) {
        int word;
        TWI_TRY(twi_json_read_choice(value, "via_bfloat16", words, &word, error));
        *route = word == 0 ? TWI_ROUTE_DIRECT : TWI_ROUTE_RECIPE_OR_TTNN;
    }
    return TW_OK;
}

tw_status twi_request_read(twi_cache_plan *plan, tw_error *error) {
    const json_t *request = plan->request;
    if (plan->accounts) {
        plan->recipe_name = "recorded from the model";
        const twi_model_options options = {.needs_config = true};
        return twi_model_create(plan->checkpoint, options, &plan->model, error);
    }
    plan->recipe = twi_json_get(request, "recipe");
    plan->recipe_name = json_string_value(twi_json_get(request, "recipe_name"));
    int rounding;
    TWI_TRY(twi_json_read_choice(twi_json_get(request, "rounding"), "rounding", rounding_words,
                                 &rounding, error));
    plan->rounding = (tw_rounding)rounding;
    TWI_TRY(read_route(twi_json_get(request, "via_bfloat16"), &plan->route, error));
    plan->offers_everything = !twi_json_get(request, "raw");
    TWI_TRY(twi_recipe_check(plan->recipe, error));
    const twi_model_options options = {.raw = json_is_true(twi_json_get(request, "raw")),
                                       .needs_config = plan->recipe_name != NULL};
    TWI_TRY(twi_model_create(plan->checkpoint, options, &plan->model, error));
    TWI_TRY(twi_recipe_rename(plan->recipe, &plan->model, error));
    plan->built_in.model = &plan->model;
    TWI_TRY(bind_built_in(&plan->built_in, request, error));
    plan->built_in.budget = &plan->budget;
    const twi_settings settings = {json_string_value(twi_json_get(request, "settings")),
                                   json_string_value(twi_json_get(request, "dtype")),
                                   json_is_true(twi_json_get(request, "every_variant"))};
    TWI_TRY(twi_recipe_bind(&plan->built_in, plan->recipe, settings, &plan->variants, error));
    const json_t *note = twi_json_get(plan->recipe, "note");
    return note ? twi_fill_template(plan->variants.values, note, "note", &plan->note, error)
                : TW_OK;
}

static int hash_text(const char *text, size_t length, void *user) {
    uint64_t *hash = user;
    /* A byte at a time, since how Jansson cuts its output into calls may vary. */
    for (size_t i = 0; i < length; i++) {
        *hash = twi_hash(&text[i], 1, *hash);
    }
    return 0;
}

tw_status twi_cache_plan_identify(const twi_cache_plan *plan, uint64_t model_id, uint64_t *id,
                                  tw_error *error) {
    *id = twi_hash(&model_id, sizeof model_id, plan->digest);
    const char *key;
    const json_t *value;
    json_object_foreach(plan->request, key, value) {
        /* Each machine may keep its copy of the checkpoint under another name. */
        if (strcmp(key, "checkpoint_name") != 0 &&
            json_dump_callback(value, hash_text, id, JSON_ENCODE_ANY | JSON_COMPACT) != 0) {
            return twi_out_of_memory(error);
        }
    }
    return TW_OK;
}
