#include "mlir/era.h"

#include <inttypes.h>
#include <stdio.h>

static const uint32_t starts[TW_MLIR_CURRENT_GENERATION + 1] = {
    TWI_SINCE_G1, TWI_SINCE_G2, TWI_SINCE_G3, TWI_SINCE_G4,
    TWI_SINCE_G5, TWI_SINCE_G6, TWI_TODAY + 1};

twi_era twi_generation_era(uint32_t generation) {
    return twi_era_between(starts[generation - 1], starts[generation]);
}

uint32_t twi_generation_at(uint32_t date) {
    uint32_t generation = 1;
    while (generation < TW_MLIR_CURRENT_GENERATION && date >= starts[generation]) {
        generation++;
    }
    return generation;
}

twi_era_text twi_era_label(twi_era era) {
    const uint32_t first = twi_generation_at(twi_era_widened(era).first);
    const uint32_t last = twi_generation_at(twi_era_widened(era).last);
    twi_era_text label;
    if (first == last) {
        snprintf(label.text, sizeof label.text, "g%" PRIu32, first);
    } else {
        snprintf(label.text, sizeof label.text, "g%" PRIu32 " to g%" PRIu32, first, last);
    }
    return label;
}
