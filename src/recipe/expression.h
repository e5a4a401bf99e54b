/* The expressions inside a recipe's strings. There are no loops and no definitions,
 * and all work is charged to a budget. */
#ifndef TWI_RECIPE_EXPRESSION_H
#define TWI_RECIPE_EXPRESSION_H

#include "recipe/scope.h"

/* Takes a whole number, a boolean, an expression or a list of cases. Errors begin with `key`. */
tw_status twi_evaluate(const twi_scope *scope, const json_t *json, const char *key,
                       twi_value *value, tw_error *error);
tw_status twi_evaluate_number(const twi_scope *scope, const json_t *json, const char *key,
                              int64_t *number, tw_error *error);
/* Refuses a negative number. If `json` is NULL, leaves `size` alone. */
tw_status twi_evaluate_size(const twi_scope *scope, const json_t *json, const char *key,
                            uint64_t *size, tw_error *error);
/* A missing condition, where `json` is NULL, is true. */
tw_status twi_evaluate_condition(const twi_scope *scope, const json_t *json, const char *key,
                                 bool *holds, tw_error *error);

enum { TWI_MAX_FILLED_TEXT = 2048 };

typedef struct twi_filled {
    char text[TWI_MAX_FILLED_TEXT];
} twi_filled;

/* A string, or a list of cases that gives one, with each {expression} replaced by its value. */
tw_status twi_fill_template(const twi_scope *scope, const json_t *json, const char *key,
                            twi_filled *filled, tw_error *error);
/* The same for a file's name. Only the template's own slashes make folders: a value's become %2F,
 * since a value may come from the checkpoint. */
tw_status twi_fill_path(const twi_scope *scope, const json_t *json, const char *key,
                        twi_filled *filled, tw_error *error);

#endif
