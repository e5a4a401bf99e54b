/* qsort and bsearch for arrays that may be NULL when empty, which the C library forbids. */
#ifndef TWI_BASE_SORT_H
#define TWI_BASE_SORT_H

#include <stdlib.h>

typedef int (*twi_compare)(const void *left, const void *right);

static inline void twi_sort(void *items, size_t count, size_t item_bytes, twi_compare compare) {
    if (count > 1) {
        qsort(items, count, item_bytes, compare);
    }
}

static inline void *twi_search(const void *key, const void *items, size_t count, size_t item_bytes,
                               twi_compare compare) {
    return count > 0 ? bsearch(key, items, count, item_bytes, compare) : NULL;
}

#endif
