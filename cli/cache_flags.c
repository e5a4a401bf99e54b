#include "cache_flags.h"

#include <string.h>

int cli_read_settings(const cli_call *call, const char **settings) {
    *settings = cli_value(call, "set");
    if (*settings && !strchr(*settings, '=')) {
        return cli_usage(call, "--set takes NAME=VALUE, not \"%s\"", *settings);
    }
    return CLI_OK;
}

int cli_read_recipe(const cli_call *call, cli_recipe *recipe) {
    tw_shape mesh = {0};
    CLI_TRY(cli_shape(call, "mesh", &mesh));
    if (cli_flag(call, "mesh") && (mesh.rank != 2 || mesh.dims[0] == 0 || mesh.dims[1] == 0)) {
        return cli_usage(call, "--mesh takes rows and columns, as in 1x8, not \"%s\"",
                         cli_value(call, "mesh"));
    }
    const char *settings;
    CLI_TRY(cli_read_settings(call, &settings));
    const char *chip = cli_value(call, "chip");
    if (cli_flag(call, "mesh-device") && (chip || cli_flag(call, "mesh"))) {
        return cli_usage(call, "--mesh-device gives the chip and the mesh, so leave out --%s",
                         chip ? "chip" : "mesh");
    }
    tw_error error;
    recipe->chip.size = sizeof recipe->chip;
    if (chip && tw_chip_from_name(chip, &recipe->chip, &error) != TW_OK) {
        return cli_usage(call, "--chip: %s", error.message);
    }
    recipe->options = (tw_convert_options){.size = sizeof recipe->options,
                                           .recipe = cli_value(call, "recipe"),
                                           .settings = settings,
                                           .rounding = (tw_rounding)cli_choice(call, "rounding"),
                                           .chip = chip ? &recipe->chip : NULL,
                                           .mesh = {mesh.dims[0], mesh.dims[1]},
                                           .threads = call->threads,
                                           .via_bfloat16 = cli_flag(call, "via-bfloat16"),
                                           .round_once = cli_flag(call, "round-once"),
                                           .raw = cli_flag(call, "raw"),
                                           .mesh_device = cli_value(call, "mesh-device")};
    if (recipe->options.via_bfloat16 && recipe->options.round_once) {
        return cli_usage(call, "give either --via-bfloat16 or --round-once");
    }
    return CLI_OK;
}

static bool scan_count(const char **text, char end, uint32_t *count) {
    uint64_t number;
    const bool is_count = cli_scan_number(text, &number) && **text == end && number <= UINT32_MAX;
    *count = (uint32_t)number;
    ++*text;
    return is_count;
}

int cli_read_part(const cli_call *call, uint32_t *index, uint32_t *count) {
    const char *part = cli_value(call, "part");
    if (!part) {
        return CLI_OK;
    }
    if (strcmp(part, "auto") == 0) {
        tw_error error;
        if (tw_cache_part_from_launcher(index, count, &error) != TW_OK) {
            return cli_usage(call, "--part auto: %s", error.message);
        }
        return CLI_OK;
    }
    const char *at = part;
    if (!scan_count(&at, '/', index) || !scan_count(&at, '\0', count) || *index > *count ||
        *count == 0) {
        return cli_usage(call, "--part takes auto, or K/N with K up to N, not \"%s\"", part);
    }
    return CLI_OK;
}

int cli_print_report(const cli_call *call, tw_cache_report *report) {
    const bool passed = tw_cache_report_passed(report);
    if (cli_flag(call, "json")) {
        fputs(tw_cache_report_json(report), stdout);
    } else if (!passed || !cli_flag(call, "quiet")) {
        fputs(tw_cache_report_text(report), stdout);
    }
    fflush(stdout);
    cli_warn_of_each_line(tw_cache_report_warnings(report));
    tw_cache_report_free(report);
    return passed ? CLI_OK : CLI_FAILED;
}

int cli_print_timed_report(const cli_call *call, tw_cache_report *report, double seconds) {
    CLI_TRY(cli_print_report(call, report));
    if (!cli_flag(call, "dry-run")) {
        cli_note(call, "Done in %.2f s.", seconds);
    }
    return CLI_OK;
}
