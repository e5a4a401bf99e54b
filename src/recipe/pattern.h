/* Matching tensor names. In a pattern, {name} stands for text with no dot, and {name*} and * for
 * any text. */
#ifndef TWI_RECIPE_PATTERN_H
#define TWI_RECIPE_PATTERN_H

#include "recipe/scope.h"

tw_status twi_check_pattern(const char *pattern, tw_error *error);
/* Takes a checked pattern, and binds its names if it matches. */
tw_status twi_match_pattern(twi_scope *scope, const char *pattern, const char *name, bool *matches,
                            tw_error *error);

#endif
