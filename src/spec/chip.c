/* The chips that we know, and a user's changes to them. */
#include "spec/chip.h"

#include "base/arith.h"
#include "base/sized.h"
#include "base/slice.h"
#include "spec/spec.h"

#include <stddef.h>
#include <string.h>
#include <strings.h>

/* Chips as they are made, with every core. The reserves are those of TT-NN 0.81.1. */
static const tw_chip dies[] = {
    [TW_ARCHITECTURE_WORMHOLE] = {.size = sizeof(tw_chip),
                                  .architecture = TW_ARCHITECTURE_WORMHOLE,
                                  .grid_x = 8,
                                  .grid_y = 10,
                                  .l1_bytes = 1464 << 10,
                                  .dram_bank_bytes = 1 << 30,
                                  .l1_alignment = 16,
                                  .dram_alignment = 32,
                                  .l1_reserved_bytes = 105824,
                                  .dram_reserved_bytes = 1048640},
    [TW_ARCHITECTURE_BLACKHOLE] = {.size = sizeof(tw_chip),
                                   .architecture = TW_ARCHITECTURE_BLACKHOLE,
                                   .grid_x = 14,
                                   .grid_y = 10,
                                   .l1_bytes = 1536 << 10,
                                   .dram_bank_bytes = UINT64_C(4080) << 20,
                                   .l1_alignment = 16,
                                   .dram_alignment = 64,
                                   .l1_reserved_bytes = 111744,
                                   .dram_reserved_bytes = 1048704},
};

/* What hands programs to the workers: a row or a column of them, the one of those that the
 * architecture prefers, Ethernet cores, or the host. */
typedef enum dispatch { ROW, COLUMN, WORKER, ETHERNET, SLOW } dispatch;

typedef struct card {
    const char *name, *alias;
    tw_architecture architecture;
    uint32_t harvested, dram_banks;
    dispatch dispatch;
    bool has_ethernet;
} card;

/* The first is the default. */
static const card cards[] = {
    {"N150", "wormhole", TW_ARCHITECTURE_WORMHOLE, 1, 12, WORKER, true},
    {"N300", "t3k", TW_ARCHITECTURE_WORMHOLE, 2, 12, ETHERNET, true},
    {"Galaxy", "tg", TW_ARCHITECTURE_WORMHOLE, 0, 12, WORKER, true},
    {"P100", NULL, TW_ARCHITECTURE_BLACKHOLE, 2, 7, WORKER, false},
    {"P150", "blackhole", TW_ARCHITECTURE_BLACKHOLE, 2, 8, WORKER, true},
    {"P300", NULL, TW_ARCHITECTURE_BLACKHOLE, 2, 8, WORKER, true},
    {"BH-Galaxy", "bhglx", TW_ARCHITECTURE_BLACKHOLE, 1, 8, WORKER, true},
};

/* Harvesting takes Wormhole's rows and Blackhole's columns, and then dispatch takes its share. */
static void set_grid(tw_chip *chip, const card *from) {
    const bool wormhole = from->architecture == TW_ARCHITECTURE_WORMHOLE;
    const dispatch way = from->dispatch != WORKER ? from->dispatch : wormhole ? ROW : COLUMN;
    const tw_chip *die = &dies[from->architecture];
    chip->grid_x = die->grid_x - (wormhole ? 0 : from->harvested) - (way == COLUMN);
    chip->grid_y = die->grid_y - (wormhole ? from->harvested : 0) - (way == ROW);
    /* TT-NN's descriptor leaves an N150's ninth row unused here. */
    if (wormhole && way == ETHERNET && from->harvested == 1) {
        chip->grid_y--;
    }
}

static tw_chip chip_of(const card *from) {
    tw_chip chip = dies[from->architecture];
    chip.name = from->name;
    chip.dram_banks = from->dram_banks;
    set_grid(&chip, from);
    return chip;
}

static uint64_t unreserved(uint64_t bytes, uint64_t reserved) {
    return reserved < bytes ? bytes - reserved : bytes;
}

static uint64_t small_l1(const tw_chip *chip) {
    return twi_round_up(chip->l1_small_bytes, chip->dram_alignment);
}

enum { MAX_ALIGNMENT = 1 << 12, MAX_HARVESTED = 2 };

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
    TWI_TRY(check_range(chip->dram_alignment, MAX_ALIGNMENT, "DRAM alignment", error));
    const uint64_t l1 = unreserved(chip->l1_bytes, chip->l1_reserved_bytes);
    if (small_l1(chip) >= l1) {
        return twi_invalid(error,
                           "a chip's l1_small of %" PRIu64 " bytes leaves nothing of the %" PRIu64
                           " that L1 can allocate",
                           chip->l1_small_bytes, l1);
    }
    return TW_OK;
}

tw_status twi_read_chip(tw_chip *chip, const tw_chip *given, tw_error *error) {
    if (!given) {
        *chip = chip_of(&cards[0]);
        return TW_OK;
    }
    TWI_TRY(twi_read_sized(chip, sizeof *chip, given, "tw_chip", error));
    chip->name = chip->name ? chip->name : "custom";
    if (given->size <= offsetof(tw_chip, l1_reserved_bytes) &&
        (unsigned)chip->architecture < TWI_COUNT(dies)) {
        chip->l1_reserved_bytes = dies[chip->architecture].l1_reserved_bytes;
        chip->dram_reserved_bytes = dies[chip->architecture].dram_reserved_bytes;
    }
    return check_chip(chip, error);
}

uint64_t twi_allocatable_bytes(const tw_chip *chip, tw_buffer_type buffer) {
    switch (buffer) {
    case TW_BUFFER_SYSTEM_MEMORY:
    case TW_BUFFER_TRACE: return 0;
    case TW_BUFFER_L1_SMALL: return small_l1(chip);
    case TW_BUFFER_L1: return unreserved(chip->l1_bytes, chip->l1_reserved_bytes) - small_l1(chip);
    default: return unreserved(chip->dram_bank_bytes, chip->dram_reserved_bytes);
    }
}

uint64_t twi_slot_bytes(const tw_chip *chip, tw_buffer_type buffer, uint64_t page_bytes) {
    switch (buffer) {
    case TW_BUFFER_SYSTEM_MEMORY: return page_bytes;
    case TW_BUFFER_L1:
    case TW_BUFFER_L1_SMALL: return twi_round_up(page_bytes, chip->l1_alignment);
    default: return twi_round_up(page_bytes, chip->dram_alignment);
    }
}

/* Buffers in L1 too start at DRAM's alignment, so that DRAM can be copied straight into them. */
uint64_t twi_bank_bytes(const tw_chip *chip, tw_buffer_type buffer, uint64_t page_bytes,
                        uint64_t pages) {
    const uint64_t bytes = twi_mul(pages, twi_slot_bytes(chip, buffer, page_bytes));
    return buffer == TW_BUFFER_SYSTEM_MEMORY ? bytes : twi_round_up(bytes, chip->dram_alignment);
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

static bool accept_count(const char **at, uint32_t *count) {
    uint64_t number;
    const bool found = twi_scan_decimal(at, NULL, &number);
    *count = (uint32_t)number;
    return found && number <= UINT32_MAX;
}

/* Memory sizes are binary however the unit is spelled. */
static bool accept_bytes(const char **at, uint64_t *bytes) {
    if (!twi_scan_decimal(at, NULL, bytes)) {
        return false;
    }
    const int shift = accept(at, "K") ? 10 : accept(at, "M") ? 20 : accept(at, "G") ? 30 : 0;
    *bytes = twi_mul(*bytes, UINT64_C(1) << shift);
    if (!accept(at, "iB")) {
        accept(at, "B");
    }
    return true;
}

/* A chip, while its name is being read. */
typedef struct request {
    card card;
    tw_chip chip;
    bool has_grid;
} request;

static bool accept_dispatch(const char **at, dispatch *way) {
    static const struct {
        const char *word;
        dispatch way;
    } words[] = {{"row", ROW},           {"column", COLUMN}, {"col", COLUMN}, {"worker", WORKER},
                 {"ethernet", ETHERNET}, {"eth", ETHERNET},  {"slow", SLOW}};
    for (size_t i = 0; i < TWI_COUNT(words); i++) {
        if (accept(at, words[i].word)) {
            *way = words[i].way;
            return true;
        }
    }
    return false;
}

static bool accept_key(const char **at, const char *key) {
    const char *after = *at;
    const bool found = accept(&after, key) && accept(&after, "=");
    *at = found ? after : *at;
    return found;
}

static bool accept_change(const char **at, request *in) {
    tw_chip *chip = &in->chip;
    if (accept_key(at, "dispatch")) {
        return accept_dispatch(at, &in->card.dispatch);
    }
    if (accept_key(at, "harvested")) {
        return accept_count(at, &in->card.harvested);
    }
    if (accept_key(at, "l1_small")) {
        return accept_bytes(at, &chip->l1_small_bytes);
    }
    /* Those say how a card is opened, or which one it is. With the rest it is a card no longer. */
    chip->name = "custom";
    if (accept_key(at, "grid")) {
        in->has_grid = true;
        return accept_count(at, &chip->grid_x) && accept(at, "x") &&
               accept_count(at, &chip->grid_y);
    }
    if (accept_key(at, "l1")) {
        chip->l1_reserved_bytes = 0;
        return accept_bytes(at, &chip->l1_bytes);
    }
    if (accept_key(at, "dram")) {
        chip->dram_reserved_bytes = 0;
        return accept_bytes(at, &chip->dram_bank_bytes);
    }
    return accept_key(at, "banks") && accept_count(at, &chip->dram_banks);
}

static const card *accept_card(const char **at) {
    for (const card *one = cards; one < cards + TWI_COUNT(cards); one++) {
        if (accept(at, one->name) || (one->alias && accept(at, one->alias))) {
            /* A last letter, as in n150d and p150a, names the cooling or the connectors. */
            *at += **at && strchr("abcdsABCDS", **at);
            return one;
        }
    }
    return NULL;
}

static tw_status check_card(const card *changed, tw_error *error) {
    if (changed->harvested > MAX_HARVESTED) {
        return twi_invalid(error, "a chip has at most %d rows or columns harvested, not %" PRIu32,
                           MAX_HARVESTED, changed->harvested);
    }
    if (changed->dispatch == ETHERNET && !changed->has_ethernet) {
        return twi_invalid(error, "a %s has no Ethernet cores to dispatch from", changed->name);
    }
    return TW_OK;
}

tw_status tw_chip_from_name(const char *name, tw_chip *chip, tw_error *error) {
    const char *at = name;
    const card *named = accept_card(&at);
    request in = {.card = named ? *named : cards[0]};
    in.chip = chip_of(&in.card);
    bool understood = named || accept_change(&at, &in);
    while (understood && accept(&at, ",")) {
        understood = accept_change(&at, &in);
    }
    if (!understood || at[strspn(at, " ")]) {
        return twi_invalid(error,
                           "unknown chip \"%.80s\"; give n150, n300, galaxy, p100, p150, p300 or "
                           "bh-galaxy, and then after commas any of dispatch=worker|row|col|eth|"
                           "slow, harvested=1, grid=11x10, l1=1400KiB, l1_small=24KiB, dram=1GiB "
                           "and banks=7, in whole numbers",
                           name);
    }
    TWI_TRY(check_card(&in.card, error));
    if (!in.has_grid) {
        set_grid(&in.chip, &in.card);
    }
    TWI_TRY(check_chip(&in.chip, error));
    return twi_write_sized(chip, &in.chip, sizeof in.chip, "tw_chip", error);
}
