#include "base/text.h"

#include "base/arith.h"
#include "base/utf8.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

tw_text twi_text_begin(const tw_allocator *allocator) {
    return (tw_text){.allocator = *allocator};
}

void twi_text_discard(tw_text *text) {
    twi_free(&text->allocator, text->data);
    *text = twi_text_begin(&text->allocator);
}

tw_status twi_text_finish(tw_text *text, tw_text **out, tw_error *error) {
    tw_text *handle = text->failed ? NULL : twi_duplicate(&text->allocator, text, 1, sizeof *text);
    if (!handle) {
        twi_text_discard(text);
        return twi_out_of_memory(error);
    }
    *text = twi_text_begin(&handle->allocator);
    *out = handle;
    return TW_OK;
}

const char *tw_text_data(const tw_text *text) {
    return text->data ? text->data : "";
}

size_t tw_text_length(const tw_text *text) {
    return text->length;
}

void tw_text_free(tw_text *text) {
    if (text) {
        twi_text_discard(text);
        twi_free(&text->allocator, text);
    }
}

/* Lengthens the text, and returns where the new bytes go; NULL after a failure. */
static char *extend(tw_text *text, size_t length) {
    text->failed = text->failed || !twi_reserve(&text->allocator, &text->data, &text->capacity,
                                                twi_add(text->length + 1, length), 1);
    if (text->failed) {
        return NULL;
    }
    text->length += length;
    text->data[text->length] = '\0';
    return text->data + text->length - length;
}

void twi_text_append(tw_text *text, const char *bytes, size_t length) {
    char *end = extend(text, length);
    if (end && length) {
        memcpy(end, bytes, length);
    }
}

void twi_text_put(tw_text *text, const char *string) {
    twi_text_append(text, string, strlen(string));
}

void twi_text_printf(tw_text *text, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    const size_t length = (size_t)vsnprintf(NULL, 0, format, arguments);
    va_end(arguments);
    char *end = extend(text, length);
    if (end) {
        va_start(arguments, format);
        vsnprintf(end, length + 1, format, arguments);
        va_end(arguments);
    }
}

void twi_text_repeat(tw_text *text, const char *string, size_t count) {
    for (size_t i = 0; i < count; i++) {
        twi_text_put(text, string);
    }
}

static const char *xml_entity(uint32_t code_point) {
    switch (code_point) {
    case '&': return "&amp;";
    case '<': return "&lt;";
    case '>': return "&gt;";
    case '"': return "&quot;";
    case '\'': return "&#39;";
    case 0xFFFE:
    case 0xFFFF: return "&#xFFFD;"; /* XML has no way to hold these two. */
    default: return NULL;
    }
}

static void put_escaped(tw_text *text, const char *string, size_t length, bool xml) {
    for (size_t at = 0; at < length;) {
        uint32_t code_point;
        const size_t count = twi_max(twi_utf8_decode(string + at, length - at, &code_point), 1);
        const char *entity = xml ? xml_entity(code_point) : NULL;
        char safe[20];
        tw_escape_controls(safe, sizeof safe, string + at, count);
        twi_text_put(text, entity ? entity : safe);
        at += count;
    }
}

void twi_text_put_terminal(tw_text *text, const char *string, size_t length) {
    put_escaped(text, string, length, false);
}

void twi_text_put_xml(tw_text *text, const char *string, size_t length) {
    put_escaped(text, string, length, true);
}

/* Replaces the locale's decimal separator, which may take several bytes, with a point. */
static twi_label with_point(twi_label label) {
    char *digits = label.text + (label.text[0] == '-');
    char *separator = digits + strspn(digits, "0123456789");
    if (separator > digits && *separator && *separator != 'e') {
        const char *fraction = separator + strcspn(separator, "0123456789");
        *separator = '.';
        memmove(separator + 1, fraction, strlen(fraction) + 1);
    }
    return label;
}

twi_label twi_decimal_label(double value, int decimals) {
    twi_label label;
    snprintf(label.text, sizeof label.text, "%.*f", decimals, value);
    return with_point(label);
}

twi_label twi_double_label(double value) {
    twi_label label;
    snprintf(label.text, sizeof label.text, "%.15g", value);
    if (strtod(label.text, NULL) != value) {
        snprintf(label.text, sizeof label.text, "%.17g", value);
    }
    return with_point(label);
}

const char *tw_format_bytes(char *out, size_t capacity, uint64_t bytes) {
    static const char *const units[] = {"B", "KiB", "MiB", "GiB", "TiB", "PiB", "EiB"};
    double value = (double)bytes;
    size_t unit = 0;
    for (; value >= 1023.95; unit++) { /* From there it would print as 1024.0. */
        value /= 1024;
    }
    snprintf(out, capacity, "%.8s %s", twi_decimal_label(value, unit > 0).text, units[unit]);
    return out;
}

twi_label twi_bytes_label(uint64_t bytes) {
    twi_label label;
    tw_format_bytes(label.text, sizeof label.text, bytes);
    return label;
}

twi_label twi_count_label(uint64_t count) {
    char digits[24];
    const int length = snprintf(digits, sizeof digits, "%" PRIu64, count);
    twi_label label = {{0}};
    for (int from = 0, to = 0; from < length; from++) {
        if (from > 0 && (length - from) % 3 == 0) {
            label.text[to++] = ',';
        }
        label.text[to++] = digits[from];
    }
    return label;
}
