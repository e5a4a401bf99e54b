#include "io/json_reader.h"

#include "base/arith.h"
#include "base/text.h"
#include "io/file.h"
#include "io/json_tree.h"
#include "io/wrong_format.h"

#include <math.h>
#include <stdio.h>
#include <string.h>
#include <strings.h>

static bool starts_with(const char *text, size_t length, const char *prefix) {
    return length >= strlen(prefix) && memcmp(text, prefix, strlen(prefix)) == 0;
}

/* Where the string that opens at `at` closes. */
static size_t end_of_string(const char *text, size_t length, size_t at) {
    for (at++; at < length && text[at] != '"'; at++) {
        at += text[at] == '\\';
    }
    return at;
}

/* An upper bound: the longest stretch with no separator outside a string. */
static size_t longest_token(const char *text, size_t length) {
    size_t longest = 0, start = 0;
    for (size_t at = 0; at < length; at++) {
        if (text[at] == '"') {
            at = end_of_string(text, length, at);
        } else if (text[at] == ',' || text[at] == ' ') {
            start = at;
        }
        longest = twi_max(longest, at - start + 1);
    }
    return longest;
}

/* If a word that only Python writes begins at `at`, copies the text through it, mended. */
static size_t mend_word(const char *text, size_t length, size_t at, size_t copied, tw_text *out) {
    static const char *const words[][2] = {
        {"NaN", "\"nan\""}, {"Infinity", "\"inf\""}, {"-Infinity", "\"-inf\""}};
    for (size_t i = 0; at >= copied && i < TWI_COUNT(words); i++) {
        if (starts_with(text + at, length - at, words[i][0])) {
            twi_text_append(out, text + copied, at - copied);
            twi_text_put(out, words[i][1]);
            return at + strlen(words[i][0]);
        }
    }
    return copied;
}

/* Applies our limits before Jansson builds a tree. `mended` stays empty if nothing needs it. */
static tw_status survey(const char *text, size_t length, tw_text *mended, tw_error *error) {
    size_t values = 0, depth = 0, copied = 0;
    for (size_t at = 0; at < length; at++) {
        const char c = text[at];
        if (c == '"') {
            at = end_of_string(text, length, at);
        } else if (c == 'N' || c == 'I' || c == '-') {
            copied = mend_word(text, length, at, copied, mended);
        }
        values += c == ',' || c == '[' || c == '{';
        depth += c == '[' || c == '{';
        depth -= (c == ']' || c == '}') && depth > 0;
        if (depth > TWI_MAX_JSON_DEPTH) {
            return twi_fail(error, TW_ERROR_UNSUPPORTED,
                            "the JSON is nested deeper than the limit of %d", TWI_MAX_JSON_DEPTH);
        }
    }
    if (values > TWI_MAX_JSON_VALUES || length > TWI_MAX_JSON_BYTES) {
        return twi_fail(error, TW_ERROR_UNSUPPORTED,
                        "the JSON has %zu values in %zu bytes; the limits are %d and %d", values,
                        length, TWI_MAX_JSON_VALUES, TWI_MAX_JSON_BYTES);
    }
    if (copied > 0) {
        twi_text_append(mended, text + copied, length - copied);
    }
    return mended->failed ? twi_out_of_memory(error) : TW_OK;
}

static tw_status build_object(const char *text, size_t length, json_t **root, tw_error *error) {
    json_t *tree;
    TWI_TRY(twi_json_build_tree(text, length, longest_token(text, length), &tree, error));
    if (!json_is_object(tree)) {
        twi_json_set_mismatch(tree, "the JSON", "an object in braces", error);
        json_decref(tree);
        return TW_ERROR_FORMAT;
    }
    *root = tree;
    return TW_OK;
}

tw_status twi_json_parse(const tw_allocator *allocator, const char *text, size_t length,
                         json_t **root, tw_error *error) {
    if (starts_with(text, length, "\xFF\xFE") || starts_with(text, length, "\xFE\xFF")) {
        return twi_fail(error, TW_ERROR_FORMAT, "the text is in UTF-16; save it as UTF-8");
    }
    if (starts_with(text, length, "\xEF\xBB\xBF")) {
        text += 3;
        length -= 3;
    }
    if (length == 0) {
        return twi_fail(error, TW_ERROR_FORMAT, "the text is empty; it must be a JSON object");
    }
    tw_text mended = twi_text_begin(allocator);
    tw_status status = survey(text, length, &mended, error);
    if (status == TW_OK) {
        status = mended.length ? build_object(mended.data, mended.length, root, error)
                               : build_object(text, length, root, error);
    }
    twi_text_discard(&mended);
    return status;
}

tw_status twi_json_load(const tw_allocator *allocator, const char *path, json_t **root,
                        tw_error *error) {
    char *text;
    size_t length;
    TWI_TRY(twi_load_file(allocator, path, TWI_MAX_JSON_BYTES, &text, &length, error));
    const tw_status status = twi_json_parse(allocator, text, length, root, error);
    if (status == TW_ERROR_FORMAT) {
        twi_name_wrong_format(text, length, error);
    }
    if (status != TW_OK) {
        twi_error_prepend(error, "%s: ", path);
    }
    twi_free(allocator, text);
    return status;
}

json_t *twi_json_get(const json_t *object, const char *key) {
    json_t *value = json_object_get(object, key);
    return json_is_null(value) ? NULL : value;
}

static void append_words(const char *const *words, tw_error *error) {
    for (size_t i = 0; words[i] && *words[i]; i++) {
        twi_error_append(error, "%s %s", i ? "," : "", words[i]);
    }
}

tw_status twi_json_check_keys(const json_t *object, const char *name, const char *const *keys,
                              tw_error *error) {
    if (!json_is_object(object)) {
        return twi_json_mismatch(object, name, "an object", error);
    }
    const char *key;
    const json_t *value;
    json_object_foreach((json_t *)object, key, value) {
        size_t i = 0;
        while (keys[i] && strcmp(keys[i], key) != 0) {
            i++;
        }
        if (!keys[i] || !*key) {
            twi_error_set(error, TW_ERROR_FORMAT, "%s has the unknown key \"%.80s\"; its keys are",
                          name, key);
            append_words(keys, error);
            return TW_ERROR_FORMAT;
        }
    }
    return TW_OK;
}

void twi_json_set_mismatch(const json_t *value, const char *name, const char *expected,
                           tw_error *error) {
    enum { SHOWN_BYTES = 60 };
    if (!value) {
        twi_error_set(error, TW_ERROR_FORMAT, "%s is missing; it must be %s", name, expected);
        return;
    }
    char shown[SHOWN_BYTES] = {0};
    const size_t length =
        json_dumpb(value, shown, sizeof shown - 1, JSON_ENCODE_ANY | JSON_REAL_PRECISION(15));
    twi_error_set(error, TW_ERROR_FORMAT, "%s must be %s, not %s%s", name, expected, shown,
                  length < sizeof shown ? "" : "...");
}

tw_status twi_json_read_string(const json_t *value, const char *name, const char **out,
                               tw_error *error) {
    if (!json_is_string(value)) {
        return twi_json_mismatch(value, name, "a string", error);
    }
    *out = json_string_value(value);
    return TW_OK;
}

tw_status twi_json_read_bool(const json_t *value, const char *name, bool *out, tw_error *error) {
    if (!json_is_boolean(value)) {
        return twi_json_mismatch(value, name, "true or false", error);
    }
    *out = json_is_true(value);
    return TW_OK;
}

/* A script that divides writes 32.0 for 32. */
static bool is_whole(const json_t *value, int64_t *number) {
    const double real = json_real_value(value);
    if (json_is_real(value) && fabs(real) < 0x1p53 && real == trunc(real)) {
        *number = (int64_t)real;
        return true;
    }
    *number = json_integer_value(value);
    return json_is_integer(value);
}

tw_status twi_json_read_int(const json_t *value, const char *name, int64_t min, int64_t max,
                            int64_t *out, tw_error *error) {
    int64_t number;
    if (!is_whole(value, &number) || number < min || number > max) {
        char expected[80];
        snprintf(expected, sizeof expected, "a whole number from %" PRId64 " to %" PRId64, min,
                 max);
        return twi_json_mismatch(value, name, expected, error);
    }
    *out = number;
    return TW_OK;
}

tw_status twi_json_read_uint(const json_t *value, const char *name, uint64_t max, uint64_t *out,
                             tw_error *error) {
    int64_t number;
    TWI_TRY(twi_json_read_int(value, name, 0, (int64_t)twi_min(max, INT64_MAX), &number, error));
    *out = (uint64_t)number;
    return TW_OK;
}

tw_status twi_json_read_double(const json_t *value, const char *name, double *out,
                               tw_error *error) {
    static const struct {
        const char *word;
        double number;
    } specials[] = {{"inf", INFINITY},        {"+inf", INFINITY},  {"infinity", INFINITY},
                    {"-infinity", -INFINITY}, {"-inf", -INFINITY}, {"nan", NAN}};
    if (json_is_number(value)) {
        *out = json_number_value(value);
        return TW_OK;
    }
    for (size_t i = 0; json_is_string(value) && i < TWI_COUNT(specials); i++) {
        if (strcasecmp(json_string_value(value), specials[i].word) == 0) {
            *out = specials[i].number;
            return TW_OK;
        }
    }
    return twi_json_mismatch(value, name, "a number, \"inf\", \"-inf\" or \"nan\"", error);
}

tw_status twi_json_read_shape(const json_t *value, const char *name, tw_shape *out,
                              tw_error *error) {
    if (json_array_size(value) > TW_MAX_RANK) {
        return twi_fail(error, TW_ERROR_UNSUPPORTED, "%s has %zu dims; the limit is %d", name,
                        json_array_size(value), TW_MAX_RANK);
    }
    tw_shape shape = {.rank = (uint32_t)json_array_size(value)};
    bool valid = json_is_array(value);
    for (uint32_t i = 0; valid && i < shape.rank; i++) {
        int64_t dim;
        valid = is_whole(json_array_get(value, i), &dim) && dim >= 0;
        shape.dims[i] = (uint64_t)dim;
    }
    if (!valid) {
        return twi_json_mismatch(value, name, "a list of whole numbers, none negative", error);
    }
    *out = shape;
    return TW_OK;
}

tw_status twi_json_read_dtype(const json_t *value, const char *name, tw_dtype *out,
                              tw_error *error) {
    const char *word;
    TWI_TRY(twi_json_read_string(value, name, &word, error));
    return tw_dtype_from_name(word, out, error);
}

static bool spells(const char *text, const char *choice) {
    for (; *choice; text++, choice++) {
        if (strncasecmp(text, choice, 1) != 0 && !(*choice == '_' && *text == '-')) {
            return false;
        }
    }
    return !*text || strcasecmp(text, "_layout") == 0 || strcasecmp(text, "_sharded") == 0;
}

static const char *without_qualifiers(const char *text) {
    for (const char *at = text; *at; at++) {
        text = *at == '.' || *at == ':' ? at + 1 : text;
    }
    return text;
}

tw_status twi_json_read_choice(const json_t *value, const char *name, const char *const *choices,
                               int *out, tw_error *error) {
    for (int i = 0; json_is_string(value) && choices[i]; i++) {
        if (spells(without_qualifiers(json_string_value(value)), choices[i])) {
            *out = i;
            return TW_OK;
        }
    }
    tw_error list = {.message = "one of"};
    append_words(choices, &list);
    return twi_json_mismatch(value, name, list.message, error);
}
