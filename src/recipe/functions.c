#include "recipe/functions.h"

#include "base/arith.h"

#include <stdio.h>
#include <string.h>

tw_status twi_need_value(const twi_scope *scope, twi_value value, tw_error *error) {
    if (value.is_number || value.is_text) {
        return TW_OK;
    }
    return twi_fail(error, TW_ERROR_NOT_FOUND,
                    scope->model->config
                        ? "config.json has no \"%.*s\""
                        : "\"%.*s\" should come from config.json, but there is none "
                          "beside the checkpoint",
                    TWI_SLICE(value.text));
}

tw_status twi_need_number(const twi_scope *scope, twi_value value, tw_error *error) {
    TWI_TRY(twi_need_value(scope, value, error));
    return value.is_number ? TW_OK
                           : twi_invalid(error, "'%.*s' is not a number", TWI_SLICE(value.text));
}

static tw_status divide(const char *operation, int64_t a, int64_t b, int64_t *result,
                        tw_error *error) {
    if (b <= 0) {
        return twi_invalid(error, "cannot divide %" PRId64 " by %" PRId64, a, b);
    }
    if (strcmp(operation, "/") == 0 && a % b != 0) {
        return twi_invalid(error, "%" PRId64 " is not a multiple of %" PRId64, a, b);
    }
    const bool below_zero = a % b < 0;
    *result = *operation == '%' ? a % b + (below_zero ? b : 0) : a / b - below_zero;
    return TW_OK;
}

tw_status twi_calculate(const char *operation, int64_t a, int64_t b, int64_t *result,
                        tw_error *error) {
    bool overflow = false;
    switch (*operation) {
    case '+': overflow = __builtin_add_overflow(a, b, result); break;
    case '-': overflow = __builtin_sub_overflow(a, b, result); break;
    case '*': overflow = __builtin_mul_overflow(a, b, result); break;
    case '<': *result = a < b || (operation[1] && a == b); break;
    case '>': *result = a > b || (operation[1] && a == b); break;
    default: return divide(operation, a, b, result, error);
    }
    return overflow ? twi_invalid(error, "%" PRId64 " %s %" PRId64 " overflows", a, operation, b)
                    : TW_OK;
}

static tw_status call_default(const twi_function_call *c, twi_value *result) {
    const twi_value first = c->arguments[0];
    *result = first.is_number || first.is_text ? first : c->arguments[1];
    return TW_OK;
}

static tw_status call_min(const twi_function_call *c, twi_value *result) {
    *result = c->arguments[c->arguments[1].number < c->arguments[0].number];
    return TW_OK;
}

static tw_status call_max(const twi_function_call *c, twi_value *result) {
    *result = c->arguments[c->arguments[1].number > c->arguments[0].number];
    return TW_OK;
}

static tw_status call_div_up(const twi_function_call *c, twi_value *result) {
    const int64_t a = c->arguments[0].number;
    const int64_t b = c->arguments[1].number;
    TWI_TRY(divide("//", a, b, &result->number, c->error));
    result->number += a % b != 0;
    return TW_OK;
}

static tw_status call_round_up(const twi_function_call *c, twi_value *result) {
    TWI_TRY(call_div_up(c, result));
    return twi_calculate("*", result->number, c->arguments[1].number, &result->number, c->error);
}

static tw_status call_first_divisor(const twi_function_call *c, twi_value *result) {
    const int64_t number = c->arguments[0].number;
    for (size_t i = 1; i < c->count; i++) {
        if (c->arguments[i].number > 0 && number % c->arguments[i].number == 0) {
            *result = c->arguments[i];
            return TW_OK;
        }
    }
    return twi_invalid(c->error, "none of the candidates divides %" PRId64, number);
}

static tw_status call_size(const twi_function_call *c, twi_value *result) {
    const tw_shape *shape = c->scope->shape;
    if (!shape) {
        return twi_invalid(c->error, "size() has no tensor to measure here");
    }
    const int64_t dim = c->arguments[0].number + (c->arguments[0].number < 0 ? shape->rank : 0);
    if (dim < 0 || dim >= shape->rank) {
        return twi_invalid(c->error, "the shape %s has no dim %" PRId64,
                           twi_shape_label(shape).text, c->arguments[0].number);
    }
    result->number = (int64_t)shape->dims[dim];
    return TW_OK;
}

static tw_status call_rank(const twi_function_call *c, twi_value *result) {
    if (!c->scope->shape) {
        return twi_invalid(c->error, "rank() has no tensor to measure here");
    }
    result->number = c->scope->shape->rank;
    return TW_OK;
}

/* The arguments are the name's pieces, so that it can have a layer's number in it. */
static tw_status call_has(const twi_function_call *c, twi_value *result) {
    char name[TWI_MOST_TEXT + 1] = "";
    for (size_t i = 0, length = 0; i < c->count; i++, length = strlen(name)) {
        const twi_value piece = c->arguments[i];
        TWI_TRY(twi_need_value(c->scope, piece, c->error));
        const size_t room = sizeof name - length;
        const int added = piece.is_text
                              ? snprintf(name + length, room, "%.*s",
                                         (int)twi_min(piece.text.length, room), piece.text.start)
                              : snprintf(name + length, room, "%" PRId64, piece.number);
        if ((size_t)added >= room) {
            return twi_invalid(c->error, "has takes texts of up to %d bytes", TWI_MOST_TEXT);
        }
    }
    result->number = twi_model_lookup(c->scope->model, name) != NULL;
    return TW_OK;
}

static tw_status call_one_of(const twi_function_call *c, twi_value *result) {
    for (size_t i = 1; i < c->count; i++) {
        result->number |= twi_slice_equal(c->arguments[0].text, c->arguments[i].text);
    }
    return TW_OK;
}

static tw_status call_power_of_two(const twi_function_call *c, twi_value *result) {
    for (result->number = 1; result->number < c->arguments[0].number;) {
        TWI_TRY(twi_calculate("*", result->number, 2, &result->number, c->error));
    }
    return TW_OK;
}

static bool occurs_at(twi_slice text, size_t at, twi_slice part) {
    return at + part.length <= text.length && memcmp(text.start + at, part.start, part.length) == 0;
}

static tw_status call_starts_with(const twi_function_call *c, twi_value *result) {
    for (size_t i = 1; i < c->count; i++) {
        result->number |= occurs_at(c->arguments[0].text, 0, c->arguments[i].text);
    }
    return TW_OK;
}

static tw_status call_contains(const twi_function_call *c, twi_value *result) {
    const twi_slice text = c->arguments[0].text;
    for (size_t i = 1; i < c->count; i++) {
        TWI_TRY(twi_scope_charge(c->scope, text.length, c->error));
        for (size_t at = 0; at <= text.length; at++) {
            result->number |= occurs_at(text, at, c->arguments[i].text);
        }
    }
    return TW_OK;
}

static const twi_function functions[] = {
    {"contains", TWI_TAKES_TEXTS, 2, TWI_MOST_ARGUMENTS, call_contains},
    {"default", TWI_TAKES_ANYTHING, 2, 2, call_default},
    {"div_up", TWI_TAKES_NUMBERS, 2, 2, call_div_up},
    {"first_divisor", TWI_TAKES_NUMBERS, 2, TWI_MOST_ARGUMENTS, call_first_divisor},
    {"has", TWI_TAKES_ANYTHING, 1, TWI_MOST_ARGUMENTS, call_has},
    {"max", TWI_TAKES_NUMBERS, 2, 2, call_max},
    {"min", TWI_TAKES_NUMBERS, 2, 2, call_min},
    {"one_of", TWI_TAKES_TEXTS, 2, TWI_MOST_ARGUMENTS, call_one_of},
    {"power_of_two", TWI_TAKES_NUMBERS, 1, 1, call_power_of_two},
    {"rank", TWI_TAKES_ANYTHING, 0, 0, call_rank},
    {"round_up", TWI_TAKES_NUMBERS, 2, 2, call_round_up},
    {"size", TWI_TAKES_NUMBERS, 1, 1, call_size},
    {"starts_with", TWI_TAKES_TEXTS, 2, TWI_MOST_ARGUMENTS, call_starts_with},
};

tw_status twi_find_function(twi_slice name, const twi_function **found, tw_error *error) {
    for (size_t i = 0; i < TWI_COUNT(functions); i++) {
        if (twi_slice_is(name, functions[i].name)) {
            *found = &functions[i];
            return TW_OK;
        }
    }
    twi_error_set(error, TW_ERROR_FORMAT, "there is no function %.*s; there are", TWI_SLICE(name));
    for (size_t i = 0; i < TWI_COUNT(functions); i++) {
        twi_error_append(error, "%s %s", i ? "," : "", functions[i].name);
    }
    return TW_ERROR_FORMAT;
}

tw_status twi_check_argument(const twi_scope *scope, const twi_function *function,
                             twi_value argument, tw_error *error) {
    if (function->takes == TWI_TAKES_ANYTHING) {
        return TW_OK;
    }
    if (function->takes == TWI_TAKES_NUMBERS) {
        return twi_need_number(scope, argument, error);
    }
    TWI_TRY(twi_need_value(scope, argument, error));
    if (!argument.is_text || argument.text.length > TWI_MOST_TEXT) {
        return twi_invalid(error, "%s takes texts of up to %d bytes", function->name,
                           TWI_MOST_TEXT);
    }
    return TW_OK;
}
