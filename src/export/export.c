/* Exporting a model: which tensors it gets, and the order of the work. */
#include "export/export.h"

#include "base/arith.h"
#include "base/context.h"
#include "base/dtype.h"
#include "base/sized.h"
#include "cache/paths.h"
#include "io/flush.h"
#include "io/folder.h"
#include "io/new_file.h"

static bool is_mostly_float32(const twi_model *model) {
    uint64_t float32 = 0, other_floats = 0;
    for (size_t i = 0; i < model->tensor_count; i++) {
        const twi_logical_tensor *logical = &model->tensors[i];
        const tw_dtype dtype = logical->parts[0]->source.dtype;
        if (!logical->scheme && !logical->scales_activations && twi_is_float(dtype)) {
            *(dtype == TW_FLOAT32 ? &float32 : &other_floats) += twi_shape_volume(&logical->shape);
        }
    }
    return float32 > other_floats;
}

/* A float32 vector in a 16-bit model, such as DeepSeek's router bias, needs its precision. */
static tw_dtype exported_dtype(const twi_logical_tensor *logical, bool is_float32_model) {
    const tw_dtype stored = logical->parts[0]->source.dtype;
    const bool is_kept = !twi_is_float(stored) ||
                         (stored == TW_FLOAT32 && logical->shape.rank <= 1 && !is_float32_model);
    return is_kept && !logical->scheme ? stored : TW_BFLOAT16;
}

static tw_status list_tensors(twi_export_run *run, tw_error *error) {
    const twi_model *model = &run->model;
    /* A tied head may need one more. */
    run->tensors = twi_alloc(run->allocator, model->tensor_count + 1, sizeof *run->tensors);
    if (!run->tensors) {
        return twi_out_of_memory(error);
    }
    const bool is_float32_model = is_mostly_float32(model);
    for (size_t i = 0; i < model->tensor_count; i++) {
        const twi_logical_tensor *logical = &model->tensors[i];
        const twi_stored_tensor *stored;
        if (logical->scales_activations) {
            continue;
        }
        if (!logical->scheme) {
            TWI_TRY(twi_checkpoint_find(model->checkpoint, logical->name, &stored, error));
        }
        const tw_dtype dtype = exported_dtype(logical, is_float32_model);
        run->tensors[run->tensor_count++] = (twi_exported_tensor){
            .name = logical->name,
            .logical = logical,
            .dtype = dtype,
            .bytes = twi_shape_volume(&logical->shape) * tw_dtype_bytes(dtype)};
    }
    return run->tensor_count > 0
               ? TW_OK
               : twi_invalid(error, "%s holds no tensors", model->checkpoint->path);
}

/* The source's files may also be links into the folder. */
static tw_status check_apart(const twi_export_run *run, tw_error *error) {
    const tw_checkpoint *checkpoint = run->model.checkpoint;
    bool is_shared = twi_is_same_folder(run->folder, checkpoint->folder);
    for (size_t i = 0; i < checkpoint->file_count && !is_shared; i++) {
        char target[TWI_PATH_BYTES];
        TWI_TRY(twi_follow_link(checkpoint->files[i].path, target, error));
        target[twi_base_name(target) - target] = '\0';
        is_shared = twi_is_same_folder(run->folder, *target ? target : ".");
    }
    return is_shared
               ? twi_invalid(error, "%s holds the source; export to another folder", run->folder)
               : TW_OK;
}

static tw_status check_space(const twi_export_run *run, const twi_batch *batch, tw_error *error) {
    uint64_t needed = 0;
    for (size_t i = 0; i < batch->count; i++) {
        const twi_exported_file *file = &run->files[batch->items[i].index];
        needed += twi_is_absent_from(run->folder, file->name) ? file->bytes : 0;
    }
    return twi_check_free_space(run->folder, needed, error);
}

static tw_status share_and_write(twi_export_run *run, twi_batch *batch, tw_error *error) {
    const tw_cache_export_options *options = &run->options;
    for (size_t i = 0; i < run->file_count; i++) {
        batch->items[i] = twi_export_item(run, i);
    }
    TWI_TRY(twi_batch_keep_part(run->allocator, batch, options->part % options->part_count,
                                options->part_count, error));
    for (size_t i = 0; i < batch->count; i++) {
        run->files[batch->items[i].index].state = TWI_EXPORT_PLANNED;
    }
    if (options->dry_run) {
        return twi_is_folder(run->folder) ? twi_clear_folder(run, batch, error) : TW_OK;
    }
    TWI_TRY(twi_make_folders(run->allocator, run->folder, error));
    TWI_TRY(twi_clear_folder(run, batch, error));
    TWI_TRY(check_space(run, batch, error));
    /* After a power cut, what was cleared must not come back beside the new files. */
    if (!twi_no_sync(run->context)) {
        TWI_TRY(twi_flush_ancestors(NULL, run->folder, error));
    }
    return twi_export_share(run, batch, error);
}

static tw_status export_checkpoint(twi_export_run *run, const tw_checkpoint *checkpoint,
                                   const tw_progress *progress, tw_cache_report **report,
                                   tw_error *error) {
    TWI_TRY(twi_model_create(checkpoint, (twi_model_options){.needs_config = true}, &run->model,
                             error));
    TWI_TRY(check_apart(run, error));
    TWI_TRY(list_tensors(run, error));
    if (run->options.against) {
        const twi_choice choice = {run->options.settings, run->options.dtype};
        TWI_TRY(twi_recording_load(run->context, run->source, checkpoint, choice, &run->recording,
                                   error));
        TWI_TRY(
            twi_recording_check_like(&run->recording, checkpoint, &run->has_other_values, error));
        TWI_TRY(twi_readback_create(&run->recording, &run->cache, error));
        TWI_TRY(twi_take_from_cache(run, error));
    }
    TWI_TRY(twi_add_shards(run, error));
    TWI_TRY(twi_add_side_files(run, error));
    twi_batch batch = {.items = twi_alloc(run->allocator, run->file_count, sizeof *batch.items),
                       .count = run->file_count,
                       .threads = run->options.threads,
                       .user = run,
                       .progress = progress};
    const tw_status status =
        batch.items ? share_and_write(run, &batch, error) : twi_out_of_memory(error);
    twi_free(run->allocator, batch.items);
    return status == TW_OK ? twi_export_report(run, report, error) : status;
}

static void free_export(twi_export_run *run) {
    for (size_t i = 0; i < run->file_count; i++) {
        twi_free(run->allocator, run->files[i].name);
        twi_free(run->allocator, run->files[i].original);
        twi_text_discard(&run->files[i].head);
    }
    twi_free(run->allocator, run->files);
    twi_free(run->allocator, run->tensors);
    twi_text_discard(&run->mark);
    twi_text_discard(&run->twin_name);
    twi_readback_free(&run->cache);
    twi_recording_free(&run->recording);
    twi_model_free(&run->model);
}

static tw_status open_source(tw_context *context, const char *source, tw_checkpoint **checkpoint,
                             tw_error *error) {
    tw_status status = tw_checkpoint_open(context, source, checkpoint, error);
    /* A model with files missing may well have a cache below it. */
    if (status != TW_ERROR_NOT_FOUND || !twi_is_folder(source) ||
        !twi_is_absent_from(source, "config.json")) {
        return status;
    }
    twi_tree tree = {0};
    if (twi_tree_walk(twi_allocator(context), source, ".tensorbin", NULL, &tree, NULL) ==
        TW_ERROR_MEMORY) {
        status = twi_out_of_memory(error);
    } else if (tree.files.count > 0) {
        status =
            twi_invalid(error, "%s is a cache; name its checkpoint too, with --against", source);
    }
    twi_tree_free(twi_allocator(context), &tree);
    return status;
}

tw_status tw_cache_export(tw_context *context, const char *source, const char *folder,
                          const tw_cache_export_options *options, const tw_progress *progress,
                          tw_cache_report **report, tw_error *error) {
    const tw_allocator *allocator = twi_allocator(context);
    twi_export_run run = {.context = context,
                          .allocator = allocator,
                          .folder = folder,
                          .source = source,
                          .twin_name = twi_text_begin(allocator),
                          .mark = twi_text_begin(allocator)};
    tw_cache_export_options *own = &run.options;
    TWI_TRY(twi_read_sized(own, sizeof *own, options, "tw_cache_export_options", error));
    TWI_TRY(twi_check_part(own->part, &own->part_count, error));
    if (!own->against && (own->settings || own->dtype)) {
        return twi_invalid(
            error, "--set and --dtype choose among a cache's files, so they need --against");
    }
    tw_checkpoint *checkpoint;
    TWI_TRY(own->against ? tw_checkpoint_open(context, own->against, &checkpoint, error)
                         : open_source(context, source, &checkpoint, error));
    const tw_status status = export_checkpoint(&run, checkpoint, progress, report, error);
    free_export(&run);
    tw_checkpoint_free(checkpoint);
    return status;
}
