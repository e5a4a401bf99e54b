/* A checkpoint's files and tensors, and finding a tensor by name. */
#include "formats/checkpoint/containers.h"
#include "io/folder.h"
#include "io/wrong_format.h"

#include <stdlib.h>
#include <string.h>

enum { MAX_FILES = 1 << 14 };

twi_stored_tensor *twi_checkpoint_add(tw_checkpoint *checkpoint, const char *name, size_t length) {
    if (!twi_reserve(&checkpoint->allocator, &checkpoint->tensors, &checkpoint->tensor_capacity,
                     checkpoint->tensor_count + 1, sizeof(twi_stored_tensor))) {
        return NULL;
    }
    char *copy = twi_duplicate_string(&checkpoint->allocator, name, length);
    if (!copy) {
        return NULL;
    }
    twi_stored_tensor *tensor = &checkpoint->tensors[checkpoint->tensor_count++];
    *tensor =
        (twi_stored_tensor){.name = copy, .source.input = (uint32_t)checkpoint->file_count - 1};
    return tensor;
}

static tw_status read_last_file(tw_checkpoint *checkpoint, tw_error *error) {
    twi_file *file = &checkpoint->files[checkpoint->file_count - 1];
    /* Under many names, one file could have us read its header without end. */
    for (const twi_file *other = checkpoint->files; other < file; other++) {
        if (twi_same_file(&other->opened, &file->opened)) {
            return twi_fail(error, TW_ERROR_FORMAT, "%s and %s are one file", other->path,
                            file->path);
        }
    }
    const tw_status status = twi_is_npy(file) ? twi_npy_read(checkpoint, file, error)
                                              : twi_safetensors_read(checkpoint, file, error);
    return twi_blame_file(file, status, error);
}

tw_status twi_checkpoint_add_file(tw_checkpoint *checkpoint, const char *folder, const char *name,
                                  tw_error *error) {
    const tw_allocator *allocator = &checkpoint->allocator;
    if (checkpoint->file_count == MAX_FILES) {
        return twi_fail(error, TW_ERROR_UNSUPPORTED, "%s has more files than the limit of %d",
                        checkpoint->path, MAX_FILES);
    }
    if (!twi_reserve(allocator, &checkpoint->files, &checkpoint->file_capacity,
                     checkpoint->file_count + 1, sizeof(twi_file))) {
        return twi_out_of_memory(error);
    }
    char *path = folder ? twi_path_join(allocator, folder, name)
                        : twi_duplicate_string(allocator, name, strlen(name));
    if (!path) {
        return twi_out_of_memory(error);
    }
    const tw_status status = twi_file_open(path, &checkpoint->files[checkpoint->file_count], error);
    if (status != TW_OK) {
        twi_free(allocator, path);
        return status;
    }
    checkpoint->file_count++;
    return read_last_file(checkpoint, error);
}

static int compare_names(const void *a, const void *b) {
    return strcmp(((const twi_stored_tensor *)a)->name, ((const twi_stored_tensor *)b)->name);
}

tw_status twi_checkpoint_sort(tw_checkpoint *checkpoint, tw_error *error) {
    twi_stored_tensor *tensors = checkpoint->tensors;
    if (checkpoint->tensor_count > 1) {
        qsort(tensors, checkpoint->tensor_count, sizeof *tensors, compare_names);
    }
    for (size_t i = 1; i < checkpoint->tensor_count; i++) {
        if (compare_names(&tensors[i - 1], &tensors[i]) == 0) {
            return twi_fail(error, TW_ERROR_FORMAT,
                            "the tensor \"%s\" is in both %s and %s; name the file that you mean",
                            tensors[i].name, checkpoint->files[tensors[i - 1].source.input].path,
                            checkpoint->files[tensors[i].source.input].path);
        }
    }
    return TW_OK;
}

static tw_status load(tw_checkpoint *checkpoint, const char *path, tw_error *error) {
    checkpoint->path = twi_duplicate_string(&checkpoint->allocator, path, strlen(path));
    if (!checkpoint->path) {
        return twi_out_of_memory(error);
    }
    TWI_TRY(twi_checkpoint_gather(checkpoint, error));
    checkpoint->inputs =
        twi_alloc(&checkpoint->allocator, checkpoint->file_count, sizeof(twi_input));
    if (!checkpoint->inputs) {
        return twi_out_of_memory(error);
    }
    for (size_t i = 0; i < checkpoint->file_count; i++) {
        checkpoint->inputs[i] = twi_file_input(&checkpoint->files[i]);
    }
    return TW_OK;
}

tw_status tw_checkpoint_open(tw_context *context, const char *path, tw_checkpoint **checkpoint,
                             tw_error *error) {
    tw_checkpoint *opened = twi_alloc(twi_allocator(context), 1, sizeof *opened);
    if (!opened) {
        return twi_out_of_memory(error);
    }
    opened->allocator = *twi_allocator(context);
    const tw_status status = load(opened, path, error);
    if (status != TW_OK) {
        tw_checkpoint_free(opened);
        return status;
    }
    *checkpoint = opened;
    return TW_OK;
}

void tw_checkpoint_free(tw_checkpoint *checkpoint) {
    if (!checkpoint) {
        return;
    }
    const tw_allocator *allocator = &checkpoint->allocator;
    for (size_t i = 0; i < checkpoint->file_count; i++) {
        char *path = (char *)checkpoint->files[i].path;
        twi_file_close(&checkpoint->files[i]);
        twi_free(allocator, path);
    }
    for (size_t i = 0; i < checkpoint->tensor_count; i++) {
        twi_free(allocator, checkpoint->tensors[i].name);
    }
    twi_free(allocator, checkpoint->tensors);
    twi_free(allocator, checkpoint->inputs);
    twi_free(allocator, checkpoint->files);
    twi_free(allocator, checkpoint->left_out);
    twi_free(allocator, checkpoint->folder);
    twi_free(allocator, checkpoint->path);
    twi_free(allocator, checkpoint);
}

const char *tw_checkpoint_name(const tw_checkpoint *checkpoint, size_t index) {
    return index < checkpoint->tensor_count ? checkpoint->tensors[index].name : NULL;
}

const twi_stored_tensor *twi_checkpoint_lookup(const tw_checkpoint *checkpoint, const char *name) {
    const twi_stored_tensor key = {.name = (char *)name};
    return checkpoint->tensor_count ? bsearch(&key, checkpoint->tensors, checkpoint->tensor_count,
                                              sizeof key, compare_names)
                                    : NULL;
}

/* The characters that two names share at their starts and ends; all of `wanted` if it is a part. */
static size_t likeness(const char *name, const char *wanted) {
    const size_t length = strlen(name);
    const size_t wanted_length = strlen(wanted);
    const size_t shorter = length < wanted_length ? length : wanted_length;
    size_t head = 0, tail = 0;
    while (head < shorter && name[head] == wanted[head]) {
        head++;
    }
    while (head + tail < shorter && name[length - 1 - tail] == wanted[wanted_length - 1 - tail]) {
        tail++;
    }
    return strstr(name, wanted) ? wanted_length : head + tail;
}

static const char *closest_name(const tw_checkpoint *checkpoint, const char *wanted) {
    const char *closest = checkpoint->tensors[0].name;
    size_t best = 0;
    for (size_t i = 0; i < checkpoint->tensor_count; i++) {
        const size_t score = likeness(checkpoint->tensors[i].name, wanted);
        if (score > best) {
            best = score;
            closest = checkpoint->tensors[i].name;
        }
    }
    return closest;
}

tw_status twi_checkpoint_find(const tw_checkpoint *checkpoint, const char *name,
                              const twi_stored_tensor **tensor, tw_error *error) {
    if (checkpoint->tensor_count == 0) {
        return twi_fail(error, TW_ERROR_NOT_FOUND, "%s holds no tensors", checkpoint->path);
    }
    if (!name && checkpoint->tensor_count > 1) {
        return twi_invalid(error, "%s holds %zu tensors; name one, such as \"%s\"",
                           checkpoint->path, checkpoint->tensor_count, checkpoint->tensors[0].name);
    }
    name = name ? name : checkpoint->tensors[0].name;
    const twi_stored_tensor *found = twi_checkpoint_lookup(checkpoint, name);
    if (!found) {
        return twi_fail(error, TW_ERROR_NOT_FOUND, "%s has no tensor \"%s\"; the closest is \"%s\"",
                        checkpoint->path, name, closest_name(checkpoint, name));
    }
    if (found->unsupported_dtype) {
        return twi_fail(error, TW_ERROR_UNSUPPORTED,
                        "%s: the tensor \"%s\" has the dtype %s, which is not read",
                        checkpoint->files[found->source.input].path, found->name,
                        found->unsupported_dtype);
    }
    *tensor = found;
    return TW_OK;
}

tw_status tw_checkpoint_describe(const tw_checkpoint *checkpoint, const char *name, tw_dtype *dtype,
                                 tw_shape *shape, tw_error *error) {
    const twi_stored_tensor *tensor;
    TWI_TRY(twi_checkpoint_find(checkpoint, name, &tensor, error));
    *dtype = tensor->source.dtype;
    *shape = tensor->shape;
    return TW_OK;
}

void twi_stored_strides(const twi_stored_tensor *tensor, int64_t strides[TW_MAX_RANK]) {
    const tw_shape *shape = &tensor->shape;
    /* The other dims of an empty tensor may have a product that overflows. */
    uint64_t stride = tensor->source.bytes ? tw_dtype_bytes(tensor->source.dtype) : 0;
    for (uint32_t i = 0; i < shape->rank; i++) {
        const uint32_t dim = tensor->fortran_order ? i : shape->rank - 1 - i;
        strides[dim] = (int64_t)stride;
        stride *= shape->dims[dim];
    }
}
