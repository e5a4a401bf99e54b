/* Values, and the names that a recipe gives them. */
#include "recipe/expression.h"

#include <string.h>

twi_value twi_number_value(int64_t number) {
    return (twi_value){.is_number = true, .number = number};
}

twi_value twi_text_value(twi_slice text) {
    enum { MOST_DIGITS = 18 };
    twi_value value = {.is_text = true, .text = text};
    value.is_number = text.length > 0 && text.length <= MOST_DIGITS;
    for (size_t i = 0; i < text.length && value.is_number; i++) {
        value.is_number = text.start[i] >= '0' && text.start[i] <= '9';
        value.number = value.number * 10 + (text.start[i] - '0');
    }
    return value;
}

size_t twi_name_length(const char *text) {
    static const char characters[] =
        "0123456789_abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ";
    return *text >= '0' && *text <= '9' ? 0 : strspn(text, characters);
}

void twi_scope_begin(twi_scope *scope, const twi_scope *outer, uint64_t *budget) {
    scope->outer = outer;
    scope->checkpoint = outer->checkpoint;
    scope->config = outer->config;
    scope->shape = NULL;
    scope->budget = budget;
    scope->count = 0;
}

tw_status twi_scope_bind(twi_scope *scope, twi_slice name, twi_value value, tw_error *error) {
    if (scope->count == TWI_MAX_BINDINGS) {
        return twi_fail(error, TW_ERROR_UNSUPPORTED, "%.*s passes the limit of %d values",
                        TWI_SLICE(name), TWI_MAX_BINDINGS);
    }
    scope->bindings[scope->count++] = (twi_binding){name, value};
    return TW_OK;
}

const twi_value *twi_scope_find(const twi_scope *scope, twi_slice name) {
    for (; scope; scope = scope->outer) {
        for (size_t i = scope->count; i-- > 0;) {
            if (twi_slice_equal(scope->bindings[i].name, name)) {
                return &scope->bindings[i].value;
            }
        }
    }
    return NULL;
}

tw_status twi_scope_charge(const twi_scope *scope, uint64_t work, tw_error *error) {
    if (work > *scope->budget) {
        return twi_fail(error, TW_ERROR_UNSUPPORTED,
                        "the recipe takes too much work for a checkpoint of this size");
    }
    *scope->budget -= work;
    return TW_OK;
}

/* Leaves the binding pending if it needs another that is. */
static tw_status settle(twi_scope *scope, twi_binding *binding, const json_t *values,
                        tw_error *error) {
    enum { WORK_PER_ATTEMPT = 64 };
    TWI_TRY(twi_scope_charge(scope, WORK_PER_ATTEMPT, error));
    const twi_slice name = binding->name;
    binding->name.length = 0;
    twi_value value;
    const tw_status status =
        twi_evaluate(scope, json_object_get(values, name.start), name.start, &value, error);
    binding->name = name;
    if (status == TW_OK) {
        binding->value = value;
    }
    return status == TW_ERROR_CANCELLED ? TW_OK : status;
}

tw_status twi_bind_values(twi_scope *scope, const json_t *values, const twi_scope *given,
                          tw_error *error) {
    const size_t first = scope->count;
    const char *name;
    const json_t *json;
    json_object_foreach((json_t *)values, name, json) {
        const twi_value *replacement = twi_scope_find(given, twi_slice_of(name));
        const twi_value value = replacement ? *replacement : (twi_value){.is_pending = true};
        TWI_TRY(twi_scope_bind(scope, twi_slice_of(name), value, error));
    }
    for (size_t left = SIZE_MAX, before; left > 0;) {
        before = left;
        left = 0;
        for (size_t i = first; i < scope->count; i++) {
            twi_binding *binding = &scope->bindings[i];
            if (binding->value.is_pending) {
                TWI_TRY(settle(scope, binding, values, error));
                left += binding->value.is_pending;
                name = binding->name.start;
            }
        }
        if (left == before) {
            return twi_invalid(error, "%s depends on values that depend on each other", name);
        }
    }
    return TW_OK;
}
