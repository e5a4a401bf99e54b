#include "cache/replay/replay.h"

#include "base/dtype.h"
#include "cache/manifest/outline.h"
#include "cache/record/recorded_accounts.h"

/* Each is planned again over the whole checkpoint. */
enum { MOST_REPLAYS = 64, BASE_FILES = 1 << 17 };

/* Of two settings of one value, the later counts. */
static bool lay_over(const tw_allocator *allocator, json_t *request, twi_choice choice) {
    bool is_done =
        !choice.dtype ||
        json_object_set_new(request, "dtype", json_string(tw_dtype_name(*choice.dtype))) == 0;
    if (choice.settings) {
        const char *before = json_string_value(json_object_get(request, "settings"));
        tw_text both = twi_text_begin(allocator);
        twi_text_printf(&both, "%s%s%s", before ? before : "", before && *before ? "," : "",
                        choice.settings);
        is_done &= !both.failed &&
                   json_object_set_new(request, "settings",
                                       json_string_nocheck(both.length ? both.data : "")) == 0;
        twi_text_discard(&both);
    }
    return is_done;
}

static tw_status replay(tw_context *context, const twi_manifest *manifest,
                        const twi_record *conversion, const tw_checkpoint *checkpoint,
                        twi_choice choice, twi_replay *result, tw_error *error) {
    const tw_allocator *allocator = twi_allocator(context);
    if (!checkpoint) {
        TWI_TRY(twi_outline_open(manifest, conversion->conversion, &result->outline, error));
        checkpoint = result->outline;
    }
    if (!checkpoint) {
        twi_error_set(&result->failure, TW_ERROR_NOT_FOUND,
                      "the manifest has no outline of its model, as those of 0.1.0 have not");
        return TW_OK;
    }
    json_t *line;
    TWI_TRY(twi_parse_line(allocator, conversion, &line, error));
    json_t *request = json_object_get(line, "request");
    json_t *accounts = NULL;
    tw_status status = lay_over(allocator, request, choice) ? TW_OK : TW_ERROR_MEMORY;
    if (status == TW_OK && json_is_true(json_object_get(request, "recorded"))) {
        status = twi_accounts_read(manifest, conversion->conversion, &accounts, &result->failure);
    }
    if (status == TW_OK) {
        status = twi_cache_plan_create(context, checkpoint, request, accounts, &result->plan,
                                       &result->failure);
    }
    json_decref(accounts);
    json_decref(line);
    return status == TW_ERROR_MEMORY ? twi_out_of_memory(error) : TW_OK;
}

tw_status twi_replay_all(tw_context *context, const twi_manifest *manifest, const char *folder,
                         const tw_checkpoint *checkpoint, twi_choice choice, twi_replay **replays,
                         tw_error *error) {
    const size_t count = manifest->conversion_count;
    *replays = NULL;
    if (count > MOST_REPLAYS) {
        return twi_fail(error, TW_ERROR_UNSUPPORTED,
                        "%s holds %zu conversions; at most %d are checked against a checkpoint",
                        folder, count, MOST_REPLAYS);
    }
    if (choice.dtype && !twi_is_dtype(*choice.dtype)) {
        return twi_invalid(error, "TT-NN has no dtype with that number");
    }
    *replays = twi_alloc(manifest->allocator, count, sizeof **replays);
    if (!*replays) {
        return twi_out_of_memory(error);
    }
    const size_t most_files =
        BASE_FILES + MOST_REPLAYS * (checkpoint ? checkpoint->tensor_count : manifest->count);
    for (size_t i = 0, files = 0; i < count; i++) {
        twi_replay *result = &(*replays)[i];
        if (files > most_files) {
            return twi_fail(error, TW_ERROR_UNSUPPORTED,
                            "the conversions in %s give more than %zu files", folder, most_files);
        }
        TWI_TRY(
            replay(context, manifest, &manifest->records[i], checkpoint, choice, result, error));
        files += result->plan ? result->plan->file_count : 0;
    }
    return TW_OK;
}

void twi_replays_free(const twi_manifest *manifest, twi_replay *replays) {
    for (size_t i = 0; replays && i < manifest->conversion_count; i++) {
        twi_cache_plan_free(replays[i].plan);
        tw_checkpoint_free(replays[i].outline);
    }
    twi_free(manifest->allocator, replays);
}
