/* Reading one of a model's tensors out of the cache files that hold it. */
#ifndef TWI_CACHE_HELD_GROUP_H
#define TWI_CACHE_HELD_GROUP_H

#include "cache/replay/readback.h"
#include "formats/tensorbin/tensorbin.h"

/* Some held tensors that are put together as one, in a shape that is fine enough for them all. */
typedef struct twi_held_group {
    const twi_held_tensor *held;
    size_t count;
    tw_shape shape;
} twi_held_group;

/* The number of elements that the group lacks. */
tw_status twi_count_missing(const twi_readback *readback, const twi_held_group *group,
                            uint64_t *missing, tw_error *error);

typedef struct twi_open_group {
    twi_assembly assembly; /* Its tensor reads the values. */
    twi_input *inputs;
    tw_tensorbin **files;
    size_t file_count;
} twi_open_group;

/* Opens the group's files, and checks each against its checksum the first time. What they lack
 * comes from `rest`, a tensor of the checkpoint's `input_count` inputs, or with none is zero. Close
 * the group even after a failure. Any thread may call this. */
tw_status twi_group_open(const twi_readback *readback, const twi_held_group *group,
                         twi_tensor *rest, size_t input_count, twi_open_group *open,
                         tw_error *error);
/* Accepts one that is zeroed. */
void twi_group_close(const twi_readback *readback, twi_open_group *open);

#endif
