#include "cli.h"

static int run(const cli_call *call) {
    const char *output = cli_value(call, "output");
    if (!cli_holds_values(output)) {
        return cli_usage(call, "the output %s must end in .npy or .safetensors", output);
    }
    uint64_t device = 0;
    CLI_TRY(cli_number(call, "device", 0, UINT32_MAX, &device));
    const tw_export_options options = {.size = sizeof options,
                                       .name = cli_value(call, "tensor"),
                                       .one_device = cli_flag(call, "device"),
                                       .device = (uint32_t)device};
    tw_tensorbin *tensorbin;
    tw_error error;
    if (tw_tensorbin_open(call->context, call->operands[0], &tensorbin, &error) != TW_OK) {
        return cli_fail(&error);
    }
    cli_progress progress;
    cli_progress_begin(call, "Unpacking", &progress);
    const tw_status status =
        tw_tensorbin_export(call->context, tensorbin, &options, output, &progress.callback, &error);
    const double seconds = cli_progress_end(&progress);
    if (status == TW_OK && tw_tensorbin_caveat(tensorbin)) {
        cli_warn("%s: %s", call->operands[0], tw_tensorbin_caveat(tensorbin));
    }
    tw_tensorbin_free(tensorbin);
    return status == TW_OK ? cli_report_written(call, output, seconds) : cli_fail(&error);
}

static const cli_option options[] = {
    {.name = "output",
     .letter = 'o',
     .value = "OUT",
     .required = true,
     .help = "Write this .npy or .safetensors file."},
    {.name = "device",
     .value = "N",
     .help = "Take only the piece on this device of the mesh. Devices count from 0, "
             "row by row."},
    {.name = "tensor",
     .value = "KEY",
     .help = "Give the tensor this name in a .safetensors file. The default is tensor."},
    CLI_OPTION_NO_SYNC,
    CLI_OPTION_THREADS,
    CLI_OPTION_JSON,
    CLI_OPTION_QUIET,
    {0},
};

const cli_command cli_unpack_command = {
    .name = "unpack",
    .summary = "Write a .tensorbin file's values as .npy or .safetensors",
    .operands = "IN",
    .min_operands = 1,
    .max_operands = 1,
    .description =
        "Writes the logical values of the .tensorbin file IN, without padding, and with the "
        "pieces of a mesh joined. Block floats become float32, and so does bfloat16 in a .npy "
        "file.",
    .failure = "The exit status is 1 if IN cannot be read, if its pieces cannot be joined, or if "
               "the output cannot be written.",
    .examples = "tilewright unpack weight.tensorbin -o weight.npy\n"
                "tilewright unpack weight.tensorbin --device 1 -o piece.safetensors\n",
    .options = options,
    .run = run,
};
