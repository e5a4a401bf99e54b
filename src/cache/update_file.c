/* Bringing one file of a cache up to date. */
#include "cache/convert.h"

#include "cache/write_compare.h"
#include "formats/tensorbin/tensorbin.h"
#include "io/checksum.h"

enum { ATTEMPTS = 3 };

typedef struct task {
    twi_convert_run *run;
    tw_context *context;
    twi_running_item *running;
    twi_file_result *result;
    twi_weight weight;
    twi_history history;
    char *path;
    twi_record record;
    tw_error *error;
} task;

static bool is_recorded(const task *t) {
    for (size_t i = 0; i < t->history.count; i++) {
        const twi_record *known = &t->history.records[i];
        if (known->kind == TWI_RECORD_FILE && known->bytes == t->record.bytes &&
            known->checksum == t->record.checksum) {
            return true;
        }
    }
    return false;
}

static tw_status take_checksum(task *t, const twi_file *file) {
    t->record.bytes = file->bytes;
    return twi_checksum_file(twi_allocator(t->context), file, &t->running->progress,
                             &t->record.checksum, t->error);
}

static tw_status judge_ours(task *t, const tw_tensorbin *file, twi_outcome *outcome) {
    TWI_TRY(take_checksum(t, &file->file));
    if (is_recorded(t)) {
        bool same;
        TWI_TRY(twi_weight_compare(t->context, &t->weight, file, t->running, &same, t->error));
        *outcome = same ? TWI_OUTCOME_CURRENT : TWI_OUTCOME_STALE;
    }
    return TW_OK;
}

static tw_status judge_foreign(task *t, const tw_tensorbin *file, twi_outcome *outcome) {
    bool same;
    TWI_TRY(twi_weight_compare(t->context, &t->weight, file, t->running, &same, t->error));
    if (!same) {
        return TW_OK;
    }
    *outcome = TWI_OUTCOME_ADOPTED;
    return take_checksum(t, &file->file);
}

/* Decides what to do about whatever has the file's name. */
static tw_status judge(task *t, twi_outcome *outcome) {
    struct stat found;
    if (lstat(t->path, &found) != 0) {
        *outcome = TWI_OUTCOME_NEW;
        return errno == ENOENT ? TW_OK : twi_system_error(t->error, errno, "write", t->path);
    }
    const bool is_ours = twi_history_first(t->history, TWI_RECORD_FILE) != NULL;
    *outcome = is_ours                 ? TWI_OUTCOME_DAMAGED
               : t->run->options.force ? TWI_OUTCOME_OVERWRITTEN
                                       : TWI_OUTCOME_FOREIGN;
    tw_tensorbin *file;
    tw_status status = tw_tensorbin_open(t->context, t->path, &file, t->error);
    if (status != TW_OK) {
        return twi_blames_file(status) ? TW_OK : status;
    }
    status = is_ours ? judge_ours(t, file, outcome) : judge_foreign(t, file, outcome);
    tw_tensorbin_free(file);
    return status;
}

static tw_status record(task *t) {
    tw_text line = twi_text_begin(twi_allocator(t->context));
    t->record.line_hash = t->result->line_hash =
        twi_put_file_line(&line, &t->record, &t->run->plan->model, &t->weight);
    const bool is_known = !line.failed && twi_manifest_same(&t->run->manifest, &t->record);
    const tw_status status =
        is_known ? TW_OK : twi_journal_append(&t->run->journal, &line, t->error);
    twi_text_discard(&line);
    return status;
}

/* The record comes first, so that no kill can leave a file of ours looking foreign. */
static tw_status write_file(task *t, bool replace, bool *name_was_taken) {
    twi_new_file file;
    TWI_TRY(twi_weight_write(t->context, &t->weight, t->path, t->running, &file,
                             &t->record.checksum, t->error));
    t->record.bytes = file.file.bytes;
    struct stat found;
    *name_was_taken = !replace && lstat(t->path, &found) == 0;
    tw_status status = *name_was_taken ? TW_OK : record(t);
    if (status == TW_OK && !*name_was_taken) {
        status = twi_new_file_commit(&file, replace, t->error);
        *name_was_taken = status == TW_ERROR_INVALID;
    }
    twi_new_file_discard(&file);
    return *name_was_taken ? TW_OK : status;
}

static tw_status bring_up_to_date(task *t) {
    twi_outcome *outcome = &t->result->outcome;
    /* If a file appears while we write ours, it is judged like one that was there before. */
    bool name_was_taken = true;
    for (int attempt = 0; name_was_taken && attempt < ATTEMPTS; attempt++) {
        name_was_taken = false;
        TWI_TRY(judge(t, outcome));
        if (*outcome >= TWI_OUTCOME_NEW) {
            TWI_TRY(write_file(t, *outcome != TWI_OUTCOME_NEW, &name_was_taken));
        } else if (*outcome != TWI_OUTCOME_FOREIGN) {
            TWI_TRY(record(t));
        }
    }
    *outcome = name_was_taken ? TWI_OUTCOME_FOREIGN : *outcome;
    t->result->is_in_place = *outcome != TWI_OUTCOME_FOREIGN;
    return TW_OK;
}

tw_status twi_update_file(void *user, twi_running_item *running, tw_error *error) {
    twi_convert_run *run = user;
    const twi_planned_file *planned = &run->plan->files[running->index];
    const tw_allocator *allocator = twi_allocator(run->plan->context);
    task t = {.run = run,
              .context = run->plan->context,
              .running = running,
              .result = &run->results[running->index],
              .history = twi_manifest_history(&run->manifest, planned->name),
              .path = twi_path_join(allocator, run->folder, planned->name),
              .record = {.kind = TWI_RECORD_FILE, .name = planned->name, .conversion = run->id},
              .error = error};
    tw_status status = twi_cache_plan_weight(run->plan, planned, &t.weight, error);
    if (status == TW_OK) {
        status = t.path ? bring_up_to_date(&t) : twi_out_of_memory(error);
    }
    if (status == TW_ERROR_INVALID && t.weight.tensor.source_count > 0) {
        twi_error_prepend(error, "%s, tensor %s: ", run->plan->checkpoint->path,
                          t.weight.tensor.sources[0].name);
    }
    twi_weight_free(&t.weight);
    twi_free(allocator, t.path);
    return status;
}
