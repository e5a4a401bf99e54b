/* The algebra of boxes.
 *
 * NumPy's strides can show a slice or a transpose, but not the RoPE order, a join or padding, so it
 * copies for those. A view here never copies, because it allows two things more.
 *
 * First, several axes may share a dim, like the digits of a number. Hugging Face stores a head of 8
 * rows as two halves, and Meta's RoPE interleaves them. That is one dim with two axes:
 *
 *     axes {size 4, stride 1} {size 2, stride 4}    read rows    0 4 1 5 2 6 3 7
 *
 * Second, a view is a list of such boxes, each with its own source and origin. Joining appends the
 * other view's boxes, and padding moves the origins. What no box covers is zero.
 *
 * Four primitives then give every transform:
 *
 * - Permute reorders the axes. It never adds a box.
 * - Slice shortens a dim's outer axis. Where the cut falls inside a step of that axis, the box
 *   becomes a head, a body and a tail. The head and the tail are cut likewise, one axis further in.
 * - Split makes two dims of one, by handing the inner axes to the new dim. An axis that straddles
 *   the new edge is cut in two if its size allows, and otherwise the box is.
 * - Merge makes one dim of two. A box that spans the inner dim only relabels its axes. Any other
 *   becomes one box for each of its rows.
 *
 * Merging is the only one that can multiply boxes without bound, so a reshape merges only the dims
 * that it must, and a view has a limit. After each primitive, neighbouring axes that step as one
 * are joined again, which keeps the engine's runs long. */
#include "tensor/view.h"

#include "base/arith.h"
#include "base/error.h"
#include "base/memory.h"

#include <string.h>

void twi_view_free(twi_view *view) {
    if (view->boxes) {
        twi_free(view->allocator, view->boxes);
    }
    view->boxes = NULL;
    view->count = view->capacity = 0;
}

static tw_status too_fragmented(tw_error *error) {
    return twi_fail(error, TW_ERROR_UNSUPPORTED,
                    "the tensor falls into more than %d strided pieces; reshape it before "
                    "padding, slicing or joining",
                    TWI_MAX_VIEW_BOXES);
}

static tw_status check_size(const tw_shape *shape, uint32_t dim, uint64_t size, tw_error *error) {
    uint64_t volume = twi_max(size, 1);
    for (uint32_t i = 0; i < shape->rank; i++) {
        volume = twi_mul(volume, i == dim ? 1 : twi_max(shape->dims[i], 1));
    }
    if (volume > TWI_MAX_VOLUME) {
        return twi_fail(error, TW_ERROR_UNSUPPORTED,
                        "a size of %" PRIu64 " in dim %" PRIu32 " of %s passes the limit of 2^56 "
                        "elements",
                        size, dim, twi_shape_label(shape).text);
    }
    return TW_OK;
}

/* The first axis whose dim is at least `dim`. */
static uint32_t first_axis(const twi_box *box, uint32_t dim) {
    uint32_t axis = 0;
    while (axis < box->axis_count && box->axes[axis].dim < dim) {
        axis++;
    }
    return axis;
}

/* The product of the sizes of a dim's axes, from `axis` inwards. */
static uint64_t extent_from(const twi_box *box, uint32_t axis, uint32_t dim) {
    uint64_t extent = 1;
    for (; axis < box->axis_count && box->axes[axis].dim == dim; axis++) {
        extent *= box->axes[axis].size;
    }
    return extent;
}

static uint64_t extent_of(const twi_box *box, uint32_t dim) {
    return extent_from(box, first_axis(box, dim), dim);
}

static tw_status insert_axis(twi_box *box, uint32_t at, twi_axis axis, tw_error *error) {
    if (box->axis_count == TWI_MAX_AXES) {
        return too_fragmented(error);
    }
    memmove(&box->axes[at + 1], &box->axes[at], (box->axis_count++ - at) * sizeof axis);
    box->axes[at] = axis;
    return TW_OK;
}

/* Drops axes of size 1, and joins neighbours that step as one. */
static void simplify(twi_box *box) {
    uint32_t count = 0;
    for (uint32_t i = 0; i < box->axis_count; i++) {
        const twi_axis axis = box->axes[i];
        if (axis.size == 1) {
            continue;
        }
        twi_axis *outer = count ? &box->axes[count - 1] : NULL;
        if (outer && outer->dim == axis.dim && outer->stride == axis.stride * (int64_t)axis.size) {
            outer->size *= axis.size;
            outer->stride = axis.stride;
        } else {
            box->axes[count++] = axis;
        }
    }
    box->axis_count = count;
}

tw_status twi_view_add(twi_view *view, const twi_box *box, tw_error *error) {
    if (twi_shape_volume(&view->shape) == 0) {
        return TW_OK;
    }
    if (view->count == view->capacity && view->count >= TWI_MAX_VIEW_BOXES) {
        return too_fragmented(error);
    }
    if (!twi_reserve(view->allocator, &view->boxes, &view->capacity, view->count + 1,
                     sizeof *box)) {
        return twi_out_of_memory(error);
    }
    view->boxes[view->count] = *box;
    simplify(&view->boxes[view->count++]);
    return TW_OK;
}

/* Adds the positions `begin` to `end` - 1 of a box along a dim, counted from the box's origin.
 * A range that is not whole steps of the outer axis becomes a head, a body and a tail. */
static tw_status add_range(twi_view *view, const twi_box *box, uint32_t dim, uint64_t begin,
                           uint64_t end, tw_error *error) {
    if (begin >= end) {
        return TW_OK;
    }
    if (end - begin == extent_of(box, dim)) {
        return twi_view_add(view, box, error);
    }
    const uint32_t outer = first_axis(box, dim);
    const uint64_t step = extent_from(box, outer + 1, dim);
    const uint64_t first = begin / step;
    const uint64_t steps = twi_div_up(end, step) - first;
    if (steps > 1 && (begin % step || end % step)) {
        const uint64_t cut = begin % step ? (first + 1) * step : twi_round_down(end, step);
        TWI_TRY(add_range(view, box, dim, begin, cut, error));
        return add_range(view, box, dim, cut, end, error);
    }
    twi_box part = *box;
    part.origin[dim] += first * step;
    part.offset += (int64_t)first * part.axes[outer].stride;
    part.axes[outer].size = steps;
    simplify(&part);
    return add_range(view, &part, dim, begin - first * step, end - first * step, error);
}

/* Keeps `result` instead of the view if it was completed. */
static tw_status replace(twi_view *view, twi_view *result, tw_status status) {
    twi_view_free(status == TW_OK ? view : result);
    if (status == TW_OK) {
        *view = *result;
    }
    return status;
}

static twi_view empty_like(const twi_view *view) {
    return (twi_view){.allocator = view->allocator, .shape = view->shape};
}

tw_status twi_view_slice(twi_view *view, uint32_t dim, uint64_t begin, uint64_t end,
                         tw_error *error) {
    if (begin > end || end > view->shape.dims[dim]) {
        return twi_invalid(error,
                           "the range %" PRIu64 " to %" PRIu64 " does not lie within a dim of size "
                           "%" PRIu64,
                           begin, end, view->shape.dims[dim]);
    }
    twi_view result = empty_like(view);
    result.shape.dims[dim] = end - begin;
    tw_status status = TW_OK;
    for (size_t i = 0; i < view->count && status == TW_OK; i++) {
        const twi_box *box = &view->boxes[i];
        const uint64_t origin = box->origin[dim];
        status = add_range(&result, box, dim, twi_max(begin, origin) - origin,
                           twi_min(twi_max(end, origin) - origin, extent_of(box, dim)), error);
    }
    for (size_t i = 0; i < result.count; i++) {
        result.boxes[i].origin[dim] -= begin;
    }
    return replace(view, &result, status);
}

uint64_t twi_view_covered(const twi_view *view) {
    uint64_t covered = 0;
    for (size_t i = 0; i < view->count; i++) {
        uint64_t volume = 1;
        for (uint32_t axis = 0; axis < view->boxes[i].axis_count; axis++) {
            volume *= view->boxes[i].axes[axis].size;
        }
        covered += volume;
    }
    return covered;
}

static bool meets(const twi_box *box, const uint64_t *origin, const tw_shape *shape) {
    for (uint32_t dim = 0; dim < shape->rank; dim++) {
        if (box->origin[dim] >= origin[dim] + shape->dims[dim] ||
            box->origin[dim] + extent_of(box, dim) <= origin[dim]) {
            return false;
        }
    }
    return true;
}

tw_status twi_view_crop(const twi_view *view, const uint64_t *origin, const tw_shape *shape,
                        twi_view *cropped, tw_error *error) {
    *cropped = empty_like(view);
    for (size_t i = 0; i < view->count; i++) {
        if (meets(&view->boxes[i], origin, shape)) {
            TWI_TRY(twi_view_add(cropped, &view->boxes[i], error));
        }
    }
    for (uint32_t dim = 0; dim < shape->rank; dim++) {
        TWI_TRY(twi_view_slice(cropped, dim, origin[dim], origin[dim] + shape->dims[dim], error));
    }
    return TW_OK;
}

void twi_view_permute(twi_view *view, const uint32_t *order) {
    const tw_shape shape = view->shape;
    for (uint32_t dim = 0; dim < shape.rank; dim++) {
        view->shape.dims[dim] = shape.dims[order[dim]];
    }
    for (size_t i = 0; i < view->count; i++) {
        twi_box *box = &view->boxes[i];
        const twi_box old = *box;
        box->axis_count = 0;
        for (uint32_t dim = 0; dim < shape.rank; dim++) {
            box->origin[dim] = old.origin[order[dim]];
            for (uint32_t axis = first_axis(&old, order[dim]);
                 axis < first_axis(&old, order[dim] + 1); axis++) {
                box->axes[box->axis_count] = old.axes[axis];
                box->axes[box->axis_count++].dim = dim;
            }
        }
    }
}

void twi_view_add_leading_dims(twi_view *view, uint32_t rank) {
    uint32_t order[TW_MAX_RANK] = {0};
    for (uint32_t dim = 0; dim < rank; dim++) {
        order[dim] = (dim + view->shape.rank) % rank;
    }
    while (view->shape.rank < rank) {
        view->shape.dims[view->shape.rank++] = 1;
    }
    twi_view_permute(view, order);
}

void twi_view_transpose(twi_view *view, uint32_t a, uint32_t b) {
    uint32_t order[TW_MAX_RANK];
    for (uint32_t dim = 0; dim < TW_MAX_RANK; dim++) {
        order[dim] = dim == a ? b : dim == b ? a : dim;
    }
    twi_view_permute(view, order);
}

tw_status twi_view_pad(twi_view *view, uint32_t dim, uint64_t before, uint64_t size,
                       tw_error *error) {
    if (twi_add(before, view->shape.dims[dim]) > size) {
        return twi_invalid(error,
                           "a dim of size %" PRIu64 ", after %" PRIu64 " zeros, does not fit in "
                           "%" PRIu64,
                           view->shape.dims[dim], before, size);
    }
    TWI_TRY(check_size(&view->shape, dim, size, error));
    view->shape.dims[dim] = size;
    for (size_t i = 0; i < view->count; i++) {
        view->boxes[i].origin[dim] += before;
    }
    return TW_OK;
}

tw_status twi_view_concat(twi_view *view, const twi_view *other, uint32_t dim, tw_error *error) {
    const uint64_t size = view->shape.dims[dim];
    TWI_TRY(twi_view_pad(view, dim, 0, size + other->shape.dims[dim], error));
    for (size_t i = 0; i < other->count; i++) {
        twi_box box = other->boxes[i];
        box.origin[dim] += size;
        TWI_TRY(twi_view_add(view, &box, error));
    }
    return TW_OK;
}

tw_status twi_view_expand(twi_view *view, uint32_t dim, uint64_t size, tw_error *error) {
    TWI_TRY(check_size(&view->shape, dim, size, error));
    view->shape.dims[dim] = size;
    view->count = size ? view->count : 0;
    for (size_t i = 0; i < view->count && size > 1; i++) {
        twi_box *box = &view->boxes[i];
        TWI_TRY(insert_axis(box, first_axis(box, dim), (twi_axis){dim, size, 0, NULL}, error));
    }
    return TW_OK;
}

/* Makes the box's inner axes along a dim multiply to `inner`, by cutting one in two. Gives the
 * first of them, or `found` false if the sizes do not allow it. */
static tw_status find_inner_axes(twi_box *box, uint32_t dim, uint64_t inner, uint32_t *first,
                                 bool *found, tw_error *error) {
    *found = true;
    for (*first = first_axis(box, dim + 1); inner > 1; --*first) {
        twi_axis *axis = &box->axes[*first - 1];
        if (inner % axis->size == 0) {
            inner /= axis->size;
            continue;
        }
        *found = axis->size % inner == 0;
        if (!*found) {
            return TW_OK;
        }
        const twi_axis fine = {dim, inner, axis->stride, NULL};
        axis->size /= inner;
        axis->stride *= (int64_t)inner;
        return insert_axis(box, *first, fine, error);
    }
    return TW_OK;
}

static tw_status add_split(twi_view *result, twi_box box, uint32_t dim, tw_error *error);

/* Cuts a box in two, at a position counted from its origin, and splits each part. */
static tw_status add_split_parts(twi_view *result, const twi_box *box, uint32_t dim, uint64_t cut,
                                 tw_error *error) {
    twi_view parts = empty_like(result);
    tw_status status = add_range(&parts, box, dim, 0, cut, error);
    if (status == TW_OK) {
        status = add_range(&parts, box, dim, cut, extent_of(box, dim), error);
    }
    for (size_t i = 0; i < parts.count && status == TW_OK; i++) {
        status = add_split(result, parts.boxes[i], dim, error);
    }
    twi_view_free(&parts);
    return status;
}

/* A box can be split as it is if it lies within one row of the new dims, or covers whole rows. */
static tw_status add_split(twi_view *result, twi_box box, uint32_t dim, tw_error *error) {
    const uint64_t row = result->shape.dims[dim + 1];
    const uint64_t column = box.origin[dim] % row;
    const uint64_t extent = extent_of(&box, dim);
    uint32_t first_inner = first_axis(&box, dim);
    if (column + extent > row) {
        if (column || extent % row) {
            const uint64_t cut = column ? row - column : twi_round_down(extent, row);
            return add_split_parts(result, &box, dim, cut, error);
        }
        bool found;
        TWI_TRY(find_inner_axes(&box, dim, row, &first_inner, &found, error));
        if (!found) {
            return add_split_parts(result, &box, dim, extent / row / 2 * row, error);
        }
    }
    for (uint32_t axis = first_inner; axis < box.axis_count; axis++) {
        box.axes[axis].dim++;
    }
    memmove(&box.origin[dim + 1], &box.origin[dim], (TW_MAX_RANK - 1 - dim) * sizeof(uint64_t));
    box.origin[dim] /= row;
    box.origin[dim + 1] = column;
    return twi_view_add(result, &box, error);
}

tw_status twi_view_split(twi_view *view, uint32_t dim, uint64_t outer, tw_error *error) {
    const uint64_t size = view->shape.dims[dim];
    if (outer == 0 || size % outer != 0) {
        return twi_invalid(error,
                           "a dim of size %" PRIu64 " does not divide into %" PRIu64 " equal parts",
                           size, outer);
    }
    if (view->shape.rank == TW_MAX_RANK) {
        return twi_fail(error, TW_ERROR_UNSUPPORTED, "this needs more than %d dims on the way",
                        TW_MAX_RANK);
    }
    twi_view result = empty_like(view);
    uint64_t *dims = result.shape.dims;
    memmove(&dims[dim + 1], &dims[dim], (result.shape.rank++ - dim) * sizeof *dims);
    dims[dim] = outer;
    dims[dim + 1] = size / outer;
    tw_status status = TW_OK;
    for (size_t i = 0; i < view->count && status == TW_OK; i++) {
        status = add_split(&result, view->boxes[i], dim, error);
    }
    return replace(view, &result, status);
}

/* Removes dim + 1 from a box that covers whole rows of it, or part of one row. */
static void merge_box(twi_box *box, uint32_t dim, uint64_t row) {
    for (uint32_t axis = first_axis(box, dim + 1); axis < box->axis_count; axis++) {
        box->axes[axis].dim--;
    }
    const uint64_t origin = box->origin[dim] * row + box->origin[dim + 1];
    memmove(&box->origin[dim], &box->origin[dim + 1], (TW_MAX_RANK - 1 - dim) * sizeof origin);
    box->origin[dim] = origin;
    box->origin[TW_MAX_RANK - 1] = 0;
    simplify(box);
}

tw_status twi_view_merge(twi_view *view, uint32_t dim, tw_error *error) {
    const uint64_t row = view->shape.dims[dim + 1];
    twi_view result = empty_like(view);
    tw_status status = TW_OK;
    for (size_t i = 0; i < view->count && status == TW_OK; i++) {
        const twi_box *box = &view->boxes[i];
        const uint64_t rows = extent_of(box, dim);
        const uint64_t step = extent_of(box, dim + 1) == row ? rows : 1;
        for (uint64_t at = 0; at < rows && status == TW_OK; at += step) {
            status = add_range(&result, box, dim, at, at + step, error);
        }
    }
    for (size_t i = 0; i < result.count; i++) {
        merge_box(&result.boxes[i], dim, row);
    }
    uint64_t *dims = result.shape.dims;
    dims[dim + 1] *= dims[dim];
    memmove(&dims[dim], &dims[dim + 1], (--result.shape.rank - dim) * sizeof *dims);
    dims[result.shape.rank] = 0;
    return replace(view, &result, status);
}

tw_status twi_view_reshape(twi_view *view, const tw_shape *shape, tw_error *error) {
    const uint64_t volume = twi_shape_volume(&view->shape);
    if (twi_shape_volume(shape) != volume) {
        return twi_invalid(error, "%s has %" PRIu64 " elements, so it cannot become %s",
                           twi_shape_label(&view->shape).text, volume, twi_shape_label(shape).text);
    }
    /* Matches the dims from the left. Only dims that the new shape joins are merged, since merging
     * is what multiplies boxes. Dims of size 1 that are left over have no axes and no origin. */
    for (uint32_t dim = 0; volume > 1 && dim < shape->rank && dim < view->shape.rank; dim++) {
        const uint64_t size = shape->dims[dim];
        while (view->shape.dims[dim] % size != 0) {
            TWI_TRY(twi_view_merge(view, dim, error));
        }
        if (view->shape.dims[dim] != size) {
            TWI_TRY(twi_view_split(view, dim, size, error));
        }
    }
    view->shape = *shape;
    return volume ? TW_OK : check_size(shape, TW_MAX_RANK, 1, error);
}
