#include "cache/write_compare.h"

#include "base/arith.h"
#include "base/context.h"
#include "base/error.h"
#include "base/memory.h"
#include "cache/remnant.h"
#include "formats/tensorbin/tensorbin.h"
#include "io/checksum.h"

#include <stdatomic.h>
#include <string.h>

typedef struct sink {
    twi_running_item *running;
    /* For writing: */
    twi_new_file *file;
    twi_checksum *checksum;
    /* For comparing: */
    const tw_tensorbin *existing;
    bool looks_for_holes;
    atomic_bool differs, has_holes;
} sink;

static bool report(void *user, uint64_t bytes_done) {
    return twi_item_progress(((sink *)user)->running, bytes_done, NULL) == TW_OK;
}

static tw_status write_block(void *user, uint64_t offset, const void *data, size_t bytes,
                             tw_error *error) {
    const sink *out = user;
    TWI_TRY(twi_checksum_offer(out->checksum, offset, data, bytes, error));
    return twi_new_file_write(out->file, offset, data, bytes, error);
}

static tw_status write_all(tw_context *context, const twi_weight *weight,
                           const twi_tensorbin_header *header, sink *out, uint64_t *checksum,
                           tw_error *error) {
    const twi_job job = twi_weight_job(weight, out->running->threads);
    tw_plan *plan;
    TWI_TRY(twi_plan_create(context, &job, &plan, error));
    const twi_output output = {.write = write_block, .user = out, .progress = report};
    const tw_status status =
        twi_tensorbin_stream(context, header, plan, weight->tensor.inputs, &output, error);
    tw_plan_free(plan);
    TWI_TRY(status);
    TWI_TRY(twi_tensor_check_unchanged(&weight->tensor, error));
    return twi_checksum_finish(out->checksum, &out->file->file, &out->running->progress, checksum,
                               error);
}

tw_status twi_weight_write(tw_context *context, const twi_weight *weight, const char *path,
                           twi_running_item *running, twi_new_file *file, uint64_t *checksum,
                           tw_error *error) {
    const tw_allocator *allocator = twi_allocator(context);
    twi_tensorbin_header header;
    TWI_TRY(twi_tensorbin_header_create(allocator, weight->spec, &header, error));
    sink out = {.running = running,
                .file = file,
                .checksum = twi_checksum_create(context, header.file_bytes)};
    tw_status status = out.checksum ? twi_new_file_create(path, header.file_bytes, file, error)
                                    : twi_out_of_memory(error);
    if (status == TW_OK) {
        file->no_sync = twi_no_sync(context);
        status = write_all(context, weight, &header, &out, checksum, error);
        if (status != TW_OK) {
            twi_new_file_discard(file);
        }
    }
    twi_checksum_free(out.checksum);
    twi_tensorbin_header_free(allocator, &header);
    return status;
}

/* Stops the run at the first difference. */
static tw_status compare_block(void *user, uint64_t offset, const void *data, size_t bytes,
                               tw_error *error) {
    sink *out = user;
    const uint64_t piece_bytes = out->existing->spec->geometry.bytes;
    uint8_t stored[32 << 10];
    for (size_t done = 0, count; done < bytes; done += count) {
        const uint64_t within = (offset + done) % piece_bytes;
        const uint64_t start = out->existing->piece_starts[(offset + done) / piece_bytes];
        count = twi_min(twi_min(bytes - done, sizeof stored), piece_bytes - within);
        TWI_TRY(twi_file_read((void *)&out->existing->file, start + within, stored, count, error));
        const uint8_t *wanted = (const uint8_t *)data + done;
        if (memcmp(stored, wanted, count) == 0) {
            continue;
        }
        bool only_in_holes = false;
        if (out->looks_for_holes) {
            TWI_TRY(twi_differs_only_in_holes(&out->existing->file, start + within, stored, wanted,
                                              count, &only_in_holes, error));
        }
        out->has_holes = true;
        if (!only_in_holes) {
            out->differs = true;
            return twi_fail(error, TW_ERROR_CANCELLED, "the file differs");
        }
    }
    return TW_OK;
}

/* Specs that differ only in what a header cannot say are the same to TT-NN. */
static tw_status compare_specs(const tw_allocator *allocator, const tw_spec *a, const tw_spec *b,
                               bool *same, tw_error *error) {
    *same = tw_spec_equal(a, b);
    if (*same) {
        return TW_OK;
    }
    twi_tensorbin_header headers[2] = {0};
    tw_status status = twi_tensorbin_header_create(allocator, a, &headers[0], error);
    if (status == TW_OK) {
        status = twi_tensorbin_header_create(allocator, b, &headers[1], error);
    }
    *same = status == TW_OK && headers[0].data_start == headers[1].data_start &&
            memcmp(headers[0].bytes, headers[1].bytes, headers[0].data_start) == 0;
    twi_tensorbin_header_free(allocator, &headers[0]);
    twi_tensorbin_header_free(allocator, &headers[1]);
    return status;
}

static tw_status compare(tw_context *context, const twi_weight *weight, sink *out,
                         twi_likeness *likeness, tw_error *error) {
    *likeness = TWI_OTHER_SPEC;
    bool same;
    tw_status status =
        compare_specs(twi_allocator(context), weight->spec, out->existing->spec, &same, error);
    if (status == TW_OK && same) {
        *likeness = TWI_OTHER_DATA;
        status = twi_tensorbin_check_replicas(out->existing, error);
    }
    if (status != TW_OK || !same) {
        return twi_blames_file(status) ? TW_OK : status;
    }
    const twi_job job = twi_weight_job(weight, out->running->threads);
    tw_plan *plan;
    TWI_TRY(twi_plan_create(context, &job, &plan, error));
    const twi_output output = {.write = compare_block, .user = out, .progress = report};
    status = twi_plan_run(context, plan, weight->tensor.inputs, &output, error);
    tw_plan_free(plan);
    *likeness = out->differs ? TWI_OTHER_DATA : out->has_holes ? TWI_SAME_BUT_HOLES : TWI_SAME;
    TWI_TRY(out->differs ? TW_OK : status);
    return twi_tensor_check_unchanged(&weight->tensor, error);
}

tw_status twi_weight_compare(tw_context *context, const twi_weight *weight,
                             const tw_tensorbin *file, twi_running_item *running, bool *same,
                             tw_error *error) {
    sink out = {.running = running, .existing = file};
    twi_likeness likeness;
    const tw_status status = compare(context, weight, &out, &likeness, error);
    *same = likeness == TWI_SAME;
    return status;
}

tw_status twi_weight_likeness(tw_context *context, const twi_weight *weight,
                              const tw_tensorbin *file, twi_running_item *running,
                              twi_likeness *likeness, tw_error *error) {
    sink out = {.running = running, .existing = file, .looks_for_holes = true};
    return compare(context, weight, &out, likeness, error);
}
