/* What an explanation says about MLIR. */
#ifndef TWI_REPORT_MLIR_EXPLAIN_H
#define TWI_REPORT_MLIR_EXPLAIN_H

#include "base/json_writer.h"
#include "tilewright/mlir.h"

/* What the attribute says, with its findings and what its spec loses, as the member "mlir" or as
 * lines of text. Both serve a type that has no spec too, and then give the reason. */
tw_status twi_mlir_explain_json(tw_context *context, const tw_mlir_type *type, const tw_chip *chip,
                                twi_json *json, tw_error *error);
tw_status twi_mlir_explain_text(tw_context *context, const tw_mlir_type *type, const tw_chip *chip,
                                tw_text *text, tw_error *error);

/* Any spec as a tensor type of the current generation, and what that loses: as the members
 * "mlir_type" and "mlir_losses", or as lines of text. */
tw_status twi_spec_as_mlir_json(tw_context *context, const tw_spec *spec, const tw_chip *chip,
                                twi_json *json, tw_error *error);
tw_status twi_spec_as_mlir_text(tw_context *context, const tw_spec *spec, const tw_chip *chip,
                                tw_text *text, tw_error *error);

#endif
