/* MXFP4: E2M1 codes, two to a byte, with a power of two for each 32 along a row.
 *
 *     gpt-oss               X_blocks         [E, N, K/32, 16]    X_scales          [E, N, K/32]
 *     OpenAI's own layout   X.blocks         the same            X.scales          the same
 *     compressed-tensors    M.weight_packed  [N, K/2]            M.weight_scale    [N, K/32]
 *     ModelOpt              M.weight         [N, K/2]            M.weight_scale    [N, K/32]
 *     DeepSeek V4           M.weight, as I8  [N, K/2]            M.scale           [N, K/32]
 */
#include "base/arith.h"
#include "formats/checkpoint/quantised/blocks.h"

enum { GROUP = 32, SUFFIX_LENGTH = sizeof "_blocks" - 1 };

static bool is_in_blocks(const twi_candidate *candidate) {
    const twi_stored_tensor *codes = candidate->codes;
    if (twi_is_wide_float(codes) ||
        (!twi_ends_with(codes->name, "_blocks") && !twi_ends_with(codes->name, ".blocks"))) {
        return false;
    }
    const twi_slice stem = {codes->name, strlen(codes->name) - strlen("blocks")};
    return twi_checkpoint_lookup_joined(candidate->checkpoint, stem, "scales") ||
           (twi_has_dtype(codes, TW_UINT8) && codes->shape.rank >= 3 &&
            twi_dim_from_end(&codes->shape, 1) == GROUP / 2);
}

static bool recognises(const twi_candidate *candidate) {
    const twi_stored_tensor *codes = candidate->codes;
    if (twi_has_dtype(codes, TW_INT8)) {
        /* The FP8 method has no int8, and int8 has no exponents. */
        const twi_stored_tensor *scale = twi_find_scale(candidate);
        return scale &&
               (twi_holds_exponents(scale) || candidate->quantisation->method == TWI_METHOD_FP8);
    }
    if (twi_has_dtype_word(codes, "F4")) {
        return twi_find_scale(candidate);
    }
    const bool is_modelopt = candidate->quantisation->method == TWI_METHOD_MODELOPT &&
                             twi_companion(candidate, "_scale");
    return is_in_blocks(candidate) ||
           (twi_has_dtype(codes, TW_UINT8) && (twi_is_packed(candidate) || is_modelopt));
}

static tw_status describe_blocks(twi_candidate *candidate, const twi_stored_tensor **scale,
                                 tw_error *error) {
    const twi_stored_tensor *codes = candidate->codes;
    const bool is_hugging_face = twi_ends_with(codes->name, "_blocks");
    candidate->name.length -= SUFFIX_LENGTH;
    TWI_TRY(twi_need_companion(candidate, is_hugging_face ? "_scales" : ".scales", scale, error));
    tw_shape shape = codes->shape;
    if (!twi_has_dtype(codes, TW_UINT8) || shape.rank < 3 ||
        twi_dim_from_end(&shape, 1) != GROUP / 2) {
        return twi_fail(error, TW_ERROR_FORMAT, "it is %s %s, not uint8 [..., rows, groups, %d]",
                        twi_stored_dtype_name(codes), twi_shape_label(&shape).text, GROUP / 2);
    }
    shape.dims[--shape.rank] = 0;
    shape.dims[shape.rank - 1] = twi_mul(shape.dims[shape.rank - 1], GROUP);
    twi_set_codes(candidate, TWI_CODE_E2M1, &shape);
    /* transformers gives the model each expert transposed. OpenAI's own loader does not. */
    candidate->logical.is_transposed = is_hugging_face;
    return TW_OK;
}

static tw_status describe(twi_candidate *candidate, tw_error *error) {
    twi_logical_tensor *logical = &candidate->logical;
    const twi_stored_tensor *scale;
    logical->scheme = "mxfp4";
    if (is_in_blocks(candidate)) {
        TWI_TRY(describe_blocks(candidate, &scale, error));
    } else {
        TWI_TRY(twi_need_scale(candidate, &scale, error));
        TWI_TRY(twi_set_nibbles(candidate, TWI_CODE_E2M1, error));
    }
    /* Only DeepSeek's powers of two may be stored as floats. */
    if (!twi_holds_exponents(scale) && !twi_has_dtype(candidate->codes, TW_INT8)) {
        return twi_fail(error, TW_ERROR_FORMAT, "%s is %s, not E8M0 exponents", scale->name,
                        twi_stored_dtype_name(scale));
    }
    TWI_TRY(twi_add_scales(candidate, scale, error));
    TWI_TRY(twi_fit_groups(candidate, scale, GROUP, error));
    if (logical->is_transposed) {
        logical->shape.dims[logical->shape.rank - 2] = logical->decoder.matrix.width;
        logical->shape.dims[logical->shape.rank - 1] = logical->decoder.matrix.height;
    }
    return TW_OK;
}

const twi_scheme twi_mxfp4_scheme = {
    "MXFP4", {"mxfp4", "mxfp4-pack-quantized", "fp8", "mxfp8"}, recognises, describe};
