/* tw_cache_convert, and the steps that it shares with tw_cache_convert_like. */
#include "cache/convert/convert.h"

#include "base/sized.h"
#include "io/temporary.h"

tw_status twi_read_convert_options(tw_convert_options *own, const tw_convert_options *given,
                                   tw_error *error) {
    TWI_TRY(twi_read_sized(own, sizeof *own, given, "tw_convert_options", error));
    return twi_check_part(own->part, &own->part_count, error);
}

static uint64_t bytes_of_share(const twi_convert_run *run) {
    uint64_t bytes = 0;
    for (size_t i = 0; i < run->item_count; i++) {
        bytes = twi_add(bytes, run->items[i].bytes);
    }
    return bytes;
}

static tw_status execute_all(twi_convert_run *runs, size_t count, uint64_t spare_bytes,
                             const tw_progress *progress, tw_error *error) {
    twi_overall_progress sum = {.progress = progress};
    const tw_progress within = twi_progress_within(&sum);
    /* All are announced first, so that verify knows of a run that never started. */
    for (size_t i = 0; i < count; i++) {
        sum.total = twi_add(sum.total, bytes_of_share(&runs[i]));
        TWI_TRY(twi_convert_begin(&runs[i], error));
    }
    /* A file that is in the way of one run stops no other. */
    tw_status failure = TW_OK, status = TW_OK;
    for (size_t i = 0; i < count && (status == TW_OK || status == TW_ERROR_INVALID); i++) {
        tw_error reason = {0};
        status = twi_convert_execute(&runs[i], spare_bytes, &within, &reason);
        if (status != TW_OK && error) {
            *error = reason;
        }
        failure = status == TW_OK ? failure : status;
        sum.before += bytes_of_share(&runs[i]);
    }
    return failure;
}

tw_status twi_convert_all(twi_convert_run *runs, size_t count, const tw_progress *progress,
                          tw_error *error) {
    for (size_t i = 0; i < count; i++) {
        runs[i].all = runs;
        runs[i].all_count = count;
        TWI_TRY(twi_convert_prepare(&runs[i], error));
        if (runs[i].root && !runs[i].options.force) {
            TWI_TRY(twi_refuse_other_model(&runs[i], error));
        }
        if (runs[i].like) {
            TWI_TRY(twi_refuse_leftovers(&runs[i], error));
        }
    }
    if (runs->options.dry_run) {
        return TW_OK;
    }
    /* They take room, which the check must not count. */
    for (size_t i = 0; i < count; i++) {
        twi_remove_stale_temporaries(runs[i].folder);
    }
    uint64_t spare_bytes;
    TWI_TRY(twi_convert_check(runs, count, &spare_bytes, error));
    return execute_all(runs, count, spare_bytes, progress, error);
}

tw_status tw_cache_convert(tw_context *context, const char *checkpoint, const char *folder,
                           const tw_convert_options *options, const tw_progress *progress,
                           tw_cache_report **report, tw_error *error) {
    twi_convert_run run = {.folder = folder, .prefix = ""};
    TWI_TRY(twi_read_convert_options(&run.options, options, error));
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
        status = twi_convert_all(&run, 1, progress, error);
    }
    if (status == TW_OK) {
        status = twi_convert_report(&run, report, error);
    }
    twi_convert_free(&run);
    twi_free(twi_allocator(context), below);
    tw_checkpoint_free(opened);
    return status;
}
