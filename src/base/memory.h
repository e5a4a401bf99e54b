/* Every allocation goes through an allocator, which twi_allocator() takes from a context. An
 * object that outlives its call keeps a copy of the allocator. */
#ifndef TWI_BASE_MEMORY_H
#define TWI_BASE_MEMORY_H

#include "tilewright/context.h"

/* Never NULL: no context gives malloc and free. */
const tw_allocator *twi_allocator(const tw_context *context);

/* Zeroed. NULL only on failure or overflow, also for a count of 0. */
void *twi_alloc(const tw_allocator *allocator, uint64_t count, size_t item_bytes);
void *twi_alloc_uninitialised(const tw_allocator *allocator, uint64_t bytes);
/* `allocator` may lie inside `memory`. */
void twi_free(const tw_allocator *allocator, void *memory);

void *twi_duplicate(const tw_allocator *allocator, const void *items, uint64_t count,
                    size_t item_bytes);
/* A terminated copy of `length` bytes. */
char *twi_duplicate_string(const tw_allocator *allocator, const char *text, size_t length);

/* Makes room for `needed` items in a growing array, whose new items are zero. `items_address`
 * points to the array's pointer. On failure returns false, and the array is as it was. */
bool twi_reserve(const tw_allocator *allocator, void *items_address, size_t *capacity,
                 size_t needed, size_t item_bytes);

#endif
