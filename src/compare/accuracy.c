/* What each dtype would lose of each weight. */
#include "base/arith.h"
#include "base/dtype.h"
#include "cache/batch.h"
#include "cache/cache_plan.h"
#include "compare/statistics.h"
#include "spec/tile.h"
#include "tensor/chunks.h"

#include <stdlib.h>
#include <string.h>

typedef struct row {
    const char *scheme;    /* Of its first quantised source, or NULL. */
    const char *file_name; /* NULL if the file is not measured. */
    tw_dtype dtype;
    uint64_t bytes;
    twi_statistics statistics;
} row;

typedef struct study {
    const twi_cache_plan *plan;
    tw_dtype dtypes[TWI_DTYPE_COUNT];
    size_t dtype_count;
    row *rows; /* For each file, one for each dtype. */
} study;

typedef struct scratch {
    double references[TWI_CHUNK_ELEMENTS], values[TWI_CHUNK_ELEMENTS];
    float packed[TWI_CHUNK_ELEMENTS];
} scratch;

/* Packs from the source itself, as convert would, and unpacks again. */
static tw_status measure_chunk(tw_context *context, const twi_weight *weight,
                               const twi_chunk *chunk, scratch *buffers, row *result,
                               tw_error *error) {
    const tw_tensor_layout layout = {
        .size = sizeof layout, .dtype = result->dtype, .tile = weight->spec->layout.tile};
    tw_spec *spec;
    TWI_TRY(tw_spec_create(context, &chunk->shape, &layout, &spec, error));
    tw_status status = twi_pack_chunk(context, &weight->tensor, chunk, spec, &weight->options,
                                      buffers->packed, error);
    if (status == TW_OK) {
        const tw_array array = {.size = sizeof array, .dtype = TW_FLOAT64, .shape = chunk->shape};
        const tw_pack_options options = {.size = sizeof options, .threads = 1};
        status = tw_unpack(context, spec, buffers->packed, sizeof buffers->packed, &array, &options,
                           buffers->values, sizeof buffers->values, error);
    }
    tw_spec_free(spec);
    TWI_TRY(status);
    twi_statistics_add(&result->statistics, buffers->values, buffers->references, chunk->elements);
    return TW_OK;
}

static const char *scheme_of(const twi_model *model, const twi_tensor *tensor) {
    const char *scheme = NULL;
    for (size_t i = 0; i < tensor->source_count && !scheme; i++) {
        scheme = twi_model_lookup(model, tensor->sources[i].name)->scheme;
    }
    return scheme;
}

static tw_status measure_weight(const study *s, const twi_weight *weight, twi_running_item *running,
                                scratch *buffers, tw_error *error) {
    tw_context *context = s->plan->context;
    const tw_geometry *geometry = &weight->spec->geometry;
    row *rows = &s->rows[running->index * s->dtype_count];
    for (size_t i = 0; i < s->dtype_count; i++) {
        rows[i].file_name = s->plan->files[running->index].name;
        rows[i].scheme = scheme_of(&s->plan->model, &weight->tensor);
        rows[i].dtype = s->dtypes[i];
        rows[i].bytes = geometry->piece_count * geometry->page_count *
                        twi_tile_bytes(weight->spec->layout.tile, s->dtypes[i]);
    }
    const uint64_t element_bytes =
        running->bytes / twi_max(twi_shape_volume(&geometry->whole_shape), 1);
    for (twi_chunk chunk = twi_first_chunk(&geometry->whole_shape, &geometry->shape);
         chunk.elements > 0; twi_next_chunk(&chunk)) {
        TWI_TRY(twi_item_progress(running, chunk.elements_before * element_bytes, error));
        TWI_TRY(twi_read_chunk(context, &weight->tensor, &chunk, buffers->references, error));
        for (size_t i = 0; i < s->dtype_count; i++) {
            TWI_TRY(measure_chunk(context, weight, &chunk, buffers, &rows[i], error));
        }
    }
    return twi_tensor_check_unchanged(&weight->tensor, error);
}

static bool is_tiled_matrix(const twi_weight *weight) {
    return twi_is_tiled(weight->spec) && weight->tensor.view.shape.rank >= 2 &&
           twi_is_float(twi_tensor_dtype(&weight->tensor));
}

static tw_status measure_file(void *user, twi_running_item *running, tw_error *error) {
    const study *s = user;
    const twi_cache_plan *plan = s->plan;
    const tw_allocator *allocator = twi_allocator(plan->context);
    twi_weight weight;
    tw_status status = twi_cache_plan_weight(plan, &plan->files[running->index], &weight, error);
    if (status == TW_OK && is_tiled_matrix(&weight)) {
        scratch *buffers = twi_alloc_uninitialised(allocator, sizeof *buffers);
        status = buffers ? measure_weight(s, &weight, running, buffers, error)
                         : twi_out_of_memory(error);
        twi_free(allocator, buffers);
    }
    twi_weight_free(&weight);
    return status;
}

static int worst_first(const void *left, const void *right) {
    const row *a = left;
    const row *b = right;
    const double error_a = twi_relative_rms_error(&a->statistics);
    const double error_b = twi_relative_rms_error(&b->statistics);
    if (error_a != error_b) {
        return error_a > error_b ? -1 : 1;
    }
    const int order = strcmp(a->file_name, b->file_name);
    return order ? order : (int)a->dtype - (int)b->dtype;
}

static void put_row(tw_cache_report *report, const row *r) {
    const twi_statistics *statistics = &r->statistics;
    const double zeroed = (double)statistics->zeroed / (double)twi_max(statistics->count, 1);
    const size_t stem = twi_stem_length(r->file_name);
    twi_json_begin_object(&report->json, NULL);
    twi_json_string_n(&report->json, "name", r->file_name, stem);
    twi_json_string(&report->json, "dtype", tw_dtype_name(r->dtype));
    twi_json_string(&report->json, "scheme", r->scheme);
    twi_json_statistics(&report->json, statistics);
    twi_json_double(&report->json, "zeroed_share", zeroed);
    twi_json_uint(&report->json, "bytes", r->bytes);
    twi_json_end_object(&report->json);
    twi_text_printf(&report->text, "%8s%% %7s%% %10s %9s %10s  %-9s  ",
                    twi_decimal_label(100 * twi_relative_rms_error(statistics), 3).text,
                    twi_decimal_label(100 * zeroed, 2).text,
                    twi_short_label(statistics->largest_error).text,
                    twi_decimal_label(twi_pcc(statistics), 6).text, twi_bytes_label(r->bytes).text,
                    tw_dtype_name(r->dtype));
    twi_text_put_terminal(&report->text, r->file_name, stem);
    if (r->scheme) {
        twi_text_printf(&report->text, " (from %s)", r->scheme);
    }
    twi_text_put(&report->text, "\n");
}

static void put_total(tw_cache_report *report, const row *rows, size_t count, tw_dtype dtype) {
    uint64_t bytes = 0;
    double worst = 0;
    for (size_t i = count; i-- > 0;) {
        bytes += rows[i].dtype == dtype ? rows[i].bytes : 0;
        worst = rows[i].dtype == dtype ? twi_relative_rms_error(&rows[i].statistics) : worst;
    }
    twi_text_printf(&report->text, "All as %s: %s, with an RMS error of up to %s%%\n",
                    tw_dtype_name(dtype), twi_bytes_label(bytes).text,
                    twi_decimal_label(100 * worst, 3).text);
}

static tw_status describe(const study *s, tw_cache_report **out, tw_error *error) {
    size_t count = 0;
    for (size_t i = 0; i < s->plan->file_count * s->dtype_count; i++) {
        if (s->rows[i].file_name) {
            s->rows[count++] = s->rows[i];
        }
    }
    qsort(s->rows, count, sizeof *s->rows, worst_first);
    tw_cache_report *report = twi_report_begin(s->plan->context);
    if (report) {
        twi_json_string(&report->json, "rounding",
                        s->plan->rounding == TW_ROUNDING_HOST ? "host" : "device");
        twi_text_put(&report->text,
                     "RMS error   zeroed  max error       PCC       size  dtype      tensor\n");
        twi_json_begin_array(&report->json, "tensors");
        for (size_t i = 0; i < count; i++) {
            put_row(report, &s->rows[i]);
        }
        twi_json_end_array(&report->json);
        twi_model_warn(&s->plan->model, &report->warnings);
        for (size_t i = 0; i < s->dtype_count; i++) {
            put_total(report, s->rows, count, s->dtypes[i]);
        }
    }
    return twi_report_finish(report, out, error);
}

static tw_status run_study(study *s, uint32_t threads, const tw_progress *progress,
                           tw_cache_report **report, tw_error *error) {
    const twi_cache_plan *plan = s->plan;
    const tw_allocator *allocator = twi_allocator(plan->context);
    const twi_batch batch = {.items = twi_alloc(allocator, plan->file_count, sizeof *batch.items),
                             .count = plan->file_count,
                             .threads = threads,
                             .run = measure_file,
                             .user = s,
                             .progress = progress};
    s->rows = twi_alloc(allocator, batch.count * s->dtype_count, sizeof *s->rows);
    tw_status status = batch.items && s->rows ? TW_OK : twi_out_of_memory(error);
    for (size_t i = 0; i < batch.count && status == TW_OK; i++) {
        const uint64_t bytes = plan->files[i].source_bytes;
        batch.items[i] = (twi_batch_item){i, bytes, bytes};
    }
    if (status == TW_OK) {
        status = twi_batch_run(plan->context, &batch, error);
    }
    if (status == TW_OK) {
        status = describe(s, report, error);
    }
    twi_free(allocator, s->rows);
    twi_free(allocator, batch.items);
    return status;
}

static tw_status choose_dtypes(study *s, const tw_dtype *dtypes, size_t count, tw_error *error) {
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
            s->dtypes[s->dtype_count++] = dtype;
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
    study s = {0};
    TWI_TRY(twi_read_sized(&own, sizeof own, options, "tw_convert_options", error));
    TWI_TRY(choose_dtypes(&s, dtypes, dtype_count, error));
    tw_checkpoint *opened;
    TWI_TRY(tw_checkpoint_open(context, checkpoint, &opened, error));
    twi_cache_plan *plan = NULL;
    tw_status status = twi_cache_plan_from_options(context, opened, &own, &plan, error);
    if (status == TW_OK) {
        s.plan = plan;
        status = run_study(&s, own.threads, progress, report, error);
    }
    twi_cache_plan_free(plan);
    tw_checkpoint_free(opened);
    return status;
}
