/* The part of reading a spec that an explanation of MLIR shares. */
#ifndef TWI_REPORT_PARSE_H
#define TWI_REPORT_PARSE_H

#include "tilewright/explain.h"
#include "tilewright/mlir.h"

tw_status twi_spec_of_mlir(tw_context *context, const tw_mlir_type *type,
                           const tw_spec_parse_options *given, tw_spec **spec, tw_error *error);

#endif
