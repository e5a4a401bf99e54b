/* Finding a config that TT-NN printed, among the words of a log. */
#ifndef TWI_FORMATS_SPEC_TEXT_PASTED_FIND_H
#define TWI_FORMATS_SPEC_TEXT_PASTED_FIND_H

#include "base/slice.h"

/* In order of preference, where a text holds several. */
typedef enum twi_pasted_kind {
    TWI_PASTED_TENSOR_SPEC,
    TWI_PASTED_MEMORY_CONFIG,
    TWI_PASTED_CONFIG_JSON,
    TWI_PASTED_SHARD_SPEC /* 2-D or ND. */
} twi_pasted_kind;

typedef struct twi_pasted {
    twi_pasted_kind kind;
    twi_slice text;
    size_t unclosed; /* The brackets that are still open where the whole text ends. */
    bool has_others; /* The whole text also holds a different config. */
} twi_pasted;

/* Takes the first config of the most preferred kind. False if there is none. */
bool twi_find_pasted(twi_slice text, twi_pasted *found);

/* Copies a config without the spaces, quotes, line breaks and colours that logs put in it, and with
 * commas where the profiler's CSV has semicolons. `out` needs room for the config's length. */
twi_slice twi_compact_pasted(twi_slice config, char *out);

#endif
