#include "cache_flags.h"

/* clang-format off */
#define CONVERSION_OPTIONS \
    CLI_RECIPE_OPTIONS, \
    {.name = "dtype", .value = "DTYPE", \
     .help = "Expect floating matrices in this dtype, as convert would make them."}
/* clang-format on */

/* NULL if none is given. */
static const char *first_conversion_flag(const cli_call *call) {
    const cli_option options[] = {CONVERSION_OPTIONS};
    for (size_t i = 0; i < sizeof options / sizeof *options; i++) {
        if (cli_flag(call, options[i].name)) {
            return options[i].name;
        }
    }
    return NULL;
}

static int run(const cli_call *call) {
    const char *flag = first_conversion_flag(call);
    if (flag && !cli_flag(call, "against")) {
        return cli_usage(call, "--%s needs --against, the checkpoint to compare with", flag);
    }
    cli_recipe recipe;
    tw_dtype dtype;
    CLI_TRY(cli_read_recipe(call, &recipe));
    CLI_TRY(cli_dtype(call, "dtype", &dtype));
    recipe.options.dtype = cli_flag(call, "dtype") ? &dtype : NULL;
    const tw_verify_options options = {.size = sizeof options,
                                       .against = cli_value(call, "against"),
                                       .conversion = flag ? &recipe.options : NULL};
    cli_progress progress;
    tw_cache_report *report;
    tw_error error;
    cli_progress_begin(call, "Verifying", &progress);
    const tw_status status = tw_cache_verify(call->context, call->operands[0], &options,
                                             &progress.callback, &report, &error);
    cli_progress_end(&progress);
    return status == TW_OK ? cli_print_report(call, report) : cli_fail(&error);
}

const cli_command cli_verify_command = {
    .name = "verify",
    .summary = "Check that a weight cache is whole, and name each bad file",
    .operands = "DIR",
    .min_operands = 1,
    .max_operands = 1,
    .description =
        "Checks each file of a cache against its checksum in the manifest, and that none is "
        "missing. DIR is a cache, or a folder with caches below it.\n"
        "A file with no record, such as one that TT-NN wrote, is checked for its structure and "
        "its sizes, and for data that looks uninitialised. To check every byte of such a file, "
        "give --against and the flags that convert would need.",
    .failure = "The exit status is 1 if any file is missing, damaged, stale or suspect, or "
               "cannot be checked.",
    .examples = "tilewright verify cache\n"
                "tilewright verify cache --against model\n"
                "tilewright verify theirs --against model --recipe tt_transformers --mesh 1x2\n",
    .options =
        (const cli_option[]){
            {.name = "against",
             .value = "CHECKPOINT",
             .help = "Also check that this checkpoint gives the same files."},
            CONVERSION_OPTIONS,
            CLI_OPTION_THREADS_NEVER_PAST_8,
            CLI_OPTION_JSON,
            CLI_OPTION_QUIET,
            {0},
        },
    .run = run,
};
