/* The order of the work in one conversion. */
#include "cache/convert/convert.h"

#include "base/sort.h"
#include "cache/report.h"
#include "cache/subfolders.h"

#include <fcntl.h>
#include <unistd.h>

/* Making a file costs about as much as moving this many bytes. */
enum { COST_PER_FILE = 64 << 10, ATTEMPTS = 3, MOST_OLD_PLANS = 16 };

static int by_index(const void *left, const void *right) {
    const size_t a = ((const twi_batch_item *)left)->index;
    const size_t b = ((const twi_batch_item *)right)->index;
    return (a > b) - (a < b);
}

/* Leaves the items in the order of their names. */
static tw_status take_share(twi_convert_run *run, tw_error *error) {
    const twi_cache_plan *plan = run->plan;
    const tw_allocator *allocator = twi_allocator(plan->context);
    run->items = twi_alloc(allocator, plan->file_count, sizeof *run->items);
    run->results = twi_alloc(allocator, plan->file_count, sizeof *run->results);
    if (!run->items || !run->results) {
        return twi_out_of_memory(error);
    }
    for (size_t i = 0; i < plan->file_count; i++) {
        const twi_planned_file *file = &plan->files[i];
        run->items[i] =
            (twi_batch_item){i, file->bytes, file->bytes + file->source_bytes / 2 + COST_PER_FILE};
    }
    twi_batch batch = {.items = run->items, .count = plan->file_count};
    run->share = run->options.part % run->options.part_count;
    TWI_TRY(twi_batch_keep_part(allocator, &batch, run->share, run->options.part_count, error));
    run->item_count = batch.count;
    twi_sort(run->items, run->item_count, sizeof *run->items, by_index);
    for (size_t i = 0; i < run->item_count; i++) {
        run->results[run->items[i].index].outcome = TWI_OUTCOME_PLANNED;
    }
    return TW_OK;
}

/* 0.1.0 did not record its checkpoint, so only doing its work again shows whether it was ours. */
static tw_status plan_old_conversions(twi_convert_run *run, tw_error *error) {
    const twi_cache_plan *plan = run->plan;
    const size_t count = run->manifest.conversion_count;
    run->old_plans = twi_alloc(twi_allocator(plan->context), count, sizeof(twi_cache_plan *));
    if (!run->old_plans) {
        return twi_out_of_memory(error);
    }
    for (size_t i = 0, tried = 0; i < count && tried < MOST_OLD_PLANS; i++) {
        const twi_origin *old = &run->earlier.items[i];
        if (old->has_fingerprint || twi_is_recording(old)) {
            continue;
        }
        tried++;
        if (twi_cache_plan_create(plan->context, plan->checkpoint, old->request, NULL,
                                  &run->old_plans[i], NULL) == TW_ERROR_MEMORY) {
            return twi_out_of_memory(error);
        }
    }
    return TW_OK;
}

tw_status twi_convert_prepare(twi_convert_run *run, tw_error *error) {
    const twi_cache_plan *plan = run->plan;
    run->manifest.allocator = twi_allocator(plan->context);
    TWI_TRY(take_share(run, error));
    run->origin.request = plan->request;
    TWI_TRY(twi_origin_of_model(&plan->model, &run->origin, error));
    TWI_TRY(twi_cache_plan_identify(plan, run->origin.conversion, &run->origin.conversion, error));
    struct stat found;
    if (stat(run->folder, &found) == 0 ? S_ISDIR(found.st_mode)
                                       : errno != ENOENT && errno != ENOTDIR) {
        const tw_status status =
            twi_manifest_load(run->manifest.allocator, run->folder, &run->manifest, error);
        /* A dry run lists the files whatever the folder holds. */
        TWI_TRY(run->options.dry_run && status != TW_ERROR_MEMORY ? TW_OK : status);
    }
    if (run->manifest.exists && !run->manifest.is_damaged &&
        faccessat(AT_FDCWD, run->folder, W_OK, AT_EACCESS) != 0) {
        run->write_errno = errno;
    }
    TWI_TRY(twi_origins_read(&run->manifest, &run->earlier, error));
    return run->options.dry_run ? TW_OK : plan_old_conversions(run, error);
}

static tw_status update_files(twi_convert_run *run, const twi_batch *batch, uint64_t spare_bytes,
                              tw_error *error) {
    tw_context *context = run->plan->context;
    /* Each thread may be committing a group, while one more fills. */
    TWI_TRY(twi_commit_group_begin(&run->group, &run->journal,
                                   spare_bytes / 2 / tw_context_threads(context), error));
    const tw_status status = twi_batch_run(context, batch, error);
    const tw_status finished = twi_commit_group_finish(&run->group, status == TW_OK ? error : NULL);
    return status == TW_OK ? finished : status;
}

/* A file that appeared while we wrote ours is judged like one that was there before. */
static tw_status update_share(twi_convert_run *run, uint64_t spare_bytes,
                              const tw_progress *progress, tw_error *error) {
    const tw_allocator *allocator = run->manifest.allocator;
    twi_batch batch = {
        .items = twi_duplicate(allocator, run->items, run->item_count, sizeof *run->items),
        .count = run->item_count,
        .threads = run->options.threads,
        .run = twi_update_file,
        .user = run,
        .progress = progress};
    tw_status status = batch.items ? TW_OK : twi_out_of_memory(error);
    for (int attempt = 0;
         status == TW_OK && attempt < ATTEMPTS && (attempt == 0 || batch.count > 0); attempt++) {
        status = update_files(run, &batch, spare_bytes, error);
        size_t left = 0;
        for (size_t i = 0; i < batch.count; i++) {
            twi_file_result *result = &run->results[batch.items[i].index];
            if (result->state == TWI_NAME_TAKEN) {
                *result = (twi_file_result){.outcome = TWI_OUTCOME_FOREIGN};
                batch.items[left++] = batch.items[i];
            }
        }
        batch.count = left;
    }
    twi_free(allocator, batch.items);
    return status;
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
                      "left %s in %s alone, with other contents and no record in the manifest of "
                      "coming from convert: ",
                      twi_files_label(count).text, run->folder);
    twi_error_append(error, "%s; the rest is done. Use another folder, or --force to overwrite",
                     count > MOST_NAMES ? " and more" : "");
    return TW_ERROR_INVALID;
}

static tw_status make_subfolders(const twi_convert_run *run, tw_error *error) {
    for (size_t i = 0; i < run->item_count; i++) {
        const char *name = twi_item_file(run, i)->name;
        if (i == 0 || !twi_in_same_folder(name, twi_item_file(run, i - 1)->name)) {
            TWI_TRY(twi_enter_subfolders(run->folder, name, true, error));
        }
    }
    return TW_OK;
}

tw_status twi_convert_begin(twi_convert_run *run, tw_error *error) {
    TWI_TRY(twi_make_folders(run->manifest.allocator, run->folder, error));
    TWI_TRY(make_subfolders(run, error));
    TWI_TRY(
        twi_journal_create(run->plan->context, run->folder, &run->manifest, &run->journal, error));
    const tw_status status = run->write_errno ? TW_OK : twi_convert_announce(run, error);
    if (status != TW_OK) {
        (void)twi_convert_conclude(run, true, NULL);
    }
    return status;
}

/* False if files share weights, as two presets do. Those should then stay in the page cache. */
static bool reads_weights_once(const twi_cache_plan *plan) {
    uint64_t wanted = 0, stored = 0;
    for (size_t i = 0; i < plan->file_count; i++) {
        wanted = twi_add(wanted, twi_shape_volume(&plan->files[i].shape));
    }
    for (size_t i = 0; i < plan->model.tensor_count; i++) {
        stored = twi_add(stored, twi_shape_volume(&plan->model.tensors[i].shape));
    }
    return wanted <= twi_add(stored, stored / 8);
}

tw_status twi_convert_execute(twi_convert_run *run, uint64_t spare_bytes,
                              const tw_progress *progress, tw_error *error) {
    run->reads_weights_once = reads_weights_once(run->plan);
    tw_status status = update_share(run, spare_bytes, progress, error);
    if (status == TW_OK) {
        status = refuse_foreign(run, error);
    }
    if (status != TW_OK) {
        (void)twi_convert_conclude(run, true, NULL);
        return status;
    }
    return twi_convert_conclude(run, false, error);
}

void twi_convert_free(twi_convert_run *run) {
    const tw_allocator *allocator = run->manifest.allocator;
    for (size_t i = 0; run->old_plans && i < run->manifest.conversion_count; i++) {
        twi_cache_plan_free(run->old_plans[i]);
    }
    twi_free(allocator, run->old_plans);
    twi_free(allocator, run->results);
    twi_free(allocator, run->items);
    twi_journal_free(&run->journal);
    twi_origins_free(&run->earlier);
    twi_manifest_free(&run->manifest);
    twi_cache_plan_free(run->plan);
}
