/* Reading one type or attribute from a text, which may also hold its aliases and a log's words. */
#ifndef TWI_MLIR_SINGLE_H
#define TWI_MLIR_SINGLE_H

#include "mlir/type.h"

/* Whether a text begins as MLIR does, and not as JSON or as what TT-NN prints. */
bool twi_begins_as_mlir(twi_slice text);
/* Whether a tensor type or one of the five attributes stands anywhere in it. */
bool twi_holds_mlir(twi_slice text);

typedef struct twi_mlir_choice {
    const char *start; /* Of the type that was read. */
    bool has_others;   /* The text also holds one that is spelled differently. */
} twi_mlir_choice;

/* As tw_mlir_parse, but takes the first of several. */
tw_status twi_mlir_parse_first(tw_context *context, twi_slice text, tw_mlir_type **type,
                               twi_mlir_choice *choice, tw_error *error);

#endif
