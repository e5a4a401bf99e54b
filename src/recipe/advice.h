/* What a recipe has to tell its user, other than the files: where they go, and what to know. */
#ifndef TWI_RECIPE_ADVICE_H
#define TWI_RECIPE_ADVICE_H

#include "recipe/expression.h"

typedef struct twi_advice {
    twi_filled folder;        /* Under TT_CACHE_PATH. Empty if the recipe names none. */
    json_t *notes, *warnings; /* Objects, whose keys are the texts: each is said once, in order. */
    json_t *environment;      /* From each variable that the model needs to its value. */
} twi_advice;

/* Checks the keys of "advise" and "environment". */
tw_status twi_check_advice(const json_t *recipe, tw_error *error);
/* Adds what a checked recipe says with these values, and with `checkpoint_path` beside them. Begin
 * with zeros, and free the advice even after a failure. */
tw_status twi_advice_add(twi_advice *advice, const json_t *recipe, const twi_scope *values,
                         const char *checkpoint_path, tw_error *error);
void twi_advice_free(twi_advice *advice);

#endif
