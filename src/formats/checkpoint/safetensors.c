/* safetensors: the length of a JSON header, the header, and data with no gaps. */
#include "base/arith.h"
#include "base/sort.h"
#include "formats/checkpoint/containers.h"
#include "io/folder.h"
#include "io/json_reader.h"

#include <string.h>

enum { LENGTH_BYTES = 8, UNSUPPORTED = -1 };

static const struct stored_dtype {
    const char *word;
    int dtype;
    uint32_t bits;
} dtypes[] = {
    {"BF16", TW_BFLOAT16, 16},
    {"F32", TW_FLOAT32, 32},
    {"F16", TW_FLOAT16, 16},
    {"F64", TW_FLOAT64, 64},
    {"F8_E4M3", TW_FLOAT8_E4M3, 8},
    {"F8_E5M2", TW_FLOAT8_E5M2, 8},
    {"BOOL", TW_BOOL, 8},
    {"U8", TW_UINT8, 8},
    {"I8", TW_INT8, 8},
    {"U16", TW_UINT16, 16},
    {"I16", TW_INT16, 16},
    {"U32", TW_UINT32, 32},
    {"I32", TW_INT32, 32},
    {"U64", TW_UINT64, 64},
    {"I64", TW_INT64, 64},
    {"C64", UNSUPPORTED, 64},
    {"F8_E8M0", UNSUPPORTED, 8},
    {"F6_E2M3", UNSUPPORTED, 6},
    {"F6_E3M2", UNSUPPORTED, 6},
    {"F4", UNSUPPORTED, 4},
    {"F8_E4M3FNUZ", UNSUPPORTED, 8},
    {"F8_E5M2FNUZ", UNSUPPORTED, 8},
};

bool twi_is_safetensors(const twi_file *file) {
    char first;
    return twi_file_read((void *)file, LENGTH_BYTES, &first, 1, NULL) == TW_OK && first == '{';
}

static tw_status read_dtype(const json_t *value, const struct stored_dtype **dtype,
                            tw_error *error) {
    for (size_t i = 0; json_is_string(value) && i < TWI_COUNT(dtypes); i++) {
        if (strcmp(json_string_value(value), dtypes[i].word) == 0) {
            *dtype = &dtypes[i];
            return TW_OK;
        }
    }
    return twi_json_mismatch(value, "dtype", "one that safetensors has, such as \"BF16\"", error);
}

static tw_status read_entry(const json_t *entry, uint64_t data_start, twi_stored_tensor *tensor,
                            tw_error *error) {
    if (!json_is_object(entry)) {
        return twi_json_mismatch(entry, "its entry", "an object", error);
    }
    const struct stored_dtype *dtype;
    TWI_TRY(read_dtype(twi_json_get(entry, "dtype"), &dtype, error));
    TWI_TRY(twi_json_read_shape(twi_json_get(entry, "shape"), "shape", &tensor->shape, error));
    const json_t *offsets = twi_json_get(entry, "data_offsets");
    tw_shape range;
    if (twi_json_read_shape(offsets, "", &range, NULL) != TW_OK || range.rank != 2 ||
        range.dims[0] > range.dims[1]) {
        return twi_json_mismatch(offsets, "data_offsets", "[begin, end]", error);
    }
    const uint64_t bytes = range.dims[1] - range.dims[0];
    const uint64_t bits = twi_mul(twi_shape_volume(&tensor->shape), dtype->bits);
    if (bits % 8 != 0 || bits / 8 != bytes) {
        return twi_fail(error, TW_ERROR_FORMAT,
                        "data_offsets give it %" PRIu64 " bytes, which does not fit %s of shape %s",
                        bytes, dtype->word, twi_shape_label(&tensor->shape).text);
    }
    if (dtype->dtype == UNSUPPORTED) {
        tensor->unsupported_dtype = dtype->word;
    } else {
        tensor->source.dtype = (tw_dtype)dtype->dtype;
    }
    tensor->source.start = data_start + range.dims[0];
    tensor->source.bytes = bytes;
    return TW_OK;
}

static int compare_extents(const void *a, const void *b) {
    const twi_source *x = &((const twi_stored_tensor *)a)->source;
    const twi_source *y = &((const twi_stored_tensor *)b)->source;
    if (x->start != y->start) {
        return x->start < y->start ? -1 : 1;
    }
    return (x->bytes > y->bytes) - (x->bytes < y->bytes);
}

static tw_status check_coverage(const twi_file *file, uint64_t data_start,
                                twi_stored_tensor *tensors, size_t count, tw_error *error) {
    twi_sort(tensors, count, sizeof *tensors, compare_extents);
    uint64_t end = data_start;
    for (size_t i = 0; i < count; i++) {
        const twi_source *source = &tensors[i].source;
        if (source->start != end) {
            return twi_fail(error, TW_ERROR_FORMAT,
                            "tensor \"%s\" begins at data offset %" PRIu64 ", but the data before "
                            "it ends at %" PRIu64 "; tensors must not overlap or leave gaps",
                            tensors[i].name, source->start - data_start, end - data_start);
        }
        end += source->bytes;
    }
    if (end < file->bytes) {
        return twi_fail(error, TW_ERROR_FORMAT,
                        "the file is too long: its header needs %" PRIu64
                        " bytes, but it has %" PRIu64,
                        end, file->bytes);
    }
    return end > file->bytes ? twi_cut_off(file, end, error) : TW_OK;
}

static tw_status read_entries(tw_checkpoint *checkpoint, const twi_file *file, json_t *header,
                              uint64_t data_start, tw_error *error) {
    const size_t first = checkpoint->tensor_count;
    const char *name;
    const json_t *entry;
    json_object_foreach(header, name, entry) {
        if (strcmp(name, "__metadata__") == 0) {
            continue;
        }
        twi_stored_tensor *tensor = twi_checkpoint_add(checkpoint, name, strlen(name));
        if (!tensor) {
            return twi_out_of_memory(error);
        }
        const tw_status status = read_entry(entry, data_start, tensor, error);
        if (status != TW_OK) {
            twi_error_prepend(error, "tensor \"%s\": ", name);
            return status;
        }
    }
    const size_t count = checkpoint->tensor_count - first;
    return check_coverage(file, data_start, count ? &checkpoint->tensors[first] : NULL, count,
                          error);
}

static tw_status read_header_length(twi_file *file, uint64_t *length, tw_error *error) {
    uint8_t start[LENGTH_BYTES];
    if (file->bytes < sizeof start) {
        return twi_cut_off(file, sizeof start, error);
    }
    TWI_TRY(twi_file_read(file, 0, start, sizeof start, error));
    *length = twi_load_le(start, sizeof start);
    if (twi_ends_with(file->path, ".tensorbin") && !twi_is_safetensors(file)) {
        return twi_fail(
            error, TW_ERROR_FORMAT,
            "a .tensorbin file is packed already; 'tilewright unpack' gives its values");
    }
    if (*length > TWI_MAX_JSON_BYTES) {
        return twi_fail(error, TW_ERROR_FORMAT,
                        "this is no safetensors or .npy file, or a damaged one: its header length "
                        "%" PRIu64 " is past the limit of %d",
                        *length, TWI_MAX_JSON_BYTES);
    }
    const uint64_t needed = LENGTH_BYTES + *length;
    return needed > file->bytes ? twi_cut_off(file, needed, error) : TW_OK;
}

/* The metadata may hold any text, and is never used. Our JSON has no NULs, so they become \u0001.
 */
static void mask_nuls_in_metadata(char *text, size_t length) {
    int depth = 0;
    bool in_string = false, in_metadata = false;
    for (size_t i = 0; i < length; i++) {
        const char c = text[i];
        const twi_slice rest = {text + i, length - i};
        if (c == '\\') {
            if (in_metadata && twi_slice_starts(rest, "\\u0000")) {
                text[i + 5] = '1';
            }
            i++;
        } else if (c == '"') {
            in_string = !in_string;
            if (in_string && depth == 1) {
                in_metadata = twi_slice_starts(rest, "\"__metadata__\"");
            }
        } else if (!in_string) {
            depth += (c == '{') - (c == '}');
        }
    }
}

tw_status twi_safetensors_read(tw_checkpoint *checkpoint, twi_file *file, tw_error *error) {
    uint64_t length;
    TWI_TRY(read_header_length(file, &length, error));
    char *text = twi_alloc_uninitialised(&checkpoint->allocator, length);
    if (!text) {
        return twi_out_of_memory(error);
    }
    json_t *header = NULL;
    tw_status status = twi_file_read(file, LENGTH_BYTES, text, length, error);
    if (status == TW_OK) {
        mask_nuls_in_metadata(text, length);
        status = twi_json_parse(&checkpoint->allocator, text, length, &header, error);
        if (status != TW_OK) {
            twi_error_prepend(error, "in the safetensors header, ");
        }
    }
    twi_free(&checkpoint->allocator, text);
    if (status == TW_OK) {
        status = read_entries(checkpoint, file, header, LENGTH_BYTES + length, error);
    }
    json_decref(header);
    return status;
}

void twi_safetensors_begin(twi_json *json) {
    twi_text_repeat(json->text, " ", LENGTH_BYTES);
    twi_json_begin_object(json, NULL);
}

void twi_safetensors_add(twi_json *json, const char *name, tw_dtype dtype, const tw_shape *shape,
                         uint64_t offset) {
    const struct stored_dtype *stored = dtypes;
    while (stored->dtype != (int)dtype) {
        stored++;
    }
    const uint64_t range[] = {offset, offset + twi_shape_volume(shape) * tw_dtype_bytes(dtype)};
    twi_json_begin_object(json, name);
    twi_json_string(json, "dtype", stored->word);
    twi_json_uints(json, "shape", shape->dims, shape->rank);
    twi_json_uints(json, "data_offsets", range, 2);
    twi_json_end_object(json);
}

void twi_safetensors_end(twi_json *json) {
    tw_text *text = json->text;
    twi_json_end_object(json);
    twi_text_repeat(text, " ", twi_round_up(text->length, 8) - text->length);
    if (!text->failed) {
        twi_store_le((uint8_t *)text->data, text->length - LENGTH_BYTES, LENGTH_BYTES);
    }
}

void twi_safetensors_header(tw_text *text, const char *name, tw_dtype dtype,
                            const tw_shape *shape) {
    twi_json json = {.text = text};
    twi_safetensors_begin(&json);
    twi_safetensors_add(&json, name, dtype, shape, 0);
    twi_safetensors_end(&json);
}
