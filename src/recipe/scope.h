/* Values, and the names that a recipe gives them. */
#ifndef TWI_RECIPE_SCOPE_H
#define TWI_RECIPE_SCOPE_H

#include "base/slice.h"
#include "formats/checkpoint/model.h"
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
    const twi_model *model;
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
/* Refuses what is no object, and a key of it that is no name. Takes NULL too. */
tw_status twi_check_names(const json_t *object, const char *key, tw_error *error);

#endif
