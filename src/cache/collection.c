#include "cache/collection.h"

#include "base/arith.h"

#include <stdlib.h>
#include <string.h>

int twi_compare_stems(const twi_member *a, const twi_member *b) {
    const int order = memcmp(a->name, b->name, twi_min(a->stem_length, b->stem_length));
    return order ? order : (a->stem_length > b->stem_length) - (a->stem_length < b->stem_length);
}

static int compare_members(const void *a, const void *b) {
    const int order = twi_compare_stems(a, b);
    return order ? order : strcmp(((const twi_member *)a)->name, ((const twi_member *)b)->name);
}

/* A checkpoint is read as convert reads it with no recipe, so FP8 comes with its factors. */
static tw_status open_checkpoint(twi_collection *collection, tw_error *error) {
    TWI_TRY(
        tw_checkpoint_open(collection->context, collection->path, &collection->checkpoint, error));
    const tw_convert_options options = {.size = sizeof options};
    TWI_TRY(twi_conversion_from_options(collection->context, collection->checkpoint, &options,
                                        &collection->conversion, error));
    collection->count = collection->conversion->file_count;
    return TW_OK;
}

static twi_member member_at(const twi_collection *collection, size_t index) {
    twi_member member = {0};
    if (collection->conversion) {
        member.planned = &collection->conversion->files[index];
        member.name = member.planned->name;
        member.bytes = member.planned->source_bytes;
    } else if (collection->file_names.count > 0) {
        member.name = collection->file_names.items[index];
        member.bytes = twi_size_in_folder(collection->path, member.name);
    } else {
        member.name = twi_base_name(collection->path);
        member.bytes = twi_size_in_folder(NULL, collection->path);
    }
    member.stem_length = twi_stem_length(member.name);
    return member;
}

tw_status twi_collection_open(tw_context *context, const char *path, twi_collection *collection,
                              tw_error *error) {
    const tw_allocator *allocator = twi_allocator(context);
    *collection = (twi_collection){.context = context, .path = path};
    struct stat found;
    if (stat(path, &found) != 0) {
        return twi_system_error(error, errno, "open", path);
    }
    const bool is_folder = S_ISDIR(found.st_mode);
    if (is_folder) {
        TWI_TRY(twi_list_folder(allocator, path, ".tensorbin", &collection->file_names, error));
    }
    collection->count =
        is_folder ? collection->file_names.count : twi_ends_with(path, ".tensorbin");
    if (collection->count == 0) {
        TWI_TRY(open_checkpoint(collection, error));
    }
    collection->is_one_tensor = !is_folder && collection->count == 1;
    collection->members = twi_alloc(allocator, collection->count, sizeof(twi_member));
    if (!collection->members) {
        return twi_out_of_memory(error);
    }
    for (size_t i = 0; i < collection->count; i++) {
        collection->members[i] = member_at(collection, i);
    }
    qsort(collection->members, collection->count, sizeof(twi_member), compare_members);
    return TW_OK;
}

void twi_collection_free(twi_collection *collection) {
    const tw_allocator *allocator = twi_allocator(collection->context);
    twi_free(allocator, collection->members);
    twi_names_free(allocator, &collection->file_names);
    twi_conversion_free(collection->conversion);
    tw_checkpoint_free(collection->checkpoint);
}

tw_status twi_member_open(const twi_collection *collection, const twi_member *member,
                          twi_open_member *open, tw_error *error) {
    tw_context *context = collection->context;
    *open = (twi_open_member){0};
    if (member->planned) {
        TWI_TRY(
            twi_conversion_weight(collection->conversion, member->planned, &open->weight, error));
        TWI_TRY(twi_weight_load(context, &open->weight, error));
        open->reader = twi_weight_reader(&open->weight);
        return TW_OK;
    }
    if (collection->file_names.count > 0) {
        TWI_TRY(twi_open_in_folder(context, collection->path, member->name, &open->file, error));
    } else {
        TWI_TRY(tw_tensorbin_open(context, collection->path, &open->file, error));
    }
    return twi_tensorbin_reader(open->file, &open->reader, error);
}

void twi_member_close(twi_open_member *open) {
    if (open->file) {
        twi_tensorbin_reader_free(&open->reader);
        tw_tensorbin_free(open->file);
    } else if (open->weight.checkpoint) {
        twi_weight_free(&open->weight);
    }
}
