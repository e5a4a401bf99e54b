#include "formats/checkpoint/quantised/schemes.h"

#include "base/arith.h"

#include <strings.h>

/* The first to recognise a tensor has it. Each is defined in the file of its name. */
#define SCHEMES(X)                                                                                 \
    X(twi_nvfp4_scheme)                                                                            \
    X(twi_mxfp4_scheme)                                                                            \
    X(twi_integer_scheme)                                                                          \
    X(twi_fp8_scheme)

#define DECLARE(scheme) extern const twi_scheme scheme;
#define ADDRESS(scheme) &(scheme),

SCHEMES(DECLARE)
static const twi_scheme *const schemes[] = {SCHEMES(ADDRESS)};

static tw_status check_kind(const twi_scheme *scheme, const char *kind, tw_error *error) {
    for (const char *const *allowed = scheme->kinds; *allowed; allowed++) {
        if (strcasecmp(*allowed, kind) == 0) {
            return TW_OK;
        }
    }
    return *kind && scheme->kinds[0] ? twi_fail(error, TW_ERROR_FORMAT,
                                                "the config says that the weights are \"%s\"", kind)
                                     : TW_OK;
}

static tw_status describe(const twi_scheme *scheme, twi_candidate *candidate, tw_error *error) {
    twi_add_part(candidate, candidate->codes, TWI_PARAMETERS_NONE);
    TWI_TRY(scheme->describe(candidate, error));
    TWI_TRY(check_kind(scheme, candidate->quantisation->kind.text, error));
    /* No bytes bound the dims of an empty tensor, and unpacking multiplies one of them. */
    const tw_shape *shape = &candidate->logical.shape;
    for (uint32_t dim = 0; dim < shape->rank; dim++) {
        if (shape->dims[dim] > INT64_MAX) {
            return twi_fail(error, TW_ERROR_FORMAT, "its shape, %s, has a dim of 2^63 or more",
                            twi_shape_label(shape).text);
        }
    }
    for (uint32_t i = 0; i < candidate->logical.part_count; i++) {
        const twi_stored_tensor *part = candidate->logical.parts[i];
        if (part->fortran_order || part->source.big_endian) {
            return twi_fail(error, TW_ERROR_UNSUPPORTED, "%s is not row-major and little-endian",
                            part->name);
        }
    }
    return TW_OK;
}

tw_status twi_try_schemes(twi_candidate *candidate, tw_error *error) {
    const twi_stored_tensor *codes = candidate->codes;
    candidate->name = twi_slice_of(codes->name);
    candidate->name.length -= twi_is_packed(candidate) ? strlen("_packed") : 0;
    for (size_t i = 0; i < TWI_COUNT(schemes); i++) {
        if (!schemes[i]->recognises(candidate)) {
            continue;
        }
        const tw_status status = describe(schemes[i], candidate, error);
        if (status != TW_OK) {
            twi_error_prepend(error, "%s: the %s weight %s: ",
                              candidate->checkpoint->files[codes->source.input].path,
                              schemes[i]->title, codes->name);
        }
        return status;
    }
    return TW_OK;
}
