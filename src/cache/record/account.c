#include "cache/record/account.h"

#include "recipe/recipe.h"

/* An account may hold loops, and it may come from a manifest, so its work is bounded. */
#define BUDGET (UINT64_C(1) << 30)

static tw_status bind_fp8_product(twi_scope *scope, const json_t *json, tw_error *error) {
    const char *word = "library";
    if (json) {
        TWI_TRY(twi_json_read_string(json, "fp8_product", &word, error));
    }
    return twi_scope_bind(scope, twi_slice_of("fp8_product"), twi_text_value(twi_slice_of(word)),
                          error);
}

tw_status twi_weight_from_account(const twi_model *model, const json_t *account,
                                  const tw_spec *spec, twi_weight *weight, tw_error *error) {
    static const char *const keys[] = {"tensor", "steps", "via_bfloat16", "fp8_product", NULL};
    *weight = (twi_weight){.spec = tw_spec_retain(spec), .options.size = sizeof weight->options};
    TWI_TRY(twi_json_check_keys(account, "an account", keys, error));
    const json_t *steps = twi_json_get(account, "steps");
    const json_t *via_bfloat16 = twi_json_get(account, "via_bfloat16");
    const char *name;
    TWI_TRY(twi_json_read_string(twi_json_get(account, "tensor"), "tensor", &name, error));
    TWI_TRY(twi_check_steps(steps, error));
    if (via_bfloat16) {
        TWI_TRY(
            twi_json_read_bool(via_bfloat16, "via_bfloat16", &weight->options.via_bfloat16, error));
    }
    uint64_t budget = BUDGET;
    twi_scope scope = {.model = model, .budget = &budget};
    TWI_TRY(bind_fp8_product(&scope, twi_json_get(account, "fp8_product"), error));
    TWI_TRY(twi_transform(&scope, name, steps, &weight->tensor, error));
    const tw_shape *given = &weight->tensor.view.shape;
    const tw_shape *wanted = &spec->geometry.whole_shape;
    if (!twi_shape_equal(given, wanted)) {
        return twi_invalid(error,
                           "the steps give %s the shape %s, but the spec's whole shape is %s", name,
                           twi_shape_label(given).text, twi_shape_label(wanted).text);
    }
    return TW_OK;
}
