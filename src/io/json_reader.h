/* Reading the values of parsed JSON. The getters take a value and the `name` to call it by in an
 * error, such as "memory.grid". They refuse a missing (NULL) value: use twi_json_get to skip one.
 */
#ifndef TWI_IO_JSON_READER_H
#define TWI_IO_JSON_READER_H

#include "io/json_parse.h"
#include "tilewright/spec.h"

/* A member, or NULL if it is missing or null. */
json_t *twi_json_get(const json_t *object, const char *key);
/* Refuses what is no object, and a key outside `keys`, which ends with NULL. The error names the
 * key and those that are known, but none that follow an empty one in the list. */
tw_status twi_json_check_keys(const json_t *object, const char *name, const char *const *keys,
                              tw_error *error);
/* "`name` must be `expected`, not ...", or "`name` is missing". The status is TW_ERROR_FORMAT. */
void twi_json_set_mismatch(const json_t *value, const char *name, const char *expected,
                           tw_error *error);

static inline tw_status twi_json_mismatch(const json_t *value, const char *name,
                                          const char *expected, tw_error *error) {
    twi_json_set_mismatch(value, name, expected, error);
    return TW_ERROR_FORMAT;
}

/* The string lives as long as the value, and holds no NUL. */
tw_status twi_json_read_string(const json_t *value, const char *name, const char **out,
                               tw_error *error);
tw_status twi_json_read_bool(const json_t *value, const char *name, bool *out, tw_error *error);
tw_status twi_json_read_uint(const json_t *value, const char *name, uint64_t max, uint64_t *out,
                             tw_error *error);
tw_status twi_json_read_int(const json_t *value, const char *name, int64_t min, int64_t max,
                            int64_t *out, tw_error *error);
/* A number, a config's literal, or "inf", "-inf" or "nan". */
tw_status twi_json_read_double(const json_t *value, const char *name, double *out, tw_error *error);
tw_status twi_json_read_shape(const json_t *value, const char *name, tw_shape *out,
                              tw_error *error);
tw_status twi_json_read_dtype(const json_t *value, const char *name, tw_dtype *out,
                              tw_error *error);
/* The index of a string among `choices`, which ends with NULL. Takes any case, and TT-NN's
 * spellings: "ttnn.ROW_MAJOR_LAYOUT" is "row_major", and "HEIGHT_SHARDED" is "height". */
tw_status twi_json_read_choice(const json_t *value, const char *name, const char *const *choices,
                               int *out, tw_error *error);

#endif
