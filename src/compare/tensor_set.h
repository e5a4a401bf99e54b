/* Named tensors to compare: one .tensorbin file, a tree of them, or a checkpoint. */
#ifndef TWI_COMPARE_TENSOR_SET_H
#define TWI_COMPARE_TENSOR_SET_H

#include "cache/cache_plan.h"
#include "formats/tensorbin/tensorbin.h"
#include "io/tree.h"
#include "tensor/chunks.h"

typedef struct twi_set_entry {
    const char *name; /* Of its file; for a checkpoint, of the file that convert would write. */
    size_t stem_length;
    uint64_t bytes;
    const twi_planned_file *planned; /* NULL for a .tensorbin file. */
} twi_set_entry;

typedef struct twi_tensor_set {
    tw_context *context;
    const char *path;
    bool is_one_tensor; /* A file that holds only one. */
    twi_tree tree;
    tw_checkpoint *checkpoint;
    twi_cache_plan *plan;
    twi_set_entry *entries; /* Sorted by stem, and then by name. */
    size_t count;
} twi_tensor_set;

/* Free the set even after a failure. */
tw_status twi_tensor_set_open(tw_context *context, const char *path, bool raw, twi_tensor_set *set,
                              tw_error *error);
void twi_tensor_set_free(twi_tensor_set *set);
int twi_compare_stems(const twi_set_entry *a, const twi_set_entry *b);
/* Names a lone file by the longest end of its path that has a match in another set, so that it
 * finds its twin in a subfolder there. */
void twi_name_after_twin(twi_tensor_set *lone, const twi_tensor_set *other);

typedef struct twi_open_entry {
    tw_tensorbin *file;
    twi_weight weight; /* Of a .tensorbin file, it has only the tensor. */
} twi_open_entry;

/* Close it even after a failure. Closing a zeroed one does nothing. */
tw_status twi_entry_open(const twi_tensor_set *set, const twi_set_entry *entry,
                         twi_open_entry *open, tw_error *error);
void twi_entry_close(twi_open_entry *open);

#endif
