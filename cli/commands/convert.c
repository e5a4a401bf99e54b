#include "cache_flags.h"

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
    return status == TW_OK ? cli_print_timed_report(call, report, seconds) : cli_fail(&error);
}

const cli_command cli_convert_command = {
    .name = "convert",
    .summary = "Turn a checkpoint into a TT-NN weight cache",
    .operands = "SRC",
    .min_operands = 1,
    .max_operands = 1,
    .description =
        "Turns the checkpoint SRC into the .tensorbin files that a TT-NN model loads. SRC is a "
        "model's folder, a .safetensors file, the index of several, or the Hub id of a model "
        "that is already downloaded. Quantised weights are decoded, and a scheme that is not "
        "known is refused.\n"
        "For a model of tt-metal's, give --mesh-device and --cache-root. Its config.json then "
        "chooses the recipe, which says how tensors become files. Both presets are written "
        "unless --set preset=NAME chooses one.\n"
        "With no recipe, each tensor gets one file under its own name. Floating matrices take "
        "--dtype, other floats become bfloat16, and integers stay integers.\n"
        "A second run skips the files that are current, and redoes those that are stale, missing "
        "or damaged.",
    .failure = "The exit status is 1 if the checkpoint or the recipe is refused, if a file "
               "cannot be written, or if someone else's file is in the way.",
    .examples = "tilewright convert model --mesh-device N300 --cache-root caches\n"
                "tilewright convert model -o cache --recipe tt_transformers --mesh 1x8 --dry-run\n"
                "tilewright convert model -o cache --dtype bfloat8_b\n"
                "tilewright convert fine_tune -o other --like cache\n"
                "mpirun -n 4 tilewright convert model -o cache --part auto\n",
    .options =
        (const cli_option[]){
            {.name = "output",
             .letter = 'o',
             .value = "DIR",
             .help = "Write the cache into this folder."},
            {.name = "cache-root",
             .value = "DIR",
             .help = "Write the cache where the model will look for it when DIR is its "
                     "TT_CACHE_PATH. This takes the place of --output."},
            {.name = "like",
             .value = "CACHE",
             .help = "Make the same files as this cache has. SRC must have the same "
                     "architecture, as a fine-tune does."},
            {.name = "dtype",
             .value = "DTYPE",
             .help = "Store floating matrices in this dtype. The default is the recipe's "
                     "choice, or else bfloat16."},
            CLI_RECIPE_OPTIONS,
            CLI_OPTION_PART,
            CLI_OPTION_DRY_RUN,
            {.name = "force",
             .help = "Overwrite files that the manifest does not know, or another model's "
                     "cache."},
            CLI_OPTION_NO_SYNC,
            CLI_OPTION_THREADS_UP_TO_8,
            CLI_OPTION_JSON,
            CLI_OPTION_QUIET,
            {0},
        },
    .run = run,
};
