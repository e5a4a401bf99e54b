/* The summary of an export. */
#include "cache/report.h"
#include "export/export.h"

static void put_files(tw_cache_report *report, const twi_export_run *run) {
    static const char *const states[] = {[TWI_EXPORT_PLANNED] = "planned",
                                         [TWI_EXPORT_CURRENT] = "current",
                                         [TWI_EXPORT_WRITTEN] = "written"};
    twi_json *json = &report->json;
    uint64_t count = 0, bytes = 0, written = 0;
    twi_json_begin_array(json, "files");
    for (const twi_exported_file *file = run->files; file < run->files + run->file_count; file++) {
        if (file->state == TWI_EXPORT_OTHER_PART) {
            continue;
        }
        twi_json_begin_object(json, NULL);
        twi_json_string(json, "name", file->name);
        twi_json_uint(json, "bytes", file->bytes);
        twi_json_string(json, "state", states[file->state]);
        twi_json_end_object(json);
        if (run->options.dry_run) {
            twi_text_printf(&report->text, "%10s  ", twi_bytes_label(file->bytes).text);
            twi_report_put(report, file->name);
            twi_text_put(&report->text, "\n");
        }
        count++;
        bytes += file->bytes;
        written += file->state == TWI_EXPORT_WRITTEN;
    }
    twi_json_end_array(json);
    twi_json_uint(json, "written", written);
    twi_json_uint(json, "bytes", bytes);
    twi_report_put(report, run->folder);
    if (run->options.part_count > 1) {
        twi_text_printf(&report->text, ", part %" PRIu32 "/%" PRIu32, run->options.part,
                        run->options.part_count);
    }
    twi_text_printf(&report->text, ": %s, %s; %s written", twi_files_label(count).text,
                    twi_bytes_label(bytes).text, written ? twi_count_label(written).text : "none");
    if (!run->options.dry_run && written < count) {
        twi_text_printf(&report->text, ", %s already current",
                        twi_count_label(count - written).text);
    }
    twi_text_put(&report->text, "\n");
}

/* Lists some tensors in the JSON, and sums them up in the text. */
typedef struct listing {
    tw_cache_report *report;
    const char *first;
    uint64_t count;
} listing;

static listing begin_listing(tw_cache_report *report, const char *key) {
    twi_json_begin_array(&report->json, key);
    return (listing){.report = report};
}

static void list_name(listing *list, const char *name) {
    twi_json_string(&list->report->json, NULL, name);
    list->first = list->count++ == 0 ? name : list->first;
}

static void end_listing(const listing *list, const char *heading) {
    tw_cache_report *report = list->report;
    twi_json_end_array(&report->json);
    if (list->count > 0) {
        twi_text_printf(&report->text, "%s: ", heading);
        twi_report_put(report, list->first);
        if (list->count > 1) {
            twi_text_printf(&report->text, " and %s more", twi_count_label(list->count - 1).text);
        }
        twi_text_put(&report->text, "\n");
    }
}

static void put_tensors(tw_cache_report *report, const twi_export_run *run) {
    const twi_exported_tensor *const end = run->tensors + run->tensor_count;
    listing list = begin_listing(report, "decoded");
    for (const twi_exported_tensor *tensor = run->tensors; tensor < end; tensor++) {
        if (tensor->logical->scheme) {
            list_name(&list, tensor->name);
        }
    }
    end_listing(&list, "Decoded");
    list = begin_listing(report, "not_bfloat16");
    for (const twi_exported_tensor *tensor = run->tensors; tensor < end; tensor++) {
        if (tensor->dtype != TW_BFLOAT16) {
            list_name(&list, tensor->name);
        }
    }
    end_listing(&list, "Kept in their own dtype");
    list = begin_listing(report, "skipped");
    for (size_t i = 0; i < run->model.tensor_count; i++) {
        if (run->model.tensors[i].scales_activations) {
            list_name(&list, run->model.tensors[i].name);
        }
    }
    end_listing(&list, "Left out, as they scale activations");
}

tw_status twi_export_report(const twi_export_run *run, tw_cache_report **out, tw_error *error) {
    tw_cache_report *report = twi_report_begin(run->context);
    if (report) {
        twi_json_string(&report->json, "folder", run->folder);
        twi_json_bool(&report->json, "dry_run", run->options.dry_run);
        twi_json_uint(&report->json, "part", run->options.part);
        twi_json_uint(&report->json, "part_count", run->options.part_count);
        put_files(report, run);
        put_tensors(report, run);
        const tw_checkpoint *checkpoint = run->model.checkpoint;
        if (checkpoint->left_out) {
            twi_warn(&report->warnings, "%s", checkpoint->left_out);
        }
        twi_model_warn(&run->model, &report->warnings);
        if (!run->model.config) {
            twi_warn(&report->warnings, "%s has no config.json, which from_pretrained needs",
                     checkpoint->folder);
        }
    }
    return twi_report_finish(report, out, error);
}
