#include "base/memory.h"

#include "base/arith.h"

#include <string.h>

void *twi_alloc_uninitialised(const tw_allocator *allocator, uint64_t bytes) {
    if (bytes > PTRDIFF_MAX) {
        return NULL;
    }
    return allocator->allocate(allocator->user, (size_t)twi_max(bytes, 1));
}

void *twi_alloc(const tw_allocator *allocator, uint64_t count, size_t item_bytes) {
    const uint64_t bytes = twi_mul(count, item_bytes);
    void *memory = twi_alloc_uninitialised(allocator, bytes);
    return memory ? memset(memory, 0, bytes) : NULL;
}

void twi_free(const tw_allocator *allocator, void *memory) {
    if (memory) {
        allocator->release(allocator->user, memory);
    }
}

void *twi_duplicate(const tw_allocator *allocator, const void *items, uint64_t count,
                    size_t item_bytes) {
    const uint64_t bytes = twi_mul(count, item_bytes);
    void *copy = twi_alloc_uninitialised(allocator, bytes);
    return copy && bytes ? memcpy(copy, items, bytes) : copy;
}

char *twi_duplicate_string(const tw_allocator *allocator, const char *text, size_t length) {
    char *copy = twi_alloc(allocator, twi_add(length, 1), 1);
    return copy && length ? memcpy(copy, text, length) : copy;
}

bool twi_reserve(const tw_allocator *allocator, void *items_address, size_t *capacity,
                 size_t needed, size_t item_bytes) {
    if (needed <= *capacity) {
        return true;
    }
    const uint64_t grown = twi_max(twi_max(needed, 8), twi_mul(*capacity, 2));
    void *larger = twi_alloc(allocator, grown, item_bytes);
    if (!larger) {
        return false;
    }
    void *items;
    memcpy(&items, items_address, sizeof items);
    if (items) {
        memcpy(larger, items, *capacity * item_bytes);
        twi_free(allocator, items);
    }
    memcpy(items_address, &larger, sizeof larger);
    *capacity = (size_t)grown;
    return true;
}
