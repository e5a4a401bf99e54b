/* Opening a .tensorbin file, and reading its packed bytes. */
#include "base/arith.h"
#include "base/memory.h"
#include "formats/checkpoint/containers.h"
#include "formats/tensorbin/schema.h"
#include "io/wrong_format.h"
#include "spec/mesh.h"

#include <string.h>

static tw_status read_header_length(twi_file *file, uint64_t *length, tw_error *error) {
    uint8_t start[LENGTH_BYTES];
    if (file->bytes < sizeof start) {
        return twi_fail(error, TW_ERROR_FORMAT,
                        "the file is cut off: %" PRIu64 " bytes are too few for a header",
                        file->bytes);
    }
    TWI_TRY(twi_file_read(file, 0, start, sizeof start, error));
    *length = twi_load_le(start, LENGTH_BYTES);
    if (twi_is_safetensors(file) || twi_is_npy(file)) {
        return twi_fail(error, TW_ERROR_FORMAT,
                        "this is a %s file, not a .tensorbin; 'tilewright pack' makes one from it",
                        twi_is_npy(file) ? ".npy" : "safetensors");
    }
    if (*length == 0 || *length % 8 != 0 || *length > TWI_MAX_TENSORBIN_HEADER) {
        return twi_fail(error, TW_ERROR_FORMAT,
                        "this is no .tensorbin file, or a damaged one: its header length %" PRIu64
                        " must be a multiple of 8, from 8 to the limit of %d",
                        *length, TWI_MAX_TENSORBIN_HEADER);
    }
    if (LENGTH_BYTES + *length > file->bytes) {
        return twi_fail(error, TW_ERROR_FORMAT,
                        "the file is cut off: its header alone needs %" PRIu64
                        " bytes, but it has %" PRIu64,
                        LENGTH_BYTES + *length, file->bytes);
    }
    return TW_OK;
}

static tw_status read_header(tw_context *context, tw_tensorbin *tensorbin, tw_error *error) {
    uint64_t length;
    TWI_TRY(read_header_length(&tensorbin->file, &length, error));
    tensorbin->data_start = LENGTH_BYTES + length;
    uint8_t *header = twi_alloc_uninitialised(&tensorbin->allocator, length);
    if (!header) {
        return twi_out_of_memory(error);
    }
    tw_status status = twi_file_read(&tensorbin->file, LENGTH_BYTES, header, length, error);
    if (status == TW_OK) {
        twi_fb_reader reader = {.data = header, .bytes = length};
        status = twi_tensorbin_parse(context, &reader, tensorbin, error);
    }
    twi_free(&tensorbin->allocator, header);
    return status;
}

tw_status tw_tensorbin_open(tw_context *context, const char *path, tw_tensorbin **tensorbin,
                            tw_error *error) {
    const tw_allocator *allocator = twi_allocator(context);
    /* The path follows the struct. */
    tw_tensorbin *opened = twi_alloc(allocator, sizeof *opened + strlen(path) + 1, 1);
    if (!opened) {
        return twi_out_of_memory(error);
    }
    opened->allocator = *allocator;
    opened->input = twi_file_input(&opened->file);
    tw_status status =
        twi_file_open(memcpy(opened + 1, path, strlen(path) + 1), &opened->file, error);
    if (status == TW_OK) {
        status = twi_blame_file(&opened->file, read_header(context, opened, error), error);
    }
    if (status != TW_OK) {
        tw_tensorbin_free(opened);
        return status;
    }
    *tensorbin = opened;
    return TW_OK;
}

void tw_tensorbin_free(tw_tensorbin *tensorbin) {
    if (tensorbin) {
        twi_file_close(&tensorbin->file);
        tw_spec_free(tensorbin->spec);
        twi_free(&tensorbin->allocator, tensorbin->point_starts);
        twi_free(&tensorbin->allocator, tensorbin->piece_starts);
        twi_free(&tensorbin->allocator, tensorbin);
    }
}

const tw_spec *tw_tensorbin_spec(const tw_tensorbin *tensorbin) {
    return tensorbin->spec;
}

const char *tw_tensorbin_caveat(const tw_tensorbin *tensorbin) {
    return tensorbin->caveat[0] ? tensorbin->caveat : NULL;
}

static tw_status compare_replica(const tw_tensorbin *tensorbin, uint64_t original, uint64_t point,
                                 tw_error *error) {
    enum { CHUNK_BYTES = 16 << 10 };
    void *file = (void *)&tensorbin->file;
    const uint64_t bytes = tensorbin->spec->geometry.bytes;
    uint8_t expected[CHUNK_BYTES], actual[CHUNK_BYTES];
    for (uint64_t done = 0; done < bytes; done += CHUNK_BYTES) {
        const size_t count = twi_min(bytes - done, CHUNK_BYTES);
        TWI_TRY(twi_file_read(file, original + done, expected, count, error));
        TWI_TRY(twi_file_read(file, tensorbin->point_starts[point] + done, actual, count, error));
        if (memcmp(expected, actual, count) != 0) {
            return twi_fail(error, TW_ERROR_UNSUPPORTED,
                            "%s: device %" PRIu32 " holds other data than its replicas, and the "
                            "file does not say how the pieces join; unpack one device at a time",
                            tensorbin->file.path, tensorbin->spec->mesh.devices[point]);
        }
    }
    return TW_OK;
}

tw_status twi_tensorbin_check_replicas(const tw_tensorbin *tensorbin, tw_error *error) {
    /* Many devices may point at the same bytes, so the work is limited by the file's size. */
    enum { MOST_PASSES_OVER_THE_FILE = 64 };
    if (tensorbin->has_stale_topology) {
        return twi_fail(error, TW_ERROR_UNSUPPORTED, "%s: %s; unpack one device at a time",
                        tensorbin->file.path, tensorbin->caveat);
    }
    const tw_spec *spec = tensorbin->spec;
    const uint64_t points = twi_shape_volume(&spec->mesh.distribution);
    uint64_t compared = 0;
    for (uint64_t point = 0; point < points; point++) {
        const uint64_t original = tensorbin->piece_starts[twi_piece_at(spec, point)];
        if (tensorbin->point_starts[point] == original) {
            continue;
        }
        compared += spec->geometry.bytes;
        if (compared / MOST_PASSES_OVER_THE_FILE > tensorbin->file.bytes) {
            return twi_fail(error, TW_ERROR_UNSUPPORTED,
                            "%s has too many replicas to compare; unpack one device at a time",
                            tensorbin->file.path);
        }
        TWI_TRY(compare_replica(tensorbin, original, point, error));
    }
    return TW_OK;
}

tw_status tw_tensorbin_read(const tw_tensorbin *tensorbin, void *packed, uint64_t packed_bytes,
                            tw_error *error) {
    const tw_geometry *geometry = &tensorbin->spec->geometry;
    if (packed_bytes < geometry->total_bytes) {
        return twi_invalid(error, "%s holds %" PRIu64 " packed bytes, but the buffer has %" PRIu64,
                           tensorbin->file.path, geometry->total_bytes, packed_bytes);
    }
    TWI_TRY(twi_tensorbin_check_replicas(tensorbin, error));
    for (uint64_t piece = 0; geometry->bytes && piece < geometry->piece_count; piece++) {
        TWI_TRY(twi_file_read((void *)&tensorbin->file, tensorbin->piece_starts[piece],
                              (uint8_t *)packed + piece * geometry->bytes, geometry->bytes, error));
    }
    return twi_file_check_unchanged(&tensorbin->file, error);
}

tw_status twi_tensorbin_tensor(const tw_tensorbin *tensorbin, twi_tensor *tensor, tw_error *error) {
    *tensor = (twi_tensor){0};
    TWI_TRY(twi_tensorbin_check_replicas(tensorbin, error));
    TWI_TRY(twi_tensor_from_packed(&tensorbin->allocator, tensorbin->spec, tensorbin->piece_starts,
                                   tensor, error));
    tensor->inputs = &tensorbin->input;
    return TW_OK;
}

tw_status twi_tensorbin_piece(const tw_tensorbin *tensorbin, uint64_t point, twi_tensor *tensor,
                              tw_error *error) {
    *tensor = (twi_tensor){0};
    TWI_TRY(twi_tensor_from_piece(&tensorbin->allocator, tensorbin->spec,
                                  tensorbin->point_starts[point], tensor, error));
    tensor->inputs = &tensorbin->input;
    return TW_OK;
}
