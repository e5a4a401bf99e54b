/* What a conversion does to the manifest before its files and after them. See manifest.h. */
#include "cache/convert/convert.h"

#include "cache/manifest/outline.h"
#include "cache/manifest/prune.h"
#include "cache/paths.h"
#include "cache/record/recorded_accounts.h"
#include "io/checksum.h"
#include "io/flush.h"

#include <unistd.h>

/* Whether a manifest has the conversion's request and its details, in a part that is intact. */
static bool knows(const twi_manifest *manifest, uint64_t id) {
    const twi_record *conversion = twi_manifest_conversion(manifest, id);
    const twi_record *name = twi_manifest_detail(manifest, id, TWI_DETAIL_NAME);
    return conversion && !conversion->is_doubtful && name && !name->is_doubtful;
}

static tw_status is_announced_in(const twi_convert_run *run, const char *path, bool *found,
                                 tw_error *error) {
    twi_manifest part = {.allocator = run->manifest.allocator};
    const tw_status status = twi_manifest_add_part(&part, path, false, NULL);
    twi_manifest_sort(&part);
    *found = status == TW_OK && knows(&part, run->origin.conversion);
    twi_manifest_free(&part);
    return status == TW_ERROR_MEMORY ? twi_out_of_memory(error) : TW_OK;
}

/* Ranks that start together have the same to say. They say it under one name, and so only once. */
static tw_status publish_announcement(twi_convert_run *run, tw_text *lines, tw_error *error) {
    char *path = run->announcement;
    twi_put_origin_lines(lines, &run->origin);
    twi_put_outline_line(lines, run->origin.conversion, &run->plan->model);
    twi_put_rule_lines(lines, run->origin.conversion, run->plan->accounts);
    TWI_TRY(
        twi_closed_part_path(&run->journal, twi_hash(lines->data, lines->length, 0), path, error));
    const tw_status status = access(path, F_OK) == 0 && !lines->failed
                                 ? TW_ERROR_INVALID
                                 : twi_publish_part(&run->journal, path, lines, NULL, error);
    if (status != TW_ERROR_INVALID) {
        return status;
    }
    bool found;
    TWI_TRY(is_announced_in(run, path, &found, error));
    if (found) {
        return TW_OK;
    }
    TWI_TRY(twi_unique_part_path(&run->journal, path, error));
    return twi_publish_part(&run->journal, path, lines, NULL, error);
}

/* Every rank lists the files of all ranks, so that verify knows of a rank that never started. */
tw_status twi_convert_announce(twi_convert_run *run, tw_error *error) {
    const twi_cache_plan *plan = run->plan;
    const twi_origin *origin = &run->origin;
    twi_put_conversion_line(&run->journal.preamble, origin->conversion, origin->request,
                            &origin->fingerprint);
    if (run->journal.preamble.failed) {
        return twi_out_of_memory(error);
    }
    tw_text lines = twi_text_begin(run->manifest.allocator);
    bool has_work = false;
    for (size_t i = 0; i < plan->file_count; i++) {
        const char *name = plan->files[i].name;
        const twi_history history = twi_manifest_history(&run->manifest, name);
        if (twi_history_is_only_from(history, origin->conversion)) {
            continue;
        }
        has_work |= run->results[i].outcome != TWI_OUTCOME_OTHER_PART;
        if (!twi_history_has(history, TWI_RECORD_EXPECTED, origin->conversion)) {
            twi_put_expected_line(&lines, name, origin->conversion);
        }
    }
    twi_put_left_to_model_lines(&lines, run);
    tw_status status = TW_OK;
    if (lines.failed || lines.length > 0 || !knows(&run->manifest, origin->conversion)) {
        status = publish_announcement(run, &lines, error);
    }
    twi_text_discard(&lines);
    return status == TW_OK && has_work && run->options.part_count > 1
               ? twi_journal_begin(&run->journal, error)
               : status;
}

/* Also the files that were there before, since whoever wrote them may not have flushed them. */
static tw_status flush_share(const twi_convert_run *run, tw_error *error) {
    twi_flush_round round = twi_flush_round_of(run->item_count);
    const char *before = "";
    TWI_TRY(twi_flush_below(&round, run->folder, TWI_MANIFEST_NAME, before, error));
    for (size_t i = 0; i < run->item_count; i++) {
        const char *name = twi_item_file(run, i)->name;
        if (run->results[run->items[i].index].state == TWI_PLACED) {
            TWI_TRY(twi_flush_below(&round, run->folder, name, before, error));
            before = name;
        }
    }
    return twi_flush_ancestors(&round, run->folder, error);
}

/* A line that came after the run began belongs to another live run, and so is not among them. */
static tw_status append_outdated_lines(twi_convert_run *run, tw_error *error) {
    tw_text lines = twi_text_begin(run->manifest.allocator);
    for (size_t i = 0; i < run->item_count; i++) {
        const twi_file_result *result = &run->results[run->items[i].index];
        if (result->state == TWI_PLACED) {
            twi_put_outdated_lines(
                &lines, run->folder,
                twi_manifest_history(&run->manifest, twi_item_file(run, i)->name),
                run->origin.conversion, result->line_hash);
        }
    }
    const tw_status status = twi_journal_append(&run->journal, &lines, error);
    twi_text_discard(&lines);
    return status;
}

/* Beside what any merge drops: the lines of other conversions' files that are gone, and their
 * expectations of files that are now ours to write. */
static void prune_history(const twi_convert_run *run, twi_history history) {
    const char *name = history.records[0].name;
    const bool is_planned = twi_cache_plan_find(run->plan, name) != NULL;
    const bool is_gone = !twi_call_has_file(run, name) && twi_is_absent_from(run->folder, name);
    for (size_t i = 0; i < history.count; i++) {
        twi_record *record = &history.records[i];
        const bool is_taken_over = is_planned && record->kind == TWI_RECORD_EXPECTED &&
                                   record->conversion != run->origin.conversion;
        record->obsolete = (is_gone || is_taken_over) && twi_manifest_same(&run->manifest, record);
    }
    twi_prune_history(run->folder, history, &run->origin.conversion);
}

static tw_status prune(void *user, twi_manifest *merged, tw_error *error) {
    const twi_convert_run *run = user;
    for (size_t i = merged->conversion_count; i < merged->count;) {
        const twi_history history = twi_history_at(merged, i);
        prune_history(run, history);
        i += history.count;
    }
    /* Our announcement has replaced any of our details that may be damaged. */
    for (size_t i = 0; knows(merged, run->origin.conversion) && i < merged->detail_count; i++) {
        twi_record *detail = &merged->details[i];
        detail->obsolete = detail->is_doubtful && detail->conversion == run->origin.conversion;
    }
    return twi_prune_displacements(merged, error);
}

/* A run that finds everything in order writes nothing at all. */
static tw_status needs_merging(twi_convert_run *run, bool *needed, tw_error *error) {
    twi_manifest *manifest = &run->manifest;
    *needed = run->journal.was_written || *run->announcement || manifest->is_scattered ||
              manifest->is_damaged;
    if (*needed) {
        return TW_OK;
    }
    const tw_status status = prune(run, manifest, error);
    for (size_t i = 0; i < manifest->count; i++) {
        *needed |= manifest->records[i].obsolete;
        manifest->records[i].obsolete = false;
    }
    return status;
}

static tw_status is_complete(const twi_convert_run *run, bool *complete, tw_error *error) {
    twi_manifest now;
    const tw_status status = twi_manifest_load(run->manifest.allocator, run->folder, &now, error);
    *complete = true;
    for (size_t i = 0; status == TW_OK && *complete && i < run->plan->file_count; i++) {
        *complete = twi_history_has(twi_manifest_history(&now, run->plan->files[i].name),
                                    TWI_RECORD_FILE, run->origin.conversion);
    }
    twi_manifest_free(&now);
    return status;
}

static tw_status merge_if_last(twi_convert_run *run, tw_error *error) {
    bool needed, others_are_open;
    TWI_TRY(needs_merging(run, &needed, error));
    if (!needed) {
        return TW_OK;
    }
    TWI_TRY(twi_journal_close(&run->journal, &others_are_open, error));
    /* An open journal may also be a dead rank's, which must not keep a whole cache in parts. */
    if (others_are_open && run->options.part_count > 1) {
        TWI_TRY(is_complete(run, &needed, error));
    }
    return needed ? twi_merge_parts(&run->journal, prune, run, error) : TW_OK;
}

tw_status twi_convert_conclude(twi_convert_run *run, bool has_failed, tw_error *error) {
    bool leaves_no_trace = has_failed && !run->manifest.exists && run->options.part_count == 1;
    for (size_t i = 0; i < run->plan->file_count; i++) {
        leaves_no_trace &= run->results[i].state != TWI_PLACED;
    }
    if (leaves_no_trace) {
        unlink(run->journal.path);
        unlink(run->announcement);
        return TW_OK;
    }
    tw_status status =
        run->journal.no_sync || run->write_errno == EROFS ? TW_OK : flush_share(run, error);
    if (run->write_errno) {
        return status;
    }
    if (status == TW_OK) {
        status = append_outdated_lines(run, error);
    }
    const tw_status merged = merge_if_last(run, status == TW_OK ? error : NULL);
    return status == TW_OK ? merged : status;
}
