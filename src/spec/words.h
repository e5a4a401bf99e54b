/* The words for a spec's enums. JSON, MLIR and reports use them as they are, and TT-NN in capitals.
 */
#ifndef TWI_SPEC_WORDS_H
#define TWI_SPEC_WORDS_H

#include "base/text.h"
#include "tilewright/spec.h"

/* Indexed by the enums of tilewright/spec.h. Each list ends with NULL. */
extern const char *const twi_layout_words[];
extern const char *const twi_memory_layout_words[];
extern const char *const twi_buffer_words[];
extern const char *const twi_shard_mode_words[];
extern const char *const twi_orientation_words[];
extern const char *const twi_strategy_words[];

/* "height_sharded" where twi_memory_layout_words has "height". */
extern const char *const twi_long_memory_layout_words[];

/* A word as TT-NN spells it: "L1_SMALL". */
twi_label twi_ttnn_word(const char *word);

#endif
