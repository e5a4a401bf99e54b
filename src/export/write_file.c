/* Writing one file of an export, unless it is there already. Comparing costs no more than writing,
 * and takes nothing on trust, so both run through the same stream of bytes. */
#include "base/arith.h"
#include "base/context.h"
#include "export/export.h"
#include "io/flush.h"
#include "io/folder.h"
#include "io/new_file.h"

#include <stdatomic.h>

enum { BLOCK_BYTES = 32 << 10 };

typedef struct sink {
    twi_write write; /* Takes offsets in the file. */
    void *user;
    uint64_t start; /* Of the tensor at hand. */
    twi_running_item *running;
} sink;

static tw_status write_data(void *user, uint64_t offset, const void *data, size_t bytes,
                            tw_error *error) {
    const sink *out = user;
    return out->write(out->user, out->start + offset, data, bytes, error);
}

static bool report(void *user, uint64_t bytes_done) {
    const sink *out = user;
    return !out->running || twi_item_progress(out->running, out->start + bytes_done, NULL) == TW_OK;
}

static tw_status stream_values(const twi_export_run *run, const twi_tensor *tensor, tw_dtype dtype,
                               sink *out, tw_error *error) {
    const tw_array array = {.size = sizeof array, .dtype = dtype, .shape = tensor->view.shape};
    const tw_pack_options options = {.threads = out->running ? out->running->threads : 1};
    twi_job job = twi_tensor_job(tensor, NULL, &options);
    job.array = &array;
    const twi_output output = {.write = write_data, .user = out, .progress = report};
    TWI_TRY(twi_job_run(run->context, &job, tensor->inputs, &output, error));
    return twi_tensor_check_unchanged(tensor, error);
}

static tw_status stream_tensor(const twi_export_run *run, const twi_exported_tensor *exported,
                               sink *out, tw_error *error) {
    twi_tensor tensor = {0};
    tw_status status =
        twi_tensor_from_logical(&run->model, exported->logical, TWI_FP8_LIBRARY, &tensor, error);
    twi_open_group held = {0};
    if (status == TW_OK && exported->group.count > 0) {
        status = twi_group_open(&run->cache, &exported->group, &tensor,
                                run->model.checkpoint->file_count, &held, error);
    }
    if (status == TW_OK) {
        const twi_tensor *values = exported->group.count > 0 ? &held.assembly.tensor : &tensor;
        status = stream_values(run, values, exported->dtype, out, error);
    }
    twi_group_close(&run->cache, &held);
    twi_tensor_free(&tensor);
    return status;
}

static tw_status stream_copy(const twi_exported_file *file, sink *out, tw_error *error) {
    twi_file original;
    TWI_TRY(twi_file_open(file->original, &original, error));
    tw_status status = TW_OK;
    for (uint64_t done = 0; done < file->bytes && status == TW_OK; done += BLOCK_BYTES) {
        uint8_t block[BLOCK_BYTES];
        const size_t bytes = twi_min(file->bytes - done, sizeof block);
        status = twi_file_read(&original, done, block, bytes, error);
        if (status == TW_OK) {
            status = write_data(out, done, block, bytes, error);
        }
    }
    twi_file_close(&original);
    return status;
}

static tw_status stream_file(const twi_export_run *run, const twi_exported_file *file, sink out,
                             tw_error *error) {
    if (file->original) {
        return stream_copy(file, &out, error);
    }
    TWI_TRY(write_data(&out, 0, file->head.data, file->head.length, error));
    out.start = file->head.length;
    for (size_t i = 0; i < file->tensor_count; out.start += file->tensors[i++].bytes) {
        TWI_TRY(stream_tensor(run, &file->tensors[i], &out, error));
    }
    return TW_OK;
}

typedef struct comparison {
    twi_file file;
    atomic_bool differs;
} comparison;

/* Stops the stream at the first difference. */
static tw_status compare_data(void *user, uint64_t offset, const void *data, size_t bytes,
                              tw_error *error) {
    comparison *c = user;
    uint8_t stored[BLOCK_BYTES];
    for (size_t done = 0; done < bytes; done += sizeof stored) {
        const size_t count = twi_min(bytes - done, sizeof stored);
        TWI_TRY(twi_file_read(&c->file, offset + done, stored, count, error));
        if (memcmp(stored, (const uint8_t *)data + done, count) != 0) {
            c->differs = true;
            return twi_fail(error, TW_ERROR_CANCELLED, "the file differs");
        }
    }
    return TW_OK;
}

tw_status twi_is_exported(const twi_export_run *run, const twi_exported_file *file,
                          const char *path, twi_running_item *running, bool *same,
                          tw_error *error) {
    comparison c = {0};
    *same = false;
    if (twi_file_open(path, &c.file, NULL) != TW_OK) {
        return TW_OK;
    }
    c.differs = c.file.bytes != file->bytes;
    const sink out = {.write = compare_data, .user = &c, .running = running};
    const tw_status status = c.differs ? TW_OK : stream_file(run, file, out, error);
    twi_file_close(&c.file);
    *same = !c.differs;
    return c.differs ? TW_OK : status;
}

static tw_status update(const twi_export_run *run, twi_exported_file *file, const char *path,
                        twi_running_item *running, tw_error *error) {
    bool same;
    TWI_TRY(twi_is_exported(run, file, path, running, &same, error));
    file->state = same ? TWI_EXPORT_CURRENT : TWI_EXPORT_WRITTEN;
    const bool no_sync = twi_no_sync(run->context);
    if (same) {
        return no_sync ? TW_OK : twi_flush_path(NULL, path, error);
    }
    if (strchr(file->name, '/')) {
        char *folder = twi_parent_folder(run->allocator, path);
        tw_status status =
            folder ? twi_make_folders(run->allocator, folder, error) : twi_out_of_memory(error);
        if (status == TW_OK && !no_sync) {
            status = twi_flush_ancestors(NULL, folder, error);
        }
        twi_free(run->allocator, folder);
        TWI_TRY(status);
    }
    twi_new_file made;
    TWI_TRY(twi_new_file_create(path, file->bytes, &made, error));
    made.no_sync = no_sync;
    const sink out = {.write = twi_new_file_write, .user = &made, .running = running};
    tw_status status = stream_file(run, file, out, error);
    if (status == TW_OK) {
        status = twi_new_file_commit(&made, true, error);
    }
    twi_new_file_discard(&made);
    return status;
}

tw_status twi_export_file(void *user, twi_running_item *running, tw_error *error) {
    const twi_export_run *run = user;
    twi_exported_file *file = &run->files[running->index];
    char *path = twi_path_join(run->allocator, run->folder, file->name);
    const tw_status status =
        path ? update(run, file, path, running, error) : twi_out_of_memory(error);
    twi_free(run->allocator, path);
    return status;
}
