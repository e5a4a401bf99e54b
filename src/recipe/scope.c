#include "recipe/scope.h"

#include <string.h>

twi_value twi_number_value(int64_t number) {
    return (twi_value){.is_number = true, .number = number};
}

twi_value twi_text_value(twi_slice text) {
    enum { MOST_DIGITS = 18 };
    const char *at = text.start, *end = twi_slice_end(text);
    uint64_t number;
    const bool is_number =
        text.length <= MOST_DIGITS && twi_scan_decimal(&at, end, &number) && at == end;
    return (twi_value){.is_number = is_number,
                       .is_text = true,
                       .number = is_number ? (int64_t)number : 0,
                       .text = text};
}

size_t twi_name_length(const char *text) {
    static const char characters[] =
        "0123456789_abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ";
    return twi_is_digit(*text) ? 0 : strspn(text, characters);
}

void twi_scope_begin(twi_scope *scope, const twi_scope *outer, uint64_t *budget) {
    scope->outer = outer;
    scope->model = outer->model;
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

tw_status twi_check_names(const json_t *object, const char *key, tw_error *error) {
    if (object && !json_is_object(object)) {
        return twi_json_mismatch(object, key, "an object", error);
    }
    const char *name;
    const json_t *value;
    json_object_foreach((json_t *)object, name, value) {
        if (!*name || name[twi_name_length(name)]) {
            return twi_fail(error, TW_ERROR_FORMAT,
                            "%s: \"%s\" is not a name of letters, digits and underscores", key,
                            name);
        }
    }
    return TW_OK;
}
