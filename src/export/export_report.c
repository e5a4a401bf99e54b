/* The summary of an export. */
#include "base/arith.h"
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

static bool is_decoded(const twi_exported_tensor *tensor) {
    return tensor->logical->scheme && tensor->provenance != TWI_FROM_CACHE;
}

static bool is_not_bfloat16(const twi_exported_tensor *tensor) {
    return tensor->dtype != TW_BFLOAT16;
}

static bool is_not_in_cache(const twi_exported_tensor *tensor) {
    return tensor->provenance == TWI_FROM_CHECKPOINT;
}

static bool is_not_inverted(const twi_exported_tensor *tensor) {
    return tensor->provenance == TWI_NOT_INVERTED;
}

static bool is_partly_in_cache(const twi_exported_tensor *tensor) {
    return tensor->provenance == TWI_PARTLY_FROM_CACHE;
}

static bool is_in_cache(const twi_exported_tensor *tensor) {
    return tensor->provenance == TWI_FROM_CACHE;
}

typedef struct listing {
    const char *key, *heading;
    size_t most_shown; /* In the text. The JSON has them all. */
    bool needs_cache;
    bool (*has)(const twi_exported_tensor *tensor);
} listing;

static const listing listings[] = {
    {"decoded", "Decoded", 1, false, is_decoded},
    {"not_bfloat16", "Not in bfloat16, which would change them", 1, false, is_not_bfloat16},
    {"from_cache", "From the cache", 1, true, is_in_cache},
    {"not_in_cache", "From the checkpoint, as the cache lacks them", 20, true, is_not_in_cache},
    {"partly_in_cache", "Partly from the checkpoint, as the cache lacks some of each", 20, true,
     is_partly_in_cache},
    {"not_inverted", "From the checkpoint, as the cache's form of them cannot be undone exactly",
     20, true, is_not_inverted},
};

static void list_name(tw_cache_report *report, const listing *list, const char *name,
                      size_t index) {
    twi_json_string(&report->json, NULL, name);
    if (index < list->most_shown) {
        twi_text_printf(&report->text, "%s%s", index == 0 ? list->heading : "",
                        index == 0 ? ": " : ", ");
        twi_report_put(report, name);
    }
}

static void end_listing(tw_cache_report *report, const listing *list, size_t count) {
    twi_json_end_array(&report->json);
    if (count > list->most_shown) {
        twi_text_printf(&report->text, " and %s more",
                        twi_count_label(count - list->most_shown).text);
    }
    twi_text_put(&report->text, count > 0 ? "\n" : "");
}

static void put_tensors(tw_cache_report *report, const twi_export_run *run) {
    for (const listing *list = listings; list < listings + TWI_COUNT(listings); list++) {
        size_t count = 0;
        if (list->needs_cache && !run->options.against) {
            continue;
        }
        twi_json_begin_array(&report->json, list->key);
        for (size_t i = 0; i < run->tensor_count; i++) {
            if (list->has(&run->tensors[i])) {
                list_name(report, list, run->tensors[i].name, count++);
            }
        }
        end_listing(report, list, count);
    }
}

static void put_skipped(tw_cache_report *report, const twi_model *model) {
    const listing list = {"skipped", "Left out, as they scale activations", 1, false, NULL};
    size_t count = 0;
    twi_json_begin_array(&report->json, list.key);
    for (size_t i = 0; i < model->tensor_count; i++) {
        if (model->tensors[i].scales_activations) {
            list_name(report, &list, model->tensors[i].name, count++);
        }
    }
    end_listing(report, &list, count);
}

/* Their weights are exported unrounded, which would flatter the cache's dtypes. */
static void warn_of_missing_files(const twi_export_run *run, tw_text *warnings) {
    const char *first = NULL;
    size_t count = 0;
    for (size_t i = 0; i < run->recording.file_count; i++) {
        const twi_recorded_file *file = &run->recording.files[i];
        if (!file->is_present && count++ == 0) {
            first = file->name;
        }
    }
    if (first) {
        twi_warn(warnings,
                 "%s is incomplete: it lacks %s, beginning with %s, so the export may have the "
                 "checkpoint's values in their place; run convert again",
                 run->source, twi_files_label(count).text, first);
    }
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
        put_skipped(report, &run->model);
        if (run->twin_name.length > 0) {
            twi_text_put(&report->text, "Untied, as the cache holds it separately: ");
            twi_report_put(report, run->twin_name.data);
            twi_text_put(&report->text, "\n");
        }
        twi_recording_warn(&run->recording, &report->warnings);
        warn_of_missing_files(run, &report->warnings);
        const tw_checkpoint *checkpoint = run->model.checkpoint;
        if (run->has_other_values) {
            twi_warn(
                &report->warnings,
                "%s was made from other values than %s holds, so the export may mix two models",
                run->source, checkpoint->path);
        }
        if (run->replaces_weights) {
            twi_warn_of_old_side_files(run, &report->warnings);
        }
        twi_model_warn(&run->model, &report->warnings);
        if (!run->model.config) {
            twi_warn(&report->warnings, "%s has no config.json, which from_pretrained needs",
                     checkpoint->folder);
        }
    }
    return twi_report_finish(report, out, error);
}
