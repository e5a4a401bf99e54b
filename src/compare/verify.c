/* Checking a tree of caches: the steps of tw_cache_verify. */
#include "compare/verify.h"

#include "cache/paths.h"

#include <string.h>

static tw_status add_cache(twi_verify_run *run, const char *prefix, tw_error *error) {
    const tw_allocator *allocator = twi_allocator(run->context);
    twi_checked_cache *cache = &run->caches[run->cache_count++];
    cache->manifest.allocator = allocator;
    cache->prefix = prefix;
    cache->folder = twi_folder_of_prefix(allocator, run->root, prefix);
    if (!cache->folder) {
        return twi_out_of_memory(error);
    }
    const tw_status status = twi_manifest_load(allocator, cache->folder, &cache->manifest,
                                               *prefix ? &cache->failure : error);
    if (status == TW_OK) {
        cache->failure.message[0] = '\0';
        TWI_TRY(twi_mixture_find(&cache->manifest, &cache->mixture, error));
        return run->against && !run->recipe
                   ? twi_replay_all(run->context, &cache->manifest, cache->folder, run->against,
                                    (twi_choice){0}, &cache->replays, error)
                   : TW_OK;
    }
    if (!*prefix || status == TW_ERROR_MEMORY) {
        return *prefix ? twi_out_of_memory(error) : status;
    }
    /* One cache's manifest must not hide the state of the others. */
    twi_manifest_free(&cache->manifest);
    cache->manifest = (twi_manifest){.allocator = allocator};
    return TW_OK;
}

static tw_status find_caches(twi_verify_run *run, tw_error *error) {
    const twi_string_list *marked = &run->tree.marked;
    run->caches = twi_alloc(twi_allocator(run->context), marked->count + 1, sizeof *run->caches);
    if (!run->caches) {
        return twi_out_of_memory(error);
    }
    TWI_TRY(add_cache(run, "", error));
    for (size_t i = 0; i < marked->count; i++) {
        if (*marked->items[i]) {
            TWI_TRY(add_cache(run, marked->items[i], error));
        }
    }
    return TW_OK;
}

static tw_status open_checkpoint(twi_verify_run *run, const tw_verify_options *options,
                                 tw_error *error) {
    if (!options->against) {
        return options->conversion
                   ? twi_invalid(error, "a recipe needs a checkpoint to verify against")
                   : TW_OK;
    }
    TWI_TRY(tw_checkpoint_open(run->context, options->against, &run->against, error));
    if (!options->conversion) {
        return TW_OK;
    }
    tw_convert_options conversion;
    TWI_TRY(twi_read_sized(&conversion, sizeof conversion, options->conversion,
                           "tw_convert_options", error));
    return twi_cache_plan_from_options(run->context, run->against, &conversion, &run->recipe,
                                       error);
}

static tw_status check_files(twi_verify_run *run, const tw_progress *progress, tw_error *error) {
    const tw_allocator *allocator = twi_allocator(run->context);
    const twi_batch batch = {.items = twi_alloc(allocator, run->file_count, sizeof *batch.items),
                             .count = run->file_count,
                             .run = twi_verify_file,
                             .user = run,
                             .progress = progress};
    if (!batch.items) {
        return twi_out_of_memory(error);
    }
    for (size_t i = 0; i < batch.count; i++) {
        batch.items[i] = (twi_batch_item){i, run->files[i].bytes, run->files[i].bytes};
    }
    const tw_status status = twi_batch_run(run->context, &batch, error);
    twi_free(allocator, batch.items);
    return status;
}

static tw_status verify(twi_verify_run *run, const tw_verify_options *options,
                        const tw_progress *progress, tw_cache_report **report, tw_error *error) {
    TWI_TRY(twi_tree_walk(twi_allocator(run->context), run->root, ".tensorbin", TWI_MANIFEST_STEM,
                          &run->tree, error));
    TWI_TRY(open_checkpoint(run, options, error));
    TWI_TRY(find_caches(run, error));
    TWI_TRY(twi_verify_list_files(run, error));
    TWI_TRY(check_files(run, progress, error));
    return twi_verify_report(run, report, error);
}

static void free_cache(const tw_allocator *allocator, twi_checked_cache *cache) {
    twi_replays_free(&cache->manifest, cache->replays);
    twi_mixture_free(&cache->mixture);
    twi_manifest_free(&cache->manifest);
    twi_free(allocator, cache->folder);
}

tw_status tw_cache_verify(tw_context *context, const char *folder, const tw_verify_options *options,
                          const tw_progress *progress, tw_cache_report **report, tw_error *error) {
    const tw_allocator *allocator = twi_allocator(context);
    tw_verify_options own;
    TWI_TRY(twi_read_sized(&own, sizeof own, options, "tw_verify_options", error));
    twi_verify_run run = {.context = context, .root = folder};
    const tw_status status = verify(&run, &own, progress, report, error);
    for (size_t i = 0; i < run.file_count; i++) {
        twi_free(allocator, run.files[i].name);
        twi_free(allocator, run.files[i].message);
    }
    for (size_t i = 0; i < run.cache_count; i++) {
        free_cache(allocator, &run.caches[i]);
    }
    twi_free(allocator, run.files);
    twi_free(allocator, run.caches);
    twi_cache_plan_free(run.recipe);
    tw_checkpoint_free(run.against);
    twi_tree_free(allocator, &run.tree);
    return status;
}
