/* A spec as the JSON object that docs/files.md calls SPEC. Not in a core-only build. */
#ifndef TILEWRIGHT_SPEC_JSON_H
#define TILEWRIGHT_SPEC_JSON_H

#include "tilewright/pack.h"

TW_BEGIN_DECLS

/* `data` may be NULL. If not, it is what will be packed, and only its shape and dtype are read:
 * they stand in for a missing "shape" or "dtype", and a "shape" must be that of the data or of one
 * device's piece. "pad_value" is no part of a spec; it goes to `pad_value`, which may be NULL. */
TW_API tw_status tw_spec_from_json(tw_context *context, const char *text, size_t length,
                                   const tw_array *data, tw_spec **spec, double *pad_value,
                                   tw_error *error);
/* One line that reads back as an equal spec. */
TW_API tw_status tw_spec_to_json(tw_context *context, const tw_spec *spec, tw_text **json,
                                 tw_error *error);

TW_END_DECLS
#endif
