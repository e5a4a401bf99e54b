#include "base/error.h"

#include "base/utf8.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

enum { MESSAGE_BYTES = sizeof((tw_error *)0)->message, RAW_BYTES = 8 * MESSAGE_BYTES };

/* A message that is too long loses its middle: its ends name the file and the rule. */
static void store_message(tw_error *error, const char *raw) {
    static const char gap[] = " ... ";
    /* Only the ends are escaped, as escapes could make the whole too long for `safe`. */
    char safe[RAW_BYTES];
    const size_t end_bytes = MESSAGE_BYTES - 1;
    const size_t raw_bytes = strlen(raw);
    const size_t first = raw_bytes > 2 * end_bytes ? end_bytes : 0;
    const size_t last = first ? end_bytes : raw_bytes;
    size_t length = tw_escape_controls(safe, sizeof safe, raw, first);
    length += tw_escape_controls(safe + length, sizeof safe - length, raw + raw_bytes - last, last);
    if (length < MESSAGE_BYTES) {
        memcpy(error->message, safe, length + 1);
        return;
    }
    size_t head = (MESSAGE_BYTES - sizeof gap) / 2;
    size_t tail = length - head;
    while (twi_utf8_is_continuation(safe[head])) {
        head--;
    }
    while (twi_utf8_is_continuation(safe[tail])) {
        tail++;
    }
    memcpy(error->message, safe, head);
    memcpy(error->message + head, gap, sizeof gap - 1);
    memcpy(error->message + head + sizeof gap - 1, safe + tail, length - tail + 1);
}

__attribute__((format(printf, 3, 0))) static void compose(tw_error *error, const char *before,
                                                          const char *format, va_list arguments,
                                                          const char *after) {
    char middle[RAW_BYTES - 2 * MESSAGE_BYTES];
    char raw[RAW_BYTES];
    vsnprintf(middle, sizeof middle, format, arguments);
    snprintf(raw, sizeof raw, "%.1023s%s%.1023s", before, middle, after);
    store_message(error, raw);
}

void twi_error_set(tw_error *error, tw_status status, const char *format, ...) {
    if (error) {
        va_list arguments;
        va_start(arguments, format);
        error->status = status;
        compose(error, "", format, arguments, "");
        va_end(arguments);
    }
}

void twi_error_prepend(tw_error *error, const char *format, ...) {
    if (error) {
        va_list arguments;
        va_start(arguments, format);
        compose(error, "", format, arguments, error->message);
        va_end(arguments);
    }
}

void twi_error_append(tw_error *error, const char *format, ...) {
    if (error) {
        va_list arguments;
        va_start(arguments, format);
        compose(error, error->message, format, arguments, "");
        va_end(arguments);
    }
}
