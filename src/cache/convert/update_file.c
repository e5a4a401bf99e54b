/* Bringing one file of a cache up to date. */
#include "cache/convert/convert.h"

#include "cache/record/recorded_accounts.h"
#include "cache/remnant.h"
#include "cache/write_compare.h"
#include "formats/tensorbin/tensorbin.h"
#include "io/checksum.h"

typedef struct task {
    twi_convert_run *run;
    tw_context *context;
    twi_running_item *running;
    twi_file_result *result;
    twi_weight weight;
    twi_history history;
    twi_pending_file *pending;
    twi_record record;
    const twi_record *found;       /* The line that the file which is there matches, or NULL. */
    bool is_from_other_checkpoint; /* That line is of 0.1.0, and our checkpoint does not give it. */
    tw_error *error;
} task;

static tw_status take_checksum(task *t, const twi_file *file) {
    t->record.bytes = file->bytes;
    return twi_checksum_file(t->context, file, &t->running->progress, &t->record.checksum,
                             t->error);
}

static tw_status compare_with_old_plan(task *t, const twi_origin *old, const tw_tensorbin *file) {
    const twi_cache_plan *plan = t->run->old_plans[old - t->run->earlier.items];
    const twi_planned_file *planned = plan ? twi_cache_plan_find(plan, t->record.name) : NULL;
    twi_weight weight = {0};
    bool same = false;
    tw_status status = planned ? twi_cache_plan_weight(plan, planned, &weight, t->error) : TW_OK;
    if (planned && status == TW_OK) {
        status = twi_weight_compare(t->context, &weight, file, t->running, &same, t->error);
    }
    twi_weight_free(&weight);
    t->is_from_other_checkpoint = !same;
    return status == TW_ERROR_INVALID ? TW_OK : status;
}

static tw_status judge_recorded(task *t, const tw_tensorbin *file, twi_outcome *outcome) {
    TWI_TRY(take_checksum(t, &file->file));
    t->found = twi_history_match(t->history, t->record.bytes, t->record.checksum);
    if (!t->found) {
        return TW_OK;
    }
    bool same;
    TWI_TRY(twi_weight_compare(t->context, &t->weight, file, t->running, &same, t->error));
    *outcome = same ? TWI_OUTCOME_CURRENT : TWI_OUTCOME_STALE;
    const twi_origin *old = twi_origin_of(&t->run->earlier, t->found->conversion);
    if (same || !old) {
        return TW_OK;
    }
    /* The model's own loader knows better than a recipe what the model wants. */
    if (twi_is_recording(old) && !twi_is_recording(&t->run->origin)) {
        *outcome = t->run->options.force ? TWI_OUTCOME_OVERWRITTEN : TWI_OUTCOME_FOREIGN;
    }
    return old->has_fingerprint || twi_is_recording(old) ? TW_OK
                                                         : compare_with_old_plan(t, old, file);
}

/* Whether a cut may have taken records that 0.1.0 wrote here, since it flushed nothing. */
static bool may_have_lost_old_records(const twi_convert_run *run) {
    const twi_manifest *manifest = &run->manifest;
    bool found = manifest->is_damaged || (manifest->exists && manifest->conversion_count == 0);
    for (size_t i = 0; i < manifest->conversion_count; i++) {
        found |= run->old_plans[i] != NULL;
    }
    return found;
}

/* 0.1.0 rounded once where we round through bfloat16, so what it left has other bytes than ours. */
static tw_status is_old_remnant(task *t, const tw_tensorbin *file, bool *is_remnant) {
    twi_weight old = t->weight;
    old.options.via_bfloat16 = false;
    twi_likeness likeness;
    TWI_TRY(twi_weight_likeness(t->context, &old, file, t->running, &likeness, t->error));
    *is_remnant = likeness == TWI_SAME_BUT_HOLES ||
                  (likeness == TWI_SAME && may_have_lost_old_records(t->run));
    return TW_OK;
}

/* `file` is NULL if it does not open. */
static tw_status judge_unrecorded(task *t, const tw_tensorbin *file, bool is_regular,
                                  twi_outcome *outcome) {
    twi_likeness likeness = TWI_OTHER_SPEC;
    if (file) {
        TWI_TRY(twi_weight_likeness(t->context, &t->weight, file, t->running, &likeness, t->error));
    }
    if (file && likeness == TWI_SAME) {
        *outcome = TWI_OUTCOME_ADOPTED;
        return take_checksum(t, &file->file);
    }
    bool is_remnant = likeness == TWI_SAME_BUT_HOLES;
    if (is_regular && likeness == TWI_OTHER_SPEC) {
        TWI_TRY(twi_is_remnant(twi_allocator(t->context), t->pending->path, t->weight.spec,
                               &is_remnant, t->error));
    } else if (likeness == TWI_OTHER_DATA && t->weight.options.via_bfloat16) {
        TWI_TRY(is_old_remnant(t, file, &is_remnant));
    }
    *outcome = is_regular && is_remnant ? TWI_OUTCOME_DAMAGED
               : t->run->options.force  ? TWI_OUTCOME_OVERWRITTEN
                                        : TWI_OUTCOME_FOREIGN;
    return TW_OK;
}

/* Decides what to do about whatever has the file's name. */
static tw_status judge(task *t, twi_outcome *outcome) {
    const char *path = t->pending->path;
    struct stat found;
    if (lstat(path, &found) != 0) {
        *outcome = TWI_OUTCOME_NEW;
        return errno == ENOENT ? TW_OK : twi_system_error(t->error, errno, "write", path);
    }
    tw_tensorbin *file = NULL;
    tw_status status = tw_tensorbin_open(t->context, path, &file, t->error);
    if (status != TW_OK && !twi_blames_file(status)) {
        return status;
    }
    *outcome = TWI_OUTCOME_DAMAGED;
    if (!twi_history_first(t->history, TWI_RECORD_FILE)) {
        status = judge_unrecorded(t, file, S_ISREG(found.st_mode), outcome);
    } else {
        status = file ? judge_recorded(t, file, outcome) : TW_OK;
    }
    tw_tensorbin_free(file);
    return status;
}

/* Notes whose bytes the new file takes the place of. */
static void note_replacement(task *t) {
    const twi_convert_run *run = t->run;
    const twi_record *old = t->found;
    if (!old && !twi_history_match(t->history, t->record.bytes, t->record.checksum)) {
        old = twi_history_first(t->history, TWI_RECORD_FILE);
    }
    const twi_origin *origin = old ? twi_origin_of(&run->earlier, old->conversion) : NULL;
    if (!origin) {
        return;
    }
    t->result->replaced = t->result->outcome == TWI_OUTCOME_NEW ? NULL : origin;
    t->result->displaced = t->is_from_other_checkpoint ||
                           twi_is_other_checkpoint(origin, &run->origin) ||
                           twi_is_other_hardware(origin, &run->origin);
    if (t->result->displaced) {
        twi_put_displaced_line(&t->pending->lines, t->record.name, origin->conversion);
    }
}

/* Leaves the pending file with all that it needs, or with nothing if it is in place already. */
static tw_status prepare_file(task *t) {
    twi_pending_file *pending = t->pending;
    twi_outcome *outcome = &t->result->outcome;
    pending->state = &t->result->state;
    TWI_TRY(judge(t, outcome));
    /* A file that is right needs no new line, though its line be 0.1.0's or another preset's. */
    if (t->run->write_errno) {
        return *outcome == TWI_OUTCOME_CURRENT
                   ? TW_OK
                   : twi_system_error(t->error, t->run->write_errno, "write into", t->run->folder);
    }
    if (*outcome == TWI_OUTCOME_FOREIGN) {
        return TW_OK;
    }
    if (*outcome >= TWI_OUTCOME_NEW) {
        TWI_TRY(twi_weight_write(t->context, &t->weight, pending->path, t->running, &pending->file,
                                 &t->record.checksum, t->error));
        t->record.bytes = pending->file.file.bytes;
        pending->replace = *outcome != TWI_OUTCOME_NEW;
        note_replacement(t);
    }
    const twi_cache_plan *plan = t->run->plan;
    const size_t start = pending->lines.length;
    t->record.line_hash = t->result->line_hash =
        plan->accounts
            ? twi_put_recorded_line(&pending->lines, &t->record,
                                    twi_accounts_reference(plan->accounts, t->record.name),
                                    t->weight.spec)
            : twi_put_file_line(&pending->lines, &t->record, &plan->model, &t->weight);
    const twi_record *known = twi_manifest_same(&t->run->manifest, &t->record);
    /* A journal's last lines may not have reached the disk. */
    if (known && !known->is_doubtful) {
        pending->lines.length = start;
    }
    return pending->lines.failed ? twi_out_of_memory(t->error) : TW_OK;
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
              .pending = twi_pending_file_create(allocator, run->folder, planned->name),
              .record = {.kind = TWI_RECORD_FILE,
                         .name = planned->name,
                         .conversion = run->origin.conversion},
              .error = error};
    tw_status status = twi_cache_plan_weight(run->plan, planned, &t.weight, error);
    /* What lies in the gaps is read too, and is likely to be another file's. */
    if (status == TW_OK && run->reads_weights_once &&
        !twi_tensor_is_interleaved(&t.weight.tensor)) {
        t.weight.tensor.inputs = twi_zero_watch_inputs(run->plan->model.watch, true);
    }
    if (status == TW_OK) {
        status = t.pending ? prepare_file(&t) : twi_out_of_memory(error);
    }
    if (status == TW_ERROR_INVALID && t.weight.tensor.source_count > 0) {
        twi_error_prepend(error, "%s, tensor %s: ", run->plan->checkpoint->path,
                          t.weight.tensor.sources[0].name);
    }
    twi_weight_free(&t.weight);
    if (status == TW_OK && t.result->outcome != TWI_OUTCOME_FOREIGN) {
        return twi_commit_group_add(&run->group, t.pending, error);
    }
    twi_pending_file_free(allocator, t.pending);
    return status;
}
