/* The files of a cache that only the model's own loader can make, and that --like leaves out.
 *
 * The new cache's manifest has a detail for each, so that a cache which follows it in turn knows of
 * them too. The detail's name holds the file's path from the manifest's folder. */
#include "cache/convert/convert.h"

#include "cache/paths.h"

#define DETAIL_START "left_to_model:"

typedef struct lister {
    const tw_allocator *allocator;
    twi_string_list *names;
    json_t *seen; /* The names that are listed or traced to the checkpoint, as keys. */
} lister;

/* This and the next two return false if memory runs out. */
static bool add(lister *l, twi_slice prefix, const char *name) {
    twi_string_list *names = l->names;
    if (!twi_add_prefixed_name(l->allocator, names, prefix, name)) {
        return false;
    }
    char *path = names->items[names->count - 1];
    if (json_object_get(l->seen, path)) {
        twi_free(l->allocator, names->items[--names->count]);
        return true;
    }
    return json_object_set_nocheck(l->seen, path, json_null()) == 0;
}

static twi_slice parent_prefix(twi_slice prefix) {
    do {
        prefix.length--;
    } while (prefix.length > 0 && prefix.start[prefix.length - 1] != '/');
    return prefix;
}

/* A file that lies outside the root is no concern of this run. */
static bool add_from_detail(lister *l, twi_slice prefix, const char *path) {
    for (; prefix.length > 0 && twi_starts_with(path, "../"); path += strlen("../")) {
        prefix = parent_prefix(prefix);
    }
    return twi_check_cache_path(path, NULL) != TW_OK || add(l, prefix, path);
}

static bool add_from_manifest(lister *l, const twi_manifest *manifest, twi_slice prefix) {
    bool is_done = true;
    for (size_t i = manifest->conversion_count; is_done && i < manifest->count; i++) {
        const twi_record *record = &manifest->records[i];
        is_done = record->maker != TWI_MADE_BY_MODEL || add(l, prefix, record->name);
    }
    for (size_t i = 0; is_done && i < manifest->detail_count; i++) {
        const char *name = manifest->details[i].name;
        is_done = !twi_starts_with(name, DETAIL_START) ||
                  add_from_detail(l, prefix, name + strlen(DETAIL_START));
    }
    return is_done;
}

tw_status twi_list_left_to_model(const twi_recording *recording, twi_string_list *names,
                                 tw_error *error) {
    const twi_tree *tree = &recording->tree;
    lister l = {twi_allocator(recording->context), names, json_object()};
    bool is_done = l.seen != NULL;
    for (size_t i = 0; is_done && i < recording->file_count; i++) {
        is_done = json_object_set_nocheck(l.seen, recording->files[i].name, json_null()) == 0;
    }
    for (size_t i = 0; is_done && i < tree->files.count; i++) {
        is_done = add(&l, twi_slice_of(""), tree->files.items[i]);
    }
    for (size_t i = 0; is_done && i < tree->marked.count; i++) {
        is_done = add_from_manifest(&l, &recording->caches[i].manifest,
                                    twi_slice_of(tree->marked.items[i]));
    }
    json_decref(l.seen);
    twi_string_list_sort(names);
    return is_done ? TW_OK : twi_out_of_memory(error);
}

/* A run notes the files below its folder, and the first run also those below no run's. */
static bool is_noted_by(const twi_convert_run *run, const char *name) {
    if (run != run->all) {
        return twi_starts_with(name, run->prefix);
    }
    bool has_other_run = false;
    for (size_t i = 1; i < run->all_count; i++) {
        has_other_run |= twi_starts_with(name, run->all[i].prefix);
    }
    return twi_starts_with(name, run->prefix) || !has_other_run;
}

static void put_line(tw_text *lines, const twi_convert_run *run, const char *name) {
    tw_text detail = twi_text_begin(&lines->allocator);
    twi_text_put(&detail, DETAIL_START);
    twi_slice prefix = twi_slice_of(run->prefix);
    for (; strncmp(name, prefix.start, prefix.length) != 0; prefix = parent_prefix(prefix)) {
        twi_text_put(&detail, "../");
    }
    twi_text_put(&detail, name + prefix.length);
    lines->failed |= detail.failed;
    const uint64_t id = run->origin.conversion;
    const twi_record *known =
        detail.failed ? NULL : twi_manifest_detail(&run->manifest, id, detail.data);
    if (!detail.failed && (!known || known->is_doubtful)) {
        twi_put_detail_line(lines, id, detail.data, &(tw_text){.data = (char *)"true"});
    }
    twi_text_discard(&detail);
}

void twi_put_left_to_model_lines(tw_text *lines, const twi_convert_run *run) {
    for (size_t i = 0; run->like && i < run->like->left_to_model.count; i++) {
        const char *name = run->like->left_to_model.items[i];
        if (is_noted_by(run, name)) {
            put_line(lines, run, name);
        }
    }
}
