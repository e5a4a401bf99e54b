/* NVFP4: E2M1 codes, two to a byte, with an E4M3 scale for each 16 along a row, and one float32
 * more for the tensor. ModelOpt's M.weight_scale_2 multiplies each scale, and compressed-tensors'
 * M.weight_global_scale divides it. They also differ in code 8, which ModelOpt takes for +0. */
#include "formats/checkpoint/quantised/blocks.h"

enum { GROUP = 16 };

static const char *global_scale_suffix(const twi_candidate *candidate) {
    return twi_is_packed(candidate) ? "_global_scale" : "_scale_2";
}

static bool recognises(const twi_candidate *candidate) {
    const twi_stored_tensor *codes = candidate->codes;
    if (!twi_has_dtype(codes, TW_UINT8) && !twi_has_dtype_word(codes, "F4")) {
        return false;
    }
    const twi_stored_tensor *scale = twi_companion(candidate, "_scale");
    return (scale && twi_has_dtype(scale, TW_FLOAT8_E4M3)) ||
           twi_companion(candidate, global_scale_suffix(candidate));
}

static tw_status describe(twi_candidate *candidate, tw_error *error) {
    const bool is_packed = twi_is_packed(candidate);
    const twi_stored_tensor *scale, *global;
    TWI_TRY(twi_need_companion(candidate, "_scale", &scale, error));
    TWI_TRY(twi_need_companion(candidate, global_scale_suffix(candidate), &global, error));
    if (!twi_has_dtype(scale, TW_FLOAT8_E4M3)) {
        return twi_fail(
            error, TW_ERROR_UNSUPPORTED,
            "%s is %s, not float8_e4m3, so it may be swizzled for a GPU" TWI_USE_UNQUANTISED,
            scale->name, twi_stored_dtype_name(scale));
    }
    if (!twi_has_dtype(global, TW_FLOAT32) || twi_shape_volume(&global->shape) != 1) {
        return twi_fail(error, TW_ERROR_FORMAT, "%s is %s %s, not one float32", global->name,
                        twi_stored_dtype_name(global), twi_shape_label(&global->shape).text);
    }
    TWI_TRY(twi_set_nibbles(candidate, is_packed ? TWI_CODE_E2M1 : TWI_CODE_E2M1_ONE_ZERO, error));
    TWI_TRY(twi_add_scales(candidate, scale, error));
    twi_logical_tensor *logical = &candidate->logical;
    logical->scheme = "nvfp4";
    logical->decoder.global_scale = twi_add_part(candidate, global, TWI_PARAMETERS_PLAIN);
    logical->decoder.global_scale_divides = is_packed;
    return twi_fit_groups(candidate, scale, GROUP, error);
}

const twi_scheme twi_nvfp4_scheme = {
    "NVFP4", {"nvfp4", "w4a16_nvfp4", "nvfp4-pack-quantized"}, recognises, describe};
