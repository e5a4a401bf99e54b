/* The arithmetic and the functions that a recipe's expressions can use. */
#ifndef TWI_RECIPE_FUNCTIONS_H
#define TWI_RECIPE_FUNCTIONS_H

#include "recipe/scope.h"

enum { TWI_MOST_ARGUMENTS = 48, TWI_MOST_TEXT = 1024 };

/* Both refuse a key that config.json lacks. */
tw_status twi_need_value(const twi_scope *scope, twi_value value, tw_error *error);
tw_status twi_need_number(const twi_scope *scope, twi_value value, tw_error *error);
/* `operation` is an arithmetic operator, or one that compares sizes. */
tw_status twi_calculate(const char *operation, int64_t a, int64_t b, int64_t *result,
                        tw_error *error);

typedef struct twi_function_call {
    const twi_scope *scope;
    twi_value arguments[TWI_MOST_ARGUMENTS];
    size_t count;
    tw_error *error;
} twi_function_call;

typedef struct twi_function {
    const char *name;
    enum { TWI_TAKES_ANYTHING, TWI_TAKES_NUMBERS, TWI_TAKES_TEXTS } takes;
    size_t fewest, most;
    /* The arguments have been checked, and the result begins as the number 0. */
    tw_status (*run)(const twi_function_call *call, twi_value *result);
} twi_function;

tw_status twi_find_function(twi_slice name, const twi_function **found, tw_error *error);
tw_status twi_check_argument(const twi_scope *scope, const twi_function *function,
                             twi_value argument, tw_error *error);

#endif
