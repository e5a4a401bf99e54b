/* A dump's report as one self-contained page. */
#ifndef TWI_REPORT_MLIR_HTML_H
#define TWI_REPORT_MLIR_HTML_H

#include "base/text.h"
#include "tilewright/mlir.h"

tw_status twi_mlir_write_html(tw_context *context, const tw_mlir_dump *dump, tw_text *text,
                              tw_error *error);

#endif
