/* Building text. A failed allocation is remembered and reported once, by twi_text_finish. */
#ifndef TWI_BASE_TEXT_H
#define TWI_BASE_TEXT_H

#include "base/error.h"
#include "base/memory.h"

struct tw_text {
    tw_allocator allocator;
    char *data;
    size_t length, capacity;
    bool failed;
};

/* An empty text for the caller's stack. End it with twi_text_finish or twi_text_discard. */
tw_text twi_text_begin(const tw_allocator *allocator);
/* Moves the text to a handle for the caller, or fails and frees it. */
tw_status twi_text_finish(tw_text *text, tw_text **out, tw_error *error);
void twi_text_discard(tw_text *text);

void twi_text_append(tw_text *text, const char *bytes, size_t length);
void twi_text_put(tw_text *text, const char *string);
void twi_text_printf(tw_text *text, const char *format, ...) TWI_PRINTF(2);
void twi_text_repeat(tw_text *text, const char *string, size_t count);

/* Users' text, escaped so that it stays text in a terminal, or in SVG and HTML. */
void twi_text_put_terminal(tw_text *text, const char *string, size_t length);
void twi_text_put_xml(tw_text *text, const char *string, size_t length);

/* A short string returned by value, for use within one expression: twi_bytes_label(n).text. */
typedef struct twi_label {
    char text[48];
} twi_label;

/* "512 B", "1.5 KiB", "2.0 GiB". */
twi_label twi_bytes_label(uint64_t bytes);
/* "1,499,136". */
twi_label twi_count_label(uint64_t count);
/* With a decimal point whatever the locale. */
twi_label twi_decimal_label(double value, int decimals);
/* Short, reads back as the same double, and has a decimal point whatever the locale. */
twi_label twi_double_label(double value);

#endif
