#include "tilewright/export.h"
#include "cache_flags.h"

static int run(const cli_call *call) {
    tw_model_export_options options = {.size = sizeof options,
                                       .against = cli_value(call, "against"),
                                       .settings = cli_value(call, "set"),
                                       .dry_run = cli_flag(call, "dry-run"),
                                       .force = cli_flag(call, "force")};
    uint64_t threads = 0;
    tw_dtype dtype;
    CLI_TRY(cli_dtype(call, "dtype", &dtype));
    options.dtype = cli_flag(call, "dtype") ? &dtype : NULL;
    CLI_TRY(cli_number(call, "threads", 1, TW_MAX_THREADS, &threads));
    CLI_TRY(cli_number(call, "shard-size", 1, INT64_MAX, &options.shard_bytes));
    CLI_TRY(cli_read_part(call, &options.part, &options.part_count));
    options.threads = (uint32_t)threads;

    cli_progress progress;
    tw_cache_report *report;
    tw_error error;
    cli_progress_begin(call, "Exporting", &progress);
    const tw_status status =
        tw_model_export(call->context, call->operands[0], cli_value(call, "output"), &options,
                        &progress.callback, &report, &error);
    const double seconds = cli_progress_end(&progress);
    if (status != TW_OK) {
        return cli_fail(&error);
    }
    CLI_TRY(cli_print_report(call, report));
    if (!options.dry_run) {
        cli_note(call, "Done in %.2f s.", seconds);
    }
    return CLI_OK;
}

const cli_command cli_export_command = {
    .name = "export",
    .summary = "Write a Hugging Face folder from a quantised checkpoint or a cache",
    .operands = "SRC",
    .min_operands = 1,
    .max_operands = 1,
    .description =
        "SRC is a checkpoint, as convert takes it. Its quantised weights are decoded, and the "
        "folder "
        "gets its config less the quantisation, and its tokenizer's files, so that from_pretrained "
        "loads it.\n"
        "With --against, SRC is a cache of that checkpoint, and the folder gets exactly the values "
        "that the cache holds, so that any evaluation tool can measure what its dtypes cost.\n"
        "A second run keeps the files that are current, and writes the rest.",
    .examples = "tilewright export model -o model-bf16\n"
                "tilewright export cache --against model -o as-served --set preset=performance\n"
                "mpirun -n 4 tilewright export model -o model-bf16 --part auto\n",
    .options =
        (const cli_option[]){
            {.name = "output",
             .letter = 'o',
             .value = "DIR",
             .required = true,
             .help = "The new model's folder"},
            {.name = "against",
             .value = "CHECKPOINT",
             .help = "SRC is a cache, made from this checkpoint"},
            {.name = "set",
             .repeatable = true,
             .value = "NAME=VALUE,...",
             .help = "Of a cache with several presets, take the files that these values give"},
            {.name = "dtype", .value = "D", .help = "Likewise, of a cache with several dtypes"},
            {.name = "shard-size",
             .value = "BYTES",
             .help = "The most data in one file (default 5000000000)"},
            CLI_OPTION_PART,
            CLI_OPTION_NO_SYNC,
            {.name = "dry-run", .help = "List the files and their sizes, and write nothing"},
            {.name = "force", .help = "Replace files that no export of this model wrote"},
            {.name = "threads",
             .value = "N",
             .help = "Use N threads (default: one for each usable CPU, up to 8)"},
            CLI_OPTION_JSON,
            CLI_OPTION_QUIET,
            {0},
        },
    .run = run,
};
