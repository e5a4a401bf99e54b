/* tw_cache_convert. */
#include "cache/convert.h"

#include "base/sized.h"
#include "io/temporary.h"

static tw_status convert(twi_convert_run *run, const tw_progress *progress,
                         tw_cache_report **report, tw_error *error) {
    TWI_TRY(twi_convert_prepare(run, error));
    if (run->root && !run->options.force) {
        TWI_TRY(twi_refuse_other_model(run, error));
    }
    if (!run->options.dry_run) {
        /* They take room, which the check must not count. */
        twi_remove_stale_temporaries(run->folder);
        uint64_t spare_bytes;
        TWI_TRY(twi_convert_check(run, 1, &spare_bytes, error));
        TWI_TRY(twi_convert_execute(run, spare_bytes, progress, error));
    }
    return twi_convert_report(run, report, error);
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
    twi_convert_free(&run);
    twi_free(twi_allocator(context), below);
    tw_checkpoint_free(opened);
    return status;
}
