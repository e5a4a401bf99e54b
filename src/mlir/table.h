/* A hash table from pieces of text, which it does not copy, to numbers. */
#ifndef TWI_MLIR_TABLE_H
#define TWI_MLIR_TABLE_H

#include "base/memory.h"

#include <string.h>

typedef struct twi_slice {
    const char *start;
    size_t length;
} twi_slice;

static inline twi_slice twi_slice_between(const char *start, const char *end) {
    return (twi_slice){start, (size_t)(end - start)};
}

static inline bool twi_slice_starts(twi_slice slice, const char *prefix) {
    return slice.length >= strlen(prefix) && memcmp(slice.start, prefix, strlen(prefix)) == 0;
}

static inline bool twi_slice_is(twi_slice slice, const char *word) {
    return slice.length == strlen(word) && twi_slice_starts(slice, word);
}

/* Equal texts in different scopes are different keys, so leaving a scope costs nothing. */
typedef struct twi_table_key {
    twi_slice text;
    uint64_t scope;
} twi_table_key;

typedef struct twi_table {
    const tw_allocator *allocator;
    struct twi_table_slot *slots;
    size_t count, capacity;
} twi_table;

bool twi_table_get(const twi_table *table, twi_table_key key, size_t *value);
/* Adds or replaces. False if memory ran out. */
bool twi_table_set(twi_table *table, twi_table_key key, size_t value);
void twi_table_free(twi_table *table);

#endif
