#include "cache/report.h"

#include <stdio.h>
#include <string.h>

tw_cache_report *twi_report_begin(const tw_context *context) {
    const tw_allocator *allocator = twi_allocator(context);
    tw_cache_report *report = twi_alloc(allocator, 1, sizeof *report);
    if (report) {
        report->passed = true;
        report->text = twi_text_begin(allocator);
        report->warnings = twi_text_begin(allocator);
        report->json_text = twi_text_begin(allocator);
        report->json.text = &report->json_text;
        twi_json_begin_object(&report->json, NULL);
    }
    return report;
}

static void put_warnings(tw_cache_report *report) {
    twi_json_begin_array(&report->json, "warnings");
    for (const char *line = tw_cache_report_warnings(report); *line;) {
        const size_t length = strcspn(line, "\n");
        twi_json_string_n(&report->json, NULL, line, length);
        line += length + (line[length] == '\n');
    }
    twi_json_end_array(&report->json);
}

tw_status twi_report_finish(tw_cache_report *report, tw_cache_report **out, tw_error *error) {
    if (report) {
        put_warnings(report);
        twi_json_end_object(&report->json);
        twi_text_put(&report->json_text, "\n");
    }
    if (!report || report->text.failed || report->warnings.failed || report->json_text.failed) {
        tw_cache_report_free(report);
        return twi_out_of_memory(error);
    }
    *out = report;
    return TW_OK;
}

void twi_report_put(tw_cache_report *report, const char *string) {
    twi_text_put_terminal(&report->text, string, strlen(string));
}

twi_label twi_files_label(uint64_t count) {
    twi_label label;
    snprintf(label.text, sizeof label.text, "%.32s file%s", twi_count_label(count).text,
             count == 1 ? "" : "s");
    return label;
}

bool tw_cache_report_passed(const tw_cache_report *report) {
    return report->passed;
}

const char *tw_cache_report_text(const tw_cache_report *report) {
    return report->text.data;
}

const char *tw_cache_report_json(const tw_cache_report *report) {
    return report->json_text.data;
}

const char *tw_cache_report_warnings(const tw_cache_report *report) {
    return report->warnings.length > 0 ? report->warnings.data : "";
}

void tw_cache_report_free(tw_cache_report *report) {
    if (report) {
        const tw_allocator allocator = report->text.allocator;
        twi_text_discard(&report->text);
        twi_text_discard(&report->warnings);
        twi_text_discard(&report->json_text);
        twi_free(&allocator, report);
    }
}
