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

tw_status twi_export_share(twi_export_run *run, const twi_batch *batch, tw_error *error) {
    /* Progress counts a file that is there twice: to compare it, and to write it if need be. */
    twi_overall_progress overall = {.progress = batch->progress};
    const tw_progress within = twi_progress_within(&overall);
    twi_batch step = *batch;
    step.count = 0;
    step.run = compare_file;
    step.progress = &within;
    for (size_t i = 0; i < batch->count; i++) {
        const twi_batch_item item = batch->items[i];
        overall.total += item.bytes;
        if (twi_size_in_folder(run->folder, run->files[item.index].name) > 0) {
            step.items[step.count++] = item;
            overall.total += item.bytes;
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
