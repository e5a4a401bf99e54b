/* The recipes that are built into the library. */
#ifndef TWI_RECIPE_BUILTIN_H
#define TWI_RECIPE_BUILTIN_H

#include "base/error.h"

/* What a refusal offers for a model that has no recipe. Recipes know it as `drop_in`. */
#define TWI_DROP_IN_ADVICE                                                                         \
    "The drop-in needs no recipe: start the model with TILEWRIGHT_DROP_IN=1, or call "             \
    "tilewright.ttnn.install() before it loads"

/* Ends an error with the names. */
void twi_list_built_in_recipes(tw_error *error);

#endif
