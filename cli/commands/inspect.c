#include "cli.h"

#include <inttypes.h>

static int run(const cli_call *call) {
    const char *path = call->operands[0];
    const tw_inspect_options options = {.size = sizeof options, .json = cli_flag(call, "json")};
    tw_text *report;
    uint64_t bad_files;
    tw_error error;
    if (tw_inspect(call->context, path, &options, &report, &bad_files, &error) != TW_OK) {
        return cli_fail(&error);
    }
    cli_print_text(report);
    if (bad_files > 0) {
        return cli_error("%" PRIu64 " of the files in %s cannot be read", bad_files, path);
    }
    return CLI_OK;
}

const cli_command cli_inspect_command = {
    .name = "inspect",
    .summary = "Describe a .tensorbin file, a weight cache or a checkpoint",
    .operands = "PATH",
    .min_operands = 1,
    .max_operands = 1,
    .description =
        "Describes a .tensorbin file, a folder with such files at any depth, a checkpoint or a "
        ".npy file. It reads only their headers. For one .tensorbin file, --json prints a SPEC "
        "that pack takes as it is.",
    .failure = "The exit status is 1 if any file cannot be read.",
    .examples = "tilewright inspect cache\n"
                "tilewright inspect weight.tensorbin --json\n",
    .options = (const cli_option[]){CLI_OPTION_JSON, {0}},
    .run = run,
};
