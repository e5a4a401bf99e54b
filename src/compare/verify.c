/* Checking a cache: which files it should have, and the report on them. */
#include "compare/verify.h"

#include "cache/report.h"

#include <stdlib.h>
#include <string.h>

/* Each is planned again over the whole checkpoint. */
enum { MOST_REPLAYS = 64, BASE_FILES = 1 << 17 };

static const char *const problem_words[] = {NULL,    "missing", "damaged",
                                            "stale", "suspect", "unchecked"};

static tw_status replay(twi_verify_run *run, const char *line, twi_replay *result,
                        tw_error *error) {
    json_t *record;
    TWI_TRY(twi_json_parse(twi_allocator(run->context), line, strlen(line), &record, error));
    const tw_status status =
        twi_cache_plan_create(run->context, run->against, json_object_get(record, "request"),
                              &result->plan, &result->failure);
    json_decref(record);
    return status == TW_ERROR_MEMORY ? twi_out_of_memory(error) : TW_OK;
}

static tw_status replay_all(twi_verify_run *run, const char *checkpoint, tw_error *error) {
    const size_t count = run->manifest.conversion_count;
    if (count > MOST_REPLAYS) {
        return twi_fail(error, TW_ERROR_UNSUPPORTED,
                        "%s holds %zu conversions; at most %d are checked against a checkpoint",
                        run->folder, count, MOST_REPLAYS);
    }
    TWI_TRY(tw_checkpoint_open(run->context, checkpoint, &run->against, error));
    run->replays = twi_alloc(twi_allocator(run->context), count, sizeof *run->replays);
    if (!run->replays) {
        return twi_out_of_memory(error);
    }
    const size_t most_files = BASE_FILES + MOST_REPLAYS * run->against->tensor_count;
    for (size_t i = 0, files = 0; i < count; i++) {
        if (files > most_files) {
            return twi_fail(error, TW_ERROR_UNSUPPORTED,
                            "the conversions in %s give more than %zu files", run->folder,
                            most_files);
        }
        TWI_TRY(replay(run, run->manifest.records[i].line, &run->replays[i], error));
        files += run->replays[i].plan ? run->replays[i].plan->file_count : 0;
    }
    return TW_OK;
}

static tw_status add_name(twi_verify_run *run, const char *name, bool is_present, tw_error *error) {
    if (!twi_reserve(twi_allocator(run->context), &run->files, &run->file_capacity,
                     run->file_count + 1, sizeof *run->files)) {
        return twi_out_of_memory(error);
    }
    run->files[run->file_count++] = (twi_checked_file){.name = name, .is_present = is_present};
    return TW_OK;
}

static int compare_files(const void *left, const void *right) {
    const twi_checked_file *a = left;
    const twi_checked_file *b = right;
    const int order = strcmp(a->name, b->name);
    return order ? order : b->is_present - a->is_present;
}

/* The files that are there, those that the manifest names, and those that the checkpoint gives. */
static tw_status gather_names(twi_verify_run *run, tw_error *error) {
    const twi_manifest *manifest = &run->manifest;
    for (size_t i = 0; i < run->present.count; i++) {
        TWI_TRY(add_name(run, run->present.items[i], true, error));
    }
    for (size_t i = manifest->conversion_count; i < manifest->count; i++) {
        TWI_TRY(add_name(run, manifest->records[i].name, false, error));
    }
    for (size_t i = 0; run->replays && i < manifest->conversion_count; i++) {
        const twi_cache_plan *plan = run->replays[i].plan;
        for (size_t k = 0; plan && k < plan->file_count; k++) {
            TWI_TRY(add_name(run, plan->files[k].name, false, error));
        }
    }
    if (run->file_count == 0) {
        return twi_fail(error, TW_ERROR_NOT_FOUND, "%s holds no .tensorbin files", run->folder);
    }
    qsort(run->files, run->file_count, sizeof *run->files, compare_files);
    size_t kept = 0;
    for (size_t i = 0; i < run->file_count; i++) {
        twi_checked_file file = run->files[i];
        if (kept == 0 || strcmp(run->files[kept - 1].name, file.name) != 0) {
            file.history = twi_manifest_history(manifest, file.name);
            file.bytes = twi_size_in_folder(run->folder, file.name);
            run->files[kept++] = file;
        }
    }
    run->file_count = kept;
    return TW_OK;
}

static void put_problem(tw_cache_report *report, const char *name, twi_problem problem,
                        const char *message) {
    report->passed = false;
    twi_json_begin_object(&report->json, NULL);
    twi_json_string(&report->json, "name", name);
    twi_json_string(&report->json, "state", problem_words[problem]);
    twi_json_string(&report->json, "message", message);
    twi_json_end_object(&report->json);
    twi_report_put(report, name);
    twi_text_printf(&report->text, ": %s: %s\n", problem_words[problem], message);
}

static bool is_unrecorded(const twi_checked_file *file) {
    return file->is_present && !twi_history_first(file->history, TWI_RECORD_FILE);
}

/* Whether converting again is all that it takes. */
static bool is_mendable(const twi_checked_file *file) {
    return file->problem != TWI_PROBLEM_UNCHECKED && !file->is_leftover && !is_unrecorded(file);
}

typedef struct tally {
    uint64_t bytes, bad, mendable, unfinished, unrecorded;
} tally;

/* They are named only where they are the exception. */
static void put_unrecorded(tw_cache_report *report, const twi_verify_run *run, uint64_t count) {
    const bool lists = count < run->file_count;
    twi_text_printf(&report->text,
                    "%s had no checksum in a manifest, so a flipped bit there would go "
                    "unnoticed%s\n",
                    twi_files_label(count).text, lists ? ":" : ".");
    for (size_t i = 0; lists && i < run->file_count; i++) {
        if (is_unrecorded(&run->files[i])) {
            twi_text_put(&report->text, "  ");
            twi_report_put(report, run->files[i].name);
            twi_text_put(&report->text, "\n");
        }
    }
}

static void put_summary(tw_cache_report *report, const twi_verify_run *run, tally sum) {
    tw_text *text = &report->text;
    twi_report_put(report, run->folder);
    twi_text_printf(text, ": %s, %s; ", twi_files_label(run->file_count).text,
                    twi_bytes_label(sum.bytes).text);
    if (!report->passed) {
        twi_text_printf(text, "%s bad%s%s\n", twi_count_label(sum.bad).text,
                        sum.unfinished ? ", and the cache is incomplete" : "",
                        sum.mendable ? "; run convert again" : "");
    } else if (!run->manifest.exists) {
        twi_text_put(text, "all well formed\n");
    } else {
        twi_text_printf(text, "complete, and true to the manifest%s\n",
                        run->against ? " and the checkpoint" : "");
    }
    if (sum.unrecorded) {
        put_unrecorded(report, run, sum.unrecorded);
    }
}

static void put_findings(tw_cache_report *report, const twi_verify_run *run) {
    twi_json *json = &report->json;
    tally sum = {0};
    twi_json_begin_array(json, "problems");
    if (run->manifest.is_damaged) {
        put_problem(report, TWI_MANIFEST_NAME, TWI_PROBLEM_DAMAGED,
                    "some of its lines were changed, lost or cut off");
        sum.bad++;
        sum.mendable++;
    }
    for (size_t i = 0; i < run->file_count; i++) {
        const twi_checked_file *file = &run->files[i];
        sum.bytes += file->bytes;
        if (file->problem != TWI_PROBLEM_NONE) {
            put_problem(report, file->name, file->problem, file->message);
            sum.bad++;
            sum.mendable += is_mendable(file);
            sum.unfinished += file->problem == TWI_PROBLEM_MISSING ||
                              twi_history_first(file->history, TWI_RECORD_EXPECTED);
        }
    }
    twi_json_end_array(json);
    twi_json_begin_array(json, "unrecorded");
    for (size_t i = 0; i < run->file_count; i++) {
        if (is_unrecorded(&run->files[i])) {
            twi_json_string(json, NULL, run->files[i].name);
            sum.unrecorded++;
        }
    }
    twi_json_end_array(json);
    twi_json_uint(json, "file_count", run->file_count);
    twi_json_uint(json, "bytes", sum.bytes);
    twi_json_bool(json, "has_manifest", run->manifest.exists);
    if (run->manifest.exists) {
        twi_json_bool(json, "complete", sum.unfinished == 0);
    } else {
        twi_json_null(json, "complete");
    }
    twi_json_bool(json, "passed", report->passed);
    put_summary(report, run, sum);
}

static tw_status check_files(twi_verify_run *run, const tw_progress *progress, tw_error *error) {
    const tw_allocator *allocator = twi_allocator(run->context);
    const twi_batch batch = {.items = twi_alloc(allocator, run->file_count, sizeof *batch.items),
                             .count = run->file_count,
                             .run = twi_verify_file,
                             .user = run,
                             .progress = progress};
    if (!batch.items) {
        return twi_out_of_memory(error);
    }
    for (size_t i = 0; i < batch.count; i++) {
        batch.items[i] = (twi_batch_item){i, run->files[i].bytes, run->files[i].bytes};
    }
    const tw_status status = twi_batch_run(run->context, &batch, error);
    twi_free(allocator, batch.items);
    return status;
}

static tw_status verify(twi_verify_run *run, const char *against, const tw_progress *progress,
                        tw_cache_report **out, tw_error *error) {
    const tw_allocator *allocator = twi_allocator(run->context);
    TWI_TRY(twi_list_folder(allocator, run->folder, ".tensorbin", &run->present, error));
    TWI_TRY(twi_manifest_load(allocator, run->folder, &run->manifest, error));
    if (against) {
        TWI_TRY(replay_all(run, against, error));
    }
    TWI_TRY(gather_names(run, error));
    TWI_TRY(check_files(run, progress, error));
    tw_cache_report *report = twi_report_begin(run->context);
    if (report) {
        twi_json_string(&report->json, "folder", run->folder);
        put_findings(report, run);
        /* Each conversion reads the same checkpoint, so the first to see a hole speaks for all. */
        for (size_t i = 0; run->replays && i < run->manifest.conversion_count; i++) {
            if (run->replays[i].plan && report->warnings.length == 0) {
                twi_model_warn(&run->replays[i].plan->model, &report->warnings);
            }
        }
    }
    return twi_report_finish(report, out, error);
}

tw_status tw_cache_verify(tw_context *context, const char *folder, const tw_verify_options *options,
                          const tw_progress *progress, tw_cache_report **report, tw_error *error) {
    const tw_allocator *allocator = twi_allocator(context);
    tw_verify_options own;
    TWI_TRY(twi_read_sized(&own, sizeof own, options, "tw_verify_options", error));
    twi_verify_run run = {.context = context, .folder = folder};
    const tw_status status = verify(&run, own.against, progress, report, error);
    for (size_t i = 0; i < run.file_count; i++) {
        twi_free(allocator, run.files[i].message);
    }
    for (size_t i = 0; run.replays && i < run.manifest.conversion_count; i++) {
        twi_cache_plan_free(run.replays[i].plan);
    }
    twi_free(allocator, run.files);
    twi_free(allocator, run.replays);
    tw_checkpoint_free(run.against);
    twi_string_list_free(allocator, &run.present);
    twi_manifest_free(&run.manifest);
    return status;
}
