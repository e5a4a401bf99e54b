/* Writing JSON to a text. `key` is NULL for the top value and inside arrays. */
#ifndef TWI_BASE_JSON_WRITER_H
#define TWI_BASE_JSON_WRITER_H

#include "base/text.h"

typedef struct twi_json {
    tw_text *text;
    bool needs_comma;
} twi_json;

void twi_json_begin_object(twi_json *json, const char *key);
void twi_json_end_object(twi_json *json);
void twi_json_begin_array(twi_json *json, const char *key);
void twi_json_end_array(twi_json *json);

/* A NULL value is written as null. Malformed UTF-8 becomes U+FFFD. */
void twi_json_string(twi_json *json, const char *key, const char *value);
void twi_json_string_n(twi_json *json, const char *key, const char *value, size_t length);
void twi_json_uint(twi_json *json, const char *key, uint64_t value);
void twi_json_int(twi_json *json, const char *key, int64_t value);
/* What JSON has no number for becomes the string "inf", "-inf" or "nan". */
void twi_json_double(twi_json *json, const char *key, double value);
void twi_json_bool(twi_json *json, const char *key, bool value);
void twi_json_null(twi_json *json, const char *key);
void twi_json_uints(twi_json *json, const char *key, const uint64_t *values, size_t count);
/* An array of strings, from lines that each end with a newline. */
void twi_json_lines(twi_json *json, const char *key, const char *lines);

/* The inside of a JSON string, escaped, without its quotes. */
void twi_text_put_json(tw_text *text, const char *string, size_t length);

#endif
