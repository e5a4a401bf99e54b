/* The ways in which a command line gives a spec and a chip. */
#ifndef CLI_SPEC_FLAGS_H
#define CLI_SPEC_FLAGS_H

#include "cli.h"
#include "tilewright/explain.h"

/* Rows for a command's table. A command may take any of these groups, or parts of them. */
/* clang-format off */
#define CLI_OPTION_SPEC \
    {.name = "spec", .value = "SPEC", \
     .help = "JSON, a MemoryConfig, ShardSpec or TensorSpec as TT-NN prints it, or an MLIR " \
             "tensor type; or a file with one, or a .tensorbin"}
#define CLI_OPTION_SHAPE {.name = "shape", .value = "DIMS", .help = "The shape, such as 8x197x768"}
#define CLI_OPTIONS_PAGES \
    {.name = "dtype", .value = "DTYPE", .help = "bfloat16, bfloat8_b (or bf8), float32, ..."}, \
    {.name = "layout", .value = "tile|row_major", .help = "The layout (default: tile)"}, \
    {.name = "tile", .value = "HxW", .help = "The tile (default: 32x32)"}
#define CLI_OPTIONS_SHARDING \
    {.name = "buffer", .value = "dram|l1", \
     .help = "The memory (default: L1 if sharded, else DRAM)"}, \
    {.name = "shard", .value = "height|width|block|nd", .help = "Shard the tensor"}, \
    {.name = "grid", .value = "XxY", \
     .help = "The cores, as 8x8 or as ranges such as 0,0-7,3+0,4-1,4 (default: all the chip's)"}, \
    {.name = "shard-shape", .value = "DIMS", \
     .help = "One shard, in elements (default: the smallest that the grid allows)"}, \
    {.name = "orientation", .value = "row_major|col_major", \
     .help = "The order in which cores receive shards"}, \
    {.name = "mode", .value = "physical|logical", \
     .help = "Cut shards after padding (the default) or before it"}, \
    {.name = "strategy", .value = "round_robin_1d|grid_2d|contiguous_1d", \
     .help = "How ND shards are dealt to cores"}
#define CLI_OPTIONS_MESH \
    {.name = "mesh", .value = "RxC", .help = "Deal the tensor over a mesh of devices"}, \
    {.name = "mesh-dims", .value = "DIMS", \
     .help = "The dim to split over the mesh, or one for each axis, as in none,-1 (default: " \
             "replicate)"}
#define CLI_OPTION_CHIP \
    {.name = "chip", .value = "CHIP", \
     .help = "n150 (the default), n300, galaxy, p100, p150, p300 or bh-galaxy, then any changes, " \
             "as in n300,dispatch=worker: dispatch=worker|row|col|eth|slow, harvested=N, " \
             "grid=XxY, l1=SIZE, l1_small=SIZE, dram=SIZE, banks=N"}
/* clang-format on */

/* From --chip. Unless it gives the cores of --shard, --grid XxY replaces the chip's grid. */
int cli_chip(const cli_call *call, tw_chip *chip);

/* The spec that a command line gives: by --spec, or else `operand`, or else by flags alone.
 * `operand`, `pad_value` and `data`, whose shape and dtype stand in for missing ones, may be NULL.
 */
int cli_spec(const cli_call *call, const char *operand, const tw_array *data, tw_spec **spec,
             double *pad_value);

/* The two steps of cli_spec, for a command that wants the text itself. */
typedef struct cli_spec_source {
    cli_input input; /* No text if the spec comes from flags or from a .tensorbin. */
    const char *tensorbin;
    tw_spec_parse_options options; /* Points to the fields below, so don't move the struct. */
    tw_shape shape;
    tw_tensor_layout defaults;
    tw_chip chip;
} cli_spec_source;

/* After a success, free `source->input.text`. */
int cli_read_spec_source(const cli_call *call, const char *operand, const tw_array *data,
                         cli_spec_source *source);
int cli_spec_from_source(const cli_call *call, const cli_spec_source *source, tw_spec **spec,
                         double *pad_value);
/* Reports a failure to read the text, with the name of its file. */
int cli_fail_in_source(const cli_spec_source *source, const tw_error *error);
/* Refuses --dtype, --layout or --tile if the spec says otherwise. */
int cli_check_agreement(const cli_call *call, const cli_spec_source *source, const tw_spec *spec);

#endif
