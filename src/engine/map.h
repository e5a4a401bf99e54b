/* Mapping: which physical rows and columns of the destination a box fills, and from where.
 *
 * A source offset is the sum of a part for the row and a part for the column, so the two sides are
 * mapped separately, by the same code. */
#ifndef TWI_ENGINE_MAP_H
#define TWI_ENGINE_MAP_H

#include "engine/engine.h"

typedef enum twi_side { TWI_ROWS, TWI_COLUMNS } twi_side;

/* The destination's logical geometry. */
typedef struct twi_logical_geometry {
    tw_shape piece_shape, whole_shape;
    twi_padding padding[2];
} twi_logical_geometry;

/* One or more of the destination's dims, merged where the box covers the inner ones whole. */
typedef struct twi_region_dim {
    uint32_t outermost; /* The first of those dims. */
    uint32_t first_axis, axis_count;
    uint64_t inner_size; /* The product of the others. */
    uint64_t size;       /* In one piece. */
    uint64_t origin, extent;
} twi_region_dim;

/* A box, simplified for mapping. */
typedef struct twi_region {
    uint32_t source;
    int64_t offset;
    uint32_t first_dim[3]; /* Of the rows, of the columns, and the end. */
    twi_region_dim dims[TW_MAX_RANK + 1];
    twi_axis axes[TWI_MAX_AXES];
} twi_region;

/* Consecutive physical rows or columns, whose offsets grow by a constant stride. */
typedef struct twi_span {
    uint64_t position, count;
    int64_t offset, stride;
} twi_span;

/* A walk over the spans of one side of a region, between two physical positions of a piece. */
typedef struct twi_walk {
    const twi_logical_geometry *geometry;
    const uint64_t *piece_origin;
    const twi_region *region;
    twi_side side;
    uint64_t position, end;
} twi_walk;

bool twi_box_is_empty(const twi_box *box);
void twi_region_from_box(const twi_logical_geometry *geometry, const twi_box *box,
                         twi_region *region);
/* The stride between neighbours along a side; 0 if there are none, or they are gathered. */
int64_t twi_region_stride(const twi_region *region, twi_side side);
/* False only if the walk has no spans. Takes constant time. */
bool twi_walk_may_hit(const twi_walk *walk);
/* The region's own offset is part of the rows' offsets. */
bool twi_walk_next(twi_walk *walk, twi_span *span);

/* How many logical rows or columns, from this one on, have no padding between them. */
uint64_t twi_unbroken_count(const twi_padding *padding, uint64_t logical);

#endif
