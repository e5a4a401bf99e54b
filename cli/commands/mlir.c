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
     .help = "Print each finding with its file, line and column. A finding is a broken "
             "rule of the verifier, a memref that contradicts its shape and grid, or a "
             "shard that is larger than L1."},
    CLI_OPTION_JSON,
    {.name = "html", .help = "Write a page with a sortable table and a picture of each layout."},
    {.name = "output",
     .letter = 'o',
     .value = "FILE",
     .help = "Write to FILE instead of standard output."},
    {.name = "generation",
     .value = "N",
     .help = "Check by the rules of one generation, from g1 to g6, which is the "
             "current one. By default any that fits the syntax will do."},
    {.name = "chip",
     .value = "CHIP",
     .help = "Choose the chip as for explain, such as p150 or n300,dispatch=worker. "
             "The default is the dump's own, or else n150."},
    CLI_OPTION_QUIET,
    {0},
};

const cli_command cli_mlir_command = {
    .name = "mlir",
    .summary = "List and check the tensor layouts in a tt-mlir dump",
    .operands = "[FILE]",
    .max_operands = 1,
    .description =
        "Lists each distinct tensor type that has a layout, with its uses and its bytes in each "
        "core. The types that waste the most come first. It also estimates the peak L1 that "
        "tensors hold in each function.\n"
        "With no FILE, it reads standard input. Log lines around the module are skipped.",
    .failure = "The exit status is 1 if the dump cannot be read or parsed, or if --check has a "
               "finding.",
    .examples = "tilewright mlir model.ttnn.mlir\n"
                "tilewright mlir model.ttnn.mlir --check --generation g6\n"
                "tilewright mlir model.ttnn.mlir --html -o layouts.html\n",
    .options = options,
    .run = run,
};
