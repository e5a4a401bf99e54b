/* Reports on a whole dump, for terminals and for scripts. */
#include "base/arith.h"
#include "report/describe.h"
#include "report/mlir_html.h"
#include "report/mlir_type.h"

static void put_terminal(tw_text *text, const char *string) {
    twi_text_put_terminal(text, string, strlen(string));
}

static void put_findings(tw_text *text, const tw_mlir_dump *dump) {
    for (size_t i = 0; i < dump->finding_count; i++) {
        const twi_mlir_dump_finding *finding = &dump->findings[i];
        put_terminal(text, dump->name);
        twi_text_printf(text, ":%" PRIu64 ":%" PRIu64 ": error: %s [%s]\n", finding->position.line,
                        finding->position.column, finding->message, finding->rule);
    }
}

static tw_status put_row(void *user, const twi_mlir_entry *entry, const twi_judged_type *judged,
                         tw_error *error) {
    (void)error;
    tw_text *text = user;
    const tw_mlir_info *info = &judged->type->info;
    const twi_mlir_cost *cost = &entry->cost;
    const twi_label unknown = {"-"};
    twi_text_printf(text, "%10s %6s %13s %13s %6" PRIu64 " %7" PRIu64 "  %s %s, ",
                    (cost->has_spec ? twi_bytes_label(twi_mlir_waste_bytes(cost)) : unknown).text,
                    (cost->has_spec ? twi_mlir_waste_label(cost) : unknown).text,
                    twi_count_label(cost->attribute_bytes).text,
                    (cost->has_spec ? twi_count_label(cost->runtime_bytes) : unknown).text,
                    entry->uses, entry->position.line, twi_mlir_shape_label(&info->shape).text,
                    info->dtype);
    twi_mlir_put_placement(text, info);
    if (!cost->has_spec) {
        twi_text_printf(text, " (no spec: %s)", judged->verdict.no_spec.message);
    }
    twi_text_put(text, "\n");
    return TW_OK;
}

static void put_peaks(tw_text *text, const tw_mlir_dump *dump) {
    size_t idle = 0;
    twi_text_put(
        text,
        "\nPeak L1 held by tensors in each core (operations' own buffers are not counted):\n");
    for (size_t i = 0; i < dump->function_count; i++) {
        const twi_mlir_function *function = &dump->functions[i];
        idle += !function->peak_line;
        if (function->peak_line) {
            twi_text_put(text, "  @");
            put_terminal(text, function->name);
            twi_text_printf(text,
                            ": %s bytes (%s of L1) in %" PRIu64 " tensor%s, at line %" PRIu64 "\n",
                            twi_count_label(function->peak_bytes).text,
                            twi_mlir_peak_label(dump, function).text, function->peak_tensors,
                            twi_plural(function->peak_tensors), function->peak_line);
        }
    }
    if (idle) {
        twi_text_printf(text, "  nothing in %s %sfunction%s\n", twi_count_label(idle).text,
                        idle < dump->function_count ? "other " : "", twi_plural(idle));
    }
}

static tw_status write_text(tw_context *context, const tw_mlir_dump *dump, tw_text *text,
                            tw_error *error) {
    put_terminal(text, dump->name);
    twi_text_put(text, ": ");
    twi_mlir_put_summary(text, dump);
    if (dump->type_count) {
        twi_text_put(text, "\n                    bytes for each core or bank\n"
                           "     waste  share     attribute      run time   uses    line  type\n");
        TWI_TRY(twi_mlir_each_type(context, dump, put_row, text, error));
    }
    if (dump->function_count) {
        put_peaks(text, dump);
    }
    twi_text_put(text, dump->finding_count ? "\n" : "");
    put_findings(text, dump);
    return TW_OK;
}

static void write_position(twi_json *json, twi_position position) {
    twi_json_uint(json, "line", position.line);
    twi_json_uint(json, "column", position.column);
}

static tw_status write_type(void *user, const twi_mlir_entry *entry, const twi_judged_type *judged,
                            tw_error *error) {
    (void)error;
    twi_json *json = user;
    twi_json_begin_object(json, NULL);
    twi_mlir_write_members(json, judged);
    twi_json_uint(json, "uses", entry->uses);
    write_position(json, entry->position);
    twi_json_end_object(json);
    return TW_OK;
}

static void write_chip(twi_json *json, const twi_mlir_target *target) {
    twi_json_begin_object(json, "chip");
    twi_json_string(json, "name", target->chip.name);
    twi_json_uints(json, "worker_grid", (uint64_t[]){target->chip.grid_y, target->chip.grid_x}, 2);
    twi_json_uint(json, "l1_bytes", target->chip.l1_bytes);
    twi_json_uint(json, "l1_reserved_bytes", target->l1_reserved);
    twi_json_uint(json, "dram_banks", target->chip.dram_banks);
    twi_json_end_object(json);
}

static void write_function(twi_json *json, const twi_mlir_function *function) {
    twi_json_begin_object(json, NULL);
    twi_json_string(json, "name", function->name);
    twi_json_uint(json, "line", function->line);
    twi_json_uint(json, "peak_l1_bytes", function->peak_bytes);
    twi_json_uint(json, "peak_tensors", function->peak_tensors);
    if (function->peak_line) {
        twi_json_uint(json, "peak_line", function->peak_line);
    } else {
        twi_json_null(json, "peak_line");
    }
    twi_json_end_object(json);
}

static void write_finding(twi_json *json, const twi_mlir_dump_finding *finding) {
    twi_json_begin_object(json, NULL);
    write_position(json, finding->position);
    twi_json_string(json, "rule", finding->rule);
    twi_json_string(json, "message", finding->message);
    twi_json_end_object(json);
}

static tw_status write_json(tw_context *context, const tw_mlir_dump *dump, tw_text *text,
                            tw_error *error) {
    const twi_era era = twi_era_widened(dump->era);
    twi_json json = {.text = text};
    twi_json_begin_object(&json, NULL);
    twi_json_string(&json, "file", dump->name);
    twi_json_uints(&json, "generations",
                   (uint64_t[]){twi_generation_at(era.first), twi_generation_at(era.last)}, 2);
    write_chip(&json, &dump->target);
    twi_json_begin_array(&json, "types");
    TWI_TRY(twi_mlir_each_type(context, dump, write_type, &json, error));
    twi_json_end_array(&json);
    twi_json_begin_array(&json, "functions");
    for (size_t i = 0; i < dump->function_count; i++) {
        write_function(&json, &dump->functions[i]);
    }
    twi_json_end_array(&json);
    twi_json_begin_array(&json, "findings");
    for (size_t i = 0; i < dump->finding_count; i++) {
        write_finding(&json, &dump->findings[i]);
    }
    twi_json_end_array(&json);
    twi_json_end_object(&json);
    return TW_OK;
}

static tw_status write_report(tw_context *context, const tw_mlir_dump *dump,
                              tw_mlir_report_format format, tw_text *text, tw_error *error) {
    switch (format) {
    case TW_MLIR_REPORT_TEXT: return write_text(context, dump, text, error);
    case TW_MLIR_REPORT_JSON: return write_json(context, dump, text, error);
    case TW_MLIR_REPORT_HTML: return twi_mlir_write_html(context, dump, text, error);
    case TW_MLIR_REPORT_FINDINGS: put_findings(text, dump); return TW_OK;
    case TW_MLIR_REPORT_SUMMARY: twi_mlir_put_summary(text, dump); return TW_OK;
    }
    return twi_invalid(error, "%d is not a report format", (int)format);
}

tw_status tw_mlir_dump_report(tw_context *context, const tw_mlir_dump *dump,
                              tw_mlir_report_format format, tw_text **report, tw_error *error) {
    tw_text text = twi_text_begin(twi_allocator(context));
    const tw_status status = write_report(context, dump, format, &text, error);
    if (status != TW_OK) {
        twi_text_discard(&text);
        return status;
    }
    return twi_text_finish(&text, report, error);
}
