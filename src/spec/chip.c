/* The chips that we know, and a user's changes to them. */
#include "spec/chip.h"

#include "base/arith.h"
#include "base/sized.h"
#include "spec/spec.h"

#include <string.h>
#include <strings.h>

#define WORMHOLE(card, rows)                                                                       \
    {                                                                                              \
        .size = sizeof(tw_chip), .name = (card), .architecture = TW_ARCHITECTURE_WORMHOLE,         \
        .grid_x = 8, .grid_y = (rows), .dram_banks = 12, .l1_bytes = 1464 << 10,                   \
        .dram_bank_bytes = 1 << 30, .l1_alignment = 16, .dram_alignment = 32                       \
    }
#define BLACKHOLE(card, columns, banks)                                                            \
    {                                                                                              \
        .size = sizeof(tw_chip), .name = (card), .architecture = TW_ARCHITECTURE_BLACKHOLE,        \
        .grid_x = (columns), .grid_y = 10, .dram_banks = (banks), .l1_bytes = 1536 << 10,          \
        .dram_bank_bytes = UINT64_C(4080) << 20, .l1_alignment = 16, .dram_alignment = 64          \
    }

/* The grids are those left when dispatch runs on worker cores, as it does by default. */
static const tw_chip chips[] = {WORMHOLE("N150", 8), WORMHOLE("N300", 7), BLACKHOLE("P100", 11, 7),
                                BLACKHOLE("P150", 13, 8)};

enum { MAX_ALIGNMENT = 1 << 12 };

static tw_status check_range(uint64_t value, uint64_t limit, const char *what, tw_error *error) {
    if (value < 1 || value > limit) {
        return twi_invalid(error, "a chip's %s must be from 1 to %" PRIu64 ", not %" PRIu64, what,
                           limit, value);
    }
    return TW_OK;
}

static tw_status check_chip(const tw_chip *chip, tw_error *error) {
    if ((unsigned)chip->architecture > TW_ARCHITECTURE_GRAYSKULL) {
        return twi_invalid(error, "%d is not an architecture", (int)chip->architecture);
    }
    const uint64_t cores = (uint64_t)chip->grid_x * chip->grid_y;
    TWI_TRY(check_range(cores, TWI_MAX_CORES, "number of cores", error));
    TWI_TRY(check_range(chip->dram_banks, TWI_MAX_CORES, "number of DRAM banks", error));
    TWI_TRY(check_range(chip->l1_bytes, TWI_MAX_VOLUME, "L1 size", error));
    TWI_TRY(check_range(chip->dram_bank_bytes, TWI_MAX_VOLUME, "DRAM bank size", error));
    TWI_TRY(check_range(chip->l1_alignment, MAX_ALIGNMENT, "L1 alignment", error));
    return check_range(chip->dram_alignment, MAX_ALIGNMENT, "DRAM alignment", error);
}

tw_status twi_read_chip(tw_chip *chip, const tw_chip *given, tw_error *error) {
    TWI_TRY(twi_read_sized(chip, sizeof *chip, given ? given : &chips[0], "tw_chip", error));
    chip->name = chip->name ? chip->name : "custom";
    return check_chip(chip, error);
}

/* Moves past the word, and the spaces around it, if it comes next. */
static bool accept(const char **at, const char *word) {
    const char *start = *at + strspn(*at, " ");
    if (strncasecmp(start, word, strlen(word)) != 0) {
        return false;
    }
    start += strlen(word);
    *at = start + strspn(start, " ");
    return true;
}

static bool accept_number(const char **at, uint64_t *number) {
    const char *start = *at;
    for (*number = 0; **at >= '0' && **at <= '9'; ++*at) {
        *number = twi_add(twi_mul(*number, 10), (uint64_t)(**at - '0'));
    }
    return *at > start;
}

static bool accept_count(const char **at, uint32_t *count) {
    uint64_t number;
    const bool found = accept_number(at, &number);
    *count = (uint32_t)number;
    return found && number <= UINT32_MAX;
}

/* Memory sizes are binary however the unit is spelled. */
static bool accept_bytes(const char **at, uint64_t *bytes) {
    if (!accept_number(at, bytes)) {
        return false;
    }
    const int shift = accept(at, "K") ? 10 : accept(at, "M") ? 20 : accept(at, "G") ? 30 : 0;
    *bytes = twi_mul(*bytes, UINT64_C(1) << shift);
    if (!accept(at, "iB")) {
        accept(at, "B");
    }
    return true;
}

static bool accept_change(const char **at, tw_chip *chip) {
    chip->name = "custom";
    if (accept(at, "grid")) {
        return accept(at, "=") && accept_count(at, &chip->grid_x) && accept(at, "x") &&
               accept_count(at, &chip->grid_y);
    }
    if (accept(at, "l1")) {
        return accept(at, "=") && accept_bytes(at, &chip->l1_bytes);
    }
    return accept(at, "banks") && accept(at, "=") && accept_count(at, &chip->dram_banks);
}

static bool accept_card(const char **at, tw_chip *chip) {
    static const char *const aliases[TWI_COUNT(chips)] = {"wormhole", "t3k", NULL, "blackhole"};
    for (size_t i = 0; i < TWI_COUNT(chips); i++) {
        if (accept(at, chips[i].name) || (aliases[i] && accept(at, aliases[i]))) {
            *chip = chips[i];
            /* A last letter, as in n150d and p150a, names the cooling or the connectors. */
            *at += **at && strchr("abcdsABCDS", **at);
            return true;
        }
    }
    return false;
}

tw_status tw_chip_from_name(const char *name, tw_chip *chip, tw_error *error) {
    tw_chip found = chips[0];
    const char *at = name;
    bool understood = accept_card(&at, &found) || accept_change(&at, &found);
    while (understood && accept(&at, ",")) {
        understood = accept_change(&at, &found);
    }
    if (!understood || at[strspn(at, " ")]) {
        return twi_invalid(error,
                           "unknown chip \"%.80s\"; give n150, n300, p100 or p150, and then any "
                           "changes in whole numbers, as in p150,grid=11x10,l1=1400KiB,banks=7",
                           name);
    }
    TWI_TRY(check_chip(&found, error));
    return twi_write_sized(chip, &found, sizeof found, "tw_chip", error);
}
