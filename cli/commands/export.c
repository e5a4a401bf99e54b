#include "tilewright/export.h"

#include "cache_flags.h"

static int run(const cli_call *call) {
    tw_cache_export_options options = {.size = sizeof options,
                                       .against = cli_value(call, "against"),
                                       .threads = call->threads,
                                       .dry_run = cli_flag(call, "dry-run"),
                                       .force = cli_flag(call, "force")};
    tw_dtype dtype;
    CLI_TRY(cli_dtype(call, "dtype", &dtype));
    options.dtype = cli_flag(call, "dtype") ? &dtype : NULL;
    CLI_TRY(cli_read_settings(call, &options.settings));
    CLI_TRY(cli_number(call, "shard-size", 1, INT64_MAX, &options.shard_bytes));
    CLI_TRY(cli_read_part(call, &options.part, &options.part_count));

    cli_progress progress;
    tw_cache_report *report;
    tw_error error;
    cli_progress_begin(call, "Exporting", &progress);
    const tw_status status =
        tw_cache_export(call->context, call->operands[0], cli_value(call, "output"), &options,
                        &progress.callback, &report, &error);
    const double seconds = cli_progress_end(&progress);
    return status == TW_OK ? cli_print_timed_report(call, report, seconds) : cli_fail(&error);
}

const cli_command cli_export_command = {
    .name = "export",
    .summary = "Write a Hugging Face folder from a quantised checkpoint or a cache",
    .operands = "SRC",
    .min_operands = 1,
    .max_operands = 1,
    .description =
        "Writes a Hugging Face folder that from_pretrained loads. SRC is a checkpoint, as "
        "convert takes it. Its quantised weights are decoded to bfloat16. The folder also gets "
        "the config without its quantisation, and the tokenizer's files.\n"
        "With --against, SRC is a cache of that checkpoint. The folder then gets exactly the "
        "values that the cache holds, so that any evaluation tool can measure what its dtypes "
        "cost.\n"
        "A second run keeps the files that are current, and writes the rest.",
    .failure = "The exit status is 1 if the checkpoint or the cache is refused, if a file cannot "
               "be written, or if someone else's file is in the way.",
    .examples = "tilewright export model -o model-bf16\n"
                "tilewright export cache --against model -o as-served --set preset=performance\n"
                "mpirun -n 4 tilewright export model -o model-bf16 --part auto\n",
    .options =
        (const cli_option[]){
            {.name = "output",
             .letter = 'o',
             .value = "DIR",
             .required = true,
             .help = "Write the model into this folder."},
            {.name = "against",
             .value = "CHECKPOINT",
             .help = "Take SRC as a cache that was made from this checkpoint."},
            {.name = "set",
             .repeatable = true,
             .value = "NAME=VALUE,...",
             .help = "If the cache holds several presets, take the files that these values of "
                     "its recipe give. This flag may be repeated."},
            {.name = "dtype",
             .value = "DTYPE",
             .help = "If the cache holds several dtypes, take the files that convert makes for "
                     "this one."},
            {.name = "shard-size",
             .value = "BYTES",
             .help = "Put at most this much data in one .safetensors file. The default is "
                     "5000000000."},
            CLI_OPTION_PART,
            CLI_OPTION_NO_SYNC,
            CLI_OPTION_DRY_RUN,
            {.name = "force",
             .help = "Overwrite files that no export of this model wrote. With --part, also "
                     "overwrite shards that have other values."},
            CLI_OPTION_THREADS_UP_TO_8,
            CLI_OPTION_JSON,
            CLI_OPTION_QUIET,
            {0},
        },
    .run = run,
};
