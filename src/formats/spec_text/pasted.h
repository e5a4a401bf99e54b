/* Reading a MemoryConfig or a TensorSpec as TT-NN prints it. */
#ifndef TWI_FORMATS_SPEC_TEXT_PASTED_H
#define TWI_FORMATS_SPEC_TEXT_PASTED_H

#include "formats/spec_text/json.h"

/* Whether the text holds either, anywhere: a log's line may stand around it. */
bool twi_has_pasted_config(const char *text, size_t length);

/* Sets the fields of the parsed spec that the text gives. Free the parsed spec whether or not this
 * succeeds. */
tw_status twi_read_pasted(const tw_allocator *allocator, const char *text, size_t length,
                          twi_parsed_spec *parsed, tw_error *error);

#endif
