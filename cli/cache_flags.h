/* What the commands for weight caches share. */
#ifndef CLI_CACHE_FLAGS_H
#define CLI_CACHE_FLAGS_H

#include "cli.h"
#include "tilewright/cache.h"

/* clang-format off */
#define CLI_RECIPE_OPTIONS \
    {.name = "mesh-device", .value = "NAME", .help = "The model's MESH_DEVICE, such as N150, T3K or P150x4, in place of --chip and --mesh"}, \
    {.name = "recipe", .value = "R", .help = "A built-in recipe, or a file (default with --mesh-device: the one for config.json)"}, \
    {.name = "mesh", .value = "RxC", .help = "The devices that the recipe splits over (default 1x1)"}, \
    {.name = "chip", .value = "CHIP", .help = "The recipe's chip: n150 (default), n300, galaxy, p100, p150, p300 or bh-galaxy"}, \
    {.name = "set", .value = "NAME=VALUE,...", .repeatable = true, .help = "Replace values of the recipe; may be repeated"}, \
    CLI_OPTION_ROUNDING, \
    {.name = "via-bfloat16", .help = "Always round to bfloat16 on the way to a block float (default: where TT-NN does)"}, \
    {.name = "round-once", .help = "Never do so"}, \
    CLI_OPTION_RAW

#define CLI_OPTION_PART \
    {.name = "part", .value = "K/N", .help = "Do share K of N, counting from 0 or from 1; auto asks mpirun or srun"}
#define CLI_OPTION_RAW \
    {.name = "raw", .help = "Take tensors as they are stored: quantised ones give their codes and scales"}
/* clang-format on */

/* `options` points into the struct, so don't move it. */
typedef struct cli_recipe {
    tw_convert_options options;
    tw_chip chip;
} cli_recipe;

/* Reads CLI_RECIPE_OPTIONS and --threads. */
int cli_read_recipe(const cli_call *call, cli_recipe *recipe);
/* Leaves both alone if --part is not given. */
int cli_read_part(const cli_call *call, uint32_t *index, uint32_t *count);
/* Prints a report as --json and --quiet ask, and its warnings whatever they ask, and frees it.
 * CLI_FAILED unless it passed. */
int cli_print_report(const cli_call *call, tw_cache_report *report);

#endif
