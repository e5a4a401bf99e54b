/* What the commands for weight caches share. */
#ifndef CLI_CACHE_FLAGS_H
#define CLI_CACHE_FLAGS_H

#include "cli.h"
#include "tilewright/cache.h"

/* clang-format off */
#define CLI_RECIPE_OPTIONS \
    {.name = "mesh-device", .value = "NAME", \
     .help = "Name the devices as the model's MESH_DEVICE does, such as N150, T3K or P150x4. " \
             "This takes the place of --chip and --mesh."}, \
    {.name = "recipe", .value = "RECIPE", \
     .help = "Use this built-in recipe or recipe file. With --mesh-device, the default is the " \
             "one that suits config.json."}, \
    {.name = "mesh", .value = "RxC", \
     .help = "Split the weights over this many rows and columns of devices, as the recipe " \
             "says. The default is 1x1."}, \
    {.name = "chip", .value = "CHIP", \
     .help = "Give the recipe this chip: n150, n300, galaxy, p100, p150, p300 or bh-galaxy. " \
             "The default is n150."}, \
    {.name = "set", .repeatable = true, .value = "NAME=VALUE,...", \
     .help = "Replace values of the recipe, as in preset=performance. This flag may be " \
             "repeated."}, \
    CLI_OPTION_ROUNDING, \
    {.name = "via-bfloat16", \
     .help = "Always round to bfloat16 on the way to a block float. By default that happens " \
             "only where TT-NN does it."}, \
    {.name = "round-once", \
     .help = "Always round straight to a block float, even where TT-NN goes through bfloat16."}, \
    CLI_OPTION_RAW

#define CLI_OPTION_RAW \
    {.name = "raw", \
     .help = "Take tensors as they are stored, so that quantised ones give their codes and " \
             "scales."}
#define CLI_OPTION_PART \
    {.name = "part", .value = "K/N", \
     .help = "Do only share K of N, where K may count from 0 or from 1. With auto, take both " \
             "numbers from mpirun or srun."}
#define CLI_OPTION_DRY_RUN \
    {.name = "dry-run", .help = "List the files and their sizes, and write nothing."}
#define CLI_OPTION_THREADS_UP_TO_8 \
    {.name = "threads", .value = "N", \
     .help = "Use N threads. The default is one for each usable CPU, up to 8."}
#define CLI_OPTION_THREADS_NEVER_PAST_8 \
    {.name = "threads", .value = "N", \
     .help = "Use N threads, but no more than 8. The default is one for each usable CPU."}
/* clang-format on */

/* `options` points into the struct, so don't move it. */
typedef struct cli_recipe {
    tw_convert_options options;
    tw_chip chip;
} cli_recipe;

/* Reads CLI_RECIPE_OPTIONS and --threads. */
int cli_read_recipe(const cli_call *call, cli_recipe *recipe);
/* From --set. Gives NULL if it is not given. */
int cli_read_settings(const cli_call *call, const char **settings);
/* Leaves both alone if --part is not given. */
int cli_read_part(const cli_call *call, uint32_t *index, uint32_t *count);
/* Prints a report as --json and --quiet ask, and its warnings whatever they ask, and frees it.
 * CLI_FAILED unless it passed. */
int cli_print_report(const cli_call *call, tw_cache_report *report);
/* The same for a command that writes a folder, with the time that took unless it was a dry run. */
int cli_print_timed_report(const cli_call *call, tw_cache_report *report, double seconds);

#endif
