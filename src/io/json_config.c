/* Writing a model's config back. Jansson's own writer would not restore the marked tokens. */
#include "io/json_parse.h"

#include "base/json_writer.h"

#include <string.h>

static void put_string(tw_text *text, const char *string) {
    twi_text_put(text, "\"");
    for (const char *mark; (mark = strchr(string, TWI_JSON_MARK)); string = mark + 1) {
        twi_text_put_json(text, string, (size_t)(mark - string));
        twi_text_put(text, "\\");
    }
    twi_text_put_json(text, string, strlen(string));
    twi_text_put(text, "\"");
}

/* Python tells 1.0 from 1. */
static void put_real(tw_text *text, double value) {
    const twi_label label = twi_double_label(value);
    twi_text_printf(text, "%s%s", label.text, strpbrk(label.text, ".e") ? "" : ".0");
}

static void begin_line(tw_text *text, const char *after, size_t depth) {
    twi_text_printf(text, "%s\n", after);
    twi_text_repeat(text, "  ", depth);
}

static void put_value(tw_text *text, const json_t *value, size_t depth);

static void put_object(tw_text *text, const json_t *object, size_t depth) {
    const char *key, *separator = "{";
    const json_t *member;
    json_object_foreach((json_t *)object, key, member) {
        begin_line(text, separator, depth + 1);
        put_string(text, key);
        twi_text_put(text, ": ");
        put_value(text, member, depth + 1);
        separator = ",";
    }
    if (json_object_size(object) > 0) {
        begin_line(text, "", depth);
    }
    twi_text_put(text, json_object_size(object) > 0 ? "}" : "{}");
}

static void put_array(tw_text *text, const json_t *array, size_t depth) {
    for (size_t i = 0; i < json_array_size(array); i++) {
        begin_line(text, i ? "," : "[", depth + 1);
        put_value(text, json_array_get(array, i), depth + 1);
    }
    if (json_array_size(array) > 0) {
        begin_line(text, "", depth);
    }
    twi_text_put(text, json_array_size(array) > 0 ? "]" : "[]");
}

static void put_value(tw_text *text, const json_t *value, size_t depth) {
    if (twi_json_literal(value)) {
        twi_text_put(text, twi_json_literal(value));
        return;
    }
    switch (json_typeof(value)) {
    case JSON_OBJECT: put_object(text, value, depth); break;
    case JSON_ARRAY: put_array(text, value, depth); break;
    case JSON_STRING: put_string(text, json_string_value(value)); break;
    case JSON_INTEGER: twi_text_printf(text, "%" PRId64, (int64_t)json_integer_value(value)); break;
    case JSON_REAL: put_real(text, json_real_value(value)); break;
    case JSON_TRUE: twi_text_put(text, "true"); break;
    case JSON_FALSE: twi_text_put(text, "false"); break;
    case JSON_NULL: twi_text_put(text, "null"); break;
    }
}

void twi_json_put_config(tw_text *text, const json_t *config) {
    put_value(text, config, 0);
    twi_text_put(text, "\n");
}
