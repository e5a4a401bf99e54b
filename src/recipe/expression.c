/* Evaluating expressions while they are parsed. */
#include "recipe/expression.h"

#include "recipe/functions.h"

#include <stdio.h>
#include <string.h>

enum { MOST_DEPTH = 32 };

typedef struct parser {
    const twi_scope *scope;
    const char *at;
    int depth;
    bool skipping; /* In the half of an "and" or an "or" that does not count. */
    tw_error *error;
} parser;

/* In order of precedence. */
enum { LEVEL_OR, LEVEL_AND, LEVEL_NOT, LEVEL_COMPARE, LEVEL_SUM, LEVEL_PRODUCT, LEVEL_ATOM };

static tw_status parse(parser *p, int level, twi_value *value);

static bool accept(parser *p, const char *token) {
    p->at += strspn(p->at, " \t\r\n");
    const size_t length = strlen(token);
    if (!twi_starts_with(p->at, token) ||
        (twi_name_length(token) && twi_name_length(p->at) != length)) {
        return false;
    }
    p->at += length;
    return true;
}

static tw_status expected(const parser *p, const char *what) {
    if (!*p->at) {
        return twi_fail(p->error, TW_ERROR_FORMAT, "expected %s at the end", what);
    }
    return twi_fail(p->error, TW_ERROR_FORMAT, "expected %s at \"%.20s\"", what, p->at);
}

static tw_status apply(const parser *p, const char *operation, twi_value *a, twi_value b) {
    int64_t result = 0;
    if (p->skipping) {
        result = 0;
    } else if (*operation == '=' || *operation == '!') {
        TWI_TRY(twi_need_value(p->scope, *a, p->error));
        TWI_TRY(twi_need_value(p->scope, b, p->error));
        TWI_TRY(twi_scope_charge(p->scope, b.text.length / 8, p->error));
        const bool equal = a->is_number && b.is_number
                               ? a->number == b.number
                               : a->is_text && b.is_text && twi_slice_equal(a->text, b.text);
        result = equal == (*operation == '=');
    } else {
        TWI_TRY(twi_need_number(p->scope, *a, p->error));
        TWI_TRY(twi_need_number(p->scope, b, p->error));
        TWI_TRY(twi_calculate(operation, a->number, b.number, &result, p->error));
    }
    *a = twi_number_value(result);
    return TW_OK;
}

static tw_status parse_call(parser *p, twi_slice name, twi_value *value) {
    const twi_function *callee;
    TWI_TRY(twi_find_function(name, &callee, p->error));
    twi_function_call c = {.scope = p->scope, .error = p->error};
    while (c.count < callee->most) {
        if (c.count > 0 && !accept(p, ",")) {
            break;
        }
        TWI_TRY(parse(p, LEVEL_OR, &c.arguments[c.count]));
        if (!p->skipping) {
            TWI_TRY(twi_check_argument(p->scope, callee, c.arguments[c.count], p->error));
        }
        c.count++;
    }
    if (c.count < callee->fewest) {
        return expected(p, "another argument");
    }
    if (!accept(p, ")")) {
        return expected(p, "\")\"");
    }
    *value = twi_number_value(0);
    return p->skipping ? TW_OK : callee->run(&c, value);
}

/* Steps into a list, if "[index]" follows. */
static tw_status parse_index(parser *p, const json_t **found) {
    if (*p->at != '[') {
        return TW_OK;
    }
    p->at++;
    twi_value index;
    TWI_TRY(parse(p, LEVEL_OR, &index));
    if (!p->skipping) {
        TWI_TRY(twi_need_number(p->scope, index, p->error));
    }
    *found = index.number < 0 ? NULL : json_array_get(*found, (size_t)index.number);
    return accept(p, "]") ? TW_OK : expected(p, "\"]\"");
}

/* Follows ".key.key" into config.json. A model that also takes images keeps most keys in
 * text_config. */
static tw_status parse_config_path(parser *p, twi_value *value) {
    const json_t *found = p->scope->model->config;
    const char *path = p->at + 1;
    while (*p->at == '.') {
        const size_t length = twi_name_length(++p->at);
        if (length == 0 || length > TWI_MOST_TEXT) {
            return expected(p, "a key of config.json");
        }
        char key[TWI_MOST_TEXT + 1];
        snprintf(key, sizeof key, "%.*s", (int)length, p->at);
        if (p->at == path && !json_object_get(found, key)) {
            found = json_object_get(found, "text_config");
        }
        found = json_object_get(found, key);
        p->at += length;
        TWI_TRY(parse_index(p, &found));
    }
    *value = (twi_value){.text = {path, (size_t)(p->at - path)}};
    const char *literal = twi_json_literal(found);
    if (literal && twi_json_non_finite_word(literal)) {
        *value = twi_text_value(twi_slice_of(twi_json_non_finite_word(literal)));
    } else if (json_is_string(found) && !literal) {
        *value = twi_text_value((twi_slice){json_string_value(found), json_string_length(found)});
    } else if (json_is_integer(found) || json_is_boolean(found)) {
        *value = twi_number_value(json_is_true(found) ? 1 : json_integer_value(found));
    } else if (found && !json_is_null(found) && !p->skipping) {
        return twi_invalid(p->error,
                           "\"%.*s\" in config.json is no whole number%s, boolean or text",
                           TWI_SLICE(value->text), literal ? " of 64 bits" : "");
    }
    return TW_OK;
}

static tw_status parse_name(parser *p, twi_value *value) {
    const twi_slice name = {p->at, twi_name_length(p->at)};
    if (name.length == 0) {
        return expected(p, "a number, a 'text' or a name");
    }
    p->at += name.length;
    if (twi_slice_is(name, "config") && *p->at == '.') {
        return parse_config_path(p, value);
    }
    if (accept(p, "(")) {
        return parse_call(p, name, value);
    }
    const twi_value *found = twi_scope_find(p->scope, name);
    if (!found) {
        return twi_invalid(p->error, "there is no value named %.*s; for a text, write '%.*s'",
                           TWI_SLICE(name), TWI_SLICE(name));
    }
    if (found->is_pending) {
        return twi_fail(p->error, TW_ERROR_CANCELLED, "%.*s is needed first", TWI_SLICE(name));
    }
    *value = *found;
    return TW_OK;
}

static tw_status parse_atom(parser *p, twi_value *value) {
    if (accept(p, "(")) {
        TWI_TRY(parse(p, LEVEL_OR, value));
        return accept(p, ")") ? TW_OK : expected(p, "\")\"");
    }
    if (accept(p, "-")) {
        twi_value negated;
        TWI_TRY(parse(p, LEVEL_ATOM, &negated));
        *value = twi_number_value(0);
        return apply(p, "-", value, negated);
    }
    if (accept(p, "'")) {
        *value = twi_text_value((twi_slice){p->at, strcspn(p->at, "'")});
        p->at += value->text.length;
        return accept(p, "'") ? TW_OK : expected(p, "a closing quote");
    }
    const twi_value digits = twi_text_value((twi_slice){p->at, strspn(p->at, "0123456789")});
    if (digits.text.length == 0) {
        return parse_name(p, value);
    }
    if (!digits.is_number) {
        return expected(p, "a smaller number");
    }
    p->at += digits.text.length;
    *value = twi_number_value(digits.number);
    return TW_OK;
}

static tw_status truth_of(const parser *p, twi_value value, bool *truth) {
    *truth = value.number != 0;
    return p->skipping ? TW_OK : twi_need_number(p->scope, value, p->error);
}

static tw_status parse_logic(parser *p, int level, twi_value *value) {
    const bool deciding = level == LEVEL_OR;
    const bool was_skipping = p->skipping;
    TWI_TRY(parse(p, level + 1, value));
    while (accept(p, level == LEVEL_OR ? "or" : "and")) {
        bool left, right;
        TWI_TRY(truth_of(p, *value, &left));
        p->skipping |= left == deciding;
        TWI_TRY(parse(p, level + 1, value));
        TWI_TRY(truth_of(p, *value, &right));
        p->skipping = was_skipping;
        *value = twi_number_value(left == deciding ? left : right);
    }
    return TW_OK;
}

static tw_status parse_not(parser *p, twi_value *value) {
    if (!accept(p, "not")) {
        return parse(p, LEVEL_COMPARE, value);
    }
    bool truth;
    TWI_TRY(parse(p, LEVEL_NOT, value));
    TWI_TRY(truth_of(p, *value, &truth));
    *value = twi_number_value(!truth);
    return TW_OK;
}

static const char *accept_operation(parser *p, int level) {
    static const char *const operations[LEVEL_ATOM][7] = {
        [LEVEL_COMPARE] = {"==", "!=", "<=", ">=", "<", ">"},
        [LEVEL_SUM] = {"+", "-"},
        [LEVEL_PRODUCT] = {"*", "//", "/", "%"},
    };
    const char *const *operation = operations[level];
    while (*operation && !accept(p, *operation)) {
        operation++;
    }
    return *operation;
}

static tw_status parse_operations(parser *p, int level, twi_value *value) {
    TWI_TRY(parse(p, level + 1, value));
    for (const char *operation; (operation = accept_operation(p, level));) {
        twi_value right;
        TWI_TRY(parse(p, level + 1, &right));
        TWI_TRY(apply(p, operation, value, right));
        if (level == LEVEL_COMPARE) {
            break; /* a < b < c would not mean what it says. */
        }
    }
    return TW_OK;
}

static tw_status parse(parser *p, int level, twi_value *value) {
    if (++p->depth > MOST_DEPTH * (LEVEL_ATOM + 1)) {
        return twi_fail(p->error, TW_ERROR_UNSUPPORTED, "more than %d levels of brackets",
                        MOST_DEPTH);
    }
    const tw_status status = level < LEVEL_NOT     ? parse_logic(p, level, value)
                             : level == LEVEL_NOT  ? parse_not(p, value)
                             : level == LEVEL_ATOM ? parse_atom(p, value)
                                                   : parse_operations(p, level, value);
    p->depth--;
    return status;
}

static tw_status in_string(tw_status status, const char *key, const char *text, tw_error *error) {
    if (status != TW_OK) {
        twi_error_prepend(error, "%s: \"%.100s\": ", key, text);
    }
    return status;
}

static tw_status evaluate_string(const twi_scope *scope, const char *text, twi_value *value,
                                 tw_error *error) {
    parser p = {.scope = scope, .at = text, .error = error};
    TWI_TRY(twi_scope_charge(scope, 8 + 2 * strlen(text), error));
    TWI_TRY(parse(&p, LEVEL_OR, value));
    if (accept(&p, "") && *p.at) {
        return expected(&p, "an operator");
    }
    return twi_need_value(scope, *value, error);
}

/* Finds the "use" of the first case that applies. */
static tw_status choose_case(const twi_scope *scope, const json_t *cases, const char *key,
                             const json_t **chosen, tw_error *error) {
    static const char *const keys[] = {"when", "use", NULL};
    for (size_t i = 0; i < json_array_size(cases); i++) {
        const json_t *item = json_array_get(cases, i);
        bool holds;
        TWI_TRY(twi_json_check_keys(item, key, keys, error));
        TWI_TRY(twi_evaluate_condition(scope, twi_json_get(item, "when"), key, &holds, error));
        if (holds) {
            *chosen = twi_json_get(item, "use");
            return TW_OK;
        }
    }
    return twi_invalid(error, "%s: no case applies; end the list with one that has no \"when\"",
                       key);
}

tw_status twi_evaluate(const twi_scope *scope, const json_t *json, const char *key,
                       twi_value *value, tw_error *error) {
    TWI_TRY(twi_scope_charge(scope, 4, error));
    while (json_is_array(json)) {
        TWI_TRY(choose_case(scope, json, key, &json, error));
    }
    if (json_is_integer(json) || json_is_boolean(json)) {
        *value = twi_number_value(json_is_true(json) ? 1 : json_integer_value(json));
        return TW_OK;
    }
    if (!json_is_string(json)) {
        return twi_json_mismatch(json, key, "a whole number, an expression or a list of cases",
                                 error);
    }
    const char *text = json_string_value(json);
    return in_string(evaluate_string(scope, text, value, error), key, text, error);
}

tw_status twi_evaluate_number(const twi_scope *scope, const json_t *json, const char *key,
                              int64_t *number, tw_error *error) {
    twi_value value;
    TWI_TRY(twi_evaluate(scope, json, key, &value, error));
    if (!value.is_number) {
        return twi_invalid(error, "%s: '%.*s' is not a number", key, TWI_SLICE(value.text));
    }
    *number = value.number;
    return TW_OK;
}

tw_status twi_evaluate_size(const twi_scope *scope, const json_t *json, const char *key,
                            uint64_t *size, tw_error *error) {
    if (!json) {
        return TW_OK;
    }
    int64_t number;
    TWI_TRY(twi_evaluate_number(scope, json, key, &number, error));
    if (number < 0) {
        return twi_invalid(error, "%s is %" PRId64 ", but cannot be negative", key, number);
    }
    *size = (uint64_t)number;
    return TW_OK;
}

tw_status twi_evaluate_condition(const twi_scope *scope, const json_t *json, const char *key,
                                 bool *holds, tw_error *error) {
    int64_t number = 1;
    if (json) {
        TWI_TRY(twi_evaluate_number(scope, json, key, &number, error));
    }
    *holds = number != 0;
    return TW_OK;
}

static tw_status append(twi_filled *filled, size_t *length, twi_slice text, tw_error *error) {
    if (text.length >= sizeof filled->text - *length) {
        return twi_fail(error, TW_ERROR_UNSUPPORTED, "the text passes the limit of %d bytes",
                        TWI_MAX_FILLED_TEXT - 1);
    }
    memcpy(filled->text + *length, text.start, text.length);
    *length += text.length;
    return TW_OK;
}

static tw_status fill(parser *p, bool is_path, twi_filled *filled) {
    size_t length = 0;
    while (*p->at) {
        twi_value part = {.is_text = true, .text = {p->at, strcspn(p->at, "{")}};
        p->at += part.text.length;
        const bool is_expression = part.text.length == 0;
        if (is_expression) {
            p->at++;
            TWI_TRY(parse(p, LEVEL_OR, &part));
            TWI_TRY(accept(p, "}") ? twi_need_value(p->scope, part, p->error)
                                   : expected(p, "\"}\""));
        }
        twi_label digits;
        if (!part.is_text) {
            snprintf(digits.text, sizeof digits.text, "%" PRId64, part.number);
            part.text = twi_slice_of(digits.text);
        }
        twi_slice rest = part.text;
        for (const char *slash;
             is_path && is_expression && (slash = memchr(rest.start, '/', rest.length));) {
            const size_t before = (size_t)(slash - rest.start);
            TWI_TRY(append(filled, &length, (twi_slice){rest.start, before}, p->error));
            TWI_TRY(append(filled, &length, twi_slice_of("%2F"), p->error));
            rest = (twi_slice){slash + 1, rest.length - before - 1};
        }
        TWI_TRY(append(filled, &length, rest, p->error));
    }
    filled->text[length] = '\0';
    return TW_OK;
}

static tw_status fill_case(const twi_scope *scope, const json_t *json, const char *key,
                           bool is_path, twi_filled *filled, tw_error *error) {
    while (json_is_array(json)) {
        TWI_TRY(choose_case(scope, json, key, &json, error));
    }
    const char *text;
    TWI_TRY(twi_json_read_string(json, key, &text, error));
    TWI_TRY(twi_scope_charge(scope, 8 + strlen(text), error));
    parser p = {.scope = scope, .at = text, .error = error};
    return in_string(fill(&p, is_path, filled), key, text, error);
}

tw_status twi_fill_template(const twi_scope *scope, const json_t *json, const char *key,
                            twi_filled *filled, tw_error *error) {
    return fill_case(scope, json, key, false, filled, error);
}

tw_status twi_fill_path(const twi_scope *scope, const json_t *json, const char *key,
                        twi_filled *filled, tw_error *error) {
    return fill_case(scope, json, key, true, filled, error);
}
