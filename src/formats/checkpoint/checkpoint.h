/* The inside of a checkpoint: each tensor as a source for the engine. */
#ifndef TWI_FORMATS_CHECKPOINT_CHECKPOINT_H
#define TWI_FORMATS_CHECKPOINT_CHECKPOINT_H

#include "io/file.h"
#include "tilewright/files.h"

typedef struct twi_stored_tensor {
    char *name;
    /* The file's word for a dtype that we cannot read, such as "C64"; otherwise NULL. */
    const char *unsupported_dtype;
    tw_shape shape;
    bool fortran_order;
    twi_source source; /* Its `input` indexes the checkpoint's files and inputs. */
} twi_stored_tensor;

struct tw_checkpoint {
    tw_allocator allocator;
    char *path;      /* As it was given. */
    char *folder;    /* Where a config.json would be: for a Hugging Face cache, the snapshot. */
    char *left_out;  /* A sentence that names the folder's weights that were not read, or NULL. */
    twi_file *files; /* Each owns its path. */
    size_t file_count, file_capacity;
    twi_input *inputs;          /* One for each file, ready for twi_plan_run. */
    twi_stored_tensor *tensors; /* Sorted by name, with no name twice. */
    size_t tensor_count, tensor_capacity;
};

/* NULL if there is none. A binary search. */
const twi_stored_tensor *twi_checkpoint_lookup(const tw_checkpoint *checkpoint, const char *name);
/* Refuses a name that is missing, suggesting others, and an unsupported dtype. A NULL name means
 * the only tensor. */
tw_status twi_checkpoint_find(const tw_checkpoint *checkpoint, const char *name,
                              const twi_stored_tensor **tensor, tw_error *error);
/* In bytes, for twi_strided_box. */
void twi_stored_strides(const twi_stored_tensor *tensor, int64_t strides[TW_MAX_RANK]);

/* For the readers of each format. Appends a zeroed tensor in the last file; NULL if out of memory.
 */
twi_stored_tensor *twi_checkpoint_add(tw_checkpoint *checkpoint, const char *name, size_t length);

#endif
