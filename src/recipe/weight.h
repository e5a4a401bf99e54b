/* What one cache file holds: a view of checkpoint tensors, and the spec to pack it with. */
#ifndef TWI_RECIPE_WEIGHT_H
#define TWI_RECIPE_WEIGHT_H

#include "formats/checkpoint/checkpoint.h"
#include "io/json_reader.h"
#include "tensor/view.h"

typedef struct twi_ingredient {
    const twi_stored_tensor *tensor;
    const twi_stored_tensor *scale; /* NULL unless the tensor is FP8 with factors. */
    twi_scales scales;              /* Owns its factors, once they are loaded. */
} twi_ingredient;

typedef struct twi_weight {
    const tw_checkpoint *checkpoint;
    twi_view view; /* Its boxes number the ingredients. */
    twi_ingredient *ingredients;
    size_t ingredient_count, ingredient_capacity;
    twi_source *sources; /* One for each ingredient, once it is loaded. */
    tw_spec *spec;
    double pad_value;
    tw_rounding rounding;
    bool via_bfloat16;
} twi_weight;

twi_weight twi_weight_begin(const tw_allocator *allocator, const tw_checkpoint *checkpoint);
void twi_weight_free(twi_weight *weight);

bool twi_is_fp8(const twi_stored_tensor *tensor);
/* The factors that belong to an FP8 tensor; NULL if it has none. */
const twi_stored_tensor *twi_find_scale(const tw_checkpoint *checkpoint,
                                        const twi_stored_tensor *tensor);
/* Adds an ingredient, and makes an empty view show all of it. `config` may be NULL. */
tw_status twi_weight_add(twi_weight *weight, const char *tensor_name, const json_t *config,
                         bool round_products, twi_view *view, tw_error *error);
/* The dtype that an ingredient's values have just before they are packed. */
tw_dtype twi_ingredient_dtype(const twi_ingredient *ingredient);

/* Whether the current TT-NN would round these values to bfloat16 on their way to a block float. */
bool twi_ttnn_rounds_twice(const twi_weight *weight);

/* Reads any FP8 factors, and fills in the sources. */
tw_status twi_weight_load(tw_context *context, twi_weight *weight, tw_error *error);
/* A streamed job that packs a loaded weight, or with other boxes and another spec, a part of it. */
twi_job twi_weight_job(const twi_weight *weight, uint32_t threads);
/* Fails if a file that the weight was read from has changed since it was opened. */
tw_status twi_weight_check_unchanged(const twi_weight *weight, tw_error *error);

#endif
