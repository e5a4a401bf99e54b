#include "tensor/tensor.h"

#include "base/arith.h"
#include "base/dtype.h"
#include "base/error.h"
#include "base/memory.h"
#include "engine/plan.h"
#include "spec/mesh.h"

#include <stdlib.h>
#include <string.h>

void twi_tensor_free(twi_tensor *tensor) {
    twi_free(tensor->view.allocator, tensor->sources);
    twi_view_free(&tensor->view);
    *tensor = (twi_tensor){0};
}

/* Makes room for `count` sources, each of which shows one box. */
static tw_status begin_tensor(const tw_allocator *allocator, const tw_shape *shape, uint64_t count,
                              twi_tensor *tensor, tw_error *error) {
    *tensor = (twi_tensor){
        .view = {.allocator = allocator,
                 .shape = *shape,
                 .boxes = twi_alloc_uninitialised(allocator, twi_mul(count, sizeof(twi_box))),
                 .capacity = count},
        .sources = twi_alloc_uninitialised(allocator, twi_mul(count, sizeof(twi_source))),
        .source_capacity = count};
    return tensor->view.boxes && tensor->sources ? TW_OK : twi_out_of_memory(error);
}

tw_status twi_tensor_from_source(const tw_allocator *allocator, const twi_source *source,
                                 const tw_shape *shape, const int64_t *strides, uint64_t offset,
                                 twi_tensor *tensor, tw_error *error) {
    TWI_TRY(begin_tensor(allocator, shape, 1, tensor, error));
    tensor->sources[tensor->source_count++] = *source;
    twi_box box = twi_strided_box(0, shape, strides);
    box.offset = (int64_t)offset;
    return twi_view_add(&tensor->view, &box, error);
}

tw_status twi_tensor_from_array(const tw_allocator *allocator, const tw_array *array,
                                twi_tensor *tensor, tw_error *error) {
    *tensor = (twi_tensor){0};
    twi_source source = {.dtype = array->dtype};
    int64_t strides[TW_MAX_RANK];
    TWI_TRY(twi_check_array(array, strides, &source.bytes, error));
    return twi_tensor_from_source(allocator, &source, &array->shape, strides, array->offset, tensor,
                                  error);
}

tw_status twi_tensor_from_packed(const tw_allocator *allocator, const tw_spec *spec,
                                 const uint64_t *piece_starts, twi_tensor *tensor,
                                 tw_error *error) {
    const tw_geometry *geometry = &spec->geometry;
    TWI_TRY(begin_tensor(allocator, &geometry->whole_shape, geometry->piece_count, tensor, error));
    int64_t strides[TW_MAX_RANK];
    twi_dense_strides(&geometry->shape, 1, strides);
    for (uint32_t piece = 0; piece < geometry->piece_count; piece++) {
        tensor->sources[tensor->source_count++] = (twi_source){
            .spec = spec, .start = piece_starts ? piece_starts[piece] : piece * geometry->bytes};
        twi_box box = twi_strided_box(piece, &geometry->shape, strides);
        twi_piece_origin(spec, piece, box.origin);
        TWI_TRY(twi_view_add(&tensor->view, &box, error));
    }
    return TW_OK;
}

tw_status twi_tensor_from_piece(const tw_allocator *allocator, const tw_spec *spec, uint64_t start,
                                twi_tensor *tensor, tw_error *error) {
    int64_t strides[TW_MAX_RANK];
    twi_dense_strides(&spec->geometry.shape, 1, strides);
    return twi_tensor_from_source(allocator, &(twi_source){.spec = spec, .start = start},
                                  &spec->geometry.shape, strides, 0, tensor, error);
}

tw_status twi_tensor_concat(twi_tensor *tensor, twi_tensor *other, uint32_t dim, tw_error *error) {
    const size_t first = tensor->source_count;
    if (!twi_reserve(tensor->view.allocator, &tensor->sources, &tensor->source_capacity,
                     first + other->source_count, sizeof(twi_source))) {
        return twi_out_of_memory(error);
    }
    memcpy(&tensor->sources[first], other->sources, other->source_count * sizeof(twi_source));
    tensor->source_count += other->source_count;
    for (size_t i = 0; i < other->view.count; i++) {
        other->view.boxes[i].source += (uint32_t)first;
    }
    return twi_view_concat(&tensor->view, &other->view, dim, error);
}

static tw_dtype promote_floats(tw_dtype a, tw_dtype b) {
    if (tw_dtype_bytes(a) != tw_dtype_bytes(b)) {
        return tw_dtype_bytes(a) > tw_dtype_bytes(b) ? a : b;
    }
    return TW_FLOAT32;
}

static tw_dtype promote_integers(tw_dtype a, tw_dtype b) {
    const bool a_is_signed = twi_dtypes[a].kind == TWI_KIND_SIGNED;
    const bool b_is_signed = twi_dtypes[b].kind == TWI_KIND_SIGNED;
    if (a == TW_BOOL || b == TW_BOOL) {
        return a == TW_BOOL ? b : a;
    }
    if (a_is_signed == b_is_signed) {
        return tw_dtype_bytes(a) > tw_dtype_bytes(b) ? a : b;
    }
    const uint32_t bytes = (uint32_t)twi_max(tw_dtype_bytes(a_is_signed ? a : b),
                                             2 * tw_dtype_bytes(a_is_signed ? b : a));
    return bytes == 2 ? TW_INT16 : bytes == 4 ? TW_INT32 : TW_INT64;
}

static tw_dtype promote(tw_dtype a, tw_dtype b) {
    if (a == b || twi_is_float(a) != twi_is_float(b)) {
        return twi_is_float(a) ? a : b;
    }
    return twi_is_float(a) ? promote_floats(a, b) : promote_integers(a, b);
}

tw_dtype twi_tensor_dtype(const twi_tensor *tensor) {
    tw_dtype dtype = twi_source_dtype(&tensor->sources[0]);
    for (size_t i = 1; i < tensor->source_count; i++) {
        dtype = promote(dtype, twi_source_dtype(&tensor->sources[i]));
    }
    return dtype;
}

/* The elements that one step along an axis passes over, beyond those that finer axes take. */
static int64_t gap_along(const twi_box *box, const twi_axis *axis, uint32_t unit) {
    int64_t taken = 1;
    for (const twi_axis *other = box->axes; other < box->axes + box->axis_count; other++) {
        if (other->stride != 0 && llabs(other->stride) < llabs(axis->stride)) {
            taken *= (int64_t)other->size;
        }
    }
    return llabs(axis->stride) / unit - taken;
}

bool twi_tensor_is_interleaved(const twi_tensor *tensor) {
    enum { LONGEST_SHORT_GAP = 64 << 10 };
    for (size_t i = 0; i < tensor->view.count; i++) {
        const twi_box *box = &tensor->view.boxes[i];
        const uint32_t unit = twi_source_unit(&tensor->sources[box->source]);
        for (uint32_t axis = 0; axis < box->axis_count; axis++) {
            const int64_t gap = gap_along(box, &box->axes[axis], unit);
            if (gap > 0 && gap <= LONGEST_SHORT_GAP) {
                return true;
            }
        }
    }
    return false;
}

twi_job twi_tensor_job(const twi_tensor *tensor, const tw_spec *spec,
                       const tw_pack_options *options) {
    return (twi_job){.spec = spec,
                     .sources = tensor->sources,
                     .source_count = tensor->source_count,
                     .boxes = tensor->view.boxes,
                     .box_count = tensor->view.count,
                     .pad_value = spec ? options->pad_value : 0,
                     .rounding = options->rounding,
                     .check_range = options->check_range,
                     .via_bfloat16 = options->via_bfloat16,
                     .threads = options->threads,
                     .streamed = tensor->inputs != NULL};
}

static tw_status check_input(const twi_tensor *tensor, uint32_t index, tw_error *error) {
    const twi_input *input = &tensor->inputs[index];
    return input->check_unchanged ? input->check_unchanged(input->user, error) : TW_OK;
}

tw_status twi_tensor_check_unchanged(const twi_tensor *tensor, tw_error *error) {
    for (size_t i = 0; i < tensor->source_count; i++) {
        const twi_source *source = &tensor->sources[i];
        const twi_parameters *const parameters[] = {
            &source->decoder.scales, &source->decoder.zero_points, &source->decoder.global_scale};
        if (i == 0 || source->input != source[-1].input) {
            TWI_TRY(check_input(tensor, source->input, error));
        }
        for (size_t k = 0; k < TWI_COUNT(parameters); k++) {
            if (parameters[k]->format && parameters[k]->input != source->input) {
                TWI_TRY(check_input(tensor, parameters[k]->input, error));
            }
        }
    }
    return TW_OK;
}
