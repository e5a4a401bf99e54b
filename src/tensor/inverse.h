/* Running a view backwards: from the packed files that hold a tensor's values, to that tensor.
 *
 * A box pairs two strided walks, one through its source and one through its destination, so it
 * reads as well in either direction. The difficulty is the shape. A box must cover a rectangle of
 * its destination, but the even columns of a matrix are no rectangle. They are one in the shape
 * [rows, columns / 2, 2], though, which has the same elements in the same order. So the inverse is
 * given in a finer shape, with one dim for each stride that any box has in the source. Whoever
 * writes or compares the elements in order never needs the coarser one. */
#ifndef TWI_TENSOR_INVERSE_H
#define TWI_TENSOR_INVERSE_H

#include "tensor/tensor.h"

/* One piece of a packed tensor that lies in a file. */
typedef struct twi_piece_place {
    uint32_t file, piece;
} twi_piece_place;

/* Some elements of the original, and where one piece holds them. All counts are of elements. */
typedef struct twi_holding {
    twi_piece_place place;
    uint64_t first, first_in_piece;
    uint32_t axis_count;
    struct {
        uint64_t size, stride, stride_in_piece;
    } axes[TW_MAX_RANK];
} twi_holding;

typedef struct twi_inverse {
    twi_holding *holdings;
    size_t count, capacity;
} twi_inverse;

/* Adds one box of a view that is cropped to a piece, and whose source is dense and row-major, with
 * `unit` to an element. A box that cannot be inverted is left out, and its elements are then
 * missing. */
tw_status twi_inverse_add(const tw_allocator *allocator, twi_inverse *inverse, const twi_box *box,
                          uint32_t unit, const tw_shape *piece_shape, twi_piece_place place,
                          tw_error *error);

/* Makes `shape` fine enough for the inverse too. Begin with the volume as one dim. False, with the
 * shape unchanged, if no shape will do. */
bool twi_refine_shape(const twi_inverse *inverse, tw_shape *shape);
/* Whether two inverses hold any element in common. The shape must be fine enough for both. */
bool twi_inverses_overlap(const twi_inverse *a, const twi_inverse *b, const tw_shape *shape);

/* A tensor that is being put together from inverses. Where they overlap, the first wins. */
typedef struct twi_assembly {
    twi_tensor tensor;
    struct twi_gap *gaps; /* The rectangles that nothing has filled yet. */
    size_t gap_count, gap_capacity;
} twi_assembly;

/* Free it even after a failure. */
tw_status twi_assembly_begin(const tw_allocator *allocator, const tw_shape *shape,
                             twi_assembly *assembly, tw_error *error);
void twi_assembly_free(twi_assembly *assembly);
/* Fills what it can from one holding, whose piece `source` reads. */
tw_status twi_assembly_add(twi_assembly *assembly, const twi_holding *holding,
                           const twi_source *source, tw_error *error);
/* Fills all the rest from a tensor of the same volume, which is reshaped on the way. */
tw_status twi_assembly_fill(twi_assembly *assembly, twi_tensor *rest, tw_error *error);

#endif
