/* The names, sums and patterns inside a recipe's strings. There are no loops and no definitions,
 * and all work is charged to a budget. */
#ifndef TWI_RECIPE_EXPRESSION_H
#define TWI_RECIPE_EXPRESSION_H

#include "base/slice.h"
#include "base/text.h"
#include "io/json_reader.h"
#include "tilewright/files.h"

/* Digits from a name or a setting are both a number and a text. A value that is neither stands for
 * the key `text`, which config.json lacks. */
typedef struct twi_value {
    bool is_number, is_text;
    bool is_pending; /* Named, but not yet worked out. Using it gives TW_ERROR_CANCELLED. */
    int64_t number;
    twi_slice text;
} twi_value;

twi_value twi_number_value(int64_t number);
twi_value twi_text_value(twi_slice text);

typedef struct twi_binding {
    twi_slice name;
    twi_value value;
} twi_binding;

enum { TWI_MAX_BINDINGS = 128 };

typedef struct twi_scope {
    const struct twi_scope *outer;
    const tw_checkpoint *checkpoint;
    const json_t *config;  /* NULL if the model has none. */
    const tw_shape *shape; /* Of the tensor at hand, if any. */
    uint64_t *budget;
    size_t count;
    twi_binding bindings[TWI_MAX_BINDINGS];
} twi_scope;

void twi_scope_begin(twi_scope *scope, const twi_scope *outer, uint64_t *budget);
tw_status twi_scope_bind(twi_scope *scope, twi_slice name, twi_value value, tw_error *error);
/* The latest binding of a name; NULL if it has none. */
const twi_value *twi_scope_find(const twi_scope *scope, twi_slice name);
tw_status twi_scope_charge(const twi_scope *scope, uint64_t work, tw_error *error);
/* The length of the name at the start of a string; 0 if there is none. */
size_t twi_name_length(const char *text);

/* `json` is a whole number, a boolean, an expression or a list of cases. Errors begin with `key`.
 */
tw_status twi_evaluate(const twi_scope *scope, const json_t *json, const char *key,
                       twi_value *value, tw_error *error);
tw_status twi_evaluate_number(const twi_scope *scope, const json_t *json, const char *key,
                              int64_t *number, tw_error *error);
/* Refuses a negative number. If `json` is NULL, leaves `size` alone. */
tw_status twi_evaluate_size(const twi_scope *scope, const json_t *json, const char *key,
                            uint64_t *size, tw_error *error);
/* No condition holds. */
tw_status twi_evaluate_condition(const twi_scope *scope, const json_t *json, const char *key,
                                 bool *holds, tw_error *error);

/* Binds an object of expressions, which may use each other in any order. One that uses its own name
 * gets the value from outside. Those in `given`, which may be NULL, are not evaluated. */
tw_status twi_bind_values(twi_scope *scope, const json_t *values, const twi_scope *given,
                          tw_error *error);

enum { TWI_MAX_FILLED_TEXT = 2048 };

typedef struct twi_filled {
    char text[TWI_MAX_FILLED_TEXT];
} twi_filled;

/* A string, or a list of cases that gives one, with each {expression} replaced by its value. */
tw_status twi_fill_template(const twi_scope *scope, const json_t *json, const char *key,
                            twi_filled *filled, tw_error *error);

/* pattern.c. In a pattern {name} stands for text with no dot, {name*} and * for any text. */
tw_status twi_check_pattern(const char *pattern, tw_error *error);
/* Takes a checked pattern, and binds its names if it matches. */
tw_status twi_match_pattern(twi_scope *scope, const char *pattern, const char *name, bool *matches,
                            tw_error *error);

#endif
