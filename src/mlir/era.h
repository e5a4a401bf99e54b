/* Which compilers could have written a text. Rules and formulas changed within generations too, so
 * time is counted in the dates of tt-mlir's commits, written as numbers. */
#ifndef TWI_MLIR_ERA_H
#define TWI_MLIR_ERA_H

#include "tilewright/mlir.h"

enum {
    TWI_SINCE_G1 = 20241117,
    TWI_SINCE_G2 = 20241206,
    TWI_SINCE_L1_TILES_DEALT = 20241219,
    TWI_SINCE_RULE_V2 = 20250224,
    TWI_SINCE_SIGNED_TILES = 20250227,
    TWI_SINCE_MESH = 20250314,
    TWI_SINCE_PADDED_SHAPES = 20250328,
    TWI_SINCE_SHARD_SPEC = 20250516,
    TWI_SINCE_G3 = 20250617,
    TWI_SINCE_IGNORE_PHYSICAL = 20250620,
    TWI_SINCE_NO_SINGLE_BANK = 20250627,
    TWI_SINCE_RULE_V1 = 20250709,
    TWI_SINCE_NO_MESH_AXES = 20250729,
    TWI_SINCE_L1_SCALARS_DEALT = 20250909,
    TWI_SINCE_NO_SHARD_MODE = 20250929,
    TWI_SINCE_BOOL_TILES = 20251022,
    TWI_SINCE_G4 = 20251124,
    TWI_SINCE_ND = 20251229,
    TWI_SINCE_ND_KEYWORD = 20260107,
    TWI_SINCE_ND_SHARDED = 20260318,
    TWI_SINCE_G5 = 20260327,
    TWI_SINCE_G6 = 20260506,
    TWI_SINCE_SHARDED_DRAM = 20260511,
    TWI_TODAY = 99991231
};

/* Both ends are included. Contradicting evidence leaves `first` after `last`. */
typedef struct twi_era {
    uint32_t first, last;
} twi_era;

static inline twi_era twi_era_since(uint32_t date) {
    return (twi_era){date, TWI_TODAY};
}

static inline twi_era twi_era_between(uint32_t first, uint32_t end) {
    return (twi_era){first, end - 1};
}

static inline twi_era twi_era_before(uint32_t end) {
    return twi_era_between(TWI_SINCE_G1, end);
}

static inline twi_era twi_any_era(void) {
    return twi_era_since(TWI_SINCE_G1);
}

static inline bool twi_era_is_empty(twi_era era) {
    return era.first > era.last;
}

static inline void twi_era_narrow(twi_era *era, twi_era evidence) {
    era->first = era->first > evidence.first ? era->first : evidence.first;
    era->last = era->last < evidence.last ? era->last : evidence.last;
}

/* A text that mixes generations gets all the time between them. */
static inline twi_era twi_era_widened(twi_era era) {
    return twi_era_is_empty(era) ? (twi_era){era.last, era.first} : era;
}

twi_era twi_generation_era(uint32_t generation);
uint32_t twi_generation_at(uint32_t date);

/* "g6" or "g3 to g5", returned by value for use within one expression. */
typedef struct twi_era_text {
    char text[32];
} twi_era_text;

twi_era_text twi_era_label(twi_era era);

#endif
