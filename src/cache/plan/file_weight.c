#include "cache/plan/file_weight.h"

#include "base/dtype.h"
#include "cache/record/recorded_accounts.h"
#include "recipe/pattern.h"

const json_t *twi_rule_at(const twi_cache_plan *plan, size_t index) {
    return json_array_get(twi_json_get(plan->recipe, "rules"), index);
}

tw_status twi_begin_file_scope(const twi_cache_plan *plan, const twi_planned_file *file,
                               uint64_t *budget, twi_scope *scope, bool *matches, tw_error *error) {
    twi_scope_begin(scope, &plan->variants.values[file->variant], budget);
    *matches = true;
    if (!file->matched) {
        return TW_OK;
    }
    scope->shape = &file->matched->shape;
    const json_t *pattern = json_object_get(twi_rule_at(plan, file->rule), "match");
    return twi_match_pattern(scope, json_string_value(pattern), file->matched->name, matches,
                             error);
}

tw_status twi_bind_repetition(twi_scope *scope, const json_t *rule, uint64_t repetition,
                              tw_error *error) {
    const char *name = json_object_iter_key(json_object_iter(twi_json_get(rule, "for_each")));
    return name ? twi_scope_bind(scope, twi_slice_of(name), twi_number_value((int64_t)repetition),
                                 error)
                : TW_OK;
}

/* Rounding means nothing between integers, so it is not held against them. */
static tw_status choose_rounding(twi_weight *weight, tw_rounding rounding, tw_error *error) {
    const tw_dtype to = weight->spec->layout.dtype;
    for (size_t i = 0; i < weight->tensor.source_count; i++) {
        const tw_dtype from = twi_source_dtype(&weight->tensor.sources[i]);
        if (twi_is_float(from) || twi_is_float(to)) {
            weight->options.rounding = rounding;
            TWI_TRY(twi_check_rounding(rounding, from, to, error));
        }
    }
    return TW_OK;
}

static tw_status choose_route(const twi_cache_plan *plan, const twi_scope *scope,
                              twi_weight *weight, tw_error *error) {
    const twi_value *value = twi_scope_find(scope, twi_slice_of("via_bfloat16"));
    tw_pack_options *options = &weight->options;
    if (plan->route == TWI_ROUTE_VIA_BFLOAT16 || plan->route == TWI_ROUTE_DIRECT ||
        (!value && plan->route == TWI_ROUTE_RECIPE_OR_DIRECT)) {
        options->via_bfloat16 = plan->route == TWI_ROUTE_VIA_BFLOAT16;
    } else if (value && value->is_number) {
        options->via_bfloat16 = value->number != 0;
    } else if (!value || twi_slice_is(value->text, "as_ttnn")) {
        options->via_bfloat16 =
            options->rounding == TW_ROUNDING_HOST &&
            tw_ttnn_via_bfloat16(twi_tensor_dtype(&weight->tensor), weight->spec);
    } else {
        return twi_invalid(error, "the value via_bfloat16 is true, false or 'as_ttnn', not '%.*s'",
                           TWI_SLICE(value->text));
    }
    return TW_OK;
}

tw_status twi_make_file_weight(const twi_cache_plan *plan, const twi_planned_file *file,
                               twi_scope *scope, twi_weight *weight, twi_filled *stem,
                               tw_error *error) {
    TWI_TRY(twi_apply_rule(plan->context, scope, twi_rule_at(plan, file->rule), file->matched,
                           weight, stem, error));
    weight->options.check_range = true;
    TWI_TRY(choose_rounding(weight, plan->rounding, error));
    return choose_route(plan, scope, weight, error);
}

tw_status twi_cache_plan_weight(const twi_cache_plan *plan, const twi_planned_file *file,
                                twi_weight *weight, tw_error *error) {
    if (plan->accounts) {
        return twi_accounts_weight(plan->context, &plan->model, plan->accounts, file->name, weight,
                                   error);
    }
    *weight = (twi_weight){0};
    uint64_t budget = UINT64_MAX; /* The same work fitted the budget once. */
    twi_scope scope;
    bool matches;
    TWI_TRY(twi_begin_file_scope(plan, file, &budget, &scope, &matches, error));
    TWI_TRY(twi_bind_repetition(&scope, twi_rule_at(plan, file->rule), file->repetition, error));
    twi_filled stem;
    return twi_make_file_weight(plan, file, &scope, weight, &stem, error);
}
