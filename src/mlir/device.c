/* The chip that a dump was compiled for. Its description is searched, not parsed: it changes often,
 * and a figure that is missing only leaves the default in force. */
#include "mlir/device.h"

#include "base/arith.h"
#include "spec/chip.h"

/* Reads "N" or "RxC" if that comes next, and gives 0 for what is missing. */
static tw_size2d read_figures(twi_lexer *lexer) {
    tw_size2d figures = {0};
    if (twi_is_digit(twi_peek(lexer))) {
        figures.height = twi_read_number(lexer, UINT64_MAX);
    }
    if (twi_accept(lexer, "x") && twi_is_digit(twi_peek(lexer))) {
        figures.width = twi_read_number(lexer, UINT64_MAX);
    }
    return figures;
}

static void read_field(twi_lexer *lexer, twi_slice key, twi_mlir_device *device) {
    const struct {
        const char *key;
        uint64_t *figure;
    } fields[] = {{"l1_size", &device->l1_bytes},
                  {"l1_unreserved_base", &device->l1_reserved},
                  {"num_dram_channels", &device->dram_banks},
                  {"dram_channel_size", &device->dram_bank_bytes},
                  {"noc_dram_address_align_bytes", &device->dram_alignment}};
    const tw_size2d figures = read_figures(lexer);
    for (size_t i = 0; i < TWI_COUNT(fields); i++) {
        if (twi_slice_is(key, fields[i].key) && *fields[i].figure == 0) {
            *fields[i].figure = figures.height;
        }
    }
    if (twi_slice_is(key, "grid") && device->chip_grid.height == 0) {
        device->chip_grid = figures;
    }
}

void twi_read_system_desc(twi_lexer *lexer, twi_mlir_device *device) {
    for (size_t depth = twi_accept(lexer, "<"); depth > 0 && twi_peek(lexer);) {
        const twi_slice word = twi_peek_word(lexer);
        const char next = *lexer->at;
        depth = depth + (next == '<') - (next == '>');
        lexer->at = next == '"' ? twi_string_end(lexer->at, lexer->end)
                                : lexer->at + twi_max(word.length, 1);
        device->is_blackhole |= twi_slice_is(word, "blackhole");
        if (word.length && twi_accept(lexer, "=")) {
            read_field(lexer, word, device);
        }
    }
}

void twi_read_worker_grid(twi_lexer *lexer, twi_mlir_device *device, twi_era *era) {
    if (!twi_accept(lexer, "=")) {
        return;
    }
    const twi_slice alias = twi_peek_alias(lexer);
    const twi_visit visit = twi_find_alias(lexer, alias) ? twi_enter_alias(lexer) : (twi_visit){0};
    const twi_slice name = twi_peek_word(lexer);
    lexer->at += name.length;
    twi_era_narrow(era, twi_dialect_era(name));
    if (twi_accept(lexer, "<")) {
        const tw_size2d grid = read_figures(lexer);
        device->worker_grid = device->worker_grid.height ? device->worker_grid : grid;
        if (twi_accept(lexer, ",") && twi_accept_word(lexer, "virt_to_physical_map")) {
            twi_era_narrow(era, twi_era_since(TWI_SINCE_G5));
        }
    }
    twi_leave_alias(lexer, visit);
}

static uint32_t stated_or(uint64_t stated, uint32_t fallback) {
    return stated ? (uint32_t)twi_min(stated, UINT32_MAX) : fallback;
}

bool twi_target_device(twi_mlir_target *target, const twi_mlir_device *device) {
    const tw_size2d grid = device->worker_grid.height ? device->worker_grid : device->chip_grid;
    tw_chip stated = {.size = sizeof stated}, chip;
    if ((!grid.height && !device->l1_bytes) ||
        tw_chip_from_name(device->is_blackhole ? "p150" : "n150", &stated, NULL) != TW_OK) {
        return false;
    }
    stated.name = device->is_blackhole ? "Blackhole" : "Wormhole";
    stated.grid_y = stated_or(grid.height, stated.grid_y);
    stated.grid_x = stated_or(grid.width, stated.grid_x);
    stated.l1_bytes = device->l1_bytes ? device->l1_bytes : stated.l1_bytes;
    stated.dram_banks = stated_or(device->dram_banks, stated.dram_banks);
    stated.dram_bank_bytes =
        device->dram_bank_bytes ? device->dram_bank_bytes : stated.dram_bank_bytes;
    stated.dram_alignment = stated_or(device->dram_alignment, stated.dram_alignment);
    if (twi_read_chip(&chip, &stated, NULL) != TW_OK) {
        return false;
    }
    target->chip = chip;
    target->l1_reserved = device->l1_reserved < chip.l1_bytes ? device->l1_reserved : 0;
    return true;
}
