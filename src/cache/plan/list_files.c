/* Listing a plan's files, from a recipe's rules or from a recording's accounts. */
#include "cache/plan/file_weight.h"

#include "base/arith.h"
#include "base/sort.h"
#include "cache/record/recorded_accounts.h"
#include "formats/tensorbin/tensorbin.h"
#include "io/checksum.h"

#include <string.h>

/* Work and output may grow with the checkpoint, and no faster. A lone byte takes a 4 KiB tile. */
#define BASE_BUDGET (UINT64_C(1) << 26)
#define BASE_OUTPUT_BYTES (UINT64_C(1) << 30)
enum { BUDGET_PER_TENSOR = 1 << 14, MOST_GROWTH = 4096 };

typedef struct planner {
    twi_cache_plan *plan;
    size_t *taken_by; /* For each tensor, the number from 1 of the rule that took it, or 0. */
    size_t variant;
    uint64_t bytes_left;
    tw_error *error;
} planner;

static void use_tensor(const planner *p, const twi_logical_tensor *tensor, size_t rule,
                       twi_tensor_use use) {
    const size_t index = (size_t)(tensor - p->plan->model.tensors);
    if (use > p->plan->uses[index]) {
        p->plan->uses[index] = (uint8_t)use;
    }
    if (!p->taken_by[index] && !json_is_true(twi_json_get(twi_rule_at(p->plan, rule), "keep"))) {
        p->taken_by[index] = rule + 1;
    }
}

static uint64_t hash_boxes(const twi_view *view, uint64_t hash) {
    for (size_t i = 0; i < view->count; i++) {
        const twi_box *box = &view->boxes[i];
        hash = twi_hash(box->origin, view->shape.rank * sizeof box->origin[0],
                        hash + (uint64_t)box->offset);
        for (uint32_t axis = 0; axis < box->axis_count; axis++) {
            const uint64_t step[] = {box->axes[axis].size, (uint64_t)box->axes[axis].stride};
            hash = twi_hash(step, sizeof step, hash);
        }
    }
    return hash;
}

static uint64_t hash_sources(const twi_weight *weight, uint64_t hash) {
    for (size_t i = 0; i < weight->tensor.source_count; i++) {
        const twi_source *source = &weight->tensor.sources[i];
        hash = twi_hash(source->name, strlen(source->name), hash + twi_source_dtype(source));
        for (uint32_t k = 0; k < source->arithmetic.count; k++) {
            const twi_scalar_step *step = &source->arithmetic.steps[k];
            const float numbers[] = {step->kind, step->dtype, step->operand};
            hash = twi_hash(numbers, sizeof numbers, hash);
        }
    }
    return twi_hash(&weight->options.pad_value, sizeof weight->options.pad_value,
                    hash + weight->options.via_bfloat16);
}

static tw_status measure(planner *p, const twi_weight *weight, twi_planned_file *file) {
    twi_cache_plan *plan = p->plan;
    const tw_allocator *allocator = twi_allocator(plan->context);
    twi_tensorbin_header header;
    TWI_TRY(twi_tensorbin_header_create(allocator, weight->spec, &header, p->error));
    file->bytes = header.file_bytes;
    plan->digest = twi_hash(header.bytes, header.data_start, plan->digest);
    plan->digest = hash_boxes(&weight->tensor.view, plan->digest);
    file->digest = hash_sources(
        weight, hash_boxes(&weight->tensor.view, twi_hash(header.bytes, header.data_start, 0)));
    twi_tensorbin_header_free(allocator, &header);
    if (file->bytes > p->bytes_left) {
        return twi_fail(p->error, TW_ERROR_UNSUPPORTED,
                        "with this file of %s, the cache would pass the limit of %d times the "
                        "size of the checkpoint",
                        twi_bytes_label(file->bytes).text, MOST_GROWTH);
    }
    p->bytes_left -= file->bytes;
    file->dtype = weight->spec->layout.dtype;
    file->shape = weight->tensor.view.shape;
    if (!plan->warning) {
        plan->warning = tw_tensorbin_warning(weight->spec);
    }
    const twi_source *first = &weight->tensor.sources[0];
    file->source_bytes =
        twi_shape_volume(&file->shape) * (first->decoder.codes ? 1 : tw_dtype_bytes(first->dtype));
    return TW_OK;
}

static twi_name_form name_form(const json_t *rule) {
    return twi_json_get(rule, "file")   ? TWI_NAME_WHOLE
           : twi_json_get(rule, "name") ? TWI_NAME_STEM
                                        : TWI_NAME_TENSOR;
}

static tw_status append_file(planner *p, twi_planned_file file, const char *name,
                             const twi_weight *weight) {
    twi_cache_plan *plan = p->plan;
    const tw_allocator *allocator = twi_allocator(plan->context);
    TWI_TRY(measure(p, weight, &file));
    plan->digest = twi_hash(name, strlen(name), plan->digest);
    for (size_t i = 0; i < weight->tensor.source_count; i++) {
        use_tensor(p, twi_model_lookup(&plan->model, weight->tensor.sources[i].name), file.rule,
                   TWI_TENSOR_CONVERTED);
    }
    if (!twi_reserve(allocator, &plan->files, &plan->file_capacity, plan->file_count + 1,
                     sizeof file)) {
        return twi_out_of_memory(p->error);
    }
    file.name = twi_duplicate_string(allocator, name, strlen(name));
    if (!file.name) {
        return twi_out_of_memory(p->error);
    }
    plan->files[plan->file_count++] = file;
    return TW_OK;
}

static tw_status add_file(planner *p, twi_planned_file file, twi_scope *scope, twi_weight *weight) {
    twi_cache_plan *plan = p->plan;
    twi_filled stem;
    twi_file_name name;
    TWI_TRY(twi_make_file_weight(plan, &file, scope, weight, &stem, p->error));
    TWI_TRY(twi_cache_file_name(stem.text, name_form(twi_rule_at(plan, file.rule)), weight->spec,
                                &name, p->error));
    return append_file(p, file, name.text, weight);
}

static tw_status plan_repetition(planner *p, const twi_planned_file *file, twi_scope *scope) {
    const twi_cache_plan *plan = p->plan;
    const json_t *rule = twi_rule_at(plan, file->rule);
    bool wanted;
    TWI_TRY(twi_bind_repetition(scope, rule, file->repetition, p->error));
    TWI_TRY(twi_evaluate_condition(scope, twi_json_get(rule, "when"), "when", &wanted, p->error));
    if (!wanted) {
        return TW_OK;
    }
    if (json_is_true(twi_json_get(rule, "skip"))) {
        use_tensor(p, file->matched, file->rule, TWI_TENSOR_SKIPPED);
        return TW_OK;
    }
    twi_weight weight = {0};
    const tw_status status = add_file(p, *file, scope, &weight);
    twi_weight_free(&weight);
    return status;
}

static tw_status plan_match(planner *p, size_t rule, const twi_logical_tensor *tensor) {
    twi_cache_plan *plan = p->plan;
    twi_planned_file file = {.rule = rule, .matched = tensor, .variant = p->variant};
    twi_scope scope;
    bool matches;
    TWI_TRY(twi_begin_file_scope(plan, &file, &plan->budget, &scope, &matches, p->error));
    if (!matches) {
        return TW_OK;
    }
    uint64_t count = 1;
    json_t *for_each = twi_json_get(twi_rule_at(plan, rule), "for_each");
    TWI_TRY(twi_evaluate_size(&scope, json_object_iter_value(json_object_iter(for_each)),
                              "for_each", &count, p->error));
    const size_t bound_by_pattern = scope.count;
    for (; file.repetition < count; file.repetition++) {
        scope.count = bound_by_pattern;
        scope.shape = tensor ? &tensor->shape : NULL;
        TWI_TRY(plan_repetition(p, &file, &scope));
    }
    return TW_OK;
}

static tw_status plan_rule(planner *p, size_t rule) {
    const twi_model *model = &p->plan->model;
    if (!twi_json_get(twi_rule_at(p->plan, rule), "match")) {
        return plan_match(p, rule, NULL);
    }
    TWI_TRY(twi_scope_charge(&p->plan->built_in, model->tensor_count / 8, p->error));
    for (size_t i = 0; i < model->tensor_count; i++) {
        const bool offered = !p->taken_by[i] || p->taken_by[i] == rule + 1;
        const tw_status status = offered ? plan_match(p, rule, &model->tensors[i]) : TW_OK;
        if (status != TW_OK) {
            twi_error_prepend(p->error, "tensor %.300s: ", model->tensors[i].name);
            return status;
        }
    }
    return TW_OK;
}

static tw_status plan_rules(planner *p) {
    const twi_cache_plan *plan = p->plan;
    /* With no recipe, what can be no weight of a TT-NN model gets no file. */
    for (size_t i = 0; !plan->recipe_name && i < plan->model.tensor_count; i++) {
        const twi_logical_tensor *tensor = &plan->model.tensors[i];
        if (twi_is_complex(tensor) || (tensor->scales_activations && !plan->offers_everything)) {
            p->taken_by[i] = SIZE_MAX;
            plan->uses[i] = TWI_TENSOR_SKIPPED;
        }
    }
    for (size_t rule = 0; twi_rule_at(plan, rule); rule++) {
        const tw_status status = plan_rule(p, rule);
        if (status != TW_OK && plan->recipe_name) {
            twi_name_rule(p->error, twi_rule_at(plan, rule), rule);
        }
        TWI_TRY(status);
    }
    return TW_OK;
}

static int compare_files(const void *a, const void *b) {
    return strcmp(((const twi_planned_file *)a)->name, ((const twi_planned_file *)b)->name);
}

static int compare_files_and_variants(const void *a, const void *b) {
    const twi_planned_file *first = a, *second = b;
    const int order = compare_files(a, b);
    return order ? order : (first->variant > second->variant) - (first->variant < second->variant);
}

/* Two sorted neighbours may have one name only if they are the same file of two variants. */
static tw_status check_same_name(const twi_cache_plan *plan, const twi_planned_file *a,
                                 const twi_planned_file *b, tw_error *error) {
    const twi_variants *variants = &plan->variants;
    if (a->variant != b->variant) {
        return a->digest == b->digest
                   ? TW_OK
                   : twi_invalid(
                         error,
                         "%s=%s and %s=%s would write other contents to %s; set %s to one of them",
                         variants->name, twi_variant_text(variants, a->variant), variants->name,
                         twi_variant_text(variants, b->variant), a->name, variants->name);
    }
    if (!plan->recipe_name && a->matched && b->matched) {
        return twi_invalid(error, "the tensors %s and %s would both be written to %s",
                           a->matched->name, b->matched->name, a->name);
    }
    return twi_invalid(error, "name: rule %zu (%s) and rule %zu (%s) would both write %s",
                       a->rule + 1, a->matched ? a->matched->name : "by name", b->rule + 1,
                       b->matched ? b->matched->name : "by name", a->name);
}

static void drop_repeated_names(twi_cache_plan *plan) {
    size_t kept = 1;
    for (size_t i = 1; i < plan->file_count; i++) {
        if (compare_files(&plan->files[kept - 1], &plan->files[i]) == 0) {
            twi_free(twi_allocator(plan->context), plan->files[i].name);
        } else {
            plan->files[kept++] = plan->files[i];
        }
    }
    plan->file_count = kept;
}

static tw_status sort_files(twi_cache_plan *plan, tw_error *error) {
    const tw_checkpoint *checkpoint = plan->checkpoint;
    if (checkpoint->tensor_count == 0) {
        return twi_invalid(error, "%s holds no tensors", checkpoint->path);
    }
    if (plan->file_count == 0) {
        return twi_invalid(error,
                           "no rule makes a file from %s, whose first tensor is %s, of dtype %s",
                           checkpoint->path, plan->model.tensors[0].name,
                           twi_stored_dtype_name(plan->model.tensors[0].parts[0]));
    }
    twi_sort(plan->files, plan->file_count, sizeof *plan->files, compare_files_and_variants);
    for (size_t i = 1; i < plan->file_count; i++) {
        if (compare_files(&plan->files[i - 1], &plan->files[i]) == 0) {
            TWI_TRY(check_same_name(plan, &plan->files[i - 1], &plan->files[i], error));
        }
    }
    drop_repeated_names(plan);
    return TW_OK;
}

/* Each variant may use as much work and room as a conversion of it alone. */
static tw_status plan_variants(planner *p) {
    twi_cache_plan *plan = p->plan;
    const uint64_t budget = plan->budget, bytes = p->bytes_left;
    for (; p->variant < plan->variants.count; p->variant++) {
        memset(p->taken_by, 0, plan->model.tensor_count * sizeof *p->taken_by);
        plan->budget = budget;
        p->bytes_left = bytes;
        TWI_TRY(plan_rules(p));
    }
    return TW_OK;
}

/* The accounts are in the order of their files' names. */
static tw_status plan_accounts(planner *p) {
    twi_cache_plan *plan = p->plan;
    const char *name;
    const json_t *line;
    json_object_foreach(json_object_get(plan->accounts, "files"), name, line) {
        twi_weight weight;
        tw_status status = twi_accounts_weight(plan->context, &plan->model, plan->accounts, name,
                                               &weight, p->error);
        if (status == TW_OK) {
            status = append_file(p, (twi_planned_file){0}, name, &weight);
        }
        twi_weight_free(&weight);
        if (status != TW_OK) {
            twi_error_prepend(p->error, "%s: ", name);
            return status;
        }
        /* No request tells one set of accounts from another. */
        plan->digest =
            twi_hash(&plan->files[plan->file_count - 1].digest, sizeof plan->digest, plan->digest);
    }
    json_object_foreach(json_object_get(plan->accounts, "rules"), name, line) {
        plan->digest = twi_hash(name, strlen(name), plan->digest);
    }
    return TW_OK;
}

tw_status twi_list_planned_files(twi_cache_plan *plan, tw_error *error) {
    const tw_allocator *allocator = twi_allocator(plan->context);
    const tw_checkpoint *checkpoint = plan->checkpoint;
    plan->budget = BASE_BUDGET + BUDGET_PER_TENSOR * (uint64_t)checkpoint->tensor_count;
    TWI_TRY(twi_request_read(plan, error));
    planner p = {.plan = plan, .bytes_left = BASE_OUTPUT_BYTES, .error = error};
    for (size_t i = 0; checkpoint->is_outline && i < checkpoint->tensor_count; i++) {
        p.bytes_left =
            twi_add(p.bytes_left, twi_mul(checkpoint->tensors[i].source.bytes + 64, MOST_GROWTH));
    }
    for (size_t i = 0; i < checkpoint->file_count; i++) {
        p.bytes_left = twi_add(p.bytes_left, twi_mul(checkpoint->files[i].bytes, MOST_GROWTH));
    }
    plan->uses = twi_alloc(allocator, plan->model.tensor_count, 1);
    p.taken_by = twi_alloc(allocator, plan->model.tensor_count, sizeof *p.taken_by);
    const tw_status status = !plan->uses || !p.taken_by ? twi_out_of_memory(error)
                             : plan->accounts           ? plan_accounts(&p)
                                                        : plan_variants(&p);
    twi_free(allocator, p.taken_by);
    return status == TW_OK && !plan->accounts ? sort_files(plan, error) : status;
}

const twi_planned_file *twi_cache_plan_find(const twi_cache_plan *plan, const char *name) {
    const twi_planned_file key = {.name = (char *)name};
    return twi_search(&key, plan->files, plan->file_count, sizeof key, compare_files);
}
