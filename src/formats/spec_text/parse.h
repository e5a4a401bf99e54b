/* Reading a spec from whichever kind of text holds it. */
#ifndef TWI_FORMATS_SPEC_TEXT_PARSE_H
#define TWI_FORMATS_SPEC_TEXT_PARSE_H

#include "base/slice.h"
#include "base/text.h"
#include "tilewright/mlir.h"
#include "tilewright/spec_json.h"

/* As tw_spec_parse, and adds a line to `notes` for each choice or assumption. If the text is MLIR,
 * `type` gets its type, for the caller to free. That happens even if the call then fails because
 * the type has no spec. `options` have been through twi_read_sized. */
tw_status twi_parse_spec_text(tw_context *context, twi_slice text,
                              const tw_spec_parse_options *options, tw_text *notes,
                              tw_mlir_type **type, tw_spec **spec, double *pad_value,
                              tw_error *error);

#endif
