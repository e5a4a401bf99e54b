/* A tensor that exists only as boxes of its sources. Transforms rearrange the boxes and touch no
 * data, so any chain of them costs the engine one pass. What no box covers is zero. */
#ifndef TWI_TENSOR_VIEW_H
#define TWI_TENSOR_VIEW_H

#include "engine/engine.h"

/* This is enough for 1,024 experts, with gate and up fused for 32 devices. */
enum { TWI_MAX_VIEW_BOXES = 1 << 16 };

typedef struct twi_view {
    const tw_allocator *allocator;
    tw_shape shape;
    twi_box *boxes; /* Disjoint. None is empty, and no axis has size 1. */
    size_t count, capacity;
} twi_view;

/* A view that was zeroed, or whose last transform failed, may be freed too. */
void twi_view_free(twi_view *view);
tw_status twi_view_add(twi_view *view, const twi_box *box, tw_error *error);
/* The number of elements that some box covers. */
uint64_t twi_view_covered(const twi_view *view);
/* The part that begins at `origin` and has `shape`, which must lie inside the view. */
tw_status twi_view_crop(const twi_view *view, const uint64_t *origin, const tw_shape *shape,
                        twi_view *cropped, tw_error *error);

/* The rest work in place. Dims must exist; sizes are checked. */
void twi_view_permute(twi_view *view, const uint32_t *order);
/* Puts dims of size 1 in front, up to `rank`. */
void twi_view_add_leading_dims(twi_view *view, uint32_t rank);
void twi_view_transpose(twi_view *view, uint32_t a, uint32_t b);
tw_status twi_view_slice(twi_view *view, uint32_t dim, uint64_t begin, uint64_t end,
                         tw_error *error);
tw_status twi_view_pad(twi_view *view, uint32_t dim, uint64_t before, uint64_t size,
                       tw_error *error);
tw_status twi_view_concat(twi_view *view, const twi_view *other, uint32_t dim, tw_error *error);
/* Repeats a dim of size 1. */
tw_status twi_view_expand(twi_view *view, uint32_t dim, uint64_t size, tw_error *error);
/* Turns one dim into [outer, size / outer], and back. */
tw_status twi_view_split(twi_view *view, uint32_t dim, uint64_t outer, tw_error *error);
tw_status twi_view_merge(twi_view *view, uint32_t dim, tw_error *error);
tw_status twi_view_reshape(twi_view *view, const tw_shape *shape, tw_error *error);

#endif
