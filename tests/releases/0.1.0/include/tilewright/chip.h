/* Chips as plain data. Wherever a chip is taken, NULL means an N150. */
#ifndef TILEWRIGHT_CHIP_H
#define TILEWRIGHT_CHIP_H

#include "tilewright/common.h"

TW_BEGIN_DECLS

typedef enum tw_architecture {
    TW_ARCHITECTURE_WORMHOLE = 0,
    TW_ARCHITECTURE_BLACKHOLE = 1,
    TW_ARCHITECTURE_GRAYSKULL = 2 /* No named chip has it. */
} tw_architecture;

/* One chip of a card. Start from tw_chip_from_name and change what differs. */
typedef struct tw_chip {
    size_t size;
    const char *name; /* For reports. NULL: "custom". */
    tw_architecture architecture;
    uint32_t grid_x, grid_y; /* The worker cores that operations can use. */
    uint32_t dram_banks;
    uint64_t l1_bytes; /* Of one core, before the areas that firmware reserves. */
    uint64_t dram_bank_bytes;
    uint32_t l1_alignment, dram_alignment; /* A page's slot is a multiple of this many bytes. */
} tw_chip;

/* Takes "n150", "n300", "p100" or "p150" in any case, and then changes, each after a comma:
 * "p150,grid=11x10,l1=1400KiB,banks=7". The grid is x by y. With changes alone, an N150 is changed.
 * "wormhole" is an N150, "blackhole" a P150 and "t3k" an N300. Set `chip->size` first. */
TW_API tw_status tw_chip_from_name(const char *name, tw_chip *chip, tw_error *error);

TW_END_DECLS
#endif
