/* tt-mlir's #ttnn.ttnn_layout attribute and its relatives, with no LLVM. See docs/mlir.md.
 *
 * Parsing is lenient and queries answer from the text, even where it contradicts itself; checking
 * is a separate step. A chip supplies the worker grid and the sizes of the memories. */
#ifndef TILEWRIGHT_MLIR_H
#define TILEWRIGHT_MLIR_H

#include "tilewright/chip.h"
#include "tilewright/spec.h"

TW_BEGIN_DECLS

/* A tensor type with its layout, or an attribute alone. Immutable, and safe to share. */
typedef struct tw_mlir_type tw_mlir_type;

/* The attribute's syntax has had six generations, numbered from 1. */
#define TW_MLIR_CURRENT_GENERATION 6

typedef enum tw_mlir_attribute {
    TW_MLIR_LAYOUT = 0,
    TW_MLIR_ND_LAYOUT = 1,
    TW_MLIR_MEMORY_CONFIG = 2,
    TW_MLIR_SHARD_SPEC = 3,
    TW_MLIR_ND_SHARD_SPEC = 4
} tw_mlir_attribute;

/* The compiler's queries. What the attribute does not have is NULL, zero or of rank 0. */
typedef struct tw_mlir_info {
    const char *text; /* In its own generation, with aliases expanded and regular spacing. */
    tw_mlir_attribute attribute;
    uint32_t first_generation, last_generation; /* Those that the syntax fits. */
    bool has_shape;                             /* False for an attribute without its tensor. */
    tw_shape shape;

    const char *dtype; /* "bfloat16"; MLIR's spelling, such as "f16", if TT-NN has no such type. */
    const char *element_type;        /* The memref's element: a tile or a scalar. */
    const char *scalar_element_type; /* "bf16". For a block float, the tile. */
    uint64_t element_bytes;
    tw_layout layout;
    tw_tile tile;

    const char *buffer; /* "dram", "l1", "l1_small", "system_memory" or "trace". */
    /* "none", "interleaved", "height", "width", "block", "nd" or "single_bank". */
    const char *memory_layout;
    bool in_l1, on_device;
    bool sharded; /* By height, width or block. */
    bool ignore_physical_layout;
    const char *mesh; /* The mesh's name, with MLIR's escapes. */

    const char *map;
    tw_shape grid;              /* Rows by columns. */
    const tw_core_range *cores; /* Only those that the text lists. */
    size_t core_range_count;
    tw_shape shard_shape; /* The memref's dims: tiles, if its element is one. */
    tw_shape scalar_shard_shape;
    uint64_t shard_bytes;
    /* These two need the shape, and a map that fits it. */
    tw_shape tiled_shape;
    tw_shape strides;
} tw_mlir_info;

/* Reads a tensor type, or a ttnn_layout, ttnn_nd_layout, memory_config, shard_spec or nd_shard_spec
 * alone, in any generation. Alias definitions and a log's words may stand around it; if there are
 * only definitions, the last one is read. An undefined #l1, #dram or the like is that buffer. A
 * syntax error begins "line:column: " and says what was expected.
 *   TW_ERROR_FORMAT: a syntax error, an undefined alias, no layout, or more than one type.
 *   TW_ERROR_UNSUPPORTED: a number, a list or the nesting is past a limit. */
TW_API tw_status tw_mlir_parse(tw_context *context, const char *text, size_t length,
                               tw_mlir_type **type, tw_error *error);
/* Releases the type, and its tw_mlir_info. */
TW_API void tw_mlir_type_free(tw_mlir_type *type);
/* The answers to the compiler's queries. They live as long as the type, and may gain fields at
 * their end. */
TW_API const tw_mlir_info *tw_mlir_query(const tw_mlir_type *type);

typedef struct tw_mlir_options {
    size_t size;
    const tw_chip *chip; /* NULL: the one that a dump states, or else an N150. */
    /* 0: print the current generation, and check by whichever ones the text fits. */
    uint32_t generation;
} tw_mlir_options;

/* Prints the type in the options' generation.
 *   TW_ERROR_UNSUPPORTED: that generation cannot express it. Nothing is dropped silently.
 *   TW_ERROR_INVALID: there is no such generation, or the grid names no cores. */
TW_API tw_status tw_mlir_print(tw_context *context, const tw_mlir_type *type,
                               const tw_mlir_options *options, tw_text **text, tw_error *error);
/* One line for each finding, as "message [rule]". The text is empty if there is none. A finding
 * is no failure.
 *   TW_ERROR_INVALID: there is no such generation. */
TW_API tw_status tw_mlir_check(tw_context *context, const tw_mlir_type *type,
                               const tw_mlir_options *options, tw_text **findings, tw_error *error);

/* The dims from `begin` up to `end` fold into one. A negative value counts from the rank. */
typedef struct tw_mlir_interval {
    int32_t begin, end;
} tw_mlir_interval;

/* All zero but the shape is bfloat16 in 32x32 tiles, interleaved in DRAM. */
typedef struct tw_mlir_request {
    size_t size;
    tw_shape shape;
    const char *dtype; /* MLIR's name or TT-NN's: "bf16", "i64", "bfloat8_b". */
    tw_layout layout;
    tw_tile tile;
    tw_buffer_type buffer;
    tw_memory_layout memory_layout; /* Not ND. Ignored in system memory. */
    tw_shape grid; /* Rows by columns. Rank 0: the worker grid if interleaved in L1, else 1x1. */
    const tw_core_range *cores; /* NULL: the compiler's choice. */
    size_t core_range_count;
    const tw_mlir_interval *collapse; /* NULL: the one interval from 0 to -1. */
    size_t collapse_count;
    /* A type that lends its mesh, its tensor's element type while the dtype is the same, and its
     * cores while the grid, buffer and memory layout are. May be NULL. */
    const tw_mlir_type *original;
} tw_mlir_request;

/* Derives the map, the memref and the cores as today's compiler does.
 *   TW_ERROR_INVALID: the dtype is unknown, or the grid, cores or intervals do not suit the
 *     request or the chip.
 *   TW_ERROR_UNSUPPORTED: the shape, the grid or the list of cores is past a limit. */
TW_API tw_status tw_mlir_build(tw_context *context, const tw_mlir_request *request,
                               const tw_chip *chip, tw_mlir_type **type, tw_error *error);
/* The request behind a tensor type, with the default collapse. Change a property and build it to
 * derive the rest again, while the type still lives. Set `request->size` first.
 *   TW_ERROR_INVALID: the type is an attribute alone, or is ND sharded. */
TW_API tw_status tw_mlir_request_from_type(const tw_mlir_type *type, tw_mlir_request *request,
                                           tw_error *error);

/* The spec that TT-NN gives the type at run time. `losses`, which may be NULL, gets a line for
 * each thing that the result does not keep.
 *   TW_ERROR_INVALID: the type has no shape, leaves its shards undecided, or has shards that
 *     TT-NN refuses.
 *   TW_ERROR_UNSUPPORTED: TT-NN has no dtype for its element, as for f16, or it is past a limit. */
TW_API tw_status tw_mlir_to_spec(tw_context *context, const tw_mlir_type *type, const tw_chip *chip,
                                 tw_spec **spec, tw_text **losses, tw_error *error);
/* The reverse, in the current generation, and with `losses` as above.
 *   TW_ERROR_UNSUPPORTED: the spec has more core ranges or elements than a type can.
 *   TW_ERROR_INVALID: no map or grid can describe it. */
TW_API tw_status tw_mlir_from_spec(tw_context *context, const tw_spec *spec, const tw_chip *chip,
                                   tw_mlir_type **type, tw_text **losses, tw_error *error);

/* What a whole file holds: its distinct tensor types, its findings, and each function's peak L1. */
typedef struct tw_mlir_dump tw_mlir_dump;

/* Log lines around the modules are skipped. `name` stands for the file in messages and reports.
 * Neither it nor the text is needed after the call. A finding is no failure.
 *   TW_ERROR_FORMAT: the text is no MLIR, is cut off, or has a syntax error in a type.
 *   TW_ERROR_UNSUPPORTED: it is past a limit.
 *   TW_ERROR_INVALID: there is no such generation. */
TW_API tw_status tw_mlir_dump_parse(tw_context *context, const char *text, size_t length,
                                    const char *name, const tw_mlir_options *options,
                                    tw_mlir_dump **dump, tw_error *error);
/* Releases the dump. Reports made from it stay valid. */
TW_API void tw_mlir_dump_free(tw_mlir_dump *dump);
/* The findings of all its types and attributes together. */
TW_API size_t tw_mlir_dump_finding_count(const tw_mlir_dump *dump);

typedef enum tw_mlir_report_format {
    TW_MLIR_REPORT_TEXT = 0,
    TW_MLIR_REPORT_JSON = 1,
    TW_MLIR_REPORT_HTML = 2,     /* One self-contained page. */
    TW_MLIR_REPORT_FINDINGS = 3, /* "file:line:column: error: message [rule]" for each. */
    TW_MLIR_REPORT_SUMMARY = 4   /* The counts, and the generation and chip that were assumed. */
} tw_mlir_report_format;

/* Writes a report on the dump. Not in a core-only build. */
TW_API tw_status tw_mlir_dump_report(tw_context *context, const tw_mlir_dump *dump,
                                     tw_mlir_report_format format, tw_text **report,
                                     tw_error *error);

TW_END_DECLS
#endif
