#include "cache_flags.h"

static int run(const cli_call *call) {
    const tw_verify_options options = {.size = sizeof options,
                                       .against = cli_value(call, "against")};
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
    .description = "Checks each file against its checksum in the manifest, and that none is "
                   "missing. A file with no record, such as one that TT-NN wrote, is checked for "
                   "its structure and its sizes, and for data that looks uninitialised. Exits with "
                   "1 if anything is wrong.",
    .examples = "tilewright verify cache\n"
                "tilewright verify cache --against model\n",
    .options =
        (const cli_option[]){
            {.name = "against",
             .value = "SRC",
             .help = "Also check that this checkpoint gives the same files"},
            CLI_OPTION_THREADS,
            CLI_OPTION_JSON,
            CLI_OPTION_QUIET,
            {0},
        },
    .run = run,
};
