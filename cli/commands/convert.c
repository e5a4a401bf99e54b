#include "cache_flags.h"

#include <stdlib.h>
#include <string.h>

static int refuse_flags_that_like_decides(const cli_call *call) {
    static const cli_option decided[] = {
        CLI_RECIPE_OPTIONS, {.name = "dtype"}, {.name = "cache-root"}, {0}};
    for (const cli_option *option = decided; option->name; option++) {
        if (cli_flag(call, option->name)) {
            return cli_usage(call, "--%s does not go with --like, whose cache decides the files",
                             option->name);
        }
    }
    return CLI_OK;
}

static int run(const cli_call *call) {
    cli_recipe recipe;
    tw_convert_options *options = &recipe.options;
    tw_dtype dtype;
    CLI_TRY(cli_read_recipe(call, &recipe));
    CLI_TRY(cli_dtype(call, "dtype", &dtype));
    CLI_TRY(cli_read_part(call, &options->part, &options->part_count));
    options->dtype = cli_flag(call, "dtype") ? &dtype : NULL;
    options->dry_run = cli_flag(call, "dry-run");
    options->force = cli_flag(call, "force");
    options->folder_is_root = cli_flag(call, "cache-root");
    if (options->folder_is_root == cli_flag(call, "output")) {
        return cli_usage(call, "convert needs --output DIR or --cache-root DIR%s",
                         options->folder_is_root ? ", but not both" : "");
    }
    const char *folder = cli_value(call, options->folder_is_root ? "cache-root" : "output");
    const char *like = cli_value(call, "like");
    if (like) {
        CLI_TRY(refuse_flags_that_like_decides(call));
    }

    cli_progress progress;
    tw_cache_report *report;
    tw_error error;
    cli_progress_begin(call, "Converting", &progress);
    const tw_status status =
        like ? tw_cache_convert_like(call->context, call->operands[0], folder, like, options,
                                     &progress.callback, &report, &error)
             : tw_cache_convert(call->context, call->operands[0], folder, options,
                                &progress.callback, &report, &error);
    const double seconds = cli_progress_end(&progress);
    if (status != TW_OK) {
        return cli_fail(&error);
    }
    CLI_TRY(cli_print_report(call, report));
    if (!options->dry_run) {
        cli_note(call, "Done in %.2f s.", seconds);
    }
    return CLI_OK;
}

const cli_command cli_convert_command = {
    .name = "convert",
    .summary = "Turn a checkpoint into a TT-NN weight cache",
    .operands = "SRC",
    .min_operands = 1,
    .max_operands = 1,
    .description =
        "SRC is a model's folder, a .safetensors file or the index of several. A recipe says how "
        "its tensors become the files that a model loads. With no recipe, each tensor gets one "
        "file under its own name: floating matrices in --dtype, other floats in bfloat16, and "
        "integers as integers. Quantised weights are decoded, or else refused.\n"
        "--mesh-device and --cache-root make the cache that a model of tt-metal's looks for: "
        "config.json chooses the recipe, and both presets are written unless --set preset=P names "
        "one.\n"
        "A second run skips the files that are current, and redoes those that are stale, missing "
        "or damaged.",
    .examples = "tilewright convert model --mesh-device N300 --cache-root caches\n"
                "tilewright convert model -o cache --recipe tt_transformers --mesh 1x8 --dry-run\n"
                "tilewright convert model -o cache --dtype bfloat8_b\n"
                "tilewright convert fine_tune -o other --like cache\n"
                "mpirun -n 4 tilewright convert model -o cache --part auto\n",
    .options =
        (const cli_option[]){
            {.name = "output", .letter = 'o', .value = "DIR", .help = "The cache's folder"},
            {.name = "cache-root",
             .value = "DIR",
             .help = "In place of -o: the model's TT_CACHE_PATH. The cache goes where the model "
                     "looks below it"},
            {.name = "like",
             .value = "CACHE",
             .help = "Make the files of this cache, for a checkpoint of the same architecture"},
            {.name = "dtype",
             .value = "D",
             .help = "For floating matrices (default: the recipe's choice, or bfloat16)"},
            CLI_RECIPE_OPTIONS,
            CLI_OPTION_PART,
            {.name = "dry-run", .help = "List the files and their sizes, and write nothing"},
            {.name = "force",
             .help = "Overwrite files that the manifest does not know, or another model's cache"},
            CLI_OPTION_NO_SYNC,
            {.name = "threads",
             .value = "N",
             .help = "Use N threads (default: one for each usable CPU, up to 8)"},
            CLI_OPTION_JSON,
            CLI_OPTION_QUIET,
            {0},
        },
    .run = run,
};
