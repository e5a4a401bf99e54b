/* Converting a checkpoint: the order of the work, and what the manifest keeps of it. */
#include "cache/convert.h"

#include "base/arith.h"
#include "cache/report.h"

#include <unistd.h>

/* Making a file costs about as much as moving this many bytes. */
enum { COST_PER_FILE = 64 << 10 };

/* Whether a file has records, all of them from this conversion. */
static bool is_only_from(twi_history history, uint64_t conversion) {
    size_t count = 0;
    for (size_t i = 0; i < history.count; i++) {
        const twi_record *record = &history.records[i];
        if (record->kind == TWI_RECORD_FILE && !record->obsolete) {
            if (record->conversion != conversion) {
                return false;
            }
            count++;
        }
    }
    return count > 0;
}

/* Every rank lists the files of all ranks, so that verify knows of a rank that never started. */
static tw_status announce(twi_convert_run *run, tw_error *error) {
    const twi_cache_plan *plan = run->plan;
    tw_text lines = twi_text_begin(twi_allocator(plan->context));
    for (size_t i = 0; i < plan->file_count; i++) {
        const char *name = plan->files[i].name;
        if (!is_only_from(twi_manifest_history(&run->manifest, name), run->id)) {
            twi_put_expected_line(&lines, name, run->id);
        }
    }
    /* The journal begins with the request, in case its line was lost or damaged. */
    if (lines.length == 0 && !twi_journal_is_known(&run->journal, &run->manifest)) {
        twi_put_expected_line(&lines, plan->files[0].name, run->id);
    }
    const tw_status status = twi_journal_append(&run->journal, &lines, error);
    twi_text_discard(&lines);
    return status;
}

static bool has_line(twi_history history, uint64_t line_hash) {
    for (size_t i = 0; i < history.count; i++) {
        if (history.records[i].line_hash == line_hash) {
            return true;
        }
    }
    return false;
}

/* Marks the records that this run has outdated: those of other contents for a file that is now in
 * place, other conversions' promises to write one of its files, and those of files that are gone.
 * A record that came after the run began belongs to another live run, and stays. */
static void mark_outdated(const twi_convert_run *run, twi_history history) {
    const char *name = history.records[0].name;
    const twi_planned_file *planned = twi_cache_plan_find(run->plan, name);
    const twi_file_result *result = planned ? &run->results[planned - run->plan->files] : NULL;
    const bool is_gone = !planned && twi_is_absent_from(run->folder, name);
    const bool is_in_place = result && result->is_in_place && has_line(history, result->line_hash);
    for (size_t i = 0; i < history.count; i++) {
        twi_record *record = &history.records[i];
        const bool is_replaced = record->kind == TWI_RECORD_FILE
                                     ? is_in_place && record->line_hash != result->line_hash
                                     : planned && record->conversion != run->id;
        record->obsolete = (is_gone || is_replaced) && twi_manifest_same(&run->manifest, record);
    }
}

static void prune(void *user, twi_history history) {
    mark_outdated(user, history);
    const twi_record *kept = NULL;
    for (size_t i = 0; i < history.count && !kept; i++) {
        const twi_record *record = &history.records[i];
        kept = record->kind == TWI_RECORD_FILE && !record->obsolete ? record : NULL;
    }
    if (!kept || !is_only_from(history, kept->conversion)) {
        return;
    }
    for (size_t i = 0; i < history.count; i++) {
        twi_record *record = &history.records[i];
        record->obsolete |=
            record->kind == TWI_RECORD_EXPECTED && record->conversion == kept->conversion;
    }
}

/* A run that finds everything in order writes nothing at all. */
static bool needs_merging(twi_convert_run *run) {
    const twi_manifest *manifest = &run->manifest;
    bool needed = run->journal.was_written || manifest->is_scattered || manifest->is_damaged;
    for (size_t i = manifest->conversion_count; i < manifest->count && !needed;) {
        const twi_history history = twi_history_at(manifest, i);
        prune(run, history);
        for (size_t k = 0; k < history.count; k++) {
            needed |= history.records[k].obsolete;
        }
        i += history.count;
    }
    return needed;
}

static tw_status tidy(twi_convert_run *run, bool failed, tw_error *error) {
    bool leaves_no_trace = failed && !run->manifest.exists && run->options.part_count == 1;
    for (size_t i = 0; i < run->plan->file_count; i++) {
        leaves_no_trace &= !run->results[i].is_in_place;
    }
    if (leaves_no_trace) {
        unlink(run->journal.path);
        return TW_OK;
    }
    return needs_merging(run) ? twi_journal_merge(&run->journal, prune, run, error) : TW_OK;
}

static tw_status refuse_foreign(const twi_convert_run *run, tw_error *error) {
    enum { MOST_NAMES = 3 };
    size_t count = 0;
    for (size_t i = 0; i < run->plan->file_count; i++) {
        if (run->results[i].outcome != TWI_OUTCOME_FOREIGN) {
            continue;
        }
        if (count++ == 0) {
            twi_error_set(error, TW_ERROR_INVALID, "%s", run->plan->files[i].name);
        } else if (count <= MOST_NAMES) {
            twi_error_append(error, ", %s", run->plan->files[i].name);
        }
    }
    if (count == 0) {
        return TW_OK;
    }
    twi_error_prepend(error,
                      "left %s in %s alone, with other contents and no record in the manifest: ",
                      twi_files_label(count).text, run->folder);
    twi_error_append(error, "%s; the rest is done. Use another folder, or --force to overwrite",
                     count > MOST_NAMES ? " and more" : "");
    return TW_ERROR_INVALID;
}

static tw_status enter_subfolders(const twi_convert_run *run, bool make, tw_error *error) {
    for (size_t i = 0; i < run->plan->file_count; i++) {
        TWI_TRY(twi_check_cache_path(run->plan->files[i].name, error));
        TWI_TRY(twi_enter_subfolders(run->folder, run->plan->files[i].name, make, error));
    }
    return TW_OK;
}

static tw_status update_folder(twi_convert_run *run, const twi_batch *batch, tw_error *error) {
    tw_context *context = run->plan->context;
    const tw_allocator *allocator = twi_allocator(context);
    TWI_TRY(twi_cache_plan_identify(run->plan, &run->id, error));
    TWI_TRY(enter_subfolders(run, false, error));
    TWI_TRY(twi_make_folders(allocator, run->folder, error));
    TWI_TRY(enter_subfolders(run, true, error));
    TWI_TRY(twi_manifest_load(allocator, run->folder, &run->manifest, error));
    twi_remove_stale_temporaries(run->folder);
    TWI_TRY(twi_journal_open(allocator, run->folder, run->id, run->plan->request, &run->journal,
                             error));
    tw_status status = announce(run, error);
    if (status == TW_OK) {
        status = twi_batch_run(context, batch, error);
    }
    if (status == TW_OK) {
        status = refuse_foreign(run, error);
    }
    if (status != TW_OK) {
        (void)tidy(run, true, NULL);
        return status;
    }
    return tidy(run, false, error);
}

static tw_status share_and_run(twi_convert_run *run, twi_batch *batch, tw_error *error) {
    const twi_cache_plan *plan = run->plan;
    for (size_t i = 0; i < plan->file_count; i++) {
        const twi_planned_file *file = &plan->files[i];
        batch->items[i] =
            (twi_batch_item){i, file->bytes, file->bytes + file->source_bytes / 2 + COST_PER_FILE};
    }
    TWI_TRY(twi_batch_keep_part(twi_allocator(plan->context), batch, run->share,
                                run->options.part_count, error));
    for (size_t i = 0; i < batch->count; i++) {
        run->results[batch->items[i].index].outcome = TWI_OUTCOME_PLANNED;
    }
    return run->options.dry_run ? TW_OK : update_folder(run, batch, error);
}

static size_t count_leftovers(const twi_convert_run *run) {
    const twi_manifest *manifest = &run->manifest;
    size_t count = 0;
    for (size_t i = manifest->conversion_count; i < manifest->count;) {
        const twi_history history = twi_history_at(manifest, i);
        const char *name = history.records[0].name;
        count += !twi_cache_plan_find(run->plan, name) && !twi_is_absent_from(run->folder, name);
        i += history.count;
    }
    return count;
}

static tw_status convert(twi_convert_run *run, const tw_progress *progress,
                         tw_cache_report **report, tw_error *error) {
    const tw_allocator *allocator = twi_allocator(run->plan->context);
    const size_t count = run->plan->file_count;
    twi_batch batch = {.items = twi_alloc(allocator, count, sizeof *batch.items),
                       .count = count,
                       .threads = run->options.threads,
                       .divisible = true,
                       .run = twi_update_file,
                       .user = run,
                       .progress = progress};
    run->results = twi_alloc(allocator, count, sizeof *run->results);
    tw_status status =
        batch.items && run->results ? share_and_run(run, &batch, error) : twi_out_of_memory(error);
    run->leftovers = status == TW_OK ? count_leftovers(run) : 0;
    twi_journal_close(&run->journal);
    twi_manifest_free(&run->manifest);
    if (status == TW_OK) {
        status = twi_convert_report(run, report, error);
    }
    twi_free(allocator, run->results);
    twi_free(allocator, batch.items);
    return status;
}

tw_status tw_cache_convert(tw_context *context, const char *checkpoint, const char *folder,
                           const tw_convert_options *options, const tw_progress *progress,
                           tw_cache_report **report, tw_error *error) {
    twi_convert_run run = {.folder = folder};
    TWI_TRY(twi_read_sized(&run.options, sizeof run.options, options, "tw_convert_options", error));
    if (run.options.part > run.options.part_count) {
        return twi_invalid(error, "there is no part %" PRIu32 " of %" PRIu32, run.options.part,
                           run.options.part_count);
    }
    run.options.part_count = (uint32_t)twi_max(run.options.part_count, 1);
    run.share = run.options.part % run.options.part_count;
    tw_checkpoint *opened;
    TWI_TRY(tw_checkpoint_open(context, checkpoint, &opened, error));
    tw_status status = twi_cache_plan_from_options(context, opened, &run.options, &run.plan, error);
    char *below = NULL;
    if (status == TW_OK && run.options.folder_is_root) {
        run.root = folder;
        run.folder = below =
            twi_path_join(twi_allocator(context), folder, run.plan->advice.folder.text);
        status = below ? TW_OK : twi_out_of_memory(error);
    }
    if (status == TW_OK) {
        status = convert(&run, progress, report, error);
    }
    twi_free(twi_allocator(context), below);
    twi_cache_plan_free(run.plan);
    tw_checkpoint_free(opened);
    return status;
}
