#include "compare/tensor_set.h"

#include "base/arith.h"
#include "base/sort.h"
#include "cache/paths.h"

#include <string.h>

int twi_compare_stems(const twi_set_entry *a, const twi_set_entry *b) {
    const int order = memcmp(a->name, b->name, twi_min(a->stem_length, b->stem_length));
    return order ? order : (a->stem_length > b->stem_length) - (a->stem_length < b->stem_length);
}

static int compare_entries(const void *a, const void *b) {
    const int order = twi_compare_stems(a, b);
    return order ? order
                 : strcmp(((const twi_set_entry *)a)->name, ((const twi_set_entry *)b)->name);
}

void twi_tensor_set_sort(twi_tensor_set *set) {
    twi_sort(set->entries, set->count, sizeof(twi_set_entry), compare_entries);
}

/* A checkpoint is read as convert reads it with no recipe, so quantised tensors are decoded. */
static tw_status open_checkpoint(twi_tensor_set *set, bool raw, tw_error *error) {
    TWI_TRY(tw_checkpoint_open(set->context, set->path, &set->checkpoint, error));
    const tw_convert_options options = {.size = sizeof options, .raw = raw};
    TWI_TRY(
        twi_cache_plan_from_options(set->context, set->checkpoint, &options, &set->plan, error));
    set->count = set->plan->file_count;
    return TW_OK;
}

static twi_set_entry entry_at(const twi_tensor_set *set, size_t index) {
    twi_set_entry entry = {0};
    if (set->plan) {
        entry.plan = set->plan;
        entry.planned = &set->plan->files[index];
        entry.name = entry.planned->name;
        entry.bytes = entry.planned->source_bytes;
    } else if (set->tree.files.count > 0) {
        entry.name = set->tree.files.items[index];
        entry.bytes = twi_size_in_folder(set->path, entry.name);
    } else {
        entry.name = twi_base_name(set->path);
        entry.bytes = twi_size_in_folder(NULL, set->path);
    }
    entry.stem_length = twi_stem_length(entry.name);
    return entry;
}

tw_status twi_tensor_set_open(tw_context *context, const char *path, bool raw, twi_tensor_set *set,
                              tw_error *error) {
    const tw_allocator *allocator = twi_allocator(context);
    *set =
        (twi_tensor_set){.context = context, .path = path, .held_names = twi_text_begin(allocator)};
    struct stat found = {0};
    if (!tw_is_hub_id(path) && stat(path, &found) != 0) {
        return twi_system_error(error, errno, "open", path);
    }
    const bool is_folder = S_ISDIR(found.st_mode);
    if (is_folder) {
        TWI_TRY(twi_find_cache_files(allocator, path, &set->tree, error));
    }
    if (set->tree.unlisted_count > 0) {
        twi_explain_unlisted(&set->tree.unlisted[0], error);
        twi_error_prepend(error, "%s: ", path);
        return TW_ERROR_IO;
    }
    set->count = is_folder ? set->tree.files.count : twi_ends_with(path, ".tensorbin");
    if (set->count == 0) {
        TWI_TRY(open_checkpoint(set, raw, error));
    }
    set->is_one_tensor = S_ISREG(found.st_mode) && set->count == 1;
    set->entries = twi_alloc(allocator, set->count, sizeof(twi_set_entry));
    if (!set->entries) {
        return twi_out_of_memory(error);
    }
    for (size_t i = 0; i < set->count; i++) {
        set->entries[i] = entry_at(set, i);
    }
    twi_tensor_set_sort(set);
    return TW_OK;
}

static int compare_stems(const void *a, const void *b) {
    return twi_compare_stems(a, b);
}

void twi_name_after_twin(twi_tensor_set *lone, const twi_tensor_set *other) {
    if (!lone->is_one_tensor || lone->plan || other->is_one_tensor) {
        return;
    }
    twi_set_entry entry = lone->entries[0];
    for (const char *at = lone->path; at; at = twi_below_first_folder(at)) {
        entry.name = at;
        entry.stem_length = twi_stem_length(at);
        if (twi_search(&entry, other->entries, other->count, sizeof entry, compare_stems)) {
            lone->entries[0] = entry;
            return;
        }
    }
}

void twi_tensor_set_free(twi_tensor_set *set) {
    const tw_allocator *allocator = twi_allocator(set->context);
    twi_free(allocator, set->entries);
    twi_tree_free(allocator, &set->tree);
    twi_text_discard(&set->held_names);
    twi_readback_free(&set->readback);
    twi_recording_free(&set->recording);
    twi_cache_plan_free(set->plan);
    tw_checkpoint_free(set->checkpoint);
}

tw_status twi_entry_open(const twi_tensor_set *set, const twi_set_entry *entry,
                         const tw_shape *finer, twi_open_entry *open, tw_error *error) {
    tw_context *context = set->context;
    *open = (twi_open_entry){.tensor =
                                 entry->held ? &open->group.assembly.tensor : &open->weight.tensor};
    if (entry->held) {
        const twi_held_group group = {entry->held, 1, *finer};
        return twi_group_open(&set->readback, &group, NULL, 0, &open->group, error);
    }
    if (entry->planned) {
        return twi_cache_plan_weight(entry->plan, entry->planned, &open->weight, error);
    }
    if (set->tree.files.count > 0) {
        TWI_TRY(twi_open_in_folder(context, set->path, entry->name, &open->file, error));
    } else {
        TWI_TRY(tw_tensorbin_open(context, set->path, &open->file, error));
    }
    return twi_tensorbin_tensor(open->file, &open->weight.tensor, error);
}

void twi_entry_close(const twi_tensor_set *set, twi_open_entry *open) {
    twi_group_close(&set->readback, &open->group);
    twi_weight_free(&open->weight);
    tw_tensorbin_free(open->file);
}
