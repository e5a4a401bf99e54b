/* Checking one file of a cache. A check that finds a problem sets it and returns a failure. */
#include "compare/verify.h"

#include "cache/paths.h"
#include "cache/write_compare.h"
#include "compare/census.h"
#include "io/checksum.h"

#include <string.h>

typedef struct check {
    const twi_verify_run *run;
    twi_checked_file *file;
    twi_running_item *running;
    tw_tensorbin *tensorbin;
    tw_error error;
    bool warns; /* With the words in `error`, if there is no problem. */
} check;

#define FOUND(c, kind, ...) ((c)->file->problem = (kind), twi_invalid(&(c)->error, __VA_ARGS__))

static tw_status find_record(check *c, const twi_record **found) {
    const twi_file *file = &c->tensorbin->file;
    const twi_history history = c->file->history;
    twi_file whole = *file;
    whole.is_read_once = !c->run->against;
    uint64_t checksum;
    TWI_TRY(
        twi_checksum_file(c->run->context, &whole, &c->running->progress, &checksum, &c->error));
    *found = NULL;
    for (size_t i = 0; i < history.count; i++) {
        const twi_record *record = &history.records[i];
        if (record->kind == TWI_RECORD_FILE && record->bytes == file->bytes &&
            record->checksum == checksum &&
            (!*found || twi_history_has(history, TWI_RECORD_EXPECTED, record->conversion))) {
            *found = record;
        }
    }
    if (*found) {
        return TW_OK;
    }
    const twi_record *record = twi_history_first(history, TWI_RECORD_FILE);
    if (record->bytes != file->bytes) {
        return FOUND(c, TWI_PROBLEM_DAMAGED,
                     "it has %" PRIu64 " bytes, not the manifest's %" PRIu64, file->bytes,
                     record->bytes);
    }
    return FOUND(c, TWI_PROBLEM_DAMAGED,
                 "its checksum is %016" PRIx64 ", not the manifest's %016" PRIx64, checksum,
                 record->checksum);
}

/* Conversions that run at once, as for two dtypes, may each record the same bytes. */
static bool has_recorded(twi_history history, uint64_t conversion, const twi_record *found) {
    for (size_t i = 0; i < history.count; i++) {
        const twi_record *record = &history.records[i];
        if (record->kind == TWI_RECORD_FILE && record->conversion == conversion &&
            record->bytes == found->bytes && record->checksum == found->checksum) {
            return true;
        }
    }
    return false;
}

static tw_status check_confirmed(check *c, const twi_record *record) {
    const twi_history history = c->file->history;
    for (size_t i = 0; i < history.count; i++) {
        if (history.records[i].kind == TWI_RECORD_EXPECTED &&
            !has_recorded(history, history.records[i].conversion, record)) {
            return FOUND(c, TWI_PROBLEM_STALE,
                         "it is from an earlier conversion, and a later one stopped before "
                         "reaching it");
        }
    }
    if (twi_is_left_behind(&c->file->cache->mixture, record->conversion, &c->error)) {
        c->file->problem = TWI_PROBLEM_STALE;
        c->file->is_leftover = true;
        return TW_ERROR_INVALID;
    }
    return TW_OK;
}

static const char *first_difference(const tw_spec *found, const tw_spec *wanted) {
    if (found->layout.dtype != wanted->layout.dtype) {
        return "dtype";
    }
    if (!twi_shape_equal(&found->mesh.shape, &wanted->mesh.shape)) {
        return "mesh";
    }
    if (!twi_shape_equal(&found->geometry.shape, &wanted->geometry.shape)) {
        return "shape";
    }
    if (!twi_memory_equal(&found->memory, &wanted->memory)) {
        return "memory config";
    }
    return tw_spec_equal(found, wanted) ? "data" : "layout or mapper";
}

static tw_status compare_with_weight(check *c, const twi_cache_plan *plan,
                                     const twi_planned_file *planned, twi_weight *weight) {
    bool same;
    TWI_TRY(twi_cache_plan_weight(plan, planned, weight, &c->error));
    c->file->is_compared = true;
    const tw_status status =
        twi_weight_compare(c->run->context, weight, c->tensorbin, c->running, &same, &c->error);
    /* A value that no longer fits its dtype is a difference too. */
    if (status == TW_ERROR_INVALID || (status == TW_OK && !same)) {
        return FOUND(c, TWI_PROBLEM_STALE, "it is not what %s in %s gives: its %s differs",
                     weight->tensor.source_count > 1 ? "its tensors' data"
                                                     : weight->tensor.sources[0].name,
                     c->run->against->path, first_difference(c->tensorbin->spec, weight->spec));
    }
    return status;
}

static tw_status compare_with_plan(check *c, const twi_cache_plan *plan,
                                   const twi_planned_file *planned) {
    if (tw_tensorbin_caveat(c->tensorbin)) {
        return FOUND(c, TWI_PROBLEM_UNCHECKED, "%s", tw_tensorbin_caveat(c->tensorbin));
    }
    twi_weight weight;
    const tw_status status = compare_with_weight(c, plan, planned, &weight);
    twi_weight_free(&weight);
    return status;
}

static tw_status check_against(check *c, const twi_record *record) {
    const twi_verify_run *run = c->run;
    const twi_checked_cache *cache = c->file->cache;
    const twi_record *request = twi_manifest_conversion(&cache->manifest, record->conversion);
    if (!request) {
        return FOUND(c, TWI_PROBLEM_UNCHECKED, "the manifest does not say how it was made");
    }
    const twi_replay *replay = &cache->replays[request - cache->manifest.records];
    if (!replay->plan) {
        return FOUND(c, TWI_PROBLEM_STALE, "%s does not give it: %s", run->against->path,
                     replay->failure.message);
    }
    const twi_planned_file *planned =
        twi_cache_plan_find(replay->plan, c->file->name + strlen(cache->prefix));
    if (!planned) {
        c->file->is_leftover = true;
        return FOUND(c, TWI_PROBLEM_STALE,
                     "%s gives no file of this name; delete it, and convert again",
                     run->against->path);
    }
    return compare_with_plan(c, replay->plan, planned);
}

static tw_status check_values(check *c) {
    twi_look look;
    const tw_status status =
        twi_judge_values(c->run->context, c->tensorbin, c->running, &look, &c->error);
    if (twi_blames_file(status)) {
        c->file->problem =
            status == TW_ERROR_UNSUPPORTED ? TWI_PROBLEM_UNCHECKED : TWI_PROBLEM_DAMAGED;
    }
    TWI_TRY(status);
    c->warns = look == TWI_LOOKS_BLANK;
    if (look == TWI_LOOKS_UNWRITTEN) {
        c->file->problem = TWI_PROBLEM_SUSPECT;
        return TW_ERROR_INVALID;
    }
    return TW_OK;
}

static tw_status check_unrecorded(check *c) {
    const tw_spec *spec = c->tensorbin->spec;
    if (!twi_name_fits_spec(c->file->name, spec)) {
        return FOUND(c, TWI_PROBLEM_DAMAGED, "it holds %s %s, which is not what its name says",
                     twi_is_tiled(spec) ? "tiled" : "row-major", tw_dtype_name(spec->layout.dtype));
    }
    TWI_TRY(check_values(c));
    if (c->file->history.count > 0) {
        return FOUND(c, TWI_PROBLEM_UNCHECKED,
                     "a conversion needs this name, but has neither written nor adopted the file");
    }
    if (c->run->against && !c->run->recipe && !c->file->cache->manifest.exists &&
        !twi_is_run_time_name(c->file->name)) {
        return FOUND(
            c, TWI_PROBLEM_UNCHECKED,
            "no manifest says how it was made; give the recipe and the mesh that it is for");
    }
    return TW_OK;
}

static tw_status check_file(check *c) {
    if (!c->file->is_present) {
        const bool was_written = twi_history_first(c->file->history, TWI_RECORD_FILE) != NULL;
        return FOUND(c, TWI_PROBLEM_MISSING, "%s",
                     was_written              ? "the manifest lists it, but it is gone"
                     : c->file->history.count ? "no run has written it yet"
                                              : "the checkpoint gives it, but the cache lacks it");
    }
    const tw_status status =
        twi_open_in_folder(c->run->context, c->run->root, c->file->name, &c->tensorbin, &c->error);
    if (status != TW_OK && status != TW_ERROR_MEMORY) {
        c->file->problem = status == TW_ERROR_IO ? TWI_PROBLEM_UNCHECKED : TWI_PROBLEM_DAMAGED;
    }
    TWI_TRY(status);
    c->file->bytes = c->tensorbin->file.bytes;
    const twi_record *record = NULL;
    if (twi_history_first(c->file->history, TWI_RECORD_FILE)) {
        TWI_TRY(find_record(c, &record));
        TWI_TRY(check_confirmed(c, record));
    }
    if (c->file->planned) {
        return compare_with_plan(c, c->run->recipe, c->file->planned);
    }
    if (!record) {
        return check_unrecorded(c);
    }
    /* Its checksum shows only that it is what the model wrote, perhaps from a placeholder. */
    if (record->maker == TWI_MADE_BY_MODEL) {
        return check_values(c);
    }
    return c->file->cache->replays ? check_against(c, record) : TW_OK;
}

tw_status twi_verify_file(void *user, twi_running_item *running, tw_error *error) {
    const twi_verify_run *run = user;
    check c = {.run = run, .file = &run->files[running->index], .running = running};
    const tw_status status = check_file(&c);
    if (status == TW_OK && tw_tensorbin_caveat(c.tensorbin)) {
        c.warns = true;
        twi_error_set(&c.error, TW_ERROR_UNSUPPORTED, "%s", tw_tensorbin_caveat(c.tensorbin));
    }
    tw_tensorbin_free(c.tensorbin);
    if (c.file->problem != TWI_PROBLEM_NONE || (status == TW_OK && c.warns)) {
        c.file->message = twi_duplicate_string(twi_allocator(run->context), c.error.message,
                                               strlen(c.error.message));
        return c.file->message ? TW_OK : twi_out_of_memory(error);
    }
    if (status != TW_OK && error) {
        *error = c.error;
    }
    return status;
}
