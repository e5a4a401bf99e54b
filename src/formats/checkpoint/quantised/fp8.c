/* FP8 with scales: floats for a tensor, a row or a block, or E8M0 exponents, as in MXFP8. */
#include "base/arith.h"
#include "formats/checkpoint/quantised/blocks.h"

enum { MX_GROUP = 32 };

static bool recognises(const twi_candidate *candidate) {
    return twi_is_fp8(candidate->codes) && twi_find_scale(candidate);
}

/* Older releases of compressed-tensors saved zero points that they never used. */
static tw_status add_unused_zero_points(twi_candidate *candidate, tw_error *error) {
    const twi_stored_tensor *stored = twi_companion(candidate, "_zero_point");
    if (!stored) {
        return TW_OK;
    }
    const twi_source *source = &stored->source;
    static const uint8_t zeros[4096];
    for (uint64_t done = 0; done < source->bytes; done += sizeof zeros) {
        uint8_t block[sizeof zeros];
        const size_t bytes = twi_min(source->bytes - done, sizeof block);
        TWI_TRY(twi_file_read(&candidate->checkpoint->files[source->input], source->start + done,
                              block, bytes, error));
        if (memcmp(block, zeros, bytes) != 0) {
            return twi_fail(
                error, TW_ERROR_UNSUPPORTED,
                "%s is not all zeros, and asymmetric FP8 is not decoded" TWI_USE_UNQUANTISED,
                stored->name);
        }
    }
    twi_add_part(candidate, stored, TWI_PARAMETERS_NONE);
    return TW_OK;
}

static tw_status describe(twi_candidate *candidate, tw_error *error) {
    const twi_stored_tensor *codes = candidate->codes;
    const twi_stored_tensor *scale = twi_find_scale(candidate);
    const twi_method method = candidate->quantisation->method;
    twi_logical_tensor *logical = &candidate->logical;
    twi_set_codes(candidate, codes->source.dtype == TW_FLOAT8_E4M3 ? TWI_CODE_E4M3 : TWI_CODE_E5M2,
                  &codes->shape);
    TWI_TRY(twi_add_scales(candidate, scale, error));
    TWI_TRY(add_unused_zero_points(candidate, error));
    if (twi_holds_exponents(scale) && twi_try_block(candidate, scale, (tw_size2d){1, MX_GROUP})) {
        logical->scheme = "mxfp8";
        return twi_fit_groups(candidate, scale, MX_GROUP, error);
    }
    logical->scheme = "fp8";
    /* A code times a power of two is exact in bfloat16, so only floating scales leave a choice. */
    logical->has_fp8_product = !twi_holds_exponents(scale);
    logical->decoder.rounds_scales = logical->has_fp8_product && method == TWI_METHOD_MODELOPT;
    if (method == TWI_METHOD_COMPRESSED_TENSORS) {
        logical->decoder.product = twi_product_in_dtype_of(scale);
    }
    return twi_fit_scales(candidate, scale, candidate->quantisation->fp8_block, error);
}

/* Checkpoints of every kind keep some layers in FP8. */
const twi_scheme twi_fp8_scheme = {"FP8", {NULL}, recognises, describe};
