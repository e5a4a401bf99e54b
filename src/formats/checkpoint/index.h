/* The index of a split checkpoint, which says what file holds each tensor. */
#ifndef TWI_FORMATS_CHECKPOINT_INDEX_H
#define TWI_FORMATS_CHECKPOINT_INDEX_H

#include "io/json_reader.h"
#include "tilewright/files.h"

typedef struct twi_index {
    char *path;
    json_t *root, *weight_map;
    const char **files; /* Sorted, each once, and each inside the index's folder. */
    size_t file_count;
} twi_index;

/* Close the index even if this fails. */
tw_status twi_index_open(const tw_allocator *allocator, const char *folder, const char *name,
                         twi_index *index, tw_error *error);
void twi_index_close(const tw_allocator *allocator, twi_index *index);

/* Adds and sorts the tensors of the index's files, which lie in the checkpoint's folder. */
tw_status twi_index_follow(tw_checkpoint *checkpoint, const twi_index *index, tw_error *error);

/* Adds and sorts the tensors of one file or index in the checkpoint's folder. `folder` is that
 * folder, or NULL if `name` is the whole path. */
tw_status twi_checkpoint_add_named(tw_checkpoint *checkpoint, const char *folder, const char *name,
                                   tw_error *error);

#endif
