#include "tensor/inverse.h"

#include "base/arith.h"
#include "base/error.h"
#include "base/memory.h"

#include <string.h>

/* A rectangle of the finer shape. */
typedef struct twi_gap {
    uint64_t begin[TW_MAX_RANK], end[TW_MAX_RANK];
} rectangle;

tw_status twi_inverse_add(const tw_allocator *allocator, twi_inverse *inverse, const twi_box *box,
                          uint32_t unit, const tw_shape *piece_shape, twi_piece_place place,
                          tw_error *error) {
    twi_holding holding = {.place = place, .first = (uint64_t)box->offset / unit};
    int64_t strides[TW_MAX_RANK];
    twi_dense_strides(piece_shape, 1, strides);
    for (uint32_t dim = 0; dim < piece_shape->rank; dim++) {
        holding.first_in_piece += box->origin[dim] * (uint64_t)strides[dim];
    }
    for (uint32_t i = box->axis_count; i-- > 0;) {
        const twi_axis *axis = &box->axes[i];
        const uint64_t stride_in_piece = (uint64_t)strides[axis->dim];
        strides[axis->dim] *= (int64_t)axis->size;
        /* Of a value that was repeated, the first copy will do. */
        if (axis->stride == 0) {
            continue;
        }
        if (axis->stride < 0 || holding.axis_count == TW_MAX_RANK) {
            return TW_OK;
        }
        holding.axes[holding.axis_count].size = axis->size;
        holding.axes[holding.axis_count].stride = (uint64_t)axis->stride / unit;
        holding.axes[holding.axis_count++].stride_in_piece = stride_in_piece;
    }
    if (!twi_reserve(allocator, &inverse->holdings, &inverse->capacity, inverse->count + 1,
                     sizeof holding)) {
        return twi_out_of_memory(error);
    }
    inverse->holdings[inverse->count++] = holding;
    return TW_OK;
}

/* Splits the dim that a step of `stride` falls within, unless some dim has that stride already. */
static bool add_stride(tw_shape *shape, uint64_t stride) {
    uint64_t inner = 1;
    uint32_t dim = shape->rank - 1;
    while (dim > 0 && inner * shape->dims[dim] <= stride) {
        inner *= shape->dims[dim--];
    }
    if (stride == inner) {
        return true;
    }
    if (stride % inner != 0 || shape->dims[dim] % (stride / inner) != 0 ||
        shape->rank == TW_MAX_RANK) {
        return false;
    }
    memmove(&shape->dims[dim + 1], &shape->dims[dim],
            (shape->rank++ - dim) * sizeof shape->dims[0]);
    shape->dims[dim + 1] = stride / inner;
    shape->dims[dim] /= stride / inner;
    return true;
}

/* The rectangle that a holding covers, and its strides in the piece. False if it covers none. */
static bool place_holding(const twi_holding *holding, const tw_shape *shape, rectangle *covered,
                          uint64_t strides[TW_MAX_RANK]) {
    int64_t dense[TW_MAX_RANK];
    twi_dense_strides(shape, 1, dense);
    *covered = (rectangle){0};
    memset(strides, 0, TW_MAX_RANK * sizeof *strides);
    for (uint32_t dim = 0; dim < shape->rank; dim++) {
        covered->begin[dim] = holding->first / (uint64_t)dense[dim] % shape->dims[dim];
        covered->end[dim] = covered->begin[dim] + 1;
    }
    for (uint32_t i = 0; i < holding->axis_count; i++) {
        uint64_t size = holding->axes[i].size;
        uint64_t stride = holding->axes[i].stride_in_piece;
        uint32_t dim = 0;
        while (dim + 1 < shape->rank && (uint64_t)dense[dim] > holding->axes[i].stride) {
            dim++;
        }
        /* An axis that is longer than its dim goes on in the one before. */
        for (; size > 1; dim--) {
            const bool fits = covered->begin[dim] + size <= shape->dims[dim];
            const uint64_t length = fits ? size : shape->dims[dim];
            if (strides[dim] ||
                (!fits && (dim == 0 || covered->begin[dim] > 0 || size % length != 0))) {
                return false;
            }
            covered->end[dim] = covered->begin[dim] + length;
            strides[dim] = stride;
            size /= length;
            stride *= length;
        }
    }
    return true;
}

bool twi_refine_shape(const twi_inverse *inverse, tw_shape *shape) {
    tw_shape finer = *shape;
    for (size_t i = 0; i < inverse->count; i++) {
        for (uint32_t axis = 0; axis < inverse->holdings[i].axis_count; axis++) {
            if (!add_stride(&finer, inverse->holdings[i].axes[axis].stride)) {
                return false;
            }
        }
    }
    *shape = finer;
    return true;
}

static bool intersect(const rectangle *a, const rectangle *b, uint32_t rank, rectangle *both) {
    for (uint32_t dim = 0; dim < rank; dim++) {
        both->begin[dim] = twi_max(a->begin[dim], b->begin[dim]);
        both->end[dim] = twi_min(a->end[dim], b->end[dim]);
        if (both->begin[dim] >= both->end[dim]) {
            return false;
        }
    }
    return true;
}

bool twi_inverses_overlap(const twi_inverse *a, const twi_inverse *b, const tw_shape *shape) {
    rectangle in_a, in_b, both;
    uint64_t strides[TW_MAX_RANK];
    for (size_t i = 0; i < a->count; i++) {
        const bool is_placed = place_holding(&a->holdings[i], shape, &in_a, strides);
        for (size_t k = 0; is_placed && k < b->count; k++) {
            if (place_holding(&b->holdings[k], shape, &in_b, strides) &&
                intersect(&in_a, &in_b, shape->rank, &both)) {
                return true;
            }
        }
    }
    return false;
}

static tw_status add_gap(twi_assembly *assembly, const rectangle *gap, tw_error *error) {
    if (!twi_reserve(assembly->tensor.view.allocator, &assembly->gaps, &assembly->gap_capacity,
                     assembly->gap_count + 1, sizeof *gap)) {
        return twi_out_of_memory(error);
    }
    assembly->gaps[assembly->gap_count++] = *gap;
    return TW_OK;
}

tw_status twi_assembly_begin(const tw_allocator *allocator, const tw_shape *shape,
                             twi_assembly *assembly, tw_error *error) {
    *assembly = (twi_assembly){.tensor.view = {.allocator = allocator, .shape = *shape}};
    rectangle whole = {0};
    memcpy(whole.end, shape->dims, sizeof whole.end);
    return twi_shape_volume(shape) > 0 ? add_gap(assembly, &whole, error) : TW_OK;
}

void twi_assembly_free(twi_assembly *assembly) {
    twi_free(assembly->tensor.view.allocator, assembly->gaps);
    twi_tensor_free(&assembly->tensor);
    *assembly = (twi_assembly){0};
}

static tw_status add_source(twi_tensor *tensor, const twi_source *source, tw_error *error) {
    if (!twi_reserve(tensor->view.allocator, &tensor->sources, &tensor->source_capacity,
                     tensor->source_count + 1, sizeof *source)) {
        return twi_out_of_memory(error);
    }
    tensor->sources[tensor->source_count++] = *source;
    return TW_OK;
}

/* Adds what is left of a gap around a part of it: up to two slabs for each dim. */
static tw_status add_gaps_around(twi_assembly *assembly, rectangle gap, const rectangle *part,
                                 tw_error *error) {
    for (uint32_t dim = 0; dim < assembly->tensor.view.shape.rank; dim++) {
        rectangle before = gap, after = gap;
        before.end[dim] = gap.begin[dim] = part->begin[dim];
        after.begin[dim] = gap.end[dim] = part->end[dim];
        if (before.begin[dim] < before.end[dim]) {
            TWI_TRY(add_gap(assembly, &before, error));
        }
        if (after.begin[dim] < after.end[dim]) {
            TWI_TRY(add_gap(assembly, &after, error));
        }
    }
    return TW_OK;
}

tw_status twi_assembly_add(twi_assembly *assembly, const twi_holding *holding,
                           const twi_source *source, tw_error *error) {
    twi_tensor *tensor = &assembly->tensor;
    const uint32_t rank = tensor->view.shape.rank;
    const uint32_t number = (uint32_t)tensor->source_count;
    rectangle held, part = {0};
    uint64_t strides[TW_MAX_RANK];
    if (!place_holding(holding, &tensor->view.shape, &held, strides)) {
        return TW_OK;
    }
    /* It goes backwards, since a filled gap gives its place to the last and new ones come after. */
    for (size_t i = assembly->gap_count; i-- > 0;) {
        const rectangle gap = assembly->gaps[i];
        if (!intersect(&gap, &held, rank, &part)) {
            continue;
        }
        twi_box box = {
            .source = number, .offset = (int64_t)holding->first_in_piece, .axis_count = rank};
        for (uint32_t dim = 0; dim < rank; dim++) {
            box.offset += (int64_t)((part.begin[dim] - held.begin[dim]) * strides[dim]);
            box.origin[dim] = part.begin[dim];
            box.axes[dim] =
                (twi_axis){dim, part.end[dim] - part.begin[dim], (int64_t)strides[dim], NULL};
        }
        if (tensor->source_count == number) {
            TWI_TRY(add_source(tensor, source, error));
        }
        TWI_TRY(twi_view_add(&tensor->view, &box, error));
        assembly->gaps[i] = assembly->gaps[--assembly->gap_count];
        TWI_TRY(add_gaps_around(assembly, gap, &part, error));
    }
    return TW_OK;
}

static tw_status fill_gap(twi_tensor *tensor, const twi_view *rest, uint32_t first_source,
                          const rectangle *gap, tw_error *error) {
    tw_shape shape = rest->shape;
    for (uint32_t dim = 0; dim < shape.rank; dim++) {
        shape.dims[dim] = gap->end[dim] - gap->begin[dim];
    }
    twi_view part;
    tw_status status = twi_view_crop(rest, gap->begin, &shape, &part, error);
    for (size_t i = 0; i < part.count && status == TW_OK; i++) {
        twi_box *box = &part.boxes[i];
        box->source += first_source;
        for (uint32_t dim = 0; dim < shape.rank; dim++) {
            box->origin[dim] += gap->begin[dim];
        }
        status = twi_view_add(&tensor->view, box, error);
    }
    twi_view_free(&part);
    return status;
}

tw_status twi_assembly_fill(twi_assembly *assembly, twi_tensor *rest, tw_error *error) {
    twi_tensor *tensor = &assembly->tensor;
    const uint32_t first_source = (uint32_t)tensor->source_count;
    TWI_TRY(twi_view_reshape(&rest->view, &tensor->view.shape, error));
    for (size_t i = 0; i < rest->source_count; i++) {
        TWI_TRY(add_source(tensor, &rest->sources[i], error));
    }
    for (; assembly->gap_count > 0; assembly->gap_count--) {
        TWI_TRY(fill_gap(tensor, &rest->view, first_source,
                         &assembly->gaps[assembly->gap_count - 1], error));
    }
    return TW_OK;
}
