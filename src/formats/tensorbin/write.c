/* Writing a .tensorbin file from packed bytes, from an array, or from a checkpoint's tensor. */
#include "base/arith.h"
#include "base/context.h"
#include "base/memory.h"
#include "formats/checkpoint/checkpoint.h"
#include "formats/tensorbin/schema.h"
#include "io/transfer.h"

/* Turns offsets in packed data, whose pieces lie back to back, into offsets in the file. */
typedef struct file_output {
    const twi_tensorbin_header *header;
    const twi_output *file;
} file_output;

static tw_status write_packed(void *user, uint64_t offset, const void *data, size_t bytes,
                              tw_error *error) {
    const twi_tensorbin_header *header = ((const file_output *)user)->header;
    const twi_output *file = ((const file_output *)user)->file;
    for (size_t done = 0; done < bytes;) {
        const uint64_t piece = (offset + done) / header->piece_bytes;
        const uint64_t within = (offset + done) % header->piece_bytes;
        const size_t count = twi_min(bytes - done, header->piece_bytes - within);
        TWI_TRY(file->write(file->user, header->data_start + piece * header->piece_stride + within,
                            (const uint8_t *)data + done, count, error));
        done += count;
    }
    return TW_OK;
}

static bool report_packed(void *user, uint64_t bytes_done) {
    const twi_output *file = ((const file_output *)user)->file;
    return !file->progress || file->progress(file->user, bytes_done);
}

static tw_status write_header_and_gaps(const twi_tensorbin_header *header, const twi_output *file,
                                       tw_error *error) {
    static const uint8_t zeros[DATA_ALIGNMENT];
    TWI_TRY(file->write(file->user, 0, header->bytes, header->data_start, error));
    const size_t gap = header->piece_stride - header->piece_bytes;
    for (uint64_t piece = 1; gap && piece < header->piece_count; piece++) {
        TWI_TRY(file->write(file->user, header->data_start + piece * header->piece_stride - gap,
                            zeros, gap, error));
    }
    return TW_OK;
}

tw_status twi_tensorbin_stream(tw_context *context, const twi_tensorbin_header *header,
                               const tw_plan *plan, const twi_input *inputs,
                               const twi_output *output, tw_error *error) {
    TWI_TRY(write_header_and_gaps(header, output, error));
    file_output placed = {header, output};
    const twi_output packed = {.write = write_packed, .progress = report_packed, .user = &placed};
    return twi_plan_run(context, plan, inputs, &packed, error);
}

static tw_status copy_packed(const twi_tensorbin_header *header, const uint8_t *packed,
                             twi_transfer *transfer, tw_error *error) {
    enum { BYTES_BETWEEN_REPORTS = 16 << 20 };
    TWI_TRY(write_header_and_gaps(header, &transfer->output, error));
    file_output placed = {header, &transfer->output};
    for (uint64_t done = 0; done < transfer->total; done += BYTES_BETWEEN_REPORTS) {
        TWI_TRY(twi_transfer_report(transfer, done, error));
        TWI_TRY(write_packed(&placed, done, packed + done,
                             twi_min(transfer->total - done, BYTES_BETWEEN_REPORTS), error));
    }
    return TW_OK;
}

typedef struct write_request {
    const tw_spec *spec;
    const tw_plan *plan; /* NULL: the one input is the packed data. */
    const twi_input *inputs;
    const twi_file *source;
    const char *path;
    const tw_progress *progress;
} write_request;

static tw_status write_file(tw_context *context, const write_request *request, tw_error *error) {
    twi_tensorbin_header header;
    TWI_TRY(twi_tensorbin_header_create(twi_allocator(context), request->spec, &header, error));
    twi_transfer transfer = {.progress = request->progress,
                             .total = request->spec->geometry.total_bytes,
                             .source = request->source,
                             .no_sync = twi_no_sync(context)};
    tw_status status = twi_transfer_begin(&transfer, request->path, header.file_bytes, error);
    if (status == TW_OK) {
        status = request->plan ? twi_tensorbin_stream(context, &header, request->plan,
                                                      request->inputs, &transfer.output, error)
                               : copy_packed(&header, request->inputs->data, &transfer, error);
        status = twi_transfer_end(&transfer, status, error);
    }
    twi_tensorbin_header_free(twi_allocator(context), &header);
    return status;
}

static tw_status check_buffer(const void *data, uint64_t bytes, uint64_t needed, tw_error *error) {
    if ((data ? bytes : 0) < needed) {
        return twi_invalid(error, "the buffer has %" PRIu64 " bytes, but %" PRIu64 " are needed",
                           data ? bytes : 0, needed);
    }
    return TW_OK;
}

tw_status tw_tensorbin_write(tw_context *context, const tw_spec *spec, const void *packed,
                             uint64_t packed_bytes, const char *path, const tw_progress *progress,
                             tw_error *error) {
    TWI_TRY(check_buffer(packed, packed_bytes, spec->geometry.total_bytes, error));
    const twi_input input = {.data = packed};
    const write_request request = {
        .spec = spec, .inputs = &input, .path = path, .progress = progress};
    return write_file(context, &request, error);
}

static tw_status pack_tensor(tw_context *context, write_request request, const twi_tensor *tensor,
                             const tw_pack_options *given, tw_error *error) {
    tw_pack_options options;
    TWI_TRY(twi_read_sized(&options, sizeof options, given, "tw_pack_options", error));
    const tw_shape *whole = &request.spec->geometry.whole_shape;
    if (!twi_shape_equal(&tensor->view.shape, whole)) {
        return twi_invalid(error, "the data has the shape %s, but the spec's whole shape is %s",
                           twi_shape_label(&tensor->view.shape).text, twi_shape_label(whole).text);
    }
    const twi_job job = twi_tensor_job(tensor, request.spec, &options);
    tw_plan *plan;
    TWI_TRY(twi_plan_create(context, &job, &plan, error));
    request.plan = plan;
    request.inputs = tensor->inputs;
    const tw_status status = write_file(context, &request, error);
    tw_plan_free(plan);
    return status;
}

tw_status tw_tensorbin_pack(tw_context *context, const tw_array *array, const void *values,
                            uint64_t values_bytes, const tw_spec *spec,
                            const tw_pack_options *options, const char *path,
                            const tw_progress *progress, tw_error *error) {
    tw_array own;
    TWI_TRY(twi_read_sized(&own, sizeof own, array, "tw_array", error));
    const twi_input input = {.data = values};
    twi_tensor tensor;
    tw_status status = twi_tensor_from_array(twi_allocator(context), &own, &tensor, error);
    if (status == TW_OK) {
        status = check_buffer(values, values_bytes, tensor.sources[0].bytes, error);
    }
    if (status == TW_OK) {
        tensor.inputs = &input;
        const write_request request = {.spec = spec, .path = path, .progress = progress};
        status = pack_tensor(context, request, &tensor, options, error);
    }
    twi_tensor_free(&tensor);
    return status;
}

tw_status tw_checkpoint_pack(tw_context *context, const tw_checkpoint *checkpoint, const char *name,
                             const tw_spec *spec, const tw_pack_options *options, const char *path,
                             const tw_progress *progress, tw_error *error) {
    const twi_stored_tensor *stored;
    TWI_TRY(twi_checkpoint_find(checkpoint, name, &stored, error));
    const write_request request = {.spec = spec,
                                   .source = &checkpoint->files[stored->source.input],
                                   .path = path,
                                   .progress = progress};
    twi_tensor tensor;
    tw_status status = twi_tensor_from_stored(checkpoint, stored, &tensor, error);
    if (status == TW_OK) {
        status = pack_tensor(context, request, &tensor, options, error);
    }
    twi_tensor_free(&tensor);
    if (status == TW_ERROR_INVALID) {
        twi_error_prepend(error, "%s, tensor \"%s\": ", request.source->path, stored->name);
    }
    return status;
}
