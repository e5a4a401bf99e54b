#include "cache_flags.h"

#include <string.h>

enum { MOST_DTYPES = 8 };

static int read_dtypes(const cli_call *call, tw_dtype *dtypes, size_t *count) {
    for (const char *at = cli_value(call, "dtype"); at && *at; ++*count) {
        if (*count == MOST_DTYPES) {
            return cli_usage(call, "--dtype takes up to %d dtypes", MOST_DTYPES);
        }
        const size_t length = strcspn(at, ", ");
        char name[64];
        snprintf(name, sizeof name, "%.*s", (int)length, at);
        tw_error error;
        if (tw_dtype_from_name(name, &dtypes[*count], &error) != TW_OK) {
            return cli_usage(call, "--dtype: %s", error.message);
        }
        at += length + strspn(at + length, ", ");
    }
    return CLI_OK;
}

static int run(const cli_call *call) {
    cli_recipe recipe;
    tw_dtype dtypes[MOST_DTYPES];
    size_t count = 0;
    CLI_TRY(cli_read_recipe(call, &recipe));
    CLI_TRY(read_dtypes(call, dtypes, &count));
    cli_progress progress;
    tw_cache_report *report;
    tw_error error;
    cli_progress_begin(call, "Measuring", &progress);
    const tw_status status =
        tw_cache_accuracy(call->context, call->operands[0], dtypes, count, &recipe.options,
                          &progress.callback, &report, &error);
    cli_progress_end(&progress);
    return status == TW_OK ? cli_print_report(call, report) : cli_fail(&error);
}

const cli_command cli_accuracy_command = {
    .name = "accuracy",
    .summary = "Measure what each dtype would lose of each weight",
    .operands = "SRC",
    .min_operands = 1,
    .max_operands = 1,
    .description =
        "Measures what each floating matrix of the checkpoint SRC would lose in each dtype, and "
        "lists the worst first. Each line gives the RMS error relative to the weights, the share "
        "of them that become 0, the largest error, the PCC and the size.\n"
        "Give the recipe that you will convert with, because a transpose changes which values "
        "share an exponent.",
    .failure = "The exit status is 1 if the checkpoint or the recipe is refused.",
    .examples = "tilewright accuracy model --recipe tt_transformers\n"
                "tilewright accuracy model --dtype bfloat4_b --rounding device\n",
    .options =
        (const cli_option[]){
            {.name = "dtype",
             .value = "DTYPE,...",
             .help = "Try these dtypes. The default is bfloat8_b,bfloat4_b."},
            CLI_RECIPE_OPTIONS,
            CLI_OPTION_THREADS_UP_TO_8,
            CLI_OPTION_JSON,
            {0},
        },
    .run = run,
};
