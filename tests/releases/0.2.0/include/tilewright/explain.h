/* Layouts for people: explaining a spec, drawing it, and suggesting shardings. Unless page lists
 * are asked for, no cost depends on the size of the tensor. Not in a core-only build. */
#ifndef TILEWRIGHT_EXPLAIN_H
#define TILEWRIGHT_EXPLAIN_H

#include "tilewright/chip.h"
#include "tilewright/spec_json.h"

TW_BEGIN_DECLS

typedef struct tw_explain_options {
    size_t size;
    const tw_chip *chip;
    const tw_shape *at; /* An element of the whole shape to locate, and to mark in a picture. */
    bool json;          /* One JSON object instead of text and a picture. */
    bool pages;         /* List each bank's pages. */
    bool color;         /* Text may use ANSI colours. */
    uint32_t columns;   /* The width that a picture in text may take. 0: 80. */
} tw_explain_options;

/* Shapes, pages, the bytes in each bank, the waste, and whether the tensor fits the chip.
 *   TW_ERROR_INVALID: `at` is outside the shape, or no device could hold its ND shards.
 *   TW_ERROR_UNSUPPORTED: the page lists would be too long. */
TW_API tw_status tw_explain(tw_context *context, const tw_spec *spec,
                            const tw_explain_options *options, tw_text **report, tw_error *error);
/* The same for any text that tw_spec_parse reads. An MLIR type adds what its attribute says, and
 * is explained even where TT-NN has no spec for it. The parser's notes go in the report. Fails as
 * tw_spec_parse and tw_explain do. */
TW_API tw_status tw_explain_text(tw_context *context, const char *text, size_t length,
                                 const tw_spec_parse_options *parse_options,
                                 const tw_explain_options *options, tw_text **report,
                                 tw_error *error);

/* The tensor, its padding, its shards and their cores, as text or SVG. The SVG is
 * self-contained, and has no ids or style sheet, so a page can hold many. `json` and `pages` are
 * ignored.
 *   TW_ERROR_INVALID: the format is JSON, `at` is outside the shape, or no device could hold its
 *     ND shards. */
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
 * bytes on the busiest core come first, and then the least waste. Its memory config is ignored.
 * Finding none is no failure.
 *   TW_ERROR_INVALID: `only` is not one of those three. */
TW_API tw_status tw_suggest(tw_context *context, const tw_spec *spec,
                            const tw_suggest_options *options, tw_text **report, tw_error *error);

TW_END_DECLS
#endif
