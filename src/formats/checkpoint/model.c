#include "formats/checkpoint/model.h"

#include "base/dtype.h"
#include "base/sort.h"
#include "base/warnings.h"
#include "formats/checkpoint/quantised/leftovers.h"
#include "formats/checkpoint/quantised/schemes.h"
#include "io/folder.h"

tw_status twi_load_beside(const tw_checkpoint *checkpoint, const char *name, json_t **json,
                          tw_error *error) {
    const tw_allocator *allocator = &checkpoint->allocator;
    char *path = twi_path_join(allocator, checkpoint->folder, name);
    if (!path) {
        return twi_out_of_memory(error);
    }
    struct stat found;
    tw_status status = TW_OK;
    if (lstat(path, &found) == 0) {
        status = twi_json_load_config(allocator, path, json, error);
    } else if (errno != ENOENT) {
        status = twi_system_error(error, errno, "open", path);
    }
    twi_free(allocator, path);
    return status;
}

static tw_status load_config(twi_model *model, twi_model_options options, tw_error *error) {
    const tw_checkpoint *checkpoint = model->checkpoint;
    if (checkpoint->is_outline) {
        model->config = json_incref(checkpoint->outline_config);
        return TW_OK;
    }
    const bool is_lone_array = twi_ends_with(checkpoint->path, ".npy");
    if (!options.needs_config && (options.raw || is_lone_array)) {
        return TW_OK;
    }
    bool is_needed = options.needs_config;
    for (size_t i = 0; i < checkpoint->tensor_count && !is_needed; i++) {
        is_needed = twi_may_hold_codes(&checkpoint->tensors[i]);
    }
    const tw_status status = twi_load_beside(checkpoint, "config.json", &model->config, error);
    return is_needed || status == TW_ERROR_MEMORY ? status : TW_OK;
}

static tw_status read_quantisation(const twi_model *model, twi_quantisation *quantisation,
                                   tw_error *error) {
    const tw_checkpoint *checkpoint = model->checkpoint;
    json_t *modelopt = NULL;
    const char *file = "config.json";
    const json_t *stated = twi_stated_quantisation(model->config);
    if (!stated && !twi_ends_with(checkpoint->path, ".npy")) {
        file = TWI_MODELOPT_CONFIG;
        TWI_TRY(twi_load_beside(checkpoint, file, &modelopt, error));
        stated = modelopt;
    }
    const tw_status status = twi_quantisation_read(stated, quantisation, error);
    json_decref(modelopt);
    if (status != TW_OK) {
        twi_error_prepend(error, "%s/%s: ", checkpoint->folder, file);
    }
    return status;
}

static tw_status add_tensor(twi_model *model, const twi_logical_tensor *logical, size_t name_length,
                            tw_error *error) {
    twi_logical_tensor *added = &model->tensors[model->tensor_count++];
    *added = *logical;
    added->name =
        twi_duplicate_string(&model->checkpoint->allocator, logical->parts[0]->name, name_length);
    return added->name ? TW_OK : twi_out_of_memory(error);
}

static tw_status add_quantised(twi_model *model, const twi_quantisation *quantisation,
                               bool *is_claimed, tw_error *error) {
    const tw_checkpoint *checkpoint = model->checkpoint;
    for (size_t i = 0; i < checkpoint->tensor_count; i++) {
        if (is_claimed[i]) {
            continue;
        }
        twi_candidate candidate = {.checkpoint = checkpoint,
                                   .quantisation = quantisation,
                                   .codes = &checkpoint->tensors[i]};
        TWI_TRY(twi_try_schemes(&candidate, error));
        const twi_logical_tensor *logical = &candidate.logical;
        if (logical->scheme) {
            TWI_TRY(add_tensor(model, logical, candidate.name.length, error));
            for (uint32_t part = 0; part < logical->part_count; part++) {
                is_claimed[logical->parts[part] - checkpoint->tensors] = true;
            }
        }
    }
    model->is_quantised = quantisation->method != TWI_METHOD_NONE || model->tensor_count > 0;
    return TW_OK;
}

/* With --raw, codes that have no dtype of ours are shown as the bytes that hold them. */
static twi_stored_tensor as_shown(const twi_model *model, const twi_stored_tensor *stored) {
    twi_stored_tensor shown = *stored;
    const bool is_f4 =
        twi_has_dtype_word(stored, "F4") && twi_dim_from_end(&stored->shape, 1) % 2 == 0;
    if (model->raw && (is_f4 || twi_has_dtype_word(stored, "F8_E8M0"))) {
        shown.unsupported_dtype = NULL;
        shown.source.dtype = TW_UINT8;
    }
    if (model->raw && is_f4) {
        shown.shape.dims[shown.shape.rank - 1] /= 2;
    }
    return shown;
}

static tw_status add_plain(twi_model *model, const bool *is_claimed, tw_error *error) {
    for (size_t i = 0; i < model->checkpoint->tensor_count; i++) {
        const twi_stored_tensor *stored = &model->checkpoint->tensors[i];
        if (!is_claimed[i]) {
            const twi_logical_tensor plain = {
                .shape = as_shown(model, stored).shape,
                .parts = {stored},
                .part_count = 1,
                .scales_activations = model->is_quantised && twi_scales_activations(stored->name)};
            TWI_TRY(add_tensor(model, &plain, strlen(stored->name), error));
        }
    }
    return TW_OK;
}

static int compare_names(const void *a, const void *b) {
    return strcmp(((const twi_logical_tensor *)a)->name, ((const twi_logical_tensor *)b)->name);
}

static tw_status sort_tensors(twi_model *model, tw_error *error) {
    const twi_logical_tensor *tensors = model->tensors;
    twi_sort(model->tensors, model->tensor_count, sizeof *tensors, compare_names);
    for (size_t i = 1; i < model->tensor_count; i++) {
        if (compare_names(&tensors[i - 1], &tensors[i]) == 0) {
            return twi_fail(error, TW_ERROR_FORMAT, "%s stores %s twice: as %s, and as %s",
                            model->checkpoint->path, tensors[i].name, tensors[i - 1].parts[0]->name,
                            tensors[i].parts[0]->name);
        }
    }
    return TW_OK;
}

static tw_status add_tensors(twi_model *model, bool *is_claimed, tw_error *error) {
    if (!model->raw) {
        twi_quantisation quantisation;
        TWI_TRY(read_quantisation(model, &quantisation, error));
        TWI_TRY(add_quantised(model, &quantisation, is_claimed, error));
        TWI_TRY(twi_check_leftovers(model->checkpoint, &quantisation, is_claimed, error));
    }
    TWI_TRY(add_plain(model, is_claimed, error));
    return sort_tensors(model, error);
}

tw_status twi_model_create(const tw_checkpoint *checkpoint, twi_model_options options,
                           twi_model *model, tw_error *error) {
    const tw_allocator *allocator = &checkpoint->allocator;
    *model = (twi_model){.checkpoint = checkpoint,
                         .watch = twi_zero_watch_create(checkpoint),
                         .raw = options.raw || checkpoint->is_outline,
                         .is_outline = checkpoint->is_outline};
    TWI_TRY(load_config(model, options, error));
    model->tensors = twi_alloc_uninitialised(allocator, (uint64_t)checkpoint->tensor_count *
                                                            sizeof *model->tensors);
    bool *is_claimed = twi_alloc(allocator, checkpoint->tensor_count, sizeof *is_claimed);
    const tw_status status = model->watch && model->tensors && is_claimed
                                 ? add_tensors(model, is_claimed, error)
                                 : twi_out_of_memory(error);
    twi_free(allocator, is_claimed);
    return status;
}

void twi_model_free(twi_model *model) {
    if (model->tensors) {
        for (size_t i = 0; i < model->tensor_count; i++) {
            twi_free(&model->checkpoint->allocator, model->tensors[i].name);
        }
        twi_free(&model->checkpoint->allocator, model->tensors);
    }
    twi_zero_watch_free(model->watch);
    json_decref(model->config);
    *model = (twi_model){0};
}

/* All the new names are worked out before any is given, since a lookup needs the old order. */
static bool choose_names(const twi_model *model, const char *from, const char *to, char **names) {
    const tw_allocator *allocator = &model->checkpoint->allocator;
    for (size_t i = 0; i < model->tensor_count; i++) {
        const char *name = model->tensors[i].name;
        if (!twi_starts_with(name, from)) {
            continue;
        }
        tw_text renamed = twi_text_begin(allocator);
        twi_text_put(&renamed, to);
        twi_text_put(&renamed, name + strlen(from));
        const bool failed = renamed.failed;
        if (failed || renamed.length == 0 || twi_model_lookup(model, renamed.data)) {
            twi_text_discard(&renamed);
        } else {
            names[i] = renamed.data;
        }
        if (failed) {
            return false;
        }
    }
    return true;
}

tw_status twi_model_rename(twi_model *model, const char *from, const char *to, tw_error *error) {
    const tw_allocator *allocator = &model->checkpoint->allocator;
    /* An outline was taken once the tensors had their new names. */
    if (model->checkpoint->is_outline) {
        return TW_OK;
    }
    char **names = twi_alloc(allocator, model->tensor_count, sizeof *names);
    if (!names) {
        return twi_out_of_memory(error);
    }
    const bool is_whole = choose_names(model, from, to, names);
    bool any = false;
    for (size_t i = 0; i < model->tensor_count; i++) {
        if (names[i]) {
            twi_free(allocator, model->tensors[i].name);
            model->tensors[i].name = names[i];
            any = true;
        }
    }
    twi_free(allocator, names);
    return !is_whole ? twi_out_of_memory(error) : any ? sort_tensors(model, error) : TW_OK;
}

const twi_logical_tensor *twi_model_lookup(const twi_model *model, const char *name) {
    const twi_logical_tensor key = {.name = (char *)name};
    return twi_search(&key, model->tensors, model->tensor_count, sizeof key, compare_names);
}

tw_status twi_model_find(const twi_model *model, const char *name,
                         const twi_logical_tensor **logical, tw_error *error) {
    *logical = twi_model_lookup(model, name);
    if (*logical) {
        return TW_OK;
    }
    twi_suggestion suggestion = {.wanted = name};
    for (size_t i = 0; i < model->tensor_count; i++) {
        twi_suggest_name(&suggestion, model->tensors[i].name);
    }
    twi_set_no_such_tensor(model->checkpoint, &suggestion, error);
    return TW_ERROR_NOT_FOUND;
}

/* Biases, zero points and tables of integers are often zeros. */
static bool has_hole(const twi_model *model, const twi_logical_tensor *logical) {
    const twi_stored_tensor *stored = logical->parts[0];
    const bool is_weight =
        logical->scheme || (logical->shape.rank >= 2 && !twi_ends_with(stored->name, "bias") &&
                            twi_is_float(stored->source.dtype));
    bool found = false;
    for (uint32_t i = 0; is_weight && i < logical->part_count; i++) {
        const twi_stored_tensor *part = logical->parts[i];
        found |= !twi_ends_with(part->name, "zero_point") && twi_has_hole(model->watch, part);
    }
    return found;
}

void twi_model_warn(const twi_model *model, tw_text *warnings) {
    if (model->checkpoint->left_out) {
        twi_warn(warnings, "%s", model->checkpoint->left_out);
    }
    enum { MOST_NAMES = 40 };
    size_t count = 0;
    for (size_t i = 0; i < model->tensor_count; i++) {
        const twi_logical_tensor *logical = &model->tensors[i];
        if (has_hole(model, logical) && count++ < MOST_NAMES) {
            twi_warn(warnings,
                     "%s: %s has long runs of zeros; if the download did not finish, get it again",
                     model->checkpoint->files[logical->parts[0]->source.input].path,
                     logical->parts[0]->name);
        }
    }
    if (count > MOST_NAMES) {
        twi_warn(warnings, "%zu more tensors have long runs of zeros", count - MOST_NAMES);
    }
}

static tw_status tensor_from_codes(const twi_model *model, const twi_logical_tensor *logical,
                                   twi_fp8_product fp8_product, twi_tensor *tensor,
                                   tw_error *error) {
    twi_source source = logical->parts[0]->source;
    source.decoder = logical->decoder;
    if (logical->has_fp8_product && fp8_product != TWI_FP8_LIBRARY) {
        source.decoder.product =
            fp8_product == TWI_FP8_FLOAT32 ? TWI_PRODUCT_FLOAT32 : TWI_PRODUCT_BFLOAT16;
        source.decoder.rounds_scales = fp8_product == TWI_FP8_BFLOAT16_SCALE;
    }
    const tw_shape *shape = &logical->shape;
    int64_t strides[TW_MAX_RANK] = {0};
    if (source.bytes > 0) {
        twi_dense_strides(shape, 1, strides);
    }
    if (logical->is_transposed) {
        strides[shape->rank - 2] = 1;
        strides[shape->rank - 1] = (int64_t)source.decoder.matrix.width;
    }
    return twi_tensor_from_source(&model->checkpoint->allocator, &source, shape, strides, 0, tensor,
                                  error);
}

tw_status twi_tensor_from_logical(const twi_model *model, const twi_logical_tensor *logical,
                                  twi_fp8_product fp8_product, twi_tensor *tensor,
                                  tw_error *error) {
    twi_stored_tensor shown = as_shown(model, logical->parts[0]);
    if (model->is_outline) {
        const tw_dtype dtype = logical->scheme ? TW_BFLOAT16 : shown.source.dtype;
        shown = (twi_stored_tensor){
            .shape = logical->shape,
            .source = {.dtype = dtype,
                       .bytes = twi_shape_volume(&logical->shape) * tw_dtype_bytes(dtype)}};
    }
    TWI_TRY(logical->scheme && !model->is_outline
                ? tensor_from_codes(model, logical, fp8_product, tensor, error)
                : twi_tensor_from_stored(model->checkpoint, &shown, tensor, error));
    tensor->sources[0].name = logical->name;
    tensor->inputs = twi_zero_watch_inputs(model->watch, false);
    return TW_OK;
}
