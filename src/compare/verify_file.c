/* Checking one file of a cache. A check that finds a problem sets it and returns a failure. */
#include "compare/verify.h"

#include "base/arith.h"
#include "base/dtype.h"
#include "cache/write_compare.h"
#include "formats/tensorbin/tensorbin.h"
#include "io/checksum.h"
#include "tensor/chunks.h"

#include <math.h>
#include <string.h>

typedef struct check {
    const twi_verify_run *run;
    twi_checked_file *file;
    twi_running_item *running;
    tw_tensorbin *tensorbin;
    tw_error error;
} check;

#define FOUND(c, kind, ...) ((c)->file->problem = (kind), twi_invalid(&(c)->error, __VA_ARGS__))

static tw_status find_record(check *c, const twi_record **found) {
    const twi_file *file = &c->tensorbin->file;
    const twi_history history = c->file->history;
    const twi_record *expected = twi_history_first(history, TWI_RECORD_EXPECTED);
    uint64_t checksum;
    TWI_TRY(twi_checksum_file(twi_allocator(c->run->context), file, &c->running->progress,
                              &checksum, &c->error));
    *found = NULL;
    for (size_t i = 0; i < history.count; i++) {
        const twi_record *record = &history.records[i];
        if (record->kind == TWI_RECORD_FILE && record->bytes == file->bytes &&
            record->checksum == checksum &&
            (!*found || (expected && expected->conversion == record->conversion))) {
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

static tw_status check_confirmed(check *c, const twi_record *record) {
    const twi_history history = c->file->history;
    for (size_t i = 0; i < history.count; i++) {
        if (history.records[i].kind == TWI_RECORD_EXPECTED &&
            history.records[i].conversion != record->conversion) {
            return FOUND(c, TWI_PROBLEM_STALE,
                         "it is from an earlier conversion, and a later one stopped before "
                         "reaching it");
        }
    }
    return TW_OK;
}

static tw_status compare_with_weight(check *c, const twi_cache_plan *plan,
                                     const twi_planned_file *planned, twi_weight *weight) {
    bool same;
    TWI_TRY(twi_cache_plan_weight(plan, planned, weight, &c->error));
    const tw_status status =
        twi_weight_compare(c->run->context, weight, c->tensorbin, c->running, &same, &c->error);
    /* A value that no longer fits its dtype is a difference too. */
    if (status == TW_ERROR_INVALID || (status == TW_OK && !same)) {
        return FOUND(c, TWI_PROBLEM_STALE, "it is not what %s in %s gives",
                     weight->tensor.source_count > 1 ? "its tensors' data"
                                                     : weight->tensor.sources[0].name,
                     c->run->against->path);
    }
    return status;
}

static tw_status check_against(check *c, const twi_record *record) {
    const twi_verify_run *run = c->run;
    const twi_record *request = twi_manifest_conversion(&run->manifest, record->conversion);
    if (!request) {
        return FOUND(c, TWI_PROBLEM_UNCHECKED, "the manifest does not say how it was made");
    }
    const twi_replay *replay = &run->replays[request - run->manifest.records];
    if (!replay->plan) {
        return FOUND(c, TWI_PROBLEM_STALE, "%s does not give it: %s", run->against->path,
                     replay->failure.message);
    }
    const twi_planned_file *planned = twi_cache_plan_find(replay->plan, c->file->name);
    if (!planned) {
        c->file->is_leftover = true;
        return FOUND(c, TWI_PROBLEM_STALE,
                     "%s gives no file of this name; delete it, and convert again",
                     run->against->path);
    }
    twi_weight weight;
    const tw_status status = compare_with_weight(c, replay->plan, planned, &weight);
    twi_weight_free(&weight);
    return status;
}

typedef struct census {
    uint64_t count, zeros, nans, huge;
} census;

static tw_status take_census(check *c, const twi_tensor *tensor, double *values, census *sum) {
    /* Masks hold infinity or the largest float on purpose. Weights come nowhere near 1e15. */
    static const double huge = 1e15, nearly_largest = 3e38;
    const tw_geometry *geometry = &c->tensorbin->spec->geometry;
    for (twi_chunk chunk = twi_first_chunk(&geometry->whole_shape, &geometry->shape);
         chunk.elements > 0; twi_next_chunk(&chunk)) {
        const double share = (double)sum->count / (double)twi_shape_volume(&chunk.whole);
        TWI_TRY(twi_item_progress(c->running, (uint64_t)(share * (double)c->running->bytes),
                                  &c->error));
        TWI_TRY(twi_read_chunk(c->run->context, tensor, &chunk, values, &c->error));
        for (uint64_t i = 0; i < chunk.elements; i++) {
            sum->zeros += values[i] == 0;
            sum->nans += isnan(values[i]) != 0;
            sum->huge += (fabs(values[i]) > huge) & (fabs(values[i]) < nearly_largest);
        }
        sum->count += chunk.elements;
    }
    return TW_OK;
}

/* Memory that was never written is all zeros, or leftovers with exponents of every size. */
static tw_status judge_census(check *c, census sum) {
    enum { FEWEST_TELLING_ZEROS = 256 };
    const bool may_be_zero = strstr(c->file->name, "kvcache") || strstr(c->file->name, "bias");
    if (sum.zeros == sum.count && sum.count >= FEWEST_TELLING_ZEROS && !may_be_zero) {
        return FOUND(c, TWI_PROBLEM_SUSPECT, "it looks uninitialised: all its %s values are 0",
                     twi_count_label(sum.count).text);
    }
    if (sum.nans > 0 || sum.huge > sum.count / 10000) {
        return FOUND(c, TWI_PROBLEM_SUSPECT,
                     "it looks uninitialised: of its %s values, %s are NaN and %s pass 1e15",
                     twi_count_label(sum.count).text, twi_count_label(sum.nans).text,
                     twi_count_label(sum.huge).text);
    }
    return TW_OK;
}

static tw_status check_values(check *c) {
    const tw_allocator *allocator = twi_allocator(c->run->context);
    const uint64_t elements = twi_shape_volume(&c->tensorbin->spec->geometry.shape);
    double *values = twi_alloc_uninitialised(allocator, twi_min(elements + 1, TWI_CHUNK_ELEMENTS) *
                                                            sizeof *values);
    if (!values) {
        return twi_out_of_memory(&c->error);
    }
    twi_tensor tensor;
    census sum = {0};
    tw_status status = twi_tensorbin_tensor(c->tensorbin, &tensor, &c->error);
    if (twi_blames_file(status)) {
        c->file->problem = TWI_PROBLEM_DAMAGED;
    } else if (status == TW_OK && twi_is_float(c->tensorbin->spec->layout.dtype)) {
        status = take_census(c, &tensor, values, &sum);
        c->file->problem =
            status == TW_ERROR_UNSUPPORTED ? TWI_PROBLEM_UNCHECKED : TWI_PROBLEM_NONE;
    }
    twi_tensor_free(&tensor);
    twi_free(allocator, values);
    TWI_TRY(status);
    return judge_census(c, sum);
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
    if (c->run->against && !c->run->manifest.exists) {
        return FOUND(c, TWI_PROBLEM_UNCHECKED,
                     "no manifest says how it was made; convert into this folder adopts the files "
                     "that are right, and names those that are not");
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
    const tw_status status = twi_open_in_folder(c->run->context, c->run->folder, c->file->name,
                                                &c->tensorbin, &c->error);
    if (status != TW_OK && status != TW_ERROR_MEMORY) {
        c->file->problem = status == TW_ERROR_IO ? TWI_PROBLEM_UNCHECKED : TWI_PROBLEM_DAMAGED;
    }
    TWI_TRY(status);
    c->file->bytes = c->tensorbin->file.bytes;
    if (!twi_history_first(c->file->history, TWI_RECORD_FILE)) {
        return check_unrecorded(c);
    }
    const twi_record *record;
    TWI_TRY(find_record(c, &record));
    TWI_TRY(check_confirmed(c, record));
    return c->run->against ? check_against(c, record) : TW_OK;
}

tw_status twi_verify_file(void *user, twi_running_item *running, tw_error *error) {
    const twi_verify_run *run = user;
    check c = {.run = run, .file = &run->files[running->index], .running = running};
    const tw_status status = check_file(&c);
    tw_tensorbin_free(c.tensorbin);
    if (c.file->problem != TWI_PROBLEM_NONE) {
        c.file->message = twi_duplicate_string(twi_allocator(run->context), c.error.message,
                                               strlen(c.error.message));
        return c.file->message ? TW_OK : twi_out_of_memory(error);
    }
    if (status != TW_OK && error) {
        *error = c.error;
    }
    return status;
}
