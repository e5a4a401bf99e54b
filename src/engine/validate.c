/* Checking a job, so that running it can never leave its buffers. */
#include "base/arith.h"
#include "base/error.h"
#include "engine/plan.h"

#include <stdlib.h>
#include <string.h>

/* No offset comes near 2^63, so that sums and differences of a few are safe. */
#define LARGEST_OFFSET (UINT64_C(1) << 60)

/* How far a box's axes reach on each side of its first element. */
typedef struct reach {
    uint64_t backward, forward;
} reach;

static reach reach_of(const twi_box *box) {
    reach total = {0, 0};
    for (uint32_t i = 0; i < box->axis_count; i++) {
        const twi_axis *axis = &box->axes[i];
        uint64_t last = axis->indices ? 0 : axis->size - 1;
        for (uint64_t step = 0; axis->indices && step < axis->size; step++) {
            last = twi_max(last, axis->indices[step]);
        }
        if (axis->stride < 0) {
            total.backward = twi_add(total.backward, twi_mul(last, -(uint64_t)axis->stride));
        } else {
            total.forward = twi_add(total.forward, twi_mul(last, (uint64_t)axis->stride));
        }
    }
    return total;
}

static tw_status check_plain_dtype(tw_dtype dtype, tw_error *error) {
    if (tw_dtype_bytes(dtype) == 0) {
        return twi_invalid(error, "an array's dtype must be a plain one, not %s",
                           twi_is_dtype(dtype) ? tw_dtype_name(dtype) : "an unknown value");
    }
    return TW_OK;
}

tw_status twi_check_array(const tw_array *array, int64_t strides[TW_MAX_RANK], uint64_t *bytes,
                          tw_error *error) {
    TWI_TRY(check_plain_dtype(array->dtype, error));
    if (array->shape.rank > TW_MAX_RANK) {
        return twi_fail(error, TW_ERROR_UNSUPPORTED,
                        "the array has rank %" PRIu32 "; the limit is %d", array->shape.rank,
                        TW_MAX_RANK);
    }
    if (array->strides) {
        memcpy(strides, array->strides, array->shape.rank * sizeof *strides);
    } else {
        twi_dense_strides(&array->shape, tw_dtype_bytes(array->dtype), strides);
    }
    const twi_box box = twi_strided_box(0, &array->shape, strides);
    *bytes = 0;
    if (twi_box_is_empty(&box)) {
        return TW_OK;
    }
    const reach extent = reach_of(&box);
    if (extent.backward > array->offset) {
        return twi_invalid(error,
                           "the array's strides reach %" PRIu64 " bytes back, but its first "
                           "element is only %" PRIu64 " bytes into the buffer",
                           extent.backward, array->offset);
    }
    *bytes = twi_add(twi_add(array->offset, extent.forward), tw_dtype_bytes(array->dtype));
    if (*bytes > LARGEST_OFFSET || twi_shape_volume(&array->shape) > TWI_MAX_VOLUME) {
        return twi_fail(error, TW_ERROR_UNSUPPORTED,
                        "the array %s passes the limit of 2^56 elements or of 2^60 bytes",
                        twi_shape_label(&array->shape).text);
    }
    return TW_OK;
}

/* Threads would race for an element that has two indices. Each stride must clear all that the
 * smaller ones reach, as in any slice or permutation of a dense array. */
tw_status twi_check_no_overlap(const tw_array *array, const int64_t *strides, tw_error *error) {
    const tw_shape *shape = &array->shape;
    for (uint32_t dim = 0; dim < shape->rank; dim++) {
        if (shape->dims[dim] == 1) {
            continue;
        }
        int64_t least = tw_dtype_bytes(array->dtype);
        for (uint32_t other = 0; other < shape->rank; other++) {
            if (other != dim && shape->dims[other] > 1 &&
                llabs(strides[other]) <= llabs(strides[dim])) {
                least += (int64_t)(shape->dims[other] - 1) * llabs(strides[other]);
            }
        }
        if (llabs(strides[dim]) < least) {
            return twi_invalid(error,
                               "the output's elements may overlap: dim %" PRIu32 " has a stride of "
                               "%" PRId64 " bytes, but each step along it spans %" PRId64,
                               dim, strides[dim], least);
        }
    }
    return TW_OK;
}

static bool holds(const twi_parameters *parameters, uint64_t bytes) {
    return parameters->format == TWI_PARAMETERS_NONE || (bytes > 0 && parameters->bytes >= bytes);
}

static uint64_t decoded_volume(const twi_decoder *decoder) {
    return twi_mul(decoder->matrix_count, twi_mul(decoder->matrix.height, decoder->matrix.width));
}

/* Whoever made the decoder has checked the checkpoint's shapes, and could say more. */
static tw_status check_decoder(const twi_source *source, tw_error *error) {
    const twi_decoder *decoder = &source->decoder;
    const uint64_t rows = twi_mul(decoder->matrix_count, decoder->matrix.height);
    const uint64_t row_bits = twi_mul(decoder->matrix.width, twi_code_bits(decoder->codes));
    if (decoded_volume(decoder) == 0 ||
        (decoder->block.height && decoder->block.width && decoder->scales.format &&
         decoder->row_bytes >= twi_div_up(row_bits, 8) &&
         source->bytes >= twi_mul(rows, decoder->row_bytes) &&
         holds(&decoder->scales, twi_parameter_bytes(decoder, &decoder->scales)) &&
         holds(&decoder->zero_points, twi_parameter_bytes(decoder, &decoder->zero_points)) &&
         holds(&decoder->global_scale, tw_dtype_bytes(decoder->global_scale.dtype)))) {
        return TW_OK;
    }
    return twi_invalid(error,
                       "the codes or the scales of %" PRIu64 " rows of %" PRIu64 " are too short",
                       rows, decoder->matrix.width);
}

static tw_status check_source(const twi_job *job, const twi_source *source, tw_dtype to,
                              tw_error *error) {
    if (source->decoder.codes) {
        TWI_TRY(check_decoder(source, error));
    } else if (!source->spec) {
        TWI_TRY(check_plain_dtype(source->dtype, error));
    }
    const tw_dtype from = twi_source_dtype(source);
    TWI_TRY(twi_check_rounding(job->rounding, from, to, error));
    /* The card rounds integers to bfloat16 first, but not floats, and a plan has one carrier. */
    if (job->rounding == TW_ROUNDING_DEVICE && twi_is_block_float(to) &&
        twi_is_float(from) != twi_is_float(twi_source_dtype(job->sources))) {
        return twi_fail(error, TW_ERROR_UNSUPPORTED,
                        "device rounding cannot join %s and %s values in one %s tensor",
                        tw_dtype_name(twi_source_dtype(job->sources)),
                        tw_dtype_name(twi_source_dtype(source)), tw_dtype_name(to));
    }
    return TW_OK;
}

static tw_status check_box_fits(const twi_box *box, const tw_shape *shape, tw_error *error) {
    uint32_t axis = 0;
    for (uint32_t dim = 0; dim < shape->rank; dim++) {
        uint64_t extent = 1;
        for (; axis < box->axis_count && box->axes[axis].dim == dim; axis++) {
            extent = twi_mul(extent, box->axes[axis].size);
        }
        if (twi_add(box->origin[dim], extent) > shape->dims[dim]) {
            return twi_invalid(error,
                               "a box of %" PRIu64 " from index %" PRIu64 " passes the end of dim "
                               "%" PRIu32 " of %s",
                               extent, box->origin[dim], dim, twi_shape_label(shape).text);
        }
    }
    if (axis < box->axis_count) {
        return twi_invalid(error, "a box's axes must be sorted by dim, and lie within %s",
                           twi_shape_label(shape).text);
    }
    return TW_OK;
}

static tw_status check_box_reach(const twi_box *box, const twi_source *source, tw_error *error) {
    const uint64_t unit = twi_source_unit(source);
    const uint64_t size = source->spec ? source->spec->geometry.logical_volume
                          : source->decoder.codes
                              ? decoded_volume(&source->decoder)
                              : source->bytes / (tw_dtype_bytes(source->dtype) / unit);
    const reach extent = reach_of(box);
    const uint64_t end = twi_add(twi_add((uint64_t)box->offset, extent.forward), unit);
    if (box->offset < 0 || extent.backward > (uint64_t)box->offset ||
        end > twi_min(size, LARGEST_OFFSET)) {
        return twi_invalid(error,
                           "a box at offset %" PRId64 " reaches %" PRIu64 " back and %" PRIu64
                           " forward, outside a source of %" PRIu64,
                           box->offset, extent.backward, extent.forward, size);
    }
    return TW_OK;
}

tw_status twi_check_job(const twi_job *job, const tw_shape *whole_shape, tw_dtype dtype,
                        tw_error *error) {
    if (dtype == TW_FLOAT8_E4M3 || dtype == TW_FLOAT8_E5M2) {
        return twi_fail(error, TW_ERROR_UNSUPPORTED, "%s can be read but not written",
                        tw_dtype_name(dtype));
    }
    if (job->in_place && (!job->spec || job->streamed)) {
        return twi_invalid(error, "only a packed tensor in memory can be changed in place");
    }
    TWI_TRY(twi_check_rounding(job->rounding, dtype, dtype, error));
    for (size_t i = 0; i < job->source_count; i++) {
        TWI_TRY(check_source(job, &job->sources[i], dtype, error));
    }
    for (size_t i = 0; i < job->box_count; i++) {
        const twi_box *box = &job->boxes[i];
        if (box->source >= job->source_count || box->axis_count > TWI_MAX_AXES) {
            return twi_invalid(error, "box %zu has no source, or too many axes", i);
        }
        if (!twi_box_is_empty(box)) {
            TWI_TRY(check_box_fits(box, whole_shape, error));
            TWI_TRY(check_box_reach(box, &job->sources[box->source], error));
        }
    }
    return TW_OK;
}
