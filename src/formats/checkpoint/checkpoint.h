/* The inside of a checkpoint: its files, and its tensors as they are stored. model.h has them as
 * the model sees them. */
#ifndef TWI_FORMATS_CHECKPOINT_CHECKPOINT_H
#define TWI_FORMATS_CHECKPOINT_CHECKPOINT_H

#include "base/slice.h"
#include "io/file.h"
#include "tensor/tensor.h"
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
    /* An outline has no folder and no files: only the tensors of a model, and its config or NULL.
     */
    bool is_outline;
    struct json_t *outline_config;
};

/* NULL if there is none. A binary search. */
const twi_stored_tensor *twi_checkpoint_lookup(const tw_checkpoint *checkpoint, const char *name);
/* The same for the name that is `start` and then `end`. */
const twi_stored_tensor *twi_checkpoint_lookup_joined(const tw_checkpoint *checkpoint,
                                                      twi_slice start, const char *end);
/* A tensor's name up to and with its last dot, and what follows that. */
twi_slice twi_module_of(twi_slice name);
twi_slice twi_leaf_of(twi_slice name);
/* Refuses a name that is missing, suggesting others, and an unsupported dtype. A NULL name means
 * the only tensor. */
tw_status twi_checkpoint_find(const tw_checkpoint *checkpoint, const char *name,
                              const twi_stored_tensor **tensor, tw_error *error);
const char *twi_stored_dtype_name(const twi_stored_tensor *tensor);
/* Refuses an unsupported dtype. Free the tensor even after a failure. */
tw_status twi_tensor_from_stored(const tw_checkpoint *checkpoint, const twi_stored_tensor *stored,
                                 twi_tensor *tensor, tw_error *error);

/* The name most like a missing one, among those that twi_suggest_name was given. */
typedef struct twi_suggestion {
    const char *wanted, *closest;
    size_t score;
} twi_suggestion;

void twi_suggest_name(twi_suggestion *suggestion, const char *name);
/* The status is TW_ERROR_NOT_FOUND. */
void twi_set_no_such_tensor(const tw_checkpoint *checkpoint, const twi_suggestion *suggestion,
                            tw_error *error);

/* For the containers' readers. Appends a zeroed tensor in the last file; NULL if out of memory. */
twi_stored_tensor *twi_checkpoint_add(tw_checkpoint *checkpoint, const char *name, size_t length);
/* Sorts the tensors, and refuses a name that is there twice. */
tw_status twi_checkpoint_sort(tw_checkpoint *checkpoint, tw_error *error);

#endif
