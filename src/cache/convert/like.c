/* tw_cache_convert_like: repeating a cache's conversions for another checkpoint. */
#include "cache/convert/convert.h"

#include "cache/paths.h"
#include "cache/replay/architecture.h"

typedef struct like_job {
    twi_like_summary summary;
    tw_convert_options options;
    tw_checkpoint *checkpoint;
    twi_recording recording;
    twi_convert_run *runs;
    size_t run_capacity;
    tw_error *error;
} like_job;

static tw_status check_options(const like_job *job) {
    const tw_convert_options *o = &job->options;
    if (o->recipe || o->settings || o->dtype || o->rounding != TW_ROUNDING_HOST || o->chip ||
        o->mesh.height > 1 || o->mesh.width > 1 || o->via_bfloat16 || o->round_once || o->raw ||
        o->folder_is_root || o->mesh_device) {
        return twi_invalid(job->error,
                           "%s decides the recipe, its settings, the dtypes, the rounding, the "
                           "hardware and the subfolders, so none of them may be given",
                           job->summary.like);
    }
    if (twi_is_same_folder(job->summary.like, job->summary.folder)) {
        return twi_invalid(job->error, "%s is the cache to follow; convert into another folder",
                           job->summary.folder);
    }
    return TW_OK;
}

/* Where the files cannot even be planned, a difference between the models is the better reason. */
static tw_status explain_failure(const like_job *job, const twi_recorded_cache *cache, size_t index,
                                 tw_error *error) {
    const twi_record *conversion = &cache->manifest.records[index];
    json_t *line;
    TWI_TRY(twi_parse_line(cache->manifest.allocator, conversion, &line, error));
    const json_t *request = json_object_get(line, "request");
    const json_t *recipe = twi_json_get(request, "recipe");
    twi_model model;
    tw_status status = twi_model_create(
        job->checkpoint, (twi_model_options){.raw = json_is_true(twi_json_get(request, "raw"))},
        &model, error);
    if (status == TW_OK && recipe && twi_recipe_check(recipe, NULL) == TW_OK) {
        status = twi_recipe_rename(recipe, &model, error);
    }
    if (status == TW_OK) {
        tw_error lone_keys;
        status = twi_check_architecture(&cache->manifest, conversion->conversion, &model,
                                        &lone_keys, error);
    }
    twi_model_free(&model);
    json_decref(line);
    return status;
}

static tw_status load_recording(like_job *job, tw_context *context) {
    const twi_recording *recording = &job->recording;
    const tw_status status = twi_recording_load(context, job->summary.like, job->checkpoint,
                                                (twi_choice){0}, &job->recording, job->error);
    for (size_t i = 0;
         status != TW_ERROR_MEMORY && recording->caches && i < recording->tree.marked.count; i++) {
        const twi_recorded_cache *cache = &recording->caches[i];
        for (size_t k = 0; cache->replays && k < cache->manifest.conversion_count; k++) {
            const twi_replay *replay = &cache->replays[k];
            tw_error reason;
            if (replay->is_used) {
                TWI_TRY(twi_check_replayed_model(
                    &cache->manifest, cache->manifest.records[k].conversion, replay->plan,
                    &job->summary.uncompared_keys, job->error));
            } else if (status != TW_OK && !replay->plan &&
                       explain_failure(job, cache, k, &reason) == TW_ERROR_INVALID) {
                return twi_invalid(job->error, "%s", reason.message);
            }
        }
    }
    TWI_TRY(status);
    if (recording->unplanned.count > 0) {
        return twi_invalid(job->error,
                           "%s is not like the model that the cache was made from: it gives no %s",
                           job->checkpoint->path, recording->unplanned.items[0]);
    }
    return recording->file_count > 0
               ? TW_OK
               : twi_invalid(
                     job->error,
                     "the manifest in %s traces no file to the checkpoint; the drop-in does "
                     "that only for lazy weights, with TILEWRIGHT_DROP_IN=lazy",
                     job->summary.like);
}

/* A later conversion may have taken some of a plan's files over. */
static void keep_own_files(const twi_manifest *manifest, uint64_t conversion,
                           twi_cache_plan *plan) {
    size_t kept = 0;
    for (size_t i = 0; i < plan->file_count; i++) {
        const twi_history history = twi_manifest_history(manifest, plan->files[i].name);
        const twi_record *line = twi_history_first(history, TWI_RECORD_FILE);
        line = line ? line : twi_history_first(history, TWI_RECORD_EXPECTED);
        if (line && line->conversion == conversion && line->maker != TWI_MADE_BY_MODEL) {
            plan->files[kept++] = plan->files[i];
        } else {
            twi_free(twi_allocator(plan->context), plan->files[i].name);
        }
    }
    plan->file_count = kept;
}

/* The run takes the replay's plan, and owns its folder's path. */
static tw_status add_run(like_job *job, const char *prefix, twi_replay *replay) {
    const tw_allocator *allocator = twi_allocator(job->recording.context);
    const char *root = job->summary.folder;
    TWI_TRY(twi_enter_subfolders(root, prefix, false, job->error));
    char *folder = twi_folder_of_prefix(allocator, root, prefix);
    if (!folder || !twi_reserve(allocator, &job->runs, &job->run_capacity,
                                job->summary.run_count + 1, sizeof *job->runs)) {
        twi_free(allocator, folder);
        return twi_out_of_memory(job->error);
    }
    job->runs[job->summary.run_count++] = (twi_convert_run){.options = job->options,
                                                            .folder = folder,
                                                            .prefix = prefix,
                                                            .like = &job->summary,
                                                            .plan = replay->plan};
    replay->plan = NULL;
    return TW_OK;
}

static tw_status add_runs(like_job *job) {
    const twi_recording *recording = &job->recording;
    for (size_t i = 0; i < recording->tree.marked.count; i++) {
        const twi_recorded_cache *cache = &recording->caches[i];
        for (size_t k = 0; k < cache->manifest.conversion_count; k++) {
            twi_replay *replay = &cache->replays[k];
            if (replay->is_used) {
                keep_own_files(&cache->manifest, cache->manifest.records[k].conversion,
                               replay->plan);
                TWI_TRY(add_run(job, recording->tree.marked.items[i], replay));
            }
        }
    }
    job->summary.runs = job->runs;
    return TW_OK;
}

static tw_status convert_like(like_job *job, tw_context *context, const char *checkpoint,
                              const tw_progress *progress, tw_cache_report **report) {
    TWI_TRY(check_options(job));
    TWI_TRY(tw_checkpoint_open(context, checkpoint, &job->checkpoint, job->error));
    TWI_TRY(load_recording(job, context));
    TWI_TRY(twi_list_left_to_model(&job->recording, &job->summary.left_to_model, job->error));
    TWI_TRY(add_runs(job));
    TWI_TRY(twi_convert_all(job->runs, job->summary.run_count, progress, job->error));
    return twi_like_report(&job->summary, report, job->error);
}

tw_status tw_cache_convert_like(tw_context *context, const char *checkpoint, const char *folder,
                                const char *like, const tw_convert_options *options,
                                const tw_progress *progress, tw_cache_report **report,
                                tw_error *error) {
    const tw_allocator *allocator = twi_allocator(context);
    like_job job = {.summary = {.folder = folder, .like = like}, .error = error};
    TWI_TRY(twi_read_convert_options(&job.options, options, error));
    const tw_status status = convert_like(&job, context, checkpoint, progress, report);
    for (size_t i = 0; i < job.summary.run_count; i++) {
        twi_convert_free(&job.runs[i]);
        twi_free(allocator, (char *)job.runs[i].folder);
    }
    twi_free(allocator, job.runs);
    twi_string_list_free(allocator, &job.summary.left_to_model);
    twi_recording_free(&job.recording);
    tw_checkpoint_free(job.checkpoint);
    return status;
}
