/* From a .tensorbin file to its logical values, in .npy or safetensors. */
#include "base/context.h"
#include "base/dtype.h"
#include "formats/checkpoint/containers.h"
#include "formats/tensorbin/tensorbin.h"
#include "io/folder.h"
#include "io/transfer.h"

#include <string.h>

typedef struct export_job {
    const tw_tensorbin *tensorbin;
    tw_export_options options;
    tw_array array;
    tw_text header;
    twi_tensor tensor;
    tw_plan *plan;
    twi_transfer transfer;
} export_job;

static tw_status choose_format(export_job *job, const char *path, tw_error *error) {
    const tw_spec *spec = job->tensorbin->spec;
    const tw_dtype dtype = spec->layout.dtype;
    const char *name = job->options.name ? job->options.name : "tensor";
    job->array = (tw_array){
        .size = sizeof job->array,
        .dtype = twi_is_block_float(dtype) ? TW_FLOAT32 : dtype,
        .shape = job->options.one_device ? spec->geometry.shape : spec->geometry.whole_shape,
    };
    if (twi_ends_with(path, ".npy")) {
        job->array.dtype = twi_is_float(dtype) ? TW_FLOAT32 : dtype;
        twi_npy_header(&job->header, job->array.dtype, &job->array.shape);
    } else if (!twi_ends_with(path, ".safetensors")) {
        return twi_invalid(error, "the output %s must end in .npy or .safetensors", path);
    } else if (strcmp(name, "__metadata__") == 0) {
        return twi_invalid(error, "safetensors reserves the name %s", name);
    } else {
        twi_safetensors_header(&job->header, name, job->array.dtype, &job->array.shape);
    }
    return job->header.failed ? twi_out_of_memory(error) : TW_OK;
}

static tw_status find_device(const tw_tensorbin *tensorbin, uint32_t device, uint64_t *found,
                             tw_error *error) {
    const tw_mesh *mesh = tensorbin->spec->layout.mesh;
    const uint64_t points = mesh ? twi_shape_volume(&mesh->distribution) : 1;
    for (uint64_t point = 0; point < points; point++) {
        if (device == (mesh ? mesh->devices[point] : 0)) {
            *found = point;
            return TW_OK;
        }
    }
    return twi_fail(error, TW_ERROR_NOT_FOUND,
                    "%s has nothing on device %" PRIu32 ": it uses %" PRIu64
                    " of the devices of the mesh %s, which count from 0",
                    tensorbin->file.path, device, points,
                    mesh ? twi_shape_label(&mesh->shape).text : "[1, 1]");
}

static tw_status find_tensor(export_job *job, tw_error *error) {
    const tw_tensorbin *tensorbin = job->tensorbin;
    if (!job->options.one_device) {
        return twi_tensorbin_tensor(tensorbin, &job->tensor, error);
    }
    uint64_t point;
    TWI_TRY(find_device(tensorbin, job->options.device, &point, error));
    return twi_tensorbin_piece(tensorbin, point, &job->tensor, error);
}

static tw_status plan_values(tw_context *context, export_job *job, tw_error *error) {
    TWI_TRY(find_tensor(job, error));
    const tw_pack_options options = {.threads = job->options.threads};
    twi_job engine_job = twi_tensor_job(&job->tensor, NULL, &options);
    engine_job.array = &job->array;
    return twi_plan_create(context, &engine_job, &job->plan, error);
}

static tw_status write_after_header(void *user, uint64_t offset, const void *data, size_t bytes,
                                    tw_error *error) {
    export_job *job = user;
    return twi_new_file_write(&job->transfer.file, job->header.length + offset, data, bytes, error);
}

static bool report(void *user, uint64_t done) {
    return twi_transfer_report(&((export_job *)user)->transfer, done, NULL) == TW_OK;
}

static tw_status write_values(tw_context *context, export_job *job, tw_error *error) {
    TWI_TRY(
        twi_new_file_write(&job->transfer.file, 0, job->header.data, job->header.length, error));
    const twi_output output = {.write = write_after_header, .progress = report, .user = job};
    return twi_plan_run(context, job->plan, job->tensor.inputs, &output, error);
}

static tw_status run(tw_context *context, export_job *job, const char *path, tw_error *error) {
    TWI_TRY(choose_format(job, path, error));
    TWI_TRY(plan_values(context, job, error));
    twi_transfer *transfer = &job->transfer;
    transfer->total = twi_shape_volume(&job->array.shape) * tw_dtype_bytes(job->array.dtype);
    TWI_TRY(twi_transfer_begin(transfer, path, job->header.length + transfer->total, error));
    return twi_transfer_end(transfer, write_values(context, job, error), error);
}

tw_status tw_tensorbin_export(tw_context *context, const tw_tensorbin *tensorbin,
                              const tw_export_options *options, const char *path,
                              const tw_progress *progress, tw_error *error) {
    export_job job = {
        .tensorbin = tensorbin,
        .header = twi_text_begin(twi_allocator(context)),
        .transfer = {.progress = progress,
                     .source = &tensorbin->file,
                     .no_sync = twi_no_sync(context)},
    };
    TWI_TRY(twi_read_sized(&job.options, sizeof job.options, options, "tw_export_options", error));
    const tw_status status = run(context, &job, path, error);
    tw_plan_free(job.plan);
    twi_tensor_free(&job.tensor);
    twi_text_discard(&job.header);
    return status;
}
