/* Sharing the tensors out among safetensors files, under the names that transformers looks for. */
#include "base/arith.h"
#include "base/sort.h"
#include "export/export.h"
#include "formats/checkpoint/containers.h"
#include "io/checksum.h"

#include <stdio.h>

#define USUAL_SHARD_BYTES UINT64_C(5000000000)

tw_status twi_export_add_file(twi_export_run *run, const char *name, twi_exported_file **file,
                              tw_error *error) {
    if (!twi_reserve(run->allocator, &run->files, &run->file_capacity, run->file_count + 1,
                     sizeof **file)) {
        return twi_out_of_memory(error);
    }
    *file = &run->files[run->file_count++];
    (*file)->head = twi_text_begin(run->allocator);
    (*file)->name = twi_duplicate_string(run->allocator, name, strlen(name));
    return (*file)->name ? TW_OK : twi_out_of_memory(error);
}

/* Values play no part, so that a run can tell its own shards from their first bytes. */
static uint64_t identify(const twi_export_run *run) {
    uint64_t id = 0;
    for (size_t i = 0; i < run->tensor_count; i++) {
        const twi_exported_tensor *tensor = &run->tensors[i];
        const tw_shape *shape = &tensor->logical->shape;
        id = twi_hash(tensor->name, strlen(tensor->name), id);
        id = twi_hash(shape->dims, shape->rank * sizeof shape->dims[0], id);
    }
    return id;
}

static void begin_header(twi_json *json, uint64_t id) {
    twi_label hex;
    snprintf(hex.text, sizeof hex.text, "%016" PRIx64, id);
    twi_safetensors_begin(json);
    twi_json_begin_object(json, "__metadata__");
    twi_json_string(json, "format", "pt");
    twi_json_string(json, "tilewright_export", hex.text);
    twi_json_end_object(json);
}

/* The widest elements come first, which aligns each tensor for a reader that maps the file. */
static int widest_first(const void *left, const void *right) {
    const twi_exported_tensor *a = left;
    const twi_exported_tensor *b = right;
    const int order = (int)tw_dtype_bytes(b->dtype) - (int)tw_dtype_bytes(a->dtype);
    return order ? order : strcmp(a->name, b->name);
}

/* The end of the shard that begins with the tensor `first`. */
static size_t shard_end(const twi_export_run *run, size_t first) {
    const uint64_t most = run->options.shard_bytes ? run->options.shard_bytes : USUAL_SHARD_BYTES;
    uint64_t bytes = run->tensors[first].bytes;
    size_t end = first + 1;
    while (end < run->tensor_count && bytes + run->tensors[end].bytes <= most) {
        bytes += run->tensors[end++].bytes;
    }
    return end;
}

static tw_status add_shard(twi_export_run *run, uint64_t id, size_t first, size_t end,
                           tw_error *error) {
    char name[sizeof "model--of-.safetensors" + 2 * sizeof(twi_label)] = TWI_SINGLE_FILE;
    if (run->shard_count > 1) {
        snprintf(name, sizeof name, "model-%05zu-of-%05zu.safetensors", run->file_count + 1,
                 run->shard_count);
    }
    twi_exported_file *file;
    TWI_TRY(twi_export_add_file(run, name, &file, error));
    twi_sort(&run->tensors[first], end - first, sizeof *run->tensors, widest_first);
    file->tensors = &run->tensors[first];
    file->tensor_count = end - first;
    twi_json json = {.text = &file->head};
    begin_header(&json, id);
    for (twi_exported_tensor *tensor = &run->tensors[first]; tensor < &run->tensors[end];
         tensor++) {
        tensor->start = file->bytes;
        twi_safetensors_add(&json, tensor->name, tensor->dtype, &tensor->logical->shape,
                            tensor->start);
        file->bytes += tensor->bytes;
    }
    twi_safetensors_end(&json);
    file->bytes += file->head.length;
    return file->head.failed ? twi_out_of_memory(error) : TW_OK;
}

static tw_status add_index(twi_export_run *run, tw_error *error) {
    twi_exported_file *index;
    TWI_TRY(twi_export_add_file(run, TWI_INDEX_FILE, &index, error));
    uint64_t total = 0;
    for (size_t i = 0; i < run->tensor_count; i++) {
        total += run->tensors[i].bytes;
    }
    twi_json json = {.text = &index->head};
    twi_json_begin_object(&json, NULL);
    twi_json_begin_object(&json, "metadata");
    twi_json_uint(&json, "total_size", total);
    twi_json_end_object(&json);
    twi_json_begin_object(&json, "weight_map");
    for (const twi_exported_file *shard = run->files; shard < index; shard++) {
        for (size_t i = 0; i < shard->tensor_count; i++) {
            twi_json_string(&json, shard->tensors[i].name, shard->name);
        }
    }
    twi_json_end_object(&json);
    twi_json_end_object(&json);
    twi_text_put(&index->head, "\n");
    index->bytes = index->head.length;
    return index->head.failed ? twi_out_of_memory(error) : TW_OK;
}

tw_status twi_add_shards(twi_export_run *run, tw_error *error) {
    const uint64_t id = identify(run);
    begin_header(&(twi_json){.text = &run->mark}, id);
    if (run->mark.failed) {
        return twi_out_of_memory(error);
    }
    for (size_t first = 0; first < run->tensor_count; first = shard_end(run, first)) {
        run->shard_count++;
    }
    for (size_t first = 0, end; first < run->tensor_count; first = end) {
        end = shard_end(run, first);
        TWI_TRY(add_shard(run, id, first, end, error));
    }
    return run->shard_count > 1 ? add_index(run, error) : TW_OK;
}
