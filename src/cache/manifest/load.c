/* Finding all the parts of a folder's manifest, while other runs may be moving them. */
#include "cache/manifest/manifest.h"

#include <string.h>

enum { LOAD_ATTEMPTS = 10000 };

/* A user's "tilewright-manifest.old.jsonl" is not one. */
static bool is_part_name(const char *name) {
    const size_t stem = strlen(TWI_MANIFEST_STEM ".");
    return strcmp(name, TWI_MANIFEST_NAME) == 0 || (twi_starts_with(name, TWI_MANIFEST_STEM ".") &&
                                                    strspn(name + stem, "0123456789abcdef") == 16 &&
                                                    strcmp(name + stem + 16, ".jsonl") == 0);
}

tw_status twi_manifest_list(const tw_allocator *allocator, const char *folder,
                            twi_string_list *names, tw_error *error) {
    TWI_TRY(twi_list_folder(allocator, folder, ".jsonl", names, error));
    size_t kept = 0;
    for (size_t i = 0; i < names->count; i++) {
        if (is_part_name(names->items[i])) {
            names->items[kept++] = names->items[i];
        } else {
            twi_free(allocator, names->items[i]);
        }
    }
    names->count = kept;
    return TW_OK;
}

static bool is_link(const char *path) {
    struct stat found;
    return lstat(path, &found) == 0 && S_ISLNK(found.st_mode);
}

typedef struct listing {
    twi_string_list names;
    bool has_changed; /* Since the listing before. */
    bool lost_one;    /* A part was gone by the time that we read it. */
} listing;

/* Only the merged file's name is ever used twice. It may be new if any part has gone. */
static tw_status add_new_parts(twi_manifest *manifest, const char *folder, const listing *before,
                               listing *now, tw_error *error) {
    bool one_has_gone = before->lost_one;
    for (size_t i = 0; i < before->names.count; i++) {
        one_has_gone |= !twi_string_list_has(&now->names, before->names.items[i]);
    }
    now->has_changed = one_has_gone;
    for (size_t i = 0; i < now->names.count; i++) {
        const char *name = now->names.items[i];
        if (twi_string_list_has(&before->names, name) &&
            !(one_has_gone && strcmp(name, TWI_MANIFEST_NAME) == 0)) {
            continue;
        }
        now->has_changed = true;
        char *path = twi_path_join(manifest->allocator, folder, name);
        const tw_status status =
            path ? twi_manifest_add_part(manifest, path, false, error) : twi_out_of_memory(error);
        const bool is_lost = status == TW_ERROR_NOT_FOUND && !is_link(path);
        twi_free(manifest->allocator, path);
        now->lost_one |= is_lost;
        TWI_TRY(is_lost ? TW_OK : status);
    }
    return TW_OK;
}

/* Other runs may be renaming and merging the parts, so we list them until nothing has changed. */
tw_status twi_manifest_load(const tw_allocator *allocator, const char *folder,
                            twi_manifest *manifest, tw_error *error) {
    *manifest = (twi_manifest){.allocator = allocator};
    listing last = {.has_changed = true};
    tw_status status = TW_OK;
    for (int attempt = 0; status == TW_OK && last.has_changed && attempt < LOAD_ATTEMPTS;
         attempt++) {
        listing now = {0};
        status = twi_manifest_list(allocator, folder, &now.names, error);
        if (status == TW_OK) {
            status = add_new_parts(manifest, folder, &last, &now, error);
        }
        twi_string_list_free(allocator, &last.names);
        last = now;
    }
    twi_string_list_free(allocator, &last.names);
    twi_manifest_sort(manifest);
    return status;
}
