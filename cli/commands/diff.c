#include "cache_flags.h"

#include <stdlib.h>

static int read_tolerance(const cli_call *call, const char *name, double *tolerance) {
    const char *text = cli_value(call, name);
    if (!text) {
        return CLI_OK;
    }
    char *end;
    *tolerance = strtod(text, &end);
    if (*end || !(*tolerance >= 0)) {
        return cli_usage(call, "--%s takes a number of 0 or more, not \"%s\"", name, text);
    }
    return CLI_OK;
}

static int run(const cli_call *call) {
    tw_diff_options options = {.size = sizeof options, .raw = cli_flag(call, "raw")};
    CLI_TRY(read_tolerance(call, "atol", &options.absolute_tolerance));
    CLI_TRY(read_tolerance(call, "rtol", &options.relative_tolerance));
    cli_progress progress;
    tw_cache_report *report;
    tw_error error;
    cli_progress_begin(call, "Comparing", &progress);
    const tw_status status = tw_cache_diff(call->context, call->operands[0], call->operands[1],
                                           &options, &progress.callback, &report, &error);
    cli_progress_end(&progress);
    return status == TW_OK ? cli_print_report(call, report) : cli_fail(&error);
}

const cli_command cli_diff_command = {
    .name = "diff",
    .summary = "Compare two tensors or two caches by logical index",
    .operands = "A B",
    .min_operands = 2,
    .max_operands = 2,
    .description =
        "Compares the values of A and B by logical index. Each is a .tensorbin file, a cache or "
        "a checkpoint, in any layouts and dtypes. Tensors are paired by their names, without the "
        "dtype and layout that end a file's name. The files that a recipe made are paired "
        "through their manifest.\n"
        "Two values a and b agree if |a - b| <= atol + rtol * |b|.",
    .failure = "The exit status is 1 if anything differs, is on one side only, or cannot be "
               "read.",
    .examples = "tilewright diff ours theirs\n"
                "tilewright diff a.tensorbin b.npy --atol 0.01\n",
    .options =
        (const cli_option[]){
            {.name = "atol",
             .value = "X",
             .help = "Allow this absolute difference. The default is 0."},
            {.name = "rtol",
             .value = "X",
             .help = "Allow this relative difference. The default is 0."},
            CLI_OPTION_RAW,
            CLI_OPTION_THREADS_NEVER_PAST_8,
            CLI_OPTION_JSON,
            CLI_OPTION_QUIET,
            {0},
        },
    .run = run,
};
