/* A spec as text: the JSON object that docs/files.md calls SPEC, and what TT-NN and tt-mlir print.
 * Not in a core-only build. */
#ifndef TILEWRIGHT_SPEC_JSON_H
#define TILEWRIGHT_SPEC_JSON_H

#include "tilewright/chip.h"
#include "tilewright/pack.h"

TW_BEGIN_DECLS

/* `data` may be NULL. If not, it is what will be packed, and only its shape and dtype are read:
 * they stand in for a missing "shape" or "dtype", and a "shape" must be that of the data or of
 * one device's piece. "pad_value" is no part of a spec; it goes to `pad_value`, which may be
 * NULL.
 *   TW_ERROR_FORMAT: the JSON is malformed, or has an unknown key or a value of the wrong kind.
 *   TW_ERROR_INVALID: the spec breaks a rule, names no dtype that exists, or does not suit the
 *     data.
 *   TW_ERROR_UNSUPPORTED: the text or the spec is past a limit. */
TW_API tw_status tw_spec_from_json(tw_context *context, const char *text, size_t length,
                                   const tw_array *data, tw_spec **spec, double *pad_value,
                                   tw_error *error);
/* One line that reads back as an equal spec. It fails only for lack of memory. */
TW_API tw_status tw_spec_to_json(tw_context *context, const tw_spec *spec, tw_text **json,
                                 tw_error *error);

typedef struct tw_spec_parse_options {
    size_t size;
    /* The data's whole shape. The text need then give none, and must agree if it does. */
    const tw_shape *shape;
    /* The dtype, layout and tile, where the text gives none, as a MemoryConfig does not. The dtype
     * may be the data's: one that TT-NN lacks stands for the nearest that it has. */
    const tw_tensor_layout *defaults;
    const tw_chip *chip; /* Older MLIR leaves the choice of cores to the chip. */
    /* If not NULL, a successful tw_spec_parse puts a text here, for the caller to show and free. It
     * has a line for each choice or assumption, such as which of two configs was read. */
    tw_text **notes;
} tw_spec_parse_options;

/* Reads SPEC JSON; a TensorSpec, MemoryConfig, ShardSpec or NdShardSpec as TT-NN prints it, or its
 * to_json(); or an MLIR tensor type. A log's words may stand around any but the first. `pad_value`
 * may be NULL; it gets 0 if the text has none.
 *   TW_ERROR_FORMAT: the text is none of these, or is malformed.
 *   TW_ERROR_INVALID: it describes no legal spec, lacks a shape, or disagrees with the one
 *     given.
 *   TW_ERROR_UNSUPPORTED: it is past a limit, or TT-NN has no dtype for an MLIR element. */
TW_API tw_status tw_spec_parse(tw_context *context, const char *text, size_t length,
                               const tw_spec_parse_options *options, tw_spec **spec,
                               double *pad_value, tw_error *error);

TW_END_DECLS
#endif
