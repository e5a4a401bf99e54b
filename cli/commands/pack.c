#include "spec_flags.h"

#include <string.h>

/* As in TT-NN, an integer that does not fit keeps its low bits. A first try that refuses such a
 * value is how we learn of it, and can warn. */
static tw_status write_file(const cli_call *call, const tw_checkpoint *checkpoint,
                            const tw_spec *spec, double pad_value, cli_progress *progress,
                            tw_error *error) {
    const char *name = cli_value(call, "tensor");
    const char *output = cli_value(call, "output");
    tw_pack_options options = {.size = sizeof options,
                               .pad_value = pad_value,
                               .rounding = (tw_rounding)cli_choice(call, "rounding"),
                               .via_bfloat16 = cli_flag(call, "via-bfloat16"),
                               .check_range = true};
    tw_status status = tw_checkpoint_pack(call->context, checkpoint, name, spec, &options, output,
                                          &progress->callback, error);
    if (status == TW_ERROR_INVALID) {
        const tw_error refusal = *error;
        options.check_range = false;
        status = tw_checkpoint_pack(call->context, checkpoint, name, spec, &options, output,
                                    &progress->callback, error);
        cli_progress_end(progress);
        if (status == TW_OK) {
            cli_warn("%s; as in TT-NN, such values keep their low bits", refusal.message);
        }
    }
    return status;
}

static void warn_about_loading(const tw_spec *spec, const char *output) {
    const char *warning = tw_tensorbin_warning(spec);
    if (warning) {
        cli_warn("%s: %s", output, warning);
    }
    if (!cli_has_suffix(output, ".tensorbin")) {
        cli_warn("%s: ttnn.load_tensor opens only names that end in .tensorbin", output);
    }
}

static int warn_about_codes(const cli_call *call, const tw_checkpoint *checkpoint) {
    const char *name = cli_value(call, "tensor");
    tw_text *warning;
    tw_error error;
    if (tw_checkpoint_warning(checkpoint, name, &warning, &error) != TW_OK) {
        return cli_fail(&error);
    }
    if (*tw_text_data(warning)) {
        cli_warn("%s: %s", name ? name : call->operands[0], tw_text_data(warning));
    }
    tw_text_free(warning);
    return CLI_OK;
}

static int pack_tensor(const cli_call *call, const tw_checkpoint *checkpoint) {
    const char *output = cli_value(call, "output");
    /* Such a name may be another file of the checkpoint. */
    if (cli_holds_values(output)) {
        return cli_usage(call, "pack writes a .tensorbin file, which cannot be named %s", output);
    }
    tw_array data = {.size = sizeof data};
    tw_error error;
    if (tw_checkpoint_describe(checkpoint, cli_value(call, "tensor"), &data.dtype, &data.shape,
                               &error) != TW_OK) {
        return cli_error("%s%s", error.message,
                         error.status == TW_ERROR_INVALID ? ", with --tensor" : "");
    }
    CLI_TRY(warn_about_codes(call, checkpoint));
    tw_spec *spec;
    double pad_value;
    CLI_TRY(cli_spec(call, NULL, &data, &spec, &pad_value));

    cli_progress progress;
    cli_progress_begin(call, "Packing", &progress);
    const tw_status status = write_file(call, checkpoint, spec, pad_value, &progress, &error);
    const double seconds = cli_progress_end(&progress);
    if (status == TW_OK) {
        warn_about_loading(spec, output);
    }
    tw_spec_free(spec);
    return status == TW_OK ? cli_report_written(call, output, seconds) : cli_fail(&error);
}

static int run(const cli_call *call) {
    const char *output = cli_value(call, "output");
    if (strcmp(output, "-") == 0) {
        return cli_usage(call, "pack cannot write to standard output; give a file's name");
    }
    if (cli_flag(call, "grid") && !cli_flag(call, "shard")) {
        return cli_usage(call, "--grid needs --shard");
    }
    tw_checkpoint *checkpoint;
    tw_error error;
    if (tw_checkpoint_open(call->context, call->operands[0], &checkpoint, &error) != TW_OK) {
        return cli_fail(&error);
    }
    const int status = pack_tensor(call, checkpoint);
    tw_checkpoint_free(checkpoint);
    return status;
}

static const cli_option options[] = {
    {.name = "output",
     .letter = 'o',
     .value = "OUT",
     .required = true,
     .help = "Write this .tensorbin file."},
    {.name = "tensor", .value = "KEY", .help = "Take this tensor, if FILE holds more than one."},
    CLI_OPTION_SPEC,
    CLI_OPTIONS_PAGES,
    CLI_OPTIONS_SHARDING,
    CLI_OPTIONS_MESH,
    CLI_OPTION_CHIP,
    CLI_OPTION_ROUNDING,
    {.name = "via-bfloat16",
     .help = "Round to bfloat16 on the way to a block float. The current TT-NN does so for a "
             "sharded tensor, and for float16, float64, int16 and int64 data."},
    CLI_OPTION_NO_SYNC,
    CLI_OPTION_THREADS,
    CLI_OPTION_JSON,
    CLI_OPTION_QUIET,
    {0},
};

const cli_command cli_pack_command = {
    .name = "pack",
    .summary = "Write one tensor as a .tensorbin file",
    .operands = "FILE",
    .min_operands = 1,
    .max_operands = 1,
    .description =
        "Writes one tensor of a .safetensors file, a checkpoint's folder or a .npy file as a "
        ".tensorbin file. Give the layout with --spec or with flags.\n"
        "By default the tensor is in 32x32 tiles, interleaved in DRAM. It keeps its dtype, or "
        "takes the nearest that TT-NN has.",
    .failure = "The exit status is 1 if the tensor cannot be read, if the spec breaks a rule, or "
               "if the file cannot be written.",
    .examples =
        "tilewright pack x.npy --dtype bfloat8_b -o x.tensorbin\n"
        "tilewright pack x.npy --shard block --grid 8x8 -o x.tensorbin\n"
        "tilewright pack model --tensor model.norm.weight --spec spec.json -o n.tensorbin\n",
    .options = options,
    .run = run,
};
