/* What a quantisation scheme is, and the tools that schemes share.
 *
 * A scheme is one file that defines a twi_scheme, and one row of the table in schemes.c. It reads
 * no weights: it finds a tensor's companions, checks their dtypes and shapes, and fills in a
 * decoder. */
#ifndef TWI_FORMATS_CHECKPOINT_QUANTISED_SCHEME_H
#define TWI_FORMATS_CHECKPOINT_QUANTISED_SCHEME_H

#include "base/slice.h"
#include "formats/checkpoint/logical_tensor.h"
#include "formats/checkpoint/quantised/config.h"

/* A stored tensor that may hold codes, and the logical tensor that a scheme makes of it. */
typedef struct twi_candidate {
    const tw_checkpoint *checkpoint;
    const twi_quantisation *quantisation;
    const twi_stored_tensor *codes;
    twi_slice name; /* Of the logical tensor: the start of that of the codes. */
    twi_logical_tensor logical;
} twi_candidate;

typedef struct twi_scheme {
    const char *title; /* For messages. */
    /* The words for a config's `kind` that allow it, ending in NULL. With none, any does. */
    const char *kinds[8];
    /* Whether the tensor is meant to be of this scheme, well formed or not. */
    bool (*recognises)(const twi_candidate *candidate);
    tw_status (*describe)(twi_candidate *candidate, tw_error *error);
} twi_scheme;

/* Takes a word of safetensors, such as "F8_E8M0", for the dtypes that have no tw_dtype. */
bool twi_has_dtype_word(const twi_stored_tensor *tensor, const char *word);
bool twi_has_dtype(const twi_stored_tensor *tensor, tw_dtype dtype);
bool twi_is_fp8(const twi_stored_tensor *tensor);
/* Of 16 bits or more, and so never codes. */
bool twi_is_wide_float(const twi_stored_tensor *tensor);
/* E8M0, which some writers store as plain bytes. */
bool twi_holds_exponents(const twi_stored_tensor *tensor);

/* Whether the codes are compressed-tensors' M.weight_packed. */
bool twi_is_packed(const twi_candidate *candidate);
/* The tensor whose name is the logical one with a suffix; NULL if there is none. */
const twi_stored_tensor *twi_companion(const twi_candidate *candidate, const char *suffix);
/* The same, but one that is missing is an error. */
tw_status twi_need_companion(const twi_candidate *candidate, const char *suffix,
                             const twi_stored_tensor **companion, tw_error *error);
/* The scale, under any of the names that mean "multiply by this"; NULL if there is none. */
const twi_stored_tensor *twi_find_scale(const twi_candidate *candidate);
tw_status twi_need_scale(const twi_candidate *candidate, const twi_stored_tensor **scale,
                         tw_error *error);

/* Sets the logical shape, and the format and the rows of the codes. Comes before what follows. */
void twi_set_codes(twi_candidate *candidate, twi_code_format format, const tw_shape *shape);
/* The same for two codes to a byte, where the stored shape gives the logical one. */
tw_status twi_set_nibbles(twi_candidate *candidate, twi_code_format format, tw_error *error);
/* Makes a stored tensor a part of the logical one, and returns it as a decoder's parameters. */
twi_parameters twi_add_part(twi_candidate *candidate, const twi_stored_tensor *part,
                            twi_parameter_format format);
/* Adds floating scales, or exponents. */
tw_status twi_add_scales(twi_candidate *candidate, const twi_stored_tensor *scale, tw_error *error);
/* How compressed-tensors rounds a product: to the scale's dtype, before the model's own. */
twi_product twi_product_in_dtype_of(const twi_stored_tensor *scale);

#endif
