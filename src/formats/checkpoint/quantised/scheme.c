#include "formats/checkpoint/quantised/scheme.h"

#include "base/arith.h"
#include "base/dtype.h"

bool twi_has_dtype_word(const twi_stored_tensor *tensor, const char *word) {
    return tensor->unsupported_dtype && strcmp(tensor->unsupported_dtype, word) == 0;
}

bool twi_has_dtype(const twi_stored_tensor *tensor, tw_dtype dtype) {
    return !tensor->unsupported_dtype && tensor->source.dtype == dtype;
}

bool twi_is_fp8(const twi_stored_tensor *tensor) {
    return twi_has_dtype(tensor, TW_FLOAT8_E4M3) || twi_has_dtype(tensor, TW_FLOAT8_E5M2);
}

bool twi_is_wide_float(const twi_stored_tensor *tensor) {
    return tensor->unsupported_dtype ? twi_has_dtype_word(tensor, "C64")
                                     : twi_is_float(tensor->source.dtype) && !twi_is_fp8(tensor);
}

bool twi_holds_exponents(const twi_stored_tensor *tensor) {
    return twi_has_dtype(tensor, TW_UINT8) || twi_has_dtype_word(tensor, "F8_E8M0");
}

bool twi_is_packed(const twi_candidate *candidate) {
    return twi_ends_with(candidate->codes->name, "weight_packed");
}

const twi_stored_tensor *twi_companion(const twi_candidate *candidate, const char *suffix) {
    return twi_checkpoint_lookup_joined(candidate->checkpoint, candidate->name, suffix);
}

static tw_status missing(const twi_candidate *candidate, const char *suffix, tw_error *error) {
    return twi_fail(
        error, TW_ERROR_NOT_FOUND,
        "%s has no %.*s%s; give the whole model's folder, or --raw for the stored codes",
        candidate->checkpoint->path, TWI_SLICE(candidate->name), suffix);
}

tw_status twi_need_companion(const twi_candidate *candidate, const char *suffix,
                             const twi_stored_tensor **companion, tw_error *error) {
    *companion = twi_companion(candidate, suffix);
    return *companion ? TW_OK : missing(candidate, suffix, error);
}

const twi_stored_tensor *twi_find_scale(const twi_candidate *candidate) {
    /* DeepSeek V3's name, despite its "inv", and that of compressed-tensors and ModelOpt, and
     * ModelOpt's for stacked experts. */
    static const char *const suffixes[] = {"_scale_inv", "_scale", "_weight_scale"};
    /* Those of DeepSeek V4, Mistral and ComfyUI stand in place of "weight". */
    static const char *const siblings[] = {"scale", "qscale_weight", "scale_weight"};
    const twi_stored_tensor *scale = NULL;
    for (size_t i = 0; i < TWI_COUNT(suffixes) && !scale; i++) {
        scale = twi_companion(candidate, suffixes[i]);
    }
    const twi_slice module = twi_module_of(candidate->name);
    const bool is_weight = twi_slice_is(twi_leaf_of(candidate->name), "weight");
    for (size_t i = 0; i < TWI_COUNT(siblings) && !scale && is_weight; i++) {
        scale = twi_checkpoint_lookup_joined(candidate->checkpoint, module, siblings[i]);
    }
    return scale;
}

tw_status twi_need_scale(const twi_candidate *candidate, const twi_stored_tensor **scale,
                         tw_error *error) {
    *scale = twi_find_scale(candidate);
    const bool is_deepseek = candidate->quantisation->method == TWI_METHOD_FP8;
    return *scale ? TW_OK : missing(candidate, is_deepseek ? "_scale_inv" : "_scale", error);
}

void twi_set_codes(twi_candidate *candidate, twi_code_format format, const tw_shape *shape) {
    twi_decoder *decoder = &candidate->logical.decoder;
    candidate->logical.shape = *shape;
    decoder->codes = format;
    decoder->product = TWI_PRODUCT_BFLOAT16;
    decoder->matrix_count = twi_shape_product(shape, 0, shape->rank > 2 ? shape->rank - 2 : 0);
    decoder->matrix = (tw_size2d){twi_dim_from_end(shape, 2), twi_dim_from_end(shape, 1)};
    const uint64_t rows = twi_mul(decoder->matrix_count, decoder->matrix.height);
    decoder->row_bytes = candidate->codes->source.bytes / twi_max(rows, 1);
}

tw_status twi_set_nibbles(twi_candidate *candidate, twi_code_format format, tw_error *error) {
    const twi_stored_tensor *codes = candidate->codes;
    tw_shape shape = codes->shape;
    /* Safetensors' own F4 counts nibbles in its shape, and the other containers count bytes. */
    const bool counts_bytes = twi_has_dtype(codes, TW_UINT8) || twi_has_dtype(codes, TW_INT8);
    const bool is_f4 = twi_has_dtype_word(codes, "F4") && twi_dim_from_end(&shape, 1) % 2 == 0;
    if (shape.rank < 2 || !(counts_bytes || is_f4)) {
        return twi_fail(error, TW_ERROR_FORMAT,
                        "it is %s %s, not a matrix with two codes to a byte",
                        twi_stored_dtype_name(codes), twi_shape_label(&shape).text);
    }
    shape.dims[shape.rank - 1] = twi_mul(shape.dims[shape.rank - 1], counts_bytes ? 2 : 1);
    twi_set_codes(candidate, format, &shape);
    return TW_OK;
}

twi_parameters twi_add_part(twi_candidate *candidate, const twi_stored_tensor *part,
                            twi_parameter_format format) {
    candidate->logical.parts[candidate->logical.part_count++] = part;
    const twi_source *source = &part->source;
    return (twi_parameters){format, source->dtype, source->input, source->start, source->bytes};
}

tw_status twi_add_scales(twi_candidate *candidate, const twi_stored_tensor *scale,
                         tw_error *error) {
    const bool is_float = !scale->unsupported_dtype && twi_is_float(scale->source.dtype);
    if (!is_float && !twi_holds_exponents(scale)) {
        return twi_fail(error, TW_ERROR_UNSUPPORTED,
                        "%s is %s, but a scale is a float or an E8M0 exponent" TWI_USE_UNQUANTISED,
                        scale->name, twi_stored_dtype_name(scale));
    }
    candidate->logical.decoder.scales =
        twi_add_part(candidate, scale, is_float ? TWI_PARAMETERS_PLAIN : TWI_PARAMETERS_EXPONENTS);
    return TW_OK;
}

twi_product twi_product_in_dtype_of(const twi_stored_tensor *scale) {
    return twi_has_dtype(scale, TW_FLOAT16) ? TWI_PRODUCT_VIA_FLOAT16 : TWI_PRODUCT_BFLOAT16;
}
