#include "io/json_reader.h"

#include "base/arith.h"
#include "base/error.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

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
    const char *literal = twi_json_literal(value);
    const size_t length = literal ? (size_t)snprintf(shown, sizeof shown, "%s", literal)
                                  : json_dumpb(value, shown, sizeof shown - 1,
                                               JSON_ENCODE_ANY | JSON_REAL_PRECISION(15));
    twi_error_set(error, TW_ERROR_FORMAT, "%s must be %s, not %s%s", name, expected, shown,
                  length < sizeof shown ? "" : "...");
}

tw_status twi_json_read_string(const json_t *value, const char *name, const char **out,
                               tw_error *error) {
    if (!json_is_string(value) || twi_json_literal(value)) {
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
    if (twi_json_literal(value)) {
        *out = strtod(twi_json_literal(value), NULL);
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
