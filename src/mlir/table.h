/* A hash table from pieces of text, which it does not copy, to numbers. */
#ifndef TWI_MLIR_TABLE_H
#define TWI_MLIR_TABLE_H

#include "base/memory.h"
#include "base/slice.h"

#include <string.h>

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
