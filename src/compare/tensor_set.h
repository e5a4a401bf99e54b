/* Named tensors to compare: one .tensorbin file, a tree of them, or a checkpoint. */
#ifndef TWI_COMPARE_TENSOR_SET_H
#define TWI_COMPARE_TENSOR_SET_H

#include "cache/replay/held_group.h"
#include "tensor/chunks.h"

typedef struct twi_set_entry {
    const char *name; /* Of its file; for a checkpoint, of the file that convert would write. */
    size_t stem_length;
    uint64_t bytes;
    /* With none of these, it is a .tensorbin file. */
    const twi_cache_plan *plan;
    const twi_planned_file *planned;
    const twi_held_tensor *held;
} twi_set_entry;

typedef struct twi_tensor_set {
    tw_context *context;
    const char *path;
    bool is_one_tensor; /* A file that holds only one. */
    twi_tree tree;
    tw_checkpoint *checkpoint;
    twi_cache_plan *plan;
    /* These come from by_account.c. */
    twi_recording recording;
    twi_readback readback;
    tw_error no_account;    /* Why the recording could not be had, or an empty text. */
    tw_error unlike;        /* How a checkpoint differs from the model of the cache, if it does. */
    tw_text held_names;     /* One after another, each with its NUL. */
    bool is_as_packed;      /* A checkpoint's values count as a recipe would store them. */
    twi_set_entry *entries; /* Sorted by stem, and then by name. */
    size_t count;
} twi_tensor_set;

/* Free the set even after a failure. */
tw_status twi_tensor_set_open(tw_context *context, const char *path, bool raw, twi_tensor_set *set,
                              tw_error *error);
void twi_tensor_set_free(twi_tensor_set *set);
void twi_tensor_set_sort(twi_tensor_set *set);
int twi_compare_stems(const twi_set_entry *a, const twi_set_entry *b);
/* Names a lone file by the longest end of its path that has a match in another set, so that it
 * finds its twin in a subfolder there. */
void twi_name_after_twin(twi_tensor_set *lone, const twi_tensor_set *other);

typedef struct twi_open_entry {
    tw_tensorbin *file;
    twi_open_group group;
    twi_weight weight;
    twi_tensor *tensor; /* Within one of those two. */
} twi_open_entry;

/* A held tensor comes in the shape `finer`. Close the entry even after a failure, and don't move
 * it. Closing a zeroed one does nothing. */
tw_status twi_entry_open(const twi_tensor_set *set, const twi_set_entry *entry,
                         const tw_shape *finer, twi_open_entry *open, tw_error *error);
void twi_entry_close(const twi_tensor_set *set, twi_open_entry *open);

#endif
