/* Writing one file of an export, unless it is there already. Comparing costs no more than writing,
 * and takes nothing on trust, so both run through the same stream of bytes. */
#include "base/arith.h"
#include "base/context.h"
#include "base/pool.h"
#include "export/export.h"
#include "io/flush.h"
#include "io/folder.h"
#include "io/new_file.h"

#include <stdatomic.h>

enum { BLOCK_BYTES = 32 << 10 };

/* The bytes of one file, on their way to a write callback. */
typedef struct stream {
    const twi_export_run *run;
    const twi_exported_file *file;
    twi_running_item *running; /* Or NULL, for one thread and no progress. */
    twi_write write;
    void *user;
    atomic_uint_fast64_t bytes_done;
    atomic_bool is_cancelled;
} stream;

/* One tensor's part of a stream. */
typedef struct sink {
    stream *to;
    uint64_t start, bytes_counted;
    bool reports; /* Only the thread that runs the item may do so. */
} sink;

static uint32_t threads_of(const stream *s) {
    return s->running ? s->running->threads : 1;
}

static tw_status write_data(void *user, uint64_t offset, const void *data, size_t bytes,
                            tw_error *error) {
    const sink *out = user;
    return out->to->write(out->to->user, out->start + offset, data, bytes, error);
}

static bool report(void *user, uint64_t bytes_done) {
    sink *out = user;
    stream *s = out->to;
    s->bytes_done += bytes_done - out->bytes_counted;
    out->bytes_counted = bytes_done;
    if (out->reports && twi_item_progress(s->running, s->bytes_done, NULL) != TW_OK) {
        s->is_cancelled = true;
    }
    return !s->is_cancelled;
}

static tw_status stream_values(const twi_tensor *tensor, tw_dtype dtype, sink *out,
                               tw_error *error) {
    const tw_array array = {.size = sizeof array, .dtype = dtype, .shape = tensor->view.shape};
    const tw_pack_options options = {.threads = threads_of(out->to)};
    twi_job job = twi_tensor_job(tensor, NULL, &options);
    job.array = &array;
    const twi_output output = {.write = write_data, .user = out, .progress = report};
    TWI_TRY(twi_job_run(out->to->run->context, &job, tensor->inputs, &output, error));
    return twi_tensor_check_unchanged(tensor, error);
}

static tw_status stream_tensor(void *user, uint64_t index, uint32_t worker, tw_error *error) {
    stream *s = user;
    const twi_export_run *run = s->run;
    const twi_exported_tensor *exported = &s->file->tensors[index];
    sink out = {s, s->file->head.length + exported->start, .reports = s->running && worker == 0};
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
        status = stream_values(values, exported->dtype, &out, error);
    }
    s->bytes_done += exported->bytes - out.bytes_counted;
    twi_group_close(&run->cache, &held);
    twi_tensor_free(&tensor);
    return status;
}

static tw_status stream_copy(const stream *s, tw_error *error) {
    const twi_exported_file *file = s->file;
    twi_file original;
    TWI_TRY(twi_file_open(file->original, &original, error));
    tw_status status = TW_OK;
    for (uint64_t done = 0; done < file->bytes && status == TW_OK; done += BLOCK_BYTES) {
        uint8_t block[BLOCK_BYTES];
        const size_t bytes = twi_min(file->bytes - done, sizeof block);
        status = twi_file_read(&original, done, block, bytes, error);
        if (status == TW_OK) {
            status = s->write(s->user, done, block, bytes, error);
        }
    }
    twi_file_close(&original);
    return status;
}

/* Threads take whole tensors, so that one can check a file of the cache while another writes. */
static tw_status stream_file(stream *s, tw_error *error) {
    const twi_exported_file *file = s->file;
    if (file->original) {
        return stream_copy(s, error);
    }
    TWI_TRY(s->write(s->user, 0, file->head.data, file->head.length, error));
    return twi_parallel_for(s->run->context, file->tensor_count, threads_of(s), stream_tensor, s,
                            error);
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
        if (c->differs || memcmp(stored, (const uint8_t *)data + done, count) != 0) {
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
    stream s = {run, file, running, compare_data, &c};
    const tw_status status = c.differs ? TW_OK : stream_file(&s, error);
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
    stream s = {run, file, running, twi_new_file_write, &made};
    tw_status status = stream_file(&s, error);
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
