/* .npy: a magic string, a version, the length of a header that is a Python dict, and the data. */
#include "base/arith.h"
#include "formats/checkpoint/containers.h"
#include "io/folder.h"

#include <string.h>

#define MAGIC "\x93NUMPY"

enum { MAGIC_BYTES = 6, VERSION_END = 8, MAX_HEADER_BYTES = 1 << 20, DATA_ALIGNMENT = 64 };

/* NumPy has no code for bfloat16, and saves ml_dtypes' as two opaque bytes. */
static const char *const codes[] = {
    [TW_BFLOAT16] = "V2", [TW_FLOAT16] = "f2", [TW_FLOAT32] = "f4", [TW_FLOAT64] = "f8",
    [TW_BOOL] = "b1",     [TW_UINT8] = "u1",   [TW_UINT16] = "u2",  [TW_UINT32] = "u4",
    [TW_UINT64] = "u8",   [TW_INT8] = "i1",    [TW_INT16] = "i2",   [TW_INT32] = "i4",
    [TW_INT64] = "i8",
};

bool twi_is_npy(const twi_file *file) {
    char magic[MAGIC_BYTES];
    return twi_file_read((void *)file, 0, magic, sizeof magic, NULL) == TW_OK &&
           memcmp(magic, MAGIC, sizeof magic) == 0;
}

/* The header is terminated. `at` steps past what is accepted, and past the spaces before it. */
static bool accept(const char **at, const char *token) {
    *at += strspn(*at, " \t\r\n");
    const bool found = twi_starts_with(*at, token);
    *at += found ? strlen(token) : 0;
    return found;
}

static bool accept_string(const char **at, twi_label *string) {
    if (!accept(at, "'") && !accept(at, "\"")) {
        return false;
    }
    const char *end = strchr(*at, (*at)[-1]);
    if (!end || (size_t)(end - *at) >= sizeof string->text) {
        return false;
    }
    *string = (twi_label){0};
    memcpy(string->text, *at, (size_t)(end - *at));
    *at = end + 1;
    return true;
}

static tw_status malformed(const char *at, tw_error *error) {
    return twi_fail(error, TW_ERROR_FORMAT,
                    "the .npy header must be a dict of descr, fortran_order and shape, but goes "
                    "wrong at \"%.24s\"",
                    at);
}

static tw_status parse_descr(const char **at, twi_source *source, tw_error *error) {
    twi_label descr;
    if (accept(at, "[")) {
        return twi_fail(error, TW_ERROR_UNSUPPORTED,
                        "the array has a structured dtype; save one of its fields");
    }
    if (!accept_string(at, &descr)) {
        return malformed(*at, error);
    }
    const char *code = descr.text + (strspn(descr.text, "<>|=") > 0);
    for (size_t dtype = 0; dtype < TWI_COUNT(codes); dtype++) {
        if (codes[dtype] && strcmp(code, codes[dtype]) == 0) {
            source->dtype = (tw_dtype)dtype;
            source->big_endian = descr.text[0] == '>';
            return TW_OK;
        }
    }
    return twi_fail(error, TW_ERROR_UNSUPPORTED, "the array's dtype '%s' %s; save it as float32",
                    descr.text,
                    code[0] == 'O' ? "makes it a pickle of Python objects, which is not read"
                                   : "is not a float of 16 to 64 bits, an integer or bool");
}

static tw_status parse_shape(const char **at, tw_shape *shape, tw_error *error) {
    if (!accept(at, "(")) {
        return malformed(*at, error);
    }
    while (!accept(at, ")")) {
        if (shape->rank == TW_MAX_RANK) {
            return twi_fail(error, TW_ERROR_UNSUPPORTED, "the array's rank is past the limit of %d",
                            TW_MAX_RANK);
        }
        const char *start = *at;
        uint64_t dim;
        if (!twi_scan_decimal(at, NULL, &dim) || dim > INT64_MAX) {
            return malformed(start, error);
        }
        shape->dims[shape->rank++] = dim;
        accept(at, "L"); /* As Python 2 wrote them. */
        if (!accept(at, ",") && **at != ')') {
            return malformed(*at, error);
        }
    }
    return TW_OK;
}

static tw_status parse_dict(const char *at, twi_stored_tensor *tensor, tw_error *error) {
    bool has_descr = false, has_order = false, has_shape = false;
    if (!accept(&at, "{")) {
        return malformed(at, error);
    }
    while (!has_descr || !has_order || !has_shape) {
        const char *start = at;
        twi_label key;
        if (!accept_string(&at, &key) || !accept(&at, ":")) {
            return malformed(start, error);
        }
        if (!has_descr && strcmp(key.text, "descr") == 0) {
            TWI_TRY(parse_descr(&at, &tensor->source, error));
            has_descr = true;
        } else if (!has_shape && strcmp(key.text, "shape") == 0) {
            TWI_TRY(parse_shape(&at, &tensor->shape, error));
            has_shape = true;
        } else if (!has_order && strcmp(key.text, "fortran_order") == 0) {
            tensor->fortran_order = accept(&at, "True");
            has_order = tensor->fortran_order || accept(&at, "False");
        } else {
            return malformed(start, error);
        }
        accept(&at, ",");
    }
    return accept(&at, "}") ? TW_OK : malformed(at, error);
}

static tw_status find_header(twi_file *file, uint64_t *start, uint64_t *length, tw_error *error) {
    uint8_t prefix[VERSION_END + 4];
    if (file->bytes < sizeof prefix) {
        return twi_cut_off(file, sizeof prefix, error);
    }
    TWI_TRY(twi_file_read(file, 0, prefix, sizeof prefix, error));
    const int version = prefix[MAGIC_BYTES];
    if (version < 1 || version > 3) {
        return twi_fail(error, TW_ERROR_UNSUPPORTED, "the .npy version is %d; 1 to 3 are read",
                        version);
    }
    const size_t length_bytes = version == 1 ? 2 : 4;
    *start = VERSION_END + length_bytes;
    *length = twi_load_le(prefix + VERSION_END, length_bytes);
    if (*length > MAX_HEADER_BYTES) {
        return twi_fail(error, TW_ERROR_UNSUPPORTED,
                        "the .npy header has %" PRIu64 " bytes; the limit is %d", *length,
                        MAX_HEADER_BYTES);
    }
    return *start + *length > file->bytes ? twi_cut_off(file, *start + *length, error) : TW_OK;
}

tw_status twi_npy_read(tw_checkpoint *checkpoint, twi_file *file, tw_error *error) {
    uint64_t start, length;
    TWI_TRY(find_header(file, &start, &length, error));
    const char *name = twi_base_name(file->path);
    twi_stored_tensor *tensor =
        twi_checkpoint_add(checkpoint, name, strlen(name) - (twi_ends_with(name, ".npy") ? 4 : 0));
    char *header = tensor ? twi_alloc(&checkpoint->allocator, length + 1, 1) : NULL;
    if (!header) {
        return twi_out_of_memory(error);
    }
    tw_status status = twi_file_read(file, start, header, length, error);
    if (status == TW_OK) {
        status = parse_dict(header, tensor, error);
    }
    twi_free(&checkpoint->allocator, header);
    TWI_TRY(status);

    twi_source *source = &tensor->source;
    source->start = start + length;
    source->bytes = twi_mul(twi_shape_volume(&tensor->shape), tw_dtype_bytes(source->dtype));
    /* As in NumPy, more may follow: numpy.save can append to a file. */
    const uint64_t needed = twi_add(source->start, source->bytes);
    return needed > file->bytes ? twi_cut_off(file, needed, error) : TW_OK;
}

void twi_npy_header(tw_text *text, tw_dtype dtype, const tw_shape *shape) {
    enum { DICT_START = VERSION_END + 2 };
    twi_text_append(text, MAGIC "\1\0\0\0", DICT_START);
    twi_text_printf(text, "{'descr': '%c%s', 'fortran_order': False, 'shape': (",
                    tw_dtype_bytes(dtype) == 1 ? '|' : '<', codes[dtype]);
    for (uint32_t i = 0; i < shape->rank; i++) {
        twi_text_printf(text, "%s%" PRIu64, i ? ", " : "", shape->dims[i]);
    }
    twi_text_put(text, shape->rank == 1 ? ",), }" : "), }");
    twi_text_repeat(text, " ", twi_round_up(text->length + 1, DATA_ALIGNMENT) - text->length - 1);
    twi_text_put(text, "\n");
    if (!text->failed) {
        twi_store_le((uint8_t *)text->data + VERSION_END, text->length - DICT_START, 2);
    }
}
