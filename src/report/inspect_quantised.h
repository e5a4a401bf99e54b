/* The part of inspect that says how a checkpoint is quantised. */
#ifndef TWI_REPORT_INSPECT_QUANTISED_H
#define TWI_REPORT_INSPECT_QUANTISED_H

#include "base/json_writer.h"
#include "formats/checkpoint/checkpoint.h"

/* Adds members to a JSON object, or with no `json`, lines to the text. A checkpoint that convert
 * would refuse is no failure here: the reason is part of the description. */
tw_status twi_inspect_quantised(const tw_checkpoint *checkpoint, tw_text *text, twi_json *json,
                                tw_error *error);

#endif
