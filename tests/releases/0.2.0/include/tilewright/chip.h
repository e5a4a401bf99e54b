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
    /* What firmware keeps from the allocator, in each core and bank. A reserve that would leave
     * nothing is ignored. If `size` ends before these, the architecture's own reserves apply. */
    uint64_t l1_reserved_bytes, dram_reserved_bytes;
    uint64_t l1_small_bytes; /* Taken from the rest of L1 for TW_BUFFER_L1_SMALL. */
} tw_chip;

/* Gives a chip as TT-NN opens it by default. The name, in any case, is "n150" (or "wormhole"),
 * "n300" ("t3k"), "galaxy", "p100", "p150" ("blackhole"), "p300" or "bh-galaxy". Changes may
 * follow, each after a comma, as in "p150,harvested=0,l1_small=24KiB"; alone, they change an N150.
 *
 *   dispatch=worker|row|col|eth|slow   Which cores are given up to dispatch.
 *   harvested=0|1|2                    The rows (Wormhole) or columns (Blackhole) fused off.
 *   grid=XxY                           The worker cores, whatever those two say.
 *   l1=SIZE, dram=SIZE                 A core's or bank's bytes, with none of them reserved.
 *   l1_small=SIZE                      The device's l1_small_size.
 *   banks=N                            The DRAM banks.
 *
 * Set `chip->size` first. The chip's `name` is static text.
 *   TW_ERROR_INVALID: the name or a change is unknown, or a figure is out of range. */
TW_API tw_status tw_chip_from_name(const char *name, tw_chip *chip, tw_error *error);

TW_END_DECLS
#endif
