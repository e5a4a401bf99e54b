/* The value in the middle of the library: some sources, a decoder for each, and a view of them.
 *
 * An array, a checkpoint's tensor, a .tensorbin file and a recipe's rule each give one. Packing,
 * converting, verifying, comparing and exporting each take one. A tensor holds no data: it says
 * where each value is, and the engine fetches them when a job runs. */
#ifndef TWI_TENSOR_TENSOR_H
#define TWI_TENSOR_TENSOR_H

#include "tensor/view.h"

typedef struct twi_tensor {
    twi_view view; /* Its boxes number the sources. */
    twi_source *sources;
    size_t source_count, source_capacity;
    /* The files or buffers that the sources number, borrowed. NULL: the tensor is in memory, and
     * whoever runs its plan supplies that. */
    const twi_input *inputs;
} twi_tensor;

/* Free a tensor even if making it failed. One that was only zeroed may be freed too. */
void twi_tensor_free(twi_tensor *tensor);

/* The elements of one source, the first at `offset`. Both count what twi_source says they do. */
tw_status twi_tensor_from_source(const tw_allocator *allocator, const twi_source *source,
                                 const tw_shape *shape, const int64_t *strides, uint64_t offset,
                                 twi_tensor *tensor, tw_error *error);
/* Checks a caller's array. The one source's `bytes` is what its buffer must hold. */
tw_status twi_tensor_from_array(const tw_allocator *allocator, const tw_array *array,
                                twi_tensor *tensor, tw_error *error);
/* The whole of a packed tensor. With no `piece_starts`, its pieces lie back to back. */
tw_status twi_tensor_from_packed(const tw_allocator *allocator, const tw_spec *spec,
                                 const uint64_t *piece_starts, twi_tensor *tensor, tw_error *error);
/* The one piece of a packed tensor that begins at byte `start`. */
tw_status twi_tensor_from_piece(const tw_allocator *allocator, const tw_spec *spec, uint64_t start,
                                twi_tensor *tensor, tw_error *error);

/* Appends a tensor of the same inputs along a dim. `other` is then fit only to be freed. */
tw_status twi_tensor_concat(twi_tensor *tensor, twi_tensor *other, uint32_t dim, tw_error *error);

/* arithmetic.c. Both round as PyTorch does on a CPU, where the constant is a Python number. They
 * take floats of up to 32 bits. They refuse to change the zeros of padding, which belong to no
 * source. */
tw_status twi_tensor_compute(twi_tensor *tensor, twi_operator kind, double constant,
                             tw_error *error);
tw_status twi_tensor_cast(twi_tensor *tensor, tw_dtype dtype, tw_error *error);

/* The dtype of the values. Sources of several are promoted, as PyTorch's `cat` does. */
tw_dtype twi_tensor_dtype(const twi_tensor *tensor);

/* Whether it leaves short gaps in a source, as the gate does where it alternates with `up`. */
bool twi_tensor_is_interleaved(const twi_tensor *tensor);

/* The job that packs the tensor for a spec. It borrows from both. To fill an array instead, give no
 * spec, and set the job's `array`. */
twi_job twi_tensor_job(const twi_tensor *tensor, const tw_spec *spec,
                       const tw_pack_options *options);

/* Fails if a file that the values come from has changed since it was opened. */
tw_status twi_tensor_check_unchanged(const twi_tensor *tensor, tw_error *error);

#endif
