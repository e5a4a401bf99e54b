/* The ways in which a command line gives a spec and a chip. */
#ifndef CLI_SPEC_FLAGS_H
#define CLI_SPEC_FLAGS_H

#include "cli.h"
#include "tilewright/explain.h"

/* Rows for a command's table. A command may take any of these groups, or parts of them. */
/* clang-format off */
#define CLI_OPTION_SPEC \
    {.name = "spec", .value = "SPEC", \
     .help = "Take the layout from JSON, from a MemoryConfig, ShardSpec or TensorSpec as TT-NN " \
             "prints it, or from an MLIR tensor type. SPEC may also be a file with such a " \
             "text, or a .tensorbin file."}
#define CLI_OPTION_SHAPE \
    {.name = "shape", .value = "DIMS", .help = "Give the shape, such as 8x197x768."}
#define CLI_OPTIONS_PAGES \
    {.name = "dtype", .value = "DTYPE", \
     .help = "Choose the dtype, such as bfloat16, bfloat8_b (or bf8) or float32."}, \
    {.name = "layout", .value = "tile|row_major", \
     .help = "Choose tiles, which are the default, or rows."}, \
    {.name = "tile", .value = "HxW", .help = "Use tiles of this size. The default is 32x32."}
#define CLI_OPTIONS_SHARDING \
    {.name = "buffer", .value = "dram|l1", \
     .help = "Choose the memory. The default is L1 for a sharded tensor, and DRAM for any " \
             "other."}, \
    {.name = "shard", .value = "height|width|block|nd", \
     .help = "Shard the tensor in this way. By default it is interleaved."}, \
    {.name = "grid", .value = "XxY", \
     .help = "Use these cores, given as 8x8 or as ranges such as 0,0-7,3+0,4-1,4. The default " \
             "is all the chip's cores."}, \
    {.name = "shard-shape", .value = "DIMS", \
     .help = "Give one shard's shape, in elements. The default is the smallest that the grid " \
             "allows."}, \
    {.name = "orientation", .value = "row_major|col_major", \
     .help = "Deal shards to the cores row by row, which is the default, or column by column."}, \
    {.name = "mode", .value = "physical|logical", \
     .help = "Cut the shards after padding, which is the default, or before it."}, \
    {.name = "strategy", .value = "round_robin_1d|grid_2d|contiguous_1d", \
     .help = "Choose how ND shards are dealt to the cores. The default is round_robin_1d."}
#define CLI_OPTIONS_MESH \
    {.name = "mesh", .value = "RxC", \
     .help = "Deal the tensor over this many rows and columns of devices."}, \
    {.name = "mesh-dims", .value = "DIMS", \
     .help = "Split this dim over the mesh, or one dim for each of its axes, as in none,-1. By " \
             "default every device gets the whole tensor."}
#define CLI_OPTION_CHIP \
    {.name = "chip", .value = "CHIP", \
     .help = "Choose the chip: n150, n300, galaxy, p100, p150, p300 or bh-galaxy. The default " \
             "is n150. Changes may follow, as in n300,dispatch=worker. They are " \
             "dispatch=worker|row|col|eth|slow, harvested=N, grid=XxY, l1=SIZE, l1_small=SIZE, " \
             "dram=SIZE and banks=N."}
/* clang-format on */

/* From --chip. Unless it gives the cores of --shard, --grid XxY replaces the chip's grid. */
int cli_chip(const cli_call *call, tw_chip *chip);

/* The spec that a command line gives: by --spec, by `operand` or by flags alone. The shape and
 * dtype of `data` stand in for missing ones. `operand`, `data` and `pad_value` may be NULL. */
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

#endif
