/* What tw_cache_verify found, as text and as JSON. */
#include "compare/verify.h"

#include "cache/report.h"

#include <stdio.h>

static const char *const problem_words[] = {NULL,    "missing", "damaged",
                                            "stale", "suspect", "unchecked"};

typedef struct tally {
    uint64_t bytes, bad, mendable, unfinished, compared;
    uint64_t manifests;
    bool has_loose_files; /* Some files are under no manifest and no recipe. */
} tally;

typedef bool file_test(const twi_verify_run *run, const twi_checked_file *file);

static void put_problem(tw_cache_report *report, tally *sum, const char *name, twi_problem problem,
                        const char *message) {
    report->passed = false;
    sum->bad++;
    twi_json_begin_object(&report->json, NULL);
    twi_json_string(&report->json, "name", name);
    twi_json_string(&report->json, "state", problem_words[problem]);
    twi_json_string(&report->json, "message", message);
    twi_json_end_object(&report->json);
    twi_report_put(report, name);
    twi_text_printf(&report->text, ": %s: %s\n", problem_words[problem], message);
}

static void put_manifest_problem(tw_cache_report *report, tally *sum,
                                 const twi_checked_cache *cache, twi_problem problem,
                                 const char *message) {
    char name[TWI_PATH_BYTES + sizeof TWI_MANIFEST_NAME];
    snprintf(name, sizeof name, "%s%s", cache->prefix, TWI_MANIFEST_NAME);
    put_problem(report, sum, name, problem, message);
}

static bool is_unrecorded(const twi_verify_run *run, const twi_checked_file *file) {
    (void)run;
    return file->is_present && !twi_history_first(file->history, TWI_RECORD_FILE);
}

static bool is_not_compared(const twi_verify_run *run, const twi_checked_file *file) {
    return run->against && file->is_present && !file->is_compared &&
           file->problem == TWI_PROBLEM_NONE;
}

/* Whether converting again is all that it takes. */
static bool is_mendable(const twi_verify_run *run, const twi_checked_file *file) {
    return file->problem != TWI_PROBLEM_UNCHECKED && !file->is_leftover &&
           !is_unrecorded(run, file) && (!run->recipe || file->history.count > 0);
}

static void put_cache_problems(tw_cache_report *report, const twi_checked_cache *cache,
                               tally *sum) {
    sum->manifests += cache->manifest.exists;
    if (cache->manifest.is_damaged) {
        put_manifest_problem(report, sum, cache, TWI_PROBLEM_DAMAGED,
                             "some of its lines were changed, lost or cut off");
        sum->mendable++;
    }
    if (cache->failure.message[0]) {
        put_manifest_problem(report, sum, cache, TWI_PROBLEM_UNCHECKED, cache->failure.message);
    }
}

static tally put_problems(tw_cache_report *report, const twi_verify_run *run) {
    tally sum = {0};
    twi_json_begin_array(&report->json, "problems");
    for (size_t i = 0; i < run->cache_count; i++) {
        put_cache_problems(report, &run->caches[i], &sum);
    }
    for (size_t i = 0; i < run->tree.unlisted_count; i++) {
        tw_error reason;
        twi_explain_unlisted(&run->tree.unlisted[i], &reason);
        put_problem(report, &sum, run->tree.unlisted[i].name, TWI_PROBLEM_UNCHECKED,
                    reason.message);
    }
    for (size_t i = 0; i < run->file_count; i++) {
        const twi_checked_file *file = &run->files[i];
        sum.bytes += file->bytes;
        sum.compared += file->is_compared;
        sum.has_loose_files |= !file->cache->manifest.exists && !run->recipe;
        if (file->problem != TWI_PROBLEM_NONE) {
            put_problem(report, &sum, file->name, file->problem, file->message);
            sum.mendable += is_mendable(run, file);
            sum.unfinished += file->problem == TWI_PROBLEM_MISSING ||
                              twi_history_first(file->history, TWI_RECORD_EXPECTED);
        } else if (file->message) {
            twi_warn(&report->warnings, "%s: %s", file->name, file->message);
        }
    }
    if (run->against && sum.manifests > 0 && sum.compared == 0 && sum.bad == 0) {
        const twi_checked_cache *cache = run->caches;
        while (!cache->manifest.exists) {
            cache++;
        }
        put_manifest_problem(report, &sum, cache, TWI_PROBLEM_UNCHECKED,
                             "it traces no file to the checkpoint, so none was compared; give the "
                             "recipe and the mesh that the cache is for, or record it with "
                             "TILEWRIGHT_DROP_IN=lazy");
    }
    twi_json_end_array(&report->json);
    return sum;
}

static void list_in_json(twi_json *json, const char *key, const twi_verify_run *run,
                         file_test *test) {
    twi_json_begin_array(json, key);
    for (size_t i = 0; i < run->file_count; i++) {
        if (test(run, &run->files[i])) {
            twi_json_string(json, NULL, run->files[i].name);
        }
    }
    twi_json_end_array(json);
}

static void put_json(tw_cache_report *report, const twi_verify_run *run, tally sum) {
    twi_json *json = &report->json;
    list_in_json(json, "unrecorded", run, is_unrecorded);
    list_in_json(json, "not_compared", run, is_not_compared);
    twi_json_begin_array(json, "manifests");
    for (size_t i = 0; i < run->cache_count; i++) {
        if (run->caches[i].manifest.exists) {
            char name[TWI_PATH_BYTES + sizeof TWI_MANIFEST_NAME];
            snprintf(name, sizeof name, "%s%s", run->caches[i].prefix, TWI_MANIFEST_NAME);
            twi_json_string(json, NULL, name);
        }
    }
    twi_json_end_array(json);
    twi_json_uint(json, "file_count", run->file_count);
    twi_json_uint(json, "compared", sum.compared);
    twi_json_uint(json, "bytes", sum.bytes);
    twi_json_bool(json, "has_manifest", sum.manifests > 0);
    if (sum.unfinished > 0 || (!sum.has_loose_files && (sum.manifests > 0 || run->recipe))) {
        twi_json_bool(json, "complete", sum.unfinished == 0);
    } else {
        twi_json_null(json, "complete");
    }
    twi_json_bool(json, "passed", report->passed);
}

/* Counts the files that pass a test, and names them unless all do. */
static void list_in_text(tw_cache_report *report, const twi_verify_run *run, file_test *test,
                         const char *predicate) {
    size_t count = 0;
    for (size_t i = 0; i < run->file_count; i++) {
        count += test(run, &run->files[i]);
    }
    if (count == 0) {
        return;
    }
    const bool lists = count < run->file_count;
    twi_text_printf(&report->text, "%s %s%s\n", twi_files_label(count).text, predicate,
                    lists ? ":" : ".");
    for (size_t i = 0; lists && i < run->file_count; i++) {
        if (test(run, &run->files[i])) {
            twi_text_put(&report->text, "  ");
            twi_report_put(report, run->files[i].name);
            twi_text_put(&report->text, "\n");
        }
    }
}

static void put_summary(tw_cache_report *report, const twi_verify_run *run, tally sum) {
    tw_text *text = &report->text;
    twi_report_put(report, run->root);
    twi_text_printf(text, ": %s, %s; ", twi_files_label(run->file_count).text,
                    twi_bytes_label(sum.bytes).text);
    if (!report->passed) {
        twi_text_printf(text, "%s bad%s%s\n", twi_count_label(sum.bad).text,
                        sum.unfinished ? ", and the cache is incomplete" : "",
                        sum.mendable ? "; run convert again" : "");
    } else if (run->recipe) {
        twi_text_printf(text, "complete, and true to the checkpoint in the recipe's %s\n",
                        twi_files_label(sum.compared).text);
    } else if (sum.has_loose_files) {
        twi_text_printf(text, "all well formed%s\n",
                        sum.manifests ? ", and true to the manifests where there are any" : "");
    } else if (run->against && sum.compared < run->file_count) {
        twi_text_printf(text,
                        "complete, true to the manifest%s, and true to the checkpoint in %s\n",
                        sum.manifests > 1 ? "s" : "", twi_files_label(sum.compared).text);
    } else {
        twi_text_printf(text, "complete, and true to the manifest%s%s\n",
                        sum.manifests > 1 ? "s" : "", run->against ? " and the checkpoint" : "");
    }
    if (run->against) {
        list_in_text(report, run, is_not_compared,
                     run->recipe
                         ? "not compared with the checkpoint, as the recipe gives no such name"
                         : "not compared with the checkpoint, for want of a record");
    } else {
        list_in_text(report, run, is_unrecorded,
                     "had no checksum in a manifest, so a flipped bit there would go unnoticed");
    }
}

/* All the plans read one checkpoint, so only the first that has warnings about it is heard. */
static void warn_of_checkpoint(tw_text *warnings, const twi_verify_run *run) {
    const size_t before = warnings->length;
    if (run->recipe) {
        twi_model_warn(&run->recipe->model, warnings);
    }
    for (const twi_checked_cache *cache = run->caches; cache < run->caches + run->cache_count;
         cache++) {
        for (size_t i = 0; cache->replays && i < cache->manifest.conversion_count; i++) {
            if (cache->replays[i].plan && warnings->length == before) {
                twi_model_warn(&cache->replays[i].plan->model, warnings);
            }
        }
    }
}

tw_status twi_verify_report(const twi_verify_run *run, tw_cache_report **out, tw_error *error) {
    tw_cache_report *report = twi_report_begin(run->context);
    if (report) {
        twi_json_string(&report->json, "folder", run->root);
        const tally sum = put_problems(report, run);
        put_json(report, run, sum);
        put_summary(report, run, sum);
        warn_of_checkpoint(&report->warnings, run);
    }
    return twi_report_finish(report, out, error);
}
