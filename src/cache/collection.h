/* Named tensors to compare: one .tensorbin file, a folder of them, or a checkpoint. */
#ifndef TWI_CACHE_COLLECTION_H
#define TWI_CACHE_COLLECTION_H

#include "cache/conversion.h"
#include "cache/windows.h"
#include "formats/folder.h"

typedef struct twi_member {
    const char *name; /* Of its file; for a checkpoint, of the file that convert would write. */
    size_t stem_length;
    uint64_t bytes;
    const twi_planned_file *planned; /* NULL for a .tensorbin file. */
} twi_member;

typedef struct twi_collection {
    tw_context *context;
    const char *path;
    bool is_one_tensor; /* A file that holds only one. */
    twi_names file_names;
    tw_checkpoint *checkpoint;
    twi_conversion *conversion;
    twi_member *members; /* Sorted by stem, and then by name. */
    size_t count;
} twi_collection;

/* Free the collection even after a failure. */
tw_status twi_collection_open(tw_context *context, const char *path, twi_collection *collection,
                              tw_error *error);
void twi_collection_free(twi_collection *collection);
int twi_compare_stems(const twi_member *a, const twi_member *b);

typedef struct twi_open_member {
    tw_tensorbin *file;
    twi_weight weight;
    twi_reader reader;
} twi_open_member;

/* Close it even after a failure, and don't move it. Closing a zeroed one does nothing. */
tw_status twi_member_open(const twi_collection *collection, const twi_member *member,
                          twi_open_member *open, tw_error *error);
void twi_member_close(twi_open_member *open);

#endif
