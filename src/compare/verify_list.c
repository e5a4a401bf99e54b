/* Which files a tree of caches should have, and which cache answers for each. */
#include "compare/verify.h"

#include "base/sort.h"
#include "cache/paths.h"

#include <string.h>

static tw_status add_file(twi_verify_run *run, twi_slice prefix, const char *name,
                          twi_checked_file file, tw_error *error) {
    const tw_allocator *allocator = twi_allocator(run->context);
    if (twi_reserve(allocator, &run->files, &run->file_capacity, run->file_count + 1,
                    sizeof file)) {
        file.name = twi_prefixed_name(allocator, prefix, name);
    }
    if (!file.name) {
        return twi_out_of_memory(error);
    }
    run->files[run->file_count++] = file;
    return TW_OK;
}

static tw_status add_expected(twi_verify_run *run, const twi_checked_cache *cache,
                              tw_error *error) {
    const twi_manifest *manifest = &cache->manifest;
    const twi_slice prefix = twi_slice_of(cache->prefix);
    for (size_t i = manifest->conversion_count; i < manifest->count; i++) {
        TWI_TRY(add_file(run, prefix, manifest->records[i].name, (twi_checked_file){0}, error));
    }
    for (size_t i = 0; cache->replays && i < manifest->conversion_count; i++) {
        const twi_cache_plan *plan = cache->replays[i].plan;
        for (size_t k = 0; plan && k < plan->file_count; k++) {
            TWI_TRY(add_file(run, prefix, plan->files[k].name, (twi_checked_file){0}, error));
        }
    }
    return TW_OK;
}

/* The folder above a file from which its path is a name of the plan. Null if there is none. */
static twi_slice planned_from(const twi_cache_plan *plan, const char *path) {
    for (const char *at = path; at; at = twi_below_first_folder(at)) {
        if (twi_cache_plan_find(plan, at)) {
            return (twi_slice){path, (size_t)(at - path)};
        }
    }
    return (twi_slice){0};
}

/* A recipe describes one cache: the root, or else the only folder that has any of its files. */
static tw_status find_recipe_folder(const twi_verify_run *run, twi_slice *prefix, tw_error *error) {
    twi_slice first = {0}, second = {0};
    *prefix = twi_slice_of("");
    for (size_t i = 0; i < run->tree.files.count; i++) {
        const twi_slice found = planned_from(run->recipe, run->tree.files.items[i]);
        if (found.start && found.length == 0) {
            return TW_OK;
        }
        if (!first.start) {
            first = found;
        } else if (found.start && !twi_slice_equal(found, first)) {
            second = found;
        }
    }
    if (second.start) {
        return twi_invalid(error,
                           "a recipe describes one cache, but %s has its files in both %.*s and "
                           "%.*s; give the folder of one",
                           run->root, TWI_SLICE(first), TWI_SLICE(second));
    }
    *prefix = first.start ? first : *prefix;
    return TW_OK;
}

static tw_status add_planned(twi_verify_run *run, tw_error *error) {
    twi_slice prefix;
    TWI_TRY(find_recipe_folder(run, &prefix, error));
    for (size_t i = 0; i < run->recipe->file_count; i++) {
        const twi_planned_file *planned = &run->recipe->files[i];
        TWI_TRY(
            add_file(run, prefix, planned->name, (twi_checked_file){.planned = planned}, error));
    }
    return TW_OK;
}

static int compare_files(const void *a, const void *b) {
    return strcmp(((const twi_checked_file *)a)->name, ((const twi_checked_file *)b)->name);
}

static void merge_repeats(twi_verify_run *run) {
    twi_sort(run->files, run->file_count, sizeof *run->files, compare_files);
    size_t kept = 1;
    for (size_t i = 1; i < run->file_count; i++) {
        twi_checked_file *last = &run->files[kept - 1];
        const twi_checked_file file = run->files[i];
        if (compare_files(last, &file) != 0) {
            run->files[kept++] = file;
        } else {
            last->planned = file.planned ? file.planned : last->planned;
            twi_free(twi_allocator(run->context), file.name);
        }
    }
    run->file_count = kept;
}

static int compare_prefix(const void *key, const void *cache) {
    const twi_slice *wanted = key;
    const char *prefix = ((const twi_checked_cache *)cache)->prefix;
    const int order = strncmp(wanted->start, prefix, wanted->length);
    return order ? order : -(prefix[wanted->length] != '\0');
}

static void find_cache(const twi_verify_run *run, twi_checked_file *file) {
    for (const char *at = file->name; at; at = twi_below_first_folder(at)) {
        const twi_slice prefix = {file->name, (size_t)(at - file->name)};
        const twi_checked_cache *cache =
            twi_search(&prefix, run->caches, run->cache_count, sizeof *cache, compare_prefix);
        const twi_history history =
            cache ? twi_manifest_history(&cache->manifest, at) : (twi_history){0};
        if (cache && (history.count > 0 || file->history.count == 0)) {
            file->cache = cache;
            file->history = history;
        }
    }
}

tw_status twi_verify_list_files(twi_verify_run *run, tw_error *error) {
    for (size_t i = 0; i < run->tree.files.count; i++) {
        TWI_TRY(add_file(run, twi_slice_of(""), run->tree.files.items[i], (twi_checked_file){0},
                         error));
    }
    for (size_t i = 0; i < run->cache_count; i++) {
        TWI_TRY(add_expected(run, &run->caches[i], error));
    }
    if (run->file_count == 0) {
        return run->tree.unlisted_count > 0
                   ? TW_OK
                   : twi_fail(error, TW_ERROR_NOT_FOUND, "%s holds no .tensorbin files", run->root);
    }
    if (run->recipe) {
        TWI_TRY(add_planned(run, error));
    }
    merge_repeats(run);
    for (size_t i = 0; i < run->file_count; i++) {
        twi_checked_file *file = &run->files[i];
        find_cache(run, file);
        /* The walk misses a file in a folder that it cannot list, or knows by another name. */
        file->is_present = !twi_is_absent_from(run->root, file->name);
        file->bytes = twi_size_in_folder(run->root, file->name);
    }
    return TW_OK;
}
