/* A cache, read back as the tensors of its model. The plan that made each file says which of a
 * tensor's elements went where, and tensor/inverse.h turns that round. */
#ifndef TWI_CACHE_READBACK_H
#define TWI_CACHE_READBACK_H

#include "cache/replay/recording.h"
#include "tensor/inverse.h"

#include <stdatomic.h>

/* A tied model stores one matrix, but its cache has an embedding and a head, often in two dtypes.
 */
typedef enum twi_role { TWI_ROLE_OWN, TWI_ROLE_HEAD, TWI_ROLE_EMBEDDING } twi_role;

/* All that a cache holds of one tensor, in one role and one dtype. */
typedef struct twi_held_tensor {
    const twi_logical_tensor *logical;
    twi_role role;
    uint64_t
        arithmetic; /* A hash of what was done to the values, other than casts; 0 if nothing. */
    tw_dtype dtype;
    twi_inverse inverse;
} twi_held_tensor;

typedef struct twi_held_file {
    const char *name;
    uint64_t checksum;
    tw_spec *spec;
    atomic_bool is_checked;
} twi_held_file;

typedef struct twi_readback {
    tw_context *context;
    const char *folder;
    twi_held_file *files;
    size_t file_count, file_capacity;
    twi_held_tensor *held; /* Sorted by their fields, in that order. */
    size_t count, capacity;
} twi_readback;

/* Turns the recording's models into outlines, so its plans can no longer read a checkpoint. It must
 * outlive the readback. Free that even after a failure. */
tw_status twi_readback_create(twi_recording *recording, twi_readback *readback, tw_error *error);
/* Accepts one that is zeroed. */
void twi_readback_free(twi_readback *readback);
/* By name, role and arithmetic. */
int twi_compare_held(const twi_held_tensor *a, const twi_held_tensor *b);

#endif
