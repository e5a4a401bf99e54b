/* Finding the files at every depth below a folder. */
#ifndef TWI_IO_TREE_H
#define TWI_IO_TREE_H

#include "io/folder.h"

typedef struct twi_unlisted_folder {
    char *name;
    int error_number;
} twi_unlisted_folder;

/* Names are paths from the root, and each list is sorted. */
typedef struct twi_tree {
    twi_string_list files;
    twi_string_list marked; /* Folders, each with its final slash. The root is "". */
    twi_unlisted_folder *unlisted;
    size_t unlisted_count, unlisted_capacity;
} twi_tree;

/* Finds the names that end in `suffix`, and marks the folders that hold a name that begins with
 * `marker`, which may be NULL. Links are followed, but never to a folder above the root. A folder
 * with several names is listed once, under one without links if it has one. Only the root must be
 * readable: other folders that are not go in `unlisted`. Free the tree even after a failure. */
tw_status twi_tree_walk(const tw_allocator *allocator, const char *root, const char *suffix,
                        const char *marker, twi_tree *tree, tw_error *error);
/* Sets `error` to the reason why a folder is unlisted. */
void twi_explain_unlisted(const twi_unlisted_folder *folder, tw_error *error);
void twi_tree_free(const tw_allocator *allocator, twi_tree *tree);

#endif
