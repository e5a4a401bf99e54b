#include "cli.h"
#include "generation.h"
#include "spec_flags.h"

#include <stdlib.h>
#include <unistd.h>

static int read_dump(const cli_call *call, tw_mlir_dump **dump) {
    tw_chip chip = {.size = sizeof chip};
    tw_mlir_options options = {.size = sizeof options};
    tw_error error;
    if (cli_value(call, "chip")) {
        CLI_TRY(cli_chip(call, &chip));
        options.chip = &chip;
    }
    CLI_TRY(cli_generation(call, &options.generation));
    cli_input input;
    CLI_TRY(cli_read_file(call->operands[0] ? call->operands[0] : "-", &input));
    const tw_status status =
        tw_mlir_dump_parse(call->context, input.text, input.length,
                           input.path ? input.path : "<stdin>", &options, dump, &error);
    free(input.text);
    return status == TW_OK ? CLI_OK : cli_fail(&error);
}

static tw_mlir_report_format chosen_format(const cli_call *call) {
    if (cli_flag(call, "json")) {
        return TW_MLIR_REPORT_JSON;
    }
    if (cli_flag(call, "html")) {
        return TW_MLIR_REPORT_HTML;
    }
    return cli_flag(call, "check") ? TW_MLIR_REPORT_FINDINGS : TW_MLIR_REPORT_TEXT;
}

static int write_report(const cli_call *call, const tw_mlir_dump *dump) {
    const char *path = cli_value(call, "output");
    tw_text *report;
    tw_error error;
    if (tw_mlir_dump_report(call->context, dump, chosen_format(call), &report, &error) != TW_OK) {
        return cli_fail(&error);
    }
    return cli_save_text(report, path ? path : "-");
}

static int conclude_check(const cli_call *call, const tw_mlir_dump *dump) {
    tw_text *summary;
    tw_error error;
    if (tw_mlir_dump_report(call->context, dump, TW_MLIR_REPORT_SUMMARY, &summary, &error) !=
        TW_OK) {
        return cli_fail(&error);
    }
    fflush(stdout);
    if (!cli_flag(call, "quiet")) {
        fputs(tw_text_data(summary), stderr);
    }
    tw_text_free(summary);
    return tw_mlir_dump_finding_count(dump) ? CLI_FAILED : CLI_OK;
}

static int run(const cli_call *call) {
    if (cli_flag(call, "json") && cli_flag(call, "html")) {
        return cli_usage(call, "give --json or --html, not both");
    }
    if (!call->operands[0] && isatty(STDIN_FILENO)) {
        return cli_usage(call, "give a FILE, or pipe a dump to standard input");
    }
    tw_mlir_dump *dump;
    CLI_TRY(read_dump(call, &dump));
    int status = write_report(call, dump);
    if (status == CLI_OK && cli_flag(call, "check")) {
        status = conclude_check(call, dump);
    }
    tw_mlir_dump_free(dump);
    return status;
}

static const cli_option options[] = {
    {.name = "check",
     .help = "Print each finding as file:line:column, and exit with 1 if there is one"},
    CLI_OPTION_JSON,
    {.name = "html", .help = "Write a page with a sortable table and a picture of each layout"},
    {.name = "output",
     .letter = 'o',
     .value = "FILE",
     .help = "Write to FILE instead of standard output"},
    {.name = "generation",
     .value = "N",
     .help =
         "Check by the rules of g1 to g6, which is today's (default: any that the syntax fits)"},
    {.name = "chip",
     .value = "CHIP",
     .help =
         "A chip as for explain, such as p150 or n300,dispatch=worker (default: the dump's own, "
         "or else n150)"},
    CLI_OPTION_QUIET,
    {0}};

const cli_command cli_mlir_command = {
    .name = "mlir",
    .summary = "List and check the tensor layouts in a tt-mlir dump",
    .operands = "[FILE]",
    .max_operands = 1,
    .description =
        "Lists each distinct tensor type that has a layout, most padding first, with its uses and "
        "its "
        "bytes for each core, and estimates the peak L1 that tensors hold in each function. Reads "
        "standard input if there is no FILE. Log lines around the module are skipped.\n"
        "--check covers the verifier's rules, a memref that contradicts its shape and grid, and a "
        "shard that is larger than L1.",
    .examples = "tilewright mlir model.ttnn.mlir\n"
                "tilewright mlir model.ttnn.mlir --check --generation g6\n"
                "tilewright mlir model.ttnn.mlir --html -o layouts.html\n",
    .options = options,
    .run = run};
