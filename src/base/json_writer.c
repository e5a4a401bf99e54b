#include "base/json_writer.h"

#include "base/utf8.h"

#include <math.h>
#include <string.h>

void twi_text_put_json(tw_text *text, const char *string, size_t length) {
    for (size_t at = 0; at < length;) {
        uint32_t code_point;
        const size_t count = twi_utf8_decode(string + at, length - at, &code_point);
        if (count == 0) {
            twi_text_put(text, "\\ufffd");
        } else if (code_point == '"' || code_point == '\\') {
            twi_text_printf(text, "\\%c", string[at]);
        } else if (twi_is_control(code_point)) {
            twi_text_printf(text, "\\u%04" PRIx32, code_point);
        } else {
            twi_text_append(text, string + at, count);
        }
        at += count ? count : 1;
    }
}

static void put_quoted(tw_text *text, const char *string, size_t length) {
    twi_text_put(text, "\"");
    twi_text_put_json(text, string, length);
    twi_text_put(text, "\"");
}

static tw_text *begin_value(twi_json *json, const char *key) {
    if (json->needs_comma) {
        twi_text_put(json->text, ", ");
    }
    if (key) {
        put_quoted(json->text, key, strlen(key));
        twi_text_put(json->text, ": ");
    }
    json->needs_comma = true;
    return json->text;
}

void twi_json_begin_object(twi_json *json, const char *key) {
    twi_text_put(begin_value(json, key), "{");
    json->needs_comma = false;
}

void twi_json_end_object(twi_json *json) {
    twi_text_put(json->text, "}");
    json->needs_comma = true;
}

void twi_json_begin_array(twi_json *json, const char *key) {
    twi_text_put(begin_value(json, key), "[");
    json->needs_comma = false;
}

void twi_json_end_array(twi_json *json) {
    twi_text_put(json->text, "]");
    json->needs_comma = true;
}

void twi_json_string_n(twi_json *json, const char *key, const char *value, size_t length) {
    put_quoted(begin_value(json, key), value, length);
}

void twi_json_string(twi_json *json, const char *key, const char *value) {
    if (value) {
        twi_json_string_n(json, key, value, strlen(value));
    } else {
        twi_json_null(json, key);
    }
}

void twi_json_uint(twi_json *json, const char *key, uint64_t value) {
    twi_text_printf(begin_value(json, key), "%" PRIu64, value);
}

void twi_json_int(twi_json *json, const char *key, int64_t value) {
    twi_text_printf(begin_value(json, key), "%" PRId64, value);
}

void twi_json_double(twi_json *json, const char *key, double value) {
    if (!isfinite(value)) {
        twi_json_string(json, key, isnan(value) ? "nan" : value > 0 ? "inf" : "-inf");
    } else if (value == 0 && signbit(value)) {
        twi_text_put(begin_value(json, key), "-0.0"); /* "-0" would read back as an integer. */
    } else {
        twi_text_put(begin_value(json, key), twi_double_label(value).text);
    }
}

void twi_json_bool(twi_json *json, const char *key, bool value) {
    twi_text_put(begin_value(json, key), value ? "true" : "false");
}

void twi_json_null(twi_json *json, const char *key) {
    twi_text_put(begin_value(json, key), "null");
}

void twi_json_uints(twi_json *json, const char *key, const uint64_t *values, size_t count) {
    twi_json_begin_array(json, key);
    for (size_t i = 0; i < count; i++) {
        twi_json_uint(json, NULL, values[i]);
    }
    twi_json_end_array(json);
}

void twi_json_lines(twi_json *json, const char *key, const char *lines) {
    twi_json_begin_array(json, key);
    for (const char *end; (end = strchr(lines, '\n')); lines = end + 1) {
        twi_json_string_n(json, NULL, lines, (size_t)(end - lines));
    }
    twi_json_end_array(json);
}
