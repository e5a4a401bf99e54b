#include "tilewright/split.h"

#include "spec_flags.h"

#include <string.h>

static int report(const cli_call *call, const tw_spec *spec, const tw_chip *chip) {
    const char *svg = cli_value(call, "svg");
    tw_text *text;
    tw_error error;
    if (svg) {
        if (tw_split_report(call->context, spec, chip, TW_FORMAT_SVG, &text, &error) != TW_OK) {
            return cli_fail(&error);
        }
        CLI_TRY(cli_save_text(text, svg));
        if (strcmp(svg, "-") == 0) {
            return CLI_OK;
        }
    }
    const tw_format format = cli_flag(call, "json") ? TW_FORMAT_JSON : TW_FORMAT_TEXT;
    if (tw_split_report(call->context, spec, chip, format, &text, &error) != TW_OK) {
        return cli_fail(&error);
    }
    return cli_print_text(text);
}

static int run(const cli_call *call) {
    tw_chip chip;
    tw_spec *spec;
    CLI_TRY(cli_chip(call, &chip));
    CLI_TRY(cli_spec(call, call->operands[0], NULL, &spec, NULL));
    const int status = report(call, spec, &chip);
    tw_spec_free(spec);
    return status;
}

static const cli_option options[] = {
    CLI_OPTION_SPEC,
    CLI_OPTION_SHAPE,
    CLI_OPTIONS_PAGES,
    {.name = "grid",
     .value = "XxY",
     .help = "Use a grid of this size. The default is all the chip's cores."},
    CLI_OPTION_CHIP,
    {.name = "svg",
     .value = "FILE",
     .help = "Also write the picture as SVG. With - for FILE, print the SVG alone."},
    CLI_OPTION_JSON,
    {0},
};

const cli_command cli_split_command = {
    .name = "split",
    .summary = "Show how tilizing or untilizing a tensor divides over cores",
    .operands = "[SPEC]",
    .max_operands = 1,
    .description =
        "Compares five ways to split an interleaved tensor's tiles over cores: by rows, by "
        "columns, in square blocks as TT-NN's tilize does, in balanced oblong blocks, and as "
        "TT-NN's untilize does. The core with the most tiles decides how long the operation "
        "takes.\n"
        "Give the tensor as for explain.",
    .failure = "The exit status is 1 if the spec cannot be read, breaks a rule or is sharded.",
    .examples = "tilewright split --shape 12800x16200 --grid 8x8\n"
                "tilewright split --shape 2x32x6144 --chip p150 --svg split.svg\n",
    .options = options,
    .run = run,
};
