/* The part of reading a spec that an explanation of MLIR shares. */
#ifndef TWI_FORMATS_SPEC_TEXT_PARSE_H
#define TWI_FORMATS_SPEC_TEXT_PARSE_H

#include "tilewright/mlir.h"
#include "tilewright/spec_json.h"

/* Whether a text begins as MLIR does, and not as JSON or as what TT-NN prints. */
bool twi_is_mlir(const char *text, size_t length);
/* Any failure but TW_ERROR_MEMORY says why the type has no spec. */
tw_status twi_spec_of_mlir(tw_context *context, const tw_mlir_type *type,
                           const tw_spec_parse_options *given, tw_spec **spec, tw_error *error);

#endif
