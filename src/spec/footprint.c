/* What a tensor takes up on a chip. */
#include "base/arith.h"
#include "base/sized.h"
#include "spec/chip.h"
#include "spec/offer.h"
#include "spec/page_map.h"
#include "spec/sharding.h"

static bool grid_is_on_chip(const tw_memory_config *memory, const tw_chip *chip) {
    const bool l1 = twi_is_in_l1(memory);
    for (size_t i = 0; i < memory->grid_count; i++) {
        if (memory->grid[i].x1 >= (l1 ? chip->grid_x : chip->dram_banks) ||
            memory->grid[i].y1 >= (l1 ? chip->grid_y : 1)) {
            return false;
        }
    }
    return true;
}

static uint64_t value_bytes(const tw_spec *spec) {
    const tw_geometry *geometry = &spec->geometry;
    const uint64_t values = geometry->logical_volume;
    if (!twi_is_tiled(spec)) {
        return values * tw_dtype_bytes(spec->layout.dtype);
    }
    const uint64_t per_tile = geometry->page_shape.height * geometry->page_shape.width;
    return values / per_tile * geometry->page_bytes +
           twi_div_up(values % per_tile * geometry->page_bytes, per_tile);
}

tw_status twi_place(twi_placement *placement, const tw_spec *spec, const tw_chip *given,
                    tw_error *error) {
    if (twi_check_dealing(spec, error) != TW_OK) {
        twi_error_prepend(error, "no device can hold this tensor: ");
        twi_offer_nearest(spec, error);
        return TW_ERROR_INVALID;
    }
    TWI_TRY(twi_read_chip(&placement->chip, given, error));
    const tw_chip *chip = &placement->chip;
    const twi_page_map *map = &placement->map;
    placement->spec = spec;
    placement->map = twi_map_pages(spec, chip);

    const tw_buffer_type buffer = spec->memory.buffer;
    const uint64_t page_bytes = spec->geometry.page_bytes;
    /* L1_SMALL takes only sharded tensors. */
    const bool is_barred = buffer == TW_BUFFER_L1_SMALL && spec->memory.layout == TW_INTERLEAVED;
    tw_footprint *footprint = &placement->footprint;
    *footprint = (tw_footprint){
        .size = sizeof *footprint,
        .shard_count = spec->memory.layout == TW_INTERLEAVED ? 0 : map->shard_count,
        .bank_count = map->bank_count,
        .banks_used = twi_min(map->shard_count, map->bank_count),
        .slot_count = map->shards_per_bank * map->shard_pages,
        .slot_bytes = twi_slot_bytes(chip, buffer, page_bytes),
        .value_bytes = value_bytes(spec),
        .capacity = is_barred ? 0 : twi_allocatable_bytes(chip, buffer),
        .on_chip = grid_is_on_chip(&spec->memory, chip),
    };
    footprint->bank_bytes = twi_bank_bytes(chip, buffer, page_bytes, footprint->slot_count);
    const uint64_t reserved = twi_mul(footprint->banks_used, footprint->bank_bytes);
    if (reserved > INT64_MAX) {
        return twi_fail(error, TW_ERROR_UNSUPPORTED,
                        "%" PRIu64 " slots of %" PRIu64 " bytes in each of %" PRIu64
                        " banks pass the limit of 2^63 bytes",
                        footprint->slot_count, footprint->slot_bytes, footprint->banks_used);
    }
    footprint->padding_bytes = spec->geometry.bytes - footprint->value_bytes;
    footprint->rounding_bytes = reserved - spec->geometry.bytes;
    footprint->fits =
        buffer == TW_BUFFER_SYSTEM_MEMORY || footprint->bank_bytes <= footprint->capacity;
    return TW_OK;
}

tw_status tw_spec_footprint(const tw_spec *spec, const tw_chip *chip, tw_footprint *footprint,
                            tw_error *error) {
    twi_placement placement;
    TWI_TRY(twi_place(&placement, spec, chip, error));
    return twi_write_sized(footprint, &placement.footprint, sizeof *footprint, "tw_footprint",
                           error);
}
