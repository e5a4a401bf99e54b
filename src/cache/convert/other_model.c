/* Refusing a folder that holds another model. The name of a model's folder does not say which model
 * it is for, and upstream loads any file that has the right name. So even adding the files that the
 * folder lacks would spoil the cache that is there. */
#include "cache/convert/convert.h"

#include "cache/file_name.h"
#include "cache/paths.h"
#include "cache/report.h"
#include "cache/write_compare.h"

#define ADVICE "Give each model a cache root of its own, or replace that cache with --force"

/* The conversion of some file in the folder that is of another checkpoint, or NULL. */
static const twi_origin *find_other_checkpoint(const twi_convert_run *run) {
    const twi_manifest *manifest = &run->manifest;
    for (size_t i = manifest->conversion_count; i < manifest->count; i++) {
        const twi_record *record = &manifest->records[i];
        const twi_origin *origin = twi_origin_of(&run->earlier, record->conversion);
        if (record->kind == TWI_RECORD_FILE && origin &&
            twi_is_other_checkpoint(origin, &run->origin) &&
            !twi_is_absent_from(run->folder, record->name)) {
            return origin;
        }
    }
    return NULL;
}

static tw_status check_records(const twi_convert_run *run, tw_error *error) {
    const twi_origin *other = find_other_checkpoint(run);
    if (!other) {
        return TW_OK;
    }
    tw_error how;
    twi_describe_differences(other, &run->origin, &how);
    return twi_invalid(error, "%s holds another model: %.400s. " ADVICE, run->folder, how.message);
}

typedef struct sampling {
    const twi_convert_run *run;
    uint8_t *likenesses; /* For each of the plan's files, a twi_likeness. */
} sampling;

/* A file that does not open is damaged, which says nothing of its model. */
static tw_status compare_sample(void *user, twi_running_item *running, tw_error *error) {
    const sampling *s = user;
    const twi_cache_plan *plan = s->run->plan;
    const twi_planned_file *planned = &plan->files[running->index];
    tw_tensorbin *file = NULL;
    tw_status status =
        twi_open_in_folder(plan->context, s->run->folder, planned->name, &file, error);
    twi_likeness likeness = TWI_SAME_BUT_HOLES;
    twi_weight weight = {0};
    if (status == TW_OK) {
        status = twi_cache_plan_weight(plan, planned, &weight, error);
    }
    if (status == TW_OK) {
        status = twi_weight_likeness(plan->context, &weight, file, running, &likeness, error);
    }
    s->likenesses[running->index] = (uint8_t)likeness;
    twi_weight_free(&weight);
    const bool is_damaged = !file && twi_blames_file(status);
    tw_tensorbin_free(file);
    return is_damaged ? TW_OK : status;
}

static bool is_of_unknown_model(const twi_convert_run *run, const char *name) {
    const twi_record *record =
        twi_history_first(twi_manifest_history(&run->manifest, name), TWI_RECORD_FILE);
    const twi_origin *origin = record ? twi_origin_of(&run->earlier, record->conversion) : NULL;
    return !(origin && origin->has_fingerprint) && !twi_is_absent_from(run->folder, name);
}

/* One file of each rule. */
static void choose_samples(const twi_convert_run *run, bool *has_sample, twi_batch *batch) {
    for (size_t i = 0; i < run->plan->file_count; i++) {
        const twi_planned_file *file = &run->plan->files[i];
        if (!has_sample[file->rule] && is_of_unknown_model(run, file->name)) {
            has_sample[file->rule] = true;
            batch->items[batch->count++] = (twi_batch_item){i, file->bytes, file->bytes};
        }
    }
}

/* If some files match, others with another spec point to another revision of upstream, and not to
 * another model. */
static tw_status judge_samples(const sampling *s, const twi_batch *batch, tw_error *error) {
    const char *example[TWI_OTHER_SPEC + 1] = {NULL};
    for (size_t i = 0; i < batch->count; i++) {
        const size_t index = batch->items[i].index;
        example[s->likenesses[index]] = s->run->plan->files[index].name;
    }
    const char *other = example[TWI_OTHER_DATA];
    other = other || example[TWI_SAME] ? other : example[TWI_OTHER_SPEC];
    return other ? twi_invalid(error,
                               "%s seems to hold another model: this checkpoint does not give its "
                               "%s. " ADVICE,
                               s->run->folder, other)
                 : TW_OK;
}

/* Where no manifest names the checkpoint, as in a cache that the model built, the bytes must. */
static tw_status check_samples(const twi_convert_run *run, tw_error *error) {
    const twi_cache_plan *plan = run->plan;
    const tw_allocator *allocator = twi_allocator(plan->context);
    const size_t rules = json_array_size(twi_json_get(plan->recipe, "rules"));
    sampling s = {run, twi_alloc(allocator, plan->file_count, 1)};
    bool *has_sample = twi_alloc(allocator, rules, sizeof *has_sample);
    twi_batch batch = {.items = twi_alloc(allocator, rules, sizeof *batch.items),
                       .threads = run->options.threads,
                       .run = compare_sample,
                       .user = &s};
    tw_status status = s.likenesses && has_sample && batch.items ? TW_OK : twi_out_of_memory(error);
    if (status == TW_OK) {
        choose_samples(run, has_sample, &batch);
        status = batch.count > 0 ? twi_batch_run(plan->context, &batch, error) : TW_OK;
    }
    if (status == TW_OK) {
        status = judge_samples(&s, &batch, error);
    }
    twi_free(allocator, batch.items);
    twi_free(allocator, has_sample);
    twi_free(allocator, s.likenesses);
    return status;
}

tw_status twi_refuse_other_model(const twi_convert_run *run, tw_error *error) {
    TWI_TRY(check_records(run, error));
    return run->options.dry_run ? TW_OK : check_samples(run, error);
}

static bool knows_own_checkpoint(const twi_convert_run *run) {
    bool found = false;
    for (size_t i = 0; i < run->manifest.conversion_count; i++) {
        const twi_origin *origin = &run->earlier.items[i];
        found |= origin->has_fingerprint && origin->fingerprint == run->origin.fingerprint;
    }
    return found;
}

tw_status twi_refuse_leftovers(const twi_convert_run *run, tw_error *error) {
    if (!find_other_checkpoint(run) && (!run->options.force || knows_own_checkpoint(run))) {
        return TW_OK;
    }
    const twi_string_list *left = &run->like->left_to_model;
    const char *first = NULL;
    size_t count = 0;
    for (size_t i = 0; i < left->count; i++) {
        if (!twi_is_run_time_name(left->items[i]) &&
            !twi_is_absent_from(run->like->folder, left->items[i])) {
            first = count++ == 0 ? left->items[i] : first;
        }
    }
    return first ? twi_invalid(error,
                               "%s holds another model's cache, with %s that only the model can "
                               "make again, such as %s. It would load the old ones, so delete "
                               "them, or convert into an empty folder",
                               run->like->folder, twi_files_label(count).text, first)
                 : TW_OK;
}
