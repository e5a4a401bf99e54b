/* Which bank and slot hold each page. One rule covers every memory layout: the tensor, counted in
 * pages, is cut into boxes, and the boxes are dealt over the banks. An interleaved tensor is a row
 * of pages, cut into boxes of one. */
#ifndef TWI_SPEC_PAGE_MAP_H
#define TWI_SPEC_PAGE_MAP_H

#include "spec/spec.h"
#include "tilewright/placement.h"

typedef struct twi_page_map {
    tw_shape pages;  /* The tensor, with its outer dims folded until it has the shard's rank. */
    tw_shape shard;  /* In pages. */
    tw_shape shards; /* How many there are along each dim. */
    uint64_t shard_count, shard_pages;
    uint64_t bank_count, shards_per_bank;
    bool contiguous; /* Each bank takes a run of shards, instead of one in each round. */
} twi_page_map;

/* Only an interleaved spec needs the chip, which must come from twi_read_chip. */
twi_page_map twi_map_pages(const tw_spec *spec, const tw_chip *chip);

typedef struct twi_slot {
    uint64_t shard, bank, slot;
} twi_slot;

twi_slot twi_slot_of_page(const twi_page_map *map, uint64_t page);
/* At or past the shard count if the bank has no shard at that position. */
uint64_t twi_shard_in_bank(const twi_page_map *map, uint64_t bank, uint64_t position);
/* TW_NO_PAGE for a hole. */
uint64_t twi_page_in_slot(const twi_page_map *map, uint64_t bank, uint64_t slot);
/* For a sharded spec. */
tw_core twi_core_of_bank(const tw_spec *spec, const twi_page_map *map, uint64_t bank);

/* A spec on a chip. */
typedef struct twi_placement {
    const tw_spec *spec;
    tw_chip chip;
    twi_page_map map;
    tw_footprint footprint;
} twi_placement;

tw_status twi_place(twi_placement *placement, const tw_spec *spec, const tw_chip *given,
                    tw_error *error);
tw_status twi_check_bank(const twi_page_map *map, uint64_t bank, tw_error *error);

#endif
