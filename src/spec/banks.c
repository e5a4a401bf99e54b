/* One bank's core, pages and memory image. */
#include "base/arith.h"
#include "base/error.h"
#include "spec/mesh.h"
#include "spec/page_map.h"
#include "spec/sharding.h"

#include <string.h>

tw_status tw_bank_core(const tw_spec *spec, uint64_t bank, tw_core *core, tw_error *error) {
    if (spec->memory.layout == TW_INTERLEAVED) {
        return twi_invalid(error, "an interleaved tensor's banks have no fixed cores");
    }
    TWI_TRY(twi_check_dealing(spec, error));
    const twi_page_map map = twi_map_pages(spec, NULL);
    TWI_TRY(twi_check_bank(&map, bank, error));
    *core = twi_core_of_bank(spec, &map, bank);
    return TW_OK;
}

static tw_status check_length(uint64_t given, uint64_t needed, const char *what, const char *unit,
                              tw_error *error) {
    if (given < needed) {
        return twi_invalid(error, "the %s needs %" PRIu64 " %s, but its buffer has %" PRIu64, what,
                           needed, unit, given);
    }
    return TW_OK;
}

tw_status tw_bank_pages(const tw_spec *spec, const tw_chip *chip, uint64_t bank, uint64_t *pages,
                        uint64_t capacity, tw_error *error) {
    twi_placement placement;
    TWI_TRY(twi_place(&placement, spec, chip, error));
    TWI_TRY(twi_check_bank(&placement.map, bank, error));
    TWI_TRY(check_length(capacity, placement.footprint.slot_count, "page list", "entries", error));
    for (uint64_t slot = 0; slot < placement.footprint.slot_count; slot++) {
        pages[slot] = twi_page_in_slot(&placement.map, bank, slot);
    }
    return TW_OK;
}

static uint64_t all_slots_bytes(const tw_footprint *footprint) {
    return footprint->slot_count * footprint->slot_bytes;
}

/* Checks a copy in either direction, and finds where the device's piece starts. */
static tw_status check_copy(const twi_placement *placement, uint64_t device, uint64_t bank,
                            uint64_t packed_bytes, uint64_t image_bytes, uint64_t *piece_start,
                            tw_error *error) {
    const tw_geometry *geometry = &placement->spec->geometry;
    uint64_t piece = 0;
    TWI_TRY(twi_piece_on_device(placement->spec, device, &piece, error));
    TWI_TRY(twi_check_bank(&placement->map, bank, error));
    TWI_TRY(check_length(packed_bytes, geometry->total_bytes, "packed tensor", "bytes", error));
    *piece_start = piece * geometry->bytes;
    return check_length(image_bytes, all_slots_bytes(&placement->footprint), "image", "bytes",
                        error);
}

tw_status tw_bank_gather(const tw_spec *spec, const tw_chip *chip, uint64_t device, uint64_t bank,
                         const void *packed, uint64_t packed_bytes, void *image,
                         uint64_t image_bytes, tw_error *error) {
    twi_placement placement;
    uint64_t start;
    TWI_TRY(twi_place(&placement, spec, chip, error));
    TWI_TRY(check_copy(&placement, device, bank, packed_bytes, image_bytes, &start, error));
    const uint64_t page_bytes = spec->geometry.page_bytes;
    const uint64_t slot_bytes = placement.footprint.slot_bytes;
    for (uint64_t slot = 0; slot < placement.footprint.slot_count; slot++) {
        const uint64_t page = twi_page_in_slot(&placement.map, bank, slot);
        uint8_t *to = (uint8_t *)image + slot * slot_bytes;
        if (page == TW_NO_PAGE) {
            memset(to, 0, slot_bytes);
        } else {
            memcpy(to, (const uint8_t *)packed + start + page * page_bytes, page_bytes);
            memset(to + page_bytes, 0, slot_bytes - page_bytes);
        }
    }
    const uint64_t filled = all_slots_bytes(&placement.footprint);
    const uint64_t end = twi_min(image_bytes, placement.footprint.bank_bytes);
    if (end > filled) {
        memset((uint8_t *)image + filled, 0, end - filled);
    }
    return TW_OK;
}

tw_status tw_bank_scatter(const tw_spec *spec, const tw_chip *chip, uint64_t device, uint64_t bank,
                          const void *image, uint64_t image_bytes, void *packed,
                          uint64_t packed_bytes, tw_error *error) {
    twi_placement placement;
    uint64_t start;
    TWI_TRY(twi_place(&placement, spec, chip, error));
    TWI_TRY(check_copy(&placement, device, bank, packed_bytes, image_bytes, &start, error));
    const uint64_t page_bytes = spec->geometry.page_bytes;
    for (uint64_t slot = 0; slot < placement.footprint.slot_count; slot++) {
        const uint64_t page = twi_page_in_slot(&placement.map, bank, slot);
        if (page != TW_NO_PAGE) {
            memcpy((uint8_t *)packed + start + page * page_bytes,
                   (const uint8_t *)image + slot * placement.footprint.slot_bytes, page_bytes);
        }
    }
    return TW_OK;
}
