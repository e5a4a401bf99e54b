#include "engine/map.h"

#include "base/arith.h"

twi_box twi_strided_box(uint32_t source, const tw_shape *shape, const int64_t *strides) {
    twi_box box = {.source = source, .axis_count = shape->rank};
    for (uint32_t dim = 0; dim < shape->rank; dim++) {
        box.axes[dim] = (twi_axis){.dim = dim, .size = shape->dims[dim], .stride = strides[dim]};
    }
    return box;
}

bool twi_box_is_empty(const twi_box *box) {
    for (uint32_t i = 0; i < box->axis_count; i++) {
        if (box->axes[i].size == 0) {
            return true;
        }
    }
    return false;
}

static void append_axis(twi_region *region, twi_region_dim *dim, twi_axis axis) {
    if (axis.size == 1) {
        region->offset += axis.indices ? axis.indices[0] * axis.stride : 0;
        return;
    }
    twi_axis *next = &region->axes[dim->first_axis + dim->axis_count];
    if (dim->axis_count > 0 && !axis.indices && !next[-1].indices &&
        next[-1].stride == axis.stride * (int64_t)axis.size) {
        next[-1].size *= axis.size;
        next[-1].stride = axis.stride;
    } else {
        *next = axis;
        dim->axis_count++;
    }
}

void twi_region_from_box(const twi_logical_geometry *geometry, const twi_box *box,
                         twi_region *region) {
    const uint32_t rank = geometry->whole_shape.rank;
    region->source = box->source;
    region->offset = box->offset;
    twi_region_dim *dim = NULL;
    uint32_t dim_count = 0;
    for (uint32_t d = 0, first = 0, end = 0; d < rank; d++, first = end) {
        uint64_t extent = 1;
        for (; end < box->axis_count && box->axes[end].dim == d; end++) {
            extent *= box->axes[end].size;
        }
        const uint64_t size = geometry->piece_shape.dims[d];
        if (dim && d + 1 < rank && extent == size && size == geometry->whole_shape.dims[d]) {
            dim->inner_size *= size;
            dim->size *= size;
            dim->origin *= size;
            dim->extent *= size;
        } else {
            const uint32_t first_axis = dim ? dim->first_axis + dim->axis_count : 0;
            dim = &region->dims[dim_count++];
            *dim = (twi_region_dim){d, first_axis, 0, 1, size, box->origin[d], extent};
        }
        for (uint32_t i = first; i < end; i++) {
            append_axis(region, dim, box->axes[i]);
        }
    }
    region->first_dim[TWI_ROWS] = 0;
    region->first_dim[TWI_COLUMNS] = dim_count ? dim_count - 1 : 0;
    region->first_dim[TWI_COLUMNS + 1] = dim_count;
}

int64_t twi_region_stride(const twi_region *region, twi_side side) {
    if (region->first_dim[side] == region->first_dim[side + 1]) {
        return 0;
    }
    const twi_region_dim *dim = &region->dims[region->first_dim[side + 1] - 1];
    if (dim->axis_count == 0) {
        return 0;
    }
    const twi_axis *axis = &region->axes[dim->first_axis + dim->axis_count - 1];
    return axis->indices ? 0 : axis->stride;
}

/* Most quotients here are 0, and a comparison is much cheaper than a division. */
static uint64_t split_off(uint64_t *value, uint64_t radix) {
    /* NOLINTNEXTLINE(clang-analyzer-core.DivideZero): sizes and periods are never 0. */
    const uint64_t quotient = *value < radix ? 0 : *value / radix;
    const uint64_t digit = *value - quotient * radix;
    *value = quotient;
    return digit;
}

uint64_t twi_unbroken_count(const twi_padding *padding, uint64_t logical) {
    const uint64_t left = padding->logical_count - logical;
    return twi_min(padding->logical_period - split_off(&logical, padding->logical_period), left);
}

static uint64_t piece_start(const twi_walk *walk, const twi_region_dim *dim) {
    return walk->piece_origin[dim->outermost] * dim->inner_size;
}

bool twi_walk_may_hit(const twi_walk *walk) {
    const twi_region *region = walk->region;
    uint64_t first = 0;
    uint64_t last = 0;
    for (uint32_t d = region->first_dim[walk->side]; d < region->first_dim[walk->side + 1]; d++) {
        const twi_region_dim *dim = &region->dims[d];
        const uint64_t start = piece_start(walk, dim);
        const uint64_t low = twi_max(dim->origin, start);
        const uint64_t high = twi_min(dim->origin + dim->extent, start + dim->size);
        if (low >= high) {
            return false;
        }
        first = first * dim->size + (low - start);
        last = last * dim->size + (high - 1 - start);
    }
    const twi_padding *padding = &walk->geometry->padding[walk->side];
    return first < twi_logical_before(padding, walk->end) &&
           last >= twi_logical_before(padding, walk->position);
}

/* Adds a dim's part to the span's offset. The innermost dim also sets the stride. */
static void apply_axes(const twi_region *region, const twi_region_dim *dim, uint64_t index,
                       bool innermost, twi_span *span) {
    for (uint32_t i = dim->axis_count; i-- > 0;) {
        const twi_axis *axis = &region->axes[dim->first_axis + i];
        const uint64_t step = split_off(&index, axis->size);
        span->offset += (axis->indices ? axis->indices[step] : (int64_t)step) * axis->stride;
        if (innermost && i + 1 == dim->axis_count) {
            span->stride = axis->stride;
            span->count = twi_min(span->count, axis->indices ? 1 : axis->size - step);
        }
    }
}

/* Whether a logical row or column is in the region. Shortens the span to those that are alike. */
static bool locate(const twi_walk *walk, uint64_t logical, twi_span *span) {
    const twi_region *region = walk->region;
    const uint32_t end = region->first_dim[walk->side + 1];
    for (uint32_t d = end; d-- > region->first_dim[walk->side];) {
        const twi_region_dim *dim = &region->dims[d];
        const uint64_t in_piece = split_off(&logical, dim->size);
        const uint64_t index = piece_start(walk, dim) + in_piece;
        const bool before = index < dim->origin;
        const bool inside = !before && index - dim->origin < dim->extent;
        if (d + 1 == end) {
            span->count = twi_min(span->count, dim->size - in_piece);
            if (before || inside) {
                span->count =
                    twi_min(span->count, dim->origin + (inside ? dim->extent : 0) - index);
            }
        }
        if (!inside) {
            return false;
        }
        apply_axes(region, dim, index - dim->origin, d + 1 == end, span);
    }
    return true;
}

bool twi_walk_next(twi_walk *walk, twi_span *span) {
    const twi_padding *padding = &walk->geometry->padding[walk->side];
    while (walk->position < walk->end) {
        uint64_t period = walk->position;
        const uint64_t within = split_off(&period, padding->physical_period);
        const uint64_t logical = period * padding->logical_period + within;
        if (within >= padding->logical_period) {
            walk->position += padding->physical_period - within;
            continue;
        }
        if (logical >= padding->logical_count) {
            break;
        }
        const uint64_t unbroken =
            twi_min(padding->logical_period - within, padding->logical_count - logical);
        *span = (twi_span){.position = walk->position,
                           .count = twi_min(unbroken, walk->end - walk->position),
                           .offset = walk->side == TWI_ROWS ? walk->region->offset : 0};
        const bool inside = locate(walk, logical, span);
        walk->position += span->count;
        if (inside) {
            return true;
        }
    }
    return false;
}
