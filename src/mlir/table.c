#include "mlir/table.h"

#include "base/arith.h"

typedef struct twi_table_slot {
    twi_table_key key;
    size_t value;
} slot;

static uint64_t mix(uint64_t hash, uint64_t word) {
    hash = (hash ^ word) * UINT64_C(0x9E3779B97F4A7C15);
    hash = (hash ^ hash >> 32) * UINT64_C(0xD6E8FEB86659FD93);
    return hash ^ hash >> 29;
}

static uint64_t hash_key(twi_table_key key, uint64_t seed) {
    uint64_t hash = mix(mix(seed, key.scope), key.text.length);
    for (size_t at = 0; at < key.text.length; at += sizeof hash) {
        uint64_t word = 0;
        memcpy(&word, key.text.start + at, twi_min(sizeof word, key.text.length - at));
        hash = mix(hash, word);
    }
    return hash;
}

static bool keys_equal(twi_table_key a, twi_table_key b) {
    return a.scope == b.scope && twi_slice_equal(a.text, b.text);
}

/* The key's slot, or the empty one where it belongs. The table's address seeds the hash, so that a
 * file cannot be written to make its names collide. */
static slot *find_slot(const twi_table *table, twi_table_key key) {
    for (uint64_t at = hash_key(key, (uintptr_t)table->slots);; at++) {
        slot *candidate = &table->slots[at & (table->capacity - 1)];
        if (!candidate->key.text.start || keys_equal(candidate->key, key)) {
            return candidate;
        }
    }
}

static bool grow(twi_table *table) {
    twi_table larger = *table;
    larger.capacity = (size_t)twi_max(16, 2 * table->capacity);
    larger.slots = twi_alloc(table->allocator, larger.capacity, sizeof(slot));
    if (!larger.slots) {
        return false;
    }
    for (size_t i = 0; i < table->capacity; i++) {
        if (table->slots[i].key.text.start) {
            *find_slot(&larger, table->slots[i].key) = table->slots[i];
        }
    }
    twi_free(table->allocator, table->slots);
    *table = larger;
    return true;
}

bool twi_table_get(const twi_table *table, twi_table_key key, size_t *value) {
    const slot *found = table->count ? find_slot(table, key) : NULL;
    if (!found || !found->key.text.start) {
        return false;
    }
    *value = found->value;
    return true;
}

bool twi_table_set(twi_table *table, twi_table_key key, size_t value) {
    if (4 * table->count >= 3 * table->capacity && !grow(table)) {
        return false;
    }
    slot *found = find_slot(table, key);
    table->count += !found->key.text.start;
    *found = (slot){key, value};
    return true;
}

void twi_table_free(twi_table *table) {
    twi_free(table->allocator, table->slots);
    *table = (twi_table){.allocator = table->allocator};
}
