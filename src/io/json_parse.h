/* Parsing JSON with Jansson, strictly for our own formats and leniently for a model's config. */
#ifndef TWI_IO_JSON_PARSE_H
#define TWI_IO_JSON_PARSE_H

#include "base/text.h"

#include <jansson.h>

enum { TWI_MAX_JSON_BYTES = 100000000, TWI_MAX_JSON_VALUES = 4000000, TWI_MAX_JSON_DEPTH = 64 };

/* Parses an object, to be released with json_decref. Takes a byte-order mark and CRLF, and refuses
 * repeated keys. Python's bare NaN, Infinity and -Infinity become "nan", "inf" and "-inf". An error
 * gives the line and the column. */
tw_status twi_json_parse(const tw_allocator *allocator, const char *text, size_t length,
                         json_t **root, tw_error *error);
/* The same from a file, which an error names. */
tw_status twi_json_load(const tw_allocator *allocator, const char *path, json_t **root,
                        tw_error *error);

/* Loads a config.json, and reads whatever Python's json module reads. The last of a repeated key
 * wins. What Jansson cannot hold is kept in strings, behind the byte TWI_JSON_MARK:
 *
 * - NaN, Infinity, -Infinity and a number that is out of range become a "literal": a string of the
 *   mark and the token. twi_json_read_double reads one, and twi_json_read_string refuses it.
 * - In the escape of a NUL, of half a surrogate pair or of the mark itself, the mark takes the
 *   place of the backslash. So no string or key holds a NUL. */
tw_status twi_json_load_config(const tw_allocator *allocator, const char *path, json_t **root,
                               tw_error *error);
/* Appends such a tree, changed or not, as indented text that Python reads to the same values. Keys
 * keep their order, and the text ends with a newline. */
void twi_json_put_config(tw_text *text, const json_t *config);

enum { TWI_JSON_MARK = 1 };

/* The token of a literal, such as "Infinity"; NULL for any other value. */
const char *twi_json_literal(const json_t *value);
/* "nan", "inf" or "-inf" for Python's NaN, Infinity or -Infinity; NULL for any other token. */
const char *twi_json_non_finite_word(const char *token);

#endif
