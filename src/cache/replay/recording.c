#include "cache/replay/recording.h"

#include "base/warnings.h"
#include "cache/manifest/mixture.h"
#include "cache/manifest/origin.h"
#include "cache/paths.h"
#include "cache/replay/architecture.h"
#include "cache/report.h"

/* The line that describes a file, or failing that the one that expects it; NULL if there is
 * neither. */
static tw_status find_line(const char *folder, twi_history history, const twi_record **found,
                           tw_error *error) {
    *found = twi_history_first(history, TWI_RECORD_FILE);
    for (const twi_record *other = history.records;
         *found && other < history.records + history.count; other++) {
        if (other->kind == TWI_RECORD_FILE && other->checksum != (*found)->checksum) {
            return twi_invalid(error,
                               "a conversion stopped while it replaced %s in %s; run it again",
                               other->name, folder);
        }
    }
    *found = *found ? *found : twi_history_first(history, TWI_RECORD_EXPECTED);
    return TW_OK;
}

static tw_status add_file(twi_recording *recording, twi_slice prefix, twi_recorded_file file,
                          tw_error *error) {
    const tw_allocator *allocator = twi_allocator(recording->context);
    if (twi_reserve(allocator, &recording->files, &recording->file_capacity,
                    recording->file_count + 1, sizeof file)) {
        file.name = twi_prefixed_name(allocator, prefix, file.planned->name);
    }
    if (!file.name) {
        return twi_out_of_memory(error);
    }
    recording->files[recording->file_count++] = file;
    recording->has_recipe |= file.plan->recipe_name != NULL;
    return TW_OK;
}

/* `chosen` holds the conversions as a choice would have made them, or is NULL. It only picks among
 * the files: a setting may change what a file holds and leave its name alone. */
static tw_status add_files(twi_recording *recording, size_t index, const char *folder,
                           const twi_replay *chosen, tw_error *error) {
    const twi_recorded_cache *cache = &recording->caches[index];
    const twi_manifest *manifest = &cache->manifest;
    for (size_t i = manifest->conversion_count; i < manifest->count;) {
        const twi_history history = twi_history_at(manifest, i);
        i += history.count;
        const twi_record *line;
        TWI_TRY(find_line(folder, history, &line, error));
        const twi_record *conversion =
            line ? twi_manifest_conversion(manifest, line->conversion) : NULL;
        if (!conversion || line->maker == TWI_MADE_BY_MODEL) {
            continue;
        }
        const size_t number = (size_t)(conversion - manifest->records);
        const twi_replay *replay = &cache->replays[number];
        const twi_replay *choice = chosen ? &chosen[number] : replay;
        if (!replay->plan) {
            return twi_fail(error, replay->failure.status,
                            "cannot work out how %s in %s was made: %s", line->name, folder,
                            replay->failure.message);
        }
        if (!choice->plan) {
            return twi_fail(error, choice->failure.status,
                            "cannot choose among the files in %s: %s", folder,
                            choice->failure.message);
        }
        const twi_recorded_file file = {.plan = replay->plan,
                                        .planned = twi_cache_plan_find(replay->plan, line->name),
                                        .checksum = line->checksum,
                                        .is_present = line->kind == TWI_RECORD_FILE &&
                                                      !twi_is_absent_from(folder, line->name)};
        const twi_slice prefix = twi_slice_of(recording->tree.marked.items[index]);
        recording->untraced -= file.is_present && recording->untraced > 0;
        if (!file.planned && file.is_present &&
            !twi_add_prefixed_name(manifest->allocator, &recording->unplanned, prefix,
                                   line->name)) {
            return twi_out_of_memory(error);
        }
        if (file.planned && twi_cache_plan_find(choice->plan, line->name)) {
            cache->replays[number].is_used = true;
            TWI_TRY(add_file(recording, prefix, file, error));
        }
    }
    return TW_OK;
}

static tw_status refuse_mixture(const twi_manifest *manifest, const char *folder, tw_error *error) {
    twi_mixture mixture = {0};
    tw_status status = twi_mixture_find(manifest, &mixture, error);
    for (size_t i = manifest->conversion_count; i < manifest->count && status == TW_OK; i++) {
        const twi_record *line = &manifest->records[i];
        tw_error reason;
        if (line->kind == TWI_RECORD_FILE &&
            twi_is_left_behind(&mixture, line->conversion, &reason) &&
            !twi_is_absent_from(folder, line->name)) {
            status = twi_invalid(error, "%s in %s: %s", line->name, folder, reason.message);
        }
    }
    twi_mixture_free(&mixture);
    return status;
}

static tw_status load_cache(twi_recording *recording, size_t index, const char *folder,
                            const tw_checkpoint *checkpoint, twi_choice choice, tw_error *error) {
    twi_recorded_cache *cache = &recording->caches[index];
    TWI_TRY(twi_manifest_load(twi_allocator(recording->context), folder, &cache->manifest, error));
    if (cache->manifest.is_damaged) {
        return twi_fail(error, TW_ERROR_FORMAT,
                        "the manifest in %s is damaged; convert again to mend it", folder);
    }
    TWI_TRY(refuse_mixture(&cache->manifest, folder, error));
    TWI_TRY(twi_replay_all(recording->context, &cache->manifest, folder, checkpoint,
                           (twi_choice){0}, &cache->replays, error));
    twi_replay *chosen = NULL;
    tw_status status = TW_OK;
    if (choice.settings || choice.dtype) {
        status = twi_replay_all(recording->context, &cache->manifest, folder, checkpoint, choice,
                                &chosen, error);
    }
    if (status == TW_OK) {
        status = add_files(recording, index, folder, chosen, error);
    }
    twi_replays_free(&cache->manifest, chosen);
    return status;
}

tw_status twi_recording_load(tw_context *context, const char *root, const tw_checkpoint *checkpoint,
                             twi_choice choice, twi_recording *recording, tw_error *error) {
    const tw_allocator *allocator = twi_allocator(context);
    *recording = (twi_recording){.context = context, .root = root};
    TWI_TRY(
        twi_tree_walk(allocator, root, ".tensorbin", TWI_MANIFEST_STEM, &recording->tree, error));
    const twi_string_list *marked = &recording->tree.marked;
    if (recording->tree.unlisted_count > 0) {
        twi_explain_unlisted(&recording->tree.unlisted[0], error);
        twi_error_prepend(error, "%s: ", root);
        return TW_ERROR_IO;
    }
    if (marked->count == 0) {
        return twi_invalid(error,
                           "%s has no manifest to say how its files follow from a checkpoint; "
                           "converting into it adopts the files that are right, and writes one",
                           root);
    }
    recording->untraced = recording->tree.files.count;
    recording->caches = twi_alloc(allocator, marked->count, sizeof *recording->caches);
    tw_status status = recording->caches ? TW_OK : twi_out_of_memory(error);
    for (size_t i = 0; i < marked->count && status == TW_OK; i++) {
        char *folder = twi_folder_of_prefix(allocator, root, marked->items[i]);
        status = folder ? load_cache(recording, i, folder, checkpoint, choice, error)
                        : twi_out_of_memory(error);
        twi_free(allocator, folder);
    }
    twi_string_list_sort(&recording->unplanned);
    return status;
}

static tw_status check_cache_like(const twi_recorded_cache *cache, const twi_origin *given,
                                  bool *has_other_values, tw_error *error) {
    twi_origins origins;
    tw_status status = twi_origins_read(&cache->manifest, &origins, error);
    for (size_t i = 0; i < cache->manifest.conversion_count && status == TW_OK; i++) {
        if (cache->replays[i].is_used) {
            *has_other_values |= twi_is_other_checkpoint(&origins.items[i], given);
            status = twi_check_replayed_model(&cache->manifest, origins.items[i].conversion,
                                              cache->replays[i].plan, NULL, error);
            status = status == TW_ERROR_UNSUPPORTED ? TW_OK : status;
        }
    }
    twi_origins_free(&origins);
    return status;
}

tw_status twi_recording_check_like(const twi_recording *recording, const tw_checkpoint *checkpoint,
                                   bool *has_other_values, tw_error *error) {
    twi_origin given = {0};
    *has_other_values = false;
    TWI_TRY(twi_origin_from_checkpoint(checkpoint, &given, error));
    for (size_t i = 0; i < recording->tree.marked.count; i++) {
        TWI_TRY(check_cache_like(&recording->caches[i], &given, has_other_values, error));
    }
    if (recording->unplanned.count > 0) {
        return twi_invalid(error, "%s is not the model that %s was made from: it does not give %s",
                           checkpoint->path, recording->root, recording->unplanned.items[0]);
    }
    return TW_OK;
}

void twi_recording_free(twi_recording *recording) {
    const tw_allocator *allocator = twi_allocator(recording->context);
    for (size_t i = 0; i < recording->file_count; i++) {
        twi_free(allocator, recording->files[i].name);
    }
    for (size_t i = 0; recording->caches && i < recording->tree.marked.count; i++) {
        twi_replays_free(&recording->caches[i].manifest, recording->caches[i].replays);
        twi_manifest_free(&recording->caches[i].manifest);
    }
    twi_free(allocator, recording->files);
    twi_free(allocator, recording->caches);
    twi_string_list_free(allocator, &recording->unplanned);
    twi_tree_free(allocator, &recording->tree);
    *recording = (twi_recording){0};
}

void twi_recording_warn(const twi_recording *recording, tw_text *warnings) {
    if (recording->untraced > 0) {
        twi_warn(warnings,
                 "%s holds %s that no manifest traces to the model, and they are left out",
                 recording->root, twi_files_label(recording->untraced).text);
    }
}
