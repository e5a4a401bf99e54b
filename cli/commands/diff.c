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
        "A and B are .tensorbin files, caches or checkpoints, in any layouts and dtypes. "
        "Tensors are paired by name, without the dtype and the layout in it. Values "
        "agree if |a - b| <= atol + rtol * |b|. Exits with 1 if anything differs.",
    .examples = "tilewright diff ours theirs\n"
                "tilewright diff a.tensorbin b.npy --atol 0.01\n",
    .options =
        (const cli_option[]){
            {.name = "atol", .value = "X", .help = "The absolute tolerance (default 0)"},
            {.name = "rtol", .value = "X", .help = "The relative tolerance (default 0)"},
            CLI_OPTION_RAW,
            CLI_OPTION_THREADS,
            CLI_OPTION_JSON,
            CLI_OPTION_QUIET,
            {0},
        },
    .run = run,
};
