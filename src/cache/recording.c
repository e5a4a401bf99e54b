#include "cache/recording.h"

#include "base/warnings.h"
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

static tw_status add_file(twi_recording *recording, const char *prefix, twi_recorded_file file,
                          tw_error *error) {
    const tw_allocator *allocator = twi_allocator(recording->context);
    tw_text name = twi_text_begin(allocator);
    twi_text_printf(&name, "%s%s", prefix, file.planned->name);
    if (name.failed || !twi_reserve(allocator, &recording->files, &recording->file_capacity,
                                    recording->file_count + 1, sizeof file)) {
        twi_text_discard(&name);
        return twi_out_of_memory(error);
    }
    file.name = name.data;
    recording->files[recording->file_count++] = file;
    recording->has_recipe |= file.plan->recipe_name != NULL;
    return TW_OK;
}

static tw_status add_files(twi_recording *recording, size_t index, const char *folder,
                           twi_choice choice, tw_error *error) {
    const twi_recorded_cache *cache = &recording->caches[index];
    const twi_manifest *manifest = &cache->manifest;
    for (size_t i = manifest->conversion_count; i < manifest->count;) {
        const twi_history history = twi_history_at(manifest, i);
        i += history.count;
        const twi_record *line;
        TWI_TRY(find_line(folder, history, &line, error));
        const twi_record *conversion =
            line ? twi_manifest_conversion(manifest, line->conversion) : NULL;
        if (!conversion) {
            continue;
        }
        const twi_replay *replay = &cache->replays[conversion - manifest->records];
        if (!replay->plan) {
            return twi_fail(error, replay->failure.status,
                            "cannot work out how %s in %s was made: %s", line->name, folder,
                            replay->failure.message);
        }
        const twi_recorded_file file = {.plan = replay->plan,
                                        .planned = twi_cache_plan_find(replay->plan, line->name),
                                        .checksum = line->checksum,
                                        .is_present = line->kind == TWI_RECORD_FILE &&
                                                      !twi_is_absent_from(folder, line->name)};
        /* A file that a choice passes over is of another preset, and no cause for a warning. */
        const bool is_traced = file.planned || choice.settings || choice.dtype;
        recording->untraced -= file.is_present && is_traced && recording->untraced > 0;
        if (file.planned) {
            TWI_TRY(add_file(recording, recording->tree.marked.items[index], file, error));
        }
    }
    return TW_OK;
}

static tw_status load_cache(twi_recording *recording, size_t index, const char *folder,
                            const tw_checkpoint *checkpoint, twi_choice choice, tw_error *error) {
    twi_recorded_cache *cache = &recording->caches[index];
    TWI_TRY(twi_manifest_load(twi_allocator(recording->context), folder, &cache->manifest, error));
    if (cache->manifest.is_damaged) {
        return twi_fail(error, TW_ERROR_FORMAT,
                        "the manifest in %s is damaged; convert again to mend it", folder);
    }
    TWI_TRY(twi_replay_all(recording->context, &cache->manifest, folder, checkpoint, choice,
                           &cache->replays, error));
    return add_files(recording, index, folder, choice, error);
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
        const char *prefix = marked->items[i];
        char *folder = *prefix ? twi_path_join(allocator, root, prefix)
                               : twi_duplicate_string(allocator, root, strlen(root));
        status = folder ? load_cache(recording, i, folder, checkpoint, choice, error)
                        : twi_out_of_memory(error);
        twi_free(allocator, folder);
    }
    return status;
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
