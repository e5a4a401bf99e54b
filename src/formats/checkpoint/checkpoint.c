/* A checkpoint's stored tensors, and finding one by name. */
#include "formats/checkpoint/checkpoint.h"

#include "base/sort.h"

#include <string.h>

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

static int compare_names(const void *a, const void *b) {
    return strcmp(((const twi_stored_tensor *)a)->name, ((const twi_stored_tensor *)b)->name);
}

tw_status twi_checkpoint_sort(tw_checkpoint *checkpoint, tw_error *error) {
    twi_stored_tensor *tensors = checkpoint->tensors;
    twi_sort(tensors, checkpoint->tensor_count, sizeof *tensors, compare_names);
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

const char *tw_checkpoint_name(const tw_checkpoint *checkpoint, size_t index) {
    return index < checkpoint->tensor_count ? checkpoint->tensors[index].name : NULL;
}

typedef struct joined_name {
    twi_slice start;
    const char *end;
} joined_name;

static int compare_joined(const void *key, const void *tensor) {
    const joined_name *joined = key;
    const char *name = ((const twi_stored_tensor *)tensor)->name;
    const int order = strncmp(joined->start.start, name, joined->start.length);
    return order ? order : strcmp(joined->end, name + joined->start.length);
}

const twi_stored_tensor *twi_checkpoint_lookup_joined(const tw_checkpoint *checkpoint,
                                                      twi_slice start, const char *end) {
    const joined_name key = {start, end};
    return twi_search(&key, checkpoint->tensors, checkpoint->tensor_count,
                      sizeof *checkpoint->tensors, compare_joined);
}

const twi_stored_tensor *twi_checkpoint_lookup(const tw_checkpoint *checkpoint, const char *name) {
    return twi_checkpoint_lookup_joined(checkpoint, twi_slice_of(""), name);
}

twi_slice twi_module_of(twi_slice name) {
    while (name.length > 0 && name.start[name.length - 1] != '.') {
        name.length--;
    }
    return name;
}

twi_slice twi_leaf_of(twi_slice name) {
    return twi_slice_between(name.start + twi_module_of(name).length, name.start + name.length);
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

void twi_suggest_name(twi_suggestion *suggestion, const char *name) {
    const size_t score = likeness(name, suggestion->wanted);
    if (!suggestion->closest || score > suggestion->score) {
        suggestion->closest = name;
        suggestion->score = score;
    }
}

void twi_set_no_such_tensor(const tw_checkpoint *checkpoint, const twi_suggestion *suggestion,
                            tw_error *error) {
    if (suggestion->closest) {
        twi_error_set(error, TW_ERROR_NOT_FOUND, "%s has no tensor \"%s\"; the closest is \"%s\"",
                      checkpoint->path, suggestion->wanted, suggestion->closest);
    } else {
        twi_error_set(error, TW_ERROR_NOT_FOUND, "%s holds no tensors", checkpoint->path);
    }
}

const char *twi_stored_dtype_name(const twi_stored_tensor *tensor) {
    return tensor->unsupported_dtype ? tensor->unsupported_dtype
                                     : tw_dtype_name(tensor->source.dtype);
}

static tw_status check_dtype(const tw_checkpoint *checkpoint, const twi_stored_tensor *tensor,
                             tw_error *error) {
    if (tensor->unsupported_dtype) {
        return twi_fail(error, TW_ERROR_UNSUPPORTED,
                        "%s: the tensor \"%s\" has the dtype %s, which is not read",
                        checkpoint->files[tensor->source.input].path, tensor->name,
                        tensor->unsupported_dtype);
    }
    return TW_OK;
}

tw_status twi_checkpoint_find(const tw_checkpoint *checkpoint, const char *name,
                              const twi_stored_tensor **tensor, tw_error *error) {
    if (!name && checkpoint->tensor_count > 1) {
        return twi_invalid(error, "%s holds %zu tensors; name one, such as \"%s\"",
                           checkpoint->path, checkpoint->tensor_count, checkpoint->tensors[0].name);
    }
    *tensor = name ? twi_checkpoint_lookup(checkpoint, name) : checkpoint->tensors;
    if (*tensor) {
        return check_dtype(checkpoint, *tensor, error);
    }
    twi_suggestion suggestion = {.wanted = name};
    for (size_t i = 0; name && i < checkpoint->tensor_count; i++) {
        twi_suggest_name(&suggestion, checkpoint->tensors[i].name);
    }
    twi_set_no_such_tensor(checkpoint, &suggestion, error);
    return TW_ERROR_NOT_FOUND;
}

tw_status tw_checkpoint_describe(const tw_checkpoint *checkpoint, const char *name, tw_dtype *dtype,
                                 tw_shape *shape, tw_error *error) {
    const twi_stored_tensor *tensor;
    TWI_TRY(twi_checkpoint_find(checkpoint, name, &tensor, error));
    *dtype = tensor->source.dtype;
    *shape = tensor->shape;
    return TW_OK;
}

tw_status twi_tensor_from_stored(const tw_checkpoint *checkpoint, const twi_stored_tensor *stored,
                                 twi_tensor *tensor, tw_error *error) {
    *tensor = (twi_tensor){0};
    TWI_TRY(check_dtype(checkpoint, stored, error));
    const tw_shape *shape = &stored->shape;
    int64_t strides[TW_MAX_RANK];
    /* The other dims of an empty tensor may have a product that overflows. */
    uint64_t stride = stored->source.bytes ? tw_dtype_bytes(stored->source.dtype) : 0;
    for (uint32_t i = 0; i < shape->rank; i++) {
        const uint32_t dim = stored->fortran_order ? i : shape->rank - 1 - i;
        strides[dim] = (int64_t)stride;
        stride *= shape->dims[dim];
    }
    TWI_TRY(twi_tensor_from_source(&checkpoint->allocator, &stored->source, shape, strides, 0,
                                   tensor, error));
    tensor->inputs = checkpoint->inputs;
    return TW_OK;
}
