/* Telling a tree of .tensorbin files from a checkpoint's folder. */
#include "formats/tensorbin/tensorbin.h"

tw_status twi_find_cache_files(const tw_allocator *allocator, const char *folder, twi_tree *tree,
                               tw_error *error) {
    *tree = (twi_tree){0};
    twi_string_list names;
    TWI_TRY(twi_list_folder(allocator, folder, "", &names, error));
    bool has_files = false;
    /* A model's folder in the Hugging Face cache has its files further down. */
    bool has_model =
        twi_string_list_has(&names, "snapshots") && twi_string_list_has(&names, "refs");
    for (size_t i = 0; i < names.count; i++) {
        const char *name = names.items[i];
        has_files |= twi_ends_with(name, ".tensorbin");
        has_model |=
            twi_ends_with(name, ".safetensors") || twi_ends_with(name, ".safetensors.index.json");
    }
    twi_string_list_free(allocator, &names);
    return has_model && !has_files
               ? TW_OK
               : twi_tree_walk(allocator, folder, ".tensorbin", NULL, tree, error);
}
