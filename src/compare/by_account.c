#include "compare/by_account.h"

#include "base/arith.h"
#include "base/sort.h"
#include "base/warnings.h"

#include <stdio.h>

static tw_status replace_entries(twi_tensor_set *set, size_t count, tw_error *error) {
    const tw_allocator *allocator = twi_allocator(set->context);
    twi_free(allocator, set->entries);
    set->entries = twi_alloc(allocator, count, sizeof *set->entries);
    set->count = set->entries ? count : 0;
    return set->entries ? TW_OK : twi_out_of_memory(error);
}

/* A cache whose account cannot be had is compared by its files' names, and the warning says why. */
static tw_status try_recording(twi_tensor_set *set, const char *cache, bool *is_loaded,
                               tw_error *error) {
    const tw_status status = twi_recording_load(set->context, cache, set->checkpoint,
                                                (twi_choice){0}, &set->recording, &set->no_account);
    *is_loaded = status == TW_OK;
    if (status == TW_OK || (status == TW_ERROR_INVALID && set->recording.tree.marked.count == 0)) {
        set->no_account.message[0] = '\0';
    }
    return status == TW_ERROR_MEMORY || status == TW_ERROR_IO
               ? twi_fail(error, status, "%s", set->no_account.message)
               : TW_OK;
}

static tw_status list_recorded_files(twi_tensor_set *model, const twi_tensor_set *cache,
                                     tw_error *error) {
    const twi_recording *recording = &model->recording;
    bool is_loaded;
    TWI_TRY(try_recording(model, cache->path, &is_loaded, error));
    if (!is_loaded || !recording->has_recipe) {
        return TW_OK;
    }
    tw_error unlike;
    bool has_other_values;
    const tw_status status =
        twi_recording_check_like(recording, model->checkpoint, &has_other_values, &unlike);
    if (status == TW_ERROR_INVALID) {
        model->unlike = unlike;
    } else if (status != TW_OK) {
        return twi_fail(error, status, "%s", unlike.message);
    }
    TWI_TRY(replace_entries(model, recording->file_count, error));
    for (size_t i = 0; i < model->count; i++) {
        const twi_recorded_file *file = &recording->files[i];
        model->entries[i] = (twi_set_entry){.name = file->name,
                                            .stem_length = strlen(file->name),
                                            .bytes = file->planned->source_bytes,
                                            .plan = file->plan,
                                            .planned = file->planned};
    }
    model->is_as_packed = true;
    twi_tensor_set_sort(model);
    return TW_OK;
}

static int compare_names(const void *name, const void *entry) {
    return strcmp(name, ((const twi_set_entry *)entry)->name);
}

/* Each file is paired with its own dtype's, and those that no manifest traces drop out. One that
 * the checkpoint does not give stays, and has no twin. */
static void keep_traced_files(twi_tensor_set *cache, const twi_tensor_set *model) {
    size_t kept = 0;
    for (size_t i = 0; i < cache->count; i++) {
        twi_set_entry entry = cache->entries[i];
        entry.stem_length = strlen(entry.name);
        if (twi_search(entry.name, model->entries, model->count, sizeof entry, compare_names) ||
            twi_string_list_has(&model->recording.unplanned, entry.name)) {
            cache->entries[kept++] = entry;
        }
    }
    cache->count = kept;
    twi_tensor_set_sort(cache);
}

/* A checkpoint's side has no scales of activations, but the caches of 0.1.0 have files of them. */
static void drop_activation_scales(twi_tensor_set *cache, const twi_model *model) {
    size_t kept = 0;
    for (size_t i = 0; i < cache->count; i++) {
        const twi_set_entry entry = cache->entries[i];
        char name[TWI_PATH_BYTES];
        snprintf(name, sizeof name, "%.*s", (int)entry.stem_length, entry.name);
        const twi_logical_tensor *logical = twi_model_lookup(model, name);
        if (!logical || !logical->scales_activations) {
            cache->entries[kept++] = entry;
        }
    }
    cache->count = kept;
}

static tw_status list_held_tensors(twi_tensor_set *set, tw_error *error) {
    static const char *const roles[] = {[TWI_ROLE_OWN] = "",
                                        [TWI_ROLE_HEAD] = ", as the head",
                                        [TWI_ROLE_EMBEDDING] = ", as the embedding"};
    TWI_TRY(replace_entries(set, set->readback.count, error));
    tw_text *names = &set->held_names;
    for (size_t i = 0; i < set->count; i++) {
        const twi_held_tensor *held = &set->readback.held[i];
        const size_t start = names->length;
        twi_text_printf(names, "%s%s%s", held->logical->name, roles[held->role],
                        held->arithmetic ? ", after arithmetic" : "");
        set->entries[i] = (twi_set_entry){.stem_length = names->length - start,
                                          .bytes = twi_shape_volume(&held->logical->shape),
                                          .held = held};
        twi_text_printf(names, " (%s)", tw_dtype_name(held->dtype));
        twi_text_append(names, "", 1);
    }
    if (names->failed) {
        return twi_out_of_memory(error);
    }
    const char *name = names->data;
    for (size_t i = 0; i < set->count; name += strlen(name) + 1) {
        set->entries[i++].name = name;
    }
    twi_tensor_set_sort(set);
    return TW_OK;
}

/* Whether the two caches' files can be compared as they are. */
static bool are_alike(const twi_tensor_set sides[2]) {
    static const char *const keys[] = {"mesh_rows", "mesh_columns", "dram_banks"};
    uint64_t most_pieces[2] = {0};
    for (int side = 0; side < 2; side++) {
        for (size_t i = 0; i < sides[side].readback.file_count; i++) {
            most_pieces[side] = twi_max(most_pieces[side],
                                        sides[side].readback.files[i].spec->geometry.piece_count);
        }
    }
    const twi_recording *a = &sides[0].recording, *b = &sides[1].recording;
    bool alike = most_pieces[0] == most_pieces[1] && a->has_recipe == b->has_recipe;
    for (size_t i = 0; i < TWI_COUNT(keys) && a->has_recipe; i++) {
        alike &= json_integer_value(json_object_get(a->files->plan->request, keys[i])) ==
                 json_integer_value(json_object_get(b->files->plan->request, keys[i]));
    }
    return alike;
}

static tw_status pair_caches(twi_tensor_set sides[2], tw_error *error) {
    for (int side = 0; side < 2; side++) {
        bool is_loaded;
        TWI_TRY(try_recording(&sides[side], sides[side].path, &is_loaded, error));
        if (!is_loaded || sides[side].recording.file_count == 0) {
            return TW_OK;
        }
        TWI_TRY(twi_readback_create(&sides[side].recording, &sides[side].readback, error));
    }
    if (are_alike(sides)) {
        return TW_OK;
    }
    TWI_TRY(list_held_tensors(&sides[0], error));
    return list_held_tensors(&sides[1], error);
}

tw_status twi_pair_by_account(twi_tensor_set sides[2], tw_error *error) {
    const bool is_cache[] = {sides[0].tree.files.count > 0, sides[1].tree.files.count > 0};
    if (is_cache[0] && is_cache[1]) {
        return pair_caches(sides, error);
    }
    for (int side = 0; side < 2; side++) {
        twi_tensor_set *model = &sides[1 - side];
        if (is_cache[side] && model->checkpoint && !model->is_one_tensor) {
            TWI_TRY(list_recorded_files(model, &sides[side], error));
        }
        if (model->is_as_packed) {
            keep_traced_files(&sides[side], model);
        } else if (is_cache[side] && model->plan) {
            drop_activation_scales(&sides[side], &model->plan->model);
        }
    }
    return TW_OK;
}

void twi_warn_of_unpaired(const twi_tensor_set *side, tw_text *warnings) {
    if (side->is_as_packed || side->held_names.length > 0) {
        twi_recording_warn(&side->recording, warnings);
    }
    if (side->is_as_packed) {
        twi_model_warn(&side->recording.files->plan->model, warnings);
    } else if (side->plan) {
        twi_cache_plan_warn(side->plan, warnings);
    }
    if (side->unlike.message[0]) {
        twi_warn(warnings, "%s", side->unlike.message);
    }
    const twi_cache_plan *plan = side->is_as_packed ? side->recording.files->plan : NULL;
    for (size_t i = 0; plan && i < plan->model.tensor_count; i++) {
        if (plan->uses[i] == TWI_TENSOR_UNMATCHED) {
            twi_warn(warnings, "%s has tensors that the cache's recipe does not use, such as %s",
                     side->path, plan->model.tensors[i].name);
            break;
        }
    }
}
