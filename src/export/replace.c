/* Writing over an earlier export. Its shards have the same names as ours, so a run that replaced
 * them one by one, and stopped, would leave a mixture that loads. So every file that is there is
 * compared first, and those that differ are removed before any is written. */
#include "base/context.h"
#include "cache/paths.h"
#include "export/export.h"
#include "io/flush.h"

static tw_status compare_file(void *user, twi_running_item *running, tw_error *error) {
    const twi_export_run *run = user;
    twi_exported_file *file = &run->files[running->index];
    char path[TWI_PATH_BYTES];
    bool same;
    TWI_TRY(twi_export_path(run, file->name, path, error));
    TWI_TRY(twi_is_exported(run, file, path, running, &same, error));
    file->state = same ? TWI_EXPORT_CURRENT : TWI_EXPORT_STALE;
    return same && !twi_no_sync(run->context) ? twi_flush_path(NULL, path, error) : TW_OK;
}

/* Adds the files that are in a state to a batch, and gives their bytes. */
static uint64_t gather(const twi_export_run *run, twi_export_state state, twi_batch *batch) {
    uint64_t bytes = 0;
    for (size_t i = 0; i < run->file_count; i++) {
        if (run->files[i].state == state) {
            batch->items[batch->count++] = twi_export_item(run, i);
            bytes += run->files[i].bytes;
        }
    }
    return bytes;
}

/* A part sees only its own files, and cannot know that the other parts will ever replace theirs. */
static tw_status check_stale_shards(twi_export_run *run, tw_error *error) {
    for (size_t i = 0; i < run->shard_count; i++) {
        if (run->files[i].state != TWI_EXPORT_STALE) {
            continue;
        }
        if (run->options.part_count > 1 && !run->options.force) {
            return twi_invalid(error,
                               "%s in %s has other values than this export, and one part alone "
                               "would leave a mixture that loads; use an empty folder, leave out "
                               "--part, or give --force and see that every part runs",
                               run->files[i].name, run->folder);
        }
        run->replaces_weights = true;
    }
    return TW_OK;
}

/* The shards go last, since they show that the files beside them are ours. */
static tw_status remove_stale(const twi_export_run *run, tw_error *error) {
    bool has_removed = false;
    for (size_t i = run->file_count; i-- > 0;) {
        if (run->files[i].state == TWI_EXPORT_STALE) {
            TWI_TRY(twi_export_remove(run, run->files[i].name, error));
            has_removed = true;
        }
    }
    return has_removed && !twi_no_sync(run->context) ? twi_flush_path(NULL, run->folder, error)
                                                     : TW_OK;
}

static bool is_there(const twi_export_run *run, const twi_batch_item *item) {
    return twi_size_in_folder(run->folder, run->files[item->index].name) > 0;
}

/* Progress counts a file that is there twice: to compare it, and to write it if need be. */
static twi_overall_progress begin_progress(const twi_export_run *run, const twi_batch *batch) {
    twi_overall_progress overall = {.progress = batch->progress};
    for (size_t i = 0; i < batch->count; i++) {
        overall.total += batch->items[i].bytes * (is_there(run, &batch->items[i]) ? 2 : 1);
    }
    return overall;
}

/* Opening a group checks its files, and none is checked twice in a run. */
static tw_status check_sources(void *user, twi_running_item *running, tw_error *error) {
    const twi_export_run *run = user;
    const twi_exported_file *file = &run->files[running->index];
    for (size_t i = 0; i < file->tensor_count; i++) {
        const twi_held_group *group = &file->tensors[i].group;
        if (group->count > 0) {
            twi_open_group held;
            const tw_status status = twi_group_open(&run->cache, group, NULL, 0, &held, error);
            twi_group_close(&run->cache, &held);
            TWI_TRY(status);
            TWI_TRY(twi_item_progress(running, 0, error));
        }
    }
    return TW_OK;
}

static bool report_nothing_done(void *user, uint64_t done, uint64_t total) {
    const tw_progress *within = user;
    (void)done;
    return within->report(within->user, 0, total);
}

tw_status twi_export_check_cache(const twi_export_run *run, const twi_batch *batch,
                                 tw_error *error) {
    twi_overall_progress overall = begin_progress(run, batch);
    tw_progress within = twi_progress_within(&overall);
    twi_batch step = *batch;
    step.run = check_sources;
    step.progress = &(tw_progress){report_nothing_done, &within};
    return twi_batch_run(run->context, &step, error);
}

tw_status twi_export_share(twi_export_run *run, const twi_batch *batch, tw_error *error) {
    twi_overall_progress overall = begin_progress(run, batch);
    const tw_progress within = twi_progress_within(&overall);
    twi_batch step = *batch;
    step.count = 0;
    step.run = compare_file;
    step.progress = &within;
    for (size_t i = 0; i < batch->count; i++) {
        if (is_there(run, &batch->items[i])) {
            step.items[step.count++] = batch->items[i];
        }
    }
    TWI_TRY(twi_batch_run(run->context, &step, error));
    TWI_TRY(check_stale_shards(run, error));

    step.count = 0;
    step.run = twi_export_file;
    overall.before = overall.total - gather(run, TWI_EXPORT_PLANNED, &step);
    overall.before -= gather(run, TWI_EXPORT_STALE, &step);
    /* If only one file is to change, it takes the old one's place in one step. */
    if (step.count > 1 || run->options.part_count > 1) {
        TWI_TRY(remove_stale(run, error));
    }
    return twi_batch_run(run->context, &step, error);
}
