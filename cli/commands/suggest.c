#include "spec_flags.h"

static int run(const cli_call *call) {
    if (cli_flag(call, "all") && cli_flag(call, "limit")) {
        return cli_usage(call, "give --all or --limit, not both");
    }
    const bool dram = cli_choice(call, "buffer") == 1;
    if (dram && cli_flag(call, "grid")) {
        return cli_usage(call, "--grid is for L1; for fewer DRAM banks, give --chip n150,banks=8");
    }
    const bool json = cli_flag(call, "json");
    uint64_t limit = json || cli_flag(call, "all") ? 0 : 3;
    tw_chip chip;
    tw_spec *spec;
    CLI_TRY(cli_number(call, "limit", 1, UINT32_MAX, &limit));
    CLI_TRY(cli_chip(call, &chip));
    CLI_TRY(cli_spec(call, call->operands[0], NULL, &spec, NULL));
    const tw_suggest_options options = {
        .size = sizeof options,
        .chip = &chip,
        .only = cli_flag(call, "shard")
                    ? (tw_memory_layout)(TW_HEIGHT_SHARDED + cli_choice(call, "shard"))
                    : TW_INTERLEAVED,
        .dram = dram,
        .json = json,
        .limit = (uint32_t)limit,
    };
    tw_text *report;
    tw_error error;
    const tw_status status = tw_suggest(call->context, spec, &options, &report, &error);
    tw_spec_free(spec);
    return status == TW_OK ? cli_print_text(report) : cli_fail(&error);
}

const cli_command cli_suggest_command = {
    .name = "suggest",
    .summary = "Rank the legal shardings of a shape, as ttnn Python",
    .operands = "[SPEC]",
    .max_operands = 1,
    .description =
        "Lists the height, width and block shardings that fit the chip, each as Python that is "
        "ready to paste. Those with the fewest bytes on the busiest core come first, and then "
        "those with the least waste.\n"
        "Give the tensor as for explain. Only its shape, dtype, tile and mesh are used.",
    .failure = "The exit status is 1 if the spec cannot be read or breaks a rule. It is 0 if no "
               "sharding fits.",
    .examples = "tilewright suggest --shape 8x197x768 --dtype bf8\n"
                "tilewright suggest --shape 4096x4096 --chip p150 --buffer dram --shard width\n",
    .options =
        (const cli_option[]){
            CLI_OPTION_SPEC,
            CLI_OPTION_SHAPE,
            CLI_OPTIONS_PAGES,
            CLI_OPTIONS_MESH,
            CLI_OPTION_CHIP,
            {.name = "grid",
             .value = "XxY",
             .help = "In L1, use at most these cores. The default is all the chip's cores."},
            {.name = "buffer", .value = "l1|dram", .help = "Choose the memory. The default is L1."},
            {.name = "shard",
             .value = "height|width|block",
             .help = "List only this kind of sharding."},
            {.name = "limit",
             .value = "N",
             .help = "Show the best N. The default is 3, or all of them with --json."},
            {.name = "all", .help = "Show every sharding that fits."},
            CLI_OPTION_JSON,
            {0},
        },
    .run = run,
};
