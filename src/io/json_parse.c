/* One pass over the text applies our limits, and rewrites the few tokens that Python writes and
 * Jansson refuses. Jansson does all the rest. */
#include "io/json_parse.h"

#include "base/arith.h"
#include "base/slice.h"
#include "io/file.h"
#include "io/wrong_format.h"

#include <math.h>
#include <stdlib.h>

#define ESCAPED_MARK "\\u0001"

static const struct {
    const char *token, *word;
} non_finite[] = {{"NaN", "nan"}, {"Infinity", "inf"}, {"-Infinity", "-inf"}};

static const char *non_finite_word(twi_slice token) {
    for (size_t i = 0; i < TWI_COUNT(non_finite); i++) {
        if (twi_slice_is(token, non_finite[i].token)) {
            return non_finite[i].word;
        }
    }
    return NULL;
}

const char *twi_json_non_finite_word(const char *token) {
    return non_finite_word(twi_slice_of(token));
}

const char *twi_json_literal(const json_t *value) {
    const char *string = json_string_value(value);
    return string && string[0] == TWI_JSON_MARK && string[1] != 'u' ? string + 1 : NULL;
}

typedef struct scanner {
    const char *at, *end; /* A config has a NUL at its end. */
    bool is_config;
    tw_text rewritten;  /* Empty if nothing needs rewriting. */
    const char *copied; /* The text before this is in `rewritten`. */
} scanner;

static void replace(scanner *s, twi_slice old, const char *before, twi_slice kept,
                    const char *after) {
    twi_text_append(&s->rewritten, s->copied, (size_t)(old.start - s->copied));
    twi_text_put(&s->rewritten, before);
    twi_text_append(&s->rewritten, kept.start, kept.length);
    twi_text_put(&s->rewritten, after);
    s->copied = old.start + old.length;
}

/* The UTF-16 unit of a \uXXXX escape; -1 if the text does not begin with one. */
static long escaped_unit(const char *at) {
    char digits[5] = {0};
    if (!twi_starts_with(at, "\\u")) {
        return -1;
    }
    memcpy(digits, at + 2, strnlen(at + 2, 4));
    return strspn(digits, "0123456789abcdefABCDEF") == 4 ? strtol(digits, NULL, 16) : -1;
}

static void scan_escape(scanner *s) {
    enum { UNIT_BYTES = 6, HIGH = 0xD800, LOW = 0xDC00, HALF = ~0x3FF };
    const long unit = s->is_config ? escaped_unit(s->at) : -1;
    if ((unit & HALF) == HIGH && (escaped_unit(s->at + UNIT_BYTES) & HALF) == LOW) {
        s->at += UNIT_BYTES;
    } else if (unit == 0 || unit == TWI_JSON_MARK || (unit & HALF) == HIGH ||
               (unit & HALF) == LOW) {
        replace(s, (twi_slice){s->at, 1}, ESCAPED_MARK, twi_slice_of(""), "");
    }
    s->at += s->end - s->at > 1 ? 2 : 1;
}

static void scan_string(scanner *s) {
    for (s->at++; s->at < s->end && *s->at != '"';) {
        if (*s->at == '\\') {
            scan_escape(s);
        } else {
            s->at++;
        }
    }
    s->at += s->at < s->end;
}

static bool is_out_of_range(twi_slice token) {
    const bool negative = *token.start == '-';
    const char *at = token.start + negative, *end = token.start + token.length;
    uint64_t whole;
    if ((at[0] == '0' && twi_is_digit(at[1])) || !twi_scan_decimal(&at, end, &whole)) {
        return false;
    }
    if (at == end) {
        return whole > (uint64_t)INT64_MAX + negative;
    }
    char *rest;
    const bool is_json = *at == '.' ? twi_is_digit(at[1]) : *at == 'e' || *at == 'E';
    return is_json && isinf(strtod(token.start, &rest)) && rest == end;
}

static bool is_in_token(char c) {
    return twi_is_letter(c) || twi_is_digit(c) || c == '-' || c == '+' || c == '.';
}

/* A number or a bare word. */
static void scan_token(scanner *s) {
    const char *start = s->at;
    while (s->at < s->end && is_in_token(*s->at)) {
        s->at++;
    }
    const twi_slice token = twi_slice_between(start, s->at);
    const char *word = non_finite_word(token);
    while (s->at < s->end && twi_is_space(*s->at)) {
        s->at++;
    }
    if (s->at < s->end && *s->at == ':') {
        return; /* Quoting it would make a key of it. */
    }
    if (s->is_config && (word || is_out_of_range(token))) {
        replace(s, token, "\"" ESCAPED_MARK, token, "\"");
    } else if (word) {
        replace(s, token, "\"", twi_slice_of(word), "\"");
    }
}

static tw_status scan(scanner *s, tw_error *error) {
    const size_t length = (size_t)(s->end - s->at);
    size_t values = 0, depth = 0;
    while (s->at < s->end && depth <= TWI_MAX_JSON_DEPTH) {
        const char c = *s->at;
        if (c == '"') {
            scan_string(s);
        } else if (is_in_token(c)) {
            scan_token(s);
        } else {
            values += c == ',' || c == '[' || c == '{';
            depth += c == '[' || c == '{';
            depth -= (c == ']' || c == '}') && depth > 0;
            s->at++;
        }
    }
    if (depth > TWI_MAX_JSON_DEPTH) {
        return twi_fail(error, TW_ERROR_UNSUPPORTED,
                        "the JSON is nested deeper than the limit of %d", TWI_MAX_JSON_DEPTH);
    }
    if (values > TWI_MAX_JSON_VALUES || length > TWI_MAX_JSON_BYTES) {
        return twi_fail(error, TW_ERROR_UNSUPPORTED,
                        "the JSON has %zu values in %zu bytes; the limits are %d and %d", values,
                        length, TWI_MAX_JSON_VALUES, TWI_MAX_JSON_BYTES);
    }
    if (s->rewritten.length > 0) {
        twi_text_append(&s->rewritten, s->copied, (size_t)(s->end - s->copied));
    }
    return s->rewritten.failed ? twi_out_of_memory(error) : TW_OK;
}

/* Jansson quotes only a short key, and a tensor's name is seldom short. */
static tw_status name_duplicate(const char *text, const json_error_t *fault, tw_error *error) {
    const char *end = text + fault->position, *start = end - 2;
    while (start > text && (*start != '"' || start[-1] == '\\')) {
        start--;
    }
    return twi_fail(error, TW_ERROR_FORMAT,
                    "line %d has a duplicate key, %.*s; only one can be meant, so remove the other",
                    fault->line, TWI_SLICE(twi_slice_between(start, end)));
}

static tw_status explain_fault(const char *text, const json_error_t *fault, tw_error *error) {
    const enum json_error_code code = json_error_code(fault);
    if (code == json_error_out_of_memory || !fault->text[0]) {
        return twi_out_of_memory(error);
    }
    if (code == json_error_duplicate_key) {
        return name_duplicate(text, fault, error);
    }
    return twi_fail(
        error, TW_ERROR_FORMAT, "bad JSON at line %d, column %d: %s", fault->line, fault->column,
        code == json_error_null_character ? "a string holds a NUL character" : fault->text);
}

static tw_status build_object(twi_slice text, size_t flags, json_t **root, tw_error *error) {
    json_error_t fault = {0};
    json_t *tree = json_loadb(text.start, text.length, flags | JSON_DECODE_ANY, &fault);
    if (!tree) {
        return explain_fault(text.start, &fault, error);
    }
    if (!json_is_object(tree)) {
        json_decref(tree);
        return twi_fail(error, TW_ERROR_FORMAT, "the JSON must be an object in braces, not %.*s",
                        (int)twi_min(twi_slice_trim(text).length, 60), twi_slice_trim(text).start);
    }
    *root = tree;
    return TW_OK;
}

static tw_status parse(const tw_allocator *allocator, twi_slice text, bool is_config, json_t **root,
                       tw_error *error) {
    if (twi_slice_starts(text, "\xFF\xFE") || twi_slice_starts(text, "\xFE\xFF")) {
        return twi_fail(error, TW_ERROR_FORMAT, "the text is in UTF-16; save it as UTF-8");
    }
    twi_slice_take(&text, TWI_BYTE_ORDER_MARK);
    if (text.length == 0) {
        return twi_fail(error, TW_ERROR_FORMAT, "the text is empty; it must be a JSON object");
    }
    scanner s = {.at = text.start,
                 .end = twi_slice_end(text),
                 .is_config = is_config,
                 .rewritten = twi_text_begin(allocator),
                 .copied = text.start};
    tw_status status = scan(&s, error);
    if (status == TW_OK) {
        const twi_slice rewritten = {s.rewritten.data, s.rewritten.length};
        status = build_object(rewritten.length ? rewritten : text,
                              is_config ? 0 : JSON_REJECT_DUPLICATES, root, error);
    }
    twi_text_discard(&s.rewritten);
    return status;
}

static tw_status load(const tw_allocator *allocator, const char *path, bool is_config,
                      json_t **root, tw_error *error) {
    char *text;
    size_t length;
    TWI_TRY(twi_load_file(allocator, path, TWI_MAX_JSON_BYTES, &text, &length, error));
    const tw_status status = parse(allocator, (twi_slice){text, length}, is_config, root, error);
    if (status == TW_ERROR_FORMAT) {
        twi_name_wrong_format(text, length, error);
    }
    if (status != TW_OK) {
        twi_error_prepend(error, "%s: ", path);
    }
    twi_free(allocator, text);
    return status;
}

tw_status twi_json_parse(const tw_allocator *allocator, const char *text, size_t length,
                         json_t **root, tw_error *error) {
    return parse(allocator, (twi_slice){text, length}, false, root, error);
}

tw_status twi_json_load(const tw_allocator *allocator, const char *path, json_t **root,
                        tw_error *error) {
    return load(allocator, path, false, root, error);
}

tw_status twi_json_load_config(const tw_allocator *allocator, const char *path, json_t **root,
                               tw_error *error) {
    return load(allocator, path, true, root, error);
}
