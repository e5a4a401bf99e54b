/* Layouts for people: reading a spec from any text, explaining it, drawing it, and suggesting
 * shardings. Unless page lists are asked for, no cost depends on the size of the tensor. */
#ifndef TILEWRIGHT_EXPLAIN_H
#define TILEWRIGHT_EXPLAIN_H

#include "tilewright/chip.h"
#include "tilewright/spec.h"

TW_BEGIN_DECLS

typedef struct tw_spec_parse_options {
    size_t size;
    /* The data's whole shape. The text need then give none, and must agree if it does. */
    const tw_shape *shape;
    /* The dtype, layout and tile, where the text gives none, as a MemoryConfig does not. The dtype
     * may be the data's: one that TT-NN lacks stands for the nearest that it has. */
    const tw_tensor_layout *defaults;
    const tw_chip *chip; /* Older MLIR leaves the choice of cores to the chip. */
} tw_spec_parse_options;

/* Reads SPEC JSON, a MemoryConfig or TensorSpec as TT-NN prints it, or an MLIR tensor type.
 * `pad_value` may be NULL; it gets 0 if the text has none. */
TW_API tw_status tw_spec_parse(tw_context *context, const char *text, size_t length,
                               const tw_spec_parse_options *options, tw_spec **spec,
                               double *pad_value, tw_error *error);

typedef struct tw_explain_options {
    size_t size;
    const tw_chip *chip;
    const tw_shape *at; /* An element of the whole shape to locate, and to mark in a picture. */
    bool json;          /* One JSON object instead of text and a picture. */
    bool pages;         /* List each bank's pages. */
    bool color;         /* Text may use ANSI colours. */
    uint32_t columns;   /* The width that a picture in text may take. 0: 80. */
} tw_explain_options;

/* Shapes, pages, the bytes in each bank, the waste, and whether the tensor fits the chip. */
TW_API tw_status tw_explain(tw_context *context, const tw_spec *spec,
                            const tw_explain_options *options, tw_text **report, tw_error *error);
/* The same for any text that tw_spec_parse reads. An MLIR type adds what its attribute says, and
 * is explained even where TT-NN has no spec for it. */
TW_API tw_status tw_explain_text(tw_context *context, const char *text, size_t length,
                                 const tw_spec_parse_options *parse_options,
                                 const tw_explain_options *options, tw_text **report,
                                 tw_error *error);

/* The tensor, its padding, its shards and their cores, as text or SVG. The SVG is self-contained,
 * and has no ids or style sheet, so a page can hold many. `json` and `pages` are ignored. */
TW_API tw_status tw_draw(tw_context *context, const tw_spec *spec, tw_format format,
                         const tw_explain_options *options, tw_text **picture, tw_error *error);

typedef struct tw_suggest_options {
    size_t size;
    const tw_chip *chip;
    tw_memory_layout only; /* Height, width or block sharding alone. 0: all three. */
    bool dram;             /* Shard over the banks of DRAM instead of the cores' L1. */
    bool json;             /* One JSON object, with a SPEC for each suggestion. */
    uint32_t limit;        /* At most this many. 0: all. */
} tw_suggest_options;

/* The legal shardings of the spec's shape, dtype and tile, with ttnn Python for each. The fewest
 * bytes on the busiest core come first, and then the least waste. Its memory config is ignored. */
TW_API tw_status tw_suggest(tw_context *context, const tw_spec *spec,
                            const tw_suggest_options *options, tw_text **report, tw_error *error);

TW_END_DECLS
#endif
