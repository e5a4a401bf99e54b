#include "generation.h"
#include "spec_flags.h"

#include <stdlib.h>
#include <string.h>

static int save_picture(const cli_call *call, const tw_spec *spec,
                        const tw_explain_options *options) {
    tw_text *picture;
    tw_error error;
    if (tw_draw(call->context, spec, TW_FORMAT_SVG, options, &picture, &error) != TW_OK) {
        return cli_fail(&error);
    }
    return cli_save_text(picture, cli_value(call, "svg"));
}

/* These have to be checked against the spec of a text. */
static bool has_page_flags(const cli_call *call) {
    return cli_flag(call, "dtype") || cli_flag(call, "layout") || cli_flag(call, "tile");
}

/* A pasted attribute is printed again from its own text, so that a detour loses nothing. */
static int find_mlir_type(const cli_call *call, const cli_spec_source *source,
                          tw_mlir_type **type) {
    const cli_input *input = &source->input;
    if (input->text && !source->options.shape && !has_page_flags(call) &&
        tw_mlir_parse(call->context, input->text, input->length, type, NULL) == TW_OK) {
        return CLI_OK;
    }
    tw_spec *spec;
    tw_text *losses;
    tw_error error;
    CLI_TRY(cli_spec_from_source(call, source, &spec, NULL));
    const tw_status status =
        tw_mlir_from_spec(call->context, spec, &source->chip, type, &losses, &error);
    tw_spec_free(spec);
    if (status != TW_OK) {
        return cli_fail(&error);
    }
    cli_warn_of_each_line(tw_text_data(losses));
    tw_text_free(losses);
    return CLI_OK;
}

static int print_mlir(const cli_call *call, const cli_spec_source *source) {
    uint32_t generation = 0;
    tw_mlir_type *type;
    CLI_TRY(cli_generation(call, &generation));
    CLI_TRY(find_mlir_type(call, source, &type));
    const tw_mlir_options options = {sizeof options, &source->chip, generation};
    tw_text *text;
    tw_error error;
    const tw_status status = tw_mlir_print(call->context, type, &options, &text, &error);
    tw_mlir_type_free(type);
    return status == TW_OK ? cli_print_text(text) : cli_fail(&error);
}

/* A text is explained as it stands: an MLIR type says more than its spec, and may have none. */
static int print_report(const cli_call *call, const cli_spec_source *source, const tw_spec *spec,
                        const tw_explain_options *options) {
    const cli_input *input = &source->input;
    tw_text *report;
    tw_error error;
    const tw_status status = input->text
                                 ? tw_explain_text(call->context, input->text, input->length,
                                                   &source->options, options, &report, &error)
                                 : tw_explain(call->context, spec, options, &report, &error);
    return status == TW_OK ? cli_print_text(report) : cli_fail_in_source(source, &error);
}

static bool needs_spec(const cli_call *call, const cli_spec_source *source) {
    return !source->input.text || cli_flag(call, "svg") || has_page_flags(call);
}

static int explain(const cli_call *call, const cli_spec_source *source) {
    tw_shape at;
    CLI_TRY(cli_shape(call, "at", &at));
    const tw_explain_options options = {
        .size = sizeof options,
        .chip = &source->chip,
        .at = cli_flag(call, "at") ? &at : NULL,
        .json = cli_flag(call, "json"),
        .pages = cli_flag(call, "pages"),
        .color = cli_wants_colour(),
        .columns = cli_terminal_columns(stdout),
    };
    tw_spec *spec = NULL;
    if (needs_spec(call, source)) {
        CLI_TRY(cli_spec_from_source(call, source, &spec, NULL));
    }
    const char *svg = cli_value(call, "svg");
    int status = svg ? save_picture(call, spec, &options) : CLI_OK;
    if (status == CLI_OK && !(svg && strcmp(svg, "-") == 0)) {
        status = print_report(call, source, spec, &options);
    }
    tw_spec_free(spec);
    return status;
}

static int run(const cli_call *call) {
    static const char *const report_flags[] = {"json", "pages", "at", "svg"};
    const bool as_mlir = cli_flag(call, "mlir") || cli_flag(call, "generation");
    for (size_t i = 0; as_mlir && i < sizeof report_flags / sizeof *report_flags; i++) {
        if (cli_flag(call, report_flags[i])) {
            return cli_usage(call, "--mlir prints the type alone, without --%s", report_flags[i]);
        }
    }
    const char *svg = cli_value(call, "svg");
    if (svg && strcmp(svg, "-") == 0 && cli_flag(call, "json")) {
        return cli_usage(call, "--svg - and --json both need standard output");
    }
    cli_spec_source source;
    CLI_TRY(cli_read_spec_source(call, call->operands[0], NULL, &source));
    const int status = as_mlir ? print_mlir(call, &source) : explain(call, &source);
    free(source.input.text);
    return status;
}

const cli_command cli_explain_command = {
    .name = "explain",
    .summary = "Show a layout's pages, shards, cores and waste",
    .operands = "[SPEC]",
    .max_operands = 1,
    .description =
        "Describes and draws a tensor's layout, and says whether it fits the chip.\n"
        "Give the tensor with --shape and other flags, or as SPEC. SPEC is JSON, a .tensorbin "
        "file, a MemoryConfig, ShardSpec or TensorSpec as TT-NN prints it, or an MLIR tensor "
        "type. It may also be a file with such a text, or - for standard input. A MemoryConfig "
        "needs --shape beside it.",
    .failure = "The exit status is 1 if the spec cannot be read or breaks a rule. It is 0 for a "
               "legal tensor that does not fit the chip.",
    .examples = "tilewright explain --shape 8x197x768 --dtype bf8 --shard block --grid 8x8\n"
                "tilewright explain --shape 2x50x100 --shard height --at 0,5,17 --svg layout.svg\n"
                "tilewright explain weight.tensorbin --chip p150 --pages --json\n",
    .options =
        (const cli_option[]){
            CLI_OPTION_SPEC,
            CLI_OPTION_SHAPE,
            CLI_OPTIONS_PAGES,
            CLI_OPTIONS_SHARDING,
            CLI_OPTIONS_MESH,
            CLI_OPTION_CHIP,
            {.name = "at",
             .value = "INDEX",
             .help = "Locate the element at this index, such as 0,5,17."},
            {.name = "pages", .help = "List the pages in each core or bank."},
            {.name = "svg",
             .value = "FILE",
             .help = "Also write the picture as SVG. With - for FILE, print the SVG alone."},
            {.name = "mlir", .help = "Print the spec as an MLIR tensor type, and nothing else."},
            {.name = "generation",
             .value = "N",
             .help = "Do as --mlir does, in the syntax of one of tt-mlir's generations, g1 to "
                     "g6."},
            CLI_OPTION_JSON,
            {0},
        },
    .run = run,
};
