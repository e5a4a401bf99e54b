#include "cache/remnant.h"

#include "base/arith.h"
#include "formats/tensorbin/tensorbin.h"

enum { SECTOR_BYTES = 512, PAGE_BYTES = 4096, SHORTEST_HOLE = 16 };

/* A disk loses whole sectors, a file's last sector, or the end of a sector that went to the disk
 * half filled. Shorter runs of zeros are values, as in a pruned model. */
static tw_status lies_in_hole(const twi_file *file, uint64_t offset, bool *in_hole,
                              tw_error *error) {
    uint8_t around[2 * SECTOR_BYTES];
    const uint64_t first = offset - twi_min(offset, SECTOR_BYTES);
    const size_t count = twi_min(file->bytes - first, sizeof around);
    TWI_TRY(twi_file_read((void *)file, first, around, count, error));
    uint64_t begin = offset, end = offset;
    while (begin > first && around[begin - 1 - first] == 0) {
        begin--;
    }
    while (end < first + count && around[end - first] == 0) {
        end++;
    }
    *in_hole = end - begin >= SECTOR_BYTES ||
               (end - begin >= SHORTEST_HOLE && end / SECTOR_BYTES > offset / SECTOR_BYTES) ||
               (end == file->bytes && begin <= (end - 1) / SECTOR_BYTES * SECTOR_BYTES);
    return TW_OK;
}

tw_status twi_differs_only_in_holes(const twi_file *file, uint64_t offset, const uint8_t *stored,
                                    const uint8_t *wanted, size_t count, bool *only_in_holes,
                                    tw_error *error) {
    *only_in_holes = true;
    bool in_hole = false;
    for (size_t i = 0; i < count && *only_in_holes; i++) {
        in_hole &= stored[i] == 0;
        if (stored[i] == 0 && wanted[i] != 0 && !in_hole) {
            TWI_TRY(lies_in_hole(file, offset + i, &in_hole, error));
        }
        *only_in_holes = in_hole || stored[i] == wanted[i];
    }
    return TW_OK;
}

static tw_status compare_header(const twi_file *file, const twi_tensorbin_header *header,
                                bool *is_remnant, tw_error *error) {
    const uint64_t end = twi_min(file->bytes, header->data_start);
    uint8_t stored[PAGE_BYTES];
    *is_remnant = file->bytes <= header->file_bytes;
    for (uint64_t at = 0; at < end && *is_remnant; at += sizeof stored) {
        const size_t count = twi_min(end - at, sizeof stored);
        TWI_TRY(twi_file_read((void *)file, at, stored, count, error));
        TWI_TRY(twi_differs_only_in_holes(file, at, stored, header->bytes + at, count, is_remnant,
                                          error));
    }
    return TW_OK;
}

tw_status twi_is_remnant(const tw_allocator *allocator, const char *path, const tw_spec *spec,
                         bool *is_remnant, tw_error *error) {
    twi_tensorbin_header header;
    TWI_TRY(twi_tensorbin_header_create(allocator, spec, &header, error));
    twi_file file = {0};
    tw_status status = twi_file_open(path, &file, error);
    if (status == TW_OK) {
        status = compare_header(&file, &header, is_remnant, error);
    }
    twi_file_close(&file);
    twi_tensorbin_header_free(allocator, &header);
    return status;
}
