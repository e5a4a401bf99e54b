/* Integers with a scale, and perhaps a zero point, for a tensor, a row or a group along a row.
 *
 * M.weight holds int8 as it is. compressed-tensors' M.weight_packed holds fields of 4 or 8 bits in
 * int32 words, each with half its range added, and M.weight_shape says how many a row has. */
#include "base/arith.h"
#include "base/dtype.h"
#include "formats/checkpoint/quantised/blocks.h"

enum { WORD_BITS = 32 };

static bool recognises(const twi_candidate *candidate) {
    return twi_is_packed(candidate)
               ? twi_has_dtype(candidate->codes, TW_INT32)
               : twi_has_dtype(candidate->codes, TW_INT8) && twi_find_scale(candidate);
}

static tw_status read_shape(const twi_candidate *candidate, const twi_stored_tensor *stored,
                            tw_shape *shape, tw_error *error) {
    const uint32_t rank = candidate->codes->shape.rank;
    if (!(twi_has_dtype(stored, TW_INT64) || twi_has_dtype(stored, TW_INT32)) || rank < 2 ||
        twi_shape_volume(&stored->shape) != rank) {
        return twi_fail(error, TW_ERROR_FORMAT,
                        "%s is %s %s, not one integer for each dim of the matrix %s", stored->name,
                        twi_stored_dtype_name(stored), twi_shape_label(&stored->shape).text,
                        twi_shape_label(&candidate->codes->shape).text);
    }
    const twi_source *source = &stored->source;
    const size_t size = tw_dtype_bytes(source->dtype);
    uint8_t bytes[TW_MAX_RANK * sizeof(int64_t)];
    TWI_TRY(twi_file_read(&candidate->checkpoint->files[source->input], source->start, bytes,
                          source->bytes, error));
    *shape = (tw_shape){.rank = rank};
    for (uint32_t dim = 0; dim < rank; dim++) {
        shape->dims[dim] = twi_load_le(bytes + dim * size, size);
    }
    return TW_OK;
}

static bool packs_into(const tw_shape *shape, uint32_t bits, const tw_shape *packed) {
    tw_shape words = *shape;
    words.dims[words.rank - 1] = twi_div_up(twi_dim_from_end(shape, 1), WORD_BITS / bits);
    return twi_shape_equal(&words, packed);
}

static bool config_allows(const twi_quantisation *quantisation, uint32_t bits) {
    for (size_t i = 0; i < quantisation->format_count; i++) {
        if (quantisation->formats[i].is_integer && quantisation->formats[i].bits == bits) {
            return true;
        }
    }
    return quantisation->format_count == 0;
}

static tw_status set_packed_codes(twi_candidate *candidate, tw_error *error) {
    const twi_stored_tensor *stored;
    tw_shape shape;
    TWI_TRY(twi_need_companion(candidate, "_shape", &stored, error));
    TWI_TRY(read_shape(candidate, stored, &shape, error));
    twi_add_part(candidate, stored, TWI_PARAMETERS_NONE);
    const tw_shape *packed = &candidate->codes->shape;
    bool is_4_bits = packs_into(&shape, 4, packed);
    bool is_8_bits = packs_into(&shape, 8, packed);
    if (is_4_bits && is_8_bits) {
        /* A row of up to four values takes one word either way. */
        is_4_bits = config_allows(candidate->quantisation, 4);
        is_8_bits = config_allows(candidate->quantisation, 8);
    }
    if (is_4_bits == is_8_bits) {
        return twi_fail(error, TW_ERROR_FORMAT,
                        "%s says %s, and the words have shape %s, which does not show fields of "
                        "either 4 or 8 bits",
                        stored->name, twi_shape_label(&shape).text, twi_shape_label(packed).text);
    }
    twi_set_codes(candidate, is_4_bits ? TWI_CODE_EXCESS_8 : TWI_CODE_EXCESS_128, &shape);
    return TW_OK;
}

/* They are int8 in the shape of the scale, or packed like the codes, but down the rows. */
static tw_status add_zero_points(twi_candidate *candidate, const twi_stored_tensor *zero_points,
                                 const twi_stored_tensor *scale, tw_error *error) {
    twi_decoder *decoder = &candidate->logical.decoder;
    const bool is_packed = twi_is_packed(candidate) && twi_has_dtype(zero_points, TW_INT32) &&
                           scale->shape.rank == candidate->logical.shape.rank;
    tw_shape expected = scale->shape;
    if (is_packed) {
        uint64_t *rows = &expected.dims[expected.rank - 2];
        *rows = twi_div_up(*rows, WORD_BITS / twi_code_bits(decoder->codes));
    }
    const bool are_scalars =
        twi_shape_volume(&expected) == 1 && twi_shape_volume(&zero_points->shape) == 1;
    if (!(is_packed || twi_has_dtype(zero_points, TW_INT8)) ||
        !(are_scalars || twi_shape_equal(&zero_points->shape, &expected))) {
        return twi_fail(error, TW_ERROR_FORMAT, "%s is %s %s, not %s %s", zero_points->name,
                        twi_stored_dtype_name(zero_points),
                        twi_shape_label(&zero_points->shape).text, is_packed ? "int32" : "int8",
                        twi_shape_label(&expected).text);
    }
    decoder->zero_points = twi_add_part(candidate, zero_points,
                                        is_packed ? TWI_PARAMETERS_PACKED : TWI_PARAMETERS_PLAIN);
    return TW_OK;
}

static tw_status describe(twi_candidate *candidate, tw_error *error) {
    twi_logical_tensor *logical = &candidate->logical;
    const twi_stored_tensor *scale;
    TWI_TRY(twi_need_scale(candidate, &scale, error));
    if (scale->unsupported_dtype || !twi_is_float(scale->source.dtype) || twi_is_fp8(scale)) {
        return twi_fail(error, TW_ERROR_UNSUPPORTED,
                        "%s is %s, not a float of 16 bits or more" TWI_USE_UNQUANTISED, scale->name,
                        twi_stored_dtype_name(scale));
    }
    if (twi_is_packed(candidate)) {
        TWI_TRY(set_packed_codes(candidate, error));
    } else {
        twi_set_codes(candidate, TWI_CODE_INT8, &candidate->codes->shape);
    }
    logical->scheme = logical->decoder.codes == TWI_CODE_EXCESS_8 ? "int4" : "int8";
    logical->decoder.product = twi_product_in_dtype_of(scale);
    TWI_TRY(twi_add_scales(candidate, scale, error));
    const twi_stored_tensor *zero_points = twi_companion(candidate, "_zero_point");
    if (zero_points) {
        TWI_TRY(add_zero_points(candidate, zero_points, scale, error));
    }
    /* With no config to say otherwise, a row's scales share it out evenly. */
    const uint64_t width = logical->decoder.matrix.width;
    const uint64_t groups = twi_max(twi_dim_from_end(&scale->shape, 1), 1);
    const bool has_groups = groups > 1 && width % groups == 0 && width > groups;
    return twi_fit_scales(
        candidate, scale,
        has_groups ? (tw_size2d){1, width / groups} : (tw_size2d){UINT64_MAX, UINT64_MAX}, error);
}

const twi_scheme twi_integer_scheme = {
    "integer", {"int-quantized", "naive-quantized", "pack-quantized"}, recognises, describe};
