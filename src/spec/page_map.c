#include "spec/page_map.h"

#include "base/arith.h"
#include "base/error.h"

static void count_sharded_pages(const tw_spec *spec, twi_page_map *map) {
    const tw_geometry *geometry = &spec->geometry;
    tw_shape tensor = geometry->padded_shape;
    map->shard = spec->memory.shard_shape;
    if (twi_is_sharded_2d(&spec->memory)) {
        const tw_size2d shard = geometry->physical_shard_shape;
        tensor = (tw_shape){2, {geometry->physical_shape.height, geometry->physical_shape.width}};
        map->shard = (tw_shape){2, {shard.height, shard.width}};
    }
    const uint64_t page[] = {geometry->page_shape.width, geometry->page_shape.height};
    for (uint32_t i = 0; i < 2; i++) {
        if (i < tensor.rank) {
            uint64_t *dim = &tensor.dims[tensor.rank - 1 - i];
            *dim = twi_div_up(*dim, page[i]);
        }
        if (i < map->shard.rank) {
            uint64_t *dim = &map->shard.dims[map->shard.rank - 1 - i];
            *dim = twi_div_up(*dim, page[i]);
        }
    }
    const uint32_t folded = tensor.rank - map->shard.rank;
    map->pages.rank = map->shard.rank;
    map->pages.dims[0] = twi_shape_product(&tensor, 0, folded + 1);
    for (uint32_t i = 1; i < map->pages.rank; i++) {
        map->pages.dims[i] = tensor.dims[folded + i];
    }
}

static uint64_t count_banks(const tw_spec *spec, const tw_chip *chip, uint64_t shard_count) {
    const tw_memory_config *memory = &spec->memory;
    if (memory->layout != TW_INTERLEAVED) {
        return twi_is_dealt_as_grid(memory) ? twi_max(shard_count, 1) : twi_core_count(memory);
    }
    if (memory->buffer == TW_BUFFER_SYSTEM_MEMORY) {
        return 1;
    }
    return twi_is_in_l1(memory) ? (uint64_t)chip->grid_x * chip->grid_y : chip->dram_banks;
}

twi_page_map twi_map_pages(const tw_spec *spec, const tw_chip *chip) {
    twi_page_map map = {.pages = {1, {spec->geometry.page_count}}, .shard = {1, {1}}};
    if (spec->memory.layout != TW_INTERLEAVED) {
        count_sharded_pages(spec, &map);
    }
    map.shards.rank = map.pages.rank;
    for (uint32_t i = 0; i < map.pages.rank; i++) {
        map.shards.dims[i] = twi_div_up(map.pages.dims[i], map.shard.dims[i]);
    }
    map.shard_count = twi_shape_volume(&map.shards);
    map.shard_pages = twi_shape_volume(&map.shard);
    map.bank_count = count_banks(spec, chip, map.shard_count);
    map.shards_per_bank = twi_div_up(map.shard_count, map.bank_count);
    map.contiguous = spec->memory.strategy == TW_STRATEGY_CONTIGUOUS_1D;
    return map;
}

static uint64_t bank_of_shard(const twi_page_map *map, uint64_t shard) {
    return map->contiguous ? shard / map->shards_per_bank : shard % map->bank_count;
}

uint64_t twi_shard_in_bank(const twi_page_map *map, uint64_t bank, uint64_t position) {
    return map->contiguous ? bank * map->shards_per_bank + position
                           : position * map->bank_count + bank;
}

twi_slot twi_slot_of_page(const twi_page_map *map, uint64_t page) {
    uint64_t shard = 0, shard_stride = 1;
    uint64_t slot = 0, slot_stride = 1;
    for (uint32_t i = map->pages.rank; i-- > 0; page /= map->pages.dims[i]) {
        const uint64_t position = page % map->pages.dims[i];
        shard += position / map->shard.dims[i] * shard_stride;
        slot += position % map->shard.dims[i] * slot_stride;
        shard_stride *= map->shards.dims[i];
        slot_stride *= map->shard.dims[i];
    }
    const uint64_t earlier =
        map->contiguous ? shard % map->shards_per_bank : shard / map->bank_count;
    return (twi_slot){shard, bank_of_shard(map, shard), earlier * map->shard_pages + slot};
}

uint64_t twi_page_in_slot(const twi_page_map *map, uint64_t bank, uint64_t slot) {
    uint64_t shard = twi_shard_in_bank(map, bank, slot / map->shard_pages);
    if (shard >= map->shard_count) {
        return TW_NO_PAGE;
    }
    uint64_t page = 0, stride = 1;
    for (uint32_t i = map->pages.rank; i-- > 0;) {
        const uint64_t size = map->shard.dims[i];
        const uint64_t position = shard % map->shards.dims[i] * size + slot % size;
        if (position >= map->pages.dims[i]) {
            return TW_NO_PAGE;
        }
        page += position * stride;
        stride *= map->pages.dims[i];
        shard /= map->shards.dims[i];
        slot /= size;
    }
    return page;
}

tw_core twi_core_of_bank(const tw_spec *spec, const twi_page_map *map, uint64_t bank) {
    const tw_memory_config *memory = &spec->memory;
    const bool by_rows = memory->orientation == TW_ORIENTATION_ROW_MAJOR;
    const tw_core_range *range = memory->grid;
    for (; bank >= twi_range_cores(*range); range++) {
        bank -= twi_range_cores(*range);
    }
    const tw_size2d size = twi_range_size(*range);
    uint64_t line = by_rows ? size.width : size.height;
    if (twi_is_dealt_as_grid(memory)) {
        line = twi_max(twi_dim_from_end(&map->shards, 1), 1);
    }
    const uint32_t along = (uint32_t)(bank % line), across = (uint32_t)(bank / line);
    return (tw_core){range->x0 + (by_rows ? along : across),
                     range->y0 + (by_rows ? across : along)};
}

tw_status twi_check_bank(const twi_page_map *map, uint64_t bank, tw_error *error) {
    if (bank >= map->bank_count) {
        return twi_invalid(error, "there is no bank %" PRIu64 ": the tensor has %" PRIu64, bank,
                           map->bank_count);
    }
    return TW_OK;
}
