/* What each dtype would lose of each weight. */
#include "compare/accuracy.h"

#include "base/arith.h"
#include "cache/batch.h"
#include "spec/tile.h"
#include "tensor/chunks.h"

typedef struct scratch {
    double references[TWI_CHUNK_ELEMENTS], values[TWI_CHUNK_ELEMENTS];
    float packed[TWI_CHUNK_ELEMENTS];
} scratch;

static tw_status measure_chunk(tw_context *context, const twi_weight *weight,
                               const twi_chunk *chunk, scratch *buffers, twi_loss *loss,
                               tw_error *error) {
    TWI_TRY(twi_read_chunk_as_packed(context, weight, chunk, loss->dtype, buffers->packed,
                                     buffers->values, error));
    twi_statistics_add(&loss->statistics, buffers->values, buffers->references, chunk->elements);
    return TW_OK;
}

static const char *scheme_of(const twi_model *model, const twi_tensor *tensor) {
    const char *scheme = NULL;
    for (size_t i = 0; i < tensor->source_count && !scheme; i++) {
        scheme = twi_model_lookup(model, tensor->sources[i].name)->scheme;
    }
    return scheme;
}

static twi_loss begin_loss(const twi_accuracy_run *run, size_t file, const twi_weight *weight,
                           tw_dtype dtype) {
    const tw_geometry *geometry = &weight->spec->geometry;
    return (twi_loss){.file_name = run->plan->files[file].name,
                      .scheme = scheme_of(&run->plan->model, &weight->tensor),
                      .dtype = dtype,
                      .bytes = geometry->piece_count * geometry->page_count *
                               twi_tile_bytes(weight->spec->layout.tile, dtype)};
}

static tw_status measure_weight(const twi_accuracy_run *run, const twi_weight *weight,
                                twi_running_item *running, scratch *buffers, tw_error *error) {
    tw_context *context = run->plan->context;
    const tw_geometry *geometry = &weight->spec->geometry;
    twi_loss *rows = &run->rows[running->index * run->dtype_count];
    twi_loss *own = &run->mix[running->index];
    const twi_loss *own_twin = NULL;
    for (size_t i = 0; i < run->dtype_count; i++) {
        rows[i] = begin_loss(run, running->index, weight, run->dtypes[i]);
        own_twin = run->dtypes[i] == weight->spec->layout.dtype ? &rows[i] : own_twin;
    }
    if (run->plan->recipe_name && twi_is_float(weight->spec->layout.dtype)) {
        *own = begin_loss(run, running->index, weight, weight->spec->layout.dtype);
    }
    const uint64_t element_bytes =
        running->bytes / twi_max(twi_shape_volume(&geometry->whole_shape), 1);
    for (twi_chunk chunk = twi_first_chunk(&geometry->whole_shape, &geometry->shape);
         chunk.elements > 0; twi_next_chunk(&chunk)) {
        TWI_TRY(twi_item_progress(running, chunk.elements_before * element_bytes, error));
        TWI_TRY(twi_read_chunk(context, &weight->tensor, &chunk, buffers->references, error));
        for (size_t i = 0; i < run->dtype_count; i++) {
            TWI_TRY(measure_chunk(context, weight, &chunk, buffers, &rows[i], error));
        }
        if (own->file_name && !own_twin) {
            TWI_TRY(measure_chunk(context, weight, &chunk, buffers, own, error));
        }
    }
    if (own->file_name && own_twin) {
        *own = *own_twin;
    }
    return twi_tensor_check_unchanged(&weight->tensor, error);
}

static bool is_tiled_matrix(const twi_weight *weight) {
    return twi_is_tiled(weight->spec) && weight->tensor.view.shape.rank >= 2 &&
           twi_is_float(twi_tensor_dtype(&weight->tensor));
}

static tw_status measure_file(void *user, twi_running_item *running, tw_error *error) {
    const twi_accuracy_run *run = user;
    const twi_cache_plan *plan = run->plan;
    const tw_allocator *allocator = twi_allocator(plan->context);
    twi_weight weight;
    tw_status status = twi_cache_plan_weight(plan, &plan->files[running->index], &weight, error);
    if (status == TW_OK && is_tiled_matrix(&weight)) {
        scratch *buffers = twi_alloc_uninitialised(allocator, sizeof *buffers);
        status = buffers ? measure_weight(run, &weight, running, buffers, error)
                         : twi_out_of_memory(error);
        twi_free(allocator, buffers);
    }
    twi_weight_free(&weight);
    return status;
}

static tw_status measure_all(twi_accuracy_run *run, uint32_t threads, const tw_progress *progress,
                             tw_cache_report **report, tw_error *error) {
    const twi_cache_plan *plan = run->plan;
    const tw_allocator *allocator = twi_allocator(plan->context);
    const twi_batch batch = {.items = twi_alloc(allocator, plan->file_count, sizeof *batch.items),
                             .count = plan->file_count,
                             .threads = threads,
                             .run = measure_file,
                             .user = run,
                             .progress = progress};
    run->rows = twi_alloc(allocator, batch.count * (run->dtype_count + 1), sizeof *run->rows);
    run->mix = run->rows ? run->rows + batch.count * run->dtype_count : NULL;
    tw_status status = batch.items && run->rows ? TW_OK : twi_out_of_memory(error);
    for (size_t i = 0; i < batch.count && status == TW_OK; i++) {
        const uint64_t bytes = plan->files[i].source_bytes;
        batch.items[i] = (twi_batch_item){i, bytes, bytes};
    }
    if (status == TW_OK) {
        status = twi_batch_run(plan->context, &batch, error);
    }
    if (status == TW_OK) {
        status = twi_accuracy_report(run, report, error);
    }
    twi_free(allocator, run->rows);
    twi_free(allocator, batch.items);
    return status;
}

static tw_status choose_dtypes(twi_accuracy_run *run, const tw_dtype *dtypes, size_t count,
                               tw_error *error) {
    static const tw_dtype usual[] = {TW_BFLOAT8_B, TW_BFLOAT4_B};
    bool chosen[TWI_DTYPE_COUNT] = {false};
    for (size_t i = 0; i < (count ? count : TWI_COUNT(usual)); i++) {
        const tw_dtype dtype = count ? dtypes[i] : usual[i];
        if (!twi_is_dtype(dtype) || !twi_is_float(dtype) || !twi_dtypes[dtype].ttnn_name) {
            return twi_invalid(error,
                               "accuracy is measured for bfloat4_b, bfloat8_b, bfloat16 and "
                               "float32, not for %s",
                               twi_is_dtype(dtype) ? tw_dtype_name(dtype) : "an unknown dtype");
        }
        if (!chosen[dtype]) {
            run->dtypes[run->dtype_count++] = dtype;
        }
        chosen[dtype] = true;
    }
    return TW_OK;
}

tw_status tw_cache_accuracy(tw_context *context, const char *checkpoint, const tw_dtype *dtypes,
                            size_t dtype_count, const tw_convert_options *options,
                            const tw_progress *progress, tw_cache_report **report,
                            tw_error *error) {
    tw_convert_options own;
    twi_accuracy_run run = {0};
    TWI_TRY(twi_read_sized(&own, sizeof own, options, "tw_convert_options", error));
    TWI_TRY(choose_dtypes(&run, dtypes, dtype_count, error));
    tw_checkpoint *opened;
    TWI_TRY(tw_checkpoint_open(context, checkpoint, &opened, error));
    twi_cache_plan *plan = NULL;
    tw_status status = twi_cache_plan_of_one_variant(context, opened, &own, &plan, error);
    if (status == TW_OK) {
        run.plan = plan;
        status = measure_all(&run, own.threads, progress, report, error);
    }
    twi_cache_plan_free(plan);
    tw_checkpoint_free(opened);
    return status;
}
